import pickle
import shutil

import imagecodecs
import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.dataset import Dataset

from napari_hetero import io
from napari_hetero.core import InputError
from tests.io.making import (
    SAVED,
    dicom_series,
    dicom_slice,
    distinct,
    itk_places,
    noise,
    places,
    save_dicom,
)

STACK = distinct(6, 4, 5)
UPRIGHT = STACK[:, ::-1, ::-1]
SAGITTAL, CORONAL = (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1)
PIXEL_ML = 0.5 * 0.8 / 1000


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "scan"


def millilitres(volume, values):
    return (np.isin(volume.data, values) * volume.voxel_ml).sum()


@pytest.mark.parametrize("number", [1, lambda n: 9 - n, None])
@pytest.mark.parametrize(
    "cosines", [(1, 0, 0, 0, 1, 0), SAGITTAL, CORONAL, (0.8, 0.6, 0, 0, 0, -1)]
)
def test_slices_are_sorted_by_position(folder, tmp_path, number, cosines):
    names = ["d", "IM.7", "f", "a b", "1.2.840", "c"]
    truth = dicom_series(folder, STACK, cosines=cosines, names=names, InstanceNumber=number)
    volume = io.read(folder)
    assert volume.notices == ()
    assert nib.aff2axcodes(volume.affine) == ("S", "A", "R")
    assert_allclose(places(volume.data, volume.affine), truth, atol=1e-5)
    for name in ("out.nii.gz", "out.nrrd"):
        io.write(tmp_path / name, volume)
        result = sitk.ReadImage(tmp_path / name)
        assert_array_equal(sitk.GetArrayFromImage(result), STACK)
        assert_allclose(itk_places(result), truth, atol=1e-4)


def test_gantry_tilt_is_held_by_the_affine(folder, tmp_path):
    cosines = (1, 0, 0, 0, np.cos(0.3), -np.sin(0.3))
    truth = dicom_series(folder, STACK, cosines=cosines, step=(0, 0, 1))
    volume = io.read(folder)
    assert "17.2°" in volume.notices[0]
    assert_allclose(volume.voxel_ml, PIXEL_ML * 2 * np.cos(0.3))
    io.write(tmp_path / "out.nii", volume)
    result = nib.load(tmp_path / "out.nii")
    assert_allclose(places(np.asarray(result.dataobj), result.affine), truth, atol=1e-4)
    assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.nii")), STACK)
    io.write(tmp_path / "out.nrrd", volume)
    assert_allclose(itk_places(sitk.ReadImage(tmp_path / "out.nrrd")), truth, atol=1e-4)


@pytest.mark.parametrize("same_file", [True, False])
def test_a_duplicate_is_left_out_and_named(folder, same_file):
    dicom_series(folder, STACK, InstanceNumber=lambda n: n)
    if same_file:
        shutil.copy(folder / "2.dcm", folder / "again.dcm")
    else:
        dicom_series(folder, STACK[:1], [4], names=["again.dcm"], InstanceNumber=50)
    volume = io.read(folder)
    assert_array_equal(volume.data, UPRIGHT)
    assert "again.dcm (at the position of 2.dcm)" in volume.notices[0]
    assert_allclose(volume.voxel_ml, 2 * PIXEL_ML)


def test_a_copy_of_the_whole_series_is_not_time(folder):
    dicom_series(folder / "a", STACK)
    shutil.copytree(folder / "a", folder / "b")
    assert_array_equal(io.read(folder).data, UPRIGHT)


@pytest.mark.parametrize("missing", [1, 3])
def test_a_missing_slice_is_named_and_its_volume_shared(folder, missing):
    dicom_series(folder, STACK)
    (folder / f"{missing}.dcm").unlink()
    volume = io.read(folder)
    assert (
        f"missing, leaving a gap between {missing - 1}.dcm and {missing + 1}.dcm"
        in volume.notices[0]
    )
    assert volume.voxel_ml.sum() == pytest.approx(6 * 2 * PIXEL_ML)
    assert volume.voxel_ml[missing, 0, 0] == pytest.approx(3 * PIXEL_ML)


