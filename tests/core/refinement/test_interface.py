import dataclasses

import dask.array as da
import numpy as np
import pytest

from napari_hetero import core
from napari_hetero.core.refinement import prior


@pytest.fixture
def image(blobs):
    case = blobs(shape=(12, 30, 32))
    return (case.scan(noise=9) * case.gain(0.2)).round().clip(1, 255)


def everything(found):
    return [found.labels, found.bias_field, found.corrected, *map(found.probability, (1, 2, 3))]


def test_probabilities_sum_to_one_inside_and_agree_with_the_labels(image):
    mask = np.random.default_rng(0).random(image.shape) < 0.9
    mask[:2] = False
    image[5, :4], image[6, 3, 3] = np.nan, np.inf
    inside = mask & np.isfinite(image)
    found = core.refine(image, 3, mask=mask)
    each = np.array([found.probability(label) for label in (1, 2, 3)])
    assert each.dtype == np.float32 and found.labels.dtype == np.uint8
    np.testing.assert_allclose(each.sum(axis=0), inside, atol=1e-6)
    assert np.array_equal(found.labels, (each.argmax(axis=0) + 1) * inside)
    assert np.any((each > 0.2) & (each < 0.8))
    assert np.array_equal(np.isnan(found.corrected), np.isnan(image))
    for label in (0, 4, 1.5):
        with pytest.raises(core.InputError, match="from 1 to 3"):
            found.probability(label)


def test_the_same_bits_on_any_number_of_threads(blobs, monkeypatch):
    monkeypatch.setattr(prior, "TASK_VOXELS", 2**12)
    case = blobs(shape=(56, 100, 100))
    image = case.scan(noise=12) * case.gain()
    results = []
    for count in (1, 5):
        with core.threads(count):
            results.append(everything(core.refine(image, 3, mask=None)))
    assert all(map(np.array_equal, *results))


@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(">i2"),
        lambda a: a.astype(np.float16),
        lambda a: da.from_array(a, chunks=7),
    ],
)
def test_storage_makes_no_difference(image, stored):
    mask, other = image > 40, 256 - image.T.reshape(image.shape)
    expected = core.refine(image, 3, mask=mask, others=[other])
    found = core.refine(stored(image), 3, mask=stored(mask), others=[stored(other)])
    assert np.array_equal(found.labels, expected.labels)


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_the_unit_of_intensity_makes_no_difference(image, factor):
    found, expected = (core.refine(a, 3, mask=None) for a in (image * factor, image))
    assert np.mean(found.labels == expected.labels) > 0.995


def test_input_and_result_are_independent(image):
    before = image.copy()
    found = core.refine(image, 3, mask=None)
    assert np.array_equal(image, before)
    image[:] = 0
    np.testing.assert_allclose(found.corrected * found.bias_field, before, rtol=1e-6)
    assert not any(array.flags.writeable for array in everything(found))
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.labels = None


def test_the_default_mask_is_the_foreground(image):
    padded = np.pad(image, 6)
    assert np.array_equal(core.refine(padded, 3).labels > 0, padded > 0)


def test_padding_caught_by_a_loose_mask_gets_no_class(image):
    padded = np.pad(image, 6)
    mask = padded > 0
    mask[5, 6:20, 6:-6] = True
    assert core.refine(padded, 3, mask=mask).means[0] > 50


def test_a_learned_model_gives_the_same_result(image):
    model = core.learn(image, mask=None)
    found = core.refine(image, 3, mask=None, model=model, start=core.cluster(model, 3))
    assert np.array_equal(found.labels, core.refine(image, 3, mask=None).labels)


@pytest.mark.parametrize("cuts", [(70, 250), (250, 430)])
def test_the_start_chooses_which_tissues_share_a_class(blobs, cuts):
    case = blobs((1, 1, 1, 1), size=4)
    means = np.array([40, 100, 400, 460])
    start = core.LabelMap(cuts, [1, 2, 3])
    found = core.refine(case.scan(means), 3, mask=None, start=start, bias="off")
    assert np.mean(found.labels == start.label_of(means)[case.truth - 1]) > 0.98


@pytest.mark.parametrize("seed", range(40))
def test_odd_little_images_are_labelled(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 3, 9, 20], rng.integers(2, 4))
    shape[rng.integers(len(shape))] = 24
    image = rng.standard_cauchy(shape) if seed % 2 else rng.integers(0, 9, shape) * 1.0
    mask = rng.random(shape) < rng.choice([0.7, 1])
    k = int(rng.integers(2, 5))
    found = core.refine(image, k, mask=mask, bias=("auto", "on")[seed % 3 == 0])
    assert np.array_equal(found.labels > 0, mask) and found.labels.max() <= k
    assert np.isfinite(found.corrected).all() and np.all(np.diff(found.means) >= 0)


def test_it_reports_progress_and_can_be_cancelled_at_every_stage(image):
    stages = {}
    with core.watching(lambda stage, done, total: stages.setdefault(stage, 0 <= done <= total)):
        core.refine(image, 3)
    assert all(stages.values()) and {"Fitting the tissues", prior.STAGE} <= set(stages)
    for last in stages:

        def stop(stage, *_, last=last):
            if stage == last:
                raise core.Cancelled

        with core.watching(stop), pytest.raises(core.Cancelled):
            core.refine(image, 3)


def test_too_large_an_image_is_refused_unread():
    def fail(block):
        raise AssertionError("read")

    def lazy(shape):
        return da.zeros(shape, chunks=512).map_blocks(fail, meta=np.empty((0, 0, 0)))

    with pytest.raises(core.InputError, match="at most 214,748,364 voxels"):
        core.refine(lazy((1000, 512, 512)), 4)
    with pytest.raises(AssertionError, match="read"):
        core.refine(lazy((300, 512, 512)), 8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: {"image": np.stack([a, a])}, "not 4-D"),
        (lambda a: {"image": a[0, 0]}, "not 1-D"),
        (lambda a: {"image": a * 1j}, "real numbers"),
        (lambda a: {"image": a * np.nan}, "no finite voxel"),
        (lambda a: {"image": a * 0}, "constant"),
        (lambda a: {"image": a > 100}, "only 2 distinct"),
        (lambda a: {"k": 1}, "k must be"),
        (lambda a: {"mask": a < 0}, "no finite voxel"),
        (lambda a: {"mask": a[1:] > 0}, "mask's shape"),
        (lambda a: {"others": [a[1:]]}, "same grid"),
        (lambda a: {"others": [a * np.nan]}, "Another contrast"),
        (lambda a: {"others": [a * 0 + 1]}, "Another contrast"),
        (lambda a: {"spacing": (1, 1)}, "3 positive numbers"),
        (lambda a: {"spacing": (0, 1, 1)}, "3 positive numbers"),
        (lambda a: {"smoothing": -1}, "smoothing must be"),
        (lambda a: {"bias": "n4"}, "auto, on, off"),
        (lambda a: {"start": core.LabelMap([100], [1, 2])}, "have 2 classes"),
    ],
)
def test_bad_input_gets_a_sentence(image, change, message):
    with pytest.raises(core.InputError, match=message):
        core.refine(**{"image": image, "k": 3, "mask": None} | change(image))
