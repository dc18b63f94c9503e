"""Open any supported path as a `Volume`.

A format's module has `read(path, lazy)`, which gives the volume in stored order. One that can hold
several images also has `list_series(path)`, and its `read` takes the selector too.
"""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ..core.arrays import as_dask, is_lazy
from ..core.blocks import thread_count
from ..core.errors import InputError
from .formats import PathLike, files_in, format_by_suffix, format_of, stem
from .guards import check_memory, explained, listed, quiet
from .orientation import upright
from .series import Series
from .volume import Volume
from .voxels import packed


def read(path: PathLike, *, series: str | int | None = None, lazy: bool | None = None) -> Volume:
    """Open an image file, a DICOM folder or a folder of sections, with values in real units.

    `series` is a selector from `list_series`; formats that hold one image ignore it. `lazy` asks
    for a dask array (True) or a NumPy array (False); by default OME-Zarr and large stacks are
    lazy. NaN is kept; an alpha channel is not.

    Raises:
        SeveralSeries: if there is a choice to make and `series` does not make it.
        InputError: if the path is missing, unsupported, damaged or too large for memory.
    """
    path = Path(path).expanduser().absolute()
    with explained(path), quiet():
        module = _module(path)
        if hasattr(module, "list_series"):
            stored = module.read(path, lazy, None if series is None else str(series))
        else:
            stored = module.read(path, lazy)
        if stored.data.dtype.kind not in "biuf":
            raise InputError(f"{path.name} holds {stored.data.dtype} values, not real numbers.")
        volume = upright(stored)
        data, valid, pyramid = volume.data, volume.valid, volume.pyramid
        if volume.rgb:
            data, pyramid = data[..., :3], tuple(level[..., :3] for level in pyramid)
        if lazy is False and is_lazy(data):
            check_memory(path, data.shape, data.dtype)
            data, valid = np.asarray(data), valid if valid is None else np.asarray(valid)
        if isinstance(data, np.ndarray):
            data = packed(data, threads=thread_count())
            data = as_dask(data) if lazy else data
    sources = tuple(dict.fromkeys((path, *volume.sources)))
    return replace(
        volume, data=data, valid=valid, pyramid=pyramid, name=stem(path), sources=sources
    )


def list_series(path: PathLike) -> tuple[Series, ...]:
    """The images that `path` holds, from their headers alone. Most paths hold one.

    Raises:
        InputError: if the path is missing or unsupported.
    """
    path = Path(path).expanduser().absolute()
    with explained(path), quiet():
        module = _module(path)
        if hasattr(module, "list_series"):
            return tuple(module.list_series(path))
    return (Series("1", stem(path)),)


def _module(path: Path) -> ModuleType:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir() and not (path.is_file() and path.stat().st_size):
        raise InputError(f"{path.name} is empty.")
    if name := format_of(path):
        return import_module(f".{name}", __package__)
    if not path.is_dir():
        raise InputError(
            f"{path.name} is not in a known format: NIfTI, Analyze, MGZ, DICOM, NRRD, MetaImage, "
            "TIFF, PNG, JPEG, OME-Zarr or .npy."
        )
    images = sorted(file.name for file in files_in(path, depth=0) if format_by_suffix(file))
    hint = f"; open one of its files instead ({listed(images, 3)})" if images else ""
    raise InputError(f"The folder {path.name} holds no DICOM slices or section pictures{hint}.")
