"""Run one function over the blocks of an image, in memory or lazy, on all cores."""

import itertools
import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .arrays import AnyArray, Array, Region, as_dask, is_lazy, memory_order
from .graphs import block_tasks, chunked_like
from .progress import report
from .remote import cluster_in_use, on_cluster

T = TypeVar("T")
U = TypeVar("U")

MEMORY_BLOCK_VOXELS = 7 * 2**20
SMALLEST_BLOCK_VOXELS = 2**18
LAZY_BLOCK_BYTES = 2**24
# Blocks with a halo are larger, as the chunks along their borders are read more than once.
HALO_BLOCK_BYTES = 2**25
# Of all the lazy blocks being worked on, so that memory does not grow with the number of cores.
LAZY_BYTES_AT_ONCE = 2**26

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@dataclass(frozen=True)
class Block:
    """`region` of the image was read. The block answers for `inner`, counted from that corner."""

    region: Region
    inner: Region

    def pieces(self, arrays: Sequence[AnyArray]) -> list[AnyArray]:
        return [array if array is None else array[self.region[: array.ndim]] for array in arrays]


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads for the work started inside.

    None means every core or, for a lazy image, as many as keep its memory small.
    """
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    """The count set by `threads`, else dask's `num_workers`, else the cores we may use."""
    dask = sys.modules.get("dask")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(_threads.get() or (dask and dask.config.get("num_workers", None)) or cores or 1)


def in_parallel(
    function: Callable[[T], U], items: Iterable[T], stage: str, width: int | None = None
) -> Iterator[U]:
    """`map` on a thread pool, in order, with progress; only a few results wait at a time."""
    items = list(items)
    return _in_order(function, items, len(items), stage, width or thread_count())


def _in_order(
    function: Callable[[T], U], items: Iterable[T], total: int, stage: str, width: int
) -> Iterator[U]:
    report(stage, 0, total)
    if min(width, total) <= 1:
        for done, item in enumerate(items, 1):
            yield function(item)
            report(stage, done, total)
        return
    pool = ThreadPoolExecutor(width, "napari-hetero")
    try:
        submitted = (pool.submit(function, item) for item in items)
        pending: deque[Future[U]] = deque(itertools.islice(submitted, 2 * width))
        for done in range(1, total + 1):
            result = pending.popleft().result()
            pending.extend(itertools.islice(submitted, 1))
            yield result
            report(stage, done, total)
    finally:
        pool.shutdown(cancel_futures=True)


