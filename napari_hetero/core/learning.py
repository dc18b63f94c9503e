"""Learn ISDs and ISVs (eqs 1–2 of Joris et al., 2018) from one image or several."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .arrays import AnyArray, Array
from .binning import DIFFERENCE_CLASSES, TAIL_BINS, Grid, choose_grid
from .blocks import scan
from .errors import InputError
from .masks import Mask
from .model import Model
from .neighbours.tally import Tally, tally_block
from .parameters import BINS, SPREAD
from .sources import Source, sources_of, survey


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
            Further leading axes are time, and a 4-D array's last axis of length 1, 3 or 4 is
            colour. Neither holds neighbours. NaN and infinite voxels are ignored.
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
    if bins == 1:
        raise InputError("bins must be at least 2, or 0 to suit them to the data.")
    sources = sources_of(image, mask, channel_axis)
    grid = choose_grid(*survey(sources))
    tally = _tally(sources, grid)
    if bins:
        grid = grid.spanning(tally.lowest, tally.highest, bins)
        tally = _tally(sources, grid)
    if _looks_repeated(tally):
        thinned = [source.without_repeats() for source in sources]
        if any(new is not old for new, old in zip(thinned, sources, strict=True)):
            distinct = _tally(thinned, grid)
            if distinct.isd.any():
                tally = replace(tally, squares=distinct.squares, isd=distinct.isd)
    if not tally.isd.any():
        raise InputError(
            "No voxel in the mask has a neighbour in it, so there is nothing to learn."
        )
    auto_mask = all(source.rule is not None for source in sources)
    return _to_model(grid, tally, bool(bins), spread, auto_mask)


def check_scale(model: Model, image: AnyArray | Model, mask: Mask = "auto") -> None:
    """Raise `InputError` if an image, or its own model, is plainly on another intensity scale."""
    if isinstance(image, Model):
        levels, counts = image.centres[image.counts > 0], image.counts[image.counts > 0]
    else:
        levels, counts = survey([Source.of(image, mask)])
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


def _tally(sources: list[Source], grid: Grid) -> Tally:
    total = Tally.empty(len(grid.edges) - 1)
    for source in sources:
        count = partial(tally_block, grid, source.axes, source.rule)
        for part in scan(count, source.image, source.mask, stage="Learning", halo=source.axes):
            total.add(part)
    return total


def _looks_repeated(tally: Tally) -> bool:
    """Whether identical neighbours are common at every intensity, not just in padding."""
    zero, filled = DIFFERENCE_CLASSES - 1, tally.counts > 0
    # The zero class is half as wide as the two beside it, so noise alone seldom fills it more.
    below, equal, above = tally.isd[filled, zero - 1 : zero + 2].T / tally.counts[filled]
    return bool(np.median(equal - below - above) > 0)


def _to_model(grid: Grid, tally: Tally, bins_given: bool, spread: str, auto_mask: bool) -> Model:
    edges, filled = grid.edges, np.flatnonzero(tally.counts)
    if bins_given:  # the given bins span the data, so the tails hold only rounding
        starts = np.arange(grid.count) + TAIL_BINS
    elif _is_comb(tally.counts):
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
        rows = values[starts]
        rows[0] += values[filled[0] : starts[0]].sum(0)
        rows[-1] += values[starts[-1] + 1 : filled[-1] + 1].sum(0)
        return rows

    return Model(
        np.r_[low, inner, high], centres, gather(tally.counts), gather(tally.squares),
        gather(tally.isd), tally.lowest, tally.highest, grid.step, grid.unit, spread, auto_mask,
    )  # fmt: skip


def _is_comb(counts: Array) -> bool:
    """Whether well-filled bins are often parted by empty ones: levels with uneven gaps."""
    filled = np.flatnonzero(counts)
    busy = np.minimum(counts[filled[1:]], counts[filled[:-1]]) >= 20
    return bool(busy.sum() >= 8 and np.mean(np.diff(filled)[busy] > 1) > 0.1)
