"""Find the slices, rows and columns that only repeat the one before, as after upsampling."""

from functools import partial

import numpy as np

from .arrays import AnyArray, Array
from .blocks import Block, scan


def distinct_planes(image: AnyArray, axes: tuple[int, ...]) -> dict[int, Array]:
    """For those of `axes` that have repeats, the indices of the planes that are not repeats."""
    differs = {axis: np.arange(image.shape[axis]) == 0 for axis in axes}
    compare = partial(_changes, axes)
    for block, changes in scan(compare, image, stage="Looking for repeated slices", halo=axes):
        for axis, changed in zip(axes, changes, strict=True):
            differs[axis][block.region[axis]][1:] |= changed
    return {axis: np.flatnonzero(flags) for axis, flags in differs.items() if not flags.all()}


def keep_planes(array: AnyArray, planes: dict[int, Array]) -> AnyArray:
    for axis, indices in planes.items():
        array = np.take(array, indices, axis)
    return array


def _changes(axes: tuple[int, ...], block: Block, piece: Array) -> tuple[Block, list[Array]]:
    changes = []
    for axis in axes:
        planes = np.moveaxis(piece, axis, 0)
        changed = planes[1:] != planes[:-1]
        if piece.dtype.kind == "f":
            changed &= ~(np.isnan(planes[1:]) & np.isnan(planes[:-1]))
        changes.append(changed.any(axis=tuple(range(1, piece.ndim))))
    return block, changes
