"""The spatial prior: mean-field inference in a Potts model, on a chessboard.

Voxels of one colour depend only on the other colour, so threads may take them in any order and
still give the same bits. Only voxels whose neighbours have changed are visited again.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Floats, Region
from ..blocks import in_parallel
from ..compiled import kernel
from ..progress import part_of
from .grid import Grid

# A probability is stored as this many parts.
CERTAIN = 2**16 - 1
# What the nearest neighbour's agreement is worth at a smoothing of 1, in nats.
AGREEMENT = 0.75
# The neighbours already tell of class sizes, so the shares count for little.
SHARE_WEIGHT = 0.25
SWEEPS = 8
NOTICEABLE = CERTAIN // 25
TASK_VOXELS = 2**19
STAGE = "Applying the spatial prior"


def board_for(grid: Grid) -> tuple[tuple[int, ...], Region]:
    """A shape with a margin all round, and the grid's place in it.

    Every length is odd, so a voxel's colour is the parity of its flat index.
    """
    shape = tuple(n if n == 1 else (n + 2) | 1 for n in grid.shape)
    return shape, tuple(slice(int(n > 1), int(n > 1) + n) for n in grid.shape)


def infer(
    grid: Grid, rows: Array, costs: Sequence[Array], shares: Floats, smoothing: float
) -> tuple[Array, Array]:
    """Labels and (z, y, x, class) probabilities in parts of `CERTAIN`, over the grid's box.

    `rows` is (contrast, *board shape): each voxel's row in that contrast's table of `costs`.
    """
    shape, within = board_for(grid)
    labels = np.zeros(shape, np.uint8)
    labels[within] = grid.inside
    pending = labels.ravel().copy()
    parts = np.zeros((*shape, len(shares)), np.uint16)
    steps = np.array(labels.strides, np.uint64) * (grid.closeness > 0)
    pulls = (smoothing * AGREEMENT * grid.closeness / CERTAIN).astype(np.float32)
    tables = np.array(costs)
    tables[0] -= SHARE_WEIGHT * np.log(shares)
    flat = (labels.ravel(), pending, parts.reshape(labels.size, -1), rows.reshape(len(rows), -1))

    def update(first: int) -> None:
        _update(first, min(first + TASK_VOXELS, labels.size), *flat, tables, steps, pulls)

    for half in range(2 * SWEEPS):
        with part_of(STAGE, half, 1, 2 * SWEEPS):
            deque(in_parallel(update, range(half % 2, labels.size, TASK_VOXELS), STAGE), maxlen=0)
    return labels[within], parts[within]


@kernel
def _update(
    first: int,
    stop: int,
    labels: Array,
    pending: Array,
    parts: Array,
    rows: Array,
    costs: Array,
    steps: Array,
    pulls: Array,
) -> None:
    k = parts.shape[1]
    scores = np.empty(k, np.float32)
    dz, dy, dx = steps[0], steps[1], steps[2]
    for index in range(first, stop, 2):
        at = np.uint64(index)  # numba checks every signed index for wrapping round
        if not (pending[at] and labels[at]):
            continue
        for c in range(k):
            scores[c] = (
                pulls[0] * np.float32(parts[at - dz, c] + parts[at + dz, c])
                + pulls[1] * np.float32(parts[at - dy, c] + parts[at + dy, c])
                + pulls[2] * np.float32(parts[at - dx, c] + parts[at + dx, c])
            )
        for contrast in range(len(rows)):
            row = rows[contrast, at]
            for c in range(k):
                scores[c] -= costs[contrast, row, c]
        best = 0
        for c in range(1, k):
            best = c if scores[c] > scores[best] else best
        top, total = scores[best], np.float32(1)
        for c in range(k):
            behind = scores[c] - top
            scores[c] = 0 if c == best or behind < -12 else math.exp(behind)
            total += scores[c]
        # The best class takes what rounding leaves, so that the parts add up exactly.
        rest, change, scale = CERTAIN, np.int64(0), CERTAIN / total
        for c in range(k):
            if c != best:
                part = int(scores[c] * scale)
                change += abs(part - np.int64(parts[at, c]))
                parts[at, c] = part
                rest -= part
        change += abs(rest - np.int64(parts[at, best]))
        parts[at, best] = rest
        labels[at] = best + 1
        if change > NOTICEABLE:
            for step in (dz, dy, dx):
                pending[at - step] = pending[at + step] = 1
        pending[at] = 0
