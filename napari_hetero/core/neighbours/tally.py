"""Sums over voxels for the bins of a grid. They add up across blocks and images."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array, Floats, for_kernel, kernel_dtype, memory_order
from ..binning import DIFFERENCE_CLASSES, Grid
from ..blocks import Block
from ..compiled import kernel
from ..masks import Foreground, as_frames, selected
from . import integers, reals
from .cells import ALONE, BANKS, CELLS_PER_BIN, GROUP, MOST_VOXELS, ONE_VOXEL, RUN, unpack

_TILE_BYTES = 2**15  # three tiles of rows stay in the core's own cache


@dataclass
class Tally:
    """The sums of `Model` for the bins of a `Grid`, from number `first` on."""

    counts: Array
    squares: Floats
    isd: Floats
    first: int = 0
    lowest: float = np.inf
    highest: float = -np.inf

    @classmethod
    def empty(cls, bins: int) -> "Tally":
        isd = np.zeros((bins, 2 * DIFFERENCE_CLASSES - 1))
        return cls(np.zeros(bins, np.int64), np.zeros(bins), isd)

    def add(self, other: "Tally") -> None:
        bins = slice(other.first, other.first + len(other.counts))
        self.counts[bins] += other.counts
        self.squares[bins] += other.squares
        self.isd[bins] += other.isd
        self.lowest = min(self.lowest, other.lowest)
        self.highest = max(self.highest, other.highest)


def tally_block(
    grid: Grid,
    axes: tuple[int, ...],
    rule: Foreground | None,
    block: Block,
    piece: Array,
    mask_piece: Array | None,
) -> Tally:
    """Tally the inner voxels of one block; neighbours are sought along `axes` only."""
    return _tally(grid, axes, block.inner, piece, selected(rule, block.region, piece, mask_piece))


def _tally(
    grid: Grid, axes: tuple[int, ...], inner: tuple[slice, ...], piece: Array, mask: Array | None
) -> Tally:
    lengths = [span.stop - span.start for span in inner]
    if math.prod(lengths) <= MOST_VOXELS:
        frames = partial(_tally_frames, grid, axes, inner, piece, mask)
        dtype = kernel_dtype(piece.dtype)
        span = _integer_span(grid, dtype)
        tally = None if span is None else frames(span, np.float32)
        tally = tally or frames(None, np.float32 if _suits_float32(grid, dtype) else np.float64)
        assert tally is not None
        return tally
    total, axis = Tally.empty(len(grid.edges) - 1), int(np.argmax(lengths))
    middle = inner[axis].start + lengths[axis] // 2
    for half in slice(inner[axis].start, middle), slice(middle, inner[axis].stop):
        total.add(_tally(grid, axes, (*inner[:axis], half, *inner[axis + 1 :]), piece, mask))
    return total


def _suits_float32(grid: Grid, dtype: np.dtype[Any]) -> bool:
    """Whether float32, which is twice as fast, holds the voxels and tells the bins apart."""
    finest = grid.step or grid.width
    return (
        (dtype.itemsize <= 2 or dtype == np.float32)
        and 1e-30 < finest < 1e30
        and abs(grid.origin) < 2**18 * finest
        and grid.is_aligned
    )


def _integer_span(grid: Grid, dtype: np.dtype[Any]) -> Array | None:
    """The first and last value that the fast path takes, if it can serve at all."""
    if dtype.kind == "f" or not grid.step or abs(grid.origin) > 2**50 or not grid.is_aligned:
        return None
    limits, levels = np.iinfo(dtype), integers.MISSING
    middle = round(grid.origin + grid.count * grid.width / 2)
    first = max(min(middle - levels // 2, limits.max - levels + 1), limits.min)
    return np.array([first, min(first + levels - 1, limits.max)], dtype)


def _tally_frames(
    grid: Grid,
    axes: tuple[int, ...],
    inner: tuple[slice, ...],
    piece: Array,
    mask: Array | None,
    span: Array | None,
    real: type,
) -> Tally | None:
    """On the fast path if given its `span`; then None if the voxels turn out not to suit it."""
    chosen = tuple(slice(None) if axis in axes else part for axis, part in enumerate(inner))
    frames = as_frames(piece[chosen], axes)
    masks = None if mask is None else as_frames(mask[chosen], axes)
    first_frame = frames[(0,) * (frames.ndim - 3)]
    order = sorted(memory_order(first_frame), key=lambda axis: first_frame.shape[axis] > 1)
    _, height, width = first_frame.transpose(order).shape
    spans = [(0, 1)] * (3 - len(axes)) + [(inner[axis].start, inner[axis].stop) for axis in axes]
    spans = [spans[axis] for axis in order]

    offset = 0 if span is None else int(span[0])
    numbers = grid.origin - offset, 1 / grid.width, 1 / grid.unit, grid.count, grid.width
    scale: Array = np.array(numbers, real)
    words = np.empty(0, f"u{scale.itemsize}"), np.empty(0, f"i{scale.itemsize}")
    missing = real(np.nan) if span is None else np.uint16(integers.MISSING)
    tile = min(max(_TILE_BYTES // missing.itemsize // width, 8), height)
    pitch = (width // GROUP + 1) * GROUP
    ring = np.full((3, tile + 2, pitch), missing)
    banks = np.tile(np.arange(BANKS, dtype=np.uint8), (tile, pitch // BANKS))
    banks[:, slice(*spans[2])] += ALONE  # the others are SKIPPED
    table = np.zeros((len(grid.edges) - 1, CELLS_PER_BIN), np.uint64)
    squares = np.zeros((len(table), BANKS))
    extremes = np.array([[np.inf], [-np.inf]], scale.dtype).repeat(RUN, 1)
    room = ONE_VOXEL
    for index in np.ndindex(frames.shape[:-3]):
        inside = np.ones((1, 1, width), bool) if masks is None else masks[index].transpose(order)
        room -= _walk(
            for_kernel(frames[index].transpose(order)), for_kernel(inside), np.array(spans), ring,
            banks.ravel(), span, words if span is None else None, scale, table.ravel(),
            squares.ravel(), extremes,
        )  # fmt: skip
        if room <= 0:
            return None

    lowest, highest = float(extremes[0].min()) + offset, float(extremes[1].max()) + offset
    first, last = np.searchsorted(grid.edges[1:-1], [lowest, highest]).tolist()
    used = slice(max(first - 1, 0), last + 2)
    if span is not None:
        integers.decode(table[used].ravel(), used.start * CELLS_PER_BIN)
    tally = Tally.empty(len(table[used]))
    tally.squares += squares[used].sum(1)
    unpack(table[used], tally.counts, tally.squares, tally.isd)
    return replace(tally, first=used.start, lowest=lowest, highest=highest)


@kernel
def _walk(
    frame: Array,
    mask: Array,
    inner: Array,
    ring: Array,
    banks: Array,
    span: Array | None,
    words: tuple[Array, Array] | None,
    scale: Array,
    table: Array,
    squares: Floats,
    extremes: Array,
) -> int:
    """Walk tiles of rows through the planes, keeping three planes in a ring.

    Voxels outside the image or the mask are marked as missing there, and so is a gap between rows.
    A tile is then one flat run of voxels, and one loop serves every case.

    `span` selects the fast path and `words` the general one. Returns a bound on the squares packed
    in `table`, or ONE_VOXEL if the fast path cannot go on.
    """
    tile, pitch = ring.shape[1] - 2, ring.shape[2]
    flat = ring.reshape(3, (tile + 2) * pitch)
    packed = 0
    for top in range(inner[1, 0], inner[1, 1], tile):
        rows = min(tile, inner[1, 1] - top)
        for z in range(inner[0, 0] - 1, inner[0, 1] + 1):
            staged = ring[z % 3, : rows + 2]
            before, middle, after = flat[(z - 2) % 3], flat[(z - 1) % 3], flat[z % 3]
            counted = banks[: rows * pitch if z > inner[0, 0] else 0]
            ahead = np.int64(frame.ctypes.data) + (z + 1) * frame.strides[0]
            ahead += top * frame.strides[1]
            if span is not None:
                if packed >= ONE_VOXEL or not integers.stage(frame, mask, z, top - 1, span, staged):
                    return ONE_VOXEL
                packed += integers.tally_tile(
                    before, middle, after, pitch, counted, scale, table, extremes, int(ahead),
                    frame.itemsize,
                )  # fmt: skip
            if words is not None:
                reals.stage(frame, mask, z, top - 1, staged)
                reals.tally_tile(
                    before, middle, after, pitch, counted, scale, words, table, squares, extremes,
                    int(ahead), frame.itemsize,
                )  # fmt: skip
    return packed
