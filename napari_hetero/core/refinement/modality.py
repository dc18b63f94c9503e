"""Tell CT from MR by the values alone, since arrays and most files do not say."""

import numpy as np

from ..arrays import Array
from ..morphology import erode

# Stored CT often has this added to its Hounsfield units, to be unsigned.
CT_OFFSET = 1024
FAT, BETWEEN, SOFT_TISSUE = (-130, -70), (-55, -5), (10, 110)
WATERY, NEITHER_AIR_NOR_DENSE_BONE = (-160, 160), (-500, 500)


def is_ct(sample: Array) -> bool:
    """Whether a 3-D lattice of voxels looks like Hounsfield units, with or without the offset.

    Other signed images count too: their zero is arbitrary, so no gain can be measured on them.
    """
    values = sample[np.isfinite(sample)][::7].astype(float)
    if not values.size:
        return False
    # Noise takes a background of 0 below zero too, but not in whole patches.
    if erode(sample < -0.02 * abs(np.quantile(values, 0.99)), 1).mean() > 0.002:
        return True

    def share(band: tuple[int, int]) -> float:
        return float(np.mean((values >= band[0] + CT_OFFSET) & (values < band[1] + CT_OFFSET)))

    if (body := share(NEITHER_AIR_NOR_DENSE_BONE)) < 0.05:
        return False
    fat, between, soft = (share(b) / (b[1] - b[0]) for b in (FAT, BETWEEN, SOFT_TISSUE))
    # Contrast agent takes much of a scan out of the watery band, but leaves these two peaks.
    return share(WATERY) > (0.4 if min(fat, soft) > 1.2 * between else 0.75) * body
