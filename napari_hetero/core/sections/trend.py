"""Tell the slow change along a stack, which may be anatomy, from flicker and batch steps."""

import numpy as np

from ..arrays import Floats

STIFFNESSES = 10 ** np.arange(-3, 7.1, 0.5)
TAILS = 4.0  # degrees of freedom of the flicker's Student distribution


def slow_part(tracks: Floats, doubt: Floats, area: Floats) -> Floats:
    sections, size = tracks.shape
    if sections < 5:
        return np.tile(np.average(tracks, 0, area), (sections, 1))
    from scipy.linalg import cho_solve_banded, cholesky_banded
    from scipy.ndimage import gaussian_filter1d

    rough = np.log(doubt[1:, 0] + doubt[:-1, 0])
    firm = np.exp(-gaussian_filter1d(rough - np.median(rough), 2))
    band = np.zeros((3, sections))
    for lag in range(3):
        stencil = np.array([1.0, -2, 1])
        band[lag, : sections - lag] = np.convolve(firm, stencil[lag:] * stencil[: 3 - lag])
    weight, out = np.ones(sections), np.zeros_like(tracks)
    for _ in range(2):
        best = np.full(size, np.inf)
        for stiffness in STIFFNESSES:
            system = stiffness * band
            system[0] += weight
            factor = cholesky_banded(system, lower=True)
            smooth = cho_solve_banded((factor, True), weight[:, None] * tracks)
            energy = abs(weight @ (tracks * (tracks - smooth))) + 1e-12
            cost = (sections - 2) * np.log(energy / stiffness) + 2 * np.log(factor[0]).sum()
            out[:, cost < best] = smooth[:, cost < best]
            best = np.minimum(best, cost)
        rest = tracks - out
        variance = np.average(rest**2, 0, weight * area) + 1e-5
        weight = (TAILS + size) / (TAILS + (rest**2 / variance).sum(1))
    return out
