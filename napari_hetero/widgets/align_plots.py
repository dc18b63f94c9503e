"""The Align dock's plots."""

import numpy as np
import pyqtgraph as pg

from .. import core
from ..core.arrays import Floats
from .plots import BLUE, GREEN, GREY, ORANGE, PINK, HeatMap, Plot

_JUMP = "Click to go to a section."


class HistogramMap(HeatMap):
    def __init__(self, when: str) -> None:
        super().__init__(
            f"Histograms {when}",
            f"Section ({when})",
            "Intensity",
            f"Each column is one section's histogram, {when} alignment. {_JUMP}",
        )

    def draw(self, intensities: Floats, densities: Floats, top: float) -> None:
        sections = (-0.5, len(densities) - 0.5)
        self.fill(np.sqrt(densities), sections, (intensities[0], intensities[-1]), np.sqrt(top))


class CorrectionPlot(Plot):
    def __init__(self, quantity: str) -> None:
        super().__init__(quantity, "Section", quantity, f"A cross marks a flagged section. {_JUMP}")
        self._channels = [self.line(colour) for colour in (ORANGE, GREEN, BLUE)]
        self._flags = self.add(pg.ScatterPlotItem(symbol="x", size=11, brush=PINK, pen=None))
        self.place = self.marker()
        self.empty()

    def draw(self, values: Floats, flagged: list[int]) -> None:
        self.empty()
        for curve, channel in zip(self._channels, values.T, strict=False):
            curve.setData(np.arange(len(values)), channel)
        self._flags.setData(flagged, values.mean(1)[flagged])
        margin = 0.1 * np.ptp(values) or 0.1
        self.frame((-0.5, len(values) - 0.5), (values.min() - margin, values.max() + margin))
        self.place.show()

    def empty(self) -> None:
        for item in (*self._channels, self._flags):
            item.setData([], [])
        self.place.hide()


class DensityPlot(Plot):
    """Tissue densities before and after, over what they are meant to match."""

    def __init__(self, title: str, goal: str) -> None:
        super().__init__(title, "Intensity", "Density", f"{title}, before and after.")
        self._curves = (
            self.area(GREY, goal),
            self.line(BLUE, "Before"),
            self.line(ORANGE, "After", 2),
        )

    def draw(self, intensities: Floats, goal: Floats, before: Floats, after: Floats) -> None:
        for curve, density in zip(self._curves, (goal, before, after), strict=True):
            curve.setData(intensities, density)
        self.frame(intensities[[0, -1]], (0, 1.1 * np.max([goal, before, after]) or 1))

    def draw_match(self, match: core.HistogramMatch) -> None:
        self.draw(match.intensities, match.reference, match.before, match.after)

    def empty(self) -> None:
        for curve in self._curves:
            curve.clear()
