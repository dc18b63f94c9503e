"""The bias field: a smooth gain over the image, as a polynomial in its logarithm."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polygrid3d

from ..arrays import Array, Floats, Region
from ..compiled import kernel
from .grid import Grid

DEGREE = 3
# A field is there if the gain's standard deviation reaches this, and also this many times
# what noise alone would fit.
FAINTEST_FIELD = 0.015
NOISE_MARGIN = 3


@dataclass(frozen=True, eq=False)
class Field:
    """exp of a polynomial over `box`. Away from the mask it is held within the range it has inside."""

    box: Region
    coefficients: Floats
    low: float
    high: float

    def gain(self, region: Region) -> Array:
        """The field on `region` of the 3-D image."""
        axes = [
            _coordinate(np.arange(span.start, span.stop) - side.start, side.stop - side.start)
            for span, side in zip(region, self.box, strict=True)
        ]
        logarithm = np.clip(polygrid3d(*axes, self.coefficients), self.low, self.high)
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

    def log_gain(self, coefficients: Floats) -> Floats:
        return np.asarray(np.einsum("t,tn->n", coefficients, self.terms))

    def improved(self, coefficients: Floats, errors: Floats, weights: Floats) -> Floats:
        """Add the weighted least-squares fit to relative `errors`; the mean log gain stays 0."""
        system = _normal_equations(self.terms, errors, weights)
        step = np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-9)[0]
        moved: Floats = coefficients + step
        moved[0] -= self.log_gain(moved).mean()
        return moved

    def is_real(self, coefficients: Floats, weights: Floats) -> bool:
        """`weights` are the inverse variances of the errors that the field was fitted to."""
        by_chance = np.sqrt(len(self.powers) / max(weights.sum(), 1e-12))
        strength = self.log_gain(coefficients).std()
        return bool(strength > max(FAINTEST_FIELD, NOISE_MARGIN * by_chance))

    def field(self, coefficients: Floats) -> Field:
        cube = np.zeros((DEGREE + 1,) * 3)
        cube[tuple(np.transpose(self.powers))] = coefficients
        seen = self.log_gain(coefficients)
        return Field(self.box, cube, seen.min(), seen.max())


def is_ct(values: Array) -> bool:
    """Whether voxels from all over an image look like Hounsfield units, with or without +1024.

    Other signed images count too: their zero is arbitrary, so no gain can be measured.
    """
    values = values[np.isfinite(values)].astype(float)
    if not values.size:
        return False
    # Noise or resampling takes a background of 0 below zero too, but leaves its peak at 0.
    top = np.quantile(values, 0.99)
    if np.mean(values < -0.2 * max(top, 0)) > 0.005 or np.mean(values < -0.02 * top) > 0.4:
        return True
    around_water = np.abs(values - 1024)
    near = np.count_nonzero(around_water < 524)
    return near > 0.05 * values.size and np.count_nonzero(around_water < 160) > 0.75 * near


def _coordinate(index: Array, length: int) -> Floats:
    return np.clip((2 * index + 1) / length - 1, -1, 1)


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
