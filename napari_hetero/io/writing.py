"""Save a `Volume` in the format that the path's suffix names."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Literal

from ..core.errors import InputError
from .atomic import replacing
from .formats import WRITE_SUFFIXES, PathLike, format_by_suffix, suffix
from .orientation import as_stored
from .volume import Volume
from .voxels import portable_dtype


def check_format(path: PathLike) -> None:
    """Refuse, before any work is done, a suffix that `write` does not know."""
    if suffix(path) not in WRITE_SUFFIXES:
        raise InputError(
            f"Cannot save {Path(path).name}: the name must end in .nii.gz, .nii, .nrrd, .tif, "
            ".ome.tif or .ome.zarr."
        )


def write(
    path: PathLike,
    volume: Volume,
    *,
    overwrite: bool = False,
    protect: Iterable[PathLike] = (),
    zarr_version: Literal["0.4", "0.5"] | None = None,
) -> None:
    """Save `volume` in its source's axis order, completely or not at all.

    Lazy data is computed a piece at a time. Bool is saved as uint8, and 64-bit integers in the
    narrowest type that holds them. NaN is kept. Only voxels and geometry are written.
    OME-Zarr is saved in `zarr_version`: by default 0.5, or 0.4 if the source was older than 0.5.

    Raises:
        InputError: if the suffix is unknown, the disk is full, `path` exists and `overwrite` is
            off, or `path` would touch `volume.sources` or `protect`.
    """
    check_format(path)
    if zarr_version not in (None, "0.4", "0.5"):
        raise InputError(f"OME-Zarr is saved as version 0.4 or 0.5, not {zarr_version}.")
    if zarr_version:
        volume = replace(volume, layout=replace(volume.layout, zarr_version=zarr_version))
    module = import_module(f".{format_by_suffix(path)}", __package__)
    with replacing(path, overwrite=overwrite, protect=(*volume.sources, *protect)) as temporary:
        stored = as_stored(volume)
        module.write(temporary, stored, portable_dtype(stored.data))
