"""Each class's pure intensity, width and share, and the bias fields, fitted on a sample.

A voxel on a border is a mixture, and would drag its class towards the next. So a voxel speaks for
a class as far as its neighbours lie in that class. Its own value plays no part in that choice,
which keeps the noise unselected and the estimates unbiased.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..compiled import kernel
from ..progress import report
from .bias import Basis, Field
from .grid import Sample

Noise = Callable[[Floats], Floats]

ROUNDS = 60
# The fit has settled when nothing moves by more than this many class widths in a round.
SETTLED = 0.002
# Each neighbour from another class divides a voxel's weight by e².
IMPURITY_COST = 2.0
# Class intensities follow Student's t, so vessels and lesions pull little.
DEGREES_OF_FREEDOM = 4
# Class sizes move a boundary by at most this part of the gap, so none swallows its neighbour.
LARGEST_SHIFT = 0.25
# Classes whose pure voxels are less than this many widths apart are one tissue cut in two.
TWIN_DISTANCE = 1.0


@dataclass(frozen=True, eq=False)
class Tissues:
    """`means` and `widths` are (contrast, class), dark to bright on the first contrast."""

    means: Floats
    widths: Floats
    shares: Floats
    fields: list[Field | None]


def fit_tissues(
    sample: Sample,
    start: Array,
    k: int,
    noises: Sequence[Noise],
    basis: Basis,
    biased: Sequence[bool],
    *,
    must_be_real: bool,
) -> Tissues:
    """`start` is a class from 0 to k − 1 for each of the first contrast's values; −1 if missing.

    The `biased` contrasts get a field. With `must_be_real`, one that is too faint is dropped.
    """
    fit = _Fit(sample, start, k, noises, basis, biased)
    fit.settle()
    for _ in range(k - 1):
        if not fit.reassign_twin():
            break
        fit.settle()
    faint = [c for c, w in fit.precisions.items() if not basis.is_real(fit.fields[c], w)]
    if must_be_real and faint:
        for contrast in faint:
            del fit.fields[contrast]
            fit.values[contrast] = sample.values[contrast]
        fit.settle()
    order = np.argsort(fit.means[0], kind="stable")
    fields = [basis.field(fit.fields[c]) if c in fit.fields else None for c in range(len(noises))]
    return Tissues(fit.means[:, order], fit.widths[:, order], fit.shares[order], fields)


class _Fit:
    """Alternates between classifying the sample and estimating from its pure voxels."""

    def __init__(
        self,
        sample: Sample,
        start: Array,
        k: int,
        noises: Sequence[Noise],
        basis: Basis,
        biased: Sequence[bool],
    ) -> None:
        self.sample, self.k, self.noises, self.basis = sample, k, noises, basis
        self.values = sample.values.copy()
        self.fields = {c: np.zeros(len(basis.powers)) for c, on in enumerate(biased) if on}
        self.precisions: dict[int, Floats] = {}
        self.means, self.widths = np.zeros((2, len(noises), k))
        self._restart(start)

    def settle(self) -> None:
        for done in range(ROUNDS):
            report("Fitting the tissues", done, ROUNDS)
            before = self.means.copy()
            moved = max(self._estimate(contrast) for contrast in range(len(self.values)))
            self._take(_classify(self.values, *self._boundaries()))
            if done and max(moved, np.max(abs(self.means - before) / self.widths)) < SETTLED:
                break

    def reassign_twin(self) -> bool:
        """Join two classes that are one tissue, and cut the most mixed class in two instead."""
        gaps = self.means[:, :, None] - self.means[:, None, :]
        distances = (gaps**2 / (self.widths[:, :, None] * self.widths[:, None, :])).sum(axis=0)
        distances[np.tril_indices(self.k)] = np.inf
        kept, spare = np.unravel_index(distances.argmin(), distances.shape)
        if distances[kept, spare] > TWIN_DISTANCE**2:
            kept, spare = self.shares.argmax(), self.shares.argmin()
            if (self.classes[0] == spare).any():
                return False
        classes = np.where(self.classes == spare, kept, self.classes).astype(np.int8)
        owners, purity = _owners(classes, self.sample.closeness)
        best, split = 0.0, None
        for values, noise in zip(self.values, self.noises, strict=True):
            for owner in range(self.k):
                own = (owners == owner) & np.isfinite(values).all(axis=0)
                gain, threshold = _best_cut(values[:, own], purity[own], noise)
                if gain > best:
                    best, split = gain, (classes == owner) & (values > threshold)
        if split is None:
            return False
        classes[split] = spare
        self._restart(classes)
        return True

    def _take(self, classes: Array) -> None:
        self.classes = classes
        self.owners, self.purity = _owners(classes, self.sample.closeness)
        counts = np.bincount(classes[0], minlength=self.k) + 1
        self.shares = counts / counts.sum()

    def _restart(self, classes: Array) -> None:
        self._take(classes)
        for contrast, values in enumerate(self.values[:, 0]):
            known = np.isfinite(values)
            for label in range(self.k):
                own = known & (classes[0] == label)
                low, middle, high = np.quantile(
                    values[own if own.any() else known], (0.2, 0.5, 0.8)
                )
                self.means[contrast, label], self.widths[contrast, label] = middle, high - low
            self._floor_widths(contrast)

    def _floor_widths(self, contrast: int) -> None:
        """No class is narrower than the difference between its most similar neighbours."""
        widths = self.widths[contrast]
        np.maximum(widths, self.noises[contrast](self.means[contrast]), out=widths)

    def _estimate(self, contrast: int) -> float:
        """One EM step for the contrast's classes and field; returns how far the field moved."""
        means, widths = self.means[contrast], self.widths[contrast]
        errors, weights, sums = _moments(
            self.values[contrast, 0], self.owners, self.purity, means, widths
        )
        used = sums[0] > 0
        shift = sums[2, used] / sums[1, used]
        means[used] += shift * widths[used]
        widths[used] *= np.sqrt(np.maximum(sums[3, used] / sums[1, used] - shift**2, 0))
        self._floor_widths(contrast)
        if contrast not in self.fields:
            return 0.0
        before = self.basis.log_gain(self.fields[contrast])
        self.fields[contrast] = self.basis.improved(self.fields[contrast], errors, weights)
        self.precisions[contrast] = weights
        after = self.basis.log_gain(self.fields[contrast])
        self.values[contrast] = self.sample.values[contrast] * np.exp(-np.clip(after, -3, 3))
        return float(np.std(after - before) * np.max(abs(means) / widths))

    def _boundaries(self) -> tuple[Floats, Floats, Floats]:
        """Bayes' rule for each pair of classes, with the variance of the tighter one for both."""
        own = self.classes[0]
        squares = np.nan_to_num(self.values[:, 0] - self.means[:, own]) ** 2
        totals = np.array([np.bincount(own, row, self.k) for row in squares])
        variances = np.maximum(totals / (self.shares * len(own)), self.widths**2)
        gaps = self.means[:, None, :] - self.means[:, :, None]
        slopes = gaps / np.minimum(variances[:, None, :], variances[:, :, None])
        limit = LARGEST_SHIFT * (slopes * gaps).sum(axis=0)
        odds = np.clip(np.log(self.shares[:, None] / self.shares), -limit, limit)
        return self.means[:, :, None] + gaps / 2, slopes, odds


