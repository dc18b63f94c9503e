"""The table that voxels are counted in: a cell for each (intensity bin, side, difference class).

The scattered addition to a cell is the slow step of learning. So a cell holds the count in its high
bits and, for integer images, the sum of squares in its low bits: one addition serves both.
"""

from typing import Any

import numpy as np

from ..arrays import Array, Floats
from ..binning import DIFFERENCE_CLASSES, TAIL_BINS, compand
from ..compiled import inline, kernel

# Where the most similar neighbour lies.
ABOVE, BELOW, BOTH = 1, 2, 3
# Rows an odd number of cache lines long keep their busy cells from evicting each other.
CELLS_PER_BIN = 4 * DIFFERENCE_CLASSES + 8
# The cells of side 0 take the voxels that are not counted, have no neighbour or have an equal one.
# These come in runs, which would stall on one cell, so each kind has several banks.
BANKS = 8
SKIPPED, ALONE, EQUAL = 0, BANKS, 2 * BANKS

SQUARE_BITS = 41
ONE_VOXEL = 1 << SQUARE_BITS
MOST_VOXELS = (1 << 64 - SQUARE_BITS) - 1

RUN = 2**12  # voxels classified at a time
GROUP = 16  # voxels counted at a time


@inline
def row_of(position: Any, count: Any, real: Any) -> Any:
    """The bin, counted from the first equal one, of a `position` in widths. Branch-free."""
    zero, far = real(0), real(2.0**26)
    core = position if position > zero else zero
    core = core if core < count else count
    beyond = abs(position - core)
    tail = compand(beyond if beyond < far else far)
    return np.int32(~tail) if position < zero else np.int32(np.int32(core) + tail)


@inline
def cell_of(row: Any, nearest: Any, code: Any, per_unit: Any, real: Any) -> Any:
    """Branch-free. `code` is the side or, for `nearest` 0, one of the sideless cells."""
    size = min(compand(nearest * per_unit + real(0.5)), np.int32(DIFFERENCE_CLASSES - 1))
    column = np.int32(code * DIFFERENCE_CLASSES + size) if nearest > real(0) else np.int32(code)
    return np.uint32((row + TAIL_BINS) * CELLS_PER_BIN + column)


@kernel
def unpack(table: Array, counts: Array, squares: Floats, isd: Floats) -> None:
    """Add the table's rows to the sums per bin. A tie counts half on each side."""
    zero = DIFFERENCE_CLASSES - 1
    shift, low_bits = np.uint64(SQUARE_BITS), np.uint64(ONE_VOXEL - 1)
    for row in range(len(table)):
        voxels = equal = packed = np.uint64(0)
        for cell in range(ALONE, CELLS_PER_BIN):
            voxels += table[row, cell] >> shift
            packed += table[row, cell] & low_bits
        if voxels:
            counts[row], squares[row] = voxels, squares[row] + packed
            for cell in range(EQUAL, EQUAL + BANKS):
                equal += table[row, cell] >> shift
            isd[row, zero] = equal
            for size in range(DIFFERENCE_CLASSES):
                ties = (table[row, BOTH * DIFFERENCE_CLASSES + size] >> shift) / 2
                above = table[row, ABOVE * DIFFERENCE_CLASSES + size] >> shift
                below = table[row, BELOW * DIFFERENCE_CLASSES + size] >> shift
                isd[row, np.uint64(zero + size)] += above + ties
                isd[row, np.uint64(zero - size)] += below + ties
