"""What one contrast's intensity says for each class, as a table."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from .classes import Classes

# Rows from a class's intensity to its boundary, and from the outer classes to the table's ends.
STEPS = 64
TAIL_WIDTHS = 4
# Mixtures widen each class by this part of the gap to the next. Between classes that lie far
# apart the boundary then tends to the middle, where a voxel holds half of each.
MIXING = 0.1
# No contrast is surer than this many nats, which keeps float32 sums exact enough.
SUREST = 1e4
# However wide a class is, it stays this many nats behind on another's side of the boundary.
DOUBT = 3.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """`costs` is (row, class) in nats. Its last row is all zero, for a missing value."""

    knots: Floats
    costs: Array

    @classmethod
    def of(cls, classes: Classes, shares: Floats) -> "Evidence":
        """Half the squared distance to each class, along a scale that only ever rises.

        On it, successive classes lie (a − b) / √(σa σb) apart, with their boundary halfway.
        """
        # ISVs come from the most similar neighbour, so they understate the noise by some factor.
        factor = np.exp(np.sum(shares * np.log(classes.widths / classes.isvs)))
        order = np.argsort(classes.means, kind="stable")
        centres, widths = classes.means[order], classes.widths[order]
        sigmas = factor * classes.isvs[order]
        gaps = np.diff(centres)
        below, above = (np.sqrt(np.hypot(s, MIXING * gaps)) for s in (sigmas[:-1], sigmas[1:]))
        knots = np.empty(2 * len(order) + 1)
        knots[1::2] = centres
        knots[2:-1:2] = np.minimum(centres[:-1] + gaps * below / (below + above), centres[1:])
        knots[[0, -1]] = centres[[0, -1]] + TAIL_WIDTHS * sigmas[[0, -1]] * (-1, 1)
        halves = gaps / np.sqrt(sigmas[:-1]) / np.sqrt(sigmas[1:]) / 2
        scale = np.cumsum([0, TAIL_WIDTHS, *np.repeat(halves, 2), TAIL_WIDTHS])
        rows = np.arange((len(knots) - 1) * STEPS + 1) / STEPS
        distances = (np.interp(rows, np.arange(len(knots)), scale)[:, None] - scale[1::2]) ** 2 / 2
        distances -= distances.min(axis=1, keepdims=True)
        # A wide class has voxels even at a narrow one's peak, which its neighbours may win back.
        values = np.interp(rows, np.arange(len(knots)), knots)[:, None]
        normal = ((values - centres) / widths) ** 2 / 2 + np.log(widths)
        normal -= np.take_along_axis(normal, distances.argmin(axis=1)[:, None], axis=1)
        costs = np.zeros((len(rows) + 1, len(order)), np.float32)
        costs[:-1, order] = np.minimum(distances, np.clip(normal, DOUBT, SUREST))
        return cls(knots, costs)

    def rows(self, values: Array) -> Array:
        rows = np.interp(values, self.knots, STEPS * np.arange(len(self.knots)) + 0.5)
        rows[~np.isfinite(values)] = len(self.costs) - 1
        return np.asarray(rows, np.uint16)
