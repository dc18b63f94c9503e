"""NRRD. pynrrd parses the header; the voxels are streamed, which takes a third of the memory."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core.arrays import AnyArray, Floats
from ..core.errors import InputError
from .axes import Scale, arranged, is_flat, millimetres, picture_volume
from .guards import too_many_axes
from .loading import LAZY_SCAN_BYTES, packed_block, raw_block
from .orientation import LPS_TO_RAS, REVERSED
from .stamp import KEY, stamp_of, with_stamp
from .streaming import compressing, write_raw
from .volume import Layout, Volume, checked_affine

_TO_RAS = {
    **dict.fromkeys(("ras", "rast", "right-anterior-superior"), (1, 1, 1)),
    **dict.fromkeys(("las", "last", "left-anterior-superior"), (-1, 1, 1)),
}
_PACKINGS = {"gzip": "gzip", "gz": "gzip", "bzip2": "bzip2", "bz2": "bzip2"}
_SPATIAL_KINDS = ("domain", "space", "???", "none")


def read(path: Path, lazy: bool | None) -> Volume:
    with path.open("rb") as file:
        # pynrrd would drop the accents from the name of a detached file.
        lines = iter(lambda: file.readline(2**24).decode(errors="surrogateescape"), "")
        header: dict[str, Any] = nrrd.read_header(lines)
        header_end = file.tell()
    detached = header.get("data file", header.get("datafile"))
    source = path.parent / detached if detached else path
    data = _voxels(source, 0 if detached else header_end, header, lazy)
    axes = _axes(path, header, data.dtype)
    spatial = [index for index, axis in enumerate(axes[::-1]) if axis in "ZYX"]
    if "space directions" in header:
        volume = Volume(
            arranged(data, axes),
            _affine(header, spatial),
            rgb="S" in axes,
            anatomical=len(header["space directions"][spatial[0]]) > 2,
            layout=Layout(ndim=len(spatial), channels="C" in axes),
        )
    else:
        volume = picture_volume([data], axes, _scale(header, spatial))
    volume = with_stamp(volume, header.get(KEY, ""), holds_affine="space directions" in header)
    return replace(volume, sources=(source,))


def _voxels(path: Path, offset: int, header: dict[str, Any], lazy: bool | None) -> AnyArray:
    shape = tuple(header["sizes"][::-1].tolist())
    encoding = header["encoding"].lower()
    # Reading one voxel is the public way to have pynrrd name the type.
    one = {"dimension": 1, "sizes": np.ones(1, int), "encoding": "raw", "type": header["type"]}
    dtype = nrrd.read_data(
        one | {"endian": header.get("endian", "little")}, BytesIO(bytes(8))
    ).dtype
    skip = header.get("byte skip", header.get("byteskip", 0))
    with path.open("rb") as file:
        file.seek(offset)
        for _ in zip(range(header.get("line skip", header.get("lineskip", 0))), file, strict=False):
            pass
        offset = file.tell()
        if encoding in ("ascii", "text", "txt"):
            return np.array(file.read().replace(b",", b" ").split(), dtype).reshape(shape)
    if encoding == "raw":
        return raw_block(
            path, -1 if skip < 0 else offset + skip, shape, dtype, lazy, LAZY_SCAN_BYTES
        )
    if encoding not in _PACKINGS or skip < 0:
        raise InputError(f"{path.name} uses a rare NRRD encoding: save it as raw or gzip.")
    return packed_block(path, offset, shape, dtype, _PACKINGS[encoding], skip=skip)


def _axes(path: Path, header: dict[str, Any], dtype: np.dtype[Any]) -> str:
    """The letter of each axis, slowest first."""
    sizes = header["sizes"].tolist()
    kinds = header.get("kinds", ["domain"] * len(sizes))
    directions = header.get("space directions", [0] * len(sizes))
    axes, free = "", list("XYZ")
    for size, kind, direction in zip(sizes, kinds, directions, strict=True):
        colour = "color" in kind or (kind == "vector" and dtype == np.uint8)
        if free and kind in _SPATIAL_KINDS and not np.isnan(np.array(direction, float)).any():
            axes += free.pop(0)
        elif size == 1:
            axes += "-"
        else:
            axes += "S" if colour and size in (3, 4) else "T" if axes or kind == "time" else "C"
    if axes.count("T") + axes.count("C") > 1:
        raise too_many_axes(path, sizes)
    return axes[::-1]


def _affine(header: dict[str, Any], spatial: list[int]) -> Floats:
    steps = np.array([header["space directions"][axis][:3] for axis in spatial]).T
    origin = np.nan_to_num(header.get("space origin", np.zeros(3)))[: len(steps)]
    affine = np.eye(4)
    affine[: len(steps), : len(spatial)] = steps
    affine[: len(steps), 3] = origin
    if len(spatial) == 2:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / np.linalg.norm(normal)
    affine[:3] *= millimetres(header.get("space units", ["mm"])[0]) or 1
    # ITK takes every space that it does not know for LPS.
    signs = _TO_RAS.get(header.get("space", "").lower().removesuffix("-time"), (-1, -1, 1))
    return checked_affine(np.diag([*signs, 1]) @ affine[:, REVERSED])


def _scale(header: dict[str, Any], spatial: list[int]) -> Scale:
    if "spacings" not in header:
        return Scale({})
    units = header.get("units", ["mm"] * header["dimension"])
    steps = [header["spacings"][axis] * (millimetres(units[axis]) or 1) for axis in spatial]
    return Scale(dict(zip("XYZ", np.nan_to_num(steps).tolist(), strict=False)), "mm")


def write(path: Path, stored: Volume, dtype: np.dtype[Any]) -> None:
    flat = is_flat(stored) and not stored.anatomical
    space = 2 if flat else 3
    affine = (LPS_TO_RAS @ stored.affine)[:space, REVERSED] + 0.0
    # Each axis's size, kind and direction, fastest first.
    axes = [(stored.grid[2 - n], "domain", nrrd.format_vector(affine[:, n])) for n in range(space)]
    if stored.rgb:
        colours = stored.data.shape[-1]
        axes.insert(0, (colours, f"{'RGBA'[:colours]}-color", "none"))
    if stored.has_time:
        axes.append((stored.data.shape[0], "list", "none"))
    sizes, kinds, directions = (" ".join(map(str, column)) for column in zip(*axes, strict=True))
    lines = [
        "NRRD0005",
        f"type: {({'float32': 'float', 'float64': 'double'}).get(dtype.name, dtype.name)}",
        f"dimension: {len(axes)}",
        "space dimension: 2" if flat else "space: left-posterior-superior",
        f"sizes: {sizes}",
        f"space directions: {directions}",
        f"kinds: {kinds}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {nrrd.format_vector(affine[:, 3])}",
    ]
    if line := stamp_of(stored, holds_affine=True):
        lines.append(f"{KEY}:={line}")
    with path.open("wb") as plain:
        plain.write("\n".join([*lines, "", ""]).encode())
        with compressing(plain) as file:
            write_raw(file, stored.data, dtype, has_time=stored.has_time, scratch=path.parent)
