"""TIFF files, folders of sections and .npy files."""

import pickle

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from napari_hetero import io
from napari_hetero.core import InputError
from napari_hetero.core.arrays import is_lazy
from napari_hetero.io import loading, tiff_writing
from tests.io.making import SAVED, distinct, noise

STACK = distinct(6, 20, 30, dtype=np.uint16)
MICRONS = {
    "PhysicalSizeX": 0.5,
    "PhysicalSizeY": 0.25,
    "PhysicalSizeZ": 40,
    "PhysicalSizeZUnit": "nm",
}


def pictures(folder, names, shape=(8, 9)):
    for value, name in enumerate(names, 1):
        Image.fromarray(np.full(shape, value, np.uint8)).save(folder / name)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "tile": (16, 16)},
        {"byteorder": ">", "bigtiff": True},
        {"byteorder": ">", "compression": "lzw"},
        {"metadata": None},
        {"imagej": True},
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
        {"ome": True, "compression": "lzw", "metadata": {"axes": "ZYX"}},
    ],
)
def test_ways_to_store_a_stack(tmp_path, options, lazy):
    tifffile.imwrite(tmp_path / "a.TIF", STACK, **options)
    volume = io.read(tmp_path / "a.TIF", lazy=lazy)
    assert (is_lazy(volume.data), volume.anatomical, volume.spacing_known) == (lazy, False, False)
    data = pickle.loads(pickle.dumps(volume.data))
    assert_array_equal(np.asarray(data), STACK, strict=True)
    assert_array_equal(data[4, ::2, 3], STACK[4, ::2, 3])


def test_pages_appended_one_by_one_are_a_stack(tmp_path):
    for page in STACK:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert_array_equal(io.read(tmp_path / "a.tif").data, STACK)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 4), "metadata": {"spacing": 0.04, "unit": "micron"}},
        {"ome": True, "metadata": {"axes": "ZYX", **MICRONS}},
    ],
)
def test_spacing_is_read_and_saved_in_the_files_own_unit(tmp_path, options):
    tifffile.imwrite(tmp_path / "in.tif", STACK, **options)
    volume = io.read(tmp_path / "in.tif")
    assert volume.spacing_known
    assert_allclose(volume.spacing, (4e-5, 2.5e-4, 5e-4))
    io.write(tmp_path / "out.tif", volume)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.imagej_metadata["unit"], file.pages[0].resolution) == ("um", (2, 4))
        assert file.imagej_metadata["spacing"] == pytest.approx(0.04)
    io.write(tmp_path / "out.ome.tif", volume)
    pixels = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "out.ome.tif"))["OME"]["Image"][
        "Pixels"
    ]
    assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeXUnit"]) == (0.5, "µm")
    for name in ("out.tif", "out.ome.tif"):
        assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / name)), STACK)


def test_a_stack_too_large_for_classic_tiff_is_saved_as_bigtiff(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_writing, "_CLASSIC_BYTES", 100)
    io.write(tmp_path / "a.tif", io.Volume.from_spacing(STACK, (3, 2, 1)))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.is_bigtiff
        assert_array_equal(file.asarray(), STACK)
    assert io.read(tmp_path / "a.tif").spacing == (3, 2, 1)


def test_screen_resolution_is_not_spacing(tmp_path):
    for dpi in (72, 2540):
        tifffile.imwrite(
            tmp_path / f"{dpi}.tif", STACK[0], resolution=(dpi, dpi), resolutionunit="inch"
        )
    assert not io.read(tmp_path / "72.tif").spacing_known
    assert_allclose(io.read(tmp_path / "2540.tif").spacing[1:], 0.01)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_a_result_lies_where_itk_puts_the_tiff(tmp_path, suffix):
    tifffile.imwrite(tmp_path / "in.tif", STACK)
    io.write(tmp_path / f"out{suffix}", io.read(tmp_path / "in.tif"))
    source, result = (sitk.ReadImage(tmp_path / name) for name in ("in.tif", f"out{suffix}"))
    assert result.IsSameImageGeometryAs(source)
    assert_array_equal(sitk.GetArrayFromImage(result), STACK)


