"""The classes, their shares and the bias fields, fitted together on a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..maps import LabelMap
from ..progress import report
from .bias import Basis, Field
from .classes import Classes, Noise, classify
from .grid import Sample
from .purity import owners_of
from .spares import with_spare_class_reused, with_tail_class_moved

# The first stages only have to come near; the last decides the result.
EARLY_ROUNDS = 15
LAST_ROUNDS = 60
# A stage ends sooner when nothing moves by more than this many class widths in a round.
SETTLED = 0.002
MOST_REUSES = 6


@dataclass(frozen=True, eq=False)
class Tissues:
    """One `Classes` and one field a contrast. Classes run from dark to bright on the first."""

    contrasts: list[Classes]
    shares: Floats
    fields: list[Field | None]


def fit_tissues(
    sample: Sample,
    start: LabelMap,
    noises: Sequence[Noise],
    basis: Basis,
    biased: list[int],
    *,
    must_be_real: bool,
) -> Tissues:
    """The `biased` contrasts get a field; with `must_be_real`, only if it beats having none."""
    fit = _Fit(sample, start, noises, basis, biased).run()
    if must_be_real and biased:
        plain = _Fit(sample, start, noises, basis, []).run()
        benefits = plain.misfit() - fit.misfit()
        real = [c for c in biased if basis.is_real(fit.fields[c], benefits[c], fit.purity)]
        if real != biased:
            fit = _Fit(sample, start, noises, basis, real).run() if real else plain
    order = np.argsort(fit.contrasts[0].means, kind="stable")
    return Tissues(
        [Classes(c.means[order], c.widths[order], c.noise) for c in fit.contrasts],
        fit.shares[order],
        [basis.field(fit.fields[c]) if c in fit.fields else None for c in range(len(noises))],
    )


class _Fit:
    """Alternates between labelling the sample and estimating from its pure voxels."""

    def __init__(
        self,
        sample: Sample,
        start: LabelMap,
        noises: Sequence[Noise],
        basis: Basis,
        biased: list[int],
    ) -> None:
        self.sample, self.k, self.noises, self.basis = sample, start.count, noises, basis
        self.values, self.local_means = sample.values.copy(), sample.local_means.copy()
        self.fields: dict[int, Floats] = {}
        for contrast in biased:
            self._set_field(contrast, basis.first_guess(sample.local_means[contrast, 0]))
        first = self.values[0]
        self._restart(np.where(np.isnan(first), -1, start.label_of(first) - 1).astype(np.int8))

    def run(self) -> "_Fit":
        """Free the classes, then the fields, then the shares.

        Sooner, a field would grow to make the halves of a cut tissue differ, and the shares
        would let one class swallow another that the field still blurs into it.
        """
        self._settle(EARLY_ROUNDS, "Finding the tissues")
        for _ in range(min(self.k - 1, MOST_REUSES)):
            closeness = self.sample.closeness
            labels = with_spare_class_reused(self.values, self.labels, closeness, self.contrasts)
            if labels is None:
                break
            self._restart(labels)
            self._settle(EARLY_ROUNDS, "Finding the tissues")
        if self.fields:
            self._settle(EARLY_ROUNDS, "Fitting the bias field", fields=True)
        self._settle(LAST_ROUNDS, "Fitting the tissues", fields=True, shares=True)
        labels = with_tail_class_moved(
            self.values[0], self.local_means[0, 0], self.labels, self.contrasts[0]
        )
        if labels is not None:
            self._restart(labels)
            self._count(labels[0])
            self._settle(LAST_ROUNDS, "Fitting the tissues", fields=True, shares=True)
        return self

    def misfit(self) -> Floats:
        """For each contrast, the nats that it takes to give a voxel's class and its value in it."""
        widths = np.array([classes.widths for classes in self.contrasts])
        return np.asarray(np.sum(self.shares * np.log(widths / self.shares), axis=1))

    def _count(self, labels: Array) -> None:
        self.shares = (np.bincount(labels, minlength=self.k) + 1) / (len(labels) + self.k)

    def _restart(self, labels: Array) -> None:
        self.labels, self.shares = labels, np.full(self.k, 1 / self.k)
        self.contrasts = [
            Classes.roughly(values[0], labels[0], self.k, noise)
            for values, noise in zip(self.values, self.noises, strict=True)
        ]

    def _settle(self, rounds: int, stage: str, fields: bool = False, shares: bool = False) -> None:
        for done in range(rounds):
            report(stage, done, rounds)
            owners, self.purity = owners_of(self.labels, self.sample.closeness)
            moved = max(self._improve(c, owners, fields) for c in range(len(self.contrasts)))
            if shares:
                # Noise carries voxels out of a middle class on both sides, but not local means.
                self._count(classify(self.local_means, self.contrasts, self.shares)[0])
            self.labels = classify(self.values, self.contrasts, self.shares)
            if done and moved < SETTLED:
                break

    def _improve(self, contrast: int, owners: Array, with_field: bool) -> float:
        """One step for the contrast's classes and field; returns how far they moved, in widths."""
        old = self.contrasts[contrast]
        new, errors, weights = old.improved(self.values[contrast, 0], owners, self.purity)
        self.contrasts[contrast] = new
        moves = np.hypot(new.means - old.means, new.widths - old.widths)
        if with_field and contrast in self.fields:
            step = self.basis.fit(errors, weights)
            moves += self.basis.log_gain(step).std() * abs(new.means)
            self._set_field(contrast, self.fields[contrast] + step)
        return float(np.max(moves / new.widths))

    def _set_field(self, contrast: int, coefficients: Floats) -> None:
        self.fields[contrast] = coefficients
        factor = 1 / self.basis.gain(coefficients)
        np.multiply(self.sample.values[contrast], factor, out=self.values[contrast])
        np.multiply(self.sample.local_means[contrast], factor, out=self.local_means[contrast])
