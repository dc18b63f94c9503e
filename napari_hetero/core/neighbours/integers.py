"""The fast path, for integers within 65,535 levels: 16-bit arithmetic and one addition a voxel.

A voxel becomes one 64-bit word that is both the address of its cell and the amount to add there:
2·cell + 1 in the high bits, and its square in the low bits. The factor is odd, so `decode` can
divide it out of the count again.
"""

import numpy as np

from ..arrays import Array
from ..compiled import kernel, prefetch
from .cells import (
    ABOVE,
    ALONE,
    BANKS,
    BELOW,
    BOTH,
    EQUAL,
    GROUP,
    ONE_VOXEL,
    RUN,
    SQUARE_BITS,
    cell_of,
    row_of,
)

MISSING = 0xFFFF


@kernel
def stage(frame: Array, mask: Array, z: int, top: int, span: Array, staged: Array) -> bool:
    """Copy rows as levels counted from `span[0]`, and tell whether all lay in `span`."""
    depth, height, width = frame.shape
    first, last, missing = span[0], span[1], np.uint16(MISSING)
    fits = True
    for row in range(len(staged)):
        y = top + row
        if 0 <= z < depth and 0 <= y < height:
            mask_z, mask_y = min(z, len(mask) - 1), min(y, mask.shape[1] - 1)
            for x in range(width):
                value, outside = frame[z, y, x], mask[mask_z, mask_y, x] == 0
                fits &= outside | ((value >= first) & (value <= last))
                staged[row, x] = missing if outside else np.uint16(value - first)
        else:
            for x in range(width):
                staged[row, x] = missing
    return fits


@kernel
def tally_tile(
    before: Array,
    middle: Array,
    after: Array,
    pitch: int,
    banks: Array,
    scale: Array,
    table: Array,
    extremes: Array,
    ahead: int,
    itemsize: int,
) -> int:
    """Returns a bound on the squares added. `ahead` is the address of the next voxels to stage."""
    codes, differences = np.empty(RUN, np.uint16), np.empty(RUN, np.uint16)
    words, squares = np.empty(RUN, np.uint64), 0
    halves = words.view(np.uint32)
    for start in range(0, len(banks), RUN):
        length = min(RUN, len(banks) - start)
        lowest, highest = _compare(
            before[start:], middle[start:], after[start:], pitch, banks[start : start + length],
            codes, differences,
        )  # fmt: skip
        if lowest == MISSING:
            continue
        extremes[0, 0] = min(extremes[0, 0], lowest)
        extremes[1, 0] = max(extremes[1, 0], highest)
        levels = middle[pitch + start : pitch + start + length]
        # Most runs keep clear of the widening bins, which take as long to find as all the rest.
        if lowest > scale[0] and (highest - scale[0]) * scale[1] < scale[3]:
            squares += _encode(levels, differences, codes, scale, None, halves)
        else:
            squares += _encode(levels, differences, codes, scale, scale[3], halves)
        for group in range(length // GROUP):
            prefetch(ahead + (start + group * GROUP) * itemsize)
            for lane in range(GROUP):
                word = words[np.uint64(group * GROUP + lane)]
                table[word >> np.uint64(SQUARE_BITS + 1)] += word
    return squares


@kernel
def decode(table: Array, first_cell: int) -> None:
    """Divide the counts of a flat table by their cells' factors, modulo their width."""
    shift, low_bits = np.uint64(SQUARE_BITS), np.uint64(ONE_VOXEL - 1)
    for index in range(len(table)):
        factor = np.uint32(2 * (first_cell + index) + 1)
        inverse = factor  # right in 3 bits; each Newton step doubles that
        for _ in range(3):
            inverse = np.uint32(inverse * (2 - factor * inverse))
        count = np.uint32(np.uint32(table[index] >> shift) * inverse)
        table[index] = np.uint64(count) << shift | table[index] & low_bits


@kernel
def _encode(
    levels: Array,
    differences: Array,
    codes: Array,
    scale: Array,
    count: float | None,
    halves: Array,
) -> int:
    """Write the words by halves, as 64-bit numbers would halve the vectors' length.

    `count` is the number of equal bins, or None if every voxel that counts lies in them.
    """
    origin, per_width, per_unit, last = scale[0], scale[1], scale[2], scale[3]
    coarse_squares = np.uint32(0)
    for x in range(len(levels)):
        nearest = differences[x]
        position = (np.float32(levels[x]) - origin) * per_width
        if count is None:
            row = np.int32(position if position < last else last)
        else:
            row = row_of(position, count, np.float32)
        cell = cell_of(row, np.float32(nearest), codes[x], per_unit, np.float32)
        square = np.uint32(np.uint32(nearest) * np.uint32(nearest))
        halves[2 * x], halves[2 * x + 1] = square, (2 * cell + 1) << SQUARE_BITS - 32
        coarse_squares = np.uint32(coarse_squares + np.uint32(square >> 12))
    return (int(coarse_squares) + len(levels)) << 12


@kernel
def _compare(
    before: Array,
    middle: Array,
    after: Array,
    pitch: int,
    banks: Array,
    codes: Array,
    differences: Array,
) -> tuple[int, int]:
    """Each voxel's difference and its code for `cell_of`. Returns the lowest and highest level.

    Branch-free and 16-bit throughout, so that it vectorises. Subtraction wraps: a fall reads as a
    rise past MISSING.
    """
    word = codes.dtype.type
    zero, missing = word(0), word(MISSING)
    west, here, east = middle[pitch - 1 :], middle[pitch:], middle[pitch + 1 :]
    north, south, lower, upper = middle, middle[2 * pitch :], before[pitch:], after[pitch:]
    lowest, past_highest = missing, zero
    for x in range(len(banks)):
        value = here[x]
        a, b, c = word(west[x] - value), word(east[x] - value), word(north[x] - value)
        d, e, f = word(south[x] - value), word(lower[x] - value), word(upper[x] - value)
        rise, fall = min(a, b, c, d, e, f), word(~max(a, b, c, d, e, f))
        rise = rise if rise < word(~value) else missing
        fall = word(fall + 1) if fall < value else missing
        nearest = min(rise, fall)

        bank = word(banks[x] if value != missing else banks[x] & (BANKS - 1))
        found = (bank >= word(ALONE)) & (nearest != missing)
        nearest = nearest if found else zero
        side = word(ABOVE if rise < fall else BELOW if fall < rise else BOTH)
        sideless = word(bank + EQUAL - ALONE) if found else bank
        codes[x], differences[x] = side if nearest != zero else sideless, nearest
        lowest, past_highest = min(lowest, value), max(past_highest, word(value + 1))
    return lowest, past_highest - 1
