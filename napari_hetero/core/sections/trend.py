"""Tell the slow change along a stack, which may be anatomy, from flicker and batch steps.

Anatomy changes the shape of a density; flicker only moves and stretches it. So the trend is free
to follow the frames where neighbours match badly, and is stiff where they match well.
"""

import numpy as np

from ..arrays import Array, Floats
from .neighbours import neighbourhood_median
from .steps import find_steps
from .walk import find_walk

TAILS = 8.0  # degrees of freedom of the flicker's Student distribution
STRIDE_POWER = 1.5
STRIDE_BLUR = 2.0  # sections
ROUNDS = 3
FREE_STRIDE = 1e9


def slow_part(tracks: Floats, doubt: Floats, area: Floats) -> Floats:
    """`tracks` (sections, channels, size) without their flicker and steps.

    `doubt` (sections − 1, channels, size) is the variance of the matches between neighbours. The
    first track is in units of the tissue's spread.
    """
    usual_doubt, middle = np.median(doubt, 0), np.median(tracks, 0)
    roughness = np.exp(np.log(doubt / usual_doubt)[..., :2].mean((1, 2)))
    strides = _strides(roughness, area)
    unit = np.sqrt(usual_doubt.mean(0))
    standard = (tracks - middle) / unit
    axes = _flicker_axes(standard, strides)
    series = standard @ axes
    steps = find_steps(series[..., -1], strides, roughness, unit[0])
    strides[steps] = FREE_STRIDE
    paths = _without_steps(_robust_paths(series, strides, area), steps, area)
    return np.asarray(middle + paths @ axes.T * unit)


def _strides(roughness: Floats, area: Floats) -> Floats:
    """The variance that anatomy is likely to add at each step; one odd section does not count."""
    from scipy.ndimage import gaussian_filter1d

    lasting = neighbourhood_median(np.log(roughness), 1)
    shape_change = np.exp(STRIDE_POWER * gaussian_filter1d(lasting, STRIDE_BLUR))
    # The less tissue there is, the faster its make-up changes.
    size = np.convolve(neighbourhood_median(area, 2), [1, 1], "valid")
    return np.asarray((1 + shape_change * np.sqrt(np.median(size) / size)) / 2)


def _flicker_axes(tracks: Floats, strides: Floats) -> Floats:
    """Directions in which the tracks flicker independently, the strongest last.

    A change of gain moves a frame's centre, its width and perhaps the background together, which
    leaves other directions nearly still: in those, anatomy is seen clearly.
    """
    jumps, size = np.diff(tracks, axis=0).reshape(-1, tracks.shape[2]), tracks.shape[2]
    weights = calm = np.repeat(1 / np.maximum(strides, 1), tracks.shape[1])
    for _ in range(3):
        covariance = (jumps.T * weights) @ jumps / weights.sum()
        covariance += np.diag(0.01 + 3 * np.diag(covariance) / len(tracks) ** 1.5)
        weights = calm * _student_weights((jumps @ np.linalg.inv(covariance) * jumps).sum(1), size)
    return np.asarray(np.linalg.eigh(covariance)[1])


def _robust_paths(series: Floats, strides: Floats, area: Floats) -> Floats:
    """The walk under each column; sections that flicker more than most count for less."""
    weights, columns = np.ones(len(series)), np.moveaxis(series, 2, 0)
    for _ in range(ROUNDS):
        paths = np.stack([find_walk(column, strides, weights).path for column in columns], 2)
        squares = ((series - paths) ** 2).mean(1)
        variance = np.average(squares, 0, weights * area) + 0.1
        weights = _student_weights((squares / variance).sum(1), len(columns))
    return paths


def _without_steps(paths: Floats, steps: Array, area: Floats) -> Floats:
    rises = np.zeros_like(paths)
    rises[steps + 1] = np.diff(paths, axis=0)[steps]
    stairs = rises.cumsum(0)
    return np.asarray(paths - stairs + np.average(stairs, 0, area))


def _student_weights(squares: Floats, size: int) -> Floats:
    return (TAILS + size) / (TAILS + squares)
