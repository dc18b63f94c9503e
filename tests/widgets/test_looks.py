import pytest
from qtpy.QtWidgets import (
    QAbstractSlider,
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QPushButton,
    QRadioButton,
    QScrollArea,
    QScrollBar,
    QTableView,
)

from napari_hetero.widgets.plots import Plot

CONTROLS = QPushButton, QCheckBox, QRadioButton, QComboBox, QAbstractSlider, QAbstractSpinBox


def has_tooltip(widget, dock):
    """Qt shows the nearest ancestor's."""
    while widget is not dock and not widget.toolTip():
        widget = widget.parentWidget()
    return widget is not dock


def test_empty_docks_explain_themselves(desk):
    for dock in desk.docks.values():
        assert "Open" in dock.status.text()
        for kind in (*CONTROLS, QTableView, Plot):
            for control in dock.findChildren(kind):
                assert isinstance(control, QScrollBar) or has_tooltip(control, dock), control
        for plot in dock.findChildren(Plot):
            assert all(plot.item.getAxis(side).labelText for side in ("left", "bottom"))


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_docks_fit_a_small_screen(desk, ct, theme):
    desk.viewer.add_image(ct.data, name="<b>" + "a very long name " * 9)
    desk.viewer.theme = theme
    desk.cluster.compare.value, desk.quantise.compare.value = "kmeans", "uniform"
    for dock in list(desk.docks.values())[1:]:
        desk.start(dock)
        assert (desk.window.width(), desk.window.height()) == (1366, 768)
        assert min(desk.viewer.canvas.size) > 550
        area = dock.findChild(QScrollArea)
        assert not area.horizontalScrollBar().maximum()
        assert not area.verticalScrollBar().maximum()
        for plot in dock.findChildren(Plot):
            assert (plot.background.lightness() > 128) == (theme == "light")
            assert abs(plot.background.lightness() - plot.ink.lightness()) > 128
