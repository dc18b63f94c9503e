"""Which class a sampled voxel speaks for, and how loudly.

A voxel on a border is a mixture, and would drag its class towards the next. So a voxel counts as
far as its neighbours agree on a class. Its own value plays no part in that choice, which leaves
its noise unselected: two halves of one tissue come out with the same mean, as twins.
"""

import numpy as np

from ..arrays import Array, Floats
from ..compiled import kernel

# Each neighbour from another class divides a voxel's weight by e².
IMPURITY_COST = 2.0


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
