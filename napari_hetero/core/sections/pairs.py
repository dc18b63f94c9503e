"""Match each section's density to several neighbours', and solve all the pairs together."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..progress import report
from .banded import solve_blocks
from .frames import basis, density_and_shifts, smooth_density, to_frame
from .neighbours import neighbourhood_median
from .start import first_frames
from .tissue import Tissue

GRID = np.linspace(-5, 5, 67)
SIGMAS = (0.25, 0.2, 0.15, 0.15)  # wide windows see far; narrow ones see detail
DENSITY_FLOOR = 0.01
PROPORTION_RIDGE = 0.2
EXCESS = 2.0  # times the neighbours' density, above which pixels are taken for foreign
LARGEST_MOVE = 0.5
TETHER = 1e-4
OUTLIER = 9.0


@dataclass(frozen=True)
class Match:
    """The `frames` that make neighbours alike.

    `doubt` (sections − 1, size) is the variance of each step from one frame to the next.
    """

    frames: Floats
    doubt: Floats


def match_neighbours(tissue: Tissue, lags: tuple[int, ...], degree: int, measure: str) -> Match:
    """Gauss-Newton steps with a shrinking Parzen window, on the pairs that are `lags` apart."""
    sections = len(tissue.count)
    lags = tuple(lag for lag in lags if lag < sections)
    first = np.concatenate([np.arange(sections - lag) for lag in lags])
    second = np.concatenate([np.arange(lag, sections) for lag in lags])
    start = np.pad(first_frames(tissue), ((0, 0), (0, degree - 1)))
    frames = start.copy()
    for done, sigma in enumerate(SIGMAS):
        report("Fitting sections", done, len(SIGMAS))
        shifts, precision = _compare(tissue, frames, first, second, sigma, measure)
        strayed = frames - start
        strayed[:, 0] *= np.exp(-frames[:, 1])
        move, precision = _reconcile(shifts, precision, first, second, lags, strayed)
        move = move.clip(-LARGEST_MOVE, LARGEST_MOVE)
        move[:, 0] *= np.exp(frames[:, 1])
        frames += move
    return Match(frames, 1 / np.diagonal(precision[: sections - 1], axis1=1, axis2=2))


def _compare(
    tissue: Tissue, frames: Floats, first: Array, second: Array, sigma: float, measure: str
) -> tuple[Floats, Floats]:
    """For each pair, how far the second frame should move from the first, and how surely."""
    size = frames.shape[1]
    points, limits = to_frame(tissue.quantiles, frames), to_frame(tissue.limits, frames)
    density, shifts = density_and_shifts(points, _native(points), GRID, sigma, size)
    clear = (limits[:, :1] + 2 * sigma < GRID) & (limits[:, 1:] - 2 * sigma > GRID)
    mean = (density[first] + density[second]) / 2
    in_both = clear[first] & clear[second]
    # Near its optimum, the likelihood is a sum of squares weighted by 1 / density.
    weight = in_both / (mean + DENSITY_FLOOR if measure == "likelihood" else 0.25)
    # Three more unknowns let peaks grow or shrink, as anatomy does, without having to move.
    proportions = mean[:, None] * basis(GRID, 3)
    design = np.concatenate([(shifts[first] + shifts[second]) / 2, proportions], 1)
    difference = density[second] - density[first]
    weighted = design * weight[:, None]
    normal = weighted @ design.swapaxes(1, 2)
    ridge = np.r_[np.zeros(size), np.full(3, PROPORTION_RIDGE)]
    normal += np.eye(size + 3) * (ridge * normal + 1e-6)
    covariance = np.linalg.inv(normal)
    solution = (covariance @ (weighted @ difference[..., None]))[..., 0]
    left = difference - (solution[:, None] @ design)[:, 0]
    sampling = (1 / tissue.count[first] + 1 / tissue.count[second]) * 2 / sigma
    variance = (weight * left**2).sum(1) + sampling + 1e-5
    return solution[:, :size], np.linalg.inv(covariance[:, :size, :size]) / variance[:, None, None]


def _native(points: Floats) -> Floats:
    """Weights that discount pixels of a kind that the neighbours hardly have."""
    density = smooth_density(points, np.ones_like(points), GRID, 0.3)
    allowed = EXCESS * (neighbourhood_median(density) + 0.003) / (density + 0.003)
    nearest = np.rint((points - GRID[0]) / (GRID[1] - GRID[0])).clip(0, len(GRID) - 1)
    return np.take_along_axis(allowed.clip(max=1) ** 2, nearest.astype(np.intp), 1)


def _reconcile(
    shifts: Floats,
    precision: Floats,
    first: Array,
    second: Array,
    lags: tuple[int, ...],
    strayed: Floats,
) -> tuple[Floats, Floats]:
    """The moves that best satisfy all pairs, and the precisions once dissenters are discounted."""
    sections, size = strayed.shape
    # A weak pull to the first guess stops small errors from adding up along the stack.
    tether = TETHER * np.median(precision[: sections - 1, 0, 0]) + 1e-6
    trusted = precision
    for _ in range(3):
        blocks = {0: np.tile(tether * np.eye(size), (sections, 1, 1))}
        right, pull = -tether * strayed, (trusted @ shifts[..., None])[..., 0]
        for lag in lags:
            pairs = second - first == lag
            blocks[lag] = -trusted[pairs]
            blocks[0][lag:] -= blocks[lag]
            blocks[0][:-lag] -= blocks[lag]
            right[lag:] += pull[pairs]
            right[:-lag] -= pull[pairs]
        move = solve_blocks(blocks, right)
        error = shifts - (move[second] - move[first])
        dissent = (error[:, None] @ precision @ error[..., None])[:, 0, 0]
        trusted = precision / (1 + dissent / (OUTLIER * np.median(dissent) + 1e-9))[:, None, None]
    return move, trusted
