"""From a slider move to the painted frame, against scrolling one slice. Needs a display.

python benchmarks/sliders.py [DEPTH...]
"""

import sys
import time
from functools import partial

import numpy as np
from qtpy.QtWidgets import QApplication
from timing import markdown_table
from window import Window

from napari_hetero import core


class Stopwatch:
    """Times an action up to the end of the canvas's next drawing."""

    def __init__(self, window):
        self.window, self.painted = window, 0.0
        self.canvas = window.viewer.window._qt_viewer.canvas
        self.canvas.events.draw.connect(self.on_draw, position="last")

    def on_draw(self, _):
        self.canvas._scene_canvas.context.finish()
        self.painted = time.perf_counter()

    def milliseconds(self, action, values):
        times = []
        for value in values:
            self.window.rest()
            start = time.perf_counter()
            action(value)
            while self.painted < start:
                QApplication.processEvents()
            times.append(1000 * (self.painted - start))
        return np.array(times)


def rows_for(image):
    window = Window()
    viewer = window.viewer
    viewer.add_image(image, name="CT")
    watch = Stopwatch(window)
    slices = [len(image) // 2 + step for step in (*range(1, 9), *range(7, -1, -1))]
    scroll = np.median(watch.milliseconds(lambda z: viewer.dims.set_current_step(0, z), slices))
    sliders = {
        "Strength": ("Contrast", "strength", np.linspace(0, 0.95, 16)),
        "Classes, 2 to 64": (
            "Cluster",
            "count",
            [2, 3, 5, 6, 8, 12, 16, 24, 32, 40, 48, 56, 63, 64],
        ),
        "Levels, 2 to 256": (
            "Quantise",
            "count",
            [2, 4, 8, 16, 32, 64, 96, 128, 192, 224, 255, 256],
        ),
    }
    for name, (dock, field, values) in sliders.items():
        window.dock(dock).start()
        window.rest()
        move = partial(setattr, getattr(window.docks[dock], field), "value")
        # The best of three for each position leaves out other load, but no slow position.
        times = np.min([watch.milliseconds(move, values) for _ in range(3)], axis=0)
        ratios = (f"{statistic(times) / scroll:.1f}×" for statistic in (np.median, np.max))
        yield (
            "×".join(map(str, image.shape)),
            name,
            f"{scroll:.1f}",
            f"{np.median(times):.1f}",
            *ratios,
        )
    viewer.close()


if __name__ == "__main__":
    depths = [int(word) for word in sys.argv[1:]] or [20, 200, 2000]
    ct = core.head_ct(shape=(200, 512, 512)).image
    rows = [row for n in depths for row in rows_for(ct[np.arange(n) * 200 // n])]
    header = "Volume", "Slider", "Scroll (ms)", "Slider (ms)", "Median ratio", "Worst ratio"
    print(markdown_table(header, rows))
