"""Show one dock's layers, overlaid or side by side, and put the viewer back as it was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from .orientation import Orientation
from .results import belongs_to_a_dock


class Stage:
    """The grid and the layers' visibility belong to the whole viewer, so one dock has them."""

    def __init__(self, viewer: Any, orientation: Orientation) -> None:
        self._viewer, self._orientation = viewer, orientation
        self._owner: int | None = None
        self._hidden: list[Any] = []
        self._named: list[Any] = []
        self._grid: dict[str, Any] | None = None

    def show(self, owner: object, layers: Sequence[Any], *, side_by_side: bool) -> bool:
        """Show just `layers`. Return whether the number of panes changed."""
        grid = self._viewer.canvas.grid
        panes = grid.actual_shape(self._viewer.layers)
        self._owner = id(owner)
        for layer in self._viewer.layers:
            if layer in layers:
                if not layer.visible:
                    layer.visible = True
            elif layer.visible and (side_by_side or isinstance(layer, Image | Labels)):
                if not belongs_to_a_dock(layer):
                    self._hidden.append(layer)
                layer.visible = False
        if side_by_side:
            self._grid = self._grid or {k: getattr(grid, k) for k in ("enabled", "stride", "shape")}
            grid.update({"stride": 1, "shape": self._shape_for(layers), "enabled": True})
            for layer in layers:
                if not layer.name_overlay.visible:
                    self._named.append(layer)
                    layer.name_overlay.update(
                        {"visible": True, "position": "top_center", "font_size": 8}
                    )
        else:
            self._restore_grid()
        self._orientation.follow(layers[0])
        return bool(panes != grid.actual_shape(self._viewer.layers))

    def uncover(self, source: Any) -> None:
        """Hide the results that other docks have left lying over `source`."""
        for layer in self._viewer.layers:
            if belongs_to_a_dock(layer):
                layer.visible = layer is source
        selection = self._viewer.layers.selection
        if selection.active is not None and not selection.active.visible:
            selection.active = source

    def leave(self, owner: object) -> bool:
        """Undo `show`, unless another dock has taken over. Return whether a grid was closed."""
        if self._owner != id(owner):
            return False
        had_grid, self._owner = self._grid is not None, None
        self._restore_grid()
        while self._hidden:
            self._hidden.pop().visible = True
        return had_grid

    def forget(self, layer: Any) -> None:
        self._hidden = [other for other in self._hidden if other is not layer]
        self._named = [other for other in self._named if other is not layer]

    def _shape_for(self, layers: Sequence[Any]) -> tuple[int, int]:
        """Two wide pictures go one above the other; napari arranges the rest."""
        dims = self._viewer.dims
        sizes = np.r_[np.zeros(dims.ndim), np.ptp(layers[0].extent.world, axis=0)][-dims.ndim :]
        height, width = sizes[list(dims.displayed[-2:])]
        rows, columns = self._viewer.canvas.size
        return (2, 1) if len(layers) == 2 and width * rows > 1.25 * height * columns else (-1, -1)

    def _restore_grid(self) -> None:
        while self._named:
            self._named.pop().name_overlay.visible = False
        if self._grid is not None:
            self._viewer.canvas.grid.update(self._grid)
            self._grid = None
