"""Colour images as one intensity."""

import numpy as np

from .arrays import AnyArray, Array, as_array, is_lazy
from .errors import InputError

_WEIGHTS = (0.299, 0.587, 0.114)  # ITU-R BT.601


def luminance(image: AnyArray) -> AnyArray:
    """The grey values of an image whose last axis is RGB(A), in its dtype; lazy for lazy input."""
    image = as_array(image)
    if image.shape[-1:] not in ((3,), (4,)):
        raise InputError(f"A colour image ends in 3 or 4 channels; this one is {image.shape}.")
    if is_lazy(image):
        whole_pixels = image.rechunk({image.ndim - 1: -1})
        return whole_pixels.map_blocks(_grey, drop_axis=image.ndim - 1, dtype=image.dtype)
    return _grey(image)


def _grey(image: Array) -> Array:
    real = np.result_type(image, np.float32).type
    grey = image[..., 0] * real(_WEIGHTS[0])
    for channel in (1, 2):
        grey += image[..., channel] * real(_WEIGHTS[channel])
    if image.dtype.kind != "f":
        np.rint(grey, out=grey)
    return np.asarray(grey, image.dtype)
