"""The bias field: a smooth gain over the image, as a polynomial in its logarithm."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polygrid3d

from ..arrays import Array, Floats, Region
from ..compiled import kernel
from .grid import Grid

DEGREE = 3
WIDEST_LOG_GAIN = 3
# The first guess pairs voxels within cells, this many along the longest side, and trusts the
# pairs that are most alike.
CELLS = 8
ALIKE_SHARE = 0.4
GUESS_ROUNDS = 12
# A field is there if its logarithm has this standard deviation, and if it lowers the misfit by
# this many nats a voxel more than chance would.
FAINTEST_FIELD = 0.015
LEAST_BENEFIT = 0.02


@dataclass(frozen=True, eq=False)
class Field:
    """exp of a polynomial over `box`, held between the logarithms that it has in the mask."""

    box: Region
    coefficients: Floats
    low: float
    high: float

    def gain(self, region: Region) -> Array:
        """The field on `region` of the 3-D image."""
        z, y, x = [
            _coordinate(np.arange(span.start, span.stop) - side.start, side.stop - side.start)
            for span, side in zip(region, self.box, strict=True)
        ]
        logarithm = np.clip(polygrid3d(z, y, x, self.coefficients), self.low, self.high)
        return np.asarray(np.exp(logarithm.astype(np.float32)))


class Basis:
    """The polynomial terms at the sample's voxels."""

    def __init__(self, grid: Grid, places: Array) -> None:
        self.box = grid.box
        # Across a thin slab, a high degree would follow the anatomy from slice to slice.
        extents = (np.array(grid.shape) - 1) * grid.spacing
        degrees = np.round(2 * DEGREE * extents / (extents.max() or 1)).astype(int)
        ranges = (range(min(d, n - 1) + 1) for d, n in zip(degrees, grid.shape, strict=True))
        self.powers = [p for p in itertools.product(*ranges) if sum(p) <= DEGREE]
        z, y, x = (
            np.vander(_coordinate(along, length), DEGREE + 1, increasing=True).T
            for along, length in zip(places, grid.shape, strict=True)
        )
        self.terms = np.array([z[a] * y[b] * x[c] for a, b, c in self.powers])
        # Each voxel is paired with a random other one from its cell.
        side = (extents.max() or 1) / CELLS
        cells = np.ravel_multi_index(
            tuple((places * grid.spacing[:, None] / side).astype(int)), (CELLS + 1,) * 3
        )
        order = np.lexsort((np.random.default_rng(0).random(len(cells)), cells))
        self.pairs = np.array([order[:-1], order[1:]])[:, np.diff(cells[order]) == 0]

    def log_gain(self, coefficients: Floats) -> Floats:
        return np.asarray(np.einsum("t,tn->n", coefficients, self.terms))

    def gain(self, coefficients: Floats) -> Floats:
        return np.exp(np.clip(self.log_gain(coefficients), -WIDEST_LOG_GAIN, WIDEST_LOG_GAIN))

    def first_guess(self, local_means: Floats) -> Floats:
        """A field found without classes, from the ratios of nearby voxels that look alike."""
        first, second = self.pairs[:, (local_means[self.pairs] > 0).all(axis=0)]
        slopes = np.ascontiguousarray(self.terms[:, first] - self.terms[:, second])
        coefficients = np.zeros(len(self.powers))
        for _ in range(GUESS_ROUNDS if len(first) > 10 * len(self.powers) else 0):
            corrected = local_means / self.gain(coefficients)
            a, b = corrected[first], corrected[second]
            alike = max(np.quantile(abs(a - b), ALIKE_SHARE), 1e-6 * np.median(a))
            weights = (np.minimum(a, b) / alike / (1 + ((a - b) / alike) ** 2)) ** 2
            coefficients += self._solve(slopes, np.log(a / b), weights)
        return coefficients

    def fit(self, errors: Floats, weights: Floats) -> Floats:
        """The weighted least-squares fit to relative `errors`, moved to a mean log gain of 0."""
        return self._solve(self.terms, errors, weights)

    def _solve(self, terms: Floats, errors: Floats, weights: Floats) -> Floats:
        system = _normal_equations(terms, errors, weights)
        coefficients = np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-9)[0].astype(float)
        coefficients[0] -= self.log_gain(coefficients).mean()
        return coefficients

    def is_real(self, coefficients: Floats, benefit: float, weights: Floats) -> bool:
        """`benefit` is in nats a voxel, over voxels with these `weights`."""
        by_chance = len(self.powers) * np.sum(weights**2) / np.sum(weights) ** 2
        strength = self.log_gain(coefficients).std()
        return bool(strength > FAINTEST_FIELD and benefit > LEAST_BENEFIT + by_chance)

    def field(self, coefficients: Floats) -> Field:
        cube = np.zeros((DEGREE + 1,) * 3)
        cube[tuple(np.transpose(self.powers))] = coefficients
        seen = np.log(self.gain(coefficients))
        return Field(self.box, cube, seen.min(), seen.max())


def _coordinate(index: Array, length: int) -> Floats:
    return np.asarray(np.clip((2 * index + 1) / length - 1, -1, 1))


@kernel
def _normal_equations(terms: Floats, errors: Floats, weights: Floats) -> Floats:
    """[XᵀWX | XᵀWe], summed in one order. BLAS may choose its order by its thread count."""
    count = len(terms)
    system = np.zeros((count, count + 1))
    row = np.empty(count + 1)
    for n in range(len(errors)):
        if weights[n] > 0:
            for a in range(count):
                row[a] = terms[a, n]
            row[count] = errors[n]
            for a in range(count):
                scaled = weights[n] * row[a]
                for b in range(count + 1):
                    system[a, b] += scaled * row[b]
    return system
