"""Between the axis order of a file and the nearest RAS order."""

import itertools
from dataclasses import replace

import numpy as np

from ..core.arrays import AnyArray, Floats, as_dask, is_lazy
from .volume import Layout, Volume

# ITK, DICOM and most NRRD files count x to the left and y to the back. It is its own inverse.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Swaps an affine's columns between (i, j, k) and (z, y, x) order.
REVERSED = [2, 1, 0, 3]


def upright(stored: Volume) -> Volume:
    """A view of `stored` with z running to S, y to A and x to R; pictures stay as they are."""
    if not stored.anatomical:
        return stored
    # Rounding keeps the choice at 45° from depending on the precision of a file format.
    cosines = np.round(stored.affine[2::-1, :3] / stored.spacing, 5)
    orders = list(itertools.permutations(range(3)))
    if stored.grid[0] == 1:
        # One sagittal or coronal slice stays a picture, head up, and not a stack of lines.
        across = int(np.abs(cosines[:, 0]).argmax())
        cosines = cosines[[across, *(axis for axis in range(3) if axis != across)]]
        orders = [order for order in orders if order[0] == 0]
    axes = max(orders, key=lambda order: np.abs(cosines[range(3), order]).sum())
    flips = tuple((cosines[range(3), axes] < 0).tolist())
    turned = turn(stored, axes, flips)
    return replace(turned, layout=replace(stored.layout, axes=axes, flips=flips))


def as_stored(volume: Volume) -> Volume:
    """A view of `volume` in the axis order of its source file."""
    axes = tuple(np.argsort(volume.layout.axes).tolist())
    turned = turn(volume, axes, tuple(volume.layout.flips[axis] for axis in axes))
    return replace(turned, layout=replace(volume.layout, axes=Layout.axes, flips=Layout.flips))


def turn(volume: Volume, axes: tuple[int, ...], flips: tuple[bool, ...]) -> Volume:
    """The same voxels in the same places, after taking `axes` as z, y, x and then flipping."""

    def turned(array: AnyArray, lead: int = 0) -> AnyArray:
        if array is None:
            return None
        array = as_dask(array) if is_lazy(array) else array
        order = (*range(lead), *(lead + axis for axis in axes), *range(lead + 3, array.ndim))
        steps = [None] * lead + [-1 if flip else None for flip in flips]
        return array.transpose(order)[tuple(slice(None, None, step) for step in steps)]

    old_index: Floats = np.diag([0.0, 0.0, 0.0, 1.0])
    for new, (old, flip) in enumerate(zip(axes, flips, strict=True)):
        old_index[old, new] = -1 if flip else 1
        old_index[old, 3] = volume.grid[old] - 1 if flip else 0
    return replace(
        volume,
        data=turned(volume.data, volume.has_time),
        affine=volume.affine @ old_index,
        valid=turned(volume.valid),
        slice_widths=turned(volume.slice_widths),
        pyramid=tuple(turned(level, volume.has_time) for level in volume.pyramid),
    )
