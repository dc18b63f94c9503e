"""The one pass over the voxels: each voxel's difference from its most similar face neighbour."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats, for_kernel, memory_order
from .binning import DIFFERENCE_CLASSES, TAIL_BINS, Grid, compand
from .blocks import Block
from .compiled import kernel, reinterpret
from .masks import Foreground, as_frames, selected

# Where the most similar neighbour lies. A voxel with no neighbour is ALONE.
ALONE, ABOVE, BELOW, BOTH = range(4)
_CELLS_PER_BIN = 4 * DIFFERENCE_CLASSES
_BANKS = 4  # sums of squares are spread over banks, so that runs of one value do not stall
_TILE_VOXELS = 2**14  # three tiles of rows stay in the core's own cache
_RUN = 2**11  # voxels classified at a time
_GROUP = 16  # voxels counted at a time; rows are padded to a multiple
_SKIP = 0xFFFFFFFF


@dataclass
class Tally:
    """Sums over voxels for the bins of a `Grid`; they add up across blocks and images."""

    table: Array  # (bin, side, difference class) -> voxels
    squares: Floats
    lowest: float = np.inf
    highest: float = -np.inf
    first: int = 0

    @classmethod
    def empty(cls, grid: Grid, dtype: type = np.int64) -> "Tally":
        bins = grid.count + 2 * TAIL_BINS
        return cls(np.zeros((bins, 4, DIFFERENCE_CLASSES), dtype), np.zeros(bins))

    def add(self, other: "Tally") -> None:
        bins = slice(other.first, other.first + len(other.table))
        self.table[bins] += other.table
        self.squares[bins] += other.squares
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
    mask = selected(rule, block.region, piece, mask_piece)
    frames = as_frames(piece, axes)
    masks = None if mask is None else as_frames(mask, axes)
    inner = [(0, 1)] * (3 - len(axes)) + [(block.inner[a].start, block.inner[a].stop) for a in axes]

    # float32 holds 16-bit integers and their differences exactly, at twice float64's speed.
    real = np.float32 if piece.itemsize <= 2 or piece.dtype == np.float32 else np.float64
    scale = np.array([grid.origin, 1 / grid.width, 1 / grid.unit, grid.count], real)
    table = Tally.empty(grid, np.uint32).table
    squares = np.zeros((len(table), _BANKS))
    extremes = np.array([np.inf, -np.inf], real).repeat(_RUN).reshape(2, _RUN)
    words = (np.empty(0, f"u{scale.itemsize}"), np.empty(0, f"i{scale.itemsize}"))
    for index in np.ndindex(frames.shape[:-3]):
        frame = frames[index]
        order = sorted(memory_order(frame), key=lambda axis: frame.shape[axis] > 1)
        inside = np.ones((1, 1, frame.shape[order[2]]), bool)
        if masks is not None:
            inside = masks[index].transpose(order)
        _tally_frame(
            for_kernel(frame.transpose(order)), for_kernel(inside), np.array(inner)[order],
            scale, words, table.ravel(), squares.ravel(), extremes,
        )  # fmt: skip
    lowest, highest = float(extremes[0].min()), float(extremes[1].max())
    first, last = np.searchsorted(grid.edges[1:-1], [lowest, highest]).tolist()
    used = slice(max(first - 1, 0), last + 2)
    return Tally(table[used], squares[used].sum(1), lowest, highest, used.start)


@kernel
def _tally_frame(
    frame: Array,
    mask: Array,
    inner: Array,
    scale: Array,
    words: tuple[Array, Array],
    table: Array,
    squares: Array,
    extremes: Array,
) -> None:
    """Walk tiles of rows through the planes, keeping three planes as floats in a ring.

    Voxels outside the image or the mask become NaN there, and so does a gap between rows. A tile
    is then one flat run of voxels, and one loop serves every case.
    """
    depth, height, width = frame.shape
    tile = min(max(_TILE_VOXELS // width, 8), height)
    pitch = (width // _GROUP + 1) * _GROUP
    ring = np.full((3, (tile + 2) * pitch), np.nan, scale.dtype)
    counted = np.zeros(tile * pitch, np.uint8)
    for row in range(tile):
        counted[row * pitch + inner[2, 0] : row * pitch + inner[2, 1]] = 1
    cells, differences = np.empty(_RUN, np.uint32), np.empty(_RUN, scale.dtype)
    for top in range(inner[1, 0], inner[1, 1], tile):
        rows = min(tile, inner[1, 1] - top)
        for z in range(inner[0, 0] - 1, inner[0, 1] + 1):
            before, middle, after = ring[(z - 2) % 3], ring[(z - 1) % 3], ring[z % 3]
            after_rows = after.reshape(tile + 2, pitch)
            _stage(frame, mask, z, top - 1, after_rows[: rows + 2])
            for start in range(0, rows * pitch if z > inner[0, 0] else 0, _RUN):
                run = cells[: min(_RUN, rows * pitch - start)]
                if _widen(middle[pitch + start :], counted[start : start + len(run)], extremes):
                    _classify(
                        before[start:], middle[start:], after[start:], pitch, counted[start:],
                        scale, words, run, differences,
                    )  # fmt: skip
                    _count(run, differences, table, squares)


@kernel
def _stage(frame: Array, mask: Array, z: int, top: int, staged: Array) -> None:
    depth, height, width = frame.shape
    nan = staged.dtype.type(np.nan)
    for row in range(len(staged)):
        y = top + row
        if 0 <= z < depth and 0 <= y < height:
            mask_z, mask_y = min(z, len(mask) - 1), min(y, mask.shape[1] - 1)
            for x in range(width):
                value = staged.dtype.type(frame[z, y, x])
                inside = (mask[mask_z, mask_y, x] != 0) & (value - value == 0)
                staged[row, x] = value if inside else nan
        else:
            for x in range(width):
                staged[row, x] = nan


@kernel
def _widen(values: Array, counted: Array, extremes: Array) -> bool:
    """Extend the running extremes, and tell whether the run holds any voxel."""
    anything = False
    for x in range(len(counted)):
        value, low, high = values[x], extremes[0, x], extremes[1, x]
        extremes[0, x] = value if value < low else low
        extremes[1, x] = value if value > high else high
        anything |= value == value
    return anything


@kernel
def _classify(
    before: Array,
    middle: Array,
    after: Array,
    pitch: int,
    counted: Array,
    scale: Array,
    words: tuple[Array, Array],
    cells: Array,
    differences: Array,
) -> None:
    """Each voxel's table cell and difference. Branch-free, so that it vectorises.

    Read as unsigned integers, floats sort from the smallest rise upwards; read as signed ones,
    from the smallest fall. NaN sorts after every number of its sign in both.
    """
    real, unsigned, signed = scale.dtype.type, words[0].dtype.type, words[1].dtype.type
    origin, per_width, per_unit, count = scale[0], scale[1], scale[2], scale[3]
    zero, half, far = real(0), real(0.5), real(2.0**26)
    sign, infinite = reinterpret(real(-0.0), unsigned), reinterpret(real(np.inf), unsigned)
    west, here, east = middle[pitch - 1 :], middle[pitch:], middle[pitch + 1 :]
    north, south, lower, upper = middle, middle[2 * pitch :], before[pitch:], after[pitch:]
    for x in range(len(cells)):
        value = here[x]
        a, b = reinterpret(west[x] - value, unsigned), reinterpret(east[x] - value, unsigned)
        c, d = reinterpret(north[x] - value, unsigned), reinterpret(south[x] - value, unsigned)
        e, f = reinterpret(lower[x] - value, unsigned), reinterpret(upper[x] - value, unsigned)
        rise = min(a, b, c, d, e, f)
        fall = min(signed(a), signed(b), signed(c), signed(d), signed(e), signed(f))
        fall = unsigned(unsigned(fall) ^ sign)
        found = min(rise, fall) < infinite
        side = np.int32(found & (rise <= fall)) + 2 * np.int32(found & (fall <= rise))
        nearest = reinterpret(min(rise, fall), real) if found else zero
        size = min(compand(nearest * per_unit + half), np.int32(DIFFERENCE_CLASSES - 1))

        position = (value - origin) * per_width
        core = position if position > zero else zero
        core = core if core < count else count
        beyond = abs(position - core)
        tail = compand(beyond if beyond < far else far)
        index = np.int32(~tail) if position < zero else np.int32(np.int32(core) + tail)
        cell = np.uint32((index + TAIL_BINS) * _CELLS_PER_BIN + side * DIFFERENCE_CLASSES + size)
        cells[x] = cell if (value == value) & (counted[x] != 0) else np.uint32(_SKIP)
        differences[x] = nearest


@kernel
def _count(cells: Array, differences: Array, table: Array, squares: Array) -> None:
    pairs = cells.view(np.uint64)
    for group in range(len(cells) // _GROUP):
        start, first = group * _GROUP, cells[group * _GROUP]
        varied = np.uint64(first ^ cells[start + 1])
        for pair in range(1, _GROUP // 2):
            varied |= pairs[group * (_GROUP // 2) + pair] ^ pairs[group * (_GROUP // 2)]
        if varied == 0 and first == _SKIP:
            continue
        if varied == 0:  # padding: adding to one cell voxel by voxel would stall
            table[first] += _GROUP
            total = 0.0
            for x in range(_GROUP):
                total += np.float64(differences[start + x]) ** 2
            squares[np.uint32(first // _CELLS_PER_BIN * _BANKS)] += total
            continue
        for x in range(_GROUP):
            cell = cells[start + x]
            if cell != _SKIP:
                table[cell] += 1
                bank = np.uint32(cell // _CELLS_PER_BIN * _BANKS + x % _BANKS)
                squares[bank] += np.float64(differences[start + x]) ** 2
