"""Reading TIFF stacks, plain or with ImageJ or OME metadata. Saving is in `tiff_writing`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..core.arrays import AnyArray, Array
from ..core.errors import InputError
from .axes import Scale, Stack, arranged, millimetres, named, offered, picked, picture_volume
from .guards import byte_count, check_claim, damaged, dimensions, quiet
from .loading import planes, raw_block, wants_lazy
from .series import Series
from .stamp import KEY, with_stamp
from .tiff_writing import write as write
from .volume import Volume

# Programs write these for screens and printers, whatever the specimen's size.
_NOMINAL_DPI = (1, 72, 96, 100, 120, 144, 150, 200, 300)
# Planes are decoded whole.
_MOST_PLANE_BYTES = 2**32
_SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "min": 60.0}
_COLOUR = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)


def list_series(path: Path) -> list[Series]:
    with _opened(path) as file:
        return offered([stack for stack, _ in _stacks(path, file)])


def read(path: Path, lazy: bool | None, selector: str | None) -> Volume:
    with _opened(path) as file:
        stacks = _stacks(path, file)
        index, channel = picked(path, [stack for stack, _ in stacks], selector)
        stack, parts = stacks[index]
        series = parts[0]
        levels = [_voxels(path, parts, stack.shape, lazy)]
        coarser = series.levels[1:] if len(parts) == 1 else ()
        levels += [_voxels(path, [level], level.shape, True) for level in coarser]
        scale, line = _metadata(file, index)
        sources = {_file_of(page) for page in series} if series.is_multifile else set()
    volume = replace(picture_volume(levels, stack.axes, scale, channel), sources=tuple(sources))
    return with_stamp(volume, line, holds_affine=False)


def describe_section(path: Path) -> tuple[tuple[int, ...], np.dtype[Any], Scale]:
    """The (y, x[, rgb]) shape, type and scale of a file that holds one picture."""
    with _opened(path) as file:
        stack, parts = _stacks(path, file)[0]
        scale, _ = _metadata(file, 0)
    if set(stack.axes) - set("YXS-"):
        raise InputError(
            f"{path.name} holds several planes, so its folder is not a stack of sections: open the "
            "file itself."
        )
    return (
        (stack.length("Y"), stack.length("X"), *(3,) * ("S" in stack.axes)),
        parts[0].dtype,
        scale,
    )


def read_section(path: Path) -> Array:
    with tifffile.TiffFile(path) as file:
        stack, parts = _stacks(path, file)[0]
        plane: Array = arranged(parts[0].asarray(maxworkers=1), stack.axes)[0]
    return plane[..., :3] if plane.ndim == 3 else plane


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile logs that a file is cut short and goes on with what is left, so listen for that."""
    with quiet() as records, tifffile.TiffFile(path) as file:
        yield file
    for record in records:
        text = record.getMessage()
        if (record.levelno >= logging.ERROR and "TiffTag" not in text) or "missing" in text:
            raise damaged(path)


def _stacks(path: Path, file: tifffile.TiffFile) -> list[tuple[Stack, list[Any]]]:
    found: list[Any] = [one for one in file.series if not one.keyframe.is_reduced] or file.series
    if not found:
        raise damaged(path)
    first = found[0]
    alike = all((one.shape, one.dtype, len(one)) == (first.shape, first.dtype, 1) for one in found)
    if len(found) > 1 and alike and not file.is_ome:
        # Appending page by page makes each page a series of its own.
        shape = (len(found), *first.shape)
        return [(Stack("", named(path, "?" + _axes(first), shape), shape), found)]
    return [
        (Stack(one.name, named(path, _axes(one), one.shape), one.shape), [one]) for one in found
    ]


def _axes(series: Any) -> str:
    axes: str = series.axes
    page = series.keyframe
    if page.photometric not in _COLOUR or page.samplesperpixel < 3:
        # Samples that are not colours: tifffile's way to store a bare array, or else channels.
        if "S" in axes and series.kind == "shaped":
            return "YX".rjust(len(axes), "?")
        axes = axes.replace("S", "?" if "C" in axes else "C")
    if series.kind == "imagej" and "Z" not in axes and "C" in axes:
        # tifffile calls the planes of an ImageJ stack channels unless it is told otherwise.
        many = series.shape[axes.index("C")] > 4 or "spacing" in series.parent.imagej_metadata
        return axes.replace("C", "Z") if many else axes
    return axes


