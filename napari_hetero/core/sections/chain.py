"""The paper's method for a stack: match each section to the next, and pass the maps along."""

import numpy as np

from ..arrays import Floats
from ..progress import report
from .frames import KNOTS, along
from .parzen import Pdf, match_pdfs
from .tissue import Tissue


def knots_of(tissue: Tissue, degree: int) -> Floats:
    """The intensities at which a map of `degree` is tabulated, along a new last axis."""
    steps = KNOTS if degree > 1 else np.array([-1.0, 1.0])
    return np.asarray(tissue.centre[..., None] + tissue.spread[..., None] * steps)


def match_pair(source: Tissue, target: Tissue, points: Floats, degree: int, measure: str) -> Floats:
    """Take the intensities `points` (channels, any number) of one section to those of another."""
    return np.array(
        [_match(source[c], target[c], row, degree, measure) for c, row in enumerate(points)]
    )


def _match(source: Tissue, target: Tissue, points: Floats, degree: int, measure: str) -> Floats:
    p, q = (Pdf.of((one.quantiles - one.centre) / one.spread) for one in (source, target))
    mapped = match_pdfs(p, q, degree, measure)
    standard = along((points - source.centre) / source.spread, p.edges, mapped)
    return np.asarray(target.centre + target.spread * standard)


def chain(tissue: Tissue, knots: Floats, reference: int, degree: int, measure: str) -> Floats:
    """What the `knots` (sections, channels, knots) become on the scale of `reference`."""
    values = knots.copy()
    outwards = [*range(reference + 1, len(knots)), *range(reference - 1, -1, -1)]
    for done, index in enumerate(outwards):
        report("Fitting sections", done, len(outwards))
        inner = index - 1 if index > reference else index + 1
        on_inner = match_pair(tissue[index], tissue[inner], knots[index], degree, measure)
        values[index] = list(map(along, on_inner, knots[inner], values[inner]))
    return values
