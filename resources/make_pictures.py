"""Take the manual's screenshots of the samples. Needs a display of at least 1366×768.

python resources/make_pictures.py
"""

import os
from pathlib import Path

import napari
from qtpy.QtTest import QTest

from napari_hetero.widgets import launch


class Studio:
    def __init__(self, sample):
        self.viewer = napari.Viewer(title="napari-hetero")
        self.docks = launch.add_docks(self.viewer)
        self.viewer.window.resize(1366, 768)
        self.docks["Load"].open_sample(sample)
        self.settle()

    def settle(self):
        quiet = 0
        while quiet < 10:
            QTest.qWait(40)
            quiet = 0 if any(dock.tasks.busy for dock in self.docks.values()) else quiet + 1

    def start(self, name):
        dock = self.docks[name]
        launch.bring_forward(dock)
        self.settle()
        dock.start()
        self.settle()
        return dock

    def take(self, name):
        self.settle()
        self.viewer.screenshot(Path(__file__).with_name(name), canvas_only=False, flash=False)


def head_ct(studio):
    source = studio.start("Contrast").source
    studio.viewer.scene.camera.zoom *= 1.2
    studio.viewer.cursor.position = source.data_to_world([n // 2 + 9 for n in source.data.shape])
    studio.take("contrast.png")
    studio.start("Learn ISVs")
    studio.take("learn.png")
    studio.start("Cluster").count.value = 6
    studio.take("cluster.png")


def brain_mr(studio):
    truth = studio.viewer.layers[1]
    cluster = studio.start("Cluster")
    cluster.count.value, cluster.compare.value = 3, "kmeans"
    cluster.mask_choice.value = cluster.inspector.reference.value = truth
    cluster.inspector.tabs.setCurrentIndex(2)
    cluster.refine.click()
    studio.take("refine.png")


def section_stack(studio):
    studio.start("Align sections").side_view.click()
    studio.take("align.png")


if __name__ == "__main__":
    os.environ["NAPARI_CONFIG"] = ""  # neither read nor change your napari settings
    for job in (head_ct, brain_mr, section_stack):
        studio = Studio(job.__name__)
        job(studio)
        studio.viewer.close()
