"""Find the slices, rows and columns that only repeat the one before, as after upsampling."""

from functools import partial

import numpy as np

from .arrays import AnyArray, Array, Floats
from .blocks import Block, scan


def distinct_planes(image: AnyArray, axes: tuple[int, ...]) -> dict[int, Array]:
    """For those of `axes` that have repeats, the indices of the planes that are not repeats.

    A constant plane is padding, not a repeat.
    """
    ranges = {axis: np.full((2, image.shape[axis]), np.nan) for axis in axes}
    compare = partial(_compare, axes)
    for block, found in scan(compare, image, stage="Looking for repeated slices", halo=axes):
        for axis, part in zip(axes, found, strict=True):
            known = ranges[axis][:, block.region[axis]][:, 1:]
            np.fmax(known, part, out=known)
    repeats = {axis: np.isfinite(high) & (high > -low) for axis, (low, high) in ranges.items()}
    return {axis: np.flatnonzero(~flags) for axis, flags in repeats.items() if flags.any()}


def keep_planes(array: AnyArray, planes: dict[int, Array]) -> AnyArray:
    for axis, indices in planes.items():
        array = np.take(array, indices, axis)
    return array


def _compare(axes: tuple[int, ...], block: Block, piece: Array) -> tuple[Block, list[Floats]]:
    """For each plane after the first: −lowest and highest if it is a repeat, else infinities."""
    found = []
    for axis in axes:
        planes = np.moveaxis(piece, axis, 0)
        glance = planes[(slice(None), *(slice(None, None, 1 + n // 16) for n in planes.shape[1:]))]
        suspects = np.flatnonzero(_same(glance[1:], glance[:-1]))
        later = planes[suspects + 1]  # `take` would copy all of a piece in Fortran order
        same = _same(later, planes[suspects])
        within = tuple(range(1, piece.ndim))
        low, high = (how.reduce(later, within).astype(float) for how in (np.fmin, np.fmax))
        ranges = np.full((2, len(planes) - 1), np.inf)
        ranges[:, suspects[same]] = np.nan_to_num([-low[same], high[same]], nan=np.nan)
        found.append(ranges)
    return block, found


def _same(planes: Array, others: Array) -> Array:
    same = planes == others
    if planes.dtype.kind == "f":
        same |= np.isnan(planes) & np.isnan(others)
    return np.asarray(same.all(axis=tuple(range(1, planes.ndim))))
