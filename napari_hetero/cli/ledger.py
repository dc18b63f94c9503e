"""An output folder's record of what made each result, so that a rerun knows what is finished."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..core.errors import InputError
from ..io.atomic import replacing
from ..io.documents import Document, load_document, save_document
from ..io.formats import files_in, is_zarr
from .outputs import make_folder
from .running import option_files

FOLDER = ".napari-hetero"
_NO_EFFECT_ON_VOXELS = {
    *("inputs", "output", "format", "table", "save_maps", "corrections"),
    *("overwrite", "scheduler", "threads", "settings"),
}
_VOXELS_BESIDE = {".hdr": ".img", ".img": ".hdr", ".mhd": ".raw", ".nhdr": ".raw"}


class Entry(Document):
    """`recipe` and `files`, which names what was made, are digests: paths may name patients."""

    kind: str = "run record"
    version: int = 1
    recipe: str
    files: tuple[str, ...] = ()
    summary: str = ""
    tables: list[list[list[Any]]] = []  # noqa: RUF012 - pydantic copies it


def recipes(command: str, options: SimpleNamespace) -> Callable[[Path], str]:
    """From an input to a digest that changes with it, the options and the files that they name."""
    files = option_files(options)
    names = {str(path) for path in files}
    settings = sorted(
        (name, value)
        for name, value in vars(options).items()
        if name not in _NO_EFFECT_ON_VOXELS and name != "also" and str(value) not in names
    )
    shared = _digest(command, settings, [_stamp(path) for path in files])
    return lambda source: _digest(shared, _stamp(source))


def recall(output: Path) -> Entry | None:
    try:
        return load_document(_entry_path(output), Entry)
    except InputError:
        return None


def key(path: Path) -> str:
    return _digest(str(path.resolve()))[:16]


@contextmanager
def recording(output: Path, entry: Entry) -> Iterator[None]:
    """Record `entry` if the block, which saves what it describes, succeeds."""
    path = _entry_path(output)
    make_folder(path.parent)
    with replacing(path, overwrite=True) as staged:
        save_document(staged, entry)
        yield


def owns_table(folder: Path, table: Path) -> bool:
    entry = recall(_table_key(folder, table))
    return entry is not None and entry.recipe == _digest(_stamp(table))


def record_table(folder: Path, table: Path) -> None:
    entry = Entry(recipe=_digest(_stamp(table)))
    save_document(_entry_path(_table_key(folder, table)), entry, overwrite=True)


def _table_key(folder: Path, table: Path) -> Path:
    return folder / f"table-{key(table)}"


def _entry_path(output: Path) -> Path:
    return output.parent / FOLDER / f"{output.name}.json"


def _stamp(source: Path) -> object:
    """The place of `source`, and the size and date of each of its files."""
    try:
        if source.is_dir():
            files = sorted(source.rglob("*") if is_zarr(source) else files_in(source))
        else:
            files = [source, source.with_suffix(_VOXELS_BESIDE.get(source.suffix, source.suffix))]
        stats = [file.stat() for file in files if file.is_file()]
    except OSError:
        stats = []  # reading it will name the cause
    return str(source.resolve()), [(stat.st_size, stat.st_mtime_ns) for stat in stats]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
