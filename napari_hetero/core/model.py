"""What is learned from an image: per intensity bin, a count, an ISD and an ISV."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, Floats, frozen
from .binning import DIFFERENCE_CLASSES, aligned_grid, bulk_range, companded_edges
from .errors import InputError
from .parameters import SPREAD
from .spreads import constant_bins, measure_spread, usable_sigma

RARE_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable sums per intensity bin. Models of one intensity scale pool with `+`.

    Attributes:
        edges, centres: the bins; `edges` has one more entry.
        counts: voxels in each bin.
        squares: the sum over a bin's voxels of the squared difference from the nearest neighbour.
        isd: per bin, how many of those differences fall in each class of `difference_edges`.
        lowest, highest: the extreme voxel values.
        step: the gap between the data's grey levels; 0 for continuous data.
        unit: the width of the finest difference classes.
        spread: how `sigma` is measured: "sd", "mad" or "iqr".
        auto_mask: whether it was learned from the automatic foreground.
    """

    edges: Floats = field(repr=False)
    centres: Floats = field(repr=False)
    counts: Array = field(repr=False)
    squares: Floats = field(repr=False)
    isd: Floats = field(repr=False)
    lowest: float
    highest: float
    step: float
    unit: float
    spread: str = SPREAD.default
    auto_mask: bool = False

    def __post_init__(self) -> None:
        SPREAD.check(self.spread)
        for name in ("edges", "centres", "counts", "squares", "isd"):
            dtype = np.int64 if name == "counts" else float
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))

    @cached_property
    def difference_edges(self) -> Floats:
        """Edges of the signed classes of `isd`: one `unit` wide near zero, wider further out."""
        sizes = (companded_edges(DIFFERENCE_CLASSES)[1:] - 0.5) * self.unit
        return frozen(np.r_[-sizes[::-1], sizes])

    @cached_property
    def sigma(self) -> Floats:
        """σ per bin, always positive: eq. 2, with sparse and constant bins taken from nearby."""
        options = self.difference_edges, self.spread, self.step
        sigma = usable_sigma(self.squares, self.isd, *options)
        if self.outlying.any():  # hot voxels do not lend their σ to the sparse bins beside them
            usual = ~self.outlying
            sigma[usual] = usable_sigma(self.squares[usual], self.isd[usual], *options)
        return frozen(sigma)

    @property
    def raw_sigma(self) -> Floats:
        """σ per bin from its own voxels alone; NaN where there are none."""
        return measure_spread(self.squares, self.isd, self.difference_edges, self.spread)

    @cached_property
    def constant(self) -> Array:
        """The bins of padding and saturation."""
        return frozen(constant_bins(self.squares, self.isd))

    @cached_property
    def outlying(self) -> Array:
        """The bins of hot voxels and metal: a few voxels beyond a gap far wider than the rest."""
        filled = np.flatnonzero(self.counts)
        values, share = self.centres[filled], np.cumsum(self.counts[filled]) / self.counts.sum()
        first, last = np.searchsorted(share, [RARE_SHARE, 1 - RARE_SHARE])
        while first < last:
            reach = 2 * (values[last] - values[first])
            start = np.searchsorted(values, values[first] - reach)
            stop = np.searchsorted(values, values[last] + reach, side="right")
            if (start, stop - 1) == (first, last):
                return frozen((self.centres < values[first]) | (self.centres > values[last]))
            first, last = start, stop - 1
        return frozen(np.zeros(len(self.counts), bool))

    def sigma_at(self, values: Any) -> Floats:
        """σ of the bins that `values` fall in; the outer bins serve values beyond them."""
        return np.where(np.isnan(values), np.nan, self.sigma[self.bin_of(values)])

    def bin_of(self, values: Any) -> Array:
        return np.asarray(np.searchsorted(self.edges[1:-1], values, side="right"))

    def quantile(self, fractions: Any) -> Floats:
        """The intensities below which these fractions of the voxels lie."""
        filled = np.flatnonzero(self.counts)
        running = np.cumsum(self.counts[filled])
        ranks = np.c_[running - self.counts[filled], running].ravel() / running[-1]
        values = np.c_[self.edges[filled], self.edges[filled + 1]].ravel()
        return np.asarray(np.interp(fractions, ranks, values))

    def __add__(self, other: "Model") -> "Model":
        return pool([self, other])


def distance(model: Model, a: Any, b: Any) -> Floats:
    """The ISV distance of eq. 3, (a − b)² / (σa σb), between intensities. NaN gives NaN."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    return np.asarray((a - b) ** 2 / (model.sigma_at(a) * model.sigma_at(b)))


def pool(models: Iterable[Model]) -> Model:
    """One model of all the voxels behind `models`, on the coarsest of their bins.

    Raises:
        InputError: if there is no model.
    """
    models = list(models)
    if not models:
        raise InputError("There is no model to pool.")
    first = models[0]
    lowest, highest = min(m.lowest for m in models), max(m.highest for m in models)
    coarsest = max(models, key=lambda model: model.unit)
    step = min(model.step for model in models)
    edges, centres = first.edges, first.centres
    if not all(np.array_equal(model.edges, edges) for model in models):
        values = np.concatenate([model.centres[model.counts > 0] for model in models])
        counts = np.concatenate([model.counts[model.counts > 0] for model in models])
        low, high = bulk_range(np.sort(values), counts[np.argsort(values)])
        width = max(float(np.diff(m.edges)[m.counts.argmax()]) for m in models)
        width *= 2.0 ** max(np.ceil(np.log2((high - low) / width / 4096)), 0)
        anchor = first.edges[first.counts.argmax()] + step / 2
        edges = aligned_grid(low, high, width, step, anchor).edges
        start, stop = np.searchsorted(edges[1:-1], [values.min(), values.max()], side="right")
        edges = edges[start : stop + 2]
        centres = (edges[1:] + edges[:-1]) / 2

    counts, squares = np.zeros(len(centres), np.int64), np.zeros(len(centres))
    isd = np.zeros((len(centres), first.isd.shape[1]))
    for model in models:
        rows = np.searchsorted(edges[1:-1], model.centres, side="right")
        differences = (model.difference_edges[1:] + model.difference_edges[:-1]) / 2
        columns = np.searchsorted(coarsest.difference_edges[1:-1], differences)
        np.add.at(counts, rows, model.counts)
        np.add.at(squares, rows, model.squares)
        np.add.at(isd, np.ix_(rows, columns), model.isd)
    auto_mask = all(model.auto_mask for model in models)
    return Model(
        edges, centres, counts, squares, isd, lowest, highest, step, coarsest.unit, first.spread,
        auto_mask,
    )  # fmt: skip
