import numpy as np
import pytest

from napari_hetero import core
from tests.widgets.desk import voxels


@pytest.fixture
def align(desk, sections):
    desk.viewer.add_image(sections.image)
    return desk.start(desk.align)


def test_choices_refit_without_reading_again(desk, align, sections, monkeypatch):
    stack = sections.image
    expected = core.align_sections(stack, reference=2, exclude=[20], slow_change="remove")
    monkeypatch.setattr(core, "summarise_sections", None)
    desk.click_tab(align, "Corrections")
    for section, control in ((2, align.anchor), (20, align.exclude)):
        desk.click_plot(align.sections.gain, section)
        desk.click(control)
    align.slow_change.value = "remove"
    desk.settle()
    np.testing.assert_array_equal(voxels(align), expected.apply(stack))
    np.testing.assert_array_equal(voxels(align)[[2, 20]], stack[[2, 20]])


def test_flags_lead_to_their_sections(desk, align, sections):
    desk.click_tab(align, "Flags")
    desk.click_row(align.sections.flags, 0)
    section, reason = next(iter(align.alignment.maps.flags.items()))
    assert section in sections.damaged
    assert desk.viewer.dims.current_step[0] == section
    assert reason in align.readout.text()


def test_a_blank_section_cannot_be_the_reference(desk, align, sections):
    desk.viewer.dims.set_current_step(0, sections.damaged[0])
    desk.click(align.anchor)
    assert "is blank" in align.status.text()
    assert align.result("aligned") is not None


def test_side_view_is_one_click(desk, align):
    desk.click(align.side_view)
    assert 0 in desk.viewer.dims.displayed
    np.testing.assert_array_equal(align.result("aligned").data[:, 40], voxels(align)[:, 40])
    desk.click(align.side_view)
    assert desk.viewer.dims.displayed == (1, 2)


def test_a_kept_trend_is_pointed_out(desk, sections):
    desk.viewer.add_image(sections.clean * np.linspace(1, 0.5, 24)[:, None, None])
    align = desk.start(desk.align)
    assert "is being kept" in align.trend.text()
    align.slow_change.value = "remove"
    desk.settle()
    assert not align.trend.text()


def test_maps_are_saved_and_reapplied(desk, align, sections, tmp_path):
    align.save_maps(tmp_path / "maps.json")
    align.save_corrections(tmp_path / "gains.csv")
    desk.settle()
    maps = align.alignment.maps
    assert len((tmp_path / "gains.csv").read_text("utf-8").splitlines()) == 25
    other = desk.viewer.add_image(sections.image[:, :50] // 2)
    align.apply_maps(tmp_path / "maps.json")
    desk.settle()
    np.testing.assert_array_equal(voxels(align), maps.apply(other.data))


def test_one_layer_is_matched_to_another(desk, mr):
    reference = desk.viewer.add_image(mr.data[::2].astype(np.float32) * 3)
    desk.viewer.add_image(mr.data)
    desk.tab(desk.align)
    desk.align.goal.value = reference
    desk.settle()
    expected = core.match_histogram(mr.data, reference.data).apply(mr.data)
    np.testing.assert_array_equal(voxels(desk.align), expected)
    assert desk.align.match_plot.isVisible()
    desk.viewer.layers.remove(reference)
    desk.settle()
    assert desk.align.result("aligned") is None
