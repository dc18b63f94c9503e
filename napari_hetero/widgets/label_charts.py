"""The inspector's charts: labels along the slices, and a method's cost against its count."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Array, Floats
from .plots import BLUE, GREEN, ORANGE, PINK, HeatMap, Plot

_ROWS = 100
_MOST_DECADES = 5


class SharesChart(HeatMap):
    def __init__(self) -> None:
        super().__init__(
            "Labels by slice",
            "Slice",
            "Share (%)",
            "Each label's share of the masked voxels in every slice. Click to go to a slice.",
        )

    def draw(self, per_slice: Array, colours: Floats, axis_name: str) -> None:
        """`per_slice` and `colours` are indexed by label, from 0."""
        counts = per_slice[1:]
        totals, slices = counts.sum(0), counts.shape[1]
        # A pixel's label is one more than the number of labels that end below it.
        tops = np.rint(np.cumsum(counts[:-1], axis=0) * _ROWS / totals.clip(1)).astype(int)
        cells = (np.arange(slices) * (_ROWS + 1) + tops).ravel()
        ended = np.bincount(cells, minlength=slices * (_ROWS + 1)).reshape(slices, -1)
        labels = (ended.cumsum(1)[:, :_ROWS] + 1) * (totals > 0)[:, None]
        self.image.setLookupTable(None)
        pixels = np.rint(255 * colours).astype(np.uint8)[labels]
        self.fill(pixels, (-0.5, slices - 0.5), (0, 100), top=255)
        self.label_axis("bottom", f"Slice along {axis_name}")


class CostChart(Plot):
    """One curve a method, from a count of 2 upwards, on a log axis."""

    def __init__(self, title: str, x_label: str, y_label: str, methods: Mapping[str, str]) -> None:
        super().__init__(title, x_label, y_label, f"{title}. Click to choose a count.")
        colours = zip(methods.items(), (ORANGE, BLUE, GREEN, PINK), strict=False)
        self._curves = {key: self.line(colour, name, width=2) for (key, name), colour in colours}
        self.place = self.marker()

    def draw(self, costs: Mapping[str, Floats]) -> None:
        logs = {key: np.log10(values[values > 0]) for key, values in costs.items()}
        for key, curve in self._curves.items():
            values = logs.get(key, np.zeros(0))
            curve.setData(np.arange(len(values)) + 2, values)
        every = np.concatenate([np.zeros(0), *logs.values()])
        self.place.setVisible(bool(len(every)))
        if len(every):
            high = every.max() + 0.1
            # The error plunges to nothing as the count nears the number of grey levels.
            low = max(np.floor(every.min()), high - _MOST_DECADES)
            self.frame((1, 2 + max(map(len, logs.values()))), (low, high))
            self.decades("left", low, high)
