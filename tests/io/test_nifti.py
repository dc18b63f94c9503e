import gzip
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from napari_hetero import io
from tests.io.making import HEAD_AFFINE, SAVED, distinct, head, itk_places, noise, places, saved


def turned(axis, degrees, shear=0.0):
    change = np.eye(4)
    change[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    change[1, 2] += shear
    return change @ HEAD_AFFINE


@pytest.mark.parametrize("codes", ["RAS", "LAS", "LPS", "PIL", "ASR", "LIA", "SRP"])
def test_every_axis_order_gives_one_picture_and_saves_back_as_it_was(tmp_path, codes):
    source = nib.load(saved(head(codes), tmp_path / "in.nii.gz"))
    volume = io.read(tmp_path / "in.nii.gz")
    assert_array_equal(volume.data, distinct(5, 6, 7).T)
    assert volume.data.flags.c_contiguous
    assert_allclose(volume.affine, HEAD_AFFINE[:, [2, 1, 0, 3]])
    assert (volume.spacing, volume.translate) == ((2.5, 1.5, 1), (-47, 31, -20))

    io.write(tmp_path / "out.nii.gz", volume.with_data(volume.data + 1))
    result = nib.load(tmp_path / "out.nii.gz")
    assert_array_equal(result.dataobj, np.asarray(source.dataobj) + 1)
    assert_array_equal(result.affine, source.affine)
    io.write(tmp_path / "out.nrrd", volume)
    for name in ("out.nii.gz", "out.nrrd"):
        found = itk_places(sitk.ReadImage(tmp_path / name))
        assert_allclose(found, places(distinct(5, 6, 7), HEAD_AFFINE), atol=1e-4)


@pytest.mark.parametrize(
    "affine", [turned("x", 20), turned("z", 83), turned("y", 45), turned("x", 0, 0.3)]
)
@pytest.mark.parametrize("suffix", SAVED)
def test_oblique_and_sheared_geometry_survives_every_format(tmp_path, affine, suffix):
    array = distinct(5, 6, 7)
    source = saved(nib.Nifti1Image(array, affine), tmp_path / "in.nii")
    volume = io.read(source)
    assert_allclose(places(volume.data, volume.affine), places(array, affine), atol=1e-4)
    io.write(tmp_path / f"middle{suffix}", volume)
    again = io.read(tmp_path / f"middle{suffix}")
    assert_array_equal(again.data, volume.data)
    io.write(tmp_path / "out.nii", again)
    result = nib.load(tmp_path / "out.nii")
    assert_array_equal(result.dataobj, array)
    assert_allclose(result.affine, nib.load(source).affine, atol=1e-6)


def test_a_trailing_axis_is_dropped_and_restored(tmp_path):
    image = nib.Nifti1Image(distinct(5, 6, 7, 1), HEAD_AFFINE)
    image.header["pixdim"][4] = 0
    volume = io.read(saved(image, tmp_path / "in.nii"))
    assert (volume.data.shape, volume.has_time) == ((7, 6, 5), False)
    io.write(tmp_path / "out.nii", volume.with_data(volume.data > 9, is_labels=True))
    result = nib.load(tmp_path / "out.nii")
    assert (result.shape, result.get_data_dtype()) == ((5, 6, 7, 1), np.uint8)
    assert io.read(tmp_path / "out.nii").is_labels


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 1)])
def test_one_slice_keeps_its_shape(tmp_path, shape):
    volume = io.read(saved(nib.Nifti1Image(distinct(*shape), HEAD_AFFINE), tmp_path / "in.nii"))
    assert volume.data.shape == (1, 6, 5)
    io.write(tmp_path / "out.nii", volume.with_data(volume.data[0]))
    assert_array_equal(nib.load(tmp_path / "out.nii").dataobj, distinct(*shape), strict=True)


def test_time_comes_first_and_a_result_may_lack_it(tmp_path):
    array = distinct(5, 6, 7, 3)
    image = nib.Nifti1Image(array, HEAD_AFFINE)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1500
    volume = io.read(saved(image, tmp_path / "in.nii"))
    assert (volume.has_time, volume.rgb, volume.grid) == (True, False, (7, 6, 5))
    assert_array_equal(volume.data, array.T)
    io.write(tmp_path / "one.nii", volume.with_data(volume.data[1]))
    assert_array_equal(nib.load(tmp_path / "one.nii").dataobj, array[..., 1])
    for suffix in (".tif", ".ome.tif", ".zarr"):
        io.write(tmp_path / f"a{suffix}", volume)
        io.write(tmp_path / "all.nii", io.read(tmp_path / f"a{suffix}"), overwrite=True)
        assert nib.load(tmp_path / "all.nii").header.get_zooms()[3] == 1.5


