"""What every command does around its work: signals, threads or a cluster, and reading inputs."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

from .. import core, io
from ..core.arrays import is_lazy
from ..core.errors import InputError
from ..core.remote import cluster_in_use, keep_busy
from . import scheduler
from .terminal import say

T = TypeVar("T")
Job = Callable[[io.Volume, SimpleNamespace], T]

_FILE_OPTIONS = ("mask", "model", "maps", "reference", "also")


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind the work, which removes whatever is half-written."""
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        if not isinstance(sys.exception(), KeyboardInterrupt):  # never cut the clearing up short
            raise KeyboardInterrupt

    # SIGTERM goes through SIGINT's handler, which a write may have swapped to hold it back.
    handlers = {signal.SIGINT: stop, signal.SIGTERM: lambda *_: signal.raise_signal(signal.SIGINT)}
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    except BaseException:
        if not stopped:
            raise
        # An extension module may have turned the interrupt into an error of its own.
        say("Stopped. Nothing is left half-written.")
        raise SystemExit(130) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def workers(options: SimpleNamespace) -> Iterator[None]:
    """Use the threads, or the cluster, that the options ask for."""
    with ExitStack() as stack:
        stack.enter_context(core.threads(options.threads))
        if options.scheduler:
            stack.enter_context(scheduler.connected(options.scheduler))
            scheduler.check_visible([*options.inputs, *option_files(options)])
        yield


@contextmanager
def as_sentences() -> Iterator[None]:
    """Turn the failures that are no fault of the program into `InputError`."""
    try:
        yield
    except MemoryError:
        raise InputError("There is not enough memory for this image.") from None
    except Exception as error:
        if cause := scheduler.explain(error):
            raise InputError(cause) from None
        raise


def option_files(options: SimpleNamespace) -> list[Path]:
    """The files, besides the inputs, that a result is made from."""
    return [path for name in _FILE_OPTIONS for path in _paths(options, name)]


def each_input(
    job: Job[T], paths: Sequence[Path], options: SimpleNamespace
) -> Iterator[Callable[[], T]]:
    """For each path in turn, a function that returns `job(volume, options)` or raises its error.

    On a cluster, images that fit in memory go to one worker each, several at a time. The others
    are spread over the workers block by block.
    """
    client = cluster_in_use()
    if client is None:
        yield from (partial(_run_here, job, path, options) for path in paths)
        return
    shared = with_absolute_paths(options)
    submitted = (
        client.submit(_run_if_small, job, path.absolute(), shared, pure=False) for path in paths
    )
    with closing(keep_busy(client, submitted)) as futures:
        for path, future in zip(paths, futures, strict=True):
            yield partial(_collect, future.result, job, path, options)


def with_absolute_paths(options: SimpleNamespace) -> SimpleNamespace:
    """For workers, which run in a folder of their own."""
    changed = {name: [p.absolute() for p in _paths(options, name)] for name in _FILE_OPTIONS}
    return SimpleNamespace(
        **vars(options) | {name: p if name == "also" else p[0] for name, p in changed.items() if p}
    )


def _paths(options: SimpleNamespace, name: str) -> list[Path]:
    value = getattr(options, name, None)
    if name == "mask" and value not in ("auto", "none"):
        value = Path(options.mask)
    return [
        path for path in (value if isinstance(value, list) else [value]) if isinstance(path, Path)
    ]


def _run_here(job: Job[T], path: Path, options: SimpleNamespace) -> T:
    volume = io.read(path, series=options.series)
    _tell(path, volume.notices)
    return job(volume, options)


def _run_if_small(
    job: Job[T], path: Path, options: SimpleNamespace
) -> tuple[T, Sequence[str]] | None:
    with core.threads(options.threads or 1):
        volume = io.read(path, series=options.series)
        return None if is_lazy(volume.data) else (job(volume, options), volume.notices)


def _collect(
    fetch: Callable[[], tuple[T, Sequence[str]] | None],
    job: Job[T],
    path: Path,
    options: SimpleNamespace,
) -> T:
    if (answer := fetch()) is None:
        return _run_here(job, path, options)
    _tell(path, answer[1])
    return answer[0]


def _tell(path: Path, notices: Sequence[str]) -> None:
    for notice in notices:
        say(f"{path.name}: {notice}")
