"""The voxels being classified: their box, their neighbours, and a sample to fit on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, Region
from ..errors import InputError

SAMPLE_VOXELS = 2**15
STRAY_PADDING = 0.05


@dataclass(frozen=True, eq=False)
class Grid:
    """The smallest `box` of a 3-D image that holds the mask, and the mask `inside` it."""

    box: Region
    inside: Array
    spacing: Floats

    @classmethod
    def around(cls, mask: Array, spacing: Floats) -> "Grid":
        rows = np.asarray(mask.any(axis=2))
        if not rows.any():
            raise InputError("The mask holds no finite voxel, so there is nothing to refine.")
        used = map(np.flatnonzero, (rows.any(axis=1), rows.any(axis=0), mask.any(axis=(0, 1))))
        box = tuple(slice(int(places[0]), int(places[-1]) + 1) for places in used)
        return cls(box, np.ascontiguousarray(mask[box]), spacing)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inside.shape

    @cached_property
    def closeness(self) -> Floats:
        """What a neighbour along each axis counts for: 1 for the nearest, 0 where there is none."""
        inverse = np.where(np.array(self.shape) > 1, 1 / self.spacing, 0)
        return inverse / (inverse.max() or 1)


@dataclass(frozen=True, eq=False)
class Sample:
    """Scattered voxels with their face neighbours, which is all that the fit looks at.

    `places` is (axis, voxel), counted from the corner of the box. `values` is (contrast, 1 +
    neighbours, voxel), the voxel itself first, and NaN for what is missing or outside the mask.
    `closeness` has one weight a neighbour.
    """

    places: Array
    values: Floats
    closeness: Floats

    @classmethod
    def of(cls, grid: Grid, contrasts: list[Array], padding: float = np.nan) -> "Sample":
        """A little `padding` of the first contrast, which a loose mask took in, is left out."""
        places = np.array(np.unravel_index(_scattered(grid.inside), grid.shape))
        axes = np.flatnonzero(grid.closeness)
        steps = [np.zeros(3, int), *(s * np.eye(3, dtype=int)[a] for a in axes for s in (-1, 1))]
        values = np.empty((len(contrasts), len(steps), places.shape[1]))
        for index, step in enumerate(steps):
            wanted = places + step[:, None]
            at = tuple(np.clip(wanted, 0, np.array(grid.shape)[:, None] - 1))
            present = (wanted == at).all(axis=0) & grid.inside[at]
            values[:, index] = [np.where(present, c[grid.box][at], np.nan) for c in contrasts]
        values[np.isinf(values)] = np.nan
        stray = values[0] == padding
        if stray[0].mean() < STRAY_PADDING:
            values[0, stray] = np.nan
            places, values = places[:, ~stray[0]], np.ascontiguousarray(values[..., ~stray[0]])
        return cls(places, values, np.repeat(grid.closeness[axes], 2))

    @cached_property
    def local_means(self) -> Floats:
        """(contrast, 1, voxel): each voxel averaged with its neighbours."""
        weights = np.r_[1, self.closeness][:, None] * np.isfinite(self.values)
        totals = np.nansum(weights * self.values, axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            return np.asarray(totals / weights.sum(axis=1, keepdims=True))


def _scattered(inside: Array) -> Array:
    """Flat indices of about `SAMPLE_VOXELS` voxels. A regular lattice could beat with the image."""
    count = np.count_nonzero(inside)
    if count <= 2 * SAMPLE_VOXELS:
        return np.flatnonzero(inside)
    rng = np.random.default_rng(0)
    if count < inside.size // 16:
        return np.unique(rng.choice(np.flatnonzero(inside), SAMPLE_VOXELS))
    drawn = rng.integers(inside.size, size=SAMPLE_VOXELS * inside.size // count)
    return np.unique(drawn[inside.ravel()[drawn]])
