"""MetaImage. ITK's reader prints to the terminal on a short file, so the header is read here."""

from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from .axes import arranged
from .guards import damaged, too_many_axes
from .loading import LAZY_SCAN_BYTES, packed_block, raw_block
from .orientation import LPS_TO_RAS, REVERSED
from .volume import Layout, Volume

_TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8"},
    **{"FLOAT": "f4", "DOUBLE": "f8"},
}
_SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Rotation", "Orientation"), "TransformMatrix"),
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}
_MOST_LINES = 1000


def read(path: Path, lazy: bool | None) -> Volume:
    fields, header_end = _header(path)

    def flag(name: str, default: str = "False") -> bool:
        return fields.get(name, default)[:1] in "Tt1"

    name = fields["ElementDataFile"]
    if not name:
        raise damaged(path)
    if name.startswith("LIST") or "%" in name or not flag("BinaryData", "True"):
        raise InputError(f"{path.name} keeps its voxels as text or in many files: save it as .mha.")
    file = path if name.upper() == "LOCAL" else path.parent / name
    offset = int(fields.get("HeaderSize", 0)) or (header_end if file == path else 0)
    code = _TYPES[fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
    dtype = np.dtype((">" if flag("BinaryDataByteOrderMSB") else "<") + code)
    sizes = tuple(map(int, fields["DimSize"].split()))
    channels = int(fields.get("ElementNumberOfChannels", 1))
    rgb = channels in (3, 4) and dtype == np.uint8
    shape = (*sizes[::-1], channels)
    axes = "TZYX"[-len(sizes) :] + ("-" if channels == 1 else "S" if rgb else "C")
    axes = axes.replace("T", "-") if shape[0] == 1 else axes
    if len(sizes) > 4 or {"T", "C"} <= set(axes):
        raise too_many_axes(path, shape)
    if flag("CompressedData"):
        data = packed_block(file, offset, shape, dtype, "zlib")
    else:
        data = raw_block(file, offset, shape, dtype, lazy, LAZY_SCAN_BYTES)
    return Volume(
        arranged(data, axes),
        _affine(fields, len(sizes)),
        rgb=rgb,
        anatomical=len(sizes) > 2,
        sources=(file,),
        layout=Layout(ndim=min(len(sizes), 3), channels="C" in axes),
    )


def _header(path: Path) -> tuple[dict[str, str], int]:
    fields = {}
    with path.open("rb") as file:
        for _ in range(_MOST_LINES):
            key, _, value = file.readline(2**16).decode(errors="surrogateescape").partition("=")
            fields[_SYNONYMS.get(key.strip(), key.strip())] = value.strip()
            if "ElementDataFile" in fields:
                return fields, file.tell()
    raise damaged(path)


def _affine(fields: dict[str, str], ndim: int) -> Floats:
    def numbers(name: str, default: Floats) -> Floats:
        return np.array(fields[name].split(), np.float64) if name in fields else default

    spacing = numbers("ElementSpacing", numbers("ElementSize", np.ones(ndim)))
    steps = numbers("TransformMatrix", np.eye(ndim)).reshape(ndim, ndim).T * spacing
    space = min(ndim, 3)
    affine = np.eye(4)
    affine[:space, :space] = steps[:space, :space]
    affine[:space, 3] = numbers("Offset", np.zeros(ndim))[:space]
    return LPS_TO_RAS @ affine[:, REVERSED]
