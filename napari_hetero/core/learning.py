"""Learn ISDs and ISVs (eqs 1–2 of Joris et al., 2018) from one image or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .arrays import AnyArray, Array, kernel_dtype
from .binning import Grid, choose_grid
from .blocks import Block, scan
from .errors import InputError
from .masks import Foreground, Mask, as_image, resolve_mask, selected
from .model import Model
from .neighbours import ABOVE, BELOW, BOTH, Tally, tally_block
from .parameters import BINS, SPREAD
from .repeats import distinct_planes, keep_planes
from .sampling import Lattice, spatial_axes

# A sample poorer than this may have missed what matters, so every voxel is looked at.
FEWEST_SAMPLED_VOXELS = 1000
FEWEST_SAMPLED_LEVELS = 16
MOST_SAMPLED_VOXELS = 2**17


def learn(
    image: AnyArray | Sequence[AnyArray],
    mask: Mask | Sequence[Mask] = "auto",
    *,
    bins: int | None = None,
    spread: str = SPREAD.default,
    channel_axis: int | None = None,
) -> Model:
    """Learn how far each intensity lies from its most similar face neighbour.

    Args:
        image: a 2-D or 3-D array of any real dtype, in memory or lazy, or a list of them to pool.
            Further leading axes are time, and a 4-D array's last axis of length 3 or 4 is colour.
            Neither holds neighbours. NaN and infinite voxels are ignored.
        mask: "auto" for the `foreground`, None for all voxels, or an array; for a list of images,
            also a list of these. A voxel outside the mask is nobody's neighbour.
        bins: that many equal bins, or one a grey level if there are fewer levels. By default the
            bins are chosen for the data.
        spread: "sd", or "mad" or "iqr", which are scaled to a normal s.d.
        channel_axis: a further axis to treat as colour or time.

    Raises:
        InputError: for a constant image, an empty mask or a mask of another shape.
    """
    SPREAD.check(spread)
    bins = int(BINS.check(bins or 0))
    sources = [_Source.of(*pair, channel_axis) for pair in _pair_up(image, mask)]
    levels, counts, voxels = _survey(sources)
    grid = choose_grid(levels, counts, voxels)
    tally = _tally(sources, grid)
    if bins:
        grid = grid.spanning(tally.lowest, tally.highest, bins)
        tally = _tally(sources, grid)
    voxel_counts = tally.table.sum((1, 2))
    if _looks_repeated(tally):
        thinned = [source.without_repeats() for source in sources]
        if any(new is not old for new, old in zip(thinned, sources, strict=True)):
            tally = replace(_tally(thinned, grid), lowest=tally.lowest, highest=tally.highest)
    model = _to_model(grid, tally, voxel_counts, close_gaps=not bins)
    if not model.isd.any():
        raise InputError(
            "No voxel in the mask has a neighbour in it, so there is nothing to learn."
        )
    return replace(model, spread=spread, auto_mask=all(s.rule is not None for s in sources))


def check_scale(model: Model, image: AnyArray | Model, mask: Mask = "auto") -> None:
    """Raise `InputError` if an image, or its own model, is plainly on another intensity scale."""
    if isinstance(image, Model):
        levels, counts = image.centres[image.counts > 0], image.counts[image.counts > 0]
    else:
        levels, counts, _ = _survey([_Source.of(image, mask, None)])
    share = np.cumsum(counts) / counts.sum()
    low, high = levels[np.searchsorted(share, [0.01, 0.99])].astype(float)
    model_low, model_high = model.quantile([0.01, 0.99])
    shared = min(high, model_high) - max(low, model_low)
    overlap = shared / (max(high, model_high) - min(low, model_low))
    signs_differ = (model_low < -0.05 * model_high and levels[0] >= 0) or (
        low < -0.05 * high and model.lowest >= 0
    )
    if overlap < 0.1 or signs_differ:
        raise InputError(
            f"The model is for another intensity scale: its values lie in {model_low:.4g} to "
            f"{model_high:.4g}, and this image's in {low:.4g} to {high:.4g}."
        )


@dataclass(frozen=True)
class _Source:
    """One image, its neighbour axes and its resolved mask."""

    image: AnyArray
    axes: tuple[int, ...]
    rule: Foreground | None
    mask: AnyArray | None

    @classmethod
    def of(cls, image: AnyArray, mask: Mask, channel_axis: int | None) -> "_Source":
        image = as_image(image)
        axes = spatial_axes(image.shape, channel_axis)
        return cls(image, axes, *resolve_mask(image, mask, channel_axis))

    def sampled_values(self) -> tuple[Array, float]:
        """Some of the masked, finite values, and about how many there are in all."""
        lattice = Lattice.over(self.image.shape, self.axes)
        sample = lattice.sample(self.image) if self.rule is None else self.rule.sample
        mask = None if self.mask is None else lattice.sample(self.mask)
        values = _masked(self.rule, Block(lattice.middles, ()), sample, mask)
        if (
            len(values) < FEWEST_SAMPLED_VOXELS
            or len(np.unique(values[::7])) < FEWEST_SAMPLED_LEVELS
        ):
            found = list(scan(partial(_levels, self.rule), self.image, self.mask, stage="Sampling"))
            levels = np.unique(np.concatenate([levels for levels, _ in found]))
            return levels, sum(count for _, count in found)
        total = len(values) * self.image.size / sample.size
        return values[:: 1 + len(values) // MOST_SAMPLED_VOXELS], total

    def without_repeats(self) -> "_Source":
        planes = distinct_planes(self.image, self.axes)
        if all(len(kept) > 0.8 * self.image.shape[axis] for axis, kept in planes.items()):
            return self
        mask = self.mask if self.rule is None else self.rule.apply(self.image)
        mask = None if mask is None else keep_planes(mask, planes)
        return _Source(keep_planes(self.image, planes), self.axes, None, mask)


def _pair_up(image: AnyArray, mask: AnyArray) -> list[tuple[AnyArray, Mask]]:
    if not isinstance(image, list | tuple) or (image and not hasattr(image[0], "shape")):
        return [(image, mask)]
    if not image:
        raise InputError("There is no image to learn from.")
    masks = mask if isinstance(mask, list | tuple) else [mask] * len(image)
    if len(masks) != len(image):
        raise InputError(f"There are {len(image)} images but {len(masks)} masks.")
    return list(zip(image, masks, strict=True))


def _masked(rule: Foreground | None, block: Block, piece: Array, mask: Array | None) -> Array:
    inside = selected(rule, block.region, piece, mask)
    values = piece.ravel() if inside is None else piece[inside]
    values = values.astype(kernel_dtype(piece.dtype), copy=False)
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _levels(rule: Foreground | None, block: Block, *pieces: Array) -> tuple[Array, int]:
    values = _masked(rule, block, *pieces)
    return np.unique(values), len(values)


def _survey(sources: list[_Source]) -> tuple[Array, Array, float]:
    """The distinct sampled levels, their counts, and about how many voxels they stand for."""
    samples, totals = zip(*(source.sampled_values() for source in sources), strict=True)
    levels, counts = np.unique(np.concatenate(samples), return_counts=True)
    if len(levels) == 0:
        masked = any(source.mask is not None for source in sources)
        raise InputError(
            "The mask is empty: it covers no voxel that has a value."
            if masked
            else "The image has no finite value."
        )
    if len(levels) == 1:
        masked = any(s.mask is not None or s.rule is not None for s in sources)
        where = " inside the mask" if masked else ""
        raise InputError(
            f"The image is constant{where} (all {levels[0]:g}), so there is no spread to learn."
        )
    return levels, counts, sum(totals)


def _tally(sources: list[_Source], grid: Grid) -> Tally:
    total = Tally.empty(grid)
    for source in sources:
        count = partial(tally_block, grid, source.axes, source.rule)
        for part in scan(count, source.image, source.mask, stage="Learning", halo=source.axes):
            total.add(part)
    return total


def _looks_repeated(tally: Tally) -> bool:
    """Whether identical neighbours are common at every intensity, not just in padding."""
    counts = tally.table.sum((1, 2))
    equal = tally.table[:, ABOVE:, 0].sum(1)
    return bool(np.median(equal[counts > 0] / counts[counts > 0]) > 0.45)


def _to_model(grid: Grid, tally: Tally, counts: Array, close_gaps: bool) -> Model:
    edges, filled = grid.edges, np.flatnonzero(counts)
    if not close_gaps:  # the given bins span the data, so the tails hold only rounding
        first = (len(counts) - grid.count) // 2
        starts = np.arange(first, first + grid.count)
    elif _is_comb(counts):
        starts = filled
    else:
        starts = np.arange(filled[0], filled[-1] + 1)
    inner = (edges[starts[:-1] + 1] + edges[starts[1:]]) / 2
    centres = (edges[starts] + edges[starts + 1]) / 2
    half = grid.step / 2
    low, high = edges[starts[0]], edges[starts[-1] + 1]
    if edges[starts[0] + 1] - low > 1.5 * grid.width:  # a tail bin ends where the data does
        low = min(tally.lowest - half, edges[starts[0] + 1] - grid.width)
        centres[0] = low + half
    if high - edges[starts[-1]] > 1.5 * grid.width:
        high = max(tally.highest + half, edges[starts[-1]] + grid.width)
        centres[-1] = high - half

    def gather(values: Array) -> Array:
        return np.add.reduceat(values, np.r_[0, starts[1:]])

    table = gather(tally.table)
    above, below = (table[:, side] + table[:, BOTH] / 2 for side in (ABOVE, BELOW))
    isd = np.hstack([below[:, :0:-1], above[:, :1] + below[:, :1], above[:, 1:]])
    return Model(
        np.r_[low, inner, high], centres, gather(counts), gather(tally.squares), isd,
        tally.lowest, tally.highest, grid.step, grid.unit,
    )  # fmt: skip


def _is_comb(counts: Array) -> bool:
    """Whether well-filled bins are often parted by empty ones: levels with uneven gaps."""
    filled = np.flatnonzero(counts)
    busy = np.minimum(counts[filled[1:]], counts[filled[:-1]]) >= 20
    return bool(busy.sum() >= 8 and np.mean(np.diff(filled)[busy] > 1) > 0.1)
