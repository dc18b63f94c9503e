"""The classes of one contrast, and where the boundaries between them lie."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats
from ..compiled import kernel

Noise = Callable[[Floats], Floats]

# Class intensities follow Student's t, so vessels and lesions pull little.
DEGREES_OF_FREEDOM = 4
# A class keeps what lies within this many of its widths, as far as the middle of the gap.
REACH = 4
# Pure voxels are tighter than their class as a whole, whose mixtures multiply its variance by this.
MIXED_VARIANCE = 3
# Class sizes move a boundary by at most this part of the gap, so none swallows its neighbour.
LARGEST_SHIFT = 0.25


@dataclass(frozen=True, eq=False)
class Classes:
    """The centre and width of each class's pure voxels, and the contrast's ISVs."""

    means: Floats
    widths: Floats
    noise: Noise

    @classmethod
    def floored(cls, means: Floats, widths: Floats, noise: Noise) -> "Classes":
        """No class is narrower than the difference between its most similar neighbours."""
        return cls(means, np.maximum(widths, noise(means)), noise)

    @classmethod
    def roughly(cls, values: Floats, labels: Array, k: int, noise: Noise) -> "Classes":
        """A broad first guess from all of each label's voxels."""
        known = np.isfinite(values)
        groups = (known & (labels == label) for label in range(k))
        low, middle, high = np.transpose(
            [np.quantile(values[own if own.any() else known], (0.2, 0.5, 0.8)) for own in groups]
        )
        return cls.floored(middle, high - low, noise)

    @cached_property
    def isvs(self) -> Floats:
        return self.noise(self.means)

    def improved(
        self, values: Floats, owners: Array, purity: Floats
    ) -> tuple["Classes", Floats, Floats]:
        """One EM step. Also each voxel's relative error and its weight, for the bias field."""
        sums, errors, weights = _moments(values, owners, purity, self.means, self.widths)
        empty = sums[:, 0] == 0
        sums[empty] = 1, 0, 1
        shift, square = sums[:, 1] / sums[:, 0], sums[:, 2] / sums[:, 0]
        widths = self.widths * np.sqrt(np.maximum(square - shift**2, 0))
        return self.floored(self.means + shift * self.widths, widths, self.noise), errors, weights

    def pairs(self) -> tuple[Floats, Floats, Floats]:
        """For every two classes (a, b): their boundary, the log odds' slope there, and b − a.

        Overlapping classes meet in the middle. Distant ones meet where their ISV distances are
        equal, so that a wide class such as bone is not pushed out into its own tail.
        """
        gaps = self.means - self.means[:, None]
        length, roots, reach = abs(gaps), np.sqrt(self.isvs), REACH * self.widths
        by_isv = length * roots[:, None] / (roots[:, None] + roots)
        near, far = np.minimum(by_isv, length - reach), np.maximum(by_isv, reach[:, None])
        boundaries = self.means[:, None] + np.sign(gaps) * np.clip(length / 2, near, far)
        tighter = np.minimum(self.widths, self.widths[:, None])
        return boundaries, gaps / tighter / (MIXED_VARIANCE * tighter), gaps


def classify(values: Floats, contrasts: list[Classes], shares: Floats) -> Array:
    """Bayes' rule on (contrast, place, voxel) `values`; −1 where the first contrast is missing."""
    boundaries, slopes, gaps = map(np.array, zip(*(c.pairs() for c in contrasts), strict=True))
    limit = LARGEST_SHIFT * (slopes * gaps).sum(axis=0)
    odds = np.clip(np.log(shares[:, None] / shares), -limit, limit)
    return _tournament(values, boundaries, slopes, odds)


@kernel
def _tournament(values: Floats, boundaries: Floats, slopes: Floats, odds: Floats) -> Array:
    """Each class in turn challenges the best so far. Missing contrasts abstain."""
    contrasts, places, count = values.shape
    labels = np.zeros((places, count), np.int8)
    evidence = np.empty(count)
    for place in range(places):
        best = labels[place]
        for rival in range(1, len(odds)):
            for n in range(count):
                evidence[n] = -odds[best[n], rival]
            for c in range(contrasts):
                row, boundary, slope = (
                    values[c, place],
                    boundaries[c, :, rival],
                    slopes[c, :, rival],
                )
                for n in range(count):
                    vote = (row[n] - boundary[best[n]]) * slope[best[n]]
                    evidence[n] += vote if vote == vote else 0.0
            for n in range(count):
                best[n] = rival if evidence[n] > 0 else best[n]
        for n in range(count):
            best[n] = -1 if np.isnan(values[0, place, n]) else best[n]
    return labels


@kernel
def _moments(
    values: Floats, owners: Array, purity: Floats, means: Floats, widths: Floats
) -> tuple[Floats, Floats, Floats]:
    sums = np.zeros((len(means), 3))
    errors, weights = np.zeros(len(values)), np.zeros(len(values))
    for n in range(len(values)):
        label = owners[n]
        mean, width = means[label], widths[label]
        score = (values[n] - mean) / width
        if abs(score) < 1e100:
            pull = purity[n] / (DEGREES_OF_FREEDOM + score**2)
            sums[label, 0] += pull
            sums[label, 1] += pull * score
            sums[label, 2] += pull * score**2
            if mean > 0:
                errors[n], weights[n] = values[n] / mean - 1, pull * (mean / width) ** 2
    return sums, errors, weights
