"""An output folder's record of what made each result, so that a rerun knows what is finished."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import InputError
from ..io.documents import Document, load_document, save_document
from ..io.formats import files_in

FOLDER = ".napari-hetero"


class Entry(Document):
    """`recipe` is a digest, since paths may hold patients' names."""

    kind: str = "run record"
    version: int = 1
    recipe: str
    summary: str = ""
    tables: list[list[list[int | float | str]]] = []  # noqa: RUF012 - pydantic copies it


def digest(options: object, sources: Iterable[Path]) -> str:
    """Changes with the options, and with the place, size or date of any source."""
    result = hashlib.sha256(repr(options).encode())
    for source in sources:
        try:
            files = sorted(files_in(source)) if source.is_dir() else [source]
            stamps = [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]
        except OSError:
            stamps = []  # reading it will name the cause
        result.update(repr((str(source.resolve()), stamps)).encode())
    return result.hexdigest()


def recall(folder: Path, name: str) -> Entry | None:
    try:
        return load_document(folder / FOLDER / f"{name}.json", Entry)
    except InputError:
        return None


def record(folder: Path, name: str, entry: Entry) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    save_document(folder / FOLDER / f"{name}.json", entry, overwrite=True)
