"""A viewer with the docks, and a mouse to drive them."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication, QCheckBox, QFileDialog, QTabBar

from napari_hetero.widgets import launch

LEFT, NO_KEY, CTRL = (
    Qt.MouseButton.LeftButton,
    Qt.KeyboardModifier.NoModifier,
    Qt.KeyboardModifier.ControlModifier,
)


class Desk:
    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self._monkeypatch = viewer, qtbot, monkeypatch
        self.docks = launch.add_docks(viewer)
        self.load, self.learn, self.contrast, self.quantise, self.cluster, self.align = (
            self.docks.values()
        )
        self.window = self.load.window()
        self.window.resize(1366, 768)
        self.clicks = 0
        self.closed = False

    def close(self):
        if not self.closed:
            self.closed = True
            self.viewer.close()

    def settle(self):
        """Until no dock has had work for longer than its timers wait."""
        deadline, quiet_since = time.monotonic() + 200, time.monotonic()
        while time.monotonic() - quiet_since < 0.09:
            assert time.monotonic() < deadline, "the docks never came to rest"
            started = time.monotonic()
            self.qtbot.wait(5)
            stalled = time.monotonic() - started > 0.05
            if stalled or any(dock.tasks.busy for dock in self.docks.values()):
                quiet_since = time.monotonic()

    def open(self, path, **options):
        self.load.open(path, **options)
        self.settle()
        return self.viewer.layers[-1]

    def start(self, dock):
        self.tab(dock)
        self.click(dock.start_button)
        return dock

    def answer_dialogs_with(self, path):
        for name in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        self._monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    def tab(self, dock):
        name = next(name for name, one in self.docks.items() if one is dock)
        self.click_tab(self.window, name.split()[0])

    def click_tab(self, parent, text):
        for bar in parent.findChildren(QTabBar):
            for index in range(bar.count() if bar.isVisible() else 0):
                if bar.tabText(index).startswith(text):
                    return self.click(bar, bar.tabRect(index).center())
        raise LookupError(text)

    def click(self, widget, point=None, key=NO_KEY):
        assert not widget.visibleRegion().isEmpty()
        assert widget.isEnabled()
        if point is None:
            is_box = isinstance(widget, QCheckBox)
            point = QPoint(8, widget.height() // 2) if is_box else widget.rect().center()
        self.clicks += 1
        self.qtbot.mouseClick(widget, LEFT, key, point)
        self.settle()

    def click_plot(self, plot, x, key=NO_KEY):
        self.drag(plot.view.viewport(), [self._on_plot(plot, x)], key)

    def drag_plot(self, plot, start, end):
        self.drag(
            plot.view.viewport(), [self._on_plot(plot, x) for x in np.linspace(start, end, 6)]
        )

    def click_row(self, table, row, key=NO_KEY):
        self.click(table.viewport(), table.visualRect(table.model().index(row, 1)).center(), key)

    def click_canvas_centre(self):
        canvas = self.viewer.window._qt_viewer.canvas.native
        self.drag(canvas, [canvas.rect().center()])

    def drag(self, widget, points, key=NO_KEY):
        def send(kind, point, button, held):
            where = QPointF(point), QPointF(widget.mapToGlobal(point))
            QApplication.sendEvent(widget, QMouseEvent(kind, *where, button, held, key))
            self.qtbot.wait(15)

        nothing = Qt.MouseButton.NoButton
        send(QEvent.Type.MouseMove, points[0], nothing, nothing)
        send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT)
        for point in points[1:]:
            send(QEvent.Type.MouseMove, point, nothing, LEFT)
        send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, nothing)
        self.settle()

    @staticmethod
    def _on_plot(plot, x):
        y = np.mean(plot.box.viewRange()[1])
        return plot.view.mapFromScene(plot.box.mapViewToScene(QPointF(x, y)))


def voxels(dock, role=None):
    layer = dock.saved_layer() if role is None else dock.result(role)
    return np.asarray(layer.data[0] if layer.multiscale else layer.data)
