"""Converting voxels a piece at a time: to real units, to C order, and to a portable type."""

from collections import deque
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Array, is_lazy
from ..core.blocks import MEMORY_BLOCK_VOXELS, Block, in_parallel, scan
from ..core.errors import InputError

_TILE_VOXELS = 2**17


def rescaled_dtype(stored: np.dtype[Any], low: float, high: float, whole: bool) -> np.dtype[Any]:
    """The narrowest type for real values from `low` to `high`, which may be `whole` numbers."""
    if whole and stored.kind in "iu":
        for candidate in (stored.newbyteorder("="), np.int16, np.uint16, np.int32, np.int64):
            if np.iinfo(candidate).min <= low and high <= np.iinfo(candidate).max:
                return np.dtype(candidate)
    return np.dtype(np.float64 if stored.itemsize > 4 else np.float32)


def rescale(raw: AnyArray, slope: Any, intercept: Any) -> AnyArray:
    """`raw * slope + intercept`, in the narrowest type. `raw` itself may be overwritten.

    The factors are numbers or, for NumPy input, one for each index of the first axis.
    """
    if np.all(slope == 1) and np.all(intercept == 0):
        return raw
    whole = raw.dtype.kind in "iu" and not np.any(slope % 1) and not np.any(intercept % 1)
    ends = np.zeros((2, 1))
    if whole:
        limits = np.iinfo(raw.dtype)
        ends[:, 0] = (limits.min, limits.max) if is_lazy(raw) else (raw.min(), raw.max())
    ends = ends * slope + intercept
    dtype = rescaled_dtype(raw.dtype, ends.min(), ends.max(), whole)
    if is_lazy(raw):
        return (raw.astype(np.float64) * slope + intercept).astype(dtype)
    same_size = dtype.itemsize == raw.dtype.itemsize and raw.flags.writeable
    out = raw.view(dtype) if same_size else np.empty(raw.shape, dtype)
    slopes, intercepts = (np.broadcast_to(factor, len(raw)) for factor in (slope, intercept))

    def convert(index: int) -> None:
        # Whole numbers may wrap on the way, but arrive right because the result fits.
        work = dtype if whole else np.dtype(np.float64)
        factors = np.array([slopes[index], intercepts[index]], np.int64 if whole else work)
        times, plus = factors.astype(work)
        source, target = raw[index].reshape(-1), out[index].reshape(-1)
        for start in range(0, source.size, _TILE_VOXELS):
            part = slice(start, start + _TILE_VOXELS)
            target[part] = source[part].astype(work) * times + plus

    deque(in_parallel(convert, range(len(raw)), "Rescaling"), maxlen=0)
    return out


def packed(array: Array, dtype: Any = None, *, threads: int = 1) -> Array:
    """`array` in C order and native byte order, copied only if it must be."""
    dtype = np.dtype(dtype or array.dtype.newbyteorder("="))
    if array.flags.c_contiguous:
        return array.astype(dtype, copy=False)
    out = np.empty(array.shape, dtype)
    # Strips along the last axis keep a transposing copy within the cache.
    strip = array.shape[-1] if abs(array.strides[-1]) == array.itemsize else 32
    parts = min(threads, len(array)) if array.size > MEMORY_BLOCK_VOXELS else 1

    def copy(part: int) -> None:
        rows = slice(len(array) * part // parts, len(array) * (part + 1) // parts)
        for start in range(0, array.shape[-1], strip):
            out[rows, ..., start : start + strip] = array[rows, ..., start : start + strip]

    if parts == 1:
        copy(0)
    else:
        deque(in_parallel(copy, range(parts), "Reordering"), maxlen=0)
    return out


def portable_dtype(data: AnyArray) -> np.dtype[Any]:
    """A little-endian type for `data` that other programs read: no bool, half or needless int64."""
    dtype: np.dtype[Any] = np.dtype(data.dtype)
    if dtype.kind not in "biuf":
        raise InputError(f"Only real numbers can be saved, not {dtype}.")
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype("<f4" if dtype.itemsize <= 4 else "<f8")
    if dtype.itemsize == 8:
        ends = list(scan(_extremes, data, stage="Checking the range"))
        low, high = min(end[0] for end in ends), max(end[1] for end in ends)
        narrow = rescaled_dtype(np.dtype(np.uint8), low, high, whole=True)
        dtype = narrow if narrow.kind in "iu" else dtype
    return dtype.newbyteorder("<")


def _extremes(_: Block, piece: Array) -> tuple[int, int]:
    return int(piece.min()), int(piece.max())
