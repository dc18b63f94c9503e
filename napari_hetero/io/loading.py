"""Getting voxels out of a file: all at once without a second copy, or lazily."""

import bz2
import gzip
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.arrays import AnyArray, Array
from ..core.blocks import in_parallel
from ..core.progress import report
from .guards import DEFLATE_RATIO, byte_count, check_claim, check_memory, explained

# Above these sizes a file opens lazily, if it can. A scan is expected in memory more than a stack.
LAZY_STACK_BYTES = 2**29
LAZY_SCAN_BYTES = 2**31
_PIECE_BYTES = 2**22


def wants_lazy(
    lazy: bool | None, shape: Sequence[int], dtype: Any, above: int | None = None
) -> bool:
    return byte_count(shape, dtype) > (above or LAZY_STACK_BYTES) if lazy is None else lazy


class OnDemand:
    """An array whose parts come from `fetch(key)`. It holds no open file, so it can be pickled."""

    def __init__(
        self, path: Path, fetch: Callable[[Any], Array], shape: Sequence[int], dtype: Any
    ) -> None:
        self.path, self.fetch, self.shape = path, fetch, tuple(shape)
        self.dtype, self.ndim = np.dtype(dtype).newbyteorder("="), len(shape)

    def __getitem__(self, key: Any) -> Array:
        with explained(self.path):
            return np.asarray(self.fetch(key), self.dtype)

    def in_chunks(self, chunks: Any, previous: Any = None) -> AnyArray:
        """As a dask array; "auto" axes are cut at multiples of the `previous` chunks."""
        import dask.array as da

        chunks = da.core.normalize_chunks(chunks, self.shape, 2**23, self.dtype, previous)
        meta = np.empty((0,) * self.ndim, self.dtype)
        return da.from_array(self, chunks, name=False, fancy=False, meta=meta, inline_array=True)


def planes(
    path: Path,
    fill: Callable[[Sequence[int], Array], None],
    shape: Sequence[int],
    dtype: Any,
    *,
    lazy: bool,
) -> AnyArray:
    """A stack whose planes are decoded one by one, by `fill(indices, out)` into zeros."""
    step = max(1, _PIECE_BYTES // 2 // byte_count(shape[1:], dtype))
    if lazy:
        source = OnDemand(path, partial(_fetch_planes, fill, shape, dtype), shape, dtype)
        return source.in_chunks((step, *shape[1:]))
    check_memory(path, shape, dtype)
    out = np.zeros(shape, dtype)
    step = max(1, min(step, len(out) // 8))

    def fill_run(start: int) -> None:
        fill(range(len(out))[start : start + step], out[start : start + step])

    deque(in_parallel(fill_run, range(0, len(out), step), "Reading"), maxlen=0)
    return out


def _fetch_planes(
    fill: Callable[[Sequence[int], Array], None], shape: Sequence[int], dtype: Any, key: Any
) -> Array:
    first, *rest = key if isinstance(key, tuple) else (key,)
    wanted = range(shape[0])[first]
    indices = wanted if isinstance(wanted, range) else [wanted]
    out = np.zeros((len(indices), *shape[1:]), dtype)
    fill(indices, out)
    return np.asarray(out[(slice(None) if isinstance(wanted, range) else 0, *rest)])


def unpadded(sizes: Sequence[tuple[int, int]], grid: Sequence[int], *, lazy: bool) -> AnyArray:
    """True in the top left (height, width) of each section."""
    return planes(Path("The stack"), partial(_fill_unpadded, sizes), grid, bool, lazy=lazy)


def _fill_unpadded(sizes: Sequence[tuple[int, int]], indices: Sequence[int], out: Array) -> None:
    for plane, index in zip(out, indices, strict=True):
        plane[: sizes[index][0], : sizes[index][1]] = True


def raw_block(
    path: Path,
    offset: int,
    shape: tuple[int, ...],
    dtype: Any,
    lazy: bool | None,
    lazy_above: int | None = None,
) -> AnyArray:
    """Uncompressed voxels from `offset`, or at the end of the file if that is -1."""
    size = path.stat().st_size
    check_claim(path, shape, dtype, size - max(offset, 0))
    offset = size - byte_count(shape, dtype) if offset < 0 else offset
    if wants_lazy(lazy, shape, dtype, lazy_above):
        chunks, room = [], _PIECE_BYTES // np.dtype(dtype).itemsize
        for length in reversed(shape):
            chunks.append(min(length, max(room, 1)))
            room //= length
        fetch = partial(_fetch_mapped, path, offset, shape, dtype)
        return OnDemand(path, fetch, shape, dtype).in_chunks(tuple(reversed(chunks)))
    check_memory(path, shape, dtype)
    with path.open("rb") as file:
        file.seek(offset)
        return _read_into_array(file, shape, dtype)


def _fetch_mapped(path: Path, offset: int, shape: tuple[int, ...], dtype: Any, key: Any) -> Array:
    # A map that stayed open would keep every page it had touched resident.
    return np.array(np.memmap(path, dtype, "r", offset, shape)[key])


def packed_block(
    path: Path, offset: int, shape: tuple[int, ...], dtype: Any, packing: str, *, skip: int = 0
) -> Array:
    """Voxels that lie `skip` bytes into the "gzip", "zlib" or "bzip2" stream at `offset`."""
    if packing != "bzip2":
        check_claim(path, shape, dtype, path.stat().st_size * DEFLATE_RATIO)
    check_memory(path, shape, dtype)
    with explained(path), path.open("rb") as plain:
        plain.seek(offset)
        if packing == "zlib":
            return _inflated(plain.read(), shape, dtype)
        with bz2.open(plain) if packing == "bzip2" else gunzipping(plain) as file:
            file.read(skip)
            data = _read_into_array(file, shape, dtype)
            file.read(2**20)  # Reaching the end is what makes it compare the checksum.
    return data


def _inflated(stream: bytes, shape: tuple[int, ...], dtype: Any) -> Array:
    import imagecodecs

    array = np.empty(shape, dtype)
    if (
        len(imagecodecs.deflate_decode(stream, out=array.reshape(-1).view(np.uint8).data))
        < array.nbytes
    ):
        raise EOFError
    return array


def gunzipping(source: Path | IO[bytes]) -> gzip.GzipFile:
    from isal import igzip

    file: gzip.GzipFile = igzip.open(source, "rb")  # type: ignore[no-untyped-call]
    return file


def _read_into_array(file: Any, shape: tuple[int, ...], dtype: Any) -> Array:
    array = np.empty(shape, dtype)
    buffer = array.reshape(-1).view(np.uint8).data
    done = 0
    while done < len(buffer):
        if not (count := file.readinto(buffer[done : done + _PIECE_BYTES])):
            raise EOFError
        done += count
        report("Reading", done, len(buffer))
    return array if array.dtype.isnative else array.byteswap(True).view(array.dtype.newbyteorder())
