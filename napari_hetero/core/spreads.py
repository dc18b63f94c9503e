"""From the sums per bin to a σ that is safe to divide by."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array, Floats

ENOUGH_SAMPLES = 64


def measure_spread(squares: Floats, isd: Floats, difference_edges: Floats, spread: str) -> Floats:
    """Each bin's spread on the scale of a normal s.d., as it stands; NaN where it has no sample."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if spread == "sd":
            return np.asarray(np.sqrt(squares / isd.sum(1)))
        if spread == "iqr":
            low, high = (_quantile(isd, difference_edges, q) for q in (0.25, 0.75))
            return (high - low) / 1.349
        zero = isd.shape[1] // 2
        sizes = isd[:, zero:].copy()
        sizes[:, 1:] += isd[:, :zero][:, ::-1]
        return 1.4826 * _quantile(sizes, np.r_[0, difference_edges[zero + 1 :]], 0.5)


def usable_sigma(
    squares: Floats, isd: Floats, difference_edges: Floats, spread: str, step: float
) -> Floats:
    """A positive σ for every bin. Bins with enough ordinary samples keep their own.

    Sparse bins, empty bins and constant values (padding, saturation) borrow from the bins nearby.
    """
    samples = isd.sum(1)
    trusted = (samples > 0) & ~constant_bins(squares, isd)
    if not trusted.any():
        return np.full(len(samples), difference_edges[len(difference_edges) // 2] * 2)
    samples = samples * trusted
    if spread == "sd":
        # An absurd outlier would swamp the running sum that all bins share.
        ceiling = samples * (100 * difference_edges[-1]) ** 2
        pooled = _pool(np.minimum(squares, ceiling)[:, None], samples)[:, 0]
        sigma = np.sqrt(pooled.clip(0))
        own = samples >= ENOUGH_SAMPLES
        sigma[own] = np.sqrt(squares[own] / samples[own])
    else:
        rows = _pool(isd * trusted[:, None], samples)
        sigma = measure_spread(squares, rows, difference_edges, spread)
    positive = sigma[trusted & (sigma > 0)]
    typical = np.median(positive) if len(positive) else difference_edges[-1]
    # Rounding to grey levels alone spreads values by step/√12.
    return np.asarray(np.maximum(sigma, step / np.sqrt(12) if step else typical / 100))


def constant_bins(squares: Floats, isd: Floats) -> Array:
    """Bins where most voxels equal a neighbour, and far more so than in the bins around them."""
    samples = isd.sum(1)
    occupied = np.flatnonzero(samples)
    constant = np.zeros(len(samples), bool)
    if len(occupied) > 2:
        sd = np.sqrt(squares[occupied] / samples[occupied])
        around = np.median(sliding_window_view(np.pad(sd, 4, "reflect"), 9), axis=1)
        equal = isd[occupied, isd.shape[1] // 2] / samples[occupied]
        constant[occupied] = (equal > 0.7) & (sd < 0.4 * around)
    return constant


def _pool(sums: Floats, samples: Floats) -> Floats:
    """Each row's mean per sample, over a window of at least `ENOUGH_SAMPLES` around the bin."""
    filled = np.flatnonzero(samples)
    rank = np.r_[0, np.cumsum(samples[filled])]
    running = np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums[filled], axis=0)])
    size = np.maximum(samples, min(ENOUGH_SAMPLES, rank[-1] / 4))
    start = np.clip(np.cumsum(samples) - samples / 2 - size / 2, 0, rank[-1] - size)

    def up_to(position: Floats) -> Floats:
        row = np.interp(position, rank, np.arange(len(rank)))
        whole = np.minimum(row.astype(int), len(filled) - 1)
        return np.asarray(running[whole] + (row - whole)[:, None] * sums[filled[whole]])

    return np.asarray((up_to(start + size) - up_to(start)) / size[:, None])


def _quantile(rows: Floats, edges: Floats, fraction: float) -> Floats:
    running = np.cumsum(rows, axis=1)
    goal = fraction * running[:, -1]
    column = np.minimum((running < goal[:, None]).sum(1), rows.shape[1] - 1)
    pick = np.arange(len(rows)), column
    short = (running[pick] - goal) / rows[pick]
    return np.asarray(edges[column + 1] - short * np.diff(edges)[column])
