import tracemalloc

import dask.array as da
import numpy as np
import pytest

from napari_hetero import core
from napari_hetero.core.palette import label_colours
from tests.core.references import radius, tissues

LABELS = core.LabelMap([150, 190, 300], [1, 2, 3, 2])


@pytest.mark.parametrize("shape", [(9, 20, 30), (40, 30)])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("painted", [False, True])
def test_statistics_agree_with_numpy(shape, axis, order, painted):
    image, mask = np.array(tissues(shape)[0], np.float32, order=order), radius(shape) < 1
    image.flat[::13] = np.nan
    ml = np.linspace(1, 2, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    labels = LABELS.label_of(image) * mask
    given = labels if painted else LABELS
    census = core.take_census(image, given, mask=mask, axis=axis, voxel_ml=ml)
    for label in 1, 2, 3:
        chosen = (labels == label) & np.isfinite(image)
        values = image[chosen].astype(float)
        fields = census.voxels, census.ml, census.mean, census.sd, census.lowest, census.highest
        expected = (
            len(values),
            (chosen * ml).sum(),
            values.mean(),
            values.std(),
            min(values),
            max(values),
        )
        assert [field[label] for field in fields] == pytest.approx(expected)
        per_slice = np.moveaxis(chosen, axis, 0).reshape(shape[axis], -1).sum(1)
        np.testing.assert_array_equal(census.per_slice[label], per_slice)


def test_regrouping_fine_labels_equals_a_new_census():
    image, truth = tissues()
    fine = core.LabelMap(np.arange(100, 400, 10), np.arange(31) + 1)
    regrouped = core.take_census(image, fine, reference=truth).regroup(
        LABELS.label_of(np.arange(95, 400, 10)), 3
    )
    direct = core.take_census(image, LABELS, reference=truth)
    for name in "voxels", "per_slice", "ml", "mean", "sd", "lowest", "highest":
        np.testing.assert_allclose(getattr(regrouped, name), getattr(direct, name))
    assert regrouped.dice() == direct.dice()


def test_scores_against_a_reference():
    image, truth = tissues(sds=(30, 30, 60))
    truth, quantiser = truth * 5, core.quantise(core.learn(image), 3)
    census = core.take_census(image, quantiser.labels, reference=truth)
    labels, result = quantiser.labels.apply(image), quantiser.apply(image)
    for tissue, (label, score) in census.dice().items():
        a, b = labels == label, truth == tissue
        assert score == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))
    assert list(census.dice()) == [5, 10, 15]
    assert census.nmse(quantiser.values) == pytest.approx(
        core.tissue_nmse(image, result, truth), rel=1e-4
    )


def test_lazy_labels_are_never_held_whole():
    labels = da.full((640, 512, 512), 2, dtype=np.float32, chunks=(16, 256, 256))
    core.take_census(labels[:2], labels[:2])  # compiling takes memory too
    tracemalloc.start()
    try:
        with core.threads(1):
            census = core.take_census(labels, labels)
        assert tracemalloc.get_traced_memory()[1] < labels.nbytes / 4
    finally:
        tracemalloc.stop()
    assert census.voxels.tolist() == [0, 0, labels.size]


def test_a_label_without_voxels_has_no_mean():
    census = core.take_census(tissues()[0], core.LabelMap([1e4], [1, 2]))
    assert census.voxels[2] == 0 and np.isnan([census.mean[2], census.sd[2]]).all()


@pytest.mark.parametrize(
    ("image", "labels", "options", "message"),
    [
        (np.zeros((2, 2, 2, 2)), LABELS, {}, "2-D or 3-D"),
        (np.eye(3), np.eye(4), {}, "shape"),
        (np.eye(3), np.eye(3) * 70_000, {}, "up to 65535"),
        (np.eye(30), LABELS, {"reference": np.arange(900).reshape(30, 30)}, "more than 512"),
    ],
)
def test_bad_input(image, labels, options, message):
    with pytest.raises(core.InputError, match=message):
        core.take_census(image, labels, **options)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_luminance(dtype):
    image = np.random.default_rng(0).integers(0, 256, (5, 6, 4)).astype(dtype)
    grey = core.luminance(image)
    assert grey.dtype == dtype
    np.testing.assert_allclose(grey, image[..., :3] @ [0.299, 0.587, 0.114], atol=0.501)
    with pytest.raises(core.InputError, match="channels"):
        core.luminance(image[..., :2])


def test_label_colours_are_distinct_and_stable():
    colours = label_colours(64)
    assert len(np.unique(colours, axis=0)) == 65 and colours[0, 3] == 0
    np.testing.assert_array_equal(label_colours(5), colours[:6])
