"""ISDClstr (eq. 9, algorithm 1 of Joris et al., 2018) and exact k-means, on a model's bins."""

from functools import lru_cache

import numpy as np

from .arrays import Array, Floats
from .compiled import kernel
from .errors import InputError
from .intervals import IntervalOptima, best_intervals
from .maps import LabelMap
from .model import Model
from .parameters import CLASSES, CLUSTER_METHOD, LEVELS


def cluster(
    model: Model, k: int = CLASSES.default, method: str = CLUSTER_METHOD.default
) -> LabelMap:
    """Divide the intensities into `k` classes, labelled from dark to bright. Repeatable.

    "kmeans" is the exact optimum. "isd" starts from the exact best intervals under eq. 9 and then
    moves single bins while that lowers the cost, so its classes need not be intervals. Hot
    voxels and metal (`Model.outlying`) take no class from it: they join the outermost ones.

    Raises:
        InputError: if the model holds fewer distinct values than `k`.
    """
    k, method = int(CLASSES.check(k)), CLUSTER_METHOD.check(method)
    values, weights = _weighted_values(model, method)
    if k > len(values):
        raise InputError(
            f"{k} classes were asked for, but the image has only {len(values)} distinct values "
            "(or filled bins) in the mask."
        )
    if method == "kmeans":
        return label_map_of(model, least_squares_optima(model).groups(k))
    fitted = np.flatnonzero(~model.outlying[model.counts > 0])
    start, stop = (int(fitted[0]), int(fitted[-1]) + 1) if len(fitted) >= k else (0, len(values))
    groups = _pairwise_optima(model, start, stop).groups(k)
    _move_bins(values[start:stop] - float(model.quantile(0.5)), weights[start:stop], groups, k)
    return label_map_of(model, np.pad(groups, (start, len(values) - stop), "edge"))


def cluster_cost(model: Model, labels: LabelMap, method: str = CLUSTER_METHOD.default) -> float:
    """What `method` minimises: eq. 9, or the sum of squares about the class means."""
    values, weights = _weighted_values(model, CLUSTER_METHOD.check(method))
    groups = np.unique(labels.label_of(values), return_inverse=True)[1]
    total = np.bincount(groups, weights)
    means = np.bincount(groups, weights * values) / total
    scatter = np.bincount(groups, weights * (values - means[groups]) ** 2)
    return float(2 * total @ scatter if method == "isd" else scatter.sum())


@lru_cache(maxsize=8)
def least_squares_optima(model: Model) -> IntervalOptima:
    """Kept per model, so that a slider over k or levels only reads off the answer."""
    return best_intervals(*_weighted_values(model, "kmeans"), int(LEVELS.high or 0), pairwise=False)


@lru_cache(maxsize=8)
def _pairwise_optima(model: Model, start: int, stop: int) -> IntervalOptima:
    values, weights = (array[start:stop] for array in _weighted_values(model, "isd"))
    return best_intervals(values, weights, int(CLASSES.high or 0), pairwise=True)


def label_map_of(model: Model, groups: Array) -> LabelMap:
    """The map that gives each filled bin's group, numbered by mean intensity."""
    filled = np.flatnonzero(model.counts)
    counts = model.counts[filled]
    usual = model.centres[~model.outlying]
    values = model.centres[filled].clip(usual[0], usual[-1])
    means = np.bincount(groups, counts * values) / np.bincount(groups, counts)
    labels = np.argsort(np.argsort(means, kind="stable"))[groups] + 1
    changes = np.flatnonzero(np.diff(labels))
    # Empty bins between two classes are shared out evenly.
    cuts = model.edges[(filled[changes] + 1 + filled[changes + 1]) // 2]
    return LabelMap(cuts, labels[np.r_[0, changes + 1]], model.auto_mask)


def _weighted_values(model: Model, method: str) -> tuple[Floats, Floats]:
    filled = model.counts > 0
    counts = model.counts[filled].astype(float)
    return model.centres[filled], counts / model.sigma[filled] if method == "isd" else counts


@kernel
def _move_bins(values: Floats, weights: Floats, groups: Array, k: int) -> None:
    """Algorithm 1. A bin adds w·(W·v² − 2·v·S + Q) to a class with sums W, S, Q of w, wv, wv²."""
    moved = True
    while moved:
        moved = False
        sums, sizes = np.zeros((k, 3)), np.zeros(k, np.int64)
        for index in range(len(values)):
            sizes[groups[index]] += 1
            for power in range(3):
                sums[groups[index], power] += weights[index] * values[index] ** power
        for index in range(len(values)):
            value, own = values[index], groups[index]
            best = own
            least = (sums[own, 0] * value - 2 * sums[own, 1]) * value + sums[own, 2]
            for group in range(k if sizes[own] > 1 else 0):
                cost = (sums[group, 0] * value - 2 * sums[group, 1]) * value + sums[group, 2]
                if cost < least - 1e-9 * abs(least):
                    best, least = group, cost
            if best != own:
                groups[index], moved = best, True
                sizes[own] -= 1
                sizes[best] += 1
                for power in range(3):
                    sums[own, power] -= weights[index] * value**power
                    sums[best, power] += weights[index] * value**power
