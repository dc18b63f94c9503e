"""A histogram in the label colours, whose boundaries can be dragged."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QLineF, QRectF, Qt, Signal
from qtpy.QtGui import QColor

from .. import core
from ..core.arrays import Array, Floats
from .plots import Plot, logarithm, per_usual_bin, steps, usual_range

_GRAB_PIXELS = 4
_MOST_CUT_LINES = 40


class LabelHistogram(Plot):
    cut_dragged = Signal(int, float)

    def __init__(self, title: str, tooltip: str, *, draggable: bool) -> None:
        super().__init__(title, "Intensity", "Voxels", tooltip)
        self.bars = self.add(_Bars(self, draggable))
        self._slice = self.line(None)
        self._model: core.Model | None = None
        self._log = True

    def draw(
        self,
        model: core.Model,
        labels: core.LabelMap,
        colours: Floats,
        *,
        log: bool,
        by_label: Floats | None = None,
    ) -> None:
        """`colours` is RGBA by label. `by_label` splits each bin where labels share intensities."""
        self._model, self._log = model, log
        heights = self._heights(model.counts)
        top = 1.08 * heights.max() or 1
        self.bars.fill(model.edges, heights, labels, colours, by_label, top)
        self.frame(usual_range(model), (0, top))
        if log:
            self.decades("left", 0, top)
        else:
            self.round_ticks("left", top)

    def draw_slice(self, counts: Array | None) -> None:
        """A linear axis would flatten one slice, so there it is scaled to the whole."""
        if counts is None or self._model is None or len(counts) != len(self._model.counts):
            self._slice.clear()
            return
        scale = 1 if self._log else self._model.counts.sum() / max(counts.sum(), 1)
        self._slice.setData(*steps(self._model.edges, self._heights(counts * scale)))

    def empty(self) -> None:
        self._model = None
        self.bars.hide()
        self._slice.clear()

    def _heights(self, counts: Array) -> Floats:
        assert self._model is not None
        even = per_usual_bin(self._model.edges, counts)
        return logarithm(even) if self._log else even


class _Bars(pg.GraphicsObject):  # type: ignore[misc]
    """One item for all labels: a strip of colour each, and the background laid over the top."""

    def __init__(self, plot: LabelHistogram, draggable: bool) -> None:
        super().__init__()
        self._plot, self._draggable = plot, draggable
        self.selected: set[int] = set()
        self.colours: list[QColor] = []
        self._bounds = QRectF()
        self._dragged = 0
        self.hide()

    def fill(
        self,
        edges: Floats,
        heights: Floats,
        labels: core.LabelMap,
        colours: Floats,
        by_label: Floats | None,
        top: float,
    ) -> None:
        self.prepareGeometryChange()
        self._bounds = QRectF(edges[0], 0, edges[-1] - edges[0], top)
        self._labels = labels
        self._ends = np.r_[edges[0], labels.cuts.clip(edges[0], edges[-1]), edges[-1]]
        self.colours = [QColor.fromRgbF(*rgba) for rgba in colours.tolist()]
        self._cover = _polygon(edges, heights, 1.1 * top)
        self._stack = []
        if by_label is not None:
            shares = np.cumsum(by_label, axis=0) / by_label.sum(0).clip(1)
            self._stack = [_polygon(edges, heights * share, 0) for share in shares]
        self.show()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: Any, *_: Any) -> None:
        top, owners = self._bounds.height(), self._labels.labels.tolist()
        # Far tails are cut to the view: a painter misplaces coordinates that are huge.
        ends = self._ends.clip(*self._plot.box.viewRange()[0]).tolist()
        strips = [QRectF(a, 0, b - a, top) for a, b in pairwise(ends)]
        painter.setPen(Qt.PenStyle.NoPen)
        if not self._stack:
            for strip, label in zip(strips, owners, strict=True):
                painter.fillRect(strip, self.colours[label])
            painter.setBrush(self._plot.background)
            painter.drawPolygon(self._cover)
        for label, polygon in reversed(list(enumerate(self._stack, 1))):
            painter.setBrush(self.colours[label])
            painter.drawPolygon(polygon)
        for strip, label in zip(strips, owners, strict=True):
            if label in self.selected:
                painter.fillRect(strip.adjusted(0, 0.95 * top, 0, 0), self.colours[label])
                veil = QColor(self._plot.ink)
                veil.setAlpha(45)
                painter.fillRect(strip, veil)
        if self._draggable and len(owners) <= _MOST_CUT_LINES:
            painter.setPen(pg.mkPen(self._plot.ink, style=Qt.PenStyle.DotLine))
            for cut in ends[1:-1]:
                painter.drawLine(QLineF(cut, 0, cut, top))

    def hoverEvent(self, event: Any) -> None:
        if not event.isExit() and self._cut_near(event.pos().x()) is not None:
            self.setCursor(Qt.CursorShape.SplitHCursor)
        else:
            self.unsetCursor()

    def mouseDragEvent(self, event: Any) -> None:
        if event.isStart():
            cut = self._cut_near(event.buttonDownPos().x())
            if cut is None or event.button() != Qt.MouseButton.LeftButton:
                return
            self._dragged = cut
        event.accept()
        self._plot.cut_dragged.emit(self._dragged, event.pos().x())

    def _cut_near(self, x: float) -> int | None:
        distances = abs(self._labels.cuts - x)
        if not self._draggable or distances.min(initial=np.inf) > _GRAB_PIXELS * self.pixelWidth():
            return None
        return int(distances.argmin())


def _polygon(edges: Floats, heights: Floats, base: float) -> Any:
    """The area between a histogram's outline and the level `base`."""
    x, y = steps(edges, heights)
    polygon = pg.functions.create_qpolygonf(len(x) + 2)
    points = pg.functions.ndarray_from_qpolygonf(polygon)
    points[:, 0], points[:, 1] = np.r_[x, x[-1], x[0]], np.r_[y, base, base]
    return polygon
