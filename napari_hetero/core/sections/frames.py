"""Frames: the scales on which neighbouring sections have the same density.

A section's frame is a row (centre, log width, bends...). It takes the intensity x to
u = (x − centre) / width, and then, with degree 2 or 3, to t = u − Σ bend · polynomial(u).
"""

import numpy as np

from ..arrays import Array, Floats

BEND_RANGE = 3.0  # widths from the centre; a map goes straight on from there
LEAST_SLOPE = 0.2
KNOTS = np.concatenate([[-4.0], np.linspace(-BEND_RANGE, BEND_RANGE, 25), [4.0]])


def basis(t: Floats, size: int) -> Floats:
    """(size, *t.shape): how far each of a frame's numbers moves the point t."""
    terms = [np.ones_like(t), t]
    if size > 2:
        held = t.clip(-BEND_RANGE, BEND_RANGE)
        terms += [(held**2 - 1) / 4, (held**3 - 3 * held) / 12]
    return np.stack(terms[:size])


def to_frame(values: Floats, frames: Floats) -> Floats:
    """Intensities (sections, points) on their sections' frames."""
    u = (values - frames[:, :1]) * np.exp(-frames[:, 1:2])
    if frames.shape[1] == 2:
        return np.asarray(u)
    return np.array([along(row, KNOTS, t) for row, t in zip(u, _bent(frames), strict=True)])


def from_frame(t: Floats, frames: Floats) -> Floats:
    """The inverse of `to_frame`."""
    if frames.shape[1] > 2:
        t = np.array([along(row, bent, KNOTS) for row, bent in zip(t, _bent(frames), strict=True)])
    return np.asarray(frames[:, :1] + t * np.exp(frames[:, 1:2]))


def along(points: Floats, knots: Floats, values: Floats) -> Floats:
    """`np.interp` of a rising line, continued at both ends."""
    segment = np.searchsorted(knots[1:-1], points)
    slopes = np.diff(values) / np.diff(knots)
    return np.asarray(values[segment] + (points - knots[segment]) * slopes[segment])


def smooth_density(points: Floats, weights: Array, grid: Floats, sigma: float) -> Floats:
    """(rows, grid): the Parzen density (eq. 1) of each row's points, 1/n each times its weight."""
    mass, places = _bin(points, weights, grid, sigma)
    return np.asarray(mass @ _gaussian(grid - places[:, None], sigma))


def density_and_shifts(
    points: Floats, weights: Array, grid: Floats, sigma: float, size: int
) -> tuple[Floats, Floats]:
    """The density, and how it changes (rows, size, grid) as the points move along `basis`."""
    mass, places = _bin(points, weights, grid, sigma)
    distance = grid - places[:, None]
    window = _gaussian(distance, sigma)
    moves = basis(places, size)[..., None] * (window * distance / sigma**2)
    return mass @ window, np.moveaxis(mass @ moves, 0, 1)


def _bent(frames: Floats) -> Floats:
    """(sections, knots): t at each of `KNOTS`, made to rise even if the polynomial does not."""
    t = KNOTS - frames[:, 2:] @ basis(KNOTS, frames.shape[1])[2:]
    rising = np.cumsum(np.maximum(np.diff(t), LEAST_SLOPE * np.diff(KNOTS)), 1)
    rising = np.pad(rising, ((0, 0), (1, 0)))
    middle = len(KNOTS) // 2
    return np.asarray(rising + (t - rising)[:, middle, None])


def _bin(points: Floats, weights: Array, grid: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Share each point between the two nearest of some close-set places."""
    step, start = sigma / 3, grid[0] - 5 * sigma
    count = int((grid[-1] + 5 * sigma - start) / step) + 2
    place = ((points - start) / step).clip(0, count - 1.001)
    index = place.astype(np.intp)
    upper = (place - index) * weights
    index += count * np.arange(len(points))[:, None]
    mass = np.bincount(index.ravel(), (weights - upper).ravel(), count * len(points))
    mass[1:] += np.bincount(index.ravel(), upper.ravel(), mass.size)[:-1]
    return mass.reshape(-1, count) / points.shape[1], start + step * np.arange(count)


def _gaussian(distance: Floats, sigma: float) -> Floats:
    exponent = np.minimum((distance / sigma) ** 2 / 2, 50)  # denormal numbers are slow
    return np.asarray(np.exp(-exponent) / (sigma * np.sqrt(2 * np.pi)))
