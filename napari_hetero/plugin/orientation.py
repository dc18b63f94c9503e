"""Show scans the radiological way round, with a letter on each side of the canvas."""

from typing import Any

from napari.components.overlays import TextOverlay

from .origins import KEY

PLANES = {"Axial": (0, 1, 2), "Coronal": (1, 0, 2), "Sagittal": (2, 0, 1)}

_RADIOLOGICAL, _PLAIN = ("away", "up", "left"), ("towards", "down", "right")
_ENDS = ("IS", "PA", "LR")  # where z, y and x come from and go to
_SIDES = ("top_center", "bottom_center", "middle_left", "middle_right")


class Orientation:
    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._anatomical = False
        for emitter in (
            viewer.dims.events.order,
            viewer.dims.events.ndisplay,
            viewer.dims.events.ndim,
        ):
            emitter.connect(self._show_letters)
        viewer.scene.camera.events.orientation.connect(self._show_letters)

    @property
    def letters(self) -> str:
        """At the top, bottom, left and right; empty where they would mean nothing."""
        dims = self._viewer.dims
        axes = [axis - dims.ndim + 3 for axis in dims.displayed]
        if not self._anatomical or len(axes) != 2 or min(axes) < 0:
            return ""
        vertical, horizontal = map(str, self._viewer.scene.camera.orientation2d)
        rows, columns = _ENDS[axes[0]], _ENDS[axes[1]]
        return (
            rows[:: 1 if vertical == "down" else -1]
            + columns[:: 1 if horizontal == "right" else -1]
        )

    def follow(self, layer: Any) -> None:
        """Turn the view to suit `layer`, if it is one of ours."""
        if origin := layer.metadata.get(KEY):
            self._turn(origin.volume.anatomical)

    def reconsider(self) -> None:
        origins = (layer.metadata.get(KEY) for layer in self._viewer.layers)
        kinds = {origin.volume.anatomical for origin in origins if origin}
        if self._anatomical not in kinds:
            self._turn(True in kinds)

    def _turn(self, anatomical: bool) -> None:
        if anatomical != self._anatomical:
            self._anatomical = anatomical
            self._viewer.scene.camera.orientation = _RADIOLOGICAL if anatomical else _PLAIN
            self._show_letters()

    def _show_letters(self, _: Any = None) -> None:
        overlays, letters = self._viewer.canvas.overlays, self.letters
        for index, side in enumerate(_SIDES):
            name = f"hetero_{side}"
            if letters and name not in overlays:
                overlays[name] = TextOverlay(position=side, font_size=12, gridded=True, box=True)
            if name in overlays:
                overlays[name].text = letters[index : index + 1]
                overlays[name].visible = bool(letters)


def show_plane(viewer: Any, order: tuple[int, ...]) -> None:
    """Browse along `order[0]` of the last three axes, showing the other two."""
    lead = viewer.dims.ndim - 3
    if lead >= 0:
        viewer.dims.ndisplay = 2
        viewer.dims.order = (*range(lead), *(lead + axis for axis in order))
