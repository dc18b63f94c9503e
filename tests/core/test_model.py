import numpy as np
import pytest

from napari_hetero import core
from tests.core.references import body_in_air, nearest, tissues


def test_distance_is_equation_3():
    model = core.learn(tissues()[0])
    a, b = 100, 400
    sigma_a, sigma_b = (model.sigma[abs(model.centres - v).argmin()] for v in (a, b))
    assert core.distance(model, a, b) == pytest.approx((a - b) ** 2 / (sigma_a * sigma_b))
    assert core.distance(model, a, a + 5) > 5 * core.distance(model, b, b + 5)
    table = core.distance(model, np.uint8([[0], [200]]), [0, 200, np.nan])
    assert table[0, 0] == 0 and table[0, 1] == table[1, 0] and np.isnan(table[:, 2]).all()


def test_a_list_pools_the_voxels_of_its_images():
    images = [tissues(seed=1)[0], tissues((50, 60), seed=2)[0].astype(np.float32)]
    model = core.learn(images, None)
    values, size, _ = map(np.concatenate, zip(*map(nearest, images), strict=True))
    np.testing.assert_array_equal(model.counts, np.bincount(model.bin_of(values)))
    np.testing.assert_allclose(model.squares, np.bincount(model.bin_of(values), size**2))


@pytest.mark.parametrize("kind", ["whole", "continuous", "scaled", "mixed"])
@pytest.mark.parametrize("second", [{}, {"means": (-900, 150, 2500), "sds": (9, 6, 60)}])
def test_adding_models_is_like_learning_from_both(kind, second):
    rng = np.random.default_rng(0)
    a, b = tissues(seed=1)[0], tissues(seed=2, **second)[0]
    if kind == "scaled":
        a, b = a * 0.37 + 5, b * 0.37 + 5
    elif kind != "whole":
        b = b + rng.uniform(-0.5, 0.5, b.shape)
        a = a if kind == "mixed" else a + rng.uniform(-0.5, 0.5, a.shape)
    added, together = core.learn(a, None) + core.learn(b, None), core.learn([a, b], None)
    assert added.counts.sum() == added.isd.sum() == a.size + b.size
    assert added.squares.sum() == pytest.approx(together.squares.sum())
    values = np.r_[a.ravel(), b.ravel()]
    assert abs(np.bincount(added.bin_of(values)) - added.counts).sum() < 0.02 * len(values)
    curves = [core.contrast(model).apply(values) for model in (added, together)]
    assert abs(curves[0] - curves[1]).max() < 0.04 * np.ptp(values)
    labels = [core.cluster(model, 3).apply(values) for model in (added, together)]
    assert np.mean(labels[0] == labels[1]) > 0.98


def test_pooling_does_not_depend_on_order():
    models = [core.learn(tissues(means=(m, 2 * m, 5 * m), seed=m)[0]) for m in (50, 200, 900)]
    forward, backward = core.pool(models), core.pool(models[::-1])
    np.testing.assert_array_equal(forward.edges, backward.edges)
    np.testing.assert_allclose(forward.sigma, backward.sigma)
    with pytest.raises(core.InputError, match="no model"):
        core.pool([])


def test_quantiles_follow_the_voxels():
    image = tissues()[0]
    fractions = [0.01, 0.2, 0.5, 0.9]
    found = core.learn(image).quantile(fractions)
    np.testing.assert_allclose(found, np.quantile(image, fractions), atol=1)


def test_check_scale_accepts_other_scans_of_one_scale():
    scan, body = body_in_air()
    model = core.learn(scan)
    others = [body_in_air(seed=1)[0], scan[20], scan * 1.1 + 20, scan.clip(-1024, 200)]
    for other in [*others, scan[10:30, 8:30, 20:50], np.where(body, scan, -3024)]:
        core.check_scale(model, other)
        core.check_scale(model, core.learn(other))
        core.check_scale(core.learn(other), scan)


@pytest.mark.parametrize(
    "change",
    [lambda v: (v + 1100) / 2400, lambda v: v * 257.0, lambda v: v + 1100, lambda v: v + 32768.0],
)
def test_check_scale_refuses_another_scale(change):
    scan, _ = body_in_air()
    with pytest.raises(core.InputError, match="another intensity scale"):
        core.check_scale(core.learn(scan), change(scan))