def scan(
    function: Callable[..., U],
    image: AnyArray,
    *others: AnyArray,
    stage: str,
    halo: Sequence[int] = (),
    whole: Sequence[int] = (),
) -> Iterator[U]:
    """Yield `function(block, piece, *other_pieces)` for blocks that cover `image` once.

    Pieces are NumPy arrays; `others` have the image's leading shape, or are None. Pieces overlap
    so that every inner voxel has its neighbours along the `halo` axes. The `whole` axes are never
    cut. On a cluster, `function` must be picklable.
    """
    arrays = (image, *others)
    if not any(map(is_lazy, arrays)):
        blocks = _blocks(_memory_cuts(image, whole), halo)
        return in_parallel(lambda b: function(b, *b.pieces(arrays)), blocks, stage)

    # What is in memory stays NumPy, so that a cluster is sent only the part that it needs.
    sources = [as_dask(array) if is_lazy(array) else array for array in arrays]
    chunked = as_dask(sources[0])
    cuts = _lazy_cuts(chunked, whole, HALO_BLOCK_BYTES if halo else LAZY_BLOCK_BYTES)
    blocks = _blocks(cuts, halo)
    tasks = block_tasks(function, sources, blocks, stage)
    if client := cluster_in_use():
        return on_cluster(client, tasks, len(blocks), stage)
    block_bytes = chunked.dtype.itemsize * math.prod(int(np.diff(c).max(initial=1)) for c in cuts)
    width = _threads.get() or min(thread_count(), max(2, LAZY_BYTES_AT_ONCE // block_bytes))
    return _in_order(lambda t: t.compute(scheduler="synchronous"), tasks, len(blocks), stage, width)


def transform(
    function: Callable[..., None],
    image: AnyArray,
    *others: AnyArray,
    dtype: Any,
    stage: str,
    whole: Sequence[int] = (),
) -> AnyArray:
    """A new array, filled by `function(region, out, piece, *other_pieces)`; lazy for lazy input."""
    if is_lazy(image):
        import dask.array as da

        image = as_dask(image).rechunk(dict.fromkeys(whole, -1))
        lazy = [a if a is None else chunked_like(image, a) for a in others]
        meta = np.empty((0,) * image.ndim, dtype)
        fill = partial(_fill_chunk, function, dtype)
        return da.map_blocks(fill, image, *lazy, dtype=dtype, meta=meta)
    out = np.empty_like(image, dtype, subok=False)

    def fill_block(block: Block) -> None:
        pieces = [p if p is None else np.asarray(p) for p in block.pieces((image, *others))]
        function(block.region, out[block.region], *pieces)

    deque(in_parallel(fill_block, _blocks(_memory_cuts(image, whole), ()), stage), maxlen=0)
    return out


def _fill_chunk(
    function: Callable[..., None], dtype: Any, *pieces: Array, block_info: Any = None
) -> Array:
    out = np.empty_like(pieces[0], dtype, subok=False)
    function(tuple(slice(*span) for span in block_info[0]["array-location"]), out, *pieces)
    return out


def _memory_cuts(image: Array, whole: Sequence[int]) -> list[list[int]]:
    """Cut the slowest axes into a number of slabs that the threads can share evenly."""
    workers = thread_count()
    wanted = workers * math.ceil(image.size / (workers * MEMORY_BLOCK_VOXELS))
    wanted = max(1, min(wanted, image.size // SMALLEST_BLOCK_VOXELS))
    cuts = [[0, length] for length in image.shape]
    for axis in memory_order(image):
        if axis not in whole and wanted > 1:
            parts = min(wanted, image.shape[axis])
            cuts[axis] = [image.shape[axis] * part // parts for part in range(parts + 1)]
            wanted = math.ceil(wanted / parts)
    return cuts


def _lazy_cuts(image: AnyArray, whole: Sequence[int], most_bytes: int) -> list[list[int]]:
    """Group chunks into blocks, growing along the axis where a halo would cost most."""
    counts, sizes = image.numblocks, image.chunksize
    group = [counts[axis] if axis in whole else 1 for axis in range(image.ndim)]
    while growable := [axis for axis in range(image.ndim) if group[axis] < counts[axis]]:
        axis = min(reversed(growable), key=group.__getitem__)
        group[axis] += 1
        voxels = math.prod(map(min, np.multiply(group, sizes).tolist(), image.shape))
        if voxels * image.dtype.itemsize > most_bytes:
            group[axis] -= 1
            break
    return [
        sorted({0, *np.cumsum(chunks)[step - 1 :: step].tolist(), sum(chunks)})
        for chunks, step in zip(image.chunks, group, strict=True)
    ]


def _blocks(cuts: list[list[int]], halo: Sequence[int]) -> list[Block]:
    spans = [list(_spans(edges, axis in halo)) for axis, edges in enumerate(cuts)]
    return [
        Block(tuple(read for read, _ in parts), tuple(inner for _, inner in parts))
        for parts in itertools.product(*spans)
    ]


def _spans(edges: list[int], halo: bool) -> Iterator[tuple[slice, slice]]:
    """The halo is two voxels past the end, not one on each side, so fewer chunks are touched."""
    for start, stop in itertools.pairwise(edges):
        end = min(stop + 2 * halo, edges[-1])
        inner = slice(int(halo and start > 0), min(stop + halo, end) - start)
        if inner.start < inner.stop:
            yield slice(start, end), inner
