"""Progress and cancelling, without a callback parameter on every function."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context

Watcher = Callable[[str, int, int], None]

_TICKS = 100  # to each unit of `part_of`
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


def part_of(stage: str, before: int, size: int, total: int) -> AbstractContextManager[None]:
    """Report the work done inside as `size` of `total` units, after the first `before`."""
    outside = copy_context()

    def forward(_: str, done: int, steps: int) -> None:
        ticks = _TICKS * before + _TICKS * size * done // max(steps, 1)
        outside.run(report, stage, ticks, _TICKS * total)

    return watching(forward)
