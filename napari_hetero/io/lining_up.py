"""Put a mask on an image's grid, exactly or not at all."""

import itertools

import numpy as np

from ..core.arrays import AnyArray, as_array, is_lazy
from ..core.errors import InputError
from .guards import dimensions
from .orientation import as_stored, turn
from .volume import Volume

# In voxels, anywhere in the image: room for headers that were rounded, and no more.
_TOLERANCE = 0.1


def line_up(mask: Volume, image: Volume) -> AnyArray:
    """`mask.data` on the (z, y, x) grid of `image`; a time or colour axis of the mask is kept.

    Axes are reordered, flipped, shifted by whole voxels and cropped as the affines say, and voxels
    that the mask does not reach are 0. Nothing is interpolated. Where either has no anatomical
    frame, they are matched voxel for voxel.

    Raises:
        InputError: if the grids differ in any other way, or the match is ambiguous.
    """
    lined = _by_affine(mask, image) if mask.anatomical and image.anatomical else None
    if not (mask.anatomical and image.anatomical):
        lined = _by_index(mask, image)
    if lined is None:
        raise InputError(
            f"The mask {mask.name} ({_grid(mask)}) is not on the grid of {image.name} "
            f"({_grid(image)}), so resample it first."
        )
    return lined


def _by_affine(mask: Volume, image: Volume) -> AnyArray | None:
    to_image = np.linalg.inv(image.affine)
    steps = (to_image @ mask.affine)[:3, :3]
    axes = max(itertools.permutations(range(3)), key=lambda a: np.abs(steps[range(3), a]).sum())
    mask = turn(mask, axes, tuple((steps[range(3), axes] < 0).tolist()))
    mapping = (to_image @ mask.affine)[:3]
    shift = np.rint(mapping[:, 3]).astype(int)
    corners = np.array(list(itertools.product(*((0, length - 1) for length in mask.grid))))
    if np.abs(corners @ mapping[:, :3].T + mapping[:, 3] - corners - shift).max() > _TOLERANCE:
        return None
    start, stop = np.maximum(shift, 0), np.minimum(shift + mask.grid, image.grid)
    if (start >= stop).any():
        return None
    inside = map(slice, (start - shift).tolist(), (stop - shift).tolist())
    data = mask.data[(slice(None),) * mask.has_time + tuple(inside)]
    margins = list(zip(start.tolist(), (image.grid - stop).tolist(), strict=True))
    if np.any(margins):
        return np.pad(data, [(0, 0)] * mask.has_time + margins + [(0, 0)] * mask.rgb)
    return data


def _by_index(mask: Volume, image: Volume) -> AnyArray | None:
    """The mask follows either the image's file, or the image as `read` gives it."""
    stored = as_stored(mask)
    candidates = [turn(stored, image.layout.axes, image.layout.flips), stored]
    fitting = [as_array(candidate.data) for candidate in candidates if candidate.grid == image.grid]
    reordered = image.layout.axes != (0, 1, 2) or any(image.layout.flips)
    if len(fitting) == 2 and reordered and (is_lazy(stored.data) or not np.array_equal(*fitting)):
        raise InputError(
            f"The mask {mask.name} has no orientation and fits {image.name} two ways round, so "
            "save it as NIfTI or NRRD with the image's geometry."
        )
    return fitting[0] if fitting else None


def _grid(volume: Volume) -> str:
    size = f"{dimensions(volume.grid)} voxels"
    if not volume.spacing_known:
        return size
    size += " of " + "×".join(f"{step:.4g}" for step in volume.spacing) + " mm"
    if not volume.anatomical:
        return size
    corner = ", ".join(f"{position:.1f}" for position in volume.affine[:3, 3])
    cosines = np.abs(volume.affine[:3, :3] / volume.spacing).max(axis=0)
    tilt = np.degrees(np.arccos(min(cosines.min(), 1)))
    return f"{size} from RAS {corner}" + (f", turned {tilt:.1f}°" if tilt > 0.05 else "")
