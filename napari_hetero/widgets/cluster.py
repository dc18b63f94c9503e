"""The Cluster dock, with Refine."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image

from .. import core
from ..core import parameters as p
from ..core.arrays import Floats
from ..plugin import refining
from ..plugin.lessons import Learned
from ..plugin.results import is_result
from ..plugin.scans import Scan
from ..plugin.sharing import Sharing
from ..plugin.surveys import Labelling
from .forms import LayerPicks, check_box, column, field, row, set_quietly, values_of
from .label_charts import CostChart
from .labelling import LabellingDock

_EXTRAS = {
    "bias field": "Show the smooth gain that was divided out.",
    "corrected": "Show the image without its bias field.",
    "probabilities": "Show each class's probability.",
}


class ClusterDock(LabellingDock):
    command, verb, role = "cluster", "Cluster", "labels"
    purpose = "divide it into tissue classes"
    count_parameter, method_parameter = p.CLASSES, p.CLUSTER_METHOD

    def __init__(self, napari_viewer: Any) -> None:
        methods = p.CLUSTER_METHOD.choices or {}
        chart = CostChart("Cost against classes", "Classes", "Cost (% of two)", methods)
        super().__init__(napari_viewer, chart, "Cost")
        self.refinement: core.Refinement | None = None
        self._refined_from: object = None
        self.refine = check_box(
            "Refine",
            "Remove any MR bias field and let voxels follow their neighbours. The Refine tab "
            "has its settings.",
            self._on_refine,
        )
        self.smoothing, self.bias = (
            field(p.SMOOTHING, self._on_refine),
            field(p.BIAS, self._on_refine),
        )
        self.also = LayerPicks("Further contrasts of this subject, on the same grid.")
        self.also.chosen.connect(self._on_refine)
        self.extras = {
            name: check_box(name.capitalize(), tooltip, self._show_extras)
            for name, tooltip in _EXTRAS.items()
        }
        page = column(
            row(self.smoothing),
            row(self.bias, ("Also use", self.also)),
            row(*self.extras.values()),
            None,
        )
        self.inspector.tabs.addTab(page, "Refine")
        self.assemble_around(self.refine)
        self.listen(self.session.edited, self._on_layer_edited)

    @staticmethod
    def fit(model: core.Model, count: int, method: str) -> core.LabelMap:
        return core.cluster(model, count, method)

    @staticmethod
    def costs(model: core.Model) -> dict[str, Floats]:
        counts = range(2, int(min(p.CLASSES.high or 0, int(np.count_nonzero(model.counts)))) + 1)
        costs = {
            method: np.array(
                [core.cluster_cost(model, core.cluster(model, k, method), method) for k in counts]
            )
            for method in p.CLUSTER_METHOD.choices or {}
        }
        return {method: 100 * values / (values[0] or 1) for method, values in costs.items()}

    def show_labellings(self, learned: Learned, labellings: list[Labelling]) -> None:
        """The plain clusters are on show for as long as their refinement is being computed."""
        start = labellings[0].labels
        wanted = self._refine_request(start)
        if wanted != self._refined_from:
            self._drop_refinement()
            self._refined_from = wanted
            if wanted is not None:
                others = [Scan(layer) for layer in self.also.value]
                settings = values_of((self.smoothing, self.bias))
                work = partial(refining.refine, learned, start, others, **settings)
                self.tasks.start("refine", work, self._use, self._untick, title="Refining")
        if self.refinement is not None:
            labellings[0] = replace(labellings[0], title="Refined", refined=self.refinement.labels)
        super().show_labellings(learned, labellings)

    def clear(self) -> None:
        self._drop_refinement()
        super().clear()

    def staged(self) -> tuple[list[Any], bool]:
        layers, side_by_side = super().staged()
        extras = [self.result(role) for role in self._extra_roles()]
        return layers + extras, side_by_side or bool(extras)

    def offer_layers(self) -> None:
        super().offer_layers()
        if self.also.offer([layer for layer in self.layers_of(Image) if not is_result(layer)]):
            self.update_soon()

    def options(self, sharing: Sharing) -> dict[str, Any]:
        options = super().options(sharing)
        if self.refine.isChecked():
            also = [
                sharing.file_of(one, f"contrast{n}") for n, one in enumerate(self.also.value, 2)
            ]
            options |= {"refine": True, **values_of((self.smoothing, self.bias))}
            options |= {"also": also} if also else {}
        return options

    def adopt(self, options: Mapping[str, Any]) -> None:
        super().adopt(options)
        set_quietly((self.smoothing, self.bias), options)
        self.refine.setChecked(bool(options.get("refine")))

    def _refine_request(self, start: core.LabelMap) -> object:
        """Equal for as long as a refinement stays valid; None if none is wanted."""
        if not self.refine.isChecked():
            return None
        settings = values_of((self.smoothing, self.bias))
        return start.cuts.tolist(), start.labels.tolist(), settings, list(map(id, self.also.value))

    def _extra_roles(self) -> list[str]:
        return [role for role in self.results.roles(self.source) if role.startswith(refining.ROLES)]

    def _drop_refinement(self) -> None:
        self.tasks.drop("refine", "extras")
        self.refinement = self._refined_from = None
        if roles := self._extra_roles():
            self.results.remove(self.source, *roles)
            self.present()

    def _use(self, refinement: core.Refinement) -> None:
        self.refinement = refinement
        self.update_result()
        self.say(
            "A bias field was removed." if refinement.has_bias else "No bias field was removed."
        )
        self._show_extras()

    def _untick(self) -> None:
        self.refine.setChecked(False)
        self._refined_from = None

    def _on_refine(self) -> None:
        if self.wake():
            self.update_result()

    def _on_layer_edited(self, layer: Any) -> None:
        if layer in self.also.value:
            self._drop_refinement()
            self.update_result()

    def _show_extras(self) -> None:
        wanted = {name for name, box in self.extras.items() if box.isChecked()}
        if self.refinement is None or self.learned is None:
            if wanted and not self.refine.isChecked():
                self.refine.click()
            return
        scan = self.learned.scan

        def show(layers: dict[str, refining.Extra]) -> None:
            self.results.remove(self.source, *(set(self._extra_roles()) - layers.keys()))
            for role, (views, style) in layers.items():
                self.show_result(scan, role, views, **style)
            self.present()

        work = partial(refining.extras, self.refinement, wanted, tuple(self.source.contrast_limits))
        self.tasks.start("extras", work, show)
