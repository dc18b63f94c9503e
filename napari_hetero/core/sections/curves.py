"""The intensity map of every section and channel, as a rising broken line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Floats, frozen


@dataclass(frozen=True, eq=False)
class Curves:
    """Lines through (`knots`, `values`), each (sections, channels, knots), continued at the ends.

    Pixels equal to `padding` (sections, channels; NaN for none) stay as they are.
    """

    knots: Floats
    values: Floats
    padding: Floats

    def __post_init__(self) -> None:
        for name in ("knots", "values", "padding"):
            object.__setattr__(self, name, frozen(getattr(self, name), float))

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        """The slope and intercept between each knot and the next; exactly 1 and 0 if unchanged."""
        slopes = np.diff(self.values) / np.diff(self.knots)
        return slopes, self.values[..., :-1] - slopes * self.knots[..., :-1]

    @property
    def unpadded(self) -> "Curves":
        """The same lines, with no exception for padding."""
        return Curves(self.knots, self.values, np.full_like(self.padding, np.nan))

    @cached_property
    def of_bytes(self) -> Floats:
        """(sections, channels, 256): what each uint8 value becomes."""
        return self(np.broadcast_to(np.arange(256.0), (*self.padding.shape, 256)))

    def __call__(self, points: Floats) -> Floats:
        """Map `points` (sections, channels, any number)."""
        segment = np.zeros(points.shape, np.intp)
        for knot in range(1, self.knots.shape[-1] - 1):
            segment += points >= self.knots[..., knot, None]
        slope, intercept = (np.take_along_axis(line, segment, -1) for line in self.lines)
        return np.where(points == self.padding[..., None], points, slope * points + intercept)

    def replace(self, where: Any, other: "Curves") -> "Curves":
        """These curves, with `other` in place of those at the index `where`."""
        tables = [self.knots.copy(), self.values.copy(), self.padding.copy()]
        for table, source in zip(tables, (other.knots, other.values, other.padding), strict=True):
            table[where] = source
        return Curves(*tables)


def unchanged(shape: tuple[int, ...], knots: int) -> Curves:
    """Curves that change nothing, for (sections, channels) of `shape`."""
    line = np.broadcast_to(np.arange(knots, dtype=float), (*shape, knots))
    return Curves(line, line, np.full(shape, np.nan))


def limits_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The least and greatest float64 that `dtype` can hold."""
    if dtype.kind == "f":
        return -np.inf, np.inf
    if dtype.kind == "b":
        return 0.0, 1.0
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return float(low), float(high) if float(high) <= high else float(np.nextafter(float(high), 0))


def clips(values: Floats, dtype: np.dtype[Any]) -> Array:
    """Where `values`, once rounded, do not fit in `dtype`."""
    low, high = limits_of(dtype)
    return np.asarray((np.rint(values) < low) | (np.rint(values) > high))
