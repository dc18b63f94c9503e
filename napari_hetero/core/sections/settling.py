"""Decisions about one section that take the rest of the stack to make."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ..arrays import Floats, frozen
from .neighbours import neighbourhood_median
from .tissue import Tissue

COMMON_BACKGROUND = 0.4  # of the sections
ODD_SHAPE = 0.1  # mean distance from the neighbours' quantiles, in spreads
REACH = 5  # sections


def settle(parts: Sequence[tuple[Tissue, Tissue]]) -> Tissue:
    """Join what `describe` said of groups of sections, and choose one account of each.

    A section's background is left out if that is usual in the stack; in doubt, the choice that
    makes it more like its neighbours wins.
    """
    apart, everything = (_join(group) for group in zip(*parts, strict=True))
    side = np.nan_to_num(np.sign((apart.centre - apart.background).sum(1)))
    if abs(side).sum() >= COMMON_BACKGROUND * (everything.count[:, 0] > 0).sum():
        shape, spread = _distances(apart, everything)
        nearer = shape[1] + spread[1] < shape[0] + spread[0]
        keep_in = (side * side.sum() < 0) | ((side == 0) & nearer)
    else:
        # What shows through a tear is background; a saturated patch only looks like one.
        shape, spread = _distances(everything, apart)
        nearer = (shape[0] > ODD_SHAPE) & (shape[1] < shape[0] / 2) & (spread[1] < spread[0])
        saturated = np.isfinite(everything.limits).any((1, 2))
        keep_in = ~nearer | saturated | (apart.count[:, 0] < 0.2 * everything.count[:, 0])
    return _true_limits(_join([apart, everything])[np.arange(len(side)) + len(side) * keep_in])


def _distances(usual: Tissue, other: Tissue) -> tuple[Floats, Floats]:
    """How far both accounts are from the neighbours' usual one, in shape and in spread."""
    shapes, spreads = zip(_shape_and_spread(usual), _shape_and_spread(other), strict=True)
    shape = abs(shapes - neighbourhood_median(shapes[0], REACH)).mean((2, 3))
    return shape, abs(spreads - neighbourhood_median(spreads[0], REACH)).mean(2)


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
