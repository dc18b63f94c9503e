"""Decisions about one section that take the rest of the stack to make."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ..arrays import Array, Floats, frozen
from .neighbours import neighbourhood_median
from .tissue import Tissue

COMMON_BACKGROUND = 0.4  # of the sections
ODD_SHAPE = 0.1  # mean distance from the neighbours' quantiles, in spreads
REACH = 5  # sections


def settle(parts: Sequence[tuple[Tissue, Tissue]]) -> Tissue:
    """Join what `describe` said of groups of sections, and choose one account of each.

    A section's background is left out if most are, unless the other choice makes it much more like
    its neighbours.
    """
    apart, everything = (_join(group) for group in zip(*parts, strict=True))
    side = np.nan_to_num(np.sign((apart.centre - apart.background).sum(1)))
    if abs(side).sum() >= COMMON_BACKGROUND * (everything.count[:, 0] > 0).sum():
        on_wrong_side = side * side.sum() < 0
        keep_in = on_wrong_side | ((side == 0) & _more_alike(everything, apart))
    else:
        keep_in = ~_more_alike(apart, everything)
    return _true_limits(_join([apart, everything])[np.arange(len(side)) + len(side) * keep_in])


def _more_alike(other: Tissue, usual: Tissue) -> Array:
    """Where `other` is nearer than `usual` to the neighbours, in both shape and spread."""
    shapes, spreads = zip(_shape_and_spread(usual), _shape_and_spread(other), strict=True)
    shape = abs(shapes - neighbourhood_median(shapes[0], REACH)).mean((2, 3))
    spread = abs(spreads - neighbourhood_median(spreads[0], REACH)).mean(2)
    better = (shape[0] > ODD_SHAPE) & (shape[1] < shape[0] / 2) & (spread[1] < spread[0])
    return np.asarray(better & (other.count[:, 0] > 0.2 * usual.count[:, 0]))


def _shape_and_spread(tissue: Tissue) -> tuple[Floats, Floats]:
    spread = np.where(tissue.spread > 0, tissue.spread, np.nan)
    shape = (tissue.quantiles[..., 8::16] - tissue.centre[..., None]) / spread[..., None]
    return shape, np.log(spread)


def _true_limits(tissue: Tissue) -> Tissue:
    """A pile-up is saturation only where no section goes further; elsewhere it is even tissue."""
    ends = tissue.quantiles[..., [0, -1]] * [-1, 1]
    furthest = np.where(np.isnan(ends), -np.inf, ends).max(0)
    real = ends >= furthest - 0.02 * furthest.sum(1, keepdims=True).clip(0)
    return _join([replace(tissue, limits=np.where(real, tissue.limits, [-np.inf, np.inf]))])


def _join(group: Sequence[Tissue]) -> Tissue:
    names = [field.name for field in fields(Tissue)]
    return Tissue(*(frozen(np.concatenate([getattr(t, name) for t in group])) for name in names))