@pytest.mark.parametrize("cosines", [(1, 0, 0, 0, 1, 0), SAGITTAL, CORONAL])
@pytest.mark.parametrize("suffix", SAVED[1:])
def test_uneven_gaps_keep_millilitres_right_even_after_saving(folder, tmp_path, cosines, suffix):
    dicom_series(folder, STACK, [0, 2, 4, 6, 11, 16], cosines=cosines)
    io.write(tmp_path / f"out{suffix}", io.read(folder))
    assert "3.dcm and 4.dcm" in io.read(folder).notices[0]
    for volume in (io.read(folder), io.read(tmp_path / f"out{suffix}", lazy=False)):
        found = [millilitres(volume, pixels) for pixels in STACK]
        assert_allclose(found, np.multiply([2, 2, 2, 3.5, 5, 5], 20 * PIXEL_ML), rtol=1e-6)


def test_rounded_positions_are_not_uneven(folder):
    dicom_series(folder, STACK, np.round(0.625 * np.arange(6), 1))
    assert io.read(folder).notices == ()


def test_several_series_are_listed_and_chosen(folder):
    dicom_series(folder / "a" / "deep", STACK, SeriesDescription="Soft\ntissue")
    dicom_series(folder, STACK[:3] + 1, SeriesInstanceUID="1.2.4", SeriesNumber=7)
    dicom_series(folder, STACK[:1], cosines=CORONAL, names=["s"], ImageType=["A", "B", "LOCALIZER"])
    series = io.list_series(folder)
    assert [one.selector for one in series] == ["3-1", "3-2", "7"]
    assert "Soft tissue, 6 axial slices" in series[0].description
    assert "scout" in series[1].description
    with pytest.raises(io.SeveralSeries, match=r"3 series.*3-1 .*3-2 .*7 ") as caught:
        io.read(folder)
    assert pickle.loads(pickle.dumps(caught.value)).series == series
    assert "Secret" not in str(caught.value)
    assert_array_equal(io.read(folder, series="3-1").data, UPRIGHT)
    assert_array_equal(io.read(folder, series=7).data, UPRIGHT[:3] + 1)
    assert_array_equal(io.read(folder, series="3-2").data, STACK[:1, ::-1, ::-1])
    with pytest.raises(io.SeveralSeries, match="no series 9"):
        io.read(folder, series=9)


def test_repeats_are_time_but_echoes_are_series(folder):
    def add(name, stack, **fields):
        dicom_series(folder, stack, names=[f"{name}{n}" for n in range(6)], **fields)

    add("a", STACK + 1, AcquisitionTime="120100", EchoNumbers=1)
    add("b", STACK, AcquisitionTime="120000", EchoNumbers=1)
    assert_array_equal(io.read(folder).data, [UPRIGHT, UPRIGHT + 1])
    add("c", STACK + 2, EchoNumbers=2)
    assert "echo 2" in io.list_series(folder)[1].description
    (folder / "a3").unlink()
    with pytest.raises(InputError, match="not those at b3"):
        io.read(folder, series="3-1")


def test_each_slice_has_its_own_rescale(folder):
    stack = STACK.astype(np.uint16)
    dicom_series(folder / "ct", stack, RescaleSlope=1, RescaleIntercept=lambda n: -1024 - n)
    dicom_series(folder / "pet", stack, RescaleSlope=lambda n: 0.5 + n, RescaleIntercept=0)
    n = np.arange(6)[:, None, None]
    assert_array_equal(io.read(folder / "ct").data, (UPRIGHT - 1024 - n).astype("i2"), strict=True)
    assert_array_equal(
        io.read(folder / "pet").data, (UPRIGHT * (0.5 + n)).astype("f4"), strict=True
    )


