"""Densities to draw, from quantiles."""

import numpy as np

from ..arrays import Floats
from .frames import smooth_density

BINS = 192


def densities(quantiles: Floats, extent: Floats) -> tuple[Floats, Floats]:
    """Intensities that span `extent`, and the densities there of (sections, channels, points)."""
    finite = extent[np.isfinite(extent)]
    low, high = np.quantile(finite, [0.001, 0.999]) if finite.size else (0.0, 1.0)
    margin = 0.1 * (high - low) or 1.0
    intensities = np.linspace(low - margin, high + margin, BINS)
    points = quantiles.reshape(len(quantiles), -1)
    width = 2 * (intensities[1] - intensities[0])
    known = np.isfinite(points)
    return intensities, smooth_density(np.where(known, points, low), known, intensities, width)
