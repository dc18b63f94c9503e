"""Saving TIFF stacks with their spacing, a plane at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import as_array
from ..core.errors import InputError
from .axes import MM_PER_UNIT, letters
from .formats import suffix
from .guards import byte_count
from .stamp import KEY, stamp_of
from .streaming import slabs
from .volume import Volume

_SYMBOLS = {"millimeter": "mm", "micrometer": "µm", "nanometer": "nm"}
# A classic TIFF addresses 4 GiB, some of which its page headers take.
_CLASSIC_BYTES = 2**32 - 2**27


def write(path: Path, stored: Volume, dtype: np.dtype[Any]) -> None:
    """With ImageJ's metadata where ImageJ can hold the data, and otherwise with OME's."""
    axes, shape = letters(stored), tuple(stored.data.shape)
    if stored.grid[0] == 1:
        z = axes.index("Z")
        axes, shape = axes.replace("Z", ""), shape[:z] + shape[z + 1 :]
    big = byte_count(shape, dtype) > _CLASSIC_BYTES
    fits_imagej = dtype.char in ("B" if stored.rgb else "BHhf") and not big
    imagej = fits_imagej and not suffix(path).startswith(".ome")
    ome = not imagej and not (dtype.kind in "iu" and dtype.itemsize == 8)
    if not (imagej or ome):
        raise InputError(f"TIFF with spacing cannot hold the {dtype} values: save as NRRD instead.")
    if imagej and axes.startswith("CZ"):
        # ImageJ wants the channels of each slice together.
        data = as_array(stored.data).swapaxes(0, 1)
        axes, shape = "ZC" + axes[2:], data.shape
    else:
        data = stored.data
    if imagej and shape[-1] == 1:
        axes, shape = axes + "S", (*shape, 1)  # Or tifffile takes x for the samples.
    known = stored.spacing_known
    unit = stored.layout.unit if known else "millimeter"
    dz, dy, dx = (step / MM_PER_UNIT[unit] for step in stored.spacing)
    line, seconds = stamp_of(stored, holds_affine=False), stored.has_time and stored.layout.seconds
    fields: dict[str, Any]
    if imagej:
        symbol = _SYMBOLS[unit].replace("µ", "u") if known else None
        fields = {
            "spacing": not axes.startswith("CY") and dz,
            "unit": symbol,
            "finterval": seconds,
            KEY: line,
        }
    else:
        fields = {"Description": line, "TimeIncrement": seconds}
        for axis, step in zip("ZYX", (dz, dy, dx), strict=True):
            fields[f"PhysicalSize{axis}"] = step
            fields[f"PhysicalSize{axis}Unit"] = _SYMBOLS[unit] if known else "pixel"
    # As bytes, because NumPy's own writing does not say when the disk is full.
    runs = slabs(data, dtype, has_time=stored.has_time, scratch=path.parent)
    planes = (plane.tobytes() for run in runs for plane in run)
    with tifffile.TiffWriter(path, bigtiff=big, byteorder="<", imagej=imagej, ome=ome) as file:
        file.write(
            planes,
            shape=shape,
            dtype=dtype,
            photometric="rgb" if stored.rgb else "minisblack",
            planarconfig="contig" if stored.rgb else None,
            resolution=(1 / dx, 1 / dy),
            resolutionunit="none",
            metadata={"axes": axes} | {name: value for name, value in fields.items() if value},
        )
