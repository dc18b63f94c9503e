"""Small JSON files that say what they are: saved models, maps and settings."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core.errors import InputError
from .atomic import replacing
from .formats import PathLike

MOST_BYTES = 2**28


class Document(BaseModel):
    """Subclasses give `kind` (words for a message, such as "model") and `version` defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    kind: str
    version: int


D = TypeVar("D", bound=Document)


def save_document(
    path: PathLike, document: Document, *, overwrite: bool = False, protect: Iterable[PathLike] = ()
) -> None:
    """Save `document` as JSON, completely or not at all.

    Raises:
        InputError: as `atomic.replacing` does, or if the file would be too large to load.
    """
    text = document.model_dump_json().encode() + b"\n"
    _check_size(Path(path), document.kind, len(text))
    with replacing(path, overwrite=overwrite, protect=protect) as temporary:
        temporary.write_bytes(text)


def load_document(path: PathLike, model: type[D]) -> D:
    """Read a file that `save_document` wrote from a `model`.

    Raises:
        InputError: if the file is missing, oversized, damaged, of another kind or too new.
    """
    path = Path(path).expanduser()
    kind, version = (model.model_fields[name].default for name in ("kind", "version"))
    try:
        _check_size(path, kind, path.stat().st_size)
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged, or no {kind} file: it is not JSON.") from error
    found = fields.get("kind") if isinstance(fields, dict) else None
    if found != kind:
        instead = f": its kind is {found[:60]!r}" if isinstance(found, str) else ""
        raise InputError(f"{path.name} is not a {kind} file{instead}.")
    if not isinstance(fields.get("version"), int):
        raise InputError(f"{path.name} is damaged: it has no version number.")
    if fields["version"] > version:
        raise InputError(
            f"{path.name} is from a newer version of napari-hetero (format {fields['version']}; "
            f"this one reads up to {version}), so update napari-hetero."
        )
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:60]
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        cause = f"{where}: {problem}" if where else problem
        raise InputError(f"{path.name} is damaged ({cause}).") from error


def _check_size(path: Path, kind: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name} is too large for a {kind} file: the limit is {MOST_BYTES // 2**20} MiB."
        )