@pytest.mark.parametrize("lazy", [None, True])
@pytest.mark.parametrize(
    ("stored", "slope", "intercept", "dtype"),
    [
        ("<u2", 1, -1024, np.int16),
        (">i2", 1, 0, np.int16),
        (">u2", 2, -1024, np.int16),
        ("u1", -3, 7, np.int16),
        ("<i2", 1000, 0, np.int32),
        (">i2", 0.25, 1.5, np.float32),
        ("<f4", 2, 1, np.float32),
    ],
)
def test_scaling_and_byte_order_give_real_values_in_a_narrow_type(
    tmp_path, stored, slope, intercept, dtype, lazy
):
    raw = distinct(5, 6, 7, dtype=stored)
    header = nib.Nifti1Header(endianness=">" if stored[0] == ">" else "<")
    header.set_data_dtype(stored)
    image = nib.Nifti1Image(raw, HEAD_AFFINE, header)
    image.header.set_slope_inter(slope, intercept)
    image.header["descrip"] = image.header["db_name"] = "Secret"
    image.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"Secret"))
    volume = io.read(saved(image, tmp_path / "in.nii"), lazy=lazy)
    expected = raw.astype(float) * slope + intercept
    assert_array_equal(volume.data, expected.T)
    assert lazy or volume.data.dtype == dtype
    io.write(tmp_path / "out.nii", volume)
    assert_array_equal(nib.load(tmp_path / "out.nii").get_fdata(), expected)
    assert b"Secret" not in (tmp_path / "out.nii").read_bytes()


@pytest.mark.parametrize("name", ["HEAD.NII.GZ", "tête à café [1].nii", "a.Nii.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_names_and_packing_do_not_matter(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(head().to_bytes()))
    volume = io.read(str(tmp_path / name))
    assert_array_equal(volume.data, distinct(5, 6, 7).T)
    assert volume.name == name.split(".")[0]
    io.write(tmp_path / f"ü {name}", volume)
    assert_array_equal(io.read(tmp_path / f"ü {name}").data, volume.data)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (nib.Nifti2Image, "a.nii"),
        (nib.Nifti1Pair, "a.hdr"),
        (nib.Nifti1Pair, "A.IMG"),
        (nib.Spm2AnalyzeImage, "a.img"),
        (nib.MGHImage, "a.mgz"),
        (nib.MGHImage, "a.mgh"),
    ],
)
def test_relatives_of_nifti(tmp_path, kind, name):
    source = head("LIA")
    volume = io.read(saved(kind(np.asarray(source.dataobj), source.affine), tmp_path / name))
    assert_array_equal(volume.data, distinct(5, 6, 7).T)
    assert set(volume.sources) == set(tmp_path.iterdir())
    io.write(tmp_path / "out.nii", volume)
    assert_allclose(nib.load(tmp_path / "out.nii").affine, source.affine, atol=1e-5)


@pytest.mark.parametrize("width", [3, 4])
@pytest.mark.parametrize("suffix", SAVED)
def test_a_narrow_volume_is_not_colour(tmp_path, width, suffix):
    for n, shape in enumerate([(6, 5, width), (width, 5, 6)]):
        io.write(tmp_path / f"{n}{suffix}", io.Volume.from_spacing(noise(*shape)))
        volume = io.read(tmp_path / f"{n}{suffix}")
        assert (volume.data.shape, volume.rgb, volume.has_time) == (shape, False, False)


def test_other_units_become_millimetres_and_are_saved_as_they_were(tmp_path):
    image = head()
    image.header.set_xyzt_units("micron")
    volume = io.read(saved(image, tmp_path / "in.nii"))
    assert_allclose(volume.spacing, sitk.ReadImage(tmp_path / "in.nii").GetSpacing()[::-1])
    io.write(tmp_path / "out.nii", volume)
    assert_array_equal(nib.load(tmp_path / "out.nii").affine, HEAD_AFFINE)


def test_a_file_without_orientation_says_so_and_gains_none(tmp_path):
    volume = io.read(saved(nib.Nifti1Image(distinct(5, 6, 7), None), tmp_path / "in.nii"))
    assert "no orientation" in volume.notices[0]
    io.write(tmp_path / "out.nii", volume)
    assert nib.load(tmp_path / "out.nii").header["sform_code"] == 0
    assert_array_equal(nib.load(tmp_path / "out.nii").dataobj, distinct(5, 6, 7))


def test_reading_imports_only_what_the_format_needs(tmp_path):
    code = (
        "import sys; from napari_hetero import io; io.can_read(sys.argv[1]);"
        "assert 'numpy' not in sys.modules; io.read(sys.argv[1]);"
        "assert not {'dask', 'numba', 'zarr', 'tifffile', 'pydantic'} & set(sys.modules)"
    )
    path = saved(head(), tmp_path / "in.nii.gz")
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0
