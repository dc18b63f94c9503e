"""The general path: any real numbers, worked on as floats."""

import numpy as np

from ..arrays import Array, Floats
from ..binning import LARGEST_VALUE
from ..compiled import kernel, prefetch, reinterpret
from .cells import (
    ABOVE,
    ALONE,
    BANKS,
    BELOW,
    BOTH,
    CELLS_PER_BIN,
    EQUAL,
    GROUP,
    ONE_VOXEL,
    RUN,
    cell_of,
    row_of,
)


@kernel
def stage(frame: Array, mask: Array, z: int, top: int, staged: Array) -> None:
    """Copy rows as floats, with NaN for the voxels that do not count."""
    depth, height, width = frame.shape
    nan, largest = staged.dtype.type(np.nan), staged.dtype.type(LARGEST_VALUE)
    for row in range(len(staged)):
        y = top + row
        if 0 <= z < depth and 0 <= y < height:
            mask_z, mask_y = min(z, len(mask) - 1), min(y, mask.shape[1] - 1)
            for x in range(width):
                value = staged.dtype.type(frame[z, y, x])
                inside = (mask[mask_z, mask_y, x] != 0) & (abs(value) < largest)
                staged[row, x] = value if inside else nan
        else:
            for x in range(width):
                staged[row, x] = nan


@kernel
def tally_tile(
    before: Array,
    middle: Array,
    after: Array,
    pitch: int,
    banks: Array,
    scale: Array,
    words: tuple[Array, Array],
    table: Array,
    squares: Floats,
    extremes: Array,
    ahead: int,
    itemsize: int,
) -> None:
    """`ahead` is the address of the voxels that will be staged next."""
    cells, differences = np.empty(RUN, np.uint32), np.empty(RUN, scale.dtype)
    for start in range(0, len(banks), RUN):
        length = min(RUN, len(banks) - start)
        if not _widen(middle[pitch + start :], length, extremes):
            continue
        _classify(
            before[start:], middle[start:], after[start:], pitch, banks[start : start + length],
            scale, words, cells, differences,
        )  # fmt: skip
        for group in range(length // GROUP):
            prefetch(ahead + (start + group * GROUP) * itemsize)
            for lane in range(GROUP):
                x = np.uint64(group * GROUP + lane)
                cell, square = cells[x], np.float64(differences[x]) ** 2
                table[cell] += np.uint64(ONE_VOXEL)
                squares[np.uint32(cell // CELLS_PER_BIN * BANKS + lane % BANKS)] += square


@kernel
def _widen(values: Array, length: int, extremes: Array) -> bool:
    """Extend the running extremes, and tell whether the run holds any voxel."""
    anything = False
    for x in range(length):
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
    banks: Array,
    scale: Array,
    words: tuple[Array, Array],
    cells: Array,
    differences: Array,
) -> None:
    """Each voxel's cell and difference. Branch-free, so that it vectorises.

    Read as unsigned integers, floats sort from the smallest rise upwards; read as signed ones,
    from the smallest fall. NaN sorts after every number of its sign in both.
    """
    real, unsigned, signed = scale.dtype.type, words[0].dtype.type, words[1].dtype.type
    origin, per_width, per_unit, count, width = scale[0], scale[1], scale[2], scale[3], scale[4]
    sign, infinite = reinterpret(real(-0.0), unsigned), reinterpret(real(np.inf), unsigned)
    west, here, east = middle[pitch - 1 :], middle[pitch:], middle[pitch + 1 :]
    north, south, lower, upper = middle, middle[2 * pitch :], before[pitch:], after[pitch:]
    for x in range(len(banks)):
        value = here[x]
        a, b = reinterpret(west[x] - value, unsigned), reinterpret(east[x] - value, unsigned)
        c, d = reinterpret(north[x] - value, unsigned), reinterpret(south[x] - value, unsigned)
        e, f = reinterpret(lower[x] - value, unsigned), reinterpret(upper[x] - value, unsigned)
        rise = min(a, b, c, d, e, f)
        fall = min(signed(a), signed(b), signed(c), signed(d), signed(e), signed(f))
        fall = unsigned(unsigned(fall) ^ sign)
        bank = np.int32(banks[x] if value == value else banks[x] & (BANKS - 1))
        found = (bank >= ALONE) & (min(rise, fall) < infinite)
        nearest = reinterpret(min(rise, fall), real) if found else real(0)
        side = np.int32(ABOVE if rise < fall else BELOW if fall < rise else BOTH)
        sideless = np.int32(bank + EQUAL - ALONE) if found else bank
        code = side if nearest > real(0) else sideless
        # The subtraction can round a value up onto the next edge.
        position = np.floor((value - origin) * per_width)
        position += real(-0.5) if value < origin + position * width else real(0.5)
        cells[x] = cell_of(row_of(position, count, real), nearest, code, per_unit, real)
        differences[x] = nearest
