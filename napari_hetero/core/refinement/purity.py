"""Which class a sampled voxel speaks for, and how loudly.

A voxel on a border is a mixture, and would drag its class towards the next. So a voxel counts as
far as its neighbours agree on a class. Its own value plays no part in that choice, which leaves
its noise unselected: two halves of one tissue come out with the same mean, as twins.
"""

import numpy as np

from ..arrays import Array, Floats
from ..compiled import kernel
from .classes import Classes, Noise

# Each neighbour from another class divides a voxel's weight by e².
IMPURITY_COST = 2.0
# Classes whose pure voxels are less than this many widths apart are twins.
TWIN_DISTANCE = 1.0


@kernel
def owners_of(labels: Array, closeness: Floats) -> tuple[Array, Floats]:
    """The commonest label among each voxel's neighbours, and the voxel's weight in that class.

    `labels` is (1 + neighbours, voxel), the voxel itself first, with −1 for a missing neighbour.
    """
    count, total = labels.shape[1], closeness.sum()
    owners, purity = labels[0].copy(), np.empty(count)
    for n in range(count):
        most = 0.0
        for a in range(len(closeness)):
            label, votes = labels[1 + a, n], 0.0
            for b in range(len(closeness)):
                votes += closeness[b] * (labels[1 + b, n] == label)
            if label >= 0 and votes > most:
                owners[n], most = label, votes
            if 2 * most > total:
                break
        purity[n] = np.exp(IMPURITY_COST * (most - total))
    return owners, purity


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
