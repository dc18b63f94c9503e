"""The one place where result layers are made, updated and removed."""

import weakref
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils.colormaps import CyclicLabelColormap

from ..core.palette import label_colours
from .scans import Scan
from .views import View

_PALETTE_SIZE = 64
_made: "weakref.WeakSet[Any]" = weakref.WeakSet()


def label_colormap() -> CyclicLabelColormap:
    # napari never draws the first colour, but its shuffle button can hand it to a label.
    opaque = label_colours(_PALETTE_SIZE)[1:]
    return CyclicLabelColormap(colors=np.roll(opaque, 1, axis=0))


def result_name(source: Any, title: str) -> str:
    """Short enough that the title still shows over one pane of a small canvas."""
    stem = source.name if len(source.name) <= 24 else f"{source.name[:13]}…{source.name[-10:]}"
    return f"{stem} {title}"


def is_result(layer: Any) -> bool:
    data = layer.data
    return isinstance(data[0] if getattr(layer, "multiscale", False) else data, View)


def belongs_to_a_dock(layer: Any) -> bool:
    """A result that its dock will show again, unlike a copy of one that the user made."""
    return layer in _made and is_result(layer)


class Results:
    """One dock's layers, by source layer and role. Deleted ones come back on the next `show`."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._layers: weakref.WeakKeyDictionary[Any, dict[str, _Entry]] = (
            weakref.WeakKeyDictionary()
        )

    def get(self, source: Any, role: str) -> Any:
        """The layer, or None if it was never made, was deleted, or was given other data."""
        entry = self._layers.get(source, {}).get(role) if source is not None else None
        layer = entry and entry.layer()
        return (
            layer
            if layer is not None and layer in self._viewer.layers and is_result(layer)
            else None
        )

    def roles(self, source: Any) -> list[str]:
        known = self._layers.get(source, {}) if source is not None else {}
        return [role for role in known if self.get(source, role) is not None]

    def is_of(self, source: Any, role: str, scan: Scan) -> bool:
        """Whether the role's layer is there, and was made from this snapshot."""
        return self.get(source, role) is not None and self._layers[source][role].scan() is scan

    def owns(self, layer: Any) -> bool:
        return any(e.layer() is layer for roles in self._layers.values() for e in roles.values())

    def show(
        self,
        source: Any,
        scan: Scan,
        role: str,
        views: list[View],
        *,
        title: str | None = None,
        limits: tuple[float, float] | None = None,
        **style: Any,
    ) -> Any:
        """Put `views` in the role's layer: an image if it has `limits`, else labels.

        A name or display range that the user has changed is kept.
        """
        data = views if len(views) > 1 else views[0]
        name = result_name(source, title or role)
        layer = self.get(source, role)
        if layer is not None and np.shape(layer.level_shapes) != (len(views), len(scan.shape)):
            self.remove(source, role)
            layer = None
        if layer is None:
            style = {"name": name, "multiscale": len(views) > 1, **scan.placement, **style}
            if limits is None:
                layer = Labels(data, colormap=label_colormap(), **style)
            else:
                rgb = views[0].ndim > len(scan.shape)
                layer = Image(data, rgb=rgb, contrast_limits=limits, **style)
            entry = self._layers.setdefault(source, {})[role] = _Entry(layer, scan, title, limits)
            _made.add(layer)
            self._viewer.add_layer(layer)
            entry.name = layer.name  # napari may have numbered it
            return layer

        entry = self._layers[source][role]
        layer.data = data
        if entry.scan() is not scan:
            for key, value in scan.placement.items():
                setattr(layer, key, layer.metadata | value if key == "metadata" else value)
        if limits != entry.limits:
            layer.contrast_limits_range = layer.contrast_limits = limits
        renamed = layer.name != entry.name
        if title != entry.title and not renamed:
            layer.name = name
        self._layers[source][role] = _Entry(
            layer, scan, title, limits, entry.name if renamed else None
        )
        return layer

    def remove(self, source: Any, *roles: str) -> None:
        for role in roles:
            if (layer := self.get(source, role)) is not None:
                self._viewer.layers.remove(layer)

    def add_editable(self, scan: Scan, name: str, labels: Any) -> Any:
        """An ordinary Labels layer, which no dock touches again."""
        layer = Labels(labels, name=name, colormap=label_colormap(), **scan.placement)
        return self._viewer.add_layer(layer)


class _Entry:
    """What was last set on a result layer. References are weak, so deleting frees the volume."""

    def __init__(
        self, layer: Any, scan: Scan, title: str | None, limits: object, name: str | None = None
    ) -> None:
        self.layer, self.scan = weakref.ref(layer), weakref.ref(scan)
        self.title, self.limits, self.name = title, limits, name or layer.name
