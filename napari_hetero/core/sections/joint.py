"""The default method: match all neighbours at once, then decide which differences to remove."""

import numpy as np

from ..arrays import Floats
from .frames import from_frame, to_frame
from .neighbours import neighbourhood_median
from .pairs import match_neighbours
from .tissue import Tissue
from .trend import slow_part

NEAR_LAGS = (1, 2, 4)
FAR_LAGS = (1, 2, 4, 8, 16, 32)
ONE_STAIN = 0.8  # correlation above which all channels show the same thing
FEWEST_FOR_TREND = 4  # sections
BACKGROUND_DOUBT = 0.02  # of that of the tissue's centre: a background has hardly any anatomy


def joint(
    tissue: Tissue, knots: Floats, reference: int | None, keep_slow: bool, degree: int, measure: str
) -> Floats:
    """What the `knots` (sections, channels, knots) become."""
    lags, channels = NEAR_LAGS if keep_slow else FAR_LAGS, range(knots.shape[1])
    matches = [match_neighbours(tissue[:, channel], lags, degree, measure) for channel in channels]
    frames = np.stack([match.frames for match in matches], 1)
    if np.median(tissue.kinship, 0).min() > ONE_STAIN:
        frames = _agree_on_colour(frames, tissue)
    if keep_slow and len(frames) >= FEWEST_FOR_TREND:
        goal = _slow_frames(frames, np.stack([match.doubt for match in matches], 1), tissue)
    else:
        goal = np.broadcast_to(np.average(frames, 0, tissue.area[:, 0]), frames.shape)
    if reference is not None:
        goal = _through(goal, frames[reference], reference)
    on_frames = to_frame(knots.reshape(-1, knots.shape[2]), frames.reshape(-1, degree + 1))
    return from_frame(on_frames, goal.reshape(-1, degree + 1)).reshape(knots.shape)


def _agree_on_colour(frames: Floats, tissue: Tissue) -> Floats:
    """Where a section's matches depart from its plain moments, make all channels depart alike.

    Otherwise a small disagreement between them shows as a tint.
    """
    departure = frames.copy()
    departure[..., 0] = (frames[..., 0] - tissue.centre) / tissue.spread
    departure[..., 1] -= np.log(tissue.spread)
    departure -= neighbourhood_median(departure, 8)
    change = departure.mean(1, keepdims=True) - departure
    change[..., 0] *= tissue.spread
    moments_hold = tissue.unsaturated.mean(2).min(1) > 0.95
    return np.asarray(frames + change * moments_hold[:, None, None])


def _slow_frames(frames: Floats, doubt: Floats, tissue: Tissue) -> Floats:
    """The frames' trend. The background helps as far as it is seen to flicker with them."""
    size = frames.shape[2]
    unit = np.ones(frames.shape[1:])
    unit[:, 0] = np.exp(np.median(frames[..., 1], 0))
    tracks, level = frames / unit, tissue.background / unit[:, 0]
    known = np.asarray(np.isfinite(level).all(1))
    if known.mean() > 0.7 and known.sum() > size + 3:
        predictors = np.c_[(tracks - tracks.mean(0)).mean(1), np.ones(len(tracks))]
        guess = predictors @ np.linalg.lstsq(predictors[known], level[known])[0]
        tracks = np.dstack([tracks, np.where(known[:, None], level, guess)])
        doubt = np.dstack([doubt, BACKGROUND_DOUBT * doubt[..., 0]])
    return np.asarray(slow_part(tracks, doubt, tissue.area[:, 0])[..., :size] * unit)


def _through(goal: Floats, frame: Floats, index: int) -> Floats:
    """Rescale all of `goal` alike, so that it passes through `frame` at `index`."""
    change = goal - goal[index]
    change[..., 0] *= np.exp(frame[:, 1] - goal[index, :, 1])
    return np.asarray(frame + change)
