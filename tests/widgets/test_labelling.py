import xml.etree.ElementTree as ET

import numpy as np
import pytest
from napari.layers._layer_actions import _duplicate_layer
from PIL import Image
from qtpy.QtCore import QPointF

from napari_hetero import core
from napari_hetero.widgets.plots import Plot
from tests.widgets.desk import CTRL, voxels


@pytest.fixture
def cluster(desk, mr):
    desk.viewer.add_image(mr.data, scale=mr.spacing, name="mr")
    desk.cluster.count.value = 3
    return desk.start(desk.cluster)


def counts_in_table(dock):
    return [int(row[2].replace(",", "")) for row in dock.inspector.table.cells.rows]


def counts_in_layer(dock):
    labels = voxels(dock, dock.role).ravel()
    return np.bincount(labels, minlength=dock.labellings[0].labels.count + 1)[1:].tolist()


@pytest.mark.parametrize("method", ["hcq", "uniform", "quantile", "optimal"])
def test_quantised_layers_and_table_are_exact(desk, ct, method):
    desk.viewer.add_image(ct.data)
    dock, model = desk.start(desk.quantise), core.learn(ct.data)
    dock.method.value = method
    for levels in (2, 37, 256):
        dock.count.value = levels
        desk.settle()
        quantiser = core.quantise(model, levels, method)
        np.testing.assert_array_equal(voxels(dock), quantiser.labels.apply(ct.data))
        assert counts_in_table(dock) == counts_in_layer(dock)
    desk.click(dock.grey)
    np.testing.assert_array_equal(voxels(dock), quantiser.apply(ct.data))


def test_histogram_is_drawn_in_the_layers_colours(desk, cluster):
    plot, layer = cluster.inspector.histogram, cluster.result("labels")
    for recolour in (False, True):
        if recolour:
            layer.new_colormap(seed=3)
            desk.settle()
        picture = plot.view.grab().toImage()
        for label, row in enumerate(cluster.inspector.table.cells.rows, 1):
            foot = plot.view.mapFromScene(plot.box.mapViewToScene(QPointF(float(row[4]), 0)))
            column = [picture.pixelColor(foot.x(), y).getRgbF() for y in range(foot.y())]
            assert (abs(column - layer.get_color(label)).max(1) <= 1 / 255).sum() > 20


def test_a_click_anywhere_selects_everywhere(desk, cluster):
    inspector, layer = cluster.inspector, cluster.result("labels")

    def selected():
        rows = [index.row() + 1 for index in inspector.table.selectionModel().selectedRows()]
        assert set(rows) == inspector.histogram.bars.selected == {layer.selected_label}
        return rows[0]

    desk.click_plot(inspector.histogram, cluster.labellings[0].labels.cuts[-1] + 100)
    assert selected() == 3
    desk.click_row(inspector.table, 1)
    assert selected() == 2
    target = np.argwhere(voxels(cluster)[desk.viewer.dims.current_step[0]] == 1)[200]
    desk.viewer.scene.camera.center = (0, *(target * layer.scale[1:]))
    desk.click_canvas_centre()
    assert selected() == 1
    desk.click(inspector.selection.isolate)
    assert layer.show_selected_label


def test_dragging_a_boundary_merging_and_resetting(desk, cluster, mr):
    inspector, before = cluster.inspector, voxels(cluster)
    cut = cluster.labellings[0].labels.cuts[-1]
    desk.drag_plot(inspector.histogram, cut, cut + 200)
    moved = cluster.labellings[0].labels.cuts[-1]
    assert moved == pytest.approx(cut + 200, abs=10)
    np.testing.assert_array_equal(voxels(cluster) == 3, mr.data >= moved)
    assert counts_in_table(cluster) == counts_in_layer(cluster)

    inspector.table.model().setData(inspector.table.model().index(2, 0), "CSF")
    desk.click_row(inspector.table, 0)
    desk.click_row(inspector.table, 1, CTRL)
    desk.click(inspector.merge)
    np.testing.assert_array_equal(voxels(cluster) == 2, mr.data >= moved)
    assert [row[0] for row in inspector.table.cells.rows] == ["Label 1", "CSF"]
    desk.click(cluster.reset)
    np.testing.assert_array_equal(voxels(cluster), before)


def test_slice_chart_follows_the_browsed_axis(desk, cluster):
    inspector = cluster.inspector
    desk.viewer.dims.order = (1, 0, 2)
    desk.click_tab(cluster, "Slices")
    desk.click_plot(inspector.shares, 30)
    assert desk.viewer.dims.current_step[1] == 30
    shown = voxels(cluster)[:, 30]
    column = inspector.shares.image.image[30]
    share = (column == np.rint(255 * cluster.result("labels").get_color(2))).all(1).mean()
    assert share == pytest.approx((shown == 2).sum() / (shown > 0).sum(), abs=0.011)
    assert inspector._slice_counts.sum() == (shown > 0).sum()


