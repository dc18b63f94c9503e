"""First guesses at the frames, good enough for the density matching to take over."""

import numpy as np

from ..arrays import Floats
from .frames import smooth_density, to_frame
from .neighbours import neighbourhood_median
from .tissue import POINTS, SHARES, Tissue

GRID = np.linspace(-5, 5, 41)
SIGMA = 0.3
# The shares of a section's darkest and brightest pixels that may be a fold, debris or a stain.
FOREIGN = [(0, 0), (0.1, 0), (0.2, 0), (0.3, 0), (0, 0.07), (0, 0.15), (0, 0.3)]
FOREIGN_COST = 0.1
ODD_GAIN_COST = 0.02
_COARSE = np.s_[..., 2::4]


def first_frames(tissue: Tissue) -> Floats:
    """Line each section's quantiles up with its neighbours', allowing for some foreign pixels."""
    frames = np.stack([tissue.centre, np.log(tissue.spread)], 1)
    if len(frames) < 3:
        return frames
    points = tissue.quantiles[_COARSE]
    usual = neighbourhood_median(to_frame(points, frames))
    usual_width = neighbourhood_median(frames[:, 1])
    flicker = max(1.48 * float(np.median(abs(frames[:, 1] - usual_width))), 0.05)
    guesses, costs = [], []
    for dark, bright in FOREIGN:
        ranks = (POINTS * (dark + SHARES[_COARSE] * (1 - dark - bright))).astype(int)
        own = tissue.quantiles[:, ranks]
        guess = _line_up(own, usual, tissue.limits, frames)
        seen = (own > tissue.limits[:, :1]) & (own < tissue.limits[:, 1:])
        density = smooth_density(to_frame(own, guess), seen, GRID, SIGMA)
        expected = smooth_density(usual, seen, GRID, SIGMA)
        unlike = abs(density - expected).sum(1) * (GRID[1] - GRID[0]) / 2
        odd_gain = np.log1p(((guess[:, 1] - usual_width) / flicker) ** 2 / 4)
        guesses.append(guess)
        costs.append(unlike + FOREIGN_COST * (dark + bright) + ODD_GAIN_COST * odd_gain)
    return np.asarray(np.array(guesses)[np.argmin(costs, 0), np.arange(len(frames))])


def _line_up(points: Floats, usual: Floats, limits: Floats, fallback: Floats) -> Floats:
    """The frames that give the unsaturated, inner `points` the mean and spread of `usual`."""
    inner = abs(SHARES[_COARSE] - 0.5) < 0.45
    used = inner & (points > limits[:, :1]) & (points < limits[:, 1:])
    weights = used / used.sum(1, keepdims=True).clip(1)
    means = [(weights * rows).sum(1) for rows in (points, usual)]
    spreads = [
        np.sqrt((weights * (rows - mean[:, None]) ** 2).sum(1))
        for rows, mean in zip((points, usual), means, strict=True)
    ]
    known = (used.sum(1) > 4) & (spreads[0] > 0) & (spreads[1] > 0)
    width = np.where(known, spreads[0], 1) / np.where(known, spreads[1], 1)
    guess = np.stack([means[0] - width * means[1], np.log(width)], 1)
    return np.where(known[:, None], guess, fallback)
