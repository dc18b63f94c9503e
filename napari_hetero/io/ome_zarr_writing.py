"""Saving multiscale OME-Zarr block by block, on threads or on the cluster in use."""

import itertools
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from ..core.arrays import AnyArray, Array, Region, as_dask, is_lazy
from ..core.blocks import Block, scan
from ..core.errors import InputError
from .atomic import held_interrupts
from .axes import MM_PER_UNIT, is_flat, letters
from .guards import byte_count
from .loading import OnDemand
from .stamp import KEY, stamp_of
from .volume import Volume

COLOURS = {"red": "FF0000", "green": "00FF00", "blue": "0000FF", "alpha": "FFFFFF"}
_CHUNK_BYTES = (2**20, 2**22)
# Levels halve y and x until a plane is this small; every section stays in every level.
_SMALLEST_SIDE = 512


def write(path: Path, stored: Volume, dtype: np.dtype[Any]) -> None:
    data, axes = as_dask(stored.data), letters(stored)
    if stored.rgb:
        if "C" in axes:
            raise InputError("OME-Zarr cannot hold both channels and colour: save as TIFF instead.")
        data, axes = np.moveaxis(data, -1, -4), axes[:-4] + "CZYX"
    if is_flat(stored):
        data, axes = data[..., 0, :, :], axes.replace("Z", "")
    shapes = [data.shape]
    while max(shapes[-1][-2:]) > _SMALLEST_SIDE and min(shapes[-1][-2:]) > 1:
        shapes.append((*shapes[-1][:-2], shapes[-1][-2] // 2, shapes[-1][-1] // 2))
    start = data.chunksize if is_lazy(stored.data) else (*(1,) * (data.ndim - 2), *data.shape[-2:])
    chunk = _chunk(data.shape, start, axes, dtype)
    with held_interrupts():
        levels = _create(path, stored, axes, shapes, chunk, dtype)

    # A block holds whole chunks of the output, so that no two tasks write the same file.
    blocks = [-(-own // size) * size for own, size in zip(data.chunksize, chunk, strict=True)]
    _run(partial(_store, levels[0]), data.rechunk(blocks), "Saving")
    for finer, coarser in itertools.pairwise(levels):
        source = OnDemand(path, finer.__getitem__, finer.shape, dtype)
        doubled = source.in_chunks((*coarser.chunks[:-2], *(2 * n for n in coarser.chunks[-2:])))
        _run(partial(_store_halved, coarser, stored.is_labels), doubled, "Saving smaller levels")


def _run(store: Callable[[Block, Array], None], data: AnyArray, stage: str) -> None:
    blocks: Any = scan(store, data, stage=stage)
    with held_interrupts() as let_through, closing(blocks):
        for _ in blocks:
            let_through()


def _chunk(shape: tuple[int, ...], start: Any, axes: str, dtype: Any) -> tuple[int, ...]:
    """Near the source's own chunks, so that each of those is computed once."""
    chunk = [size if axis in "ZYX" else 1 for axis, size in zip(axes, start, strict=True)]
    while byte_count(chunk, dtype) > _CHUNK_BYTES[1]:
        longest = int(np.argmax(chunk))
        chunk[longest] = -(-chunk[longest] // 2)
    for index in (axes.index(axis) for axis in "XYZ" if axis in axes):
        while byte_count(chunk, dtype) < _CHUNK_BYTES[0] and chunk[index] < shape[index]:
            chunk[index] = min(2 * chunk[index], shape[index])
    return tuple(chunk)


def _create(
    path: Path, stored: Volume, axes: str, shapes: list[Any], chunk: tuple[int, ...], dtype: Any
) -> list[Any]:
    old = stored.layout.zarr_version == "0.4"
    metadata = _metadata(stored, axes, len(shapes), dtype)
    attributes: dict[str, Any] = metadata if old else {"ome": metadata}
    if line := stamp_of(stored, holds_affine=False):
        attributes[KEY] = line
    store = zarr.storage.LocalStore(path)
    group = zarr.create_group(store, zarr_format=2 if old else 3, attributes=attributes)
    options: dict[str, Any] = {
        "compressors": BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"),
        "dimension_names": list(axes.lower()),
    }
    if old:
        options = {
            "compressors": {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1},
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        }
    # Looking for empty chunks would be done on one thread, and costs more than writing them.
    options["config"] = {"write_empty_chunks": True}
    return [
        group.create_array(
            str(level), shape=shape, dtype=dtype, chunks=tuple(map(min, chunk, shape)), **options
        )
        for level, shape in enumerate(shapes)
    ]


def _metadata(stored: Volume, axes: str, levels: int, dtype: Any) -> dict[str, Any]:
    from yaozarrs import v04, v05

    layout = stored.layout
    unit = layout.unit if stored.spacing_known else None
    mm = MM_PER_UNIT[unit] if unit else 1
    described: dict[str, Any] = {
        "T": {"type": "time", "unit": "second" if layout.seconds else None},
        "C": {"type": "channel"},
        **{axis: {"type": "space", "unit": unit} for axis in "ZYX"},
    }
    steps = {
        "T": layout.seconds or 1,
        **dict(zip("ZYX", np.divide(stored.spacing, mm), strict=True)),
    }
    origin = dict(zip("ZYX", np.divide(stored.translate, mm), strict=True))
    datasets = []
    for level in range(levels):
        factors = [2**level if axis in "YX" else 1 for axis in axes]
        first = np.array([steps.get(axis, 1) for axis in axes], np.float64)
        # A mean sits in the middle of its pixels; a label is that of the first of them.
        shift = (first * factors - first) / 2 * (not stored.is_labels)
        transforms = [
            {"type": "scale", "scale": (first * factors).tolist()},
            {
                "type": "translation",
                "translation": (shift + [origin.get(a, 0) for a in axes]).tolist(),
            },
        ]
        datasets.append({"path": str(level), "coordinateTransformations": transforms})
    multiscale = {"axes": [{"name": a.lower()} | described[a] for a in axes], "datasets": datasets}
    fields: dict[str, Any] = {"multiscales": [multiscale]}
    if stored.rgb:
        top = np.iinfo(dtype).max if dtype.kind in "iu" else 1
        window = {"min": 0, "max": top, "start": 0, "end": top}
        channels = [
            {"label": name, "color": code, "window": window} for name, code in COLOURS.items()
        ]
        fields["omero"] = {"channels": channels[: stored.data.shape[-1]]}
    version: Any = v04 if layout.zarr_version == "0.4" else v05
    if stored.is_labels and dtype.kind in "iu":
        image = version.LabelImage.model_validate(fields | {"image-label": {}})
    else:
        image = version.Image.model_validate(fields)
    return dict(image.model_dump(mode="json", exclude_none=True, by_alias=True))


def _store(target: Any, block: Block, piece: Array) -> None:
    _put(target, tuple(part.start for part in block.region), piece)


def _store_halved(target: Any, is_labels: bool, block: Block, piece: Array) -> None:
    height, width = piece.shape[-2] // 2 * 2, piece.shape[-1] // 2 * 2
    first, *others = (piece[..., y:height:2, x:width:2] for y in (0, 1) for x in (0, 1))
    if not is_labels:
        first = first.astype(np.result_type(piece.dtype, np.float32))
        for corner in others:
            first += corner
        first /= 4
        first = first if piece.dtype.kind == "f" else np.rint(first, out=first)
    *lead, y, x = (part.start for part in block.region)
    _put(target, (*lead, y // 2, x // 2), first)


def _put(target: Any, corner: tuple[int, ...], piece: Array) -> None:
    """A chunk at a time: zarr would go on with the other chunks after one has failed."""
    for starts in itertools.product(*map(range, (0,) * piece.ndim, piece.shape, target.chunks)):
        part = piece[_region(starts, target.chunks)]
        target[_region(np.add(corner, starts).tolist(), part.shape)] = part


def _region(starts: Any, shape: Any) -> Region:
    return tuple(slice(start, start + size) for start, size in zip(starts, shape, strict=True))
