"""The Learn ISVs dock."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from .. import core, io
from ..core import parameters as p
from ..plugin import previews
from ..plugin.lessons import Learned, Lesson
from ..plugin.results import is_result
from ..plugin.scans import intensity_at
from ..plugin.sharing import Sharing
from . import dialogs
from .dock import Dock
from .forms import LayerPicks, button, check_box, field, row, set_quietly, values_of, wrapped
from .learn_plots import IsdMatrix, IsdPlot, SigmaPlot

_EVERYTHING = core.LabelMap(np.zeros(0), np.ones(1))


class LearnDock(Dock):
    command, verb, role = "learn", "Learn", "mask"
    purpose = "learn how widely each intensity spreads"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.learned: Learned | None = None
        self.bins = field(p.BINS, self._on_change, "SpinBox")
        self.bins.label = "Bins (0 = auto)"
        self.bins.native.setKeyboardTracking(False)
        self.spread = field(p.SPREAD, self._on_change)
        self._fields = self.bins, self.spread
        self.pool = LayerPicks("Learn from these images too. They must share one intensity scale.")
        self.pool.chosen.connect(self._on_change)
        self.show_mask = check_box(
            "Show mask", "Show the voxels that are learned from, as a layer.", self._show_mask
        )
        self.edit_mask = button(
            "Edit mask",
            "Copy the mask to a layer that you can paint, and use that.",
            self._edit_mask,
        )
        self.load_button = button(
            "Load…", "Use a saved model for this image in every dock.", self._ask_to_load
        )
        self.save_button.setToolTip(wrapped("Save the model, to use it on other images."))
        self.matrix, self.sigma, self.isd = IsdMatrix(), SigmaPlot(), IsdPlot()
        self.matrix.box.setXLink(self.sigma.box)
        for plot in (self.matrix, self.sigma):
            plot.clicked.connect(self._point_at)
        self.assemble(
            row(self.spread, self.bins),
            row(("Pool with", self.pool)),
            self.matrix,
            self.sigma,
            self.isd,
            footer=(self.show_mask, self.edit_mask, self.load_button),
        )
        self.listen(self.viewer.cursor.events.position, self._on_cursor)

    def start(self) -> None:
        if self.source is not None:
            self.session.change_recipe(self.source, model=None, model_file=None)
        super().start()

    def prepare(self, lesson: Lesson) -> Callable[[], Any]:
        def work() -> Learned:
            learned = lesson.learned()
            previews.labelled(learned, _EVERYTHING)[-1].warm()
            return learned

        return work

    def ready(self, prepared: Learned) -> None:
        self.learned, model = prepared, prepared.model
        self.matrix.draw(model)
        self.sigma.draw(model)
        self._point_at(float(model.centres[model.counts.argmax()]))
        self._show_mask()
        self.save_button.setEnabled(True)
        self.edit_mask.setEnabled(True)
        file = self.session.recipe(self.source).model_file
        size = f"{model.counts.sum():,} voxels in {len(model.centres)} bins"
        self.say(f"Using {file.name}: {size}." if file else f"Learned from {size}.")

    def clear(self) -> None:
        self.learned = None
        self.edit_mask.setEnabled(False)
        for plot in (self.matrix, self.sigma, self.isd):
            plot.empty()

    def offer_layers(self) -> None:
        recipe = self.session.recipe(self.source)
        images = [layer for layer in self.layers_of(Image) if not is_result(layer)]
        self.pool.offer(images, recipe.pooled_with)
        set_quietly(self._fields, vars(recipe))
        self.load_button.setEnabled(self.source is not None)

    def options(self, sharing: Sharing) -> dict[str, Any]:
        sharing.inputs += [str(self.session.file_of(one) or "IMAGE") for one in self.pool.value]
        return values_of(self._fields)

    def adopt(self, options: Mapping[str, Any]) -> None:
        """All its settings are in the layer's recipe."""

    def ask_to_save(self) -> None:
        if target := dialogs.ask_where_to_save(self, "model", dialogs.JSON):
            self.save_result(target.path, overwrite=target.confirmed)

    def save_result(self, path: Path, *, overwrite: bool = False) -> None:
        if self.learned is not None:
            model = self.learned.model
            self.save(
                path, lambda to, **safety: io.save_model(to, model, **safety), overwrite=overwrite
            )

    def load_model(self, path: Path) -> None:
        """Use a saved model, if it suits the image. Otherwise the docks stay as they are."""
        source, subject = self.source, self.session.lesson(self.source).subjects[0]

        def load() -> core.Model:
            model = io.load_model(path)
            core.check_scale(model, subject.scan.greys[0], subject.settled_mask())
            return model

        def use(model: core.Model) -> None:
            self.started = True
            self.session.change_recipe(source, model=model, model_file=Path(path).absolute())

        self.tasks.start("model", load, use, title="Loading")

    def _ask_to_load(self) -> None:
        if path := dialogs.ask_what_to_open(self, "Load a model", (".json",)):
            self.load_model(path)

    def _on_change(self) -> None:
        if self.source is not None:
            changes = {"pooled_with": self.pool.value, "model": None, "model_file": None}
            self.session.change_recipe(self.source, **values_of(self._fields), **changes)
            self.wake()

    def _show_mask(self) -> None:
        if not self.show_mask.isChecked():
            self.results.remove(self.source, self.role)
            self.present()
        elif self.wake() and self.learned is not None:
            views = previews.labelled(self.learned, _EVERYTHING)
            self.show_result(self.learned.scan, self.role, views, opacity=0.4)

    def _edit_mask(self) -> None:
        if self.learned is None:
            return
        source, scan = self.source, self.learned.scan
        view = previews.labelled(self.learned, _EVERYTHING)[0]

        def use(labels: Any) -> None:
            self.show_mask.setChecked(False)
            self._show_mask()
            layer = self.results.add_editable(scan, f"{source.name} mask (editable)", labels)
            self.session.change_recipe(source, mask=layer)

        self.tasks.start("edit", view.in_memory, use, title="Copying")

    def _on_cursor(self, _: Any = None) -> None:
        if self.learned is not None and self.viewer.dims.ndisplay == 2 and self.in_front:
            value = intensity_at(self.source, self.viewer.cursor.position)
            if value is not None:
                self._point_at(value)

    def _point_at(self, intensity: float, *_: float) -> None:
        if self.learned is not None:
            self.matrix.place.setValue(intensity)
            self.sigma.place.setValue(intensity)
            self.isd.draw(self.learned.model, intensity)
