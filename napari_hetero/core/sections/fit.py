"""From a summary to maps, without touching a pixel."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Array, Floats, kernel_dtype
from ..errors import InputError
from ..parameters import ALIGN_METHOD, MAP_DEGREE, MATCH_MEASURE, SLOW_CHANGE
from . import flags
from .anchoring import padding_of
from .chain import chain
from .curves import Curves, clips, nearest_line
from .joint import joint
from .maps import SectionMaps
from .start import neighbourhood_median
from .summary import SectionSummary, summarise_sections
from .tissue import Tissue


def align_sections(
    stack: Any,
    *,
    axis: int = 0,
    mask: Any = "auto",
    rgb: bool | None = None,
    valid: Any = None,
    method: str = ALIGN_METHOD.default,
    slow_change: str = SLOW_CHANGE.default,
    degree: int = MAP_DEGREE.default,
    measure: str = MATCH_MEASURE.default,
    reference: int | None = None,
    exclude: Iterable[int] = (),
) -> SectionMaps:
    """The maps that even out `stack`: `summarise_sections`, then `fit_sections`."""
    _check_options(method, slow_change, degree, measure)
    return fit_sections(
        summarise_sections(stack, axis=axis, mask=mask, rgb=rgb, valid=valid),
        method=method,
        slow_change=slow_change,
        degree=degree,
        measure=measure,
        reference=reference,
        exclude=exclude,
    )


def fit_sections(
    summary: SectionSummary,
    *,
    method: str = ALIGN_METHOD.default,
    slow_change: str = SLOW_CHANGE.default,
    degree: int = MAP_DEGREE.default,
    measure: str = MATCH_MEASURE.default,
    reference: int | None = None,
    exclude: Iterable[int] = (),
) -> SectionMaps:
    """Fit an intensity map to each section of a summary.

    The `reference` section comes out unchanged. So do blank sections and those in `exclude`, which
    have no influence on the rest. "chain" always removes slow change, and starts from the middle
    section unless given a reference.

    Raises:
        InputError: for an unknown option or section, or a reference that is blank or excluded.
    """
    _check_options(method, slow_change, degree, measure)
    included = np.ones(len(summary), bool)
    included[[_section(index, len(summary), "excluded") for index in exclude]] = False
    blank = flags.find_blank(summary.tissue, included)
    if reference is not None:
        reference = _section(reference, len(summary), "reference")
        if blank[reference] or not included[reference]:
            state = "blank" if included[reference] else "excluded"
            raise InputError(f"Section {reference} is {state}, so it cannot be the reference.")
    reasons = dict.fromkeys(np.flatnonzero(blank & included), flags.BLANK)
    used = np.flatnonzero(included & ~blank)
    knots = values = np.tile([0.0, 1.0], (len(summary), summary.layout.channels, 1))
    keep_slow = method == "joint" and slow_change == "keep"
    if len(used) > 1:
        tissue = summary.tissue[used]
        place = None if reference is None else int(np.searchsorted(used, reference))
        fitted = [
            joint(tissue[:, channel], place, keep_slow, int(degree), measure)
            if method == "joint"
            else chain(
                tissue[:, channel], len(used) // 2 if place is None else place, int(degree), measure
            )
            for channel in range(summary.layout.channels)
        ]
        own_knots, own_values = (np.stack(part, 1) for part in zip(*fitted, strict=True))
        if place is not None:
            own_values[place] = own_knots[place]
        knots = np.tile(np.arange(own_knots.shape[-1], dtype=float), (*knots.shape[:2], 1))
        values = knots.copy()
        knots[used], values[used] = own_knots, own_values
        reasons |= dict.fromkeys(used[flags.find_torn(tissue.area[:, 0])], flags.TORN)
    curves = Curves(knots, values, padding_of(summary.tissue, summary.dtype))
    corrected = curves(summary.tissue.quantiles)
    gain, offset = nearest_line(summary.tissue.quantiles, corrected)
    trend = _slow_trend(summary.tissue[used], corrected[used]) if keep_slow else 0.0
    clipped, exact = _clipped(summary, curves)
    return SectionMaps(summary.layout.axis, curves, gain, offset, reasons, trend, clipped, exact)


def _check_options(method: str, slow_change: str, degree: int, measure: str) -> None:
    ALIGN_METHOD.check(method)
    SLOW_CHANGE.check(slow_change)
    MAP_DEGREE.check(degree)
    MATCH_MEASURE.check(measure)


def _section(index: int, count: int, role: str) -> int:
    if index not in range(count):
        raise InputError(f"The {role} section must be from 0 to {count - 1}, not {index}.")
    return int(index)


def _slow_trend(tissue: Tissue, corrected: Floats) -> float:
    if len(corrected) < 2:
        return 0.0
    level = neighbourhood_median(corrected.mean((1, 2)))
    low, high = np.quantile(level, [0.05, 0.95], weights=tissue.area[:, 0], method="inverted_cdf")
    return float((high - low) / max(abs(low), abs(high), 3 * np.median(tissue.spread)))


def _clipped(summary: SectionSummary, curves: Curves) -> tuple[Array, bool]:
    lost = (summary.counts * clips(curves(summary.levels), summary.dtype)).sum((1, 2))
    return np.ceil(lost), kernel_dtype(summary.dtype) == np.uint8 or not lost.any()
