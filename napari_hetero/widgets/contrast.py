"""The Contrast dock."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt

from .. import core
from ..core import parameters as p
from ..plugin import previews
from ..plugin.descriptions import readable
from ..plugin.lessons import Learned, Lesson
from ..plugin.scans import intensity_at
from ..plugin.sharing import Sharing
from .dock import Dock
from .forms import check_box, field, note, row, set_quietly, values_of
from .panel import soon
from .plots import BLUE, GREY, ORANGE, Plot, logarithm, steps, usual_range

_EDGES = ("gradient before", "gradient after")
_NO_CURSOR = "Point at the image to find a voxel on the curve."


class ContrastDock(Dock):
    command, verb, role = "enhance", "Enhance", "enhanced"
    purpose = "give each tissue contrast to suit its spread"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.learned: Learned | None = None
        self.curve: core.Curve | None = None
        self.kind = field(p.CURVE, self._on_change, "RadioButtons")
        self.strength = field(p.STRENGTH, self._on_change)
        self.trim = field(p.TRIM, self._on_change)
        self._fields = self.kind, self.strength, self.trim
        self.side_by_side = check_box(
            "Side by side", "Show before and after in two panes.", self.present, on=True
        )
        self.gradients = check_box(
            "Gradients", "Add Sobel gradient magnitudes of both sides.", self._on_gradients
        )
        self.curve_plot, self.histograms = _CurvePlot(), _Histograms()
        self.readout = note(_NO_CURSOR)
        self._draw_soon = soon(self, self._draw)
        self.assemble(
            self.kind.native,
            row(self.strength),
            row(self.trim),
            self.curve_plot,
            self.readout,
            self.histograms,
            footer=(self.side_by_side, self.gradients),
        )
        self.listen(self.viewer.cursor.events.position, self._on_cursor)

    def prepare(self, lesson: Lesson) -> Callable[[], Any]:
        def work() -> Learned:
            learned = lesson.learned()
            curve = core.contrast(learned.model)
            curve.apply(learned.model.edges)
            previews.mapped(learned.scan, curve)[-1].warm()
            return learned

        return work

    def ready(self, prepared: Learned) -> None:
        self.learned = prepared
        self._update()
        self.present()

    def clear(self) -> None:
        self.learned = self.curve = None
        self._draw()

    def staged(self) -> tuple[list[Any], bool]:
        layers = [self.source, *map(self.result, (self.role, *_EDGES))]
        return layers, self.side_by_side.isChecked()

    def options(self, sharing: Sharing) -> dict[str, Any]:
        return values_of(self._fields) | sharing.learning()

    def adopt(self, options: Mapping[str, Any]) -> None:
        set_quietly(self._fields, options)

    def _on_change(self) -> None:
        self.trim.enabled = self.kind.value == "isv"
        if self.wake():
            self._update()

    def _on_gradients(self) -> None:
        self.results.remove(self.source, *_EDGES)
        self._on_change()
        self.present()

    def _update(self) -> None:
        if self.learned is None:
            return
        scan, model = self.learned.scan, self.learned.model
        try:
            self.curve = core.contrast(model, **values_of(self._fields))
        except core.InputError as error:
            self.curve = None
            self.withdraw()
            self.complain(str(error))
        else:
            self.say("")
            views, limits = previews.mapped(scan, self.curve), self._limits(model, self.curve)
            self.show_result(scan, self.role, views, limits=limits)
            if self.gradients.isChecked():
                steep = (0, 0.15 * (limits[1] - limits[0]) / abs(scan.state["scale"][-2:]).min())
                for role, side in zip(_EDGES, (previews.plain(scan), views), strict=True):
                    if role == _EDGES[1] or not self.results.is_of(self.source, role, scan):
                        self.show_result(scan, role, previews.gradients(scan, side), limits=steep)
        self._draw_soon()

    @staticmethod
    def _limits(model: core.Model, curve: core.Curve) -> tuple[float, float]:
        """The whole range at full strength. Short of it, a hot voxel must not darken the rest."""
        low, high = usual_range(model)
        if high - low > 0.5 * (model.highest - model.lowest):
            return model.lowest, model.highest
        ends = np.array([model.lowest, model.highest])
        low, high = curve.strength * ends + (1 - curve.strength) * np.array([low, high])
        return float(low), float(high)

    def _draw(self) -> None:
        model = self.learned.model if self.learned and self.curve else None
        self.curve_plot.draw(model, self.curve)
        self.histograms.draw(model, self.curve)
        self._on_cursor()

    def _on_cursor(self, _: Any = None) -> None:
        value = None
        if self.curve is not None and self.viewer.dims.ndisplay == 2 and self.in_front:
            value = intensity_at(self.source, self.viewer.cursor.position)
        if value is None or self.curve is None:
            self.curve_plot.point.setData([], [])
            self.readout.setText(_NO_CURSOR)
            return
        mapped = float(self.curve.apply(np.array([value]))[0])
        self.curve_plot.point.setData([value], [mapped])
        self.readout.setText(f"Under the cursor: {readable(value)} becomes {readable(mapped)}.")


class _CurvePlot(Plot):
    def __init__(self) -> None:
        super().__init__(
            "Contrast curve",
            "Original intensity",
            "Enhanced intensity",
            "Steep parts gain contrast, flat parts lose it. The dashed line is no change.",
        )
        self._identity = self.line(GREY)
        self._identity.setPen(pg.mkPen(GREY, style=Qt.PenStyle.DashLine))
        self._curve = self.line(ORANGE, width=2)
        self.point = self.add(pg.ScatterPlotItem(size=10, brush=BLUE, pen=None))

    def draw(self, model: core.Model | None, curve: core.Curve | None) -> None:
        if model is None or curve is None:
            self._identity.clear()
            self._curve.clear()
            return
        inputs = np.union1d(model.edges, curve.inputs)
        self._identity.setData(inputs[[0, -1]], inputs[[0, -1]])
        self._curve.setData(inputs, curve.apply(inputs))
        margin = 0.02 * (model.highest - model.lowest)
        self.frame(usual_range(model), (model.lowest - margin, model.highest + margin))


class _Histograms(Plot):
    def __init__(self) -> None:
        super().__init__(
            "Histograms", "Intensity", "Voxels", "The masked voxels before and after the curve."
        )
        self._areas = self.area(BLUE, "Before"), self.area(ORANGE, "After")

    def draw(self, model: core.Model | None, curve: core.Curve | None) -> None:
        if model is None or curve is None:
            for area in self._areas:
                area.clear()
            return
        span = model.highest - model.lowest
        edges = np.linspace(model.lowest - span / 200, model.highest + span / 200, 203)
        running = np.r_[0, np.cumsum(model.counts)]
        top = 1.0
        for area, placed in zip(self._areas, (model.edges, curve.apply(model.edges)), strict=True):
            heights = logarithm(np.diff(np.interp(edges, placed, running)))
            area.setData(*steps(edges, heights))
            top = max(top, heights.max())
        self.frame(edges[[0, -1]], (0, 1.1 * top))
        self.decades("left", 0, top)