def test_painting_is_never_overwritten(desk, cluster):
    assert not cluster.result("labels").editable
    desk.click(cluster.make_editable)
    painted = desk.viewer.layers[-1]
    np.testing.assert_array_equal(painted.data, voxels(cluster))
    painted.paint((20, 30, 30), 9)
    kept = painted.data.copy()
    cluster.count.value = 5
    desk.settle()
    assert voxels(cluster).max() == 5
    np.testing.assert_array_equal(painted.data, kept)


def test_two_methods_are_scored_side_by_side(desk, cluster, brain):
    cluster.inspector.reference.value = desk.viewer.add_labels(brain.labels.copy())
    cluster.compare.value = "kmeans"
    desk.settle()
    assert desk.viewer.canvas.grid.actual_shape(desk.viewer.layers) == (1, 2)
    assert cluster.inspector.other_histogram.isVisible()
    for column, role in ((1, "labels"), (2, "compared")):
        label, dice = core.dice(voxels(cluster, role), brain.labels)[2]
        assert cluster.inspector.scores.cells.rows[2][column] == f"{100 * dice:.1f} (label {label})"


def test_nmse_follows_the_slider(desk, mr, brain):
    desk.viewer.add_image(mr.data)
    dock = desk.start(desk.quantise)
    dock.inspector.reference.value = desk.viewer.add_labels(brain.labels.copy())
    dock.count.value = 7
    desk.click(dock.grey)
    expected = core.tissue_nmse(mr.data, voxels(dock), brain.labels * core.foreground(mr.data))
    shown = [float(row[1]) for row in dock.inspector.scores.cells.rows[1:]]
    assert shown == pytest.approx(list(expected.values()), rel=0.01)


def test_refine_feeds_the_inspector_and_gives_layers(desk, cluster, mr):
    second = desk.viewer.add_image(2000 - mr.data.astype(np.float32), scale=mr.spacing)
    desk.click_tab(cluster, "Refine")
    cluster.bias.value = "on"
    cluster.also.menu().actions()[0].trigger()
    desk.click(cluster.refine)
    expected = core.refine(mr.data, 3, others=[second.data], spacing=mr.spacing, bias="on")
    np.testing.assert_array_equal(voxels(cluster), expected.labels)
    assert counts_in_table(cluster) == counts_in_layer(cluster)
    for box in cluster.extras.values():
        desk.click(box)
    np.testing.assert_array_equal(voxels(cluster, "bias field"), expected.bias_field)
    np.testing.assert_array_equal(voxels(cluster, "corrected"), expected.corrected)
    np.testing.assert_array_equal(voxels(cluster, "probability 2"), expected.probability(2))
    desk.click(cluster.refine)
    assert len(desk.viewer.layers) == 3


def test_too_many_classes_names_the_cause_and_recovers(desk):
    desk.viewer.add_image(np.random.default_rng(0).integers(0, 3, (8, 20, 20), np.uint8))
    cluster = desk.start(desk.cluster)
    assert "only 3 distinct values" in cluster.status.text()
    assert cluster.result("labels") is None
    cluster.count.value = 3
    assert voxels(cluster).max() == 3


def test_plots_export_as_png_and_svg(cluster, tmp_path):
    for index, plot in enumerate(cluster.findChildren(Plot)):
        plot.export(tmp_path / f"{index}.svg")
        assert ET.parse(tmp_path / f"{index}.svg").getroot().tag.endswith("svg")
    cluster.inspector.histogram.export(tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as picture:
        pixels = np.asarray(picture.convert("RGB"))
    colour = np.rint(255 * cluster.result("labels").get_color(2)[:3])
    assert (pixels == colour).all(-1).mean() > 0.02


def test_labels_are_opaque_side_by_side_until_the_user_chooses(desk, cluster):
    layer = cluster.result("labels")

    def opacity_comparing(method):
        cluster.compare.value = method
        desk.settle()
        return layer.opacity

    assert [opacity_comparing(method) for method in ("kmeans", "")] == [1, 0.65]
    layer.opacity = 1
    desk.tab(desk.learn)
    desk.tab(cluster)
    assert layer.opacity == 1


def test_a_users_copy_of_a_result_comes_back_like_any_other_layer(desk, cluster):
    desk.viewer.layers.selection.active = cluster.result("labels")
    _duplicate_layer(desk.viewer.layers)
    (copy,) = (layer for layer in desk.viewer.layers if layer.name.endswith("copy"))
    desk.start(desk.contrast)
    assert not copy.visible
    desk.tab(desk.learn)
    assert copy.visible and not cluster.result("labels").visible
