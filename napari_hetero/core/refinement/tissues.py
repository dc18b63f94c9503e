"""The classes, their shares and the bias fields, fitted together on a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Array, Floats
from ..progress import report
from .bias import Basis, Field
from .classes import Classes, Noise, classify
from .grid import Sample
from .purity import owners_of, with_spare_class_reused

ROUNDS = 60
# The fit has settled when nothing moves by more than this many class widths in a round.
SETTLED = 0.002
MOST_REUSES = 6
# While fitting, no gain passes e³ either way.
WIDEST_LOG_GAIN = 3


@dataclass(frozen=True, eq=False)
class Tissues:
    """One `Classes` and one field a contrast. Classes run from dark to bright on the first."""

    contrasts: list[Classes]
    shares: Floats
    fields: list[Field | None]


def fit_tissues(
    sample: Sample,
    start: Array,
    k: int,
    noises: Sequence[Noise],
    basis: Basis,
    biased: list[bool],
    *,
    must_be_real: bool,
) -> Tissues:
    """`start` labels the first contrast's values from 0 to k − 1, with −1 for the missing.

    The `biased` contrasts get a field; with `must_be_real`, only if it beats having none.
    """
    fitted = partial(_Fit, sample, k, noises, basis)
    # While a tissue is still cut in two, a field would grow to make the halves differ.
    fit = plain = fitted(start, [False] * len(biased))
    if any(biased):
        fit = fitted(plain.labels, biased)
        real = [
            c in fit.fields and basis.is_real(fit.fields[c], gain, fit.purity)
            for c, gain in enumerate(plain.misfit() - fit.misfit())
        ]
        if must_be_real and real != biased:
            fit = fitted(fit.labels, real) if any(real) else plain
    order = np.argsort(fit.contrasts[0].means, kind="stable")
    return Tissues(
        [Classes(c.means[order], c.widths[order], c.noise) for c in fit.contrasts],
        fit.shares[order],
        [basis.field(fit.fields[c]) if c in fit.fields else None for c in range(len(noises))],
    )


class _Fit:
    """Alternates between labelling the sample and estimating from its pure voxels, until done."""

    def __init__(
        self,
        sample: Sample,
        k: int,
        noises: Sequence[Noise],
        basis: Basis,
        start: Array,
        biased: list[bool],
    ) -> None:
        self.sample, self.k, self.noises, self.basis = sample, k, noises, basis
        self.values, self.local_means = sample.values.copy(), sample.local_means.copy()
        self.fields = {c: np.zeros(len(basis.powers)) for c, on in enumerate(biased) if on}
        labels = self._settle(start)
        for _ in range(min(k - 1, MOST_REUSES)):
            again = with_spare_class_reused(self.values, labels, sample.closeness, self.contrasts)
            if again is None:
                break
            labels = self._settle(again)
        self.labels = labels

    def misfit(self) -> Floats:
        """For each contrast, the nats that it takes to give a voxel's class and its value in it."""
        widths = np.array([classes.widths for classes in self.contrasts])
        return np.asarray(np.sum(self.shares * np.log(widths / self.shares), axis=1))

    def _settle(self, labels: Array) -> Array:
        self.contrasts = [
            Classes.roughly(values[0], labels[0], self.k, noise)
            for values, noise in zip(self.values, self.noises, strict=True)
        ]
        self.shares = self._shares(labels[0])
        stage = "Fitting the bias field" if self.fields else "Fitting the tissues"
        for done in range(ROUNDS):
            report(stage, done, ROUNDS)
            owners, self.purity = owners_of(labels, self.sample.closeness)
            moved = max(self._improve(c, owners) for c in range(len(self.contrasts)))
            labels = classify(self.values, self.contrasts, self.shares)
            # Noise carries voxels out of a middle class on both sides, but not their local means.
            self.shares = self._shares(classify(self.local_means, self.contrasts, self.shares)[0])
            if done and moved < SETTLED:
                break
        return labels

    def _shares(self, labels: Array) -> Floats:
        return (np.bincount(labels, minlength=self.k) + 1.0) / (len(labels) + self.k)

    def _improve(self, contrast: int, owners: Array) -> float:
        """One step for the contrast's classes and field; returns how far they moved, in widths."""
        old = self.contrasts[contrast]
        new, errors, weights = old.improved(self.values[contrast, 0], owners, self.purity)
        self.contrasts[contrast] = new
        moves = np.hypot(new.means - old.means, new.widths - old.widths)
        if contrast in self.fields:
            step = self.basis.fit(errors, weights)
            moves += self.basis.log_gain(step).std() * abs(new.means)
            self.fields[contrast] += step
            log_gain = self.basis.log_gain(self.fields[contrast])
            factor = np.exp(-np.clip(log_gain, -WIDEST_LOG_GAIN, WIDEST_LOG_GAIN))
            np.multiply(self.sample.values[contrast], factor, out=self.values[contrast])
            np.multiply(self.sample.local_means[contrast], factor, out=self.local_means[contrast])
        return float(np.max(moves / new.widths))
