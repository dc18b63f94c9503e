"""A coarse, regular sample of an image, the same whatever its chunks or memory order."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from .arrays import AnyArray, Array, Region, is_lazy, kernel_dtype
from .blocks import Block, scan
from .errors import InputError

CELLS_PER_AXIS = 96
CELLS_PER_AXIS_OF_A_FRAME = 48


def spatial_axes(shape: tuple[int, ...], channel_axis: int | None = None) -> tuple[int, ...]:
    """The up to three axes along which voxels are neighbours: not time, not colour."""
    if channel_axis is None and len(shape) > 3 and shape[-1] in (1, 3, 4):
        channel_axis = -1
    if channel_axis is not None and not -len(shape) <= channel_axis < len(shape):
        raise InputError(f"A {len(shape)}-D image has no axis {channel_axis}.")
    channel = None if channel_axis is None else channel_axis % len(shape)
    return tuple(axis for axis in range(len(shape)) if axis != channel)[-3:]


@dataclass(frozen=True)
class Lattice:
    """Cuts an image into cells of `strides` voxels, each represented by its middle voxel."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def over(cls, shape: tuple[int, ...], axes: tuple[int, ...]) -> "Lattice":
        frames = math.prod(n for axis, n in enumerate(shape) if axis not in axes)
        cells = CELLS_PER_AXIS if frames <= 4 else CELLS_PER_AXIS_OF_A_FRAME
        strides = (math.ceil(n / cells) if axis in axes else 1 for axis, n in enumerate(shape))
        return cls(shape, tuple(strides))

    @property
    def cell_counts(self) -> tuple[int, ...]:
        pairs = zip(self.shape, self.strides, strict=True)
        return tuple(len(range(stride // 2, length, stride)) for length, stride in pairs)

    @property
    def middles(self) -> Region:
        pairs = zip(self.shape, self.strides, strict=True)
        return tuple(slice(stride // 2, length, stride) for length, stride in pairs)

    def cells_of(self, region: Region) -> list[Array]:
        """Along each axis, the cell of every voxel in `region`."""
        return [
            np.minimum(np.arange(*span.indices(length)) // stride, count - 1)
            for span, length, stride, count in zip(
                region, self.shape, self.strides, self.cell_counts, strict=True
            )
        ]

    def sample(self, image: AnyArray) -> Array:
        dtype = kernel_dtype(image.dtype)
        if not is_lazy(image):
            return np.ascontiguousarray(image[self.middles], dtype)
        sample = np.empty(self.cell_counts, dtype)
        for cells, values in scan(partial(_sample_block, self.strides), image, stage="Sampling"):
            sample[cells] = values
        return sample


def _sample_block(strides: tuple[int, ...], block: Block, piece: Array) -> tuple[Region, Array]:
    starts = [span.start for span in block.region]
    skips = [(s // 2 - start) % s for s, start in zip(strides, starts, strict=True)]
    values = piece[tuple(slice(k, None, s) for k, s in zip(skips, strides, strict=True))].copy()
    first = (np.add(starts, skips) // strides).tolist()
    return tuple(slice(f, f + n) for f, n in zip(first, values.shape, strict=True)), values
