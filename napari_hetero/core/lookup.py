"""Evaluate a piecewise-linear function of intensity on voxels, fast."""

from typing import Any

import numpy as np

from .arrays import Array, Floats, for_kernel, memory_order
from .compiled import kernel

_INDEX_CELLS = 2**13


class Piecewise:
    """`offsets[i] + slopes[i]·v` on the i-th interval between `cuts`; `missing` where v is NaN.

    A value equal to a cut belongs to the interval above it. A rising function may give its values
    `at_cuts`, which rounding then never oversteps.
    """

    def __init__(
        self,
        cuts: Floats,
        offsets: Floats,
        slopes: Floats | None,
        missing: float,
        at_cuts: Floats | None = None,
    ) -> None:
        slopes = np.zeros(len(offsets)) if slopes is None else slopes
        self._pieces = np.tile([np.nan, 0, 0, -np.inf, np.inf], (len(offsets), 1))
        self._pieces[:-1, 0], self._pieces[:, 1], self._pieces[:, 2] = cuts, offsets, slopes
        if at_cuts is not None:
            self._pieces[1:, 3] = self._pieces[:-1, 4] = at_cuts
        self._missing = float(missing)
        self._tables: dict[tuple[np.dtype[Any], np.dtype[Any]], Array] = {}
        # An index over the crowded cuts starts each search next to its answer.
        known = cuts if len(cuts) else np.zeros(1)
        low, high = known[len(known) // 4], known[3 * len(known) // 4]
        low, high = max(known[0], 3 * low - 2 * high), min(known[-1], 3 * high - 2 * low)
        cell = (high - low or 1.0) / (_INDEX_CELLS - 4)
        self._origin, self._per_cell = low - 2 * cell, 1 / cell
        starts = self._origin + (np.arange(_INDEX_CELLS) - 0.01) * cell
        self._index = np.r_[0, np.searchsorted(cuts, starts[1:])].astype(np.uint32)

    def fill(self, out: Array, piece: Array) -> None:
        """Write the function of `piece` to `out`, rounded and clipped if that holds integers."""
        order = memory_order(piece)
        values, target = for_kernel(piece.transpose(order)).ravel(), out.transpose(order)
        flat = target.ravel()
        if values.dtype.kind in "iu" and values.itemsize <= 2:
            unsigned = values.view(f"u{values.itemsize}")
            _look_up(unsigned, self._table(values.dtype, out.dtype), flat)
        else:
            self._evaluate(values, flat)
        if not target.flags.c_contiguous:
            target[...] = flat.reshape(target.shape)

    def __call__(self, piece: Array, dtype: Any) -> Array:
        out = np.empty_like(piece, dtype, subok=False)
        self.fill(out, piece)
        return out

    def _table(self, source: np.dtype[Any], target: np.dtype[Any]) -> Array:
        if (source, target) not in self._tables:
            every_value = np.arange(256**source.itemsize).astype(source).astype(np.float32)
            table = np.empty(len(every_value), target)
            self._evaluate(for_kernel(every_value), table)
            self._tables[source, target] = table
        return self._tables[source, target]

    def _evaluate(self, values: Array, out: Array) -> None:
        whole = out.dtype.kind in "iu"
        limits = np.iinfo(out.dtype) if whole else None
        low, high = (float(limits.min), float(limits.max)) if limits else (-np.inf, np.inf)
        _evaluate(
            values, self._pieces, self._index, self._origin, self._per_cell, self._missing,
            whole, low, high, out,
        )  # fmt: skip


@kernel
def _look_up(values: Array, table: Array, out: Array) -> None:
    for x in range(len(values)):
        out[x] = table[values[x]]


@kernel
def _evaluate(
    values: Array,
    pieces: Floats,
    index: Array,
    origin: float,
    per_cell: float,
    missing: float,
    whole: bool,
    low: float,
    high: float,
    out: Array,
) -> None:
    last = len(index) - 1.0
    for x in range(len(values)):
        value = np.float64(values[x])
        if value != value:
            out[x] = missing
            continue
        piece = np.uint64(index[np.uint32(min(max((value - origin) * per_cell, 0.0), last))])
        while value >= pieces[piece, 0]:
            piece += np.uint64(1)
        result = pieces[piece, 1] + pieces[piece, 2] * min(max(value, -1e300), 1e300)
        result = min(max(result, pieces[piece, 3]), pieces[piece, 4])
        out[x] = min(max(np.rint(result), low), high) if whole else result
