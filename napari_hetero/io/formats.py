"""Which format a path is in, told cheaply: nothing heavy is imported here."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# Each format is named after the module that handles it. Longer suffixes come first.
_FORMATS = {
    "nifti": (".nii.gz", ".nii", ".hdr.gz", ".img.gz", ".hdr", ".img", ".mgz", ".mgh"),
    "nrrd_file": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "minc": (".mnc",),
    "dicom": (".dcm", ".dicom", ".ima"),
    "tiff": (".ome.tiff", ".ome.tif", ".tiff", ".tif", ".btf"),
    "pictures": (".png", ".jpg", ".jpeg", ".bmp"),
    "npy": (".npy",),
    "ome_zarr": (".ome.zarr", ".zarr"),
}
READ_SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
WRITE_SUFFIXES = (
    *(".nii.gz", ".nii", ".nrrd"),
    *(".ome.tiff", ".ome.tif", ".tiff", ".tif"),
    *(".ome.zarr", ".zarr"),
)
SECTION_SUFFIXES = (*_FORMATS["tiff"], *_FORMATS["pictures"])

# A folder is searched this far for DICOM, so that opening a home folder by mistake ends soon.
FOLDER_DEPTH = 6
_GLANCE_FILES = 500
_FIRST_TAGS = (b"\x08\0\0\0", b"\x08\0\x05\0", b"\x08\0\x08\0", b"\x02\0\0\0")


def suffix(path: PathLike) -> str:
    """The known suffix of `path` in lower case, such as ".nii.gz", or else ""."""
    name = os.fspath(path).rstrip("/\\").lower()
    return next((suffix for suffix in READ_SUFFIXES if name.endswith(suffix)), "")


def stem(path: PathLike) -> str:
    """The name of `path` without a known suffix such as .nii.gz or .ome.zarr."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - names "." without following links
    return name[: len(name) - len(suffix(name))] or name


def format_by_suffix(path: PathLike) -> str | None:
    own = suffix(path)
    return next((name for name, suffixes in _FORMATS.items() if own in suffixes), None)


def format_of(path: Path, *, glance: bool = False) -> str | None:
    """The format of an existing path. With `glance`, only part of a large folder is tried."""
    if not path.is_dir():
        return "dicom" if is_dicom(path) else format_by_suffix(path)
    if is_zarr(path):
        return "ome_zarr"
    pictures = sum(suffix(file) in SECTION_SUFFIXES for file in files_in(path, depth=0))
    # Scans come with logos and previews, and pictures with a stray scan: the majority decides.
    limit = _GLANCE_FILES + 2 * pictures if glance or pictures else None
    slices = filter(is_dicom, islice(files_in(path), limit))
    if next(islice(slices, max(pictures - 1, 0), None), None):
        return "dicom"
    return "sections" if pictures else None


def can_read(path: PathLike) -> bool:
    """Whether `path` looks like an image file, or a folder of slices or sections, for `read`."""
    try:
        return Path(path).exists() and format_of(Path(path), glance=True) is not None
    except (OSError, ValueError):
        return False


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_dicom(path: Path) -> bool:
    """By content, since DICOM files often have no suffix. Old ones lack the preamble too."""
    named = format_by_suffix(path)
    if named not in (None, "nifti") or not path.is_file():
        return named == "dicom"
    with path.open("rb") as file:
        bare = file.read(4) in _FIRST_TAGS and path.suffix.lower() not in (".img", ".raw")
    return bare or is_marked_dicom(path)


def is_marked_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def files_in(folder: Path, depth: int = FOLDER_DEPTH) -> Iterator[Path]:
    """The files in and below `folder`, without hidden ones such as macOS's ._ companions."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith((".", "__MACOSX"))]
    yield from (Path(entry) for entry in entries if entry.is_file())
    for entry in entries:
        if depth and entry.is_dir() and os.access(entry, os.R_OK) and not is_zarr(Path(entry)):
            yield from files_in(Path(entry), depth - 1)
