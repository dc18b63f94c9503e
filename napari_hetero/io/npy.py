"""NumPy's .npy files, which hold an array and no geometry."""

from pathlib import Path

import numpy as np
import psutil

from .axes import Scale, picture_volume, unnamed
from .guards import too_many_axes
from .loading import raw_block, wants_lazy
from .volume import Volume


def read(path: Path, lazy: bool | None) -> Volume:
    # Mapping reads the header alone, checks it against the file's size, and never unpickles.
    mapped = np.lib.format.open_memmap(path, "r")
    axes = unnamed(path, mapped.shape, mapped.dtype)
    if "C" in axes:
        raise too_many_axes(path, mapped.shape)
    if mapped.flags.c_contiguous:
        data = raw_block(path, mapped.offset, mapped.shape, mapped.dtype, lazy)
    else:
        # In Fortran order each plane is spread over all the file, so reading by planes is slow.
        lazy = wants_lazy(lazy, mapped.shape, mapped.dtype, psutil.virtual_memory().total // 4)
        data = raw_block(path, mapped.offset, mapped.shape[::-1], mapped.dtype, lazy).T
    return picture_volume([data], axes, Scale({}))
