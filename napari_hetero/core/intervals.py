"""The exact best partition of sorted, weighted values into intervals, for every count at once."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats
from .compiled import kernel


@dataclass(frozen=True)
class IntervalOptima:
    """`costs[k - 1]` is the least cost with k intervals; `groups(k)` is that partition."""

    costs: Floats
    starts: Array

    def groups(self, count: int) -> Array:
        """For each value, the number of its interval, from 0."""
        begins = np.zeros(self.starts.shape[1] - 1, np.int64)
        stop = len(begins)
        for row in range(count - 1, 0, -1):
            stop = self.starts[row, stop]
            begins[stop] = 1
        return np.cumsum(begins)


def best_intervals(values: Floats, weights: Floats, most: int, *, pairwise: bool) -> IntervalOptima:
    """Minimise Σ w·(v − mean)² per interval or, if `pairwise`, Σ w·w′·(v − v′)² over its pairs."""
    middle = int(np.searchsorted(np.cumsum(weights), weights.sum() / 2))
    terms = weights * (values - values[middle]) ** np.arange(3)[:, None]
    # Summing outwards from the middle keeps a far outlier from swamping every other interval.
    below = -np.cumsum(terms[:, :middle][:, ::-1], axis=1)[:, ::-1]
    sums = np.hstack([below, np.zeros((3, 1)), np.cumsum(terms[:, middle:], axis=1)])
    return IntervalOptima(*_solve(np.ascontiguousarray(sums), min(most, len(values)), pairwise))


@kernel
def _solve(sums: Floats, most: int, pairwise: bool) -> tuple[Floats, Array]:
    """Dynamic programming. Both costs obey the quadrangle inequality, so the best start of the
    last interval never moves left as its end moves right, or as intervals are added (Knuth)."""
    size = sums.shape[1] - 1
    starts = np.zeros((most, size + 1), np.int32)
    costs = np.empty(most)
    previous = np.full(size + 1, np.inf)
    previous[0] = 0.0
    for row in range(most):
        best = np.full(size + 1, np.inf)
        for stop in range(size, row, -1):
            first = max(starts[row - 1, stop], row) if row else 0
            last = stop - 1 if stop == size else min(starts[row, stop + 1], stop - 1)
            starts[row, stop] = last
            for start in range(min(first, last), last + 1 if row else 1):
                weight = sums[0, stop] - sums[0, start]
                total = sums[1, stop] - sums[1, start]
                scatter = max(sums[2, stop] - sums[2, start] - total * total / weight, 0.0)
                cost = previous[start] + (2 * weight * scatter if pairwise else scatter)
                if cost < best[stop]:
                    best[stop], starts[row, stop] = cost, start
        costs[row], previous = best[size], best
    return costs, starts
