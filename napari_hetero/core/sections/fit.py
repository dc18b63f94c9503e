"""From a summary to maps, without touching a pixel."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Floats, kernel_dtype
from ..errors import InputError
from ..parameters import ALIGN_METHOD, MAP_DEGREE, MATCH_MEASURE, SLOW_CHANGE
from . import flags
from .anchoring import anchor, padding_of
from .chain import chain, knots_of
from .curves import Curves, clips, unchanged
from .joint import joint
from .maps import SectionMaps
from .neighbours import neighbourhood_median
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
    _Options(method, slow_change, degree, measure)  # refuse bad ones before the long read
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
    options = _Options(method, slow_change, degree, measure)
    included = np.ones(len(summary), bool)
    included[[_section(index, len(summary), "excluded") for index in exclude]] = False
    blank = flags.find_blank(summary.tissue, included)
    if reference is not None:
        reference = _section(reference, len(summary), "reference")
        if blank[reference] or not included[reference]:
            state = "blank" if included[reference] else "excluded"
            raise InputError(f"Section {reference} is {state}, so it cannot be the reference.")
    used = np.flatnonzero(included & ~blank)
    curves, reasons = _fit_and_check(summary, used, reference, options)
    reasons |= dict.fromkeys(np.flatnonzero(blank & included).tolist(), flags.BLANK)
    corrected = curves(summary.tissue.quantiles)
    gain, offset = summary.tissue.line_to(corrected)
    trend = _slow_trend(summary.tissue[used], corrected[used]) if options.keep_slow else 0.0
    clipped, exact = _clipped(summary, curves)
    return SectionMaps(summary.layout.axis, curves, gain, offset, reasons, trend, clipped, exact)


@dataclass(frozen=True)
class _Options:
    method: str
    slow_change: str
    degree: int
    measure: str

    def __post_init__(self) -> None:
        ALIGN_METHOD.check(self.method)
        SLOW_CHANGE.check(self.slow_change)
        MAP_DEGREE.check(self.degree)
        MATCH_MEASURE.check(self.measure)

    @property
    def keep_slow(self) -> bool:
        return self.method == "joint" and self.slow_change == "keep"


def _fit_and_check(
    summary: SectionSummary, used: Array, reference: int | None, options: _Options
) -> tuple[Curves, dict[int, str]]:
    """Curves that change only the `used` sections, and of those none that would change wildly."""
    shape = summary.tissue.fill.shape
    reasons: dict[int, str] = {}
    channels = flags.find_live_channels(summary.tissue[used])
    if len(used) < 2 or not channels.size:
        return unchanged(shape, 2), reasons
    tissue = summary.tissue[np.ix_(used, channels)]
    fitted = _fit(tissue, used == reference, summary.dtype, options)
    poor, wild = flags.judge(tissue, fitted(tissue.quantiles))
    wild &= used != reference
    torn = flags.find_torn(tissue.area[:, 0])
    for found, reason in ((poor, flags.POOR_FIT), (torn, flags.TORN), (wild, flags.NO_FIT)):
        reasons |= dict.fromkeys(used[found].tolist(), reason)
    if (~wild).sum() < 2:
        return unchanged(shape, 2), reasons
    if wild.any():
        used = used[~wild]
        fitted = _fit(tissue[~wild], used == reference, summary.dtype, options)
    return unchanged(shape, fitted.knots.shape[2]).replace(np.ix_(used, channels), fitted), reasons


def _fit(tissue: Tissue, is_reference: Array, dtype: np.dtype[Any], options: _Options) -> Curves:
    degree, measure = int(options.degree), options.measure
    reference = int(is_reference.argmax()) if is_reference.any() else None
    knots, padding = knots_of(tissue, degree), padding_of(tissue, dtype)
    if options.method == "chain":
        reference = len(knots) // 2 if reference is None else reference
        return Curves(knots, chain(tissue, knots, reference, degree, measure), padding)
    values = joint(tissue, knots, reference, options.keep_slow, degree, measure)
    curves = anchor(Curves(knots, values, padding), tissue, reference, options.keep_slow)
    # The reference is unchanged to the last bit, whatever the rounding above.
    return curves.replace(is_reference, unchanged((1, knots.shape[1]), curves.knots.shape[2]))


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
