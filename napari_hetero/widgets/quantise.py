"""The Quantise dock."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import core
from ..core import parameters as p
from ..core.arrays import Floats
from ..core.progress import report
from ..plugin import previews
from ..plugin.lessons import Learned
from ..plugin.sharing import Sharing
from ..plugin.surveys import Labelling
from .forms import check_box
from .label_charts import CostChart
from .labelling import LabellingDock

_GREYS = ("quantised", "quantised, compared")


class QuantiseDock(LabellingDock):
    command, verb, role = "quantise", "Quantise", "levels"
    purpose = "reduce it to a few grey levels"
    count_parameter, method_parameter = p.LEVELS, p.QUANTISE_METHOD
    label_dtype = np.uint16  # so that the slider can reach 256 without a change of texture

    def __init__(self, napari_viewer: Any) -> None:
        methods = p.QUANTISE_METHOD.choices or {}
        chart = CostChart("Error against levels", "Levels", "MSE", methods)
        super().__init__(napari_viewer, chart, "Error")
        self.grey = check_box(
            "Grey",
            "Show and save the quantised image instead of its levels as labels.",
            self._on_grey,
        )
        self.assemble_around(self.grey)

    @staticmethod
    def fit(model: core.Model, count: int, method: str) -> core.LabelMap:
        return core.quantise(model, count, method).labels

    @staticmethod
    def costs(model: core.Model) -> dict[str, Floats]:
        counts = range(int(p.LEVELS.low or 0), int(p.LEVELS.high or 0) + 1)

        def error(count: int, method: str) -> float:
            report("Comparing methods", count, counts.stop)
            return core.expected_mse(model, core.quantise(model, count, method))

        methods = p.QUANTISE_METHOD.choices or {}
        return {method: np.array([error(count, method) for count in counts]) for method in methods}

    def labelling(self, model: core.Model, labels: core.LabelMap, method: str) -> Labelling:
        values = core.quantiser_for(model, labels, method).values
        return Labelling(self.method_names[method], labels, values)

    def show_labellings(self, learned: Learned, labellings: list[Labelling]) -> None:
        greys = labellings if self.grey.isChecked() else []
        self.results.remove(self.source, *_GREYS[len(greys) :])
        limits = tuple(self.source.contrast_limits)
        for role, one in zip(_GREYS, greys, strict=False):
            assert one.values is not None
            views = previews.mapped(learned.scan, core.Quantiser(one.labels, one.values))
            self.show_result(learned.scan, role, views, title=f"{one.title} grey", limits=limits)
        super().show_labellings(learned, labellings)

    def staged(self) -> tuple[list[Any], bool]:
        first, second = map(self.result, _GREYS)
        if first is None:
            return super().staged()
        return ([self.source, first] if second is None else [first, second]), True

    def saved_layer(self) -> Any:
        return self.result(_GREYS[0] if self.grey.isChecked() else self.role)

    def options(self, sharing: Sharing) -> dict[str, Any]:
        return super().options(sharing) | {"labels": not self.grey.isChecked()}

    def adopt(self, options: Mapping[str, Any]) -> None:
        super().adopt(options)
        self.grey.setChecked(not options.get("labels"))

    def _on_grey(self) -> None:
        if self.wake():
            self.update_result()
            self.present()
