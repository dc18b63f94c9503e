import itertools

import numpy as np
import pytest

from napari_hetero import core
from napari_hetero.core import clustering
from napari_hetero.core.intervals import best_intervals
from tests.core.references import body_in_air, tissues


def equation_9(values, weights, groups):
    same = groups[:, None] == groups
    return (same * np.outer(weights, weights) * np.subtract.outer(values, values) ** 2).sum()


def sum_of_squares(values, weights, groups):
    means = np.bincount(groups, weights * values) / np.bincount(groups, weights)
    return weights @ (values - means[groups]) ** 2


def random_points(seed, count):
    rng = np.random.default_rng(seed)
    return np.sort(rng.standard_t(2, count)), rng.lognormal(0, 2, count)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("cost", [equation_9, sum_of_squares])
def test_intervals_are_the_best_of_all(seed, cost):
    values, weights = random_points(seed, 10)
    optima = best_intervals(values, weights, 20, pairwise=cost is equation_9)
    for k in range(1, 11):
        partitions = itertools.combinations(range(1, 10), k - 1)
        least = min(cost(values, weights, np.digitize(range(10), p)) for p in partitions)
        assert cost(values, weights, optima.groups(k)) == pytest.approx(least)
        assert optima.costs[k - 1] == pytest.approx(least, abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("pairwise", [True, False])
def test_the_shortened_search_agrees_with_the_full_one(seed, pairwise):
    values, weights = random_points(seed, 60)
    cost = equation_9 if pairwise else sum_of_squares
    table = np.full((61, 61), np.inf)
    for start, stop in itertools.combinations(range(61), 2):
        table[start, stop] = cost(
            values[start:stop], weights[start:stop], np.zeros(stop - start, int)
        )
    best = table[0]
    for found in best_intervals(values, weights, 12, pairwise=pairwise).costs:
        assert found == pytest.approx(best[-1])
        best = (best[:, None] + table).min(0)


@pytest.mark.parametrize("seed", range(5))
def test_moving_bins_is_algorithm_1(seed):
    values, weights = random_points(seed, 25)
    expected = np.random.default_rng(seed).permutation(np.arange(25) % 4)
    found = expected.copy()
    clustering._move_bins(values, weights, found, 4)
    before = None
    while not np.array_equal(before, expected):
        before = expected.copy()
        for index in range(25):
            trials = [np.where(np.arange(25) == index, group, expected) for group in range(4)]
            expected = min([expected, *trials], key=lambda g: equation_9(values, weights, g))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("k", [2, 4, 8, 32])
def test_no_partition_into_intervals_beats_isd(k):
    model = core.learn(body_in_air()[0])
    filled = model.counts > 0
    values, weights = model.centres[filled], (model.counts / model.sigma)[filled]
    labels = core.cluster(model, k)
    cost = equation_9(values, weights, labels.label_of(values))
    assert core.cluster_cost(model, labels) == pytest.approx(cost)
    assert cost <= best_intervals(values, weights, k, pairwise=True).costs[-1] * (1 + 1e-9)
    assert labels.count == k


@pytest.mark.parametrize("method", ["isd", "kmeans"])
def test_separate_tissues_are_recovered_dark_to_bright(method):
    image, truth = tissues(sds=(4, 8, 15))
    labels = core.cluster(core.learn(image), 3, method).apply(image)
    assert labels.dtype == np.uint8
    np.testing.assert_array_equal(labels, truth)


def test_isd_beats_kmeans_when_spreads_differ():
    image, truth = tissues(means=(100, 130, 400), sds=(3, 4, 70))
    model = core.learn(image)
    isd, kmeans = (
        np.mean(core.cluster(model, 3, m).apply(image) == truth) for m in ("isd", "kmeans")
    )
    assert isd > 0.95 > 0.7 > kmeans


def test_labels_are_zero_outside_the_mask_and_at_nan():
    image, body = body_in_air()
    image = image.astype(np.float32)
    image[20, 36, 20] = np.nan
    labels, finite = core.cluster(core.learn(image)), np.isfinite(image)
    np.testing.assert_array_equal(labels.apply(image) > 0, core.foreground(image))
    np.testing.assert_array_equal(labels.apply(image, mask=body) > 0, body & finite)
    np.testing.assert_array_equal(labels.apply(image, mask=None) > 0, finite)
    np.testing.assert_array_equal(core.cluster(core.learn(image, None)).apply(image) > 0, finite)


def test_more_classes_than_values_names_the_cause():
    model = core.learn(np.random.default_rng(0).integers(0, 3, (30, 30)))
    assert core.cluster(model, 3).count == 3
    with pytest.raises(core.InputError, match="only 3 distinct values"):
        core.cluster(model, 4)


def test_editing_a_label_map():
    labels = core.LabelMap([10, 20, 30], [1, 2, 3, 2])
    assert labels.intervals(2) == [(10, 20), (30, np.inf)]
    assert labels.move_cut(0, 15).label_of([12, 15]).tolist() == [1, 2]
    merged = labels.merge([2, 3])
    assert (merged.cuts.tolist(), merged.labels.tolist()) == ([10], [1, 2])
    with pytest.raises(core.InputError, match="rising order"):
        labels.move_cut(0, 25)
