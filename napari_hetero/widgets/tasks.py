"""Background work: threads, progress, cancelling, and dropping results that are out of date.

Threads never touch Qt. A timer on the UI thread collects what they leave behind, so a dock or a
viewer can close at any moment.
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qtpy.QtCore import QObject, QTimer, Signal

from .. import core

T = TypeVar("T")

_POLL_MS = 10


@dataclass(eq=False)
class _Task:
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[], object] | None
    title: str | None
    cancelled: bool = False
    progress: tuple[str, int, int] | None = None
    outcome: Future[Any] = field(default_factory=Future)

    def run(self) -> None:
        try:
            with core.watching(self._watch):
                self.outcome.set_result(self.work())
        except BaseException as error:
            self.outcome.set_exception(error)

    def _watch(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise core.Cancelled
        self.progress = stage, done, total


class Tasks(QObject):
    """One task runs a key. A newer one cancels it and then takes its place."""

    progressed = Signal(object)  # (stage, done, total), or None when idle
    problem = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: dict[Hashable, _Task] = {}
        self._waiting: dict[Hashable, _Task] = {}
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MS)
        self._timer.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(
        self,
        key: Hashable,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[], object] | None = None,
        *,
        title: str | None = "Working",
    ) -> None:
        """Call `done(work())`, or else `failed()`. A task with no title shows no progress."""
        task = _Task(work, done, failed, title)
        if key in self._running:
            self._running[key].cancelled = True
            self._waiting[key] = task
        else:
            self._launch(key, task)

    def drop(self, *keys: Hashable) -> None:
        """Stop these tasks without a word. Safe even after Qt has destroyed this object."""
        for key in keys:
            self._waiting.pop(key, None)
            if key in self._running:
                self._running[key].cancelled = True

    def drop_views(self) -> None:
        """Stop all but saving, whose keys are paths: the user is counting on those files."""
        self.drop(*(key for key in self._running if isinstance(key, str)))

    def cancel(self) -> None:
        """The user's Cancel."""
        wanted = [t for t in (self._running | self._waiting).values() if not t.cancelled]
        self.drop(*self._running)
        for task in wanted:
            if task.failed:
                task.failed()
        self.problem.emit("Cancelled.")

    def _launch(self, key: Hashable, task: _Task) -> None:
        self._running[key] = task
        thread = threading.Thread(target=task.run, name="napari-hetero task")
        # Not at once: napari announces a painted stroke before it has changed the array.
        QTimer.singleShot(0, lambda: thread.start())
        self._timer.start()

    def _collect(self) -> None:
        for key, task in list(self._running.items()):
            if task.outcome.done() and self._running.get(key) is task:
                del self._running[key]
                if key in self._waiting:
                    self._launch(key, self._waiting.pop(key))
                if not task.cancelled:
                    self._deliver(task)
        shown = [
            task
            for task in (self._running | self._waiting).values()
            if task.title and not task.cancelled
        ]
        self.progressed.emit(shown[0].progress or (shown[0].title, 0, 0) if shown else None)
        if not self._running:
            self._timer.stop()

    def _deliver(self, task: _Task) -> None:
        error = task.outcome.exception()
        if error is None:
            task.done(task.outcome.result())
            return
        if task.failed:
            task.failed()
        if isinstance(error, core.InputError):
            self.problem.emit(str(error))
        elif isinstance(error, MemoryError):
            self.problem.emit("There is not enough memory for this.")
        else:
            self.problem.emit(f"Something went wrong: {error!r}")
            raise error
