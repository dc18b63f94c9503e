"""Ordinary files on which the literal method fails give nearly the results of a clean one."""

import numpy as np
import pytest

from napari_hetero import core
from tests.core.references import body_in_air, tissues

SCAN, BODY = body_in_air()
GREY = tissues((32, 60, 60), (50, 110, 190), (4, 8, 12))[0]
both_masks = pytest.mark.parametrize("mask", ["auto", None])


def assert_like_clean(image, clean, mask, *, to=lambda v: v, gain=1.0, sigma=0.2, classes=True):
    """Compare σ, curve and classes at the clean image's values, mapped by `to`."""
    model, expected = core.learn(image, mask), core.learn(clean, mask)
    inside = core.foreground(clean) if mask else np.ones(clean.shape, bool)
    values = clean[inside].astype(float)
    values = np.quantile(values, np.linspace(0.002, 0.998, 500), method="nearest")

    ratio = model.sigma_at(to(values)) / gain / expected.sigma_at(values)
    assert np.quantile(abs(np.log(ratio)), 0.9) < sigma and abs(np.median(ratio) - 1) < sigma / 3

    curve = core.contrast(model)
    found, wanted = curve.apply(to(values)), core.contrast(expected).apply(values)
    share, wanted_share = (
        np.ptp(found) / np.ptp(curve.outputs),
        np.ptp(wanted) / np.ptp(clean[inside]),
    )
    assert share > 0.85 * wanted_share
    shapes = [(outputs - outputs[0]) / np.ptp(outputs) for outputs in (found, wanted)]
    assert abs(shapes[0] - shapes[1]).max() < 0.05

    for k in ([3] if clean is GREY else [3, 4]) if classes else []:
        labels = core.cluster(model, k).label_of(to(values))
        assert np.mean(labels == core.cluster(expected, k).label_of(values)) > 0.9


@both_masks
@pytest.mark.parametrize("value", [0, -1024, -1500, -3024, 3071])
@pytest.mark.parametrize(
    "widths",
    [12, ((0, 0), (15, 15), (15, 15)), ((20, 0), (0, 0), (0, 0)), ((0, 0), (0, 0), (0, 9))],
)
def test_constant_padding(value, widths, mask):
    assert_like_clean(np.pad(SCAN, widths, constant_values=value), SCAN, mask, classes=bool(mask))


@both_masks
@pytest.mark.parametrize("value", [0, -1500])
def test_padding_around_tissue(value, mask):
    assert_like_clean(np.pad(GREY, 14, constant_values=value), GREY, mask, classes=bool(mask))


@both_masks
@pytest.mark.parametrize("ceiling", [700, 900])
def test_saturation(ceiling, mask):
    model = core.learn(SCAN.clip(None, ceiling), mask)
    curve = core.contrast(model)
    top, soft = (np.diff(curve.apply(v))[0] for v in ([ceiling - 5, ceiling], [0, 120]))
    assert top < 0.05 * np.ptp(curve.outputs) and soft > 0.3 * np.ptp(curve.outputs)
    assert model.sigma_at(ceiling) > model.sigma_at(30)


def test_empty_bins_get_no_output_range():
    model = core.learn(np.pad(SCAN, 5, constant_values=-3024), None)
    assert np.ptp(core.contrast(model).apply([-2900, -1200])) == 0
    assert np.ptp(core.contrast(model, trim=0).apply([250, 600])) == 0


@both_masks
def test_sparse_bins_make_no_cliffs(mask):
    image = SCAN.copy()
    rng = np.random.default_rng(0)
    image[18:22, 20:26, 30:36] = rng.integers(1200, 3000, (4, 6, 6))
    model = core.learn(image, mask)
    sparse = model.sigma[(model.centres > 1300) & (model.counts > 0)]
    assert abs(np.diff(np.log(sparse))).max() < np.log(2)
    assert_like_clean(image, SCAN, mask)


