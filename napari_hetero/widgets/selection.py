"""Which labels are selected, kept in step with a Labels layer and clicks on the canvas."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from ..core.arrays import Floats
from .forms import check_box
from .panel import Panel

_CLICK_PIXELS = 4  # any further, and it was a drag


class LabelSelection(QObject):
    changed = Signal()
    recoloured = Signal()

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.labels: list[int] = []
        self.isolate = check_box("Isolate", "Show only the selected label.", self._on_isolate)
        self._layer: Any = None
        self._count = self._on_layer = 0
        panel.listen(_Callbacks(panel.viewer.mouse_drag_callbacks), self._on_canvas_press)

    def attach(self, layer: Any, count: int) -> None:
        self._count = count
        if layer is not self._layer:
            for emitter, slot in self._connections():
                emitter.disconnect(slot)
            self._layer, self.labels = layer, []
            self._on_layer = 0 if layer is None else layer.selected_label
            for emitter, slot in self._connections():
                emitter.connect(slot)
            self.isolate.setChecked(layer is not None and layer.show_selected_label)
        if any(label > count for label in self.labels):
            self.choose([count] if self.isolate.isChecked() else [])

    def colours(self, count: int) -> Floats:
        """RGBA for the labels 0…`count`, exactly as the layer draws them when none is isolated."""
        colormap = self._layer.colormap.model_copy(update={"use_selection": False})
        return np.asarray(colormap.map(np.arange(count + 1, dtype=np.int32)), float)

    def choose(self, labels: Sequence[int]) -> None:
        self.labels = [label for label in labels if 1 <= label <= self._count]
        if self.labels:
            self._layer.selected_label = self.labels[-1]
        self.changed.emit()

    def click(self, label: int, *, add: bool) -> None:
        others = [other for other in self.labels if other != label] if add else []
        self.choose(others if add and label in self.labels else [*others, label])

    def _connections(self) -> list[tuple[Any, Any]]:
        if self._layer is None:
            return []
        events = self._layer.events
        return [
            (events.selected_label, self._on_layer_selection),
            (events.show_selected_label, self._on_layer_isolation),
            (events.colormap, self._on_colormap),
        ]

    def _on_isolate(self) -> None:
        self._layer.show_selected_label = self.isolate.isChecked()
        self.choose(self.labels or [min(self._layer.selected_label, self._count)])

    def _on_layer_selection(self, _: Any) -> None:
        # napari also sends this event, with nothing changed, when the colours are shuffled.
        before, self._on_layer = self._on_layer, self._layer.selected_label
        if self._on_layer not in (before, *self.labels):
            self.choose([self._on_layer])

    def _on_layer_isolation(self, _: Any) -> None:
        self.isolate.setChecked(self._layer.show_selected_label)

    def _on_colormap(self, _: Any) -> None:
        self.recoloured.emit()

    def _on_canvas_press(self, viewer: Any, event: Any) -> Iterator[None]:
        start, modifiers = np.array(event.pos), event.modifiers
        yield
        while event.type == "mouse_move":
            yield
        layer = self._layer
        if layer is None or not layer.visible or abs(event.pos - start).max() > _CLICK_PIXELS:
            return
        value = layer.get_value(
            event.position,
            view_direction=event.view_direction,
            dims_displayed=event.dims_displayed,
            world=True,
        )
        label = value[1] if layer.multiscale and value is not None else value
        if label:
            self.click(int(label), add="Control" in modifiers or "Shift" in modifiers)


class _Callbacks:
    """A list of napari mouse callbacks, with the two methods of an emitter."""

    def __init__(self, callbacks: list[Any]) -> None:
        self.connect, self.disconnect = callbacks.append, callbacks.remove
