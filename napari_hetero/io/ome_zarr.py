"""Reading OME-Zarr and bare Zarr arrays, always lazily. Saving is in `ome_zarr_writing`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from natsort import natsorted

from ..core.arrays import AnyArray
from ..core.errors import InputError
from .axes import Scale, Stack, millimetres, named, offered, picked, picture_volume, unnamed
from .loading import OnDemand
from .ome_zarr_writing import COLOURS
from .ome_zarr_writing import write as write
from .series import Series
from .stamp import KEY, with_stamp
from .volume import Volume

_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
_SECONDS = {"second": 1.0, "millisecond": 1e-3, "minute": 60.0, "hour": 3600.0}
# A plate keeps its images in row, column and field folders.
_DEPTH = 3


def list_series(path: Path) -> list[Series]:
    return offered([_stack(path, node) for node in _images(path)])


def read(path: Path, lazy: bool | None, selector: str | None) -> Volume:
    images = _images(path)
    stacks = [_stack(path, node) for node in images]
    index, channel = picked(path, stacks, selector)
    node, axes = images[index], stacks[index].axes
    if isinstance(node, zarr.Array):
        return picture_volume([_lazy(path, node)], axes, Scale({}), channel)
    multiscale = _multiscale(node)
    levels = [_lazy(path, node[dataset.path]) for dataset in multiscale.datasets]
    volume = picture_volume(levels, axes, _scale(multiscale), channel)
    layout = replace(volume.layout, zarr_version="0.5" if "ome" in node.attrs else "0.4")
    if sum(axis.type == "space" for axis in multiscale.axes) == 3:
        layout = replace(layout, ndim=3)
    volume = replace(volume, layout=layout, is_labels="image-label" in _metadata(node))
    return with_stamp(volume, str(node.attrs.get(KEY, "")), holds_affine=False)


def _lazy(path: Path, array: Any) -> AnyArray:
    return OnDemand(path, array.__getitem__, array.shape, array.dtype).in_chunks(
        "auto", array.chunks
    )


def _metadata(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _images(path: Path) -> list[Any]:
    def below(node: Any, depth: int) -> list[Any]:
        if isinstance(node, zarr.Array) or "multiscales" in _metadata(node):
            return [node]
        members = natsorted(node.members(), key=lambda member: member[0]) if depth else []
        return [image for _, member in members for image in below(member, depth - 1)]

    if not (
        images := below(zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r"), _DEPTH)
    ):
        raise InputError(f"{path.name} is a Zarr folder but holds no image.")
    return images


def _multiscale(group: Any) -> Any:
    """The validated metadata. Versions before 0.4, and some writers, leave parts of it implied."""
    from yaozarrs import v04, v05

    fields = _metadata(group)["multiscales"][0]
    version = str(_metadata(group).get("version", fields.get("version", "0.4")))
    if version not in ("0.1", "0.2", "0.3", "0.4", "0.5"):
        raise InputError(f"OME-Zarr version {version[:20]} is not supported; the newest is 0.5.")
    axes = [{"name": a} if isinstance(a, str) else a for a in fields.get("axes", "tczyx")]
    axes = [{"type": _TYPES.get(axis["name"].lower())} | axis for axis in axes]
    unscaled = {"coordinateTransformations": [{"type": "scale", "scale": [1] * len(axes)}]}
    model: Any = v05.Multiscale if version == "0.5" else v04.Multiscale
    return model(
        axes=axes,
        datasets=[unscaled | dataset for dataset in fields["datasets"]],
        coordinateTransformations=fields.get("coordinateTransformations"),
    )


def _letters(multiscale: Any) -> str:
    space = [axis.name.upper() for axis in multiscale.axes if axis.type == "space"]
    space = space if set("YX") <= set(space) <= set("ZYX") else list("ZYX"[-len(space) :])
    others = {"time": "T", "channel": "C"}
    return "".join(
        space.pop(0) if axis.type == "space" else others.get(axis.type, "?")
        for axis in multiscale.axes
    )


def _stack(path: Path, node: Any) -> Stack:
    if isinstance(node, zarr.Array):
        return Stack(node.path, unnamed(path, node.shape, node.dtype), node.shape)
    multiscale = _multiscale(node)
    array = node[multiscale.datasets[0].path]
    stack = Stack(node.path, named(path, _letters(multiscale), array.shape), array.shape)
    # The format has no colour axis: RGB is three channels that are named or shown as such.
    channels = _metadata(node).get("omero", {}).get("channels", [])
    labels = [str(channel.get("label")).lower() for channel in channels]
    shown = [str(channel.get("color")).upper() for channel in channels]
    plain = array.dtype == np.uint8 and shown in ([], list(COLOURS.values())[:3])
    if labels[:3] == list(COLOURS)[:3] or (stack.length("C") == 3 and plain):
        return replace(stack, axes=stack.axes.replace("C", "S"))
    return stack


def _scale(multiscale: Any) -> Scale:
    steps, origin = np.ones(len(multiscale.axes)), np.zeros(len(multiscale.axes))
    own = multiscale.datasets[0].coordinateTransformations
    for transform in (*own, *(multiscale.coordinateTransformations or ())):
        factor = getattr(transform, "scale", 1)
        steps, origin = steps * factor, origin * factor + getattr(transform, "translation", 0)
    axes = _letters(multiscale)
    units = {letter: axis.unit for letter, axis in zip(axes, multiscale.axes, strict=True)}
    mm = {letter: millimetres(units[letter]) for letter in axes if letter in "ZYX"}
    # An axis without a unit, beside others that have one, has no real spacing.
    real = {letter: length or 1 for letter, length in mm.items() if length or not mm["X"]}
    seconds = steps[axes.index("T")] * _SECONDS.get(units["T"], 0) if "T" in axes else 0
    return Scale(
        {letter: steps[axes.index(letter)] * length for letter, length in real.items()},
        units["X"],
        {letter: origin[axes.index(letter)] * length for letter, length in real.items()},
        float(seconds) or None,
    )
