"""The label inspector that the Quantise and Cluster docks share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QApplication, QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from .. import core
from ..core.arrays import Array, Floats
from ..plugin import label_texts, surveys
from ..plugin.lessons import Learned
from ..plugin.scans import Scan, go_to_slice
from ..plugin.surveys import Labelling, Survey, Viewpoint
from .forms import LayerChoice, button, check_box, column, row
from .histogram import LabelHistogram
from .label_charts import SharesChart
from .panel import Panel, soon
from .selection import LabelSelection
from .tables import Table


class Inspector(QWidget):
    """Shows one labelling, and perhaps a second to compare. Edits go back through `edited`."""

    edited = Signal(object)  # a LabelMap

    def __init__(self, panel: Panel, reset: QWidget) -> None:
        super().__init__()
        self._viewer, self._tasks = panel.viewer, panel.tasks
        self.selection = LabelSelection(panel)
        self.names: dict[int, str] = {}
        self._source: Any = None
        self._learned: Learned | None = None
        self._labellings: Sequence[Labelling] = ()
        self._survey: Survey | None = None
        self._asked_for: Sequence[Labelling] = ()
        self._viewpoint: Viewpoint | None = None
        self._slice_counts: Array | None = None
        self._draw_soon = soon(self, self._draw)

        self.histogram = LabelHistogram(
            "Histogram",
            "All masked voxels in the label colours; the line is the slice on show. Click to "
            "select a label (Ctrl adds), and drag a boundary to move it.",
            draggable=True,
        )
        self.other_histogram = LabelHistogram(
            "Compared histogram", "The same, for the method being compared.", draggable=False
        )
        self.other_histogram.box.setXLink(self.histogram.box)
        self.table = Table(
            "Click to select a label (Ctrl adds); double-click a name to edit it.", editable=True
        )
        self.shares = SharesChart()
        self.reference = LayerChoice("True labels to score the result against.", {None: "None"})
        self.scores = Table("The result's score on each label of the reference.")
        self.log = check_box("Log", "Count voxels on a log axis.", self._draw, on=True)
        self.merge = button("Merge", "Join the selected labels into one.", self._merge)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.table, "Table")
        self.tabs.addTab(self.shares, "Slices")
        self.tabs.addTab(column(row(("Reference", self.reference)), self.scores), "Score")
        self.tools = row(self.log, self.selection.isolate, None, self.merge, reset)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget, stretch in (
            (self.histogram, 5),
            (self.other_histogram, 5),
            (self.tools, 0),
            (self.tabs, 6),
        ):
            layout.addWidget(widget, stretch)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

        self.histogram.clicked.connect(self._on_histogram_click)
        self.histogram.cut_dragged.connect(self._move_cut)
        self.table.picked.connect(lambda rows: self.selection.choose([row + 1 for row in rows]))
        self.table.renamed.connect(self._rename)
        self.shares.clicked.connect(self._go_to_slice)
        self.reference.chosen.connect(self.survey_again)
        self.selection.changed.connect(self._show_selection)
        self.selection.recoloured.connect(self._draw_soon)
        dims = self._viewer.dims.events
        for emitter in (dims.point, dims.order):
            panel.listen(emitter, self._on_dims)
        panel.listen(panel.session.edited, self._on_layer_edited)

    @property
    def is_settled(self) -> bool:
        """Whether every number on show is exact."""
        survey = self._survey
        return survey is not None and all(map(survey.is_exact_for, self._labellings))

    def inspect(
        self, source: Any, learned: Learned, layer: Any, labellings: Sequence[Labelling]
    ) -> None:
        """`layer` shows the first labelling. The panels follow once the canvas is painted."""
        is_new = learned is not self._learned
        self._source, self._learned, self._labellings = source, learned, labellings
        self.selection.attach(layer, labellings[0].labels.count)
        if is_new:
            self._survey = self._viewpoint = None
            self._on_dims()
        self._draw_soon()

    def empty(self) -> None:
        self._source = self._learned = self._survey = self._slice_counts = None
        self._labellings = self._asked_for = ()
        self.selection.attach(None, 0)
        self._draw()

    def survey_again(self) -> None:
        self._survey = None
        self._take_survey()
        self._draw_soon()

    def _take_survey(self) -> None:
        if self._learned is None or self._viewpoint is None:
            return
        reference = None if self.reference.value is None else Scan(self.reference.value)
        self._asked_for = self._labellings
        work = partial(
            surveys.take_survey, self._learned, self._labellings, self._viewpoint, reference
        )
        self._tasks.start(
            "survey", work, self._use_survey, self._on_survey_failed, title="Measuring labels"
        )

    def _use_survey(self, survey: Survey) -> None:
        self._survey = survey
        self._draw()

    def _on_survey_failed(self) -> None:
        if self.reference.value is not None:
            self.reference.value = None

    def _on_layer_edited(self, layer: Any) -> None:
        if layer is self.reference.value:
            self.survey_again()

    def _on_dims(self, _: Any = None) -> None:
        dims = self._viewer.dims
        if self._learned is None or self._source.ndim > dims.ndim:
            return
        viewpoint = Viewpoint.of(dims, self._source)
        if viewpoint != self._viewpoint:
            self._viewpoint = viewpoint
            self.survey_again()
        where = surveys.slice_on_show(dims, self._source)
        work = partial(surveys.slice_histogram, self._learned, *where)
        self._tasks.start("slice", work, self._show_slice, title=None)

    def _show_slice(self, counts: Array | None) -> None:
        self._slice_counts = counts
        for histogram in (self.histogram, self.other_histogram):
            histogram.draw_slice(counts)
        if self._viewpoint is not None and self._source is not None and self._source.ndim > 2:
            index = surveys.clipped_index(self._viewer.dims, self._source)
            self.shares.place.setValue(index[self._viewpoint.axis - 3])

    def _draw(self) -> None:
        self.other_histogram.setVisible(len(self._labellings) > 1)
        self.tools.setEnabled(self._learned is not None)
        if self._learned is None:
            self.histogram.empty()
            self._draw_numbers(None, np.zeros((1, 4)))
            return
        if not self.is_settled and self._labellings is not self._asked_for:
            self._take_survey()
        survey, first = self._survey, self._labellings[0]
        if survey is not None and first.refined is not None and not survey.is_exact_for(first):
            survey = None
        colours = self.selection.colours(max(one.labels.count for one in self._labellings))
        histograms = self.histogram, self.other_histogram
        for histogram, one in zip(histograms, self._labellings, strict=False):
            split = survey.refined_histograms if survey and one.refined is not None else None
            histogram.draw(
                self._learned.model, one.labels, colours, log=self.log.isChecked(), by_label=split
            )
            histogram.label_axis("bottom", f"Intensity ({one.title})")
        self._draw_numbers(survey, colours)
        self._show_slice(self._slice_counts)
        self._show_selection(reveal=False)

    def _draw_numbers(self, survey: Survey | None, colours: Floats) -> None:
        if survey is None or self._learned is None or self._viewpoint is None:
            self.table.fill(label_texts.LABEL_HEADER, [])
            self.scores.fill([], [])
            self.shares.empty()
            return
        first, scan = self._labellings[0], self._learned.scan
        rows = label_texts.label_table(
            survey, first, self.names, spacing_known=scan.grid.spacing_known
        )
        self.table.fill(label_texts.LABEL_HEADER, rows, self.histogram.bars.colours[1:])
        self.tabs.setTabVisible(1, len(scan.shape) > 2)
        self.shares.draw(survey.census_of(first).per_slice, colours, "zyx"[self._viewpoint.axis])
        if self.reference.value is None:
            self.scores.fill(["Choose a Labels layer as the reference."], [])
        else:
            self.scores.fill(*label_texts.score_table(survey, self._labellings))

    def _show_selection(self, reveal: bool = True) -> None:
        labels = self.selection.labels
        self.histogram.bars.selected = set(labels)
        self.histogram.bars.update()
        self.table.select([label - 1 for label in labels], reveal=reveal)
        self.merge.setEnabled(len(labels) > 1)

    def _on_histogram_click(self, intensity: float, _: float) -> None:
        if self._labellings:
            adding = QApplication.keyboardModifiers() & (
                Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
            )
            self.selection.click(
                int(self._labellings[0].labels.label_of(intensity)), add=bool(adding)
            )

    def _move_cut(self, index: int, value: float) -> None:
        """Boundaries snap to the model's bins, where the survey is exact."""
        if self._learned is None or index >= len(self._labellings[0].labels.cuts):
            return
        labels, edges = self._labellings[0].labels, self._learned.bins.cuts
        low, _, high = np.r_[-np.inf, labels.cuts, np.inf][index : index + 3]
        free = edges[(edges > low) & (edges < high)]
        if len(free) and (cut := free[abs(free - value).argmin()]) != labels.cuts[index]:
            self.edited.emit(labels.move_cut(index, cut))

    def _merge(self) -> None:
        chosen, before = self.selection.labels, self._labellings[0].labels
        merged: core.LabelMap = before.merge(chosen)
        kept = [label for label in range(1, before.count + 1) if label not in sorted(chosen)[1:]]
        self.names = {new: self.names[old] for new, old in enumerate(kept, 1) if old in self.names}
        self.edited.emit(merged)
        self.selection.choose([min(chosen)])

    def _rename(self, row: int, name: str) -> None:
        self.names[row + 1] = name.strip() or f"Label {row + 1}"
        self._draw()

    def _go_to_slice(self, index: float, _: float) -> None:
        if self._viewpoint is not None and self._source is not None:
            go_to_slice(self._viewer.dims, self._source, self._viewpoint.axis, index)
