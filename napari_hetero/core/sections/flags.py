"""Which sections cannot be fitted, and which deserve a look."""

import numpy as np

from ..arrays import Array, Floats
from .frames import smooth_density
from .start import neighbourhood_median
from .tissue import Tissue

BLANK = "blank: no tissue found"
TORN = "torn: much less tissue than its neighbours"
POOR_FIT = "fits its neighbours badly"
NO_FIT = "unlike its neighbours: left unchanged"

FEWEST_PIXELS = 64
FLATTEST = 0.2  # of the usual spread
TORN_AREA = 0.7
POOR_MISMATCH = 0.12
HOPELESS_MISMATCH = 0.4
GRID = np.linspace(-6, 6, 49)


def find_blank(tissue: Tissue, included: Array) -> Array:
    """Sections with too few tissue pixels, or with next to no contrast among them."""
    spread = tissue.spread
    varied = (tissue.count.min(1) >= FEWEST_PIXELS) & (spread > 0).all(1)
    if not (varied & included).any():
        return np.asarray(~varied)
    contrast = spread.sum(1)
    return np.asarray(~varied | (contrast < FLATTEST * np.median(contrast[varied & included])))


def find_torn(area: Floats) -> Array:
    """Sections with much less tissue than those on both sides; a taper is not a tear."""
    padded = np.pad(area, 2, mode="edge")
    before, after = np.maximum(padded[:-4], padded[1:-3]), np.maximum(padded[3:-1], padded[4:])
    return np.asarray(area < TORN_AREA * np.minimum(before, after))


def mismatch(corrected: Floats) -> Floats:
    """The share of each section's corrected quantiles that its neighbours have no match for."""
    centre = neighbourhood_median(np.median(corrected, 1))[:, None]
    spread = np.median(corrected.std(1))
    points = (corrected[:, 1::2] - np.median(centre)) / spread
    density = smooth_density(points, np.ones_like(points), GRID, 0.3)
    shared = np.minimum(density, neighbourhood_median(density)).sum(1) * (GRID[1] - GRID[0])
    inside = density.sum(1) * (GRID[1] - GRID[0])
    return np.asarray(inside - shared)
