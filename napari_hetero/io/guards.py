"""What every reader needs to turn a bad file into one sentence, quickly and quietly."""

import logging
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import Cancelled, InputError

# Deflate cannot shrink data further than this.
DEFLATE_RATIO = 1032
_LOGGERS = ("nibabel.global", "pydicom", "tifffile")
_NOISY_MODULES = r"nibabel|pydicom|tifffile|zarr|PIL|nrrd|numpy|napari_hetero\.io"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Raise InputError in place of whatever a library raises for `path`."""
    try:
        yield
    except (InputError, Cancelled):
        raise
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory.") from error
    except (FileNotFoundError, PermissionError) as error:
        cause = error.strerror or "a file is missing"
        raise InputError(f"Cannot read {error.filename or path}: {cause}.") from error
    except Exception as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(
        f"Cannot read {path.name}: it is damaged, cut short, or not in the format that its name "
        "suggests."
    )


def too_many_axes(path: Path, shape: Sequence[int]) -> InputError:
    return InputError(
        f"{path.name} has too many axes ({dimensions(shape)}): the most is time and three of space."
    )


@contextmanager
def quiet() -> Iterator[list[logging.LogRecord]]:
    """Keep the file libraries off the terminal; yield what they log from this thread."""
    records: list[logging.LogRecord] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            records.append(record)
        return False

    for name in _LOGGERS:
        # In front, so that the innermost of nested blocks hears the record.
        logging.getLogger(name).filters.insert(0, keep)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=_NOISY_MODULES)
            yield records
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(keep)


def byte_count(shape: Sequence[int], dtype: Any) -> int:
    return math.prod(map(int, shape)) * int(np.dtype(dtype).itemsize)


def check_claim(path: Path, shape: Sequence[int], dtype: Any, most_bytes: float) -> None:
    """Refuse a header that promises more voxels than its file can hold."""
    if min(shape) < 1:
        raise InputError(f"{path.name} holds no voxels: its header gives {dimensions(shape)}.")
    if byte_count(shape, dtype) > most_bytes:
        raise InputError(
            f"{path.name} is cut short or damaged: it is too small for the {dimensions(shape)} "
            "voxels that its header claims."
        )


def check_memory(path: Path, shape: Sequence[int], dtype: Any) -> None:
    """Refuse an array that would not fit in memory twice, which reordering it may take."""
    import psutil

    needed, total = byte_count(shape, dtype), psutil.virtual_memory().total
    if 2 * needed > total:
        raise InputError(
            f"{path.name} claims {dimensions(shape)} voxels ({needed / 1e9:,.1f} GB), too many to "
            f"load into {total / 1e9:.0f} GB of memory; OME-Zarr and TIFF stacks can be any size."
        )


def dimensions(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def listed(names: Sequence[object], most: int = 6) -> str:
    """A few of `names`, for a sentence."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
