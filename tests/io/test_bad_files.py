"""Each gets one sentence, and nothing reaches the terminal."""

import gzip
import logging

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from napari_hetero import io
from napari_hetero.core import InputError
from tests.io.making import dicom_slice, noise, save_dicom

STACK = noise(6, 40, 50)


def by_us(path):
    io.write(path, io.Volume.from_spacing(STACK))


def by_itk(path):
    sitk.WriteImage(sitk.GetImageFromArray(STACK), path, useCompression="packed" in path.name)


MAKERS = {
    **dict.fromkeys(("a.nii", "a.nii.gz", "a.nrrd", "a.tif", "a.ome.tif"), by_us),
    **dict.fromkeys(("a.mha", "packed.mha", "raw.nrrd", "itk.tif", "packed.tif"), by_itk),
    "lzw.tif": lambda path: tifffile.imwrite(path, STACK, compression="lzw"),
    "a.mgz": lambda path: nib.save(nib.MGHImage(STACK, np.eye(4)), path),
    "a.npy": lambda path: np.save(path, STACK),
    "a.png": lambda path: Image.fromarray(STACK[0]).save(path),
    "a.jpg": lambda path: Image.fromarray(STACK[0]).save(path),
    "a.dcm": lambda path: save_dicom(dicom_slice(STACK), path),
}


@pytest.fixture
def refused(capfd, caplog):
    def check(path, cause=""):
        with pytest.raises(InputError, match=cause or None) as caught:
            io.read(path)
        message = str(caught.value)
        assert path.name in message
        assert message.endswith(".") and "\n" not in message and ". " not in message
        assert capfd.readouterr() == ("", "")
        assert not [record for record in caplog.records if record.levelno >= logging.WARNING]

    return check


@pytest.mark.parametrize("name", MAKERS)
def test_truncated(tmp_path, refused, name):
    MAKERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    for fraction in (0, 0.005, 0.03, 0.3, 0.5, 0.7, 0.85):
        path.write_bytes(whole[: int(fraction * len(whole))])
        refused(path)


@pytest.mark.parametrize("suffix", io.READ_SUFFIXES)
def test_wrong_extension(tmp_path, refused, suffix):
    for content in (b"<html>Not found</html>\n" * 50, noise(5000).tobytes()):
        (tmp_path / f"a{suffix}").write_bytes(content)
        refused(tmp_path / f"a{suffix}")


def test_a_flipped_bit_in_a_packed_file(tmp_path, refused):
    by_us(path := tmp_path / "a.nii")
    packed = bytearray(gzip.compress(path.read_bytes(), 0))
    packed[5000] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    refused(tmp_path / "a.nii.gz", "damaged")


def test_headers_that_claim_a_trillion_voxels(tmp_path, refused):
    header = nib.Nifti1Header()
    header.set_data_shape((10_000,) * 3)
    nrrd = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 10000 10000 10000\nencoding: {}\n\nabc"
    meta = (
        "NDims = 3\nDimSize = 10000 10000 10000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    files = {
        "a.nii": header.binaryblock + bytes(99),
        "a.nii.gz": gzip.compress(header.binaryblock + bytes(99)),
        **{f"{kind}.nrrd": nrrd.format(kind).encode() for kind in ("raw", "gzip", "bzip2")},
        "a.mha": meta.encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        refused(tmp_path / name, "10000×10000×10000")
    dataset = dicom_slice(STACK, Rows=10_000, Columns=10_000, NumberOfFrames=10_000)
    refused(save_dicom(dataset, tmp_path / "a.dcm"), "10000×10000×10000")
    for compression in (None, "lzw"):
        tifffile.imwrite(tmp_path / "a.tif", STACK[0], metadata=None, compression=compression)
        with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                file.pages[0].tags[tag].overwrite(10**6, dtype=4)
        refused(tmp_path / "a.tif")


def test_folders_and_paths_with_nothing_to_open(tmp_path, refused):
    refused(tmp_path, "holds no")
    refused(tmp_path / "none.nii", "no file")
    (tmp_path / "notes.txt").write_text("hello")
    refused(tmp_path / "notes.txt", "known format")
    by_us(tmp_path / "a.nii")
    refused(tmp_path, r"a\.nii")
    assert [io.can_read(tmp_path / name) for name in (".", "none.nii", "notes.txt", "a.nii")] == [
        False,
        False,
        False,
        True,
    ]


def test_a_missing_companion_is_named(tmp_path):
    for header, voxels in (("a.hdr", "a.img"), ("b.mhd", "b.raw"), ("c.nhdr", "c.raw")):
        by_itk(tmp_path / header)
        (tmp_path / voxels).unlink()
        with pytest.raises(InputError, match=voxels):
            io.read(tmp_path / header)


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((4, 5), complex),
        np.zeros(5),
        np.zeros((0, 5)),
        np.zeros((2,) * 5),
        np.array([[{}]]),
    ],
)
def test_arrays_that_are_no_image(tmp_path, refused, array):
    np.save(tmp_path / "a.npy", array)
    refused(tmp_path / "a.npy")


def test_a_damaged_store(tmp_path, refused):
    by_us(path := tmp_path / "a.zarr")
    (path / "0/c/0/0/0").write_bytes(b"spoilt")
    with pytest.raises(InputError, match="damaged"):
        io.read(path).data.compute()
    (path / "zarr.json").write_text("{")
    refused(path, "damaged")