def _best_cut(values: Floats, purity: Floats, noise: Noise) -> tuple[float, float]:
    """The threshold on the neighbours' mean that explains most of the voxels' own values.

    Returns what it explains, in units of noise, and the threshold. Cutting noise explains nothing.
    """
    if values.shape[1] < 2 or len(values) < 2:
        return 0.0, 0.0
    around = values[1:].mean(axis=0)
    order = np.argsort(around, kind="stable")
    centre = np.average(values[0], weights=purity)
    below = np.cumsum(purity[order])[:-1]
    above = np.cumsum(purity[order][::-1])[-2::-1]
    excess = np.cumsum((purity * (values[0] - centre))[order])[:-1]
    explained = excess**2 * (1 / below + 1 / above) * (np.diff(around[order]) > 0)
    cut = explained.argmax()
    scale = noise(np.array([centre]))[0]
    return float(explained[cut] / scale**2), float(around[order[cut : cut + 2]].mean())


@kernel
def _classify(values: Floats, middles: Floats, slopes: Floats, odds: Floats) -> Array:
    """Each class in turn challenges the best so far. Missing contrasts abstain."""
    contrasts, around, count = values.shape
    classes = np.empty((around, count), np.int8)
    for place in range(around):
        for n in range(count):
            best = 0
            for rival in range(1, len(odds)):
                evidence = 0.0
                for c in range(contrasts):
                    value = values[c, place, n]
                    if value == value:
                        evidence += (value - middles[c, best, rival]) * slopes[c, best, rival]
                best = rival if evidence > odds[best, rival] else best
            classes[place, n] = best if values[0, place, n] == values[0, place, n] else -1
    return classes


@kernel
def _owners(classes: Array, closeness: Floats) -> tuple[Array, Floats]:
    """The commonest class among each voxel's neighbours, and the voxel's weight in it."""
    owners, purity = classes[0].copy(), np.empty(classes.shape[1])
    total = closeness.sum()
    for n in range(len(owners)):
        most = 0.0
        for a in range(len(closeness)):
            label, votes = classes[1 + a, n], 0.0
            for b in range(len(closeness)):
                votes += closeness[b] * (classes[1 + b, n] == label)
            if label >= 0 and votes > most:
                owners[n], most = label, votes
            if 2 * most > total:
                break
        purity[n] = np.exp(IMPURITY_COST * (most - total))
    return owners, purity


@kernel
def _moments(
    values: Floats, owners: Array, purity: Floats, means: Floats, widths: Floats
) -> tuple[Floats, Floats, Floats]:
    errors, weights = np.zeros(len(values)), np.zeros(len(values))
    sums = np.zeros((4, len(means)))
    for n in range(len(values)):
        label = owners[n]
        mean, width = means[label], widths[label]
        score = (values[n] - mean) / width
        if score == score:
            pull = purity[n] * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + score**2)
            sums[0, label] += purity[n]
            sums[1, label] += pull
            sums[2, label] += pull * score
            sums[3, label] += pull * score**2
            if mean > 0:
                errors[n], weights[n] = values[n] / mean - 1, pull * (mean / width) ** 2
    return errors, weights, sums