def test_enhanced_multi_frame(tmp_path):
    def item(**fields):
        dataset = Dataset()
        dataset.update(fields)
        return [dataset]

    order = [3, 0, 5, 1, 2, 4]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.25, 0.75]),
        PixelValueTransformationSequence=item(RescaleSlope=2, RescaleIntercept=-5),
    )
    own = [item(PlanePositionSequence=item(ImagePositionPatient=[0, 0, 3 * n]))[0] for n in order]
    dataset = dicom_slice(
        STACK[order], SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=own
    )
    volume = io.read(save_dicom(dataset, tmp_path / "enhanced"))
    assert_array_equal(volume.data, 2 * UPRIGHT - 5)
    assert volume.spacing == (3, 0.25, 0.75)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            uid.JPEGLosslessSV1,
            lambda a: imagecodecs.jpeg8_encode(a.view("u2"), lossless=True, bitspersample=16),
        ),
        (uid.JPEGLSLossless, lambda a: imagecodecs.jpegls_encode(a.view("u2"))),
        (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
        (uid.RLELossless, None),
        (uid.DeflatedExplicitVRLittleEndian, None),
        (uid.ImplicitVRLittleEndian, None),
    ],
)
def test_transfer_syntaxes_keep_negative_values(tmp_path, syntax, encode):
    pixels = distinct(64, 48) - 1500
    dataset = dicom_slice(pixels)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif encode:
        dataset.PixelData = pydicom.encaps.encapsulate([encode(pixels)])
    dataset.file_meta.TransferSyntaxUID = syntax
    assert_array_equal(
        io.read(save_dicom(dataset, tmp_path / "a.dcm")).data[0], pixels, strict=True
    )


def test_a_file_without_a_preamble(tmp_path):
    dataset = dicom_slice(STACK[0], ImageType=["ORIGINAL"])
    del dataset.file_meta
    dataset.save_as(tmp_path / "old", implicit_vr=True)
    assert_array_equal(io.read(tmp_path / "old").data, STACK[:1])


def test_colour_and_palette(tmp_path):
    colour = noise(4, 6, 3)
    volume = io.read(save_dicom(dicom_slice(colour, photometric="RGB"), tmp_path / "a.dcm"))
    assert (volume.rgb, volume.anatomical) == (True, False)
    assert_array_equal(volume.data[0], colour)
    dataset = dicom_slice(colour[..., 0], photometric="PALETTE COLOR")
    for n, name in enumerate(("Red", "Green", "Blue")):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [100, 0, 16])
        table = ((np.arange(100) + n) * 257).astype("<u2").tobytes()
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", table)
    assert_array_equal(
        io.read(save_dicom(dataset, tmp_path / "b.dcm")).data[0], colour[..., :1] + [0, 1, 2]
    )


def test_slices_without_positions_follow_their_numbers(folder):
    for n, name in enumerate("fbdace"):
        save_dicom(dicom_slice(STACK[n], InstanceNumber=8 + n), folder / name)
    volume = io.read(folder)
    assert_array_equal(volume.data, STACK)
    assert (volume.anatomical, volume.spacing_known, volume.spacing[1:]) == (
        False,
        False,
        (0.5, 0.8),
    )


def test_junk_is_skipped_but_a_broken_slice_is_not(folder):
    dicom_series(folder / "DICOM", STACK)
    junk = {"logo.jpg": b"x", "notes.txt": b"hello", "._0.dcm": b"\0\5", "odd": b"\x08\0\0\0abc"}
    for name, content in junk.items():
        (folder / name).write_bytes(content)
    assert io.can_read(folder)
    volume = io.read(folder)
    assert_array_equal(volume.data, UPRIGHT)
    assert "logo.jpg, notes.txt, odd" in volume.notices[0]
    whole = (folder / "DICOM/5.dcm").read_bytes()
    for length in (len(whole) - 9, len(whole) // 2):
        (folder / "DICOM/5.dcm").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"5\.dcm.*cut short"):
            io.read(folder)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".tif", ".ome.tif", ".zarr"])
def test_no_patient_details_are_saved(tmp_path, suffix):
    dicom_series(tmp_path / "Secret Name", STACK, SeriesDescription="Secret")
    (out := tmp_path / "out").mkdir()
    io.write(out / f"a{suffix}", io.read(tmp_path / "Secret Name"))
    files = [file for file in out.rglob("*") if file.is_file()]
    assert files
    assert not any(b"Secret" in file.read_bytes() for file in files)
