"""The images to learn from, and a first look at their values."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .arrays import AnyArray, Array, kernel_dtype
from .binning import LARGEST_VALUE
from .blocks import Block, scan
from .errors import InputError
from .masks import Foreground, Mask, as_image, resolve_mask, selected
from .repeats import distinct_planes, keep_planes
from .sampling import Lattice, spatial_axes

# A sample poorer than this may have missed what matters, so every voxel is looked at.
FEWEST_SAMPLED_VOXELS = 1000
FEWEST_SAMPLED_LEVELS = 16
MOST_SAMPLED_VOXELS = 2**17


@dataclass(frozen=True)
class Source:
    """One image, its neighbour axes and its resolved mask."""

    image: AnyArray
    axes: tuple[int, ...]
    rule: Foreground | None
    mask: AnyArray | None

    @classmethod
    def of(cls, image: AnyArray, mask: Mask, channel_axis: int | None = None) -> "Source":
        image = as_image(image)
        axes = spatial_axes(image.shape, channel_axis)
        return cls(image, axes, *resolve_mask(image, mask, channel_axis))

    def sampled_levels(self) -> tuple[Array, Array]:
        """Distinct masked, finite values, and about how many voxels each stands for."""
        lattice = Lattice.over(self.image.shape, self.axes)
        sample = lattice.sample(self.image) if self.rule is None else self.rule.sample
        mask = None if self.mask is None else lattice.sample(self.mask)
        values = _masked(self.rule, Block(lattice.middles, ()), sample, mask)
        voxels = len(values) * self.image.size / sample.size
        levels, counts = _distinct(values[:: 1 + len(values) // MOST_SAMPLED_VOXELS])
        if len(values) >= FEWEST_SAMPLED_VOXELS and len(levels) >= FEWEST_SAMPLED_LEVELS:
            return levels, counts * (voxels / counts.sum())
        found = scan(partial(_levels, self.rule), self.image, self.mask, stage="Sampling")
        return _merge(list(found))

    def without_repeats(self) -> "Source":
        planes = distinct_planes(self.image, self.axes)
        if all(len(kept) > 0.95 * self.image.shape[axis] for axis, kept in planes.items()):
            return self
        mask = self.mask if self.rule is None else self.rule.apply(self.image)
        mask = None if mask is None else keep_planes(mask, planes)
        return Source(keep_planes(self.image, planes), self.axes, None, mask)


def sources_of(image: AnyArray, mask: AnyArray, channel_axis: int | None) -> list[Source]:
    """From one image or a list of them, and one mask or a list of them."""
    if not isinstance(image, list | tuple) or (image and not hasattr(image[0], "shape")):
        return [Source.of(image, mask, channel_axis)]
    if not image:
        raise InputError("There is no image to learn from.")
    masks = mask if isinstance(mask, list | tuple) else [mask] * len(image)
    if len(masks) != len(image):
        raise InputError(f"There are {len(image)} images but {len(masks)} masks.")
    return [Source.of(one, its, channel_axis) for one, its in zip(image, masks, strict=True)]


def survey(sources: list[Source]) -> tuple[Array, Array]:
    """The sorted levels in a sample of all `sources`, and about how many voxels have each."""
    levels, counts = _merge([source.sampled_levels() for source in sources])
    given = any(source.mask is not None for source in sources)
    if len(levels) == 0:
        raise InputError(
            "The mask is empty: it covers no voxel that has a value."
            if given
            else "The image has no finite value."
        )
    if len(levels) == 1:
        found = any(source.rule and not source.rule.background.is_absent for source in sources)
        where = " inside the mask" if given else " inside its foreground" if found else ""
        raise InputError(
            f"The image is constant{where} (all {levels[0]:g}), so there is no spread to learn."
        )
    return levels, counts


def _masked(rule: Foreground | None, block: Block, piece: Array, mask: Array | None) -> Array:
    inside = selected(rule, block.region, piece, mask)
    values = piece.ravel() if inside is None else piece[inside]
    values = values.astype(kernel_dtype(piece.dtype), copy=False)
    return values[abs(values) < np.float64(LARGEST_VALUE)] if values.dtype.kind == "f" else values


def _levels(
    rule: Foreground | None, block: Block, piece: Array, mask: Array | None
) -> tuple[Array, Array]:
    return _distinct(_masked(rule, block, piece, mask))


def _distinct(values: Array) -> tuple[Array, Array]:
    if values.dtype == np.uint8:  # NumPy sorts bytes far more slowly than words
        values = values.astype(np.uint16)
    levels, counts = np.unique(values, return_counts=True)
    return levels.astype(float), counts


def _merge(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    if len(parts) == 1:
        return parts[0]
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    levels, place = np.unique(values, return_inverse=True)
    return levels, np.bincount(place, counts)
