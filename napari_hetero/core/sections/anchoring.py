"""What the maps do outside the tissue: padding stays, and the background is evened out."""

from typing import Any

import numpy as np

from ..arrays import Floats
from .curves import limits_of
from .tissue import Tissue


def padding_of(tissue: Tissue, dtype: np.dtype[Any]) -> Floats:
    """(sections, channels): the fill to leave as it is, or NaN.

    A constant that differs from section to section is a noiseless background instead. One amid the
    tissue's whole numbers cannot be told from them.
    """
    fill = tissue.fill.copy()
    filled = np.isfinite(fill[:, 0])
    if not filled.any():
        return fill
    kinds, counts = np.unique(fill[filled], axis=0, return_counts=True)
    usual = kinds[counts.argmax()]
    shared = (fill == usual).all(1) & (counts.max() > filled.sum() / 2)
    plain = np.isin(fill, [0, *limits_of(dtype)]).all(1)
    fill[~(shared | plain)] = np.nan
    if counts.max() > len(fill) / 2:
        fill[~filled] = usual
    if dtype.kind != "f":
        fill[(fill > tissue.quantiles[..., 0] + 0.5) & (fill < tissue.quantiles[..., -1] - 0.5)] = (
            np.nan
        )
    return fill
