"""What the results of several inputs are called in one folder."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .. import io
from ..core.errors import InputError
from ..io.formats import format_of, suffix


def result_names(sources: Sequence[Path], wanted_format: str | None) -> list[str]:
    """Inputs that would share a name are told apart by their folders, or else by their suffixes."""
    sources = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 - keeps links
    wanted = wanted_format and format_suffix(wanted_format)
    names = [io.stem(source) + (wanted or _own_suffix(source)) for source in sources]
    twins = Counter(zip(names, (source.parent for source in sources), strict=True))
    tags = [
        [suffix(source)[1:] or "folder"]
        if twins[name, source.parent] > 1
        else [*source.parts[1:-1]]
        for source, name in zip(sources, names, strict=True)
    ]
    while True:
        uses = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not clashing:
            return names
        for index in clashing:
            names[index] = f"{tags[index].pop() if tags[index] else index}-{names[index]}"


def format_suffix(wanted: str) -> str:
    """The suffix that `--format` asks for."""
    if (dotted := "." + wanted.lower().lstrip(".")) not in io.WRITE_SUFFIXES:
        allowed = ", ".join(known[1:] for known in io.WRITE_SUFFIXES)
        raise InputError(f"--format must be one of {allowed}, not {wanted!r}.")
    return dotted


def _own_suffix(source: Path) -> str:
    if suffix(source) in io.WRITE_SUFFIXES:
        return suffix(source)
    try:
        found = format_of(source, glance=True)
    except OSError:
        found = None  # reading it will name the cause
    like = {"sections": ".tif", "pictures": ".tif", "tiff": ".tif", "ome_zarr": ".ome.zarr"}
    return like.get(found or "", ".nii.gz")
