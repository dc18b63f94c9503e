"""napari's writer hooks, for File > Save. Its dialog has already asked about overwriting."""

from typing import Any

from .. import io
from ..core.errors import InputError
from .origins import open_files, volume_of


def write_image(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    return _write(path, data, state, labels=False)


def write_labels(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    return _write(path, data, state, labels=True)


def _write(path: str, data: Any, state: dict[str, Any], *, labels: bool) -> list[str]:
    finest = data[0] if state.get("multiscale") else data
    try:
        volume = volume_of(finest, state, labels=labels)
        io.write(path, volume, overwrite=True, protect=open_files())
    except InputError as error:
        # napari reports any ValueError as "no plugin can write this", which hides the cause.
        raise OSError(str(error)) from None
    return [path]
