"""Solids as signed distances in millimetres, negative inside, and the grids they are drawn on.

Points are written (x, y, z): right, anterior and superior of the anterior commissure. Every solid
is given for the right side and appears on both.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Region

Point = Sequence[float]
Axes = Sequence[Array]

# The broad warp moves no point further than this.
_WARP_MM = 4.0


@dataclass(frozen=True)
class Solid:
    """`distance(x, y, z)` for something that lies between the corners `low` and `high`."""

    low: Array
    high: Array
    distance: Callable[[Array, Array, Array], Array]


def ellipsoid(centre: Point, radii: Point, turn: float = 0) -> Solid:
    """`turn` swings the front towards the midline, by that many mm sideways per mm forwards."""

    def distance(x: Array, y: Array, z: Array) -> Array:
        offsets = (x - centre[0] + turn * (y - centre[1]), y - centre[1], z - centre[2])
        squares = [np.square(offset / r) + 1e-6 for offset, r in zip(offsets, radii, strict=True)]
        level = np.sqrt(sum(squares))
        slope = np.sqrt(sum(square / r**2 for square, r in zip(squares, radii, strict=True)))
        return np.asarray(level * (level - 1) / slope)

    reach = np.add(radii, (abs(turn) * radii[1], 0, 0))
    return Solid(centre - reach, centre + reach, distance)


def tube(*knots: Point) -> list[Solid]:
    """A tapering tube through knots of (x, y, z, radius)."""
    return [_segment(start, end) for start, end in itertools.pairwise(knots)]


def _segment(start: Point, end: Point) -> Solid:
    *steps, growth = (b - a for a, b in zip(start, end, strict=True))

    def distance(*point: Array) -> Array:
        pairs = [(p - a, step) for p, a, step in zip(point, start[:3], steps, strict=True)]
        along = np.clip(sum(p * step for p, step in pairs) / sum(s * s for s in steps), 0, 1)
        away = np.sqrt(sum(np.square(p - along * step) for p, step in pairs))
        return np.asarray(away - (start[3] + along * growth))

    ends = np.array([start, end])
    return Solid((ends[:, :3] - ends[:, 3:]).min(0), (ends[:, :3] + ends[:, 3:]).max(0), distance)


def union(a: Array, b: Array, blend: float) -> Array:
    """Both solids, with the crease between them filled over `blend` mm."""
    if not blend:
        return np.asarray(np.minimum(a, b))
    return np.asarray(np.minimum(a, b) - np.square(np.maximum(blend - abs(a - b), 0)) / (4 * blend))


def without(a: Array, b: Array, blend: float = 0) -> Array:
    """`a` with `b` cut out, and the cut edge rounded over `blend` mm."""
    return -union(-a, b, blend)


def resample(values: Array, source: Axes, target: Axes) -> Array:
    """Interpolate linearly between two sets of (z, y, x) axes, holding the edge values."""
    for axis in (2, 1, 0):
        places = np.interp(target[axis], source[axis], np.arange(len(source[axis])))
        below = places.astype(int)
        steps = np.diff(values, axis=axis, append=values.take([-1], axis)).take(below, axis)
        steps *= (places - below).astype(np.float32).reshape(-1, *(1,) * (2 - axis))
        steps += values.take(below, axis)
        values = steps
    return values


def mottle(axes: Axes, size: float, rng: np.random.Generator) -> Array:
    """Smooth noise of about unit spread, in patches about `size` mm across."""
    from scipy.ndimage import gaussian_filter

    lattice = [np.arange(axis[0], axis[-1] + size, size / 2) for axis in axes]
    white = rng.standard_normal([len(axis) for axis in lattice], np.float32)
    return resample(6.7 * gaussian_filter(white, 1, mode="wrap", radius=2), lattice, axes)


@dataclass(frozen=True)
class Grid:
    """Voxels along (z, y, x) `axes`, and the point of the anatomy that each one shows."""

    axes: Axes
    x: Array
    y: Array
    z: Array

    @classmethod
    def warped(cls, axes: Axes, rng: np.random.Generator) -> "Grid":
        """A grid on which the anatomy is slightly uneven, as no real head is symmetric."""
        z, y, x = (
            place + _WARP_MM * np.tanh(0.25 * mottle(axes, 40, rng))
            for place in np.meshgrid(*axes, indexing="ij", sparse=True)
        )
        return cls(axes, x, y, z)

    def roughened(self, size: float, rng: np.random.Generator) -> "Grid":
        """The same grid with a finer warp added, which takes the geometric look off solids."""
        places = (self.x, self.y, self.z)
        return Grid(self.axes, *(p + size / 18 * mottle(self.axes, size, rng) for p in places))

    def at(self, axes: Axes) -> "Grid":
        """The same warp at other voxels."""
        return Grid(axes, *(resample(p, self.axes, axes) for p in (self.x, self.y, self.z)))

    def __getitem__(self, box: Region) -> "Grid":
        axes = [axis[part] for axis, part in zip(self.axes, box, strict=True)]
        return Grid(axes, self.x[box], self.y[box], self.z[box])

    def box(self, low: Point | Array, high: Point | Array) -> Region:
        """The voxels between two (x, y, z) corners."""
        return tuple(
            slice(*np.searchsorted(axis, span))
            for axis, *span in zip(self.axes, low[::-1], high[::-1], strict=True)
        )

    def distance(self, *solids: Solid, blend: float = 0, reach: float = 3) -> Array:
        """The distance to the union of `solids`, followed to `reach` mm outside them."""
        field = np.full(self.x.shape, reach + blend, np.float32)
        for solid in solids:
            margin = reach + blend + _WARP_MM
            low, high = solid.low - margin, solid.high + margin
            for left, right in ((max(low[0], 0), high[0]), (-high[0], min(-low[0], 0))):
                box = self.box((left, *low[1:]), (right, *high[1:]))
                near = solid.distance(abs(self.x[box]), self.y[box], self.z[box])
                field[box] = union(field[box], near, blend)
        return field
