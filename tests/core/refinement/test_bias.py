import numpy as np
import pytest

from napari_hetero import core, io
from napari_hetero.core.refinement.modality import is_ct


@pytest.mark.parametrize("shares", [(1, 1, 1), (80, 15, 5)])
@pytest.mark.parametrize("shape", [(24, 40, 40), (160, 160)])
def test_a_known_field_is_found_and_removed(blobs, shape, shares):
    case = blobs(shares, shape)
    gain = case.gain()
    image = case.scan() * gain
    found = core.refine(image, 3, mask=None)
    assert np.log(found.bias_field / gain).std() < 0.01 < 0.1 < np.log(gain).std()
    assert abs(np.log(found.bias_field).mean()) < 0.01
    assert found.bias_field.dtype == found.corrected.dtype == np.float32
    np.testing.assert_allclose(found.corrected * found.bias_field, image, rtol=1e-6)
    assert case.dice(found.labels) > 0.99
    assert case.dice(core.refine(image, 3, mask=None, bias="off").labels) < 0.9


@pytest.mark.parametrize("seed", range(4))
def test_no_field_is_invented(blobs, seed):
    image = blobs((3, 2, 1 + seed), seed=seed).scan(noise=4 + 3 * seed)
    found = core.refine(image, 3, mask=None)
    assert found.bias_field is None and not found.has_bias
    assert np.array_equal(found.corrected, image.astype(np.float32))


def test_on_and_off_overrule_the_choice(blobs):
    case = blobs()
    assert core.refine(case.scan(), 3, mask=None, bias="on").bias_field == pytest.approx(1, abs=0.1)
    assert core.refine(case.scan() * case.gain(), 3, mask=None, bias="off").bias_field is None


def test_outside_the_mask_the_field_stays_within_its_range(blobs):
    case = blobs(shape=(30, 60, 60))
    mask = np.zeros(case.truth.shape, bool)
    mask[5:25, 10:40, 10:40] = True
    mask &= np.add.outer(np.arange(60), np.arange(60)) < 60
    field = core.refine(case.scan() * case.gain(0.5), 3, mask=mask).bias_field
    assert field.min() == pytest.approx(field[mask].min(), rel=1e-5)
    assert field.max() == pytest.approx(field[mask].max(), rel=1e-5)


@pytest.mark.parametrize("offset", [0, 1000, 1024])
@pytest.mark.parametrize("units", [(-1000, -90, 45), (-95, 40, 110), (6, 27, 39)])
def test_ct_never_gets_a_field(blobs, units, offset):
    case = blobs((1, 4, 4))
    shaded = case.scan(units, noise=3) * case.gain(0.1) + offset
    assert core.refine(shaded, 3, mask=None).bias_field is None


def test_a_noisy_background_is_not_taken_for_ct(blobs):
    assert not is_ct(blobs((6, 1, 1), size=5).scan((0, 120, 200), noise=20))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ct/abdomen_totalseg_ct.nii.gz", True),
        ("ct/aorta_totalseg_ct.nii.gz", True),
        ("brainweb/t1_pn3_rf20.nii.gz", False),
        ("mr_ibsr/IBSR_07.nii.gz", False),
        ("mr_longitudinal/ms_patient01_study1_T1W.nii.gz", False),
    ],
)
def test_real_scans_are_told_apart(data, name, expected):
    image = io.read(data / name).data[::2, ::2, ::2].astype(float)
    assert is_ct(image) == expected
    if expected:
        assert is_ct(np.maximum(image + 1024, 0))
