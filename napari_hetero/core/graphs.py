"""Dask graphs that stay small, however large the image is."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import AnyArray, as_dask, is_lazy

if TYPE_CHECKING:
    from .blocks import Block

# Cutting a graph down takes time in proportion to the whole of it, so blocks share the cost.
BLOCKS_A_CUT = 64


def block_tasks(
    function: Callable[..., Any], arrays: Sequence[AnyArray], blocks: Sequence["Block"], stage: str
) -> Iterator[Any]:
    """A delayed `function(block, *pieces)` for each block, made as they are asked for.

    One graph a block bounds the memory, whatever order dask would choose for the whole.
    """
    from dask.delayed import delayed

    for start in range(0, len(blocks), BLOCKS_A_CUT):
        group = blocks[start : start + BLOCKS_A_CUT]
        by_array = zip(*(block.pieces(arrays) for block in group), strict=True)
        for block, *pieces in zip(group, *map(_cut_down, by_array), strict=True):
            key = f"{stage.replace(' ', '_')}-{uuid.uuid4().hex}"
            yield delayed(partial(function, block))(*pieces, dask_key_name=key)


def chunked_like(image: AnyArray, array: AnyArray) -> AnyArray:
    """`array` in the chunks of `image`. In memory it becomes views, so no task holds all of it."""
    import dask.array as da

    if is_lazy(array):
        return as_dask(array).rechunk(image.chunks)
    name = f"views-{uuid.uuid4().hex}"
    places = zip(np.ndindex(image.numblocks), da.core.slices_from_chunks(image.chunks), strict=True)
    views = {(name, *index): array[region] for index, region in places}
    return da.Array(views, name, image.chunks, array.dtype)


def _cut_down(pieces: Sequence[AnyArray]) -> Sequence[AnyArray]:
    """Pieces of one array, on a graph that holds only what they need."""
    import dask.array as da
    from dask.core import flatten
    from dask.highlevelgraph import HighLevelGraph

    if not is_lazy(pieces[0]):
        return pieces
    merged = HighLevelGraph.merge(*(piece.dask for piece in pieces))
    graph = merged.cull(set(flatten([piece.__dask_keys__() for piece in pieces]))).to_dict()
    return [da.Array(graph, piece.name, piece.chunks, piece.dtype) for piece in pieces]
