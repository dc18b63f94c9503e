"""Contrast redistribution (eq. 4 of Joris et al., 2018), and the curves to compare it with."""

import numpy as np

from .arrays import Floats
from .errors import InputError
from .maps import Curve
from .model import Model
from .parameters import CT_WINDOWS, CURVE, STRENGTH, TRIM


def contrast(
    model: Model,
    strength: float = STRENGTH.default,
    *,
    trim: float = TRIM.default,
    curve: str = CURVE.default,
) -> Curve:
    """A rising curve that gives each intensity output range in proportion to 1/σ.

    The output spans the learned range, and values beyond it, such as padding, go to its ends.
    Bins with no voxels get no range. With `trim` above 0, neither do thinly populated ones get
    their full share: they are mostly mixtures of two tissues. `trim=0` is eq. 4 as printed.

    `curve` swaps in "equalise" (histogram equalisation) or a CT window, for comparison.
    """
    strength, trim = float(STRENGTH.check(strength)), TRIM.check(trim)
    if CURVE.check(curve) in CT_WINDOWS:
        level, width = CT_WINDOWS[curve]
        if level + width / 2 <= model.lowest or level - width / 2 >= model.highest:
            raise InputError(f"The image has no values in the CT {curve} window.")
        ends = np.array([level - width / 2, level + width / 2])
        return Curve(ends, np.array([model.lowest, model.highest]), strength)
    inputs = model.edges.clip(model.lowest, model.highest)
    inputs[[0, -1]] = model.lowest, model.highest
    shares = model.counts if curve == "equalise" else _shares(model, np.diff(inputs), trim)
    running = np.r_[0, np.cumsum(shares)]
    outputs = np.interp(running / running[-1], [0, 1], [model.lowest, model.highest])
    distinct = np.r_[np.diff(inputs) > 0, True]
    return Curve(inputs[distinct], outputs[distinct], strength)


def _shares(model: Model, spans: Floats, trim: float) -> Floats:
    filled, widths = model.counts > 0, np.diff(model.edges)
    # The bin of a hot voxel can be any width, and must not claim range for that.
    widths = np.where(model.outlying, widths[model.counts.argmax()], widths)
    # Voxels per σ is the density after the transform, so wide tissues do not count as thin.
    density = model.counts * model.sigma / widths
    # Padding must not set what is typical.
    weights = (model.counts * ~model.constant)[filled]
    typical = np.exp(
        np.average(np.log(density[filled]), weights=weights if weights.any() else None)
    )
    share = np.sqrt(np.minimum(density / (trim * typical), 1)) if trim else filled
    return np.asarray(share * np.minimum(spans, widths) / model.sigma)
