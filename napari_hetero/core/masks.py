"""Which voxels count: the foreground, an array from the user, or all of them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .arrays import AnyArray, Array, Region, as_array, for_kernel, memory_order
from .background import BORDER, INSIDE, Background, find_background, outline
from .blocks import transform
from .compiled import kernel
from .errors import InputError
from .sampling import Lattice, spatial_axes


@dataclass(frozen=True, eq=False)
class Foreground:
    """The specimen of one image, as a coarse outline plus a rule for voxels along it.

    It is small, can be evaluated on any part of the image, and serves wherever a mask does.
    """

    lattice: Lattice
    sample: Array
    zones: Array
    background: Background

    def within(self, piece: Array, region: Region) -> Array:
        """The mask of `piece`, which is `image[region]`, laid out in memory like it."""
        order = memory_order(piece)
        cells = self.lattice.cells_of(region)
        # Rows of zones at full length, and for each row of voxels the number of its zone row.
        zones, zone_row = self.zones.transpose(order), np.zeros(1, np.intp)
        for place, axis in enumerate(order[:-1]):
            needed, voxel_cell = np.unique(cells[axis], return_inverse=True)
            zones = zones.take(needed, place)
            zone_row = np.add.outer(zone_row * len(needed), voxel_cell).ravel()
        zones = zones.take(cells[order[-1]], -1)
        values = for_kernel(piece.transpose(order))
        rule = self.background
        limits = np.array([rule.low, rule.high, rule.padding], np.result_type(values, np.float32))
        width = values.shape[-1]
        mask = np.empty(values.shape, bool)
        _decide(
            values.reshape(-1, width), zones.reshape(-1, width), zone_row, limits,
            mask.reshape(-1, width),
        )  # fmt: skip
        return mask.transpose(np.argsort(order))

    def apply(self, image: AnyArray) -> AnyArray:
        """The whole mask of the image that this foreground was found in."""
        return transform(self._fill, as_array(image), dtype=bool, stage="Finding the foreground")

    def _fill(self, region: Region, out: Array, piece: Array) -> None:
        out[...] = self.within(piece, region)


Mask: TypeAlias = Literal["auto"] | Foreground | AnyArray | None


def find_foreground(image: AnyArray, *, channel_axis: int | None = None) -> Foreground:
    """Outline the specimen from a coarse sample; `foreground` gives the same as an array."""
    image = as_image(image)
    axes = spatial_axes(image.shape, channel_axis)
    lattice = Lattice.over(image.shape, axes)
    sample = lattice.sample(image)
    zones = np.full(sample.shape, BORDER, np.uint8)
    frames, frame_zones = as_frames(sample, axes), as_frames(zones, axes)
    background = Background()
    if len(axes) > 1:
        strides = [1] * (3 - len(axes)) + [lattice.strides[axis] for axis in axes]
        indices = list(np.ndindex(frames.shape[:-3]))
        background = find_background(frames[indices[len(indices) // 2]])
        for index in indices:
            frame_zones[index] = outline(frames[index], strides, background)
    return Foreground(lattice, sample, zones, background)


def foreground(image: AnyArray, *, channel_axis: int | None = None) -> AnyArray:
    """The specimen with its cavities, without padding or surrounding air, as a bool array.

    An image with no background is all foreground. NaN and infinite voxels never are. Lazy input
    gives a lazy result.
    """
    return find_foreground(image, channel_axis=channel_axis).apply(image)


def as_image(image: AnyArray) -> AnyArray:
    image = as_array(image)
    if image.ndim == 0 or image.size == 0:
        raise InputError(f"An array of shape {image.shape} is not an image.")
    return image


def as_frames(array: Array, axes: tuple[int, ...]) -> Array:
    """A view with time and colour first and exactly three spatial axes last."""
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    return np.expand_dims(moved, tuple(range(-3, -len(axes))))


def resolve_mask(
    image: AnyArray, mask: Mask, channel_axis: int | None = None
) -> tuple[Foreground | None, AnyArray | None]:
    """Any form of mask as (rule, array), at most one of them set; `selected` evaluates the pair.

    An array may lack the image's time and colour axes. Its non-zero voxels are inside.
    """
    if isinstance(mask, str):
        if mask != "auto":
            raise InputError(f'mask must be "auto", None or an array, not {mask!r}.')
        return find_foreground(image, channel_axis=channel_axis), None
    if mask is None:
        return None, None
    if isinstance(mask, Foreground):
        rule, array, shape = mask, None, mask.lattice.shape
    else:
        rule, array = None, as_array(mask)
        axes = spatial_axes(image.shape, channel_axis)
        if array.ndim < image.ndim and array.shape == tuple(image.shape[axis] for axis in axes):
            spread = tuple(slice(None) if axis in axes else None for axis in range(image.ndim))
            array = np.broadcast_to(array[spread], image.shape)
        shape = array.shape
    if shape != image.shape:
        raise InputError(f"The mask's shape {shape} differs from the image's {image.shape}.")
    return rule, array


def mask_of_frame(mask: Mask, frame: tuple[int, ...]) -> Mask:
    """From a resolved mask of a time series, the mask of `image[frame]`."""
    if not isinstance(mask, Foreground):
        return mask if mask is None or isinstance(mask, str) else mask[frame]
    lattice = Lattice(mask.lattice.shape[len(frame) :], mask.lattice.strides[len(frame) :])
    return Foreground(lattice, mask.sample[frame], mask.zones[frame], mask.background)


def selected(
    rule: Foreground | None, region: Region, piece: Array, mask_piece: Array | None
) -> Array | None:
    """The bool mask of `piece`, or None where every voxel counts."""
    if rule is not None:
        everything = rule.background.is_absent and piece.dtype.kind != "f"
        return None if everything else rule.within(piece, region)
    if mask_piece is None or mask_piece.dtype == bool:
        return mask_piece
    return np.asarray((mask_piece > 0) | (mask_piece < 0))  # NaN is outside


@kernel
def _decide(values: Array, zones: Array, zone_row: Array, limits: Array, mask: Array) -> None:
    low, high, padding = limits[0], limits[1], limits[2]
    for y in range(values.shape[0]):
        row, zone, out = values[y], zones[zone_row[y]], mask[y]
        for x in range(len(row)):
            value = limits.dtype.type(row[x])
            solid = (value > low) & (value < high) & (value != padding)
            finite = value - value == 0
            out[x] = ((zone[x] == INSIDE) & finite) | ((zone[x] == BORDER) & solid)