def test_channels_go_on_the_slider_or_are_chosen(tmp_path):
    array = noise(3, 4, 2, 5, 6)
    tifffile.imwrite(tmp_path / "c.tif", array[0], imagej=True, metadata={"axes": "ZCYX"})
    volume = io.read(tmp_path / "c.tif")
    assert_array_equal(volume.data, array[0].swapaxes(0, 1))
    assert "2 channels" in volume.notices[0]
    io.write(tmp_path / "out.tif", volume)
    assert_array_equal(tifffile.imread(tmp_path / "out.tif"), array[0])
    assert_array_equal(io.read(tmp_path / "c.tif", series="1c2").data, array[0, :, 1])

    tifffile.imwrite(tmp_path / "tc.tif", array, imagej=True, metadata={"axes": "TZCYX"})
    with pytest.raises(io.SeveralSeries, match="channel 2"):
        io.read(tmp_path / "tc.tif")
    assert_array_equal(io.read(tmp_path / "tc.tif", series="1c1").data, array[:, :, 0])


def test_several_images_and_a_pyramid_in_one_tiff(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(STACK, subifds=1, metadata={"axes": "ZYX"})
        file.write(STACK[:, ::2, ::2], subfiletype=1)
        file.write(noise(5, 6, 4), photometric="rgb", metadata={"Name": "label"})
    assert "label" in io.list_series(tmp_path / "a.ome.tif")[1].description
    assert_array_equal(io.read(tmp_path / "a.ome.tif", series=1).pyramid[0], STACK[:, ::2, ::2])
    assert_array_equal(io.read(tmp_path / "a.ome.tif", series=2).data[0], noise(5, 6, 4)[..., :3])


def test_sections_are_in_natural_order_with_the_gap_named_and_junk_skipped(tmp_path):
    names = [f"s{n}.png" for n in range(1, 13) if n != 5]
    pictures(tmp_path, [*names, "overview.png"])
    for junk in ("Thumbs.db", "._s1.png", ".DS_Store", "notes.txt"):
        (tmp_path / junk).write_bytes(b"\0\5junk")
    volume = io.read(tmp_path)
    assert volume.section_names == tuple(names)
    assert volume.data[:, 0, 0].tolist() == list(range(1, 12))
    assert "5 (between s4.png and s6.png)" in volume.notices[0]
    assert "notes.txt, overview.png" in volume.notices[1]
    assert (volume.valid, volume.anatomical, volume.rgb) == (None, False, False)


@pytest.mark.parametrize(
    "names",
    [
        ["b_s010.png", "a_s020.png", "b_s030.png"],
        ["slide1_1.png", "slide1_2.png", "slide2_1.png", "slide10_1.png"],
        ["S1.PNG", "s2.jpeg", "s2b.tif", "S3.bmp"],
        ["a.png", "B.png", "c.png"],
    ],
)
def test_section_order(tmp_path, names):
    pictures(tmp_path, names)
    volume = io.read(tmp_path)
    assert volume.section_names == tuple(names)
    assert not any("missing" in notice for notice in volume.notices)


def test_masks_beside_sections_are_another_series(tmp_path):
    pictures(tmp_path, [f"s{n}{kind}.png" for kind in ("", "_mask") for n in range(3)])
    with pytest.raises(io.SeveralSeries, match=r"s0_mask\.png"):
        io.read(tmp_path)
    assert io.read(tmp_path, series=1).data[:, 0, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("lazy", [False, True])
def test_unequal_sections_are_padded_and_the_padding_marked(tmp_path, tmp_path_factory, lazy):
    colour, grey = noise(6, 9, 3), noise(8, 5)
    Image.fromarray(colour).convert("RGBA").save(tmp_path / "1.png")
    tifffile.imwrite(tmp_path / "2.tif", grey, compression="lzw")
    volume = io.read(tmp_path, lazy=lazy)
    assert is_lazy(volume.valid) == is_lazy(volume.data) == lazy
    data, valid = np.asarray(volume.data), np.asarray(volume.valid)
    assert data.shape == (2, 8, 9, 3)
    assert_array_equal(data[0][valid[0]], colour.reshape(-1, 3))
    assert_array_equal(data[1][valid[1]], np.repeat(grey.reshape(-1, 1), 3, axis=1))
    assert not data[~valid].any()
    for suffix in SAVED:
        io.write(saved := tmp_path_factory.mktemp("out") / f"a{suffix}", volume)
        assert_array_equal(io.read(saved).valid, valid)


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 2), (5, 6, 3), (5, 6, 4)])
def test_sixteen_bit_png_keeps_its_depth(tmp_path, shape):
    array = noise(*shape, dtype=np.uint16) * 601
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(array))
    expected = array[..., :3] if shape[-1] in (3, 4) else np.atleast_3d(array)[..., 0]
    for path in (tmp_path, tmp_path / "a.png"):
        assert_array_equal(io.read(path).data[0], expected, strict=True)


