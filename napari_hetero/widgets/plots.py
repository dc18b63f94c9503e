"""The base of every plot: labelled axes, napari's theme, clicks, and export."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import QRectF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QFont, QImage, QPainter
from qtpy.QtSvg import QSvgGenerator
from qtpy.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ..core.arrays import Array, Floats
from ..io.atomic import replacing
from .forms import wrapped

# These read on the dark and the light theme, and to colour-blind users.
ORANGE, BLUE, GREEN, PINK, GREY = "#E69F00", "#3A9BDC", "#009E73", "#CC79A7", "#8A8F98"


class Plot(QWidget):
    """The wheel zooms along x, dragging pans, and a double click shows everything again."""

    clicked = Signal(float, float)

    def __init__(self, title: str, x_label: str, y_label: str, tooltip: str) -> None:
        super().__init__()
        self.title = title
        self.view = pg.PlotWidget(enableMenu=False)
        self.item, self.box = self.view.getPlotItem(), self.view.getViewBox()
        self.background, self.ink = QColor("black"), QColor("white")
        self._labels = {"bottom": x_label, "left": y_label}
        self._inked: list[Any] = []
        self._legend: Any = None
        self._home = (0.0, 1.0)
        self.item.hideButtons()
        self.item.setContentsMargins(0, 6, 8, 0)
        self.box.setMouseEnabled(y=False)
        self.box.disableAutoRange()
        self.view.scene().sigMouseClicked.connect(self._on_click)
        self.setToolTip(wrapped(f"{tooltip} Scroll to zoom; double-click to see it all."))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(105)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.view)

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def add(self, item: Any) -> Any:
        self.item.addItem(item)
        return item

    def line(self, colour: str | None, name: str | None = None, width: int = 1, **more: Any) -> Any:
        """A curve, to be filled by `setData`. Without a colour it has the theme's text colour."""
        curve = self.add(pg.PlotCurveItem(pen=pg.mkPen(colour or self.ink, width=width), **more))
        if colour is None:
            self._inked.append(curve)
        if name:
            self.name(curve, name)
        return curve

    def area(self, colour: str, name: str | None = None) -> Any:
        fill = QColor(colour)
        fill.setAlpha(90)
        return self.line(colour, name, fillLevel=0, brush=fill)

    def marker(self) -> Any:
        """A vertical line that shows where the user is."""
        line = self.add(pg.InfiniteLine(pen=pg.mkPen(self.ink)))
        line.setZValue(10)
        self._inked.append(line)
        return line

    def name(self, item: Any, name: str) -> None:
        if self._legend is None:
            self._legend = self.item.addLegend(offset=(-2, 1), verSpacing=-8, labelTextSize="8pt")
        self._legend.addItem(item, name)

    def label_axis(self, side: str, text: str) -> None:
        if self._labels[side] != text:
            self._labels[side] = text
            self._style_axis(side)

    def _style_axis(self, side: str) -> None:
        text = self._labels[side]
        axis = self.item.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setPen(GREY)
        axis.setTextPen(self.ink)
        axis.setLabel(text, color=self.ink.name(), **{"font-size": "8pt"})
        axis.setStyle(tickFont=QFont(self.font().family(), 8))
        if side != "bottom":
            axis.setWidth(50)

    def frame(self, x: Iterable[float] | None = None, y: Iterable[float] | None = None) -> None:
        """Set the ranges. The user's zoom is kept for as long as `x` stays the same."""
        if x is not None and (home := tuple(map(float, x))) != self._home:
            self._home = home[0], home[1]
            self.box.setXRange(*home, padding=0)
        if y is not None:
            self.box.setYRange(*y, padding=0)

    def decades(self, side: str, low: float, high: float, scale: float = 1) -> None:
        """Tick an axis on which 10ⁿ is drawn at n × `scale`."""
        powers = range(math.ceil(low), math.floor(high) + 1, 1 + int((high - low) / 4.5))
        self.item.getAxis(side).setTicks([[(n * scale, short(10.0**n)) for n in powers], []])

    def round_ticks(self, side: str, top: float) -> None:
        """Tick a linear axis from 0, with short numbers."""
        power = 10.0 ** math.floor(math.log10(top / 2))
        step = next(power * n for n in (1, 2, 5, 10) if top / (power * n) < 5)
        self.item.getAxis(side).setTicks([[(v, short(v)) for v in np.arange(0, top, step)], []])

    def follow_theme(self, theme: str) -> None:
        colours = get_theme(theme)
        self.background = QColor(colours.background.as_hex())
        self.ink = QColor(colours.text.as_hex())
        self.view.setBackground(self.background)
        for side in self._labels:
            self._style_axis(side)
        for item in self._inked:
            item.setPen(pg.mkPen(self.ink))
        for _, label in self._legend.items if self._legend else ():
            label.setText(label.text, color=self.ink)

    def export(self, path: Path, *, overwrite: bool = False, protect: Iterable[Path] = ()) -> None:
        """Save as SVG, or else as a PNG of three times the size on screen."""
        size = self.view.size()
        with replacing(path, overwrite=overwrite, protect=protect) as temporary:
            if path.suffix.lower() == ".svg":
                svg = QSvgGenerator()
                svg.setFileName(str(temporary))
                svg.setSize(size)
                svg.setResolution(self.logicalDpiX())
                svg.setViewBox(self.view.rect())
                self._paint(svg, size)
            else:
                picture = QImage(size * 3, QImage.Format.Format_RGB32)
                self._paint(picture, size * 3)
                if not picture.save(str(temporary)):
                    raise OSError("the picture could not be written")

    def _paint(self, device: Any, size: QSize) -> None:
        painter, target = QPainter(device), QRectF(0, 0, size.width(), size.height())
        painter.fillRect(target, self.background)
        self.view.scene().render(painter, target, self.view.sceneRect())
        painter.end()

    def _on_click(self, event: Any) -> None:
        if event.double():
            self.box.setXRange(*self._home, padding=0)
        elif event.button() == Qt.MouseButton.LeftButton and self.box.sceneBoundingRect().contains(
            event.scenePos()
        ):
            point = self.box.mapSceneToView(event.scenePos())
            self.clicked.emit(point.x(), point.y())


