"""Put a class that the fit has left without a tissue where it is of use."""

import numpy as np

from ..arrays import Array, Floats
from .classes import Classes, Noise
from .purity import owners_of

# Classes whose pure voxels are less than this many widths apart are twins.
TWIN_DISTANCE = 1.0
# An outer class with less than this share is a tail. A tail begins this many widths out.
TAIL_SHARE = 0.03
TAIL_START = 2


def with_tail_class_moved(
    values: Floats, local_means: Floats, labels: Array, classes: Classes
) -> Array | None:
    """New labels in which a class squeezed into the lighter tail takes the heavier one instead.

    `values` and `labels` are (1 + neighbours, voxel). None if there is nothing to do.
    """
    order = np.argsort(classes.means)
    shares = np.bincount(labels[0], minlength=len(order)) / labels.shape[1]
    sign = -1 if shares[order[0]] < shares[order[-1]] else 1
    *rest, small = order[::sign]
    if shares[small] > TAIL_SHARE:
        return None

    def tail(label: int, direction: int) -> float:
        beyond = direction * (local_means - classes.means[label]) / classes.widths[label]
        return float(np.sum(np.maximum(beyond - TAIL_START, 0) ** 2))

    if tail(rest[0], -sign) <= tail(rest[-1], sign):
        return None
    other_end = sign * values < np.quantile(sign * values[0], TAIL_SHARE)
    return np.where(other_end, small, np.where(labels == small, rest[-1], labels)).astype(np.int8)


def with_spare_class_reused(
    values: Floats, labels: Array, closeness: Floats, contrasts: list[Classes]
) -> Array | None:
    """New labels in which a twin or an empty class takes half of the most mixed class.

    This is how a small tissue gets a class of its own. None if there is nothing to do.
    """
    k = len(contrasts[0].means)
    distances = sum(
        (c.means - c.means[:, None]) / c.widths * (c.means - c.means[:, None]) / c.widths[:, None]
        for c in contrasts
    ) + np.where(np.tri(k), np.inf, 0)
    kept, spare = divmod(int(distances.argmin()), k)
    if distances[kept, spare] > TWIN_DISTANCE**2:
        counts = np.bincount(labels[0], minlength=k)
        kept, spare = int(counts.argmax()), int(counts.argmin())
        if counts[spare]:
            return None
    joined = np.where(labels == spare, kept, labels).astype(np.int8)
    owners, purity = owners_of(joined, closeness)
    best, upper = 0.0, None
    for contrast, classes in zip(values, contrasts, strict=True):
        complete = np.isfinite(contrast).all(axis=0)
        for label in range(k):
            own = complete & (owners == label)
            gain, threshold = _best_cut(contrast[:, own], purity[own], classes.noise)
            if gain > best:
                best, upper = gain, (joined == label) & (contrast > threshold)
    return None if upper is None else np.where(upper, spare, joined).astype(np.int8)


def _best_cut(values: Floats, purity: Floats, noise: Noise) -> tuple[float, float]:
    """The threshold on the neighbours' mean that explains most of the voxels' own values.

    Returns what it explains, in ISVs, and the threshold. Cutting through noise explains nothing.
    """
    if min(values.shape) < 2:
        return 0.0, 0.0
    around = values[1:].mean(axis=0)
    order = np.argsort(around, kind="stable")
    around, own, purity = around[order], values[0, order], purity[order]
    centre = np.average(own, weights=purity, keepdims=True)
    below, above = np.cumsum(purity)[:-1], np.cumsum(purity[::-1])[-2::-1]
    excess = np.cumsum(purity * (own - centre) / noise(centre))[:-1]
    explained = excess**2 * (1 / below + 1 / above) * (np.diff(around) > 0)
    cut = explained.argmax()
    return float(explained[cut]), float(around[cut : cut + 2].mean())
