"""Open a viewer with every dock in place."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QApplication, QDockWidget

from ..plugin.samples import sample_layers
from .align import AlignDock
from .cluster import ClusterDock
from .contrast import ContrastDock
from .forms import set_quietly
from .learn import LearnDock
from .load import LoadDock
from .quantise import QuantiseDock

DOCKS = {
    "Load": LoadDock,
    "Learn ISVs": LearnDock,
    "Contrast": ContrastDock,
    "Quantise": QuantiseDock,
    "Cluster": ClusterDock,
    "Align sections": AlignDock,
}
_ROOM_FOR_TWO_PANES = 1366  # pixels


def add_docks(viewer: Any) -> dict[str, Any]:
    """Add the docks as tabs, and return them by name."""
    docks = {}
    for name in DOCKS:
        frame, docks[name] = viewer.window.add_plugin_dock_widget(
            "napari-hetero", name, tabify=True
        )
        # Six tabs fit a small screen only without the plugin's name in each.
        frame.setWindowTitle(name.split()[0])
    QApplication.processEvents()  # a tab can be raised only once the tabs are laid out
    bring_forward(docks["Load"])
    return docks


def bring_forward(dock: Any) -> None:
    while not isinstance(dock, QDockWidget):
        dock = dock.parent()
    dock.raise_()


def show_demo(docks: dict[str, Any]) -> None:
    def start(layers: Any) -> None:
        docks["Load"].add_layers(layers)
        set_quietly([docks["Cluster"].count], {"k": 6})
        for name in ("Learn ISVs", "Contrast"):
            docks[name].wake()
        bring_forward(docks["Contrast"])

    docks["Load"].tasks.start(
        "demo", lambda: sample_layers("head_ct"), start, title="Making the sample"
    )


def run(files: list[Path], series: str | None, *, demo: bool) -> None:
    viewer = napari.Viewer(title="napari-hetero")
    docks = add_docks(viewer)
    if (window := docks["Load"].window()).width() < _ROOM_FOR_TWO_PANES:
        window.showMaximized()
    docks["Load"].open(*files, series=series)
    if demo:
        show_demo(docks)
    napari.run()