def _voxels(path: Path, parts: list[Any], shape: tuple[int, ...], lazy: bool | None) -> AnyArray:
    series = parts[0]
    page = series.keyframe
    if len(parts) == 1 and series.dataoffset is not None and not series.is_multifile:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        return raw_block(path, series.dataoffset, shape, dtype, lazy)
    pages = [page for part in parts for page in part]
    if any(page is None for page in pages):
        raise damaged(path)
    if page.compression == tifffile.COMPRESSION.NONE and not series.is_multifile:
        check_claim(path, shape, "u1", path.stat().st_size * 8 / page.bitspersample)
    if byte_count(page.shape, page.dtype) > _MOST_PLANE_BYTES:
        raise InputError(
            f"{path.name} claims planes of {dimensions(page.shape)}, and a compressed TIFF plane "
            f"may be {_MOST_PLANE_BYTES // 2**30} GiB at most: convert it to OME-Zarr."
        )
    ends = map(sum, zip(pages[-1].dataoffsets, pages[-1].databytecounts, strict=True))
    if max(ends) > pages[-1].parent.filehandle.size or len(page.dataoffsets) < np.prod(
        page.chunked
    ):
        raise damaged(path)
    fill = partial(_fill, [(_file_of(page), page.offset) for page in pages])
    lazy = wants_lazy(lazy, shape, series.dtype)
    return planes(path, fill, (len(pages), *page.shape), series.dtype, lazy=lazy).reshape(shape)


def _file_of(page: Any) -> Path:
    return Path(page.parent.filehandle.path)


def _fill(pages: Sequence[tuple[Path, int]], indices: Sequence[int], out: Array) -> None:
    with ExitStack() as stack:
        files: dict[Path, tifffile.TiffFile] = {}
        for plane, index in zip(out, indices, strict=True):
            path, offset = pages[index]
            if path not in files:
                files[path] = stack.enter_context(tifffile.TiffFile(path))
            # Going straight to the page spares a walk through all those before it.
            files[path].filehandle.seek(offset)
            tifffile.TiffPage(files[path], index).asarray(out=plane, maxworkers=1)


def _metadata(file: tifffile.TiffFile, index: int) -> tuple[Scale, str]:
    """The scale of an image, and our own line of geometry if there is one."""
    if file.ome_metadata:
        image = ElementTree.fromstring(file.ome_metadata).findall("{*}Image")[index]
        return _ome_scale(image.findall("{*}Pixels")[0].attrib), image.findtext(
            "{*}Description", ""
        )
    page = file.pages.first
    per_unit = dict(zip("XY", page.resolution, strict=True))
    steps = {axis: 1 / count for axis, count in per_unit.items() if count}
    unit = {2: "inch", 3: "cm"}.get(page.resolutionunit)
    if fields := file.imagej_metadata:
        # ImageJ leaves out a spacing of 1, and units that are the same as that of x.
        steps["Z"] = float(fields.get("spacing", 1))
        unit = fields.get("unit", unit if steps.get("X") != 1 else None)
        for axis in steps:
            steps[axis] *= millimetres(fields.get(f"{axis.lower()}unit", unit)) or 1
        seconds = fields.get("finterval", 0) * _SECONDS.get(fields.get("tunit", "s"), 0)
        return Scale(steps, unit, seconds=seconds or None), str(fields.get(KEY, ""))
    mm = millimetres(unit)
    if not mm or round(per_unit["X"] * 25.4 / mm) in _NOMINAL_DPI or per_unit["X"] == 1:
        return Scale({}), ""
    return Scale({axis: step * mm for axis, step in steps.items()}, unit), ""


def _ome_scale(pixels: dict[str, str]) -> Scale:
    units = {axis: pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"}
    steps = {
        axis: float(pixels[f"PhysicalSize{axis}"]) * (millimetres(unit) or 1)
        for axis, unit in units.items()
        if f"PhysicalSize{axis}" in pixels
    }
    per_unit = _SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0)
    seconds = float(pixels.get("TimeIncrement", 0)) * per_unit
    return Scale(steps, units["X"] if steps else None, seconds=seconds or None)
