"""What every command does around its work: threads, a cluster, reading an input."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from .. import core, io
from ..core.errors import InputError
from .terminal import say

CONNECT_SECONDS = 10


@contextmanager
def workers(options: SimpleNamespace) -> Iterator[None]:
    """Use the threads, or the cluster, that the options ask for."""
    with ExitStack() as stack:
        stack.enter_context(core.threads(options.threads))
        if options.scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise InputError(
                    "--scheduler needs dask.distributed: install napari-hetero's distributed extra."
                ) from None
            try:
                client = stack.enter_context(Client(options.scheduler, timeout=CONNECT_SECONDS))
            except (OSError, ValueError):
                raise InputError(f"No dask scheduler answers at {options.scheduler}.") from None
            if not client.nthreads():
                raise InputError(f"The dask cluster at {options.scheduler} has no workers.")
        yield


def read_input(path: Path, options: SimpleNamespace, *, quietly: bool = False) -> io.Volume:
    volume = io.read(path, series=options.series, lazy=True if options.scheduler else None)
    for notice in () if quietly else volume.notices:
        say(f"{path.name}: {notice}")
    return volume


def other_inputs(options: SimpleNamespace) -> list[Path]:
    """The files that options name for reading, which must be protected like the inputs."""
    named = [getattr(options, name, None) for name in ("model", "maps", "reference", "settings")]
    paths = [path for path in named if isinstance(path, Path)] + (
        getattr(options, "also", None) or []
    )
    return paths + [Path(options.mask)] * (options.mask not in ("auto", "none"))


@contextmanager
def as_sentences() -> Iterator[None]:
    """Turn the failures that are no fault of the program into `InputError`."""
    try:
        yield
    except MemoryError:
        raise InputError("There is not enough memory for this image.") from None
    except Exception as error:
        distributed = sys.modules.get("distributed")
        if distributed and isinstance(error, distributed.KilledWorker):
            raise InputError("The cluster's workers kept dying on this image.") from None
        raise
