"""Save a `Volume` in the format that the path's suffix names."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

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
    path: PathLike, volume: Volume, *, overwrite: bool = False, protect: Iterable[PathLike] = ()
) -> None:
    """Save `volume` in its source's axis order, completely or not at all.

    Lazy data is computed a piece at a time. Bool is saved as uint8, and 64-bit integers in the
    narrowest type that holds them. NaN is kept. Only voxels and geometry are written.

    Raises:
        InputError: if the suffix is unknown, the disk is full, `path` exists and `overwrite` is
            off, or `path` would touch `volume.sources` or `protect`.
    """
    check_format(path)
    module = import_module(f".{format_by_suffix(path)}", __package__)
    with replacing(path, overwrite=overwrite, protect=(*volume.sources, *protect)) as temporary:
        stored = as_stored(volume)
        module.write(temporary, stored, portable_dtype(stored.data))
