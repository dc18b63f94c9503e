"""An image as runs of whole planes, for the formats that are written from front to back."""

import itertools
import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.arrays import AnyArray, Array, Region, as_dask, is_lazy
from ..core.blocks import LAZY_BLOCK_BYTES, Block, scan
from ..core.progress import part_of, report
from .guards import byte_count
from .voxels import packed

_STAGE = "Saving"


def slabs(data: AnyArray, dtype: Any, *, has_time: bool, scratch: Path) -> Iterator[Array]:
    """Runs of whole planes in file order, computed ahead on threads or on the cluster in use.

    Chunks too deep for whole planes of them to fit in a block wait in the folder `scratch`.
    """
    for frame in data if has_time else [data]:
        if is_lazy(frame):
            frame = as_dask(frame)
            depth = max(1, LAZY_BLOCK_BYTES // byte_count(frame.shape[1:], frame.dtype))
            if frame.chunksize[0] > depth and math.prod(frame.numblocks[1:]) > 1:
                yield from _by_way_of_disk(frame, dtype, depth, scratch)
                continue
        pieces = scan(partial(_placed, dtype), frame, stage=_STAGE, whole=range(1, frame.ndim))
        yield from (piece for _, piece in pieces)


def write_raw(
    file: IO[bytes], data: AnyArray, dtype: Any, *, has_time: bool, scratch: Path
) -> None:
    for slab in slabs(data, dtype, has_time=has_time, scratch=scratch):
        file.write(_bytes_of(slab))


def compressing(file: IO[bytes]) -> Any:
    """A gzip stream with no name or date in it, so that equal images give equal files."""
    from isal import igzip

    return igzip.IGzipFile("", "wb", 1, file, mtime=0)  # type: ignore[no-untyped-call]


def _by_way_of_disk(frame: AnyArray, dtype: Any, depth: int, scratch: Path) -> Iterator[Array]:
    """Compute each layer of chunks once into a nameless file, and cut runs of `depth` from that."""
    total = 2 * len(frame)  # each plane goes into the file, and comes out
    with tempfile.TemporaryFile(dir=scratch) as file:
        for top, bottom in itertools.pairwise([0, *itertools.accumulate(frame.chunks[0])]):
            layer, offsets = frame[top:bottom], []
            file.seek(0)
            with part_of(_STAGE, 2 * top, len(layer), total):
                for region, piece in scan(partial(_placed, dtype), layer, stage=_STAGE):
                    offsets.append((region[1:], file.tell()))
                    file.write(_bytes_of(piece))
            for start in range(0, len(layer), depth):
                run = np.empty((min(depth, len(layer) - start), *frame.shape[1:]), dtype)
                for region, offset in offsets:
                    part = run[(slice(None), *region)]
                    file.seek(offset + start * part[0].nbytes)
                    part[...] = np.frombuffer(file.read(part.nbytes), dtype).reshape(part.shape)
                yield run
                report(_STAGE, top + bottom + start + len(run), total)


def _placed(dtype: Any, block: Block, piece: Array) -> tuple[Region, Array]:
    return block.region, packed(piece, dtype)


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
