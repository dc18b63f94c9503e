"""A model as pictures: the ISD matrix, σ over the histogram, and one intensity's ISD."""

import numpy as np

from .. import core
from ..core.arrays import Floats
from ..plugin.descriptions import readable
from .plots import (
    BLUE,
    GREY,
    ORANGE,
    HeatMap,
    Plot,
    logarithm,
    per_usual_bin,
    steps,
    usual_range,
)


def _reach(model: core.Model) -> float:
    """The largest difference worth showing."""
    return float(
        3 * np.quantile(model.sigma, 0.9, weights=model.counts**0.5, method="inverted_cdf")
    )


class IsdMatrix(HeatMap):
    def __init__(self) -> None:
        super().__init__(
            "ISD matrix",
            "Intensity",
            "Difference",
            "Each column is one intensity's ISD: how far its voxels lie from their most similar "
            "neighbours. Brighter is commoner. Click to see a column below.",
        )

    def draw(self, model: core.Model) -> None:
        span, reach = usual_range(model), _reach(model)
        rows = model.bin_of(np.linspace(*span, 600))
        columns = np.searchsorted(model.difference_edges[1:-1], np.linspace(-reach, reach, 161))
        density: Floats = model.isd[rows] / np.diff(model.difference_edges)
        density /= density.max(axis=1, keepdims=True).clip(1e-300)
        self.fill(density[:, columns], span, (-reach, reach), top=1)


class SigmaPlot(Plot):
    def __init__(self) -> None:
        super().__init__(
            "ISVs", "Intensity", "σ", "The spread σ of each intensity, over the log histogram."
        )
        self._histogram = self.area(GREY, "Voxels (log)")
        self._sigma = self.line(ORANGE, "σ", width=2, connect="finite")
        self.place = self.marker()
        self.empty()

    def draw(self, model: core.Model) -> None:
        top = _reach(model) / 1.5
        heights = logarithm(per_usual_bin(model.edges, model.counts))
        self._histogram.setData(*steps(model.edges, heights * 0.95 * top / heights.max(initial=1)))
        self._sigma.setData(
            model.centres, np.where(model.counts, model.sigma, np.nan), connect="finite"
        )
        self.frame(usual_range(model), (0, top))
        self.place.show()

    def empty(self) -> None:
        self._histogram.clear()
        self._sigma.clear()
        self.place.hide()


class IsdPlot(Plot):
    _X_LABEL = "Difference from the most similar neighbour"

    def __init__(self) -> None:
        super().__init__(
            "One ISD", self._X_LABEL, "Density", "The ISD of the intensity under the cursor."
        )
        self._density = self.area(BLUE)

    def draw(self, model: core.Model, intensity: float) -> None:
        index, edges = int(model.bin_of(intensity)), model.difference_edges
        density = model.isd[index] / np.diff(edges) / max(model.isd[index].sum(), 1)
        self._density.setData(*steps(edges, density))
        # Steps of two keep the axis still while the cursor wanders over one tissue.
        reach = 2.0 ** np.ceil(np.log2(max(4 * model.sigma[index], 4 * model.unit)))
        self.frame((-reach, reach), (0, 1.05 * density.max() or 1))
        known = model.counts[index] and model.edges[0] <= intensity <= model.edges[-1]
        self._density.setVisible(bool(known))
        found = f"σ = {model.sigma[index]:.3g}" if known else "not in the mask"
        self.label_axis(
            "bottom", f"Difference from the neighbour at {readable(intensity)} ({found})"
        )

    def empty(self) -> None:
        self._density.clear()
        self.label_axis("bottom", self._X_LABEL)
