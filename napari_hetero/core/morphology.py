"""Binary morphology with boxes on small 3-D grids, several times faster than scipy.ndimage's.

The array's border neither grows nor erodes anything.
"""

from collections.abc import Sequence

import numpy as np

from .arrays import Array
from .compiled import kernel


def dilate(mask: Array, radius: int | Sequence[int]) -> Array:
    radii = [radius] * 3 if isinstance(radius, int) else radius
    return _grow(mask, radii, radii)


def erode(mask: Array, radius: int | Sequence[int]) -> Array:
    return ~dilate(~mask, radius)


def opening(mask: Array, size: int | Sequence[int]) -> Array:
    """The parts of `mask` in which a box of `size` cells fits."""
    sizes = [size] * 3 if isinstance(size, int) else size
    back, forth = [(n - 1) // 2 for n in sizes], [n // 2 for n in sizes]
    return _grow(~_grow(~mask, back, forth), forth, back)


def fill_cavities(solid: Array) -> Array:
    """Add what `solid` encloses in a plane of any of the three orientations.

    Lungs and sinuses open to the outside in 3-D, but are closed in the planes across the opening.
    """
    filled = solid.copy()
    for axis in range(3):
        walls = np.ascontiguousarray(np.moveaxis(solid, axis, 0))
        filled |= ~np.moveaxis(_reached_from_sides(walls), 0, axis)
    return filled


def _grow(mask: Array, back: Sequence[int], forth: Sequence[int]) -> Array:
    for axis in range(3):
        source, mask = mask, mask.copy()
        lead = (slice(None),) * axis
        for shift in range(1, back[axis] + 1):
            mask[(*lead, slice(None, -shift))] |= source[(*lead, slice(shift, None))]
        for shift in range(1, forth[axis] + 1):
            mask[(*lead, slice(shift, None))] |= source[(*lead, slice(None, -shift))]
    return mask


@kernel
def _reached_from_sides(walls: Array) -> Array:
    """Flood each plane from its perimeter, sweeping down and up until nothing changes."""
    planes, rows, columns = walls.shape
    reached = np.zeros(walls.shape, np.bool_)
    for plane in range(planes):
        sweep, changed = 0, True
        while changed or sweep < 2:
            changed = False
            for step in range(rows):
                y = step if sweep % 2 == 0 else rows - 1 - step
                wall, row = walls[plane, y], reached[plane, y]
                behind = reached[plane, max(y - 1, 0) if sweep % 2 == 0 else min(y + 1, rows - 1)]
                seeds = 0
                for x in range(columns):
                    seeds += (behind[x] | (step == 0)) & ~wall[x] & ~row[x]
                if seeds == 0 and sweep > 0:
                    continue
                changed = True
                wet = True
                for x in range(columns):
                    wet = (wet | behind[x] | row[x] | (step == 0)) & ~wall[x]
                    row[x] = wet
                wet = True
                for x in range(columns - 1, -1, -1):
                    wet = (wet | row[x]) & ~wall[x]
                    row[x] = wet
            sweep += 1
    return reached
