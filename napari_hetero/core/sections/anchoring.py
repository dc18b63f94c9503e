"""What the maps do outside the tissue: padding stays, and the background is evened out."""

from typing import Any

import numpy as np

from ..arrays import Floats
from .curves import Curves, limits_of
from .neighbours import neighbourhood_median
from .tissue import POINTS, Tissue

PLATEAU = 0.1  # of the way from the background to the tissue's centre
RAMP_SLOPES = (0.25, 4.0)  # times the tissue's gain
BACKGROUND_REACH = 8  # sections


def padding_of(tissue: Tissue, dtype: np.dtype[Any]) -> Floats:
    """(sections, channels): the fill to leave as it is, or NaN.

    A constant that differs from section to section is no padding, nor is a background that some
    sections clip. One amid the tissue's whole numbers cannot be told from them.
    """
    fill = tissue.fill.copy()
    filled = np.isfinite(fill[:, 0])
    if not filled.any():
        return fill
    kinds, counts = np.unique(fill[filled], axis=0, return_counts=True)
    usual, everywhere = kinds[counts.argmax()], counts.max() > len(fill) / 2
    shared = (fill == usual).all(1) & (counts.max() > filled.sum() / 2)
    plain = np.isin(fill, [0, *limits_of(dtype)]).all(1)
    clipped = (fill == tissue.background).all(1) & (not everywhere)
    fill[~(shared | plain) | clipped] = np.nan
    if everywhere:
        fill[~filled] = usual
    if dtype.kind != "f":
        fill[(fill > tissue.quantiles[..., 0] + 0.5) & (fill < tissue.quantiles[..., -1] - 0.5)] = (
            np.nan
        )
    return fill


def anchor(curves: Curves, tissue: Tissue, reference: int | None, keep_slow: bool) -> Curves:
    """Bend each map between the tissue and the background, so that the backgrounds agree too.

    Stain changes the tissue but not the glass, which the tissue's own map would tint.
    """
    level = tissue.background[..., None]
    if np.isfinite(level).all(1).sum() < 2:
        return curves
    goal, shares_change = _background_goal(level, curves.unpadded(level), reference, keep_slow)
    return bend(curves, tissue, goal, scale_noise=shares_change)


def bend(curves: Curves, tissue: Tissue, goal: Floats, *, scale_noise: bool) -> Curves:
    """Take each background to its `goal` (sections, channels, 1), with a ramp to the tissue."""
    level, on_tissue = tissue.background[..., None], curves.unpadded
    centre, spread = tissue.centre[..., None], tissue.spread[..., None]
    gain = (on_tissue(centre + spread) - on_tissue(centre - spread)) / (2 * spread)
    slope = gain if scale_noise else np.ones_like(gain)
    side = np.where(level > centre, -1, 1)
    plateau = level + PLATEAU * (centre - level)
    plateau_goal = goal + slope * (plateau - level)

    # The ramp ends at the first tissue quantile that it can reach with a moderate slope.
    ends = np.where(side > 0, tissue.quantiles, tissue.quantiles[..., ::-1])[..., : POINTS // 2 : 2]
    run, rise = side * (ends - plateau), side * (on_tissue(ends) - plateau_goal) / gain
    fits = (run > 0) & (rise > RAMP_SLOPES[0] * run) & (rise < RAMP_SLOPES[1] * run)
    end = np.take_along_axis(ends, fits.argmax(-1)[..., None], -1)
    bent = fits.any(-1, keepdims=True) & (abs(level - centre) > 0.01 * spread)

    # Any knots serve a map that is not bent; these miss those that a curved map has already.
    corners = np.concatenate([level, plateau, end, end + side * spread], -1)
    corners = np.where(bent, corners, centre + spread * np.array([-1.1, -0.1, 0.1, 1.1]))
    curved = curves.knots.shape[-1] > 2
    knots = np.sort(np.concatenate([corners, curves.knots], -1) if curved else corners)
    progress = (knots - plateau) / np.where(bent, end - plateau, 1)
    ramp = plateau_goal + progress * (on_tissue(end) - plateau_goal)
    outside = np.where(progress < 0, goal + slope * (knots - level), ramp)
    return Curves(knots, np.where(bent & (progress < 1), outside, on_tissue(knots)), curves.padding)


def _background_goal(
    level: Floats, mapped: Floats, reference: int | None, keep_slow: bool
) -> tuple[Floats, bool]:
    """The level that each background should have, and whether the tissue's maps steady it."""
    known = np.asarray(np.isfinite(level).all((1, 2)))
    unrest = [abs(rows[known] - np.median(rows[known], 0)).mean() for rows in (mapped, level)]
    shares_change = bool(unrest[0] < unrest[1])
    steadier = (mapped if shares_change else level)[known]
    goal = np.full_like(level, np.nan)
    goal[known] = (
        neighbourhood_median(steadier, BACKGROUND_REACH) if keep_slow else np.median(steadier, 0)
    )
    if reference is not None and known[reference]:
        goal += level[reference] - goal[reference]
    return goal, shares_change
