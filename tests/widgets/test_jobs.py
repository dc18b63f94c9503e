"""Three whole jobs on real files, with the mouse, from opening to saving."""

import csv

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

from napari_hetero import core, io
from tests.widgets.desk import voxels


def open_with(desk, button, path):
    desk.answer_dialogs_with(path)
    desk.click(button)
    desk.clicks = 0
    return desk.viewer.layers[-1]


def save_with(desk, button, path):
    desk.answer_dialogs_with(path)
    desk.click(button)
    assert path.exists()
    return path


def test_head_ct_from_dicom(desk, data, tmp_path):
    source = open_with(desk, desk.load.open_folder, data / "ct/head_ge_dicom")
    assert "28 × 512 × 512" in desk.load.facts.text()
    assert "-1500 to 2121" in desk.load.facts.text()
    assert "tilted" in desk.load.facts.text()

    contrast = desk.start(desk.contrast)
    assert desk.clicks <= 3
    assert desk.viewer.canvas.grid.enabled
    enhanced = io.read(save_with(desk, contrast.save_button, tmp_path / "enhanced.nii.gz"))
    np.testing.assert_array_equal(
        enhanced.data, core.contrast(core.learn(source.data)).apply(source.data)
    )

    cluster = desk.start(desk.cluster)
    assert not desk.viewer.canvas.grid.enabled
    table = save_with(desk, cluster.export_table, tmp_path / "volumes.csv")
    with table.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    labels, original = voxels(cluster), io.read(data / "ct/head_ge_dicom")
    assert [int(row["voxels"]) for row in rows] == np.bincount(labels.ravel())[1:].tolist()
    assert float(rows[2]["mL"]) == pytest.approx(((labels == 3) * original.voxel_ml).sum())
    saved = io.read(save_with(desk, cluster.save_button, tmp_path / "labels.nrrd"))
    np.testing.assert_allclose(saved.affine, original.affine, atol=1e-4)


def test_t2_brain_with_mask_refine_and_reference(desk, data, tmp_path):
    folder = data / "brainweb"
    open_with(desk, desk.load.open_file, folder / "t2_pn3_rf20.nii.gz")
    mask = open_with(desk, desk.load.open_file, folder / "brain_mask.nii.gz")
    truth = open_with(desk, desk.load.open_labels, folder / "labels_crisp.nii.gz")
    cluster = desk.start(desk.cluster)
    assert desk.clicks <= 3
    cluster.mask_choice.value = mask
    cluster.count.value = 3
    desk.click_tab(cluster, "Score")
    cluster.inspector.reference.value = truth
    desk.settle()

    def mean_dice():
        return float(cluster.inspector.scores.cells.rows[0][1])

    plain = mean_dice()
    desk.click(cluster.refine)
    assert 85 < plain < mean_dice() - 3

    path = save_with(desk, cluster.save_button, tmp_path / "tissues.nii.gz")
    saved, source = (sitk.ReadImage(str(p)) for p in (path, folder / "t2_pn3_rf20.nii.gz"))
    for geometry in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(saved, geometry)() == pytest.approx(getattr(source, geometry)())
    on_disk = [np.asarray(nibabel.load(p).dataobj) for p in (path, folder / "labels_crisp.nii.gz")]
    scores = [dice for label, dice in core.dice(*on_disk).values() if label]
    assert 100 * np.mean(scores) == pytest.approx(mean_dice(), abs=0.06)


def test_nissl_folder(desk, data, tmp_path):
    folder = data / "sections/nissl_macaque_sagittal_rgb_jpg"
    source = open_with(desk, desk.load.open_folder, folder)
    align = desk.start(desk.align)
    assert desk.clicks <= 3
    desk.click_plot(align.sections.before, 12)
    assert desk.viewer.dims.current_step[0] == 12
    assert (voxels(align)[12] != source.data[12]).any()
    desk.click(align.exclude)

    saved = tifffile.imread(save_with(desk, align.save_button, tmp_path / "aligned.tif"))
    np.testing.assert_array_equal(saved[12], source.data[12])
    expected = core.align_sections(source.data, exclude=[12]).apply(source.data)
    np.testing.assert_array_equal(saved, expected)
