import numpy as np
import pytest
from scipy import ndimage

from napari_hetero import core, io

CTS = ["head_ge_dicom", "head_padded_slice_693.dcm", "abdomen_dicom", "abdomen_padded_dicom",
       "abdomen_totalseg_ct.nii.gz"]  # fmt: skip


def read(path):
    return np.asarray(io.read(path).data)


def share(curve, low, high):
    return np.ptp(curve.apply([low, high])) / np.ptp(curve.outputs)


@pytest.mark.parametrize("name", CTS)
def test_soft_tissue_gets_the_range_and_air_is_left_out(data, name):
    scan = read(data / "ct" / name)
    assert share(core.contrast(core.learn(scan)), -150, 150) >= 0.3
    found = core.foreground(scan)
    tissue = ndimage.binary_opening(scan > -200, np.ones((1, 9, 9)[-scan.ndim :]))
    assert found[tissue].mean() > 0.995
    assert not found[scan <= -1500].any() and found[scan < -900].mean() < 0.06


def test_lung_detail_stays_visible(data):
    scan = read(data / "ct/aorta_totalseg_ct.nii.gz")
    assert core.foreground(scan).all()
    assert share(core.contrast(core.learn(scan)), -950, -600) > 350 / np.ptp(scan)


def test_labelled_organs_are_all_foreground(data):
    scan, labels = (read(data / f"ct/abdomen_totalseg_{part}.nii.gz") for part in ("ct", "labels"))
    assert core.foreground(scan)[labels > 0].mean() > 0.999


@pytest.mark.parametrize("name", ["t1_pn3_rf20", "t2_pn3_rf20", "t1_pn7_rf20_stripped"])
def test_the_brain_is_all_foreground(data, name):
    found = core.foreground(read(data / f"brainweb/{name}.nii.gz"))
    assert found[read(data / "brainweb/brain_mask.nii.gz") > 0].mean() > 0.999
    assert found.mean() < 0.65


def test_a_model_serves_other_scans_of_its_scale_only(data):
    scans = [read(data / "ct" / name) for name in [*CTS, "aorta_totalseg_ct.nii.gz"]]
    models = [core.learn(scan) for scan in scans]
    mr = core.learn(read(data / "brainweb/t1_pn3_rf20.nii.gz"))
    for model in models:
        for other in models:
            core.check_scale(model, other)
        with pytest.raises(core.InputError, match="another intensity scale"):
            core.check_scale(model, mr)
