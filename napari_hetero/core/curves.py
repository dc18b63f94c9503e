"""Contrast redistribution (eq. 4 of Joris et al., 2018), and the curves to compare it with."""

import numpy as np

from .arrays import Floats
from .maps import Curve
from .model import Model
from .parameters import STRENGTH


def contrast(model: Model, strength: float = STRENGTH.default) -> Curve:
    return _cumulative(model, np.diff(model.edges) / model.sigma * (model.counts > 0), strength)


def _cumulative(model: Model, shares: Floats, strength: float) -> Curve:
    inputs = model.edges.clip(model.lowest, model.highest)
    inputs[[0, -1]] = model.lowest, model.highest
    running = np.r_[0, np.cumsum(shares * np.diff(inputs) / np.diff(model.edges))]
    outputs = model.lowest + (model.highest - model.lowest) * running / running[-1]
    distinct = np.r_[True, np.diff(inputs) > 0]
    return Curve(inputs[distinct], outputs[distinct], float(STRENGTH.check(strength)))
