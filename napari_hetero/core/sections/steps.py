"""Find where a series jumps and stays, as it does between two batches of stain."""

import numpy as np

from ..arrays import Array, Floats
from .walk import find_walk

REACH = 6  # sections compared on either side
SHORTEST_BATCH = 3
SMALLEST_STEP = 0.2  # of the tissue's spread
ABRUPTNESS = 4.0  # times what anatomy would change between two sections
STEP_COST = 8.0  # the log evidence that each step must bring
CONTEXT = 60  # sections on either side that a step is judged on


def find_steps(series: Floats, strides: Floats, roughness: Floats, unit: float) -> Array:
    """The indices after which `series` (sections, channels; in `unit` tissue spreads) steps.

    Candidates are dropped, weakest first, unless a walk explains the series far better with them.
    """
    candidates, jumps = _candidates(series, np.maximum(strides, roughness), unit)
    freed = strides.copy()
    freed[candidates] = 10 * jumps[candidates] ** 2
    steps = []
    for step in candidates:
        start, stop = max(step - CONTEXT, 0), step + CONTEXT
        near, ones = series[start : stop + 1], np.ones(len(series))[start : stop + 1]
        with_step = find_walk(near, freed[start:stop], ones).evidence
        stride, freed[step] = freed[step], strides[step]
        if with_step - find_walk(near, freed[start:stop], ones).evidence > STEP_COST:
            freed[step] = stride
            steps.append(step)
    return np.array(steps, np.intp)


def _candidates(series: Floats, anatomy: Floats, unit: float) -> tuple[Array, Floats]:
    """Where the mean level changes most, weakest first; and the change after every section."""
    from scipy.ndimage import maximum_filter1d

    running, cut = np.pad(series.cumsum(0), ((1, 0), (0, 0))).T, np.arange(1, len(series))
    before, after = np.minimum(cut, REACH), np.minimum(cut[::-1], REACH)
    changes = (running[:, cut + after] - running[:, cut]) / after
    changes -= (running[:, cut] - running[:, cut - before]) / before
    jumps = np.sqrt((changes**2).mean(0))
    plausible = np.minimum(before, after) >= SHORTEST_BATCH
    plausible &= (jumps * unit > SMALLEST_STEP) & (jumps**2 > ABRUPTNESS**2 * anatomy)
    # Means change over several sections; the step itself is where the series moves the same way.
    sharp = (changes * (changes + np.diff(series.T))).mean(0) / (1 / before + 1 / after)
    strength = plausible * sharp
    peaks = np.flatnonzero((strength > 0) & (strength == maximum_filter1d(strength, 5)))
    return peaks[np.argsort(strength[peaks])][-max(8, len(series) // 25) :], jumps
