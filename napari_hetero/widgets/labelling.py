"""What the Quantise and Cluster docks have in common: a count, two methods and the inspector."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from napari.layers import Labels
from qtpy.QtWidgets import QWidget

from .. import core, io
from ..core.arrays import Floats
from ..core.parameters import Parameter
from ..io.settings import label_map_from
from ..plugin import previews, surveys
from ..plugin.lessons import Learned, Lesson
from ..plugin.sharing import Sharing
from ..plugin.surveys import Labelling
from . import dialogs
from .dock import Dock
from .forms import button, field, row, set_quietly, values_of
from .inspector import Inspector
from .label_charts import CostChart

_COMPARED = "compared"
_OVERLAID = 0.65  # opacity


class LabellingDock(Dock):
    count_parameter: ClassVar[Parameter[int]]
    method_parameter: ClassVar[Parameter[str]]
    label_dtype: ClassVar[Any] = None

    @staticmethod
    def fit(model: core.Model, count: int, method: str) -> core.LabelMap:
        raise NotImplementedError

    @staticmethod
    def costs(model: core.Model) -> dict[str, Floats]:
        """For the chart: each method's cost from a count of 2 upwards."""
        raise NotImplementedError

    def labelling(self, model: core.Model, labels: core.LabelMap, method: str) -> Labelling:
        return Labelling(self.method_names[method], labels)

    def show_labellings(self, learned: Learned, labellings: list[Labelling]) -> None:
        """Put the first labelling, and the second if there is one, in their layers."""
        for role, one in zip((self.role, _COMPARED), labellings, strict=False):
            views = previews.labelled(learned, one.labels, self.label_dtype)
            views = views if one.refined is None else previews.fixed(one.refined)
            self.show_result(learned.scan, role, views, title=one.title, opacity=1)

    def __init__(self, napari_viewer: Any, chart: CostChart, chart_tab: str) -> None:
        super().__init__(napari_viewer)
        self.learned: Learned | None = None
        self.labellings: list[Labelling] = []
        self.edited: core.LabelMap | None = None
        self._names: dict[tuple[int, str, int], dict[int, str]] = {}
        self._opacities: weakref.WeakKeyDictionary[Any, float] = weakref.WeakKeyDictionary()
        self.method_names = self.method_parameter.choices or {}
        self.count = field(self.count_parameter, self._on_change)
        self.method = field(self.method_parameter, self._on_change)
        comparing = replace(
            self.method_parameter,
            name="compare",
            label="Compare",
            default="",
            help="Show a second method beside the first.",
            choices={"": "Nothing", **self.method_names},
        )
        self.compare = field(comparing, self._on_compare)
        self.reset = button("Reset", "Undo dragged boundaries and merges.", self._on_change)
        self.make_editable = button(
            "Make editable", "Copy the labels to a layer that you can paint.", self._make_editable
        )
        self.export_table = button("Table…", "Save the table as CSV.", self._ask_for_table)
        self.chart, self.inspector = chart, Inspector(self, self.reset)
        self.inspector.tabs.addTab(chart, chart_tab)
        self.inspector.edited.connect(self._on_edit)
        chart.clicked.connect(self._on_chart_click)

    def assemble_around(self, beside_count: QWidget) -> None:
        self.assemble(
            row(self.method, self.compare),
            row(self.count, beside_count),
            self.inspector,
            footer=(self.make_editable, self.export_table),
        )

    def prepare(self, lesson: Lesson) -> Callable[[], Any]:
        def work() -> Learned:
            learned = lesson.learned()
            for method in self.method_names:  # from here on, any count is a look-up
                labels = self.fit(learned.model, 2, method)
            import_module("pandas")  # napari would stall the window to do so for the first labels
            previews.labelled(learned, labels)[-1].warm()
            previews.labelled(learned, learned.bins)[-1].warm()
            previews.mapped(learned.scan, core.quantiser_for(learned.model, labels))[-1].warm()
            return learned

        return work

    def ready(self, prepared: Learned) -> None:
        self.learned = prepared
        self.update_result()
        self.present()
        self.tasks.start("costs", partial(self.costs, prepared.model), self.chart.draw, title=None)

    def clear(self) -> None:
        self.learned = None
        self._forget_result()
        self.chart.draw({})

    def staged(self) -> tuple[list[Any], bool]:
        if (compared := self.result(_COMPARED)) is not None:
            return [self.result(self.role), compared], True
        return super().staged()

    def present(self) -> None:
        """Side by side, there is no image underneath to show through the labels."""
        super().present()
        layer = self.result(self.role)
        # An opacity other than the last one set here is the user's.
        if layer is not None and layer.opacity == self._opacities.get(layer, 1):
            layer.opacity = self._opacities[layer] = 1 if self.staged()[1] else _OVERLAID

    def offer_layers(self) -> None:
        if self.inspector.reference.offer(self.layers_of(Labels)):
            self.inspector.survey_again()

    def forget_source(self) -> None:
        self.edited = None

    def options(self, sharing: Sharing) -> dict[str, Any]:
        options = values_of((self.count, self.method)) | sharing.learning()
        if self.edited is not None:
            options["boundaries"] = ",".join(map(repr, self.edited.cuts.tolist()))
            options["boundary_labels"] = ",".join(map(str, self.edited.labels.tolist()))
        return options

    def adopt(self, options: Mapping[str, Any]) -> None:
        set_quietly((self.count, self.method), options)
        self.edited = label_map_from(
            options.get("boundaries", ""), options.get("boundary_labels", "")
        )

    def update_result(self) -> None:
        if self.learned is None:
            return
        model, count = self.learned.model, self.count.value
        try:
            labels = self.edited or self.fit(model, count, self.method.value)
            self.labellings = [self.labelling(model, labels, self.method.value)]
            if other := self.compare.value:
                self.labellings.append(self.labelling(model, self.fit(model, count, other), other))
        except core.InputError as error:
            self._forget_result()
            self.withdraw()
            self.complain(str(error))
            return
        fewer = self.edited is None and labels.count < count
        self.say(f"The image has only {labels.count} distinct levels." if fewer else "")
        if self.edited is None:  # names come back when the slider does
            key = id(self.source), self.method.value, count
            self.inspector.names = self._names.setdefault(key, {})
        self.show_labellings(self.learned, self.labellings)
        self.inspector.inspect(self.source, self.learned, self.result(self.role), self.labellings)
        self.chart.place.setValue(count)
        self._enable(True)

    def save_table(self, path: Path, *, overwrite: bool = False) -> None:
        assert self.learned is not None
        measure = partial(
            surveys.label_tables, self.learned, self.labellings[0], dict(self.inspector.names)
        )
        self.save(
            path,
            lambda to, **safety: io.save_label_table(to, {"": measure()}, **safety),
            overwrite=overwrite,
        )

    def _forget_result(self) -> None:
        self.labellings = []
        self.tasks.drop("survey", "slice")
        self.inspector.empty()
        self._enable(False)

    def _enable(self, has_result: bool) -> None:
        self.make_editable.setEnabled(has_result)
        self.export_table.setEnabled(has_result)
        self.reset.setEnabled(self.edited is not None)

    def _on_change(self) -> None:
        self.edited = None
        if self.wake():
            self.update_result()

    def _on_compare(self) -> None:
        if not self.compare.value:
            self.results.remove(self.source, _COMPARED)
        if self.wake():
            self.update_result()
            self.present()

    def _on_edit(self, labels: core.LabelMap) -> None:
        self.edited = labels
        self.update_result()

    def _on_chart_click(self, count: float, _: float) -> None:
        self.count.value = min(max(round(count), self.count.min), self.count.max)

    def _make_editable(self) -> None:
        assert self.learned is not None
        first, scan = self.labellings[0], self.learned.scan
        views = (
            previews.labelled(self.learned, first.labels)
            if first.refined is None
            else previews.fixed(first.refined)
        )
        name = f"{self.source.name} {first.title} (editable)"

        def use(labels: Any) -> None:
            layer = self.results.add_editable(scan, name, labels)
            self.session.stage.show(self, [self.source, layer], side_by_side=False)
            self.say(
                "Paint the new layer as you like, and save it with File > Save Selected Layers."
            )

        self.tasks.start("edit", views[0].in_memory, use, title="Copying")

    def _ask_for_table(self) -> None:
        name = f"{self.source.name} {self.labellings[0].title}"
        if target := dialogs.ask_where_to_save(self, name, dialogs.CSV):
            self.save_table(target.path, overwrite=target.confirmed)
