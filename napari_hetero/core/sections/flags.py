"""Which sections cannot be fitted, and which deserve a look."""

import numpy as np

from ..arrays import Array, Floats
from .frames import smooth_density
from .neighbours import neighbourhood_median
from .tissue import Tissue

BLANK = "blank: no tissue found"
TORN = "torn: much less tissue than its neighbours"
POOR_FIT = "fits its neighbours badly"
NO_FIT = "unlike its neighbours: left unchanged"

FEWEST_PIXELS = 64
FLATTEST = 0.17  # of the usual spread
TORN_AREA = 0.7
POOR_MISMATCH = 0.12
HOPELESS_MISMATCH = 0.5
WILD_GAIN = 5.0  # times the neighbours'
WILD_GAIN_IF_POOR = 2.0
GRID = np.linspace(-6, 6, 49)


def find_blank(tissue: Tissue, included: Array) -> Array:
    """Sections with too few tissue pixels, or with next to no contrast among them."""
    spread = tissue.spread
    varied = (tissue.count.min(1) >= FEWEST_PIXELS) & (spread > 0).all(1)
    if not (varied & included).any():
        return np.asarray(~varied)
    contrast = spread.sum(1)
    usual = np.quantile(contrast[varied & included], 0.75)  # even half of them may be blank
    return np.asarray(~varied | (contrast < FLATTEST * usual))


def find_live_channels(tissue: Tissue) -> Array:
    """The channels that are not empty or saturated nearly throughout."""
    return np.flatnonzero(tissue.unsaturated.sum((0, 2)) > 0.1 * tissue.quantiles[:, 0].size)


def find_torn(area: Floats) -> Array:
    """Sections with much less tissue than those on both sides; a taper is not a tear."""
    padded = np.pad(area, 2, mode="edge")
    before, after = np.maximum(padded[:-4], padded[1:-3]), np.maximum(padded[3:-1], padded[4:])
    return np.asarray(area < TORN_AREA * np.minimum(before, after))


def judge(tissue: Tissue, corrected: Floats) -> tuple[Array, Array]:
    """Which sections fit badly with their quantiles `corrected`, and which change wildly."""
    seen = tissue.unsaturated
    mismatch = np.mean([_mismatch(corrected[:, c], seen[:, c]) for c in range(seen.shape[1])], 0)
    poor = mismatch > np.maximum(POOR_MISMATCH, 3 * neighbourhood_median(mismatch, 5))
    gain = np.log(tissue.line_to(corrected)[0].clip(1e-6))
    boldness = abs(gain - neighbourhood_median(gain, 5)).max(1)
    allowed = np.log(np.where(poor, WILD_GAIN_IF_POOR, WILD_GAIN))
    wild = boldness > np.maximum(allowed, 6 * np.median(boldness))
    return poor, wild | (poor & (mismatch > HOPELESS_MISMATCH))


def _mismatch(quantiles: Floats, seen: Array) -> Floats:
    """The share of each section's tissue that is `seen` there but not in its neighbours."""
    points = quantiles[:, 2::4] - np.median(quantiles[:, quantiles.shape[1] // 2])
    points /= np.median(points.std(1))
    density = smooth_density(points, seen[:, 2::4], GRID, 0.3)
    excess = (density - neighbourhood_median(density)).clip(0)
    return np.asarray(excess.sum(1) * (GRID[1] - GRID[0]))
