"""An alignment's plots and flags, following the section on show."""

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QTabWidget

from ..plugin.aligning import Alignment
from ..plugin.descriptions import readable
from .align_plots import CorrectionPlot, DensityPlot, HistogramMap
from .forms import column
from .tables import Table

_FLAG_HEADER = ("Section", "Why it is flagged")


class SectionsView(QTabWidget):
    picked = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self._alignment: Alignment | None = None
        self.before, self.after = HistogramMap("before"), HistogramMap("after")
        self.gain, self.offset = CorrectionPlot("Gain"), CorrectionPlot("Offset")
        self.density = DensityPlot("This section against its neighbours", "Neighbours")
        self.flags = Table("Sections that deserve a look. Click one to go there.")
        self._along_sections = self.before, self.after, self.gain, self.offset
        self.addTab(column(self.before, self.after), "Histograms")
        self.addTab(column(self.gain, self.offset), "Corrections")
        self.addTab(self.density, "Section")
        self.addTab(self.flags, "Flags")
        for plot in self._along_sections:
            plot.clicked.connect(lambda section, _: self.picked.emit(section))
        self.flags.picked.connect(self._on_flag)

    def draw(self, alignment: Alignment | None) -> None:
        self._alignment = alignment
        flags = {} if alignment is None else alignment.maps.flags
        self.flags.fill(_FLAG_HEADER, [[str(index), reason] for index, reason in flags.items()])
        self.setTabText(3, f"Flags ({len(flags)})" if flags else "Flags")
        if alignment is None:
            for plot in (*self._along_sections, self.density):
                plot.empty()
            return
        stack, maps = alignment.stack, alignment.maps
        top = float(np.quantile(stack.before.max(1), 0.9)) or 1
        self.before.draw(stack.intensities, stack.before, top)
        self.after.draw(stack.intensities, alignment.after, top)
        self.gain.draw(maps.gain, list(flags))
        self.offset.draw(maps.offset, list(flags))

    def point_at(self, section: int) -> str:
        """Mark a section, and describe it."""
        if self._alignment is None:
            return ""
        stack, maps, after = self._alignment.stack, self._alignment.maps, self._alignment.after
        for plot in self._along_sections:
            plot.place.setValue(section)
        neighbours = self._alignment.neighbours(section)
        self.density.draw(stack.intensities, neighbours, stack.before[section], after[section])
        gain, offset = (readable(values[section].mean(), 3) for values in (maps.gain, maps.offset))
        flag = f" ({maps.flags[section]})" if section in maps.flags else ""
        return f"Section {section}: gain {gain}, offset {offset}{flag}."

    def _on_flag(self, rows: list[int]) -> None:
        if rows and self._alignment is not None:
            self.picked.emit(list(self._alignment.maps.flags)[rows[0]])
