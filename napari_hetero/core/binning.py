"""Choose intensity bins that suit the data.

Bins are equal across the bulk of the values and widen geometrically beyond it, so a hot voxel or
metal cannot set their width. They hold a whole number of grey levels, so there is no comb. Widths
are powers of two (of the level step), so the bins of two images of one scale nest.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, Floats
from .compiled import inline

MOST_BINS = 1280
TAIL_BINS = 192
DIFFERENCE_CLASSES = 64
LARGEST_VALUE = 1e120  # beyond it a voxel counts as infinite, since sums of squares would overflow


@inline
def compand(distance: float) -> int:
    """Number the intervals of `companded_edges`, by reading a float32's exponent and top bits."""
    bits = np.float32(np.float32(distance) + np.float32(8)).view(np.int32)
    return np.int32((bits >> 20) - (130 << 3))  # type: ignore[return-value]


def companded_edges(count: int) -> Floats:
    """Edges from 0: eight intervals of width 1, eight of width 2, eight of width 4 and so on."""
    return np.pad(np.cumsum(2.0 ** (np.arange(count) // 8)), (1, 0))


@dataclass(frozen=True)
class Grid:
    """`count` bins of `width` from `origin`, with `TAIL_BINS` widening bins on each side.

    `step` is the gap between the data's grey levels, 0 for continuous data. Neighbour differences
    are classed in multiples of `unit`.
    """

    origin: float
    width: float
    count: int
    step: float
    unit: float

    @cached_property
    def edges(self) -> Floats:
        tail = companded_edges(TAIL_BINS)[1:]
        in_widths: Floats = np.r_[-tail[::-1], : self.count + 1, self.count + tail]
        return self.origin + self.width * in_widths

    @property
    def is_aligned(self) -> bool:
        """Whether the edges lie midway between grey levels or, without levels, on round numbers."""
        if self.step:
            return abs(math.remainder(self.width, self.step)) < 1e-9 * self.step
        return math.frexp(self.width)[0] == 0.5 and self.origin % self.width == 0

    def spanning(self, lowest: float, highest: float, bins: int) -> "Grid":
        """`bins` equal bins over a range, or one a level if there are no more levels than that."""
        span = highest - lowest + self.step
        origin = lowest - self.step / 2
        if self.step and bins >= round(span / self.step):
            bins = round(span / self.step)
        else:  # a level that lies on an edge belongs above it, whatever the rounding
            origin -= 1e-7 * self.step
        return replace(self, origin=origin, width=span / bins, count=bins)


def choose_grid(levels: Array, counts: Array) -> Grid:
    """The grid for a sample's sorted distinct levels, which stand for `counts` voxels."""
    step, anchor = _level_step(levels)
    low, high = bulk_range(levels, counts)
    wanted = (high - low) / np.clip(4 * math.sqrt(counts.sum()), 512, MOST_BINS)
    width = (step or 1) * 2.0 ** math.ceil(math.log2(max(wanted, step) / (step or 1)))
    return aligned_grid(low, high, width, step, anchor)


def aligned_grid(low: float, high: float, width: float, step: float, anchor: float) -> Grid:
    """Bins over `low`…`high` and a margin, with edges between the levels `anchor + n·step`."""
    phase = anchor - step * round(anchor / step) - step / 2 if step else 0.0
    margin = max((high - low) / 4, width)
    first = math.floor((low - margin - phase) / width)
    count = math.ceil((high + margin - phase) / width) - first
    return Grid(phase + first * width, width, count, step, max(step, width / 8))


def bulk_range(levels: Floats, counts: Array) -> tuple[float, float]:
    """The range of the values without far outliers. Padding counts as one ordinary level."""
    share = np.cumsum(np.minimum(counts, max(0.02 * counts.sum(), 1)))
    low, high = levels[np.searchsorted(share, np.multiply([0.05, 0.95], share[-1]))]
    near = levels[(levels >= low - 3 * (high - low)) & (levels <= high + 3 * (high - low))]
    if len(near) < 2:
        near = levels
    return float(near[0]), float(near[-1])


def _level_step(levels: Array) -> tuple[float, float]:
    """The regular gap between levels (0 if there is none) and a level on that ladder."""
    middle = len(levels) // 2
    nearby = levels[max(middle - 2048, 0) : middle + 2048]
    gaps = np.diff(nearby)
    multiples = gaps / np.quantile(gaps, 0.1, method="lower")
    regular = abs(multiples - multiples.round()) < 0.05
    step = 0.0
    if regular.mean() >= 0.9:
        step = float(gaps[regular].sum() / multiples[regular].round().sum())
    whole = bool((nearby == nearby.round()).all())
    return max(step, float(whole)), float(levels[middle])
