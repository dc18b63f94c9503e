"""The default method: match all neighbours at once, then decide which differences to remove."""

import numpy as np

from ..arrays import Floats
from .chain import knots_of
from .frames import from_frame, to_frame
from .pairs import match_neighbours
from .tissue import Tissue
from .trend import slow_part

NEAR_LAGS = (1, 2, 4)
FAR_LAGS = (1, 2, 4, 8, 16, 32)


def joint(
    tissue: Tissue, reference: int | None, keep_slow: bool, degree: int, measure: str
) -> tuple[Floats, Floats]:
    """The knots and values of one channel's maps."""
    match = match_neighbours(tissue, NEAR_LAGS if keep_slow else FAR_LAGS, degree, measure)
    frames = match.frames
    if keep_slow:
        unit = np.r_[np.exp(np.median(frames[:, 1])), np.ones(degree)]
        middle = np.median(frames, 0)
        goal = middle + unit * slow_part((frames - middle) / unit, match.doubt, tissue.area)
    else:
        goal = np.tile(np.average(frames, 0, tissue.area), (len(frames), 1))
    if reference is not None:
        goal = _through(goal, frames[reference], reference)
    knots = knots_of(tissue, degree)
    return knots, from_frame(to_frame(knots, frames), goal)


def _through(goal: Floats, frame: Floats, index: int) -> Floats:
    """Rescale all of `goal` alike, so that it passes through `frame` at `index`."""
    change = goal - goal[index]
    change[:, 0] *= np.exp(frame[1] - goal[index, 1])
    return np.asarray(frame + change)
