"""Public files, against what reference readers saw in them."""

import csv

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from napari_hetero import io


@pytest.mark.parametrize(
    "folder", ["formats", "ct", "sections", "brainweb/t2", "mr_ibsr/IBSR_01", "mr_longitudinal"]
)
def test_the_listed_shapes_and_values(data, folder):
    rows = list(csv.DictReader((data / "files.csv").read_text().splitlines()))
    rows = [row for row in rows if row["file"].startswith(folder)]
    assert rows
    for row in rows:
        array = np.asarray(io.read(data / row["file"]).data)
        # The list leaves out the rescale that this file keeps in a functional group.
        intercept = -1024 if "eCT_Supplemental" in row["file"] else 0
        expected = [float(row[name]) + intercept for name in ("min", "max", "mean")]
        found = np.nanmin(array), np.nanmax(array), np.nanmean(array, dtype=float)
        assert_allclose(found, expected, rtol=1e-5, err_msg=row["file"])
        lengths = sorted(int(length) for length in row["shape"].split("x") if length != "1")
        assert sorted(array.squeeze().shape) == lengths, row["file"]
        assert array.flags.c_contiguous and array.dtype.isnative


@pytest.mark.parametrize(
    "pattern",
    [
        "dicom/MR_small*",
        "dicom/emri_small*",
        "nrrd/Ball*.n[rh]*",
        "itk/HeadMR*.mh?",
        "itk/*Endian.*",
        "nibabel/minc?_1*",
    ],
)
def test_sets_with_the_same_pixels(data, pattern):
    first, *others = (io.read(path) for path in (data / "formats").glob(pattern))
    assert others
    for other in others:
        assert_allclose(other.data, first.data, rtol=1e-6)
        assert_allclose(other.affine, first.affine)


@pytest.mark.parametrize(
    "name",
    [
        "ct/abdomen_dicom",
        "ct/abdomen_padded_dicom",
        "formats/dicom/series_CT5N",
        "formats/dicom/eCT_Supplemental.dcm",
    ],
)
def test_saved_dicom_is_what_itk_reads_from_the_source(data, tmp_path, name):
    files = (
        sitk.ImageSeriesReader.GetGDCMSeriesFileNames(data / name)
        if (data / name).is_dir()
        else data / name
    )
    expected = sitk.DICOMOrient(sitk.ReadImage(files))
    io.write(tmp_path / "a.nii", io.read(data / name))
    found = sitk.DICOMOrient(sitk.ReadImage(tmp_path / "a.nii"))
    assert found.IsSameImageGeometryAs(expected, 1e-3)
    assert_array_equal(sitk.GetArrayFromImage(found), sitk.GetArrayFromImage(expected))


def test_labels_from_another_program_line_up_with_their_dicom(data):
    image = io.read(data / "ct/abdomen_padded_dicom")
    labels = io.line_up(io.read(data / "ct/abdomen_padded_labels.nrrd"), image)
    liver, spine = (np.median(image.data[labels == label]) for label in (1, 2))
    assert 0 < liver < 150 < spine


def test_a_tilted_uneven_head(data):
    volume = io.read(data / "ct/head_ge_dicom")
    assert "18.5°" in volume.notices[0]
    assert "14.dcm and 15.dcm" in volume.notices[1]
    expected = np.array([4.22, 7.38]) * np.cos(np.radians(18.5)) * 0.4882812**2 / 1000
    assert_allclose(volume.voxel_ml[[3, -3], 0, 0], expected, rtol=1e-3)


def test_every_nifti_saves_back_with_its_own_header_geometry(data, tmp_path):
    for path in (data / "formats").glob("*/*.nii*"):
        io.write(tmp_path / "a.nii", io.read(path), overwrite=True)
        source, result = nib.load(path), nib.load(tmp_path / "a.nii")
        assert_array_equal(result.get_sform(), source.get_sform())
        assert_array_equal(result.get_qform(), source.get_qform())
        assert_allclose(result.get_fdata(), source.get_fdata(), rtol=1e-6)
