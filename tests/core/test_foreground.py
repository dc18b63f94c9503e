import numpy as np
import pytest
from scipy import ndimage

from napari_hetero import core
from napari_hetero.core import morphology
from tests.core.references import body_in_air, radius, tissues

SHAPES = [(48, 96, 96), (16, 32, 32), (6, 128, 128), (110, 200, 120), (256, 256), (48, 40)]


def noisy(means, sd, seed=0):
    return np.random.default_rng(seed).normal(means, sd).astype(np.float32)


def ct(shape, semi_axes=0.75, centre=0.0, air_sd=10):
    """Fat around soft tissue, with two lungs and a pocket of air."""
    r, across = radius(shape, semi_axes, centre), np.eye(len(shape))[-1]
    semi_axes = np.asarray(semi_axes)
    means = np.select([r < 0.8, r < 1], [40, -100], -1000)
    for offset, size, value in (0.42, 0.3, -820), (-0.42, 0.3, -820), (0, 0.1, -1000):
        means[radius(shape, size * semi_axes, centre + offset * semi_axes * across) < 1] = value
    return noisy(means, np.where(r < 1, 15, air_sd)), r < 1


def padded(shape, value=-3024):
    image, body = ct(shape)
    image[..., radius(shape[-2:], 1.0) > 1] = value
    return image, body


def mr(shape, sd=8):
    """Bright scalp, dark skull and brain in Rayleigh noise."""
    r = radius(shape)
    means = np.select([r < 0.2, r < 0.5, r < 0.75, r < 0.85, r < 1], [40, 150, 110, 15, 200])
    return np.hypot(noisy(means, sd), noisy(0 * means, sd, 1)), r < 1


def dark_rim(shape, sd=5, rim=60):
    r = radius(shape)
    return noisy(np.select([r < 0.5, r < 0.8, r < 1], [400, 200, rim]), sd), r < 1


def stripped(shape):
    image, body = dark_rim(shape)
    return image * body, body


def several(shape, values=(200, 120, 300)):
    centres = [(-0.4, -0.4, -0.5), (0.3, 0.4, 0.4), (0.1, -0.5, 0.5)]
    parts = [
        radius(shape, s, c[-len(shape) :]) < 1
        for s, c in zip((0.4, 0.35, 0.15), centres, strict=True)
    ]
    return noisy(np.select(parts, values, 10), 5), np.any(parts, axis=0)


def on_glass(shape):
    r = radius(shape)
    return noisy(np.select([r < 0.5, r < 1], [80, 160], 235), np.where(r < 1, 12, 2)), r < 1


def with_nan(shape):
    image, body = ct(shape)
    return np.where(radius(shape[-2:], 1.0) > 1, np.nan, image), body


SPECIMENS = {
    "ct": ct,
    "constant air": lambda shape: ct(shape, air_sd=0),
    "very noisy air": lambda shape: ct(shape, air_sd=60),
    "air clipped at -1000": lambda shape: (ct(shape)[0].clip(-1000), ct(shape)[1]),
    "padded": padded,
    "padded with 0": lambda shape: padded(shape, 0),
    "padded with -1024": lambda shape: padded(shape, -1024),
    "padded with NaN": with_nan,
    "cut by both ends": lambda shape: ct(shape, (9, 0.75, 0.75)[-len(shape) :]),
    "cut by one side": lambda shape: ct(shape, 0.7, np.array((0, 0.45, 0)[-len(shape) :])),
    "filling the field": lambda shape: ct(shape, 1.05),
    "small": lambda shape: ct(shape, 0.3),
    "mr": mr,
    "noisy mr": lambda shape: mr(shape, 18),
    "dark rim": dark_rim,
    "stripped": stripped,
    "several": several,
    "several, one faint": lambda shape: several(shape, (1000, 120, 900)),
    "on glass": on_glass,
}


def assert_finds(image, body):
    found = core.foreground(image)
    assert found.dtype == bool and found.shape == image.shape
    lost, gained = (body & ~found).sum() / body.sum(), (found & ~body).sum() / (~body).sum()
    assert lost < 0.01 and gained < 0.05, (lost, gained)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", SPECIMENS)
def test_specimens(name, shape):
    assert_finds(*SPECIMENS[name](shape))


@pytest.mark.parametrize("name", ["padded", "mr", "stripped", "cut by both ends"])
def test_axis_order_scale_and_offset_do_not_matter(name):
    image, body = SPECIMENS[name]((30, 64, 72))
    assert_finds(image.transpose(2, 0, 1), body.transpose(2, 0, 1))
    assert_finds(image[::-1, ::-1].T, body[::-1, ::-1].T)
    assert_finds(image * 1e-4, body)
    assert_finds(image.astype(np.int32) * 257, body)
    if name != "stripped":  # only a padding of 0 tells a thick dark shell from air
        assert_finds((image + 4000).astype(np.uint16), body)


