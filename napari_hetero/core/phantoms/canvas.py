"""Painting tissues over one another, with partial volume at every border."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..arrays import Array
from .solids import Axes, Grid, Point, resample


class Tissue(IntEnum):
    OUTSIDE = 0
    CSF = 1
    GREY_MATTER = 2
    WHITE_MATTER = 3
    FAT = 4
    MUSCLE = 5
    CANCELLOUS_BONE = 6
    CORTICAL_BONE = 7
    AIR = 8
    EYE = 9
    DURA = 10


@dataclass(frozen=True)
class Canvas:
    """A noise-free image and its labels. Large, smooth shapes are worked out on `coarse`."""

    grid: Grid
    coarse: Grid
    intensities: Mapping[Tissue, float]
    border_mm: float
    image: Array
    labels: Array

    @classmethod
    def blank(
        cls, axes: Axes, intensities: Mapping[Tissue, float], rng: np.random.Generator
    ) -> "Canvas":
        """Every canvas has the same coarse grid, so that one seed gives one head."""
        spans = ((-76, 100), (-126, 104), (-96, 97))
        coarse = Grid.warped([np.arange(*span, 2, dtype=np.float32) for span in spans], rng)
        grid = coarse.roughened(8, rng).at(axes)
        border = 1.25 * float(np.ptp(axes[2])) / len(axes[2])
        image = np.full(grid.x.shape, intensities[Tissue.OUTSIDE], np.float32)
        return cls(grid, coarse, intensities, border, image, np.zeros(image.shape, np.uint8))

    def within(self, low: Point, high: Point) -> "Canvas":
        """A view of the part between two corners, which is quicker to paint on."""
        box = self.grid.box(low, high)
        image, labels = self.image[box], self.labels[box]
        return Canvas(self.grid[box], self.coarse, self.intensities, self.border_mm, image, labels)

    def refined(self, field: Array) -> Array:
        """A field of the coarse grid at this canvas's voxels."""
        return resample(field, self.coarse.axes, self.grid.axes)

    def paint(self, tissue: Tissue, distance: Array, scale: float | Array = 1.0) -> None:
        """Fill a solid with `scale` times the tissue's intensity."""
        cover = np.clip(0.5 - distance / self.border_mm, 0, 1)
        cover *= self.intensities[tissue] * scale - self.image
        np.add(self.image, cover, out=self.image)
        np.copyto(self.labels, tissue.value, where=distance < 0)
