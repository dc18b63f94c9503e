"""First guesses at the frames, good enough for the density matching to take over."""

import numpy as np

from ..arrays import Floats
from .frames import smooth_density, to_frame
from .tissue import POINTS, SHARES, Tissue

NEIGHBOURS = 3
GRID = np.linspace(-5, 5, 41)
SIGMA = 0.3
# The shares of a section's darkest and brightest pixels that may be a fold, debris or a stain.
FOREIGN = [(0, 0), (0.1, 0), (0.2, 0), (0.3, 0), (0, 0.07), (0, 0.15), (0, 0.3)]
FOREIGN_COST = 0.1
_COARSE = np.s_[..., 2::4]


def neighbourhood_median(rows: Floats, reach: int = NEIGHBOURS) -> Floats:
    """The median of each row and the `reach` rows on either side, mirrored at the ends."""
    padded = np.pad(rows, [(reach, reach)] + [(0, 0)] * (rows.ndim - 1), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    return np.asarray(np.sort(windows, axis=-1)[..., reach])


def first_frames(tissue: Tissue) -> Floats:
    """Line each section's quantiles up with its neighbours', allowing for some foreign pixels."""
    own = np.stack([tissue.centre, np.log(tissue.spread)], 1)
    if len(own) < 3:
        return own
    points = tissue.quantiles[_COARSE]
    seen = (points > tissue.limits[:, :1]) & (points < tissue.limits[:, 1:])
    usual = neighbourhood_median(to_frame(points, own))
    expected = smooth_density(usual, np.ones_like(usual), GRID, SIGMA)
    guesses, scores = [], []
    for dark, bright in FOREIGN:
        ranks = (POINTS * (dark + SHARES[_COARSE] * (1 - dark - bright))).astype(int)
        guess = _line_up(tissue.quantiles[:, ranks], usual, tissue.limits, own)
        density = smooth_density(to_frame(points, guess), seen, GRID, SIGMA)
        likeness = (density * expected).sum(1) / np.sqrt(
            (density**2).sum(1) * (expected**2).sum(1) + 1e-12
        )
        guesses.append(guess)
        scores.append(likeness - FOREIGN_COST * (dark + bright))
    return np.asarray(np.array(guesses)[np.argmax(scores, 0), np.arange(len(own))])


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