def test_air_takes_little_range_and_at_most_one_class():
    model = core.learn(SCAN)
    curve = core.contrast(model)
    assert np.ptp(curve.apply([-1100, -900])) < 0.1 * np.ptp(curve.outputs)
    assert len(np.unique(core.cluster(model, 8).label_of(np.arange(-1050, -950)))) == 1


@both_masks
@pytest.mark.parametrize("place", [(20, 25, 30), (0, 0, 0)])
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(30_000, "i2"), (32_767, "i2"), (-32_768, "i2"), (2**31 - 1, "i4"), (1e6, "f4"), (1e12, "f4"),
     (-3.4e38, "f4"), (1e100, "f8"), (-1.7e308, "f8")],
)  # fmt: skip
def test_one_hot_voxel(value, dtype, place, mask):
    image = SCAN.astype(dtype)
    image[place] = value
    assert_like_clean(image, SCAN, mask)


@both_masks
@pytest.mark.parametrize("sd", [0, 30, 800])
def test_metal(sd, mask):
    image = SCAN.copy()
    image[17:23, 22:27, 30:35] = np.random.default_rng(0).normal(28_000, sd, (6, 5, 5))
    assert_like_clean(image, SCAN, mask)


@both_masks
@pytest.mark.parametrize(
    ("gain", "offset", "dtype"),
    [(1, 0, "u1"), (257, 0, "u2"), (16, 3, "i2"), (0.37, -11.2, "f4"), (1 / 255, 0, "f4"),
     (1e-4, 0.1, "f8"), (2.7, 0, "i2"), (1.4, 0, "i2"), (65535 / 200 / 1.3, 0, "u2")],
)  # fmt: skip
def test_levels_with_gaps(gain, offset, dtype, mask):
    def to(values):
        return (values * float(gain) + offset).astype(dtype)

    assert_like_clean(to(GREY), GREY, mask, to=to, gain=gain)
    model = core.learn(to(GREY), mask)
    assert model.counts[
        (model.centres > to(np.array(100))) & (model.centres < to(np.array(120)))
    ].all()


@both_masks
def test_uneven_level_gaps_make_no_comb(mask):
    levels = np.cumsum(np.random.default_rng(0).uniform(0.6, 1.4, 256)).astype(np.float32)
    assert_like_clean(levels[GREY], GREY, mask, to=lambda v: levels[v.astype(int)], sigma=0.3)


@both_masks
@pytest.mark.parametrize("factors", [(2, 2, 2), (3, 1, 1), (1, 2, 2), (1, 1, 3), (1.5, 1, 2.4)])
def test_nearest_neighbour_upsampling(factors, mask):
    picks = [
        (np.arange(int(n * f)) / f).astype(int) for n, f in zip(SCAN.shape, factors, strict=True)
    ]
    assert_like_clean(SCAN[np.ix_(*picks)], SCAN, mask)


@both_masks
@pytest.mark.parametrize("every", [1, 2, 3, 5, 8])
def test_duplicated_slices(every, mask):
    image = SCAN.repeat(1 + (np.arange(len(SCAN)) % every == 0), axis=0)
    assert_like_clean(image, SCAN, mask)


@both_masks
def test_upsampled_slice_with_nan(mask):
    clean = tissues((200, 240))[0].astype(np.float32)
    clean[::9, ::7] = np.nan
    model, expected = core.learn(clean.repeat(2, 0).repeat(2, 1), mask), core.learn(clean, mask)
    np.testing.assert_allclose(model.sigma_at([100, 200]), expected.sigma_at([100, 200]), rtol=0.15)


@both_masks
@pytest.mark.parametrize("spread", ["sd", "mad", "iqr"])
def test_an_image_without_noise(spread, mask):
    image, labels = tissues(sds=(0, 0, 0))
    model = core.learn(image, mask, spread=spread)
    assert np.isfinite(model.sigma).all() and model.sigma.min() > 0
    assert (np.diff(core.contrast(model).apply([100, 200, 400])) > 30).all()
    np.testing.assert_array_equal(core.cluster(model, 3).apply(image), labels)
