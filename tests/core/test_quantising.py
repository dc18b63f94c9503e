import itertools

import numpy as np
import pytest

from napari_hetero import core
from tests.core.references import body_in_air, tissues

METHODS = ["hcq", "uniform", "quantile", "optimal"]
SCAN = body_in_air()[0]
SMOOTH = np.random.default_rng(0).gamma(3, 2, (20, 40, 40)).astype(np.float32)


def test_hcq_is_average_linkage_on_equation_3():
    model = core.learn(SMOOTH, None, bins=30)
    values, sigma = (array[model.counts > 0] for array in (model.centres, model.sigma))
    distances = np.subtract.outer(values, values) ** 2 / np.outer(sigma, sigma)
    groups = [[index] for index in range(len(values))]
    while len(groups) >= 2:
        labels = core.quantise(model, len(groups)).labels.label_of(values)
        found = sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))
        assert found == sorted(map(sorted, groups))
        a, b = min(itertools.combinations(groups, 2), key=lambda g: distances[np.ix_(*g)].mean())
        groups = [group for group in groups if group not in (a, b)] + [a + b]


@pytest.mark.parametrize("image", [SCAN, SMOOTH], ids=["whole", "continuous"])
@pytest.mark.parametrize("levels", [2, 11, 64, 256])
def test_levels_labels_and_errors(image, levels):
    model, errors = core.learn(image, None), {}
    for method in METHODS:
        quantiser = core.quantise(model, levels, method)
        result, labels = quantiser.apply(image), quantiser.labels.apply(image)
        assert len(quantiser.values) == min(levels, np.count_nonzero(model.counts))
        assert (np.diff(quantiser.values) > 0).all() and labels.min() == 1
        np.testing.assert_array_equal(result, quantiser.values[labels - 1].astype(np.float32))
        errors[method] = np.mean((result - image.astype(float)) ** 2)
        assert core.expected_mse(model, quantiser) == pytest.approx(errors[method], rel=0.1)
    assert errors["optimal"] <= min(errors.values()) * 1.001


def test_uniform_levels_have_equal_widths():
    width = np.ptp(SMOOTH) / 8
    expected = SMOOTH.min() + width * (((SMOOTH - SMOOTH.min()) // width).clip(0, 7) + 0.5)
    result = core.quantise(core.learn(SMOOTH, None), 8, "uniform").apply(SMOOTH)
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_quantile_levels_have_equal_counts():
    labels = core.quantise(core.learn(SMOOTH, None), 10, "quantile").labels.apply(SMOOTH)
    np.testing.assert_allclose(np.bincount(labels.ravel())[1:], SMOOTH.size / 10, rtol=0.02)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gain", [1, 257, 0.37])
def test_enough_levels_change_nothing(method, gain):
    image = (tissues()[0] // 20) * float(gain)
    result = core.quantise(core.learn(image, None), 256, method).apply(image)
    np.testing.assert_allclose(result, image, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_nan_stays_nan(method):
    assert np.isnan(core.quantise(core.learn(SMOOTH), 5, method).apply([np.nan, 1])).tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize(
    "options", [{"levels": 1}, {"levels": 257}, {"levels": 2.5}, {"method": "x"}]
)
def test_bad_options(options):
    with pytest.raises(core.InputError, match=next(iter(options))):
        core.quantise(core.learn(SMOOTH), **options)
