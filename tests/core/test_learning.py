import tracemalloc

import numpy as np
import pytest

from napari_hetero import core
from napari_hetero.core.neighbours import tally
from tests.core.references import (
    assert_literal,
    assert_same_model,
    body_in_air,
    nearest,
    radius,
    tissues,
)  # fmt: skip

DTYPES = ["?", "u1", "i1", "u2", "i2", ">i2", "i4", "u4", "i8", "u8", "f2", "f4", ">f4", "f8", "g"]


def noise(shape, dtype="i2", seed=0):
    values = np.random.default_rng(seed).normal(60, 12, shape).clip(0, 127)
    return values > 60 if dtype == "?" else values.astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(70, 53), (9, 21, 34)])
def test_every_dtype_matches_the_equations(shape, dtype):
    image = noise(shape, dtype)
    mask = np.random.default_rng(1).random(shape) < 0.6
    assert_literal(core.learn(image, None), image)
    assert_literal(core.learn(image, mask), image, mask)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize(
    "shape",
    [(3,), (500,), (2, 2), (1, 40), (40, 1), (1, 1, 9), (1, 20, 16), (20, 1, 15), (20, 17, 1),
     (2, 2, 2), (3, 3, 5000), (3, 2500, 31)],
)  # fmt: skip
def test_tiny_and_thin_shapes(shape, dtype):
    image = noise(shape, dtype)
    assert_literal(core.learn(image, None), image)


@pytest.mark.parametrize(
    "view",
    [np.asfortranarray, np.flip, lambda a: a.transpose(1, 2, 0), lambda a: a[::2, ::-1, 1::3]],
)
def test_memory_layout_does_not_matter(view):
    image, body = map(view, body_in_air())
    for mask in None, "auto", body, np.ascontiguousarray(body):
        assert_same_model(core.learn(image, mask), core.learn(np.ascontiguousarray(image), mask))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4"])
@pytest.mark.parametrize("ends", [(0, 0), (0, 1)])
def test_integers_over_their_whole_range_do_not_wrap(dtype, ends):
    limits = np.iinfo(dtype)
    image = np.random.default_rng(0).integers(limits.min, limits.max - 1, (6, 20, 20), dtype)
    image[0, 0, :2] = limits.min + ends[0], limits.max - ends[1]
    assert_literal(core.learn(image, None), image)


def test_squares_too_large_to_pack_are_still_exact():
    image = np.where(np.indices((20, 40, 40)).sum(0) % 2, 30_000, -30_000).astype(np.int16)
    assert_literal(core.learn(image, None), image)


def test_a_block_larger_than_one_table_is_split(monkeypatch):
    image = noise((7, 5, 12, 14))
    monkeypatch.setattr(tally, "MOST_VOXELS", 50)
    assert_literal(core.learn(image, None), image, axes=(1, 2, 3))


@pytest.mark.parametrize(
    ("gain", "offset", "dtype"),
    [(1e-6, 0, "f4"), (1e-38, 0, "f4"), (1e33, 0, "f4"), (1, 1e6, "f4"), (1e-3, 1e9, "f8"),
     (1e100, 0, "f8"), (1e-100, 0, "f8"), (1, -(2**40), "i8")],
)  # fmt: skip
def test_any_scale_and_offset(gain, offset, dtype):
    image = (noise((10, 30, 30), "f8") * gain + offset).astype(dtype)
    model = core.learn(image)
    assert_literal(model, image)
    assert np.count_nonzero(model.counts) > 50
    assert len(np.unique(core.cluster(model, 4).apply(image))) == 4


def test_nan_and_infinity_are_nobodys_neighbour():
    image = noise((10, 30, 30), "f4")
    image.flat[::7], image.flat[::11], image.flat[::13] = np.nan, np.inf, -np.inf
    image.flat[::17] = -np.nan
    assert_literal(core.learn(image, None), image)
    assert_literal(core.learn(image), image)


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("bins", [2, 7, 200, 1000])
def test_given_bins_are_equal_and_span_the_data(dtype, bins):
    image = np.random.default_rng(0).uniform(0, 2500, (12, 40, 40)).astype(dtype)
    model = core.learn(image, None, bins=bins)
    assert len(model.centres) == bins
    np.testing.assert_allclose(np.diff(model.edges), 2500 / bins, rtol=1e-3)
    assert_literal(model, image)


def test_more_bins_than_levels_gives_one_a_level():
    image = noise((10, 30, 30), "u1") // 8
    model = core.learn(image, None, bins=1000)
    np.testing.assert_array_equal(model.centres, np.arange(image.min(), image.max() + 1))