def blobs(shape, shares, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4)
    labels = np.digitize(field, np.quantile(field, np.cumsum(shares)[:-1]))
    return noisy(np.take([40, 200, 300, 500], labels), np.take([3, 8, 12, 20], labels))


def bands(shape, shares, sd=5):
    labels = np.digitize(np.linspace(0, 1, shape[-1]), np.cumsum(shares)[:-1])
    return noisy(np.broadcast_to(np.take([20, 200, 300, 500], labels), shape), sd)


WITHOUT_BACKGROUND = {
    "noise": lambda shape: noisy(np.zeros(shape), 20),
    "few levels": lambda shape: noisy(np.zeros(shape), 0.7).round(),
    "uniform": lambda shape: np.random.default_rng(0).integers(0, 256, shape, np.uint8),
    "skewed": lambda shape: np.random.default_rng(0).lognormal(0, 1, shape),
    "counts": lambda shape: np.random.default_rng(0).poisson(1.5, shape),
    "ramp": lambda shape: noisy(np.indices(shape).sum(0), 1),
    "dome": lambda shape: noisy(500 - 200 * radius(shape), 5),
    "bands": lambda shape: tissues(shape)[0],
    "two bands": lambda shape: bands(shape, [0.5, 0.5]),
    "wide dark band": lambda shape: bands(shape, [0.7, 0.2, 0.1]),
    "wide bright band": lambda shape: bands(shape, [0.25, 0.75]),
    "bands without noise": lambda shape: bands(shape, [0.3, 0.3, 0.4], 0),
    "blobs": lambda shape: blobs(shape, [0.25] * 4, 0),
    "two kinds of blob": lambda shape: blobs(shape, [0.5, 0.5], 1),
    "mostly dark blobs": lambda shape: blobs(shape, [0.6, 0.3, 0.1], 2),
    "lesion in tissue": lambda shape: noisy(np.where(radius(shape, 0.4) < 1, 130, 100), 10),
}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", WITHOUT_BACKGROUND)
def test_an_image_without_background_is_all_foreground(name, shape):
    assert core.foreground(WITHOUT_BACKGROUND[name](shape)).all()


@pytest.mark.parametrize("shape", [(1,), (50,), (1, 1), (2, 3), (1, 60), (3, 3, 3), (40, 1, 1)])
def test_tiny_images_are_all_foreground(shape):
    assert core.foreground(noisy(np.zeros(shape), 1)).all()
    assert core.foreground(np.zeros(shape)).all()


def test_nan_is_never_foreground():
    image = body_in_air()[0].astype(np.float32)
    image[20, 30:40, 36], image[21, 30, 30] = np.nan, np.inf
    assert not core.foreground(image)[~np.isfinite(image)].any()


def test_each_time_point_has_its_own_outline():
    frames = [ct((24, 48, 48), 0.5, centre) for centre in (-0.3, 0, 0.3)]
    assert_finds(*(np.stack(arrays) for arrays in zip(*frames, strict=True)))


def test_the_head_holder_is_left_out():
    sample = core.head_ct(shape=(48, 256, 256))
    found = core.foreground(sample.image)
    assert found[sample.labels > 0].mean() > 0.99
    assert not found[~ndimage.binary_dilation(sample.labels > 0, iterations=4)].any()


@pytest.mark.parametrize("shape", [(9, 14, 17), (1, 30, 30), (2, 2, 20)])
def test_morphology_agrees_with_scipy(shape):
    rng = np.random.default_rng(0)
    for density in 0.05, 0.45, 0.95:
        mask = rng.random(shape) < density
        for size in 1, 2:
            box = np.ones((2 * size + 1,) * 3)
            grown = ndimage.binary_dilation(mask, box)
            shrunk = ndimage.binary_erosion(mask, box, border_value=1)
            np.testing.assert_array_equal(morphology.dilate(mask, size), grown)
            np.testing.assert_array_equal(morphology.erode(mask, size), shrunk)
            opened = ndimage.binary_dilation(shrunk, box)
            np.testing.assert_array_equal(morphology.opening(mask, 2 * size + 1), opened)
        filled = [
            np.stack([ndimage.binary_fill_holes(p) for p in np.moveaxis(mask, axis, 0)], axis)
            for axis in range(3)
        ]
        np.testing.assert_array_equal(morphology.fill_cavities(mask), np.any(filled, axis=0))
