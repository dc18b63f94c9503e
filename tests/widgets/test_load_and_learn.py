import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent

from napari_hetero import core, io
from napari_hetero.widgets import launch
from tests.widgets.desk import LEFT, NO_KEY, voxels


def test_a_dropped_scan_is_described_and_lettered(desk, ct_file, ct):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(ct_file))])
    desk.load.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, LEFT, NO_KEY))
    desk.settle()
    facts, orientation = desk.load.facts.text(), desk.load.session.orientation
    assert "24 × 80 × 72" in facts
    assert f"{ct.spacing[0]:.4g} ×" in facts
    assert f"{ct.data.min()} to {ct.data.max()}" in facts
    assert orientation.letters == "APRL"
    desk.click(desk.load.planes["Coronal"])
    assert orientation.letters == "SIRL"
    desk.click(desk.load.planes["Sagittal"])
    assert orientation.letters == "SIAP"


def test_the_patients_right_is_drawn_on_the_left(desk, tmp_path):
    block = np.zeros((3, 20, 20), np.uint8)
    block[:, 12:, 12:] = 255  # anterior and right
    io.write(tmp_path / "a.nii", io.Volume.from_spacing(block, (1, 1, 1), anatomical=True))
    desk.viewer.open(tmp_path / "a.nii", plugin="napari-hetero")
    desk.settle()
    picture = desk.viewer.screenshot(flash=False)[..., 0]
    centre = np.argwhere(picture > 200).mean(0) / picture.shape
    assert (centre < 0.45).all()


def test_bad_file_gets_a_sentence(desk, tmp_path):
    (tmp_path / "<b>x.nii.gz").write_bytes(b"not an image")
    desk.load.open(tmp_path / "<b>x.nii.gz")
    desk.settle()
    assert not desk.viewer.layers
    assert "<b>x.nii.gz" in desk.load.status.text()
    assert desk.load.status.textFormat() == Qt.TextFormat.PlainText


def test_several_files_keep_their_order_and_a_bad_one_is_named(desk, ct_file, tmp_path):
    np.save(tmp_path / "tiny.npy", np.eye(4))
    desk.load.open(ct_file, tmp_path / "absent.nii", tmp_path / "tiny.npy")
    desk.settle()
    assert [layer.name for layer in desk.viewer.layers] == ["ct", "tiny"]
    assert "absent.nii" in desk.load.status.text()


def test_several_series_are_offered(desk, data, tmp_path):
    for name in ("CT_small.dcm", "MR_small.dcm"):
        (tmp_path / name).write_bytes((data / "formats/dicom" / name).read_bytes())
    desk.load.open(tmp_path)
    desk.settle()
    assert desk.load.series.count() == 2
    for index in range(2):
        desk.load.series.setCurrentIndex(index)
        desk.click(desk.load.open_series)
    assert {layer.data.shape for layer in desk.viewer.layers} == {(1, 64, 64), (1, 128, 128)}


def test_the_demo_opens_with_results_showing(desk):
    launch.show_demo(desk.docks)
    desk.settle()
    assert desk.contrast.in_front
    assert [one.name for one in desk.viewer.layers if one.visible] == [
        "Head CT",
        "Head CT enhanced",
    ]


def test_learning_follows_mask_pool_and_settings(desk, ct):
    first = desk.viewer.add_image(ct.data)
    learn = desk.start(desk.learn)
    second = desk.viewer.add_image(ct.data[::-1] + 1)
    desk.click(learn.show_mask)
    np.testing.assert_array_equal(voxels(learn), core.foreground(ct.data))

    learn.pool.menu().actions()[0].trigger()
    learn.spread.value = "mad"
    desk.settle()
    expected = core.learn([first.data, second.data], spread="mad")
    np.testing.assert_array_equal(learn.learned.model.sigma, expected.sigma)
    assert desk.start(desk.contrast).source is second
    desk.contrast.image_choice.value = first
    desk.click(desk.contrast.start_button)
    np.testing.assert_array_equal(desk.contrast.learned.model.sigma, expected.sigma)


def test_painting_and_undoing_the_mask_relearns(desk, ct):
    desk.viewer.add_image(ct.data)
    learn = desk.start(desk.learn)
    whole = learn.learned.model.counts.sum()
    desk.click(learn.edit_mask)
    mask = learn.mask_choice.value
    assert isinstance(mask, Labels)
    mask.paint((12, 40, 36), 0)
    desk.settle()
    assert learn.learned.model.counts.sum() == mask.data.sum() < whole
    mask.undo()
    desk.settle()
    assert learn.learned.model.counts.sum() == whole


def test_a_shapes_mask_is_placed_by_world_position(desk, ct):
    desk.viewer.add_image(ct.data, scale=(3, 2, 2), translate=(0, 10, 20))
    corners = [(36, 49, 59), (36, 49, 99), (36, 109, 99), (36, 109, 59)]
    desk.learn.mask_choice.value = desk.viewer.add_shapes([corners], shape_type="rectangle")
    learn = desk.start(desk.learn)
    expected = np.zeros(ct.data.shape, bool)
    expected[12, 20:50, 20:40] = True
    np.testing.assert_array_equal(learn.learned.mask, expected)


def test_the_cursor_picks_the_isd(desk, ct):
    desk.viewer.add_image(ct.data)
    learn = desk.start(desk.learn)
    desk.viewer.cursor.position = (12, 40, 30)
    assert learn.sigma.place.value() == ct.data[12, 40, 30]


@pytest.mark.parametrize("suits", [True, False])
def test_a_saved_model_is_used_only_on_its_own_scale(desk, ct, mr, tmp_path, suits):
    desk.viewer.add_image(ct.data[::2])
    learn = desk.start(desk.learn)
    saved = learn.learned.model
    desk.answer_dialogs_with(tmp_path / "model.json")
    desk.click(learn.save_button)
    desk.viewer.add_image(ct.data if suits else mr.data)
    desk.click(learn.load_button)
    if suits:
        np.testing.assert_array_equal(learn.learned.model.sigma, saved.sigma)
    else:
        assert "another intensity scale" in learn.status.text()
