"""Label colours that colour-blind readers can tell apart."""

import numpy as np

from .arrays import Floats

# Okabe and Ito's palette, with grey for black, in an order that keeps neighbours furthest apart.
_BASE = ("0072B2", "E69F00", "56B4E9", "D55E00", "F0E442", "009E73", "DDDDDD", "CC79A7")
# Later rounds repeat the hues, mixed with black (negative) or white.
_SHADES = (0.0, -0.4, 0.5, -0.2, 0.25, -0.55, 0.65, -0.3)


def label_colours(count: int) -> Floats:
    """RGBA from 0 to 1 for the labels 0…`count`. A label's colour does not depend on `count`."""
    rounds, hues = np.divmod(np.arange(count), len(_BASE))
    base = np.array([list(bytes.fromhex(colour)) for colour in _BASE])[hues] / 255
    shade = np.take(_SHADES, rounds, mode="wrap")[:, None]
    colours = np.rint(255 * (base * (1 - abs(shade)) + shade.clip(0))) / 255
    return np.vstack([np.zeros(4), np.c_[colours, np.ones(count)]])
