"""Keep napari's canvas from crashing when a layer is removed."""

from typing import Any

from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QWidget

_GUARDED = "napari-hetero guard"


def guard_removals(viewer: Any, inside_window: QWidget) -> None:
    """Make the canvas's OpenGL context current whenever a layer is about to go.

    napari 0.10 frees a layer's buffers in whichever context Qt used last. If the layer had a name
    overlay, Mesa then crashes on a later frame.
    """
    window = inside_window
    while parent := window.parentWidget():
        window = parent
    canvas = window.findChild(QOpenGLWidget)
    if canvas is None or canvas.property(_GUARDED):
        return

    def make_current(_: object) -> None:
        canvas.makeCurrent()

    removing = viewer.layers.events.removing
    removing.connect(make_current)
    canvas.destroyed.connect(lambda *_: removing.disconnect(make_current))
    canvas.setProperty(_GUARDED, True)
