"""What the docks of one viewer share: each layer's recipe and model, and word of any change."""

import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image, Labels, Shapes
from psygnal import Signal

from .lessons import Lesson, Recipe, Subject
from .orientation import Orientation
from .scans import Scan
from .stage import Stage
from .views import View

_CONTENT_EVENTS = ("data", "paint", "scale", "translate", "rotate", "shear", "affine", "units")
_sessions: "weakref.WeakKeyDictionary[Any, Session]" = weakref.WeakKeyDictionary()


class Session:
    """It holds the viewer weakly, and a layer only while that is in the viewer."""

    # The image layer whose data, place, mask or recipe is no longer what results were made from.
    outdated = Signal(object)
    edited = Signal(object)  # any layer whose content or place changed
    listed = Signal()  # layers were added, removed or renamed

    def __init__(self, viewer: Any) -> None:
        weak_viewer = weakref.proxy(viewer)
        self.orientation = Orientation(weak_viewer)
        self.stage = Stage(weak_viewer, self.orientation)
        self._recipes: dict[Any, Recipe] = {}
        self._lessons: dict[Any, Lesson] = {}
        self._undone: dict[Any, int] = {}  # per painted layer, how many strokes are undone
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        for layer in viewer.layers:
            self._adopt(layer)

    def recipe(self, layer: Any) -> Recipe:
        return self._recipes.get(layer, Recipe())

    def change_recipe(self, layer: Any, **changes: Any) -> None:
        recipe = replace(self.recipe(layer), **changes)
        if recipe != self.recipe(layer):
            self._recipes[layer] = recipe
            self._outdate(layer)

    def lesson(self, layer: Any) -> Lesson:
        if layer not in self._lessons:
            recipe = self.recipe(layer)
            layers = (layer, *recipe.pooled_with)
            subjects = [Subject(one, self.recipe(one).mask) for one in layers]
            self._lessons[layer] = Lesson(subjects, recipe)
        return self._lessons[layer]

    def relearn(self, layer: Any) -> None:
        """Read the layer again, as nothing tells us when an array is changed in place."""
        if layer in self._lessons:
            self._outdate(layer)

    def file_of(self, layer: Any) -> Path | None:
        """The file that holds what the layer shows, if there is one."""
        return None if layer in self._undone or isinstance(layer, Shapes) else Scan(layer).file

    def _adopt(self, layer: Any) -> None:
        for emitter, slot in self._connections(layer):
            emitter.connect(slot)
        _lock_if_computed(layer)
        if isinstance(layer, Image):
            self.orientation.follow(layer)

    def _connections(self, layer: Any) -> list[tuple[Any, Any]]:
        events = layer.events
        content = [
            (events[name], self._on_edited) for name in _CONTENT_EVENTS if name in events.emitters
        ]
        others = {
            "name": self._on_renamed,
            "editable": self._on_editable,
            "set_data": self._on_drawn,
        }
        return content + [(events[name], slot) for name, slot in others.items()]

    def _on_inserted(self, event: Any) -> None:
        self._adopt(event.value)
        self.listed.emit()

    def _on_removed(self, event: Any) -> None:
        layer = event.value
        for emitter, slot in self._connections(layer):
            emitter.disconnect(slot)
        self._recipes.pop(layer, None)
        self._lessons.pop(layer, None)
        self._undone.pop(layer, None)
        self.stage.forget(layer)
        self.orientation.reconsider()
        for image, recipe in list(self._recipes.items()):
            pooled = tuple(other for other in recipe.pooled_with if other is not layer)
            mask = "auto" if recipe.mask is layer else recipe.mask
            self.change_recipe(image, mask=mask, pooled_with=pooled)
        self.listed.emit()

    def _on_renamed(self, _: Any) -> None:
        self.listed.emit()

    def _on_editable(self, event: Any) -> None:
        _lock_if_computed(event.source)

    def _on_drawn(self, event: Any) -> None:
        # Undo and redo have no event of their own.
        undone = len(getattr(event.source, "_redo_history", ()))
        if self._undone.get(event.source, undone) != undone:
            self._undone[event.source] = undone
            self._on_edited(event)

    def _on_edited(self, event: Any) -> None:
        if str(getattr(event, "action", "")).endswith("ing"):
            return  # a shape is still being drawn
        layer = event.source
        if event.type == "paint":
            self._undone[layer] = 0
        masked = [image for image, recipe in self._recipes.items() if recipe.mask is layer]
        for image in [layer] * isinstance(layer, Image) + masked:
            self._outdate(image)
        self.edited.emit(layer)

    def _outdate(self, layer: Any) -> None:
        pooling = [image for image, recipe in self._recipes.items() if layer in recipe.pooled_with]
        for image in (layer, *pooling):
            self._lessons.pop(image, None)
            self.outdated.emit(image)


def unwrapped(thing: Any) -> Any:
    """Docks are given a proxy of the viewer, through which `is` fails."""
    return getattr(thing, "__wrapped__", thing)


def session_of(viewer: Any) -> Session:
    viewer = unwrapped(viewer)
    if viewer not in _sessions:
        _sessions[viewer] = Session(viewer)
    return _sessions[viewer]


def watch_current_viewer() -> None:
    """Readers are not told their viewer, yet what they open must be shown the right way up."""
    if (viewer := napari.current_viewer()) is not None:
        session_of(viewer)


def _lock_if_computed(layer: Any) -> None:
    """napari unlocks a layer whenever its data is set, and painting a computed one would raise."""
    if isinstance(layer, Labels) and layer.editable and isinstance(layer.data, View):
        layer.editable = False
