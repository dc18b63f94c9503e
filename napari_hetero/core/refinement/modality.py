"""Tell CT from MR by the values alone, since arrays and most files do not say."""

import numpy as np

from ..arrays import Array
from ..morphology import erode

# Stored CT often has this added to its Hounsfield units, to be unsigned.
CT_OFFSET = 1024
FAT, BETWEEN, SOFT_TISSUE, BRAIN = (-120, -70), (-60, -20), (20, 100), (15, 50)
WATERY, ENHANCED, NEITHER_AIR_NOR_DENSE_BONE = (-160, 160), (250, 500), (-500, 500)


def is_ct(sample: Array) -> bool:
    """Whether a 3-D lattice of voxels looks like Hounsfield units, with or without the offset.

    Other signed images count too: their zero is arbitrary, so no gain can be measured on them.
    """
    finite = sample[np.isfinite(sample)]
    values = finite[::7].astype(float)
    if not values.size:
        return False
    # Noise takes a background of 0 below zero too, but not in whole patches.
    top = abs(np.quantile(values, 0.99))
    if np.any(finite < -2 * top) or erode(sample < -0.02 * top, 1).mean() > 0.002:
        return True
    # A crop from inside the skull has nothing below zero.
    if np.sum((values > BRAIN[0]) & (values < BRAIN[1])) > 0.8 * np.count_nonzero(values):
        return True

    def share(band: tuple[int, int]) -> float:
        return float(np.mean((values >= band[0] + CT_OFFSET) & (values < band[1] + CT_OFFSET)))

    if (body := share(NEITHER_AIR_NOR_DENSE_BONE)) < 0.05:
        return False
    fat, between, soft = (share(b) / (b[1] - b[0]) for b in (FAT, BETWEEN, SOFT_TISSUE))
    # Contrast agent takes much of a scan out of the watery band, but leaves these two peaks.
    enhanced = min(fat, soft) > 1.1 * between and share(ENHANCED) > 0.1 * body
    return share(WATERY) > (0.4 if enhanced else 0.75) * body
