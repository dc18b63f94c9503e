import numpy as np
import pytest

from napari_hetero import core
from napari_hetero.core.lookup import Piecewise
from tests.core.references import body_in_air, tissues

IMAGE = tissues()[0]


@pytest.fixture(scope="module")
def model():
    return core.learn(IMAGE)


def test_without_trimming_it_is_equation_4():
    image = np.random.default_rng(0).gamma(9, 30, (30, 50, 50)).clip(120, 500)
    image += np.random.default_rng(1).uniform(0, 9, image.shape)
    model = core.learn(image, None, bins=40)
    running = np.r_[0, np.cumsum(1 / model.sigma)]
    expected = np.interp(image, model.edges, image.min() + np.ptp(image) * running / running[-1])
    np.testing.assert_allclose(core.contrast(model, trim=0).apply(image), expected, rtol=1e-9)


def test_narrow_tissue_is_stretched_most(model):
    slopes = [np.ptp(core.contrast(model).apply([v - 3, v + 3])) for v in (100, 200, 400)]
    assert slopes[0] > 1.8 * slopes[1] > 1.8**2 * slopes[2]


@pytest.mark.parametrize("strength", [0, 0.3, 1])
@pytest.mark.parametrize("curve", ["isv", "equalise", "soft"])
def test_curves_never_fall_and_span_the_range(model, curve, strength):
    fitted = core.contrast(model, strength, curve=curve)
    around = [np.nextafter(fitted.inputs, end) for end in (-np.inf, np.inf)]
    values = np.sort(np.concatenate([np.linspace(-300, 600, 5000), fitted.inputs, *around]))
    assert (np.diff(fitted.apply(values)) >= 0).all()
    if curve != "soft":
        result = fitted.apply(IMAGE)
        assert (result.min(), result.max()) == (IMAGE.min(), IMAGE.max())


def test_there_is_no_banding():
    image = IMAGE + np.random.default_rng(0).uniform(0, 1, IMAGE.shape)
    result = core.contrast(core.learn(image, bins=20)).apply(image)
    assert len(np.unique(result)) == len(np.unique(image))


def test_strength_blends_with_the_identity(model):
    none, half, full = (core.contrast(model, strength).apply(IMAGE) for strength in (0, 0.5, 1))
    np.testing.assert_array_equal(none, IMAGE)
    np.testing.assert_allclose(half, (none + full) / 2, rtol=1e-6)


def test_equalising_flattens_the_histogram(model):
    result = core.contrast(model, curve="equalise").apply(IMAGE)
    np.testing.assert_allclose(np.histogram(result, 4)[0], IMAGE.size / 4, rtol=0.1)


def test_a_window_is_a_clipped_line():
    scan = body_in_air()[0]
    result = core.contrast(core.learn(scan, None), curve="brain").apply(scan)
    np.testing.assert_allclose(
        result, np.interp(scan, [0, 80], [scan.min(), scan.max()]), atol=1e-3
    )
    with pytest.raises(core.InputError, match="no values in the CT brain window"):
        core.contrast(core.learn(IMAGE + 500), curve="brain")


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i2", "i4", "u8", "f2", ">f4", "f8"])
def test_every_dtype_and_layout_is_mapped_alike(model, dtype):
    curve = core.contrast(model)
    image = IMAGE.clip(0, 127).astype(dtype)
    for view in image, image.T, image[::-1, ::2].transpose(1, 0, 2), image[0, 0], image[0, 0, 0]:
        expected = np.interp(view.astype(float), curve.inputs, curve.outputs)
        np.testing.assert_allclose(curve.apply(view), expected, rtol=1e-6)


def test_nan_stays_nan_and_infinity_goes_to_the_ends(model):
    result = core.contrast(model).apply(np.float32([np.nan, -np.inf, np.inf]))
    np.testing.assert_array_equal(result, [np.nan, IMAGE.min(), IMAGE.max()])


def test_integer_results_round_and_clip(model):
    curve = core.contrast(model)
    expected = np.rint(curve.apply(IMAGE, dtype=float)).clip(0, 255)
    np.testing.assert_array_equal(curve.apply(IMAGE, dtype=np.uint8), expected)
    with pytest.raises(core.InputError, match="NaN"):
        curve.apply(IMAGE / 2, dtype=np.uint8)


@pytest.mark.parametrize("options", [{"strength": 1.5}, {"strength": np.nan}, {"curve": "log"}])
def test_bad_options(model, options):
    with pytest.raises(core.InputError, match=next(iter(options))):
        core.contrast(model, **options)


@pytest.mark.parametrize("count", [0, 1, 2, 50, 3000])
@pytest.mark.parametrize("power", [1, 9])
def test_piecewise_finds_the_interval_that_searchsorted_finds(count, power):
    rng = np.random.default_rng(count)
    cuts = np.sort(rng.normal(size=count) ** power) * 100
    function = Piecewise(cuts, np.arange(count + 1.0), None, -1)
    values = np.r_[cuts, np.nextafter(cuts, -np.inf), rng.normal(0, 200, 999), np.inf, -np.inf]
    for typed in values, values.astype(np.float32), np.arange(-(2**15), 2**15, dtype=np.int16):
        expected = np.searchsorted(cuts, typed.astype(float), side="right")
        np.testing.assert_array_equal(function(typed, np.uint16), expected)
    assert function(np.array([np.nan]), float) == -1
