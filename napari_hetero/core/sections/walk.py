"""One series, seen as a random walk (anatomy) plus independent jolts (flicker)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

RATIOS = 10 ** np.arange(-7, 3.1, 0.5)  # of the walk's variance to the flicker's
PACES = 10 ** np.arange(-3, 3.1, 0.25)  # of the walk's variance to what was expected
SLOPE_COST = 3.0  # the log evidence that a slope must bring
USUAL_PACE = 0.15
PACE_SPREAD = 1.5  # s.d. of its logarithm


@dataclass(frozen=True)
class Walk:
    """The walk's likely `path`, and the log probability of the series under this model."""

    path: Floats
    evidence: float


def find_walk(series: Floats, strides: Floats, weights: Floats) -> Walk:
    """`level_walk`, or the same about a steady slope if that explains the series clearly better."""
    level = level_walk(series, strides, weights)
    # Each step counts by how well it is known, so a jump or a wild stretch does not tilt the line.
    line = np.arange(len(series))[:, None] * np.average(np.diff(level.path, axis=0), 0, 1 / strides)
    sloped = level_walk(series - line, strides, weights)
    if sloped.evidence - SLOPE_COST > level.evidence:
        return Walk(sloped.path + line, sloped.evidence - SLOPE_COST)
    return level


def level_walk(series: Floats, strides: Floats, weights: Floats) -> Walk:
    """Average the best paths over all sizes of walk and flicker, each by its probability.

    `series` is (sections, channels). All channels get the same smoothing, so that a path's colours
    are mixtures of real ones. `strides` is the variance expected of each step, to within a factor;
    `weights` is inverse to each section's share of flicker.
    """
    from scipy.linalg.lapack import dptsv

    usual = np.median(strides)
    # One tridiagonal system holds the smoothers for all ratios, end to end.
    links = np.pad(usual / (RATIOS[:, None] * strides), ((0, 0), (0, 1)))
    diagonal = weights + links + np.roll(links, 1, 1)
    right = np.tile(weights * series.T, len(RATIOS)).T
    pivots, _, paths, _ = dptsv(diagonal.ravel(), -links.ravel()[:-1], right)
    paths = paths.T.reshape(-1, *links.shape)
    jolts = (series.T[:, None] - paths) ** 2 @ weights
    energy = (jolts + (links[:, :-1] * np.diff(paths) ** 2).sum(2)).mean(0)
    volume = np.log(pivots).reshape(links.shape).sum(1) - np.log(links[:, :-1]).sum(1)

    flicker = PACES[:, None] * usual / RATIOS
    surprise = energy / flicker + volume + (len(series) - 1) * np.log(flicker)
    surprise += (np.log(PACES / USUAL_PACE)[:, None] / PACE_SPREAD) ** 2
    chances = np.exp((surprise.min() - surprise) / 2).sum(0)
    return Walk((chances @ paths).T / chances.sum(), np.log(chances.sum()) - surprise.min() / 2)
