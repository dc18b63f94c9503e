"""Writes that are all or nothing, and that never touch an input."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from ..core.errors import InputError
from .formats import PathLike, is_zarr


def check_target(path: PathLike, *, overwrite: bool, protect: Iterable[PathLike] = ()) -> None:
    """Refuse now what `replacing` would refuse later. It suits any kind of output file.

    Raises:
        InputError: if `path` is, holds or lies inside one of `protect` (by any link), if its
            folder is missing or read-only, or if it exists and `overwrite` is off.
    """
    path = Path(path).expanduser()
    with _saving(path):
        _spare_inputs(path, protect)
        if not path.parent.is_dir():
            raise InputError(f"Cannot save {path.name}: there is no folder {path.parent}.")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"Cannot save {path.name}: the folder {path.parent} is read-only.")
        if path.exists() and not path.is_file() and not (path.suffix == ".zarr" and is_zarr(path)):
            raise InputError(f"{path} is a folder or device, so it will not be replaced.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} already exists: choose another name, or use --overwrite.")


@contextmanager
def replacing(
    path: PathLike, *, overwrite: bool, protect: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Yield a temporary path of the same name, and move it to `path` if the block succeeds.

    Raises:
        InputError: as `check_target` does, and in place of any OSError, such as a full disk.
    """
    path = Path(path).expanduser()
    check_target(path, overwrite=overwrite, protect=protect)
    # Absolute, for the workers of a cluster, which have working folders of their own.
    scratch = path.absolute().parent / f".saving-{secrets.token_hex(6)}"
    new, old = scratch / path.name, scratch / f"{path.name[:8]}.old"
    with _saving(path):
        try:
            scratch.mkdir()
            yield new
            # Another program may have taken the name in the meantime.
            check_target(path, overwrite=overwrite)
            if new.is_dir() and os.path.lexists(path):
                path.rename(old)  # A folder cannot be replaced in one step.
            new.replace(path)
        finally:
            with held_interrupts():
                if os.path.lexists(old) and not os.path.lexists(path):
                    old.rename(path)
                shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def held_interrupts() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C back until the yielded function is called or the block ends; a second passes.

    Threads that write into a folder must stop before it is cleared away, and an interrupt at an
    arbitrary moment can leave one of them running.
    """
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield lambda: None
        return
    held: list[FrameType | None] = []

    def let_through() -> None:
        if held:
            previous(signal.SIGINT, held.pop())

    def hold(_: int, frame: FrameType | None) -> None:
        let_through()
        held.append(frame)

    signal.signal(signal.SIGINT, hold)
    try:
        yield let_through
    finally:
        signal.signal(signal.SIGINT, previous)
        let_through()


@contextmanager
def _saving(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot save {path}: {error.strerror or error}.") from error


def _spare_inputs(path: Path, protect: Iterable[PathLike]) -> None:
    itself = _identities([path])
    around = _identities([*path.resolve().parents, path.parent, *path.parent.resolve().parents])
    for source in (Path(source).expanduser() for source in protect):
        identity = _identities([source])
        if identity & itself or (path.is_dir() and itself & _identities(source.resolve().parents)):
            raise InputError(f"{path} is an input, which is never replaced: choose another name.")
        if identity & around:
            raise InputError(f"{path} is inside the input {source}: choose another folder.")


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """Equal for every name of one file: through links, or in another case where case is folded."""
    return {(s.st_dev, s.st_ino) for s in (path.stat() for path in paths if path.exists())}
