"""Progress and cancelling, without a callback parameter on every function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(stage, done, total)` as this thread's work advances.

    The watcher stops the work by raising `Cancelled`.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(stage: str, done: int, total: int) -> None:
    """Tell the watcher, if there is one. Call it from the thread that was given the work."""
    if watcher := _watcher.get():
        watcher(stage, done, total)