def test_well_filled_bins_keep_their_own_sigma():
    model = core.learn(tissues()[0], None)
    filled = model.counts >= 64
    np.testing.assert_allclose(model.sigma[filled], model.raw_sigma[filled])


@pytest.mark.parametrize("spread", ["mad", "iqr"])
def test_robust_spreads(spread):
    image = np.random.default_rng(0).normal(0, 40, (40, 64, 64))
    model = core.learn(image, None, bins=12, spread=spread)
    values, size, above = nearest(image)
    for row in np.flatnonzero(model.counts > 2000):
        signed = (size * (2 * above - 1))[model.bin_of(values) == row]
        low, high = np.quantile(signed, [0.25, 0.75])
        expected = (high - low) / 1.349 if spread == "iqr" else 1.4826 * np.median(abs(signed))
        assert model.sigma[row] == pytest.approx(expected, rel=0.03)


def test_time_and_colour_hold_no_neighbours():
    series, colour = noise((5, 6, 12, 14)), noise((6, 12, 14, 3))
    assert_literal(core.learn(series, None), series, axes=(1, 2, 3))
    assert_literal(core.learn(colour, None), colour, axes=(0, 1, 2))
    assert_literal(core.learn(colour[0], None, channel_axis=-1), colour[0], axes=(0, 1))
    mask = radius((6, 12, 14)) < 1
    assert_literal(core.learn(series, mask), series, np.broadcast_to(mask, series.shape), (1, 2, 3))


def test_a_trailing_axis_of_length_one_changes_nothing():
    image, _ = body_in_air()
    assert_same_model(core.learn(image[..., None]), core.learn(image))


def test_a_mask_may_be_labels_or_floats():
    image, labels = tissues()
    expected = core.learn(image, labels > 1)
    for mask in labels - 1, np.where(labels > 1, 0.5, np.nan), (labels > 1).tolist():
        assert_same_model(core.learn(image, mask), expected)


def test_the_default_mask_is_the_foreground():
    image, _ = body_in_air()
    assert_literal(core.learn(image), image, core.foreground(image))


def test_a_small_mask_in_a_large_image_is_not_missed():
    image, mask = noise((20, 400, 400)), np.zeros((20, 400, 400), bool)
    mask[3:9, 3:6, 3:6] = True
    assert_literal(core.learn(image, mask), image, mask)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((9, 9), 7), {}, "image is constant \\(all 7\\)"),
        (np.full((9, 9), np.nan), {}, "no finite value"),
        (np.eye(9), {"mask": np.zeros((9, 9))}, "mask is empty"),
        (np.eye(9), {"mask": np.eye(9)}, "constant inside the mask"),
        (np.eye(9), {"mask": np.ones((9, 8))}, "shape"),
        (np.eye(9), {"mask": "all"}, "mask must be"),
        (np.arange(81).reshape(9, 9), {"mask": np.eye(9)}, "neighbour"),
        (np.eye(9) * 1j, {}, "real numbers"),
        (np.zeros((0, 9)), {}, "not an image"),
        (np.eye(9), {"bins": -3}, "bins"),
        (np.eye(9), {"bins": 1}, "bins"),
        (np.eye(9), {"spread": "range"}, "spread"),
        (np.eye(9), {"channel_axis": 2}, "no axis"),
        ([], {}, "no image"),
        ([np.eye(9)] * 2, {"mask": [None]}, "2 images but 1 masks"),
    ],
)
def test_bad_input_names_the_cause(image, options, message):
    with pytest.raises(core.InputError, match=message):
        core.learn(image, **options)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_threads_change_nothing(dtype):
    image = body_in_air((50, 160, 170))[0].astype(dtype)
    with core.threads(1):
        model, labels = core.learn(image), core.cluster(core.learn(image)).apply(image)
    with core.threads(5):
        assert_same_model(core.learn(image), model)
        np.testing.assert_array_equal(core.cluster(model).apply(image), labels)


def test_inputs_are_never_changed():
    image, mask = body_in_air()
    image = image.astype(np.float32)
    image[0, 0, 0] = np.nan
    image.flags.writeable = mask.flags.writeable = False
    before = image.copy()
    model = core.learn(image, mask)
    core.foreground(image)
    core.contrast(model).apply(image)
    core.quantise(model).apply(image)
    core.take_census(image, core.cluster(model), mask=mask, reference=mask)
    np.testing.assert_array_equal(image, before)
    assert not model.sigma.flags.writeable


def test_extra_memory_does_not_grow_with_the_volume():
    image = np.tile(noise((10, 512, 512)), (20, 1, 1))
    core.learn(image[:2], None)
    tracemalloc.start()
    with core.threads(2):
        core.learn(image, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 4
