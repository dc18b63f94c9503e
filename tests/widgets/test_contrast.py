import numpy as np
import pytest
from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QRadioButton, QSlider

from napari_hetero import core
from tests.widgets.desk import voxels


@pytest.fixture
def contrast(desk, ct):
    desk.viewer.add_image(ct.data, scale=(3, 2, 2), translate=(5, 6, 7), name="ct")
    return desk.start(desk.contrast)


def test_dragging_strength_updates_the_layer_in_place(desk, contrast, ct):
    layer, slider = contrast.result("enhanced"), contrast.strength.native.findChild(QSlider)
    middle = slider.height() // 2
    desk.drag(slider, [QPoint(slider.width() - x, middle) for x in (8, 40, 90)])
    strength = round(contrast.strength.value, 4)
    assert 0.2 < strength < 0.9
    assert list(desk.viewer.layers) == [contrast.source, layer]
    expected = core.contrast(core.learn(ct.data), strength).apply(ct.data)
    np.testing.assert_array_equal(voxels(contrast), expected)
    np.testing.assert_array_equal(layer.extent.world, contrast.source.extent.world)


def test_a_window_is_one_click_away(desk, contrast, ct):
    desk.click(next(b for b in contrast.findChildren(QRadioButton) if b.text() == "Brain"))
    model = contrast.learned.model
    expected = np.interp(ct.data, (0, 80), (model.lowest, model.highest))
    np.testing.assert_allclose(voxels(contrast), expected, atol=1e-2)


def test_gradients_of_both_sides(desk, contrast, ct):
    desk.click(contrast.gradients)
    for role, image in (("gradient before", ct.data), ("gradient after", voxels(contrast))):
        expected = core.gradient_magnitude(image, spacing=(3, 2, 2))
        np.testing.assert_array_equal(contrast.result(role).data[5], expected[5])
    assert desk.viewer.canvas.grid.actual_shape(desk.viewer.layers) == (2, 2)
    desk.click(contrast.gradients)
    assert len(desk.viewer.layers) == 2


def test_the_cursor_is_marked_with_its_original_value(desk, contrast, ct):
    desk.viewer.cursor.position = contrast.source.data_to_world((12, 40, 30))
    (x,), (y,) = contrast.curve_plot.point.getData()
    assert (x, y) == pytest.approx((ct.data[12, 40, 30], voxels(contrast)[12, 40, 30]))


def test_leaving_the_dock_restores_the_viewer(desk, ct):
    other = desk.viewer.add_image(ct.data[:3])
    desk.viewer.add_image(ct.data)
    desk.start(desk.contrast)
    assert not other.visible
    desk.tab(desk.load)
    assert other.visible
    assert not desk.viewer.canvas.grid.enabled
    assert not any(layer.name_overlay.visible for layer in desk.viewer.layers)


def test_each_tab_shows_its_own_results(desk, contrast):
    desk.click(contrast.gradients)
    desk.tab(desk.cluster)
    assert [layer for layer in desk.viewer.layers if layer.visible] == [contrast.source]
    desk.tab(contrast)
    assert all(layer.visible for layer in desk.viewer.layers)


def test_a_result_can_feed_another_dock(desk, contrast):
    desk.cluster.image_choice.value = contrast.result("enhanced")
    desk.start(desk.cluster)
    contrast.strength.value = 0.3
    desk.settle()
    enhanced = voxels(contrast)
    expected = core.cluster(core.learn(enhanced), 4).apply(enhanced)
    np.testing.assert_array_equal(voxels(desk.cluster), expected)
