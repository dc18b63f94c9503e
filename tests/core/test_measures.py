import itertools

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.segmentation import find_boundaries

from napari_hetero import core


@pytest.fixture
def scene():
    """A noisy image, a coarse copy of it, and the tissues it was made from."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(13, 22, 19)), 2)
    tissues = np.digitize(field, np.quantile(field, [0.2, 0.5, 0.8]))
    image = 30 * tissues + rng.normal(size=field.shape) * (4 + 6 * tissues)
    return image, np.round(image / 16) * 16, tissues


def test_mse_is_equation_6_over_finite_voxels_in_the_mask(scene):
    image, result, tissues = scene
    image[3], result[5] = np.nan, np.nan
    assert core.mse(image, result) == pytest.approx(np.nanmean((image - result) ** 2))
    expected = np.nanmean(((image - result) ** 2)[tissues > 0])
    assert core.mse(image, result, mask=tissues) == pytest.approx(expected)


def test_mse_does_not_wrap_integers():
    assert core.mse(np.zeros((2, 2), np.uint8), np.full((2, 2), 255, np.uint8)) == 255**2


@pytest.mark.parametrize("step", [1, -3, 100_000, 2.0])
def test_tissue_nmse_is_equation_7(scene, step):
    image, result, tissues = scene
    expected = {
        t * step: ((image - result)[tissues == t] ** 2).mean() / image[tissues == t].std()
        for t in (1, 2, 3)
    }
    assert core.tissue_nmse(image, result, tissues * step) == pytest.approx(expected)
    spread = core.nmse_spread(image, result, tissues * step)
    assert spread == pytest.approx(np.std(list(expected.values())))


def test_empty_and_constant_tissues_have_no_nmse():
    errors = core.nmse_from_sums([0, 1, 8], [0, 3, 2], [0, 0.3, 4], [0, 0.03, 16])
    np.testing.assert_array_equal(errors, [np.nan, np.nan, 2])


@pytest.mark.parametrize("seed", range(5))
def test_dice_finds_the_best_of_all_matchings(seed):
    labels, reference = np.random.default_rng(seed).integers(0, [[5], [4]], (2, 60))

    def score(label, tissue):
        a, b = labels == label, reference == tissue
        return 2 * (a & b).sum() / (a.sum() + b.sum())

    best = max(sum(map(score, p, (1, 2, 3))) for p in itertools.permutations(range(1, 5), 3))
    matches = core.dice(labels, reference)
    assert sum(value for _, value in matches.values()) == pytest.approx(best)
    assert all(value == score(label, tissue) for tissue, (label, value) in matches.items())


def test_dice_keeps_label_values_and_reports_the_unmatched():
    matches = core.dice(np.array([0, 7, 7, 7, 7]), np.array([np.nan, 5000, 5000, 5000, 2]))
    assert matches == {2: (0, 0.0), 5000: (7, 6 / 7)}
    assert core.dice(np.zeros(3, int), np.ones(3, int)) == {1: (0, 0.0)}
    assert core.dice_from_overlap([[9, 0, 0], [0, 0, 4]]) == {2: (1, 1.0)}


@pytest.mark.parametrize("shape", [(9, 11), (70, 90, 100)])
@pytest.mark.parametrize(("operator", "gain"), [("sobel", 4), ("prewitt", 3), ("central", 1)])
def test_gradients_match_scipy(shape, operator, gain):
    image = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    spacing = (2.5, 1.0, 0.5)[: image.ndim]

    def central(values, axis, mode):
        return ndimage.correlate1d(values, [-1, 0, 1], axis, mode=mode)

    derivative = getattr(ndimage, operator, central)
    slopes = [derivative(image * 1.0, a, mode="nearest") / s for a, s in enumerate(spacing)]
    with core.threads(2):
        found = core.gradient_magnitude(image, operator=operator, spacing=spacing)
    assert found.dtype == np.float32
    expected = np.linalg.norm(slopes, axis=0) / (2 * gain ** (image.ndim - 1))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_edge_area_is_the_mann_whitney_statistic(scene):
    image, _, tissues = scene
    image[4, 5, 6] = np.nan
    slope = core.gradient_magnitude(image)
    assert np.isnan(slope).sum() == 27
    used, edges = np.isfinite(slope) & (tissues > 0), find_boundaries(tissues, mode="thick")
    true, false = slope[used & edges], slope[used & ~edges]
    roc = core.edge_roc(image, tissues, mask=tissues > 0)
    wins = stats.mannwhitneyu(true, false).statistic
    assert roc.area == pytest.approx(wins / true.size / false.size, abs=1e-4)
    assert roc.true_positive_rate[99] == pytest.approx((true >= roc.thresholds[99]).mean())
    assert roc.false_positive_rate[[0, -1]].tolist() == [0, 1]


@pytest.mark.parametrize("chunks", [(1, 22, 19), (5, 7, 18)])
def test_chunking_changes_nothing(scene, chunks, monkeypatch):
    monkeypatch.setattr("napari_hetero.core.blocks.LAZY_BLOCK_BYTES", 8000)
    image, result, tissues = scene
    lazy_image, lazy_result, lazy_tissues = (da.from_array(a, chunks) for a in scene)
    assert core.mse(lazy_image, result) == pytest.approx(core.mse(image, result))
    errors = core.tissue_nmse(image, lazy_result, lazy_tissues)
    assert errors == pytest.approx(core.tissue_nmse(*scene))
    assert core.dice(lazy_result, tissues) == core.dice(result, tissues)
    assert core.edge_roc(lazy_image, tissues).area == core.edge_roc(image, tissues).area
    slope = core.gradient_magnitude(lazy_image)
    assert isinstance(slope, da.Array)
    np.testing.assert_array_equal(slope, core.gradient_magnitude(image))


ONES = np.ones((4, 4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: core.mse(ONES, ONES[1:]), "shape of the result"),
        (lambda: core.mse(ONES, ONES, mask=ONES < 0), "no finite voxels"),
        (lambda: core.dice(ONES / 2, ONES), "whole numbers"),
        (lambda: core.nmse_spread(ONES, ONES, ONES), "more than one intensity"),
        (lambda: core.gradient_magnitude(ONES[0]), "2-D or 3-D"),
        (lambda: core.gradient_magnitude(ONES, operator="canny"), "one of sobel"),
        (lambda: core.gradient_magnitude(ONES, spacing=(1, 0)), "positive"),
        (lambda: core.edge_roc(ONES, ONES), "some voxels as edges"),
    ],
)
def test_bad_input_names_the_cause(call, words):
    with pytest.raises(core.InputError, match=words):
        call()
