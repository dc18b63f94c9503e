"""What is usual around each section."""

import numpy as np

from ..arrays import Floats


def neighbourhood_median(rows: Floats, reach: int = 3) -> Floats:
    """The median of each row and the `reach` rows on either side, mirrored at the ends."""
    padded = np.pad(rows, [(reach, reach)] + [(0, 0)] * (rows.ndim - 1), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    return np.asarray(np.sort(windows, axis=-1)[..., reach])
