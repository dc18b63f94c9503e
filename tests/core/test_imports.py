import subprocess
import sys

SCRIPT = """
import sys
from napari_hetero import core
names = [getattr(core, name) for name in core.__all__]
print(*sys.modules)
"""


def test_the_whole_core_loads_neither_qt_nor_napari():
    loaded = set(subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split())
    assert "napari_hetero.core.refinement.pipeline" in loaded
    assert not loaded & {"napari", "qtpy", "PySide6", "PyQt6", "magicgui", "pyqtgraph"}
