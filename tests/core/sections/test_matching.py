import dask.array as da
import nibabel
import numpy as np
import pytest

from napari_hetero import core
from tests.core.sections.stacks import as_bytes, even_stack

IMAGE, TISSUE = even_stack(12)
OTHER_GRID, _ = even_stack(20, size=48, seed=1)


@pytest.mark.parametrize("measure", ["squared", "likelihood"])
@pytest.mark.parametrize("gain", [0.01, 1.3, 200])
def test_a_known_line_is_found_on_another_grid(gain, measure):
    match = core.match_histogram(IMAGE, gain * (OTHER_GRID + 7), measure=measure)
    assert match.gain[0] == pytest.approx(gain, rel=0.01)
    np.testing.assert_allclose(match.apply(IMAGE) / gain, IMAGE + 7, atol=0.7)
    assert (
        abs(match.after - match.reference).sum() < 0.2 * abs(match.before - match.reference).sum()
    )


@pytest.mark.parametrize(("dtype", "scale"), [("u2", 200), ("f4", 1 / 255)])
def test_another_dtype_is_neither_clipped_nor_rounded(dtype, scale):
    image = as_bytes(IMAGE)
    match = core.match_histogram(image, (OTHER_GRID * scale).astype(dtype))
    assert match.clipped == 0
    np.testing.assert_allclose(match.apply(image) / scale, image, atol=1)


def test_a_shared_dtype_is_kept_and_its_clipping_counted():
    image = as_bytes(IMAGE)
    match = core.match_histogram(image, as_bytes(1.5 * OTHER_GRID))
    assert match.apply(image).dtype == np.uint8
    assert match.clipped == (np.rint(match.apply(image, dtype=float)) > 255).sum() > 0


def test_a_curve_is_followed():
    image = np.random.default_rng(0).beta(5, 5, (200, 200)) + 0.3
    line, curve = (core.match_histogram(image, image**2, degree=d).apply(image) for d in (1, 2))
    assert (curve - image**2).std() < 0.2 * (line - image**2).std()


def test_slices_and_lazy_arrays_get_the_same_values():
    match = core.match_histogram(IMAGE, 2 * OTHER_GRID)
    whole, lazy = match.apply(IMAGE), da.from_array(IMAGE, (5, 20, 33))
    for part in (np.s_[3], np.s_[:, 7], np.s_[2, 3], np.s_[2, 3, 4]):
        np.testing.assert_array_equal(match.apply(IMAGE[part]), whole[part])
    result = core.match_histogram(lazy, da.from_array(2 * OTHER_GRID, 11)).apply(lazy)
    assert isinstance(result, da.Array)
    np.testing.assert_array_equal(result, whole)


def test_colours_masks_and_padding():
    image = np.where(TISSUE[0, ..., None], IMAGE[0, ..., None] * [1, 0.5, 0.8], 0)
    reference = (IMAGE[0, ..., None] + 10) * [2, 2, 3]
    match = core.match_histogram(image, reference, reference_mask=TISSUE[0])
    np.testing.assert_allclose(match.gain, [2, 4, 3.75], rtol=0.01)
    assert not match.apply(image)[~TISSUE[0]].any()


@pytest.mark.parametrize("rgb", [True, False])
def test_colour_is_not_matched_to_a_grey_volume_three_voxels_wide(rgb):
    image = np.stack([IMAGE] * 3, -1)
    with pytest.raises(core.InputError, match="both be in colour"):
        core.match_histogram(image, image, rgb=rgb, reference_rgb=not rgb)


def test_white_padding_stays_brighter_than_tissue_on_a_larger_scale():
    image = as_bytes(np.where(TISSUE, IMAGE, 255))
    result = core.match_histogram(image, 100 * OTHER_GRID).apply(image)
    assert result[~TISSUE].min() > result[TISSUE].max()


@pytest.mark.parametrize(
    ("reference", "words"),
    [(np.ones((20, 20)), "too little"), (np.ones(9), "two axes"), (np.ones((9, 9, 3)), "colour")],
)
def test_bad_references_get_a_sentence(reference, words):
    with pytest.raises(core.InputError, match=words):
        core.match_histogram(IMAGE, reference)


@pytest.mark.parametrize("contrast", ["T1W", "FLAIR"])
def test_two_visits_of_one_patient(data, contrast):
    first, second = (
        np.asarray(nibabel.load(file).dataobj)
        for file in sorted((data / "mr_longitudinal").glob(f"*_{contrast}.nii.gz"))
    )
    match = core.match_histogram(second, first)
    brain = [
        np.median(v[tuple(slice(n // 3, -n // 3) for n in v.shape)])
        for v in (first, match.apply(second))
    ]
    assert brain[1] == pytest.approx(brain[0], rel=0.04)
    assert match.gain * core.match_histogram(first, second).gain == pytest.approx(1, abs=0.01)
