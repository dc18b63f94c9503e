"""Four quantisers: HCQ (eqs 3 and 5 of Joris et al., 2018), uniform, quantile and least squares."""

from functools import lru_cache

import numpy as np

from .arrays import Array, Floats
from .clustering import label_map_of, least_squares_optima
from .maps import LabelMap, Quantiser
from .model import Model, distance
from .parameters import LEVELS, QUANTISE_METHOD


def quantise(
    model: Model, levels: int = LEVELS.default, method: str = QUANTISE_METHOD.default
) -> Quantiser:
    """Reduce the intensities to `levels` values, or to as many as there are if that is fewer.

    `.apply(image)` gives the quantised image and `.labels.apply(image)` the level numbers.
    """
    levels, method = int(LEVELS.check(levels)), QUANTISE_METHOD.check(method)
    filled = int(np.count_nonzero(model.counts))
    if method == "hcq":
        labels = label_map_of(model, _hcq_groups(model, min(levels, filled)))
    elif method == "optimal":
        labels = label_map_of(model, least_squares_optima(model).groups(min(levels, filled)))
    else:
        cuts = _simple_cuts(model, levels, method)
        labels = LabelMap(cuts, np.arange(len(cuts) + 1) + 1, model.auto_mask)
    return quantiser_for(model, labels, method)


def quantiser_for(
    model: Model, labels: LabelMap, method: str = QUANTISE_METHOD.default
) -> Quantiser:
    """Give each label its value: the mean for "optimal", else the centre of its range."""
    ends = np.r_[model.lowest, labels.cuts, model.highest].clip(model.lowest, model.highest)
    lows, highs = ends[:-1], ends[1:]
    # The range runs between the outermost grey levels; uniform levels stay evenly spaced instead.
    if model.step and (method != "uniform" or np.diff(ends).max() < 1.001 * model.step):
        lows = _on_levels(model, np.ceil((lows - model.lowest) / model.step - 0.01))
        highs = _on_levels(model, np.floor((highs - model.lowest) / model.step + 0.01))
    low, high = np.full(labels.count, np.inf), np.full(labels.count, -np.inf)
    np.minimum.at(low, labels.labels - 1, lows)
    np.maximum.at(high, labels.labels - 1, highs)
    values = (low + high) / 2

    owner = labels.label_of(model.centres) - 1
    counts = np.bincount(owner, model.counts, labels.count)
    means = np.bincount(owner, model.counts * model.centres, labels.count) / counts.clip(1)
    # A range means little for a level that is one bin in a gap, or in several pieces.
    lone = np.bincount(owner, model.counts > 0, labels.count) == 1
    scattered = np.bincount(labels.labels - 1) > 1
    use_mean = (method == "optimal") | ((method == "hcq") & (lone | scattered))
    return Quantiser(labels, np.where(use_mean & (counts > 0), means, values))


def expected_mse(model: Model, quantiser: Quantiser) -> float:
    """The mean squared error that the histogram implies, with values spread evenly in each bin."""
    cuts = quantiser.labels.cuts
    points = np.union1d(model.edges, cuts[(cuts > model.edges[0]) & (cuts < model.edges[-1])])
    widths, middles = np.diff(points), (points[1:] + points[:-1]) / 2
    bins = model.bin_of(middles)
    bin_widths = np.diff(model.edges)[bins]
    single_level = bin_widths < 1.5 * model.step
    values = np.where(single_level, model.centres[bins], middles)
    within = np.where(single_level, 0, (widths**2 - model.step**2).clip(0) / 12)
    errors = (values - quantiser.values[quantiser.labels.label_of(values) - 1]) ** 2 + within
    return float(np.average(errors, weights=model.counts[bins] * widths / bin_widths))


def _simple_cuts(model: Model, levels: int, method: str) -> Floats:
    grey_levels = round((model.highest - model.lowest) / model.step) + 1 if model.step else np.inf
    if levels >= grey_levels:
        return _on_levels(model, np.arange(grey_levels - 1) + 0.5)
    if method == "uniform":
        return np.linspace(model.lowest, model.highest, levels + 1)[1:-1]
    cuts = model.quantile(np.arange(1, levels) / levels)
    if not model.step:
        return cuts
    # Cuts go between grey levels, and are pushed apart where one level holds several quantiles.
    spacing = np.arange(levels - 1)
    below = np.floor((cuts - model.lowest) / model.step) - spacing
    below = np.maximum.accumulate(below).clip(0, grey_levels - levels) + spacing
    return _on_levels(model, below + 0.5)


def _on_levels(model: Model, numbers: Floats) -> Floats:
    return model.lowest + numbers * model.step


def _hcq_groups(model: Model, levels: int) -> Array:
    order, joins = _dendrogram(model)
    begins = np.zeros(len(order), np.int64)
    begins[joins[len(joins) + 1 - levels :]] = 1
    return np.cumsum(begins)[np.argsort(order)]


@lru_cache(maxsize=8)
def _dendrogram(model: Model) -> tuple[Array, Array]:
    """The filled bins in leaf order, and where in that order each merge joins two runs."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    values = model.centres[model.counts > 0]
    if len(values) < 2:
        return np.zeros(1, int), np.zeros(0, int)
    tree = linkage(squareform(distance(model, values[:, None], values), checks=False), "average")
    order = leaves_list(tree)
    first_leaf = np.argsort(order).tolist()
    joins = []
    for left, right in tree[:, :2].astype(int).tolist():
        first_leaf.append(first_leaf[left])
        joins.append(first_leaf[right])
    return order, np.array(joins)
