"""A viewer with the docks, for the benchmarks that need a display."""

import time

import napari
from qtpy.QtWidgets import QApplication

from napari_hetero.widgets import launch


class Window:
    def __init__(self):
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 768)
        self.docks = launch.add_docks(self.viewer)
        self.longest_stall = 0.0

    def dock(self, name):
        launch.bring_forward(self.docks[name])
        return self.docks[name]

    def wait(self, until):
        while not until():
            start = time.perf_counter()
            QApplication.processEvents()
            time.sleep(0.0005)
            self.longest_stall = max(self.longest_stall, time.perf_counter() - start)

    def rest(self):
        """Until no dock has had work for longer than its timers wait."""
        for _ in range(2):
            self.wait(lambda: not any(dock.tasks.busy for dock in self.docks.values()))
            end = time.perf_counter() + 0.08
            self.wait(lambda end=end: time.perf_counter() > end)
