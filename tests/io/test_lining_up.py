import dask.array as da
import nibabel as nib
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from napari_hetero import io
from napari_hetero.core import InputError
from tests.io.making import HEAD_AFFINE, SAVED, distinct, head, saved


@pytest.fixture
def image(tmp_path):
    return io.read(saved(head("LPS"), tmp_path / "image.nii"))


def moved(volume, change):
    return io.Volume(volume.data, volume.affine @ change, name="moved")


@pytest.mark.parametrize("codes", ["RAS", "PIL", "SLA"])
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_a_cropped_mask_in_another_axis_order(image, codes, wrap):
    part = head(codes).slicer[1:, :-1, 1:-1]
    values = np.asarray(part.dataobj) + 1
    mask = io.Volume(wrap(values), part.affine)
    assert_array_equal(io.line_up(mask, image), (image.data + 1) * np.isin(image.data + 1, values))
    assert_array_equal(io.line_up(image, mask), values - 1)


@pytest.mark.parametrize(
    "change",
    [np.diag([1, 1.05, 1, 1]), *(nib.affines.from_matvec(np.eye(3), (0, n, 0)) for n in (0.5, 40))],
)
def test_another_grid_is_refused_with_both_grids(image, change):
    with pytest.raises(InputError, match=r"moved \(7×6×5.*image \(7×6×5 voxels of 2.5×1.5×1 mm"):
        io.line_up(moved(image, change), image)


def test_rounding_in_a_header_is_forgiven(image):
    assert_array_equal(io.line_up(moved(image, np.diag([1.001, 1, 1, 1])), image), image.data)


@pytest.mark.parametrize("suffix", SAVED)
def test_a_mask_that_we_saved_lines_up(tmp_path, image, suffix):
    for n, source in enumerate([image, io.Volume.from_spacing(distinct(4, 5, 6), (3, 2, 1))]):
        io.write(tmp_path / f"{n}{suffix}", source.with_data(source.data % 3, is_labels=True))
        assert_array_equal(io.line_up(io.read(tmp_path / f"{n}{suffix}"), source), source.data % 3)


def test_a_mask_without_orientation_is_used_only_if_it_fits_one_way(tmp_path, image):
    sagittal = io.read(saved(head("PIL"), tmp_path / "sagittal.nii"))
    tifffile.imwrite(tmp_path / "stored.tif", np.asarray(head("PIL").dataobj).T)
    assert_array_equal(io.line_up(io.read(tmp_path / "stored.tif"), sagittal), sagittal.data)
    shown = io.Volume.from_spacing(image.data)
    assert_array_equal(io.line_up(shown, sagittal), sagittal.data)
    with pytest.raises(InputError, match="two ways"):
        io.line_up(shown, image)
    with pytest.raises(InputError, match="7×6×4"):
        io.line_up(io.Volume.from_spacing(image.data[..., 1:]), image)


def test_a_mask_drawn_in_itk_over_a_tiff(tmp_path):
    stack = io.Volume.from_spacing(distinct(4, 5, 6))
    path = saved(nib.Nifti1Image(stack.data.T, np.diag([-1, -1, 1, 1])), tmp_path / "mask.nii")
    assert_array_equal(io.line_up(io.read(path), stack), stack.data)


def test_results_must_be_on_the_grid():
    colour = io.Volume(np.zeros((4, 5, 6, 3)), HEAD_AFFINE, rgb=True)
    assert colour.with_data(colour.data).rgb
    assert not colour.with_data(colour.data[..., 0]).rgb
    with pytest.raises(InputError, match="does not fit"):
        colour.with_data(np.zeros((4, 6, 5)))
    with pytest.raises(InputError, match="geometry"):
        io.Volume.from_spacing(colour.data, (0, 1, 1))
