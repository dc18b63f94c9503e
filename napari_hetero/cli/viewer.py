"""Open the viewer, after making sure that trying will not abort the interpreter."""

import os
import subprocess
import sys
from pathlib import Path

from ..core.errors import InputError

_PROBE = """
from qtpy.QtGui import QGuiApplication, QOpenGLContext
application = QGuiApplication([])
raise SystemExit(not QOpenGLContext().create())
"""


def why_no_window() -> str | None:
    """Why a window cannot open here, or None if it can."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        return "there is no display"
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE], capture_output=True, timeout=60, check=False
        )
    except subprocess.TimeoutExpired:
        return "the display does not answer"
    if b"QtBindingsNotFoundError" in probe.stderr:
        return "Qt is not installed (napari-hetero's pyside6 or pyqt6 extra has it)"
    return "there is no display that Qt and OpenGL can use" if probe.returncode else None


def open_files(files: list[Path], series: str | None) -> None:
    for path in files:
        if not os.path.exists(path):  # noqa: PTH110 - never raises
            raise InputError(f"There is no file or folder {path}.")
    if reason := why_no_window():
        raise InputError(
            f"The viewer cannot open, as {reason}; --help lists commands that need none."
        )
    open_viewer(files, series, demo=False)


def open_viewer(files: list[Path], series: str | None, *, demo: bool) -> None:
    from ..widgets.launch import run

    run(files, series, demo=demo)