def test_palettes_and_transparency(tmp_path):
    Image.fromarray(noise(5, 6)).convert("P").save(tmp_path / "grey.png")
    assert_array_equal(io.read(tmp_path / "grey.png").data[0], noise(5, 6))
    Image.new("RGB", (6, 5), "red").convert("P").save(tmp_path / "red.png")
    assert io.read(tmp_path / "red.png").data[0, 0, 0].tolist() == [255, 0, 0]
    Image.new("RGBA", (6, 5)).save(tmp_path / "clear.png")
    assert io.read(tmp_path / "clear.png").data.min() == 255


def test_large_stacks_open_lazily_by_default(tmp_path, monkeypatch):
    (folder := tmp_path / "sections").mkdir()
    pictures(folder, ["1.png", "2.png"])
    tifffile.imwrite(tmp_path / "a.tif", STACK, compression="lzw")
    np.save(tmp_path / "a.npy", STACK)
    paths = list(tmp_path.iterdir())
    assert not any(is_lazy(io.read(path).data) for path in paths)
    monkeypatch.setattr(loading, "LAZY_STACK_BYTES", 100)
    assert all(is_lazy(io.read(path).data) for path in paths)

    data = io.read(folder).data
    (folder / "2.png").write_bytes(b"spoilt")
    with pytest.raises(InputError, match=r"2\.png"):
        data.compute()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("shape", "dtype", "expected", "rgb"),
    [
        ((5, 6), ">f4", (1, 5, 6), False),
        ((5, 6, 3), "u1", (5, 6, 3), False),
        ((4, 5, 6, 1), "?", (4, 5, 6), False),
        ((2, 4, 5, 6), "i8", (2, 4, 5, 6), False),
        ((4, 5, 6, 3), "u1", (4, 5, 6, 3), True),
    ],
)
def test_npy(tmp_path, shape, dtype, expected, rgb, order):
    array = np.asarray(noise(*shape, dtype=dtype), order=order)
    np.save(tmp_path / "a.npy", array)
    volume = io.read(tmp_path / "a.npy")
    assert_array_equal(volume.data, array.reshape(expected))
    assert (volume.rgb, volume.data.flags.c_contiguous, volume.data.dtype.isnative) == (
        rgb,
        True,
        True,
    )


def test_a_fortran_array_that_fits_in_memory_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_hetero.io.loading.LAZY_STACK_BYTES", 10)
    stack = np.arange(210, dtype=np.int16).reshape(5, 6, 7)
    for order in "CF":
        np.save(tmp_path / f"{order}.npy", np.array(stack, order=order))
        data = io.read(tmp_path / f"{order}.npy").data
        assert isinstance(data, np.ndarray) == (order == "F")
        np.testing.assert_array_equal(data, stack)