class HeatMap(Plot):
    """`values[x, y]` as colours, with a marker along x."""

    def __init__(self, title: str, x_label: str, y_label: str, tooltip: str) -> None:
        super().__init__(title, x_label, y_label, tooltip)
        self.image = self.add(pg.ImageItem(axisOrder="col-major"))
        self.image.setLookupTable(pg.colormap.get("viridis").getLookupTable(nPts=256))
        self.place = self.marker()
        self.empty()

    def fill(
        self, values: Array, x: tuple[float, float], y: tuple[float, float], top: float
    ) -> None:
        self.image.setImage(values, levels=(0, top))
        self.image.setRect(x[0], y[0], x[1] - x[0], y[1] - y[0])
        self.frame(x, y)
        self.place.show()

    def empty(self) -> None:
        self.image.clear()
        self.place.hide()


def steps(edges: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """The outline of a histogram."""
    return np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)


def per_usual_bin(edges: Floats, counts: Array) -> Floats:
    """Counts as if all bins were equally wide."""
    widths = np.diff(edges)
    return np.asarray(counts * np.median(widths) / widths)


def logarithm(counts: Floats) -> Floats:
    return np.log10(np.maximum(counts, 1))


def usual_range(model: Any) -> tuple[float, float]:
    """The intensities worth showing: a hot voxel would squeeze all the rest into a corner."""
    low, high = model.quantile([0.0005, 0.9995])
    margin = 0.1 * (high - low)
    return max(model.edges[0], low - margin), min(model.edges[-1], high + margin)


def short(number: float) -> str:
    for limit, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if limit <= abs(number) < 1000 * limit:
            return f"{number / limit:.3g}{letter}"
    return f"{number:.3g}"
