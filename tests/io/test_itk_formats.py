"""NRRD and MetaImage."""

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from napari_hetero import io
from tests.io.making import distinct, itk_places, noise, places


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd", ".nii"])
@pytest.mark.parametrize("seed", range(4))
def test_geometry_agrees_with_itk_both_ways(tmp_path, suffix, seed):
    image = sitk.GetImageFromArray(distinct(4, 5, 6))
    image.SetSpacing((0.5, 1.25, 3))
    image.SetOrigin((10, -20, 35))
    image.SetDirection(Rotation.random(random_state=seed).as_matrix().ravel())
    sitk.WriteImage(image, tmp_path / f"é in{suffix}", useCompression=bool(seed % 2))
    volume = io.read(tmp_path / f"é in{suffix}")
    assert set(volume.sources) == set(tmp_path.iterdir())
    assert_allclose(places(volume.data, volume.affine), itk_places(image), atol=1e-4)
    for name in ("out.nrrd", "out.nii.gz"):
        io.write(tmp_path / name, volume)
        result = sitk.ReadImage(tmp_path / name)
        assert_array_equal(sitk.GetArrayFromImage(result), distinct(4, 5, 6), strict=True)
        assert_allclose(itk_places(result), itk_places(image), atol=1e-4)


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 3), (4, 5, 6, 3)])
def test_pictures_and_colour(tmp_path, suffix, shape):
    image = sitk.GetImageFromArray(noise(*shape), isVector=shape[-1] == 3)
    image.SetSpacing((0.5, 2, 3)[: image.GetDimension()])
    sitk.WriteImage(image, tmp_path / f"in{suffix}")
    volume = io.read(tmp_path / f"in{suffix}")
    assert (volume.rgb, volume.spacing[1:]) == (shape[-1] == 3, (2, 0.5))
    for name in ("out.nrrd", "out.nii"):
        io.write(tmp_path / name, volume)
        result = sitk.ReadImage(tmp_path / name)
        assert_array_equal(sitk.GetArrayFromImage(result), noise(*shape), strict=True)
        assert (result.GetSpacing(), result.GetDirection()) == (
            image.GetSpacing(),
            image.GetDirection(),
        )


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_nrrd_in_ras_micrometres_and_big_endian(tmp_path, encoding):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.diag([500, 1000, 2000]),
        "space units": ["um"] * 3,
        "encoding": encoding,
    }
    nrrd.write(str(tmp_path / "a.nrrd"), distinct(4, 5, 6, dtype=">i2"), header, index_order="C")
    volume = io.read(tmp_path / "a.nrrd")
    assert_array_equal(volume.data, distinct(4, 5, 6), strict=True)
    assert volume.spacing == (2, 1, 0.5)


@pytest.mark.parametrize("axis", [0, 3])
def test_a_list_axis_in_nrrd_goes_on_the_slider(tmp_path, axis):
    array = distinct(2, 4, 5, 6)
    kinds = ["domain"] * 3
    kinds.insert(axis, "list")
    directions = np.insert(np.eye(3), axis, np.nan, axis=0)
    header = {"space": "RAS", "space directions": directions, "kinds": kinds}
    nrrd.write(str(tmp_path / "a.nrrd"), np.moveaxis(array.T, 3, axis), header)
    assert_array_equal(io.read(tmp_path / "a.nrrd").data, array)
