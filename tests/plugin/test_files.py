"""Opening and saving through napari itself; none of this needs a window."""

from pathlib import Path

import nibabel
import npe2
import numpy as np
import pytest
import SimpleITK as sitk
from napari.components import ViewerModel
from napari.layers import Labels
from scipy.spatial.transform import Rotation

import napari_hetero
from napari_hetero import core, io
from napari_hetero.plugin.scans import Scan

PLUGIN = "napari-hetero"
HEAD = np.random.default_rng(0).integers(0, 900, (7, 8, 3), np.int16)


def stored(path, orientation="RAS", degrees=0):
    affine = np.diag([1.0, 2.0, 3.0, 1.0])
    affine[:3] = Rotation.from_euler("x", degrees, degrees=True).as_matrix() @ affine[:3]
    affine[:3, 3] = -40, 25, 60
    image = nibabel.Nifti1Image(HEAD, affine)
    turn = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(affine), nibabel.orientations.axcodes2ornt(orientation)
    )
    nibabel.save(image.as_reoriented(turn), path)
    return path


def test_manifest_is_valid_and_claims_what_io_reads():
    manifest = npe2.PluginManifest.from_file(Path(napari_hetero.__file__).with_name("napari.yaml"))
    manifest.validate_imports()
    contributions = manifest.contributions
    patterns = tuple(pattern[1:] for pattern in contributions.readers[0].filename_patterns)
    assert all(suffix.endswith(patterns) for suffix in io.READ_SUFFIXES)
    in_layers_menus = {
        item.command
        for menu, items in contributions.menus.items()
        for item in items
        if menu.startswith("napari/layers/")
    }
    assert in_layers_menus == {widget.command for widget in contributions.widgets}


@pytest.mark.parametrize("orientation", ["RAS", "LAS", "LPS", "PSL"])
@pytest.mark.parametrize("degrees", [0, 20])
def test_new_labels_land_on_the_source_grid(tmp_path, orientation, degrees):
    source = stored(tmp_path / "my scän.nii.gz", orientation, degrees)
    viewer = ViewerModel()
    (image,) = viewer.open(source, plugin=PLUGIN)
    np.testing.assert_array_equal(image.data, HEAD.T)
    assert not image.rgb
    viewer._new_labels()
    labels = viewer.layers[-1]
    labels.data[image.data > 450] = 1
    labels.save(str(tmp_path / "painted.nii.gz"))

    saved, original = (sitk.ReadImage(str(p)) for p in (tmp_path / "painted.nii.gz", source))
    for geometry in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(saved, geometry)() == pytest.approx(getattr(original, geometry)(), abs=1e-5)
    expected = sitk.GetArrayFromImage(original) > 450
    np.testing.assert_array_equal(sitk.GetArrayFromImage(saved), expected)


def test_upper_case_suffix_opens(tmp_path):
    stored(tmp_path / "a.nii.gz").rename(tmp_path / "A.NII.GZ")
    (image,) = ViewerModel().open(tmp_path / "A.NII.GZ", plugin=PLUGIN)
    np.testing.assert_array_equal(image.data, HEAD.T)


def test_file_save_spares_inputs(tmp_path):
    source = stored(tmp_path / "scan.nii.gz")
    before = source.read_bytes()
    (image,) = ViewerModel().open(source, plugin=PLUGIN)
    with pytest.raises(OSError, match="is an input"):
        image.save(str(source))
    assert source.read_bytes() == before


def test_a_plain_layer_saves_with_its_spacing(tmp_path):
    layer = ViewerModel().add_image(HEAD, rgb=False, scale=(40, 2, 2), units="um")
    layer.save(str(tmp_path / "stack.nrrd"))
    assert sitk.ReadImage(str(tmp_path / "stack.nrrd")).GetSpacing() == pytest.approx(
        (0.002, 0.002, 0.04)
    )


def test_a_mask_file_opens_as_labels_and_lines_up(tmp_path):
    viewer = ViewerModel()
    (image,) = viewer.open(stored(tmp_path / "scan.nii"), plugin=PLUGIN)
    cropped = nibabel.load(stored(tmp_path / "whole.nii", "PSL")).slicer[2:]
    nibabel.save(cropped, tmp_path / "brain_mask.nii")
    (mask,) = viewer.open(tmp_path / "brain_mask.nii", plugin=PLUGIN)
    assert isinstance(mask, Labels)
    np.testing.assert_array_equal(
        Scan(image).line_up(Scan(mask)), HEAD.T * (np.arange(8) < 6)[:, None]
    )


def test_a_mask_on_another_grid_is_refused(tmp_path):
    viewer = ViewerModel()
    (image,) = viewer.open(stored(tmp_path / "scan.nii"), plugin=PLUGIN)
    (mask,) = viewer.open(stored(tmp_path / "mask.nii", degrees=20), plugin=PLUGIN)
    with pytest.raises(core.InputError, match="grid"):
        Scan(image).line_up(Scan(mask))


def test_time_goes_on_a_slider(data):
    (layer,) = ViewerModel().open(data / "formats/nibabel/functional.nii", plugin=PLUGIN)
    assert layer.data.shape == (20, 3, 21, 17)
    assert layer.axis_labels[0] == "t"


@pytest.mark.parametrize(("key", "layers"), [("head_ct", 2), ("brain_mr", 2), ("section_stack", 1)])
def test_samples_open(key, layers):
    opened = ViewerModel().open_sample(PLUGIN, key)
    assert len(opened) == layers
    assert {layer.data.shape for layer in opened} == {opened[0].data.shape}
