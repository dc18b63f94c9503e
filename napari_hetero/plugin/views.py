"""Array-likes that compute only the part that is asked for, so that results cost no memory."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import psutil

from ..core.arrays import AnyArray, Array, Region, as_dask, is_lazy
from ..core.blocks import in_parallel
from ..core.errors import InputError

_LARGEST_KEPT_PIECE = 2**25  # voxels


class View:
    """A read-only array whose voxels come from `read(region)`; a region has no steps."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Callable[[Region], Array]) -> None:
        self.shape, self.dtype, self.read = tuple(shape), np.dtype(dtype), read
        self.ndim, self.size = len(shape), math.prod(shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Array:
        keys = list(key) if isinstance(key, tuple) else [key]
        if not all(k is ... or isinstance(k, slice | int | np.integer) for k in keys):
            return np.asarray(np.asarray(self)[key])
        gap = keys.index(...) if ... in keys else len(keys)
        keys[gap : gap + 1] = [slice(None)] * (self.ndim - len(keys) + (... in keys))
        if len(keys) != self.ndim:
            raise IndexError(f"too many indices for an array of {self.ndim} axes")
        picks = [range(length)[k] for length, k in zip(self.shape, keys, strict=True)]
        spans = [pick if isinstance(pick, range) else range(pick, pick + 1) for pick in picks]
        if not all(spans):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], self.dtype)
        region = tuple(slice(min(s[0], s[-1]), max(s[0], s[-1]) + 1) for s in spans)
        steps = tuple(slice(None, None, p.step) if isinstance(p, range) else 0 for p in picks)
        return self.read(region).astype(self.dtype, copy=False)[steps]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[...], dtype, copy=copy or None)

    def astype(self, dtype: Any, **_: Any) -> Array:
        return np.array(self[...], dtype)

    def __deepcopy__(self, _: object) -> "View":
        """Duplicating the layer must not copy the volume behind it."""
        return self

    def in_memory(self) -> Array:
        """A writable copy, made slab by slab with progress.

        Raises:
            InputError: if it would not fit in memory.
        """
        if self.size * self.dtype.itemsize > psutil.virtual_memory().available / 2:
            raise InputError("This result is too large to hold in memory for painting.")
        whole = np.empty(self.shape, self.dtype)
        step = max(_LARGEST_KEPT_PIECE // 8 * len(self) // self.size, 1)

        def fill(start: int) -> None:
            whole[start : start + step] = self[start : start + step]

        list(in_parallel(fill, range(0, len(self), step), "Copying"))
        return whole

    def warm(self) -> None:
        """Read a corner, so that any compiling happens on the calling thread."""
        self[(slice(4),) * self.ndim]


def reader_of(array: AnyArray) -> Callable[[Region], Array]:
    """`array[region]` as NumPy. For a lazy array the last few slices are kept, for the sliders."""
    if isinstance(array, View):
        return lambda region: array[region]
    if not is_lazy(array):
        return lambda region: np.asarray(array[region])
    source = array if hasattr(array, "__array__") else as_dask(array)

    @lru_cache(maxsize=3)
    def kept(*spans: tuple[int, int, int | None]) -> Array:
        return np.asarray(source[tuple(slice(*span) for span in spans)])

    def read(region: Region) -> Array:
        if math.prod(span.stop - span.start for span in region) > _LARGEST_KEPT_PIECE:
            return np.asarray(source[region])
        return kept(*((span.start, span.stop, span.step) for span in region))

    return read
