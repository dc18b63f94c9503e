"""What counts as an image: NumPy arrays in memory, and everything else as a lazy dask array."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

# NumPy, memory-mapped, dask or zarr: they share no base class.
AnyArray: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Region: TypeAlias = tuple[slice, ...]

# A mapped file above this size gives lazy results, so that they need not fit in memory either.
LARGE_MAP_BYTES = 2**31


class _Uncopied:
    """Hides an array's `copy`, which `dask.array.from_array` would call."""

    def __init__(self, array: AnyArray) -> None:
        self.array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, len(array.shape)

    def __getitem__(self, key: Any) -> Array:
        return np.asarray(self.array[key])


def is_lazy(array: AnyArray) -> bool:
    """Whether `array` is read piece by piece instead of being held in memory."""
    if isinstance(array, np.memmap):
        return array.nbytes > LARGE_MAP_BYTES
    return hasattr(array, "shape") and not isinstance(array, np.ndarray | np.generic)


def as_dask(array: AnyArray) -> AnyArray:
    """`array` as a dask array, cut along its own chunks; nothing is read or copied."""
    import dask.array as da

    if isinstance(array, da.Array):
        return array
    stored = getattr(array, "chunks", None) or (1,) * len(array.shape[:-2]) + array.shape[-2:]
    chunks = da.core.normalize_chunks(
        "auto", array.shape, limit=2**24, dtype=array.dtype, previous_chunks=stored
    )
    meta = np.empty((0,) * len(array.shape), array.dtype)
    return da.from_array(_Uncopied(array), chunks, name=False, meta=meta, inline_array=True)


def as_array(array: AnyArray) -> AnyArray:
    """A NumPy array or, for lazy input, a dask array, of real numbers."""
    array = as_dask(array) if is_lazy(array) else np.asarray(array)
    if array.dtype.kind not in "biuf":
        raise InputError(f"The image must hold real numbers, not {array.dtype}.")
    return array


def as_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    """A positive, finite step for each axis; None means ones."""
    steps = np.ones(ndim) if spacing is None else np.array(spacing, float)
    if steps.shape != (ndim,) or not np.all(np.isfinite(steps) & (steps > 0)):
        raise InputError(f"The spacing must be {ndim} positive numbers, not {steps.tolist()}.")
    return tuple(steps.tolist())


def kernel_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest dtype that numba reads: native byte order, no bool, half or long double."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def for_kernel(piece: Array) -> Array:
    """A read-only, C-ordered view or copy, so that each dtype compiles a kernel only once."""
    if piece.dtype == bool:
        piece = piece.view(np.uint8)
    view = np.ascontiguousarray(piece, kernel_dtype(piece.dtype)).view()
    view.flags.writeable = False
    return view


def memory_order(array: Array) -> tuple[int, ...]:
    """The axes from slowest to fastest in memory."""
    if array.flags.c_contiguous:
        return tuple(range(array.ndim))
    return tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))


def frozen(values: Any, dtype: Any = None) -> Array:
    """A read-only copy, for the fields of immutable values."""
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array
