"""What every dock has: the viewer's session, background tasks, a status line and a clean end."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QEvent, QSize, QTimer
from qtpy.QtWidgets import (
    QDockWidget,
    QFrame,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..plugin.session import session_of, unwrapped
from .canvas import guard_removals
from .forms import button, column, note, row
from .plots import Plot
from .tasks import Tasks

_SOON_MS = 60


class Panel(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.viewer = unwrapped(napari_viewer)
        self.session = session_of(self.viewer)
        self.tasks = Tasks(self)
        self.in_front = True
        self.status = note()
        self._bar = QProgressBar()
        self._bar.setToolTip("Progress of the work in hand.")
        self.cancel_button = button("Cancel", "Stop the work in hand.", self.tasks.cancel)
        self._progress = row(self._bar, self.cancel_button)
        self._progress.hide()
        self._connections: list[tuple[Any, Callable[..., object]]] = []
        # Not at once: napari measures its panes and overlays only after the events have run.
        self.fit_view_soon = soon(self, self._fit_view)
        self.tasks.progressed.connect(self._show_progress)
        self.tasks.problem.connect(self.complain)
        self.destroyed.connect(partial(_let_go, self._connections, self.tasks))
        self.listen(self.viewer.events.theme, self._follow_theme)

    def lay_out(self, body: QWidget, *footer: QWidget) -> None:
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(body)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(4)
        layout.addWidget(scroll, 1)
        layout.addWidget(column(*footer, self.status, self._progress))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(380)
        self._follow_theme()

    def listen(self, emitter: Any, slot: Callable[..., object]) -> None:
        """Connect to the viewer or the session for as long as the dock is open."""
        emitter.connect(slot)
        self._connections.append((emitter, slot))

    def say(self, text: str) -> None:
        self.status.setStyleSheet("")
        self.status.setText(text)

    def complain(self, text: str) -> None:
        self.status.setStyleSheet("border-left: 3px solid #E69F00; padding-left: 4px;")
        self.status.setText(text)

    def follow_tab(self) -> None:
        """The dock has come to the front, or is no longer `in_front`."""

    def shut_down(self) -> None:
        _let_go(self._connections, self.tasks)

    def sizeHint(self) -> QSize:
        return QSize(400, 600)

    def event(self, event: Any) -> bool:
        # napari closes a dock by taking its widget out of the window.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.shut_down()
        # A dock behind another's tab is only moved off the screen, so it gets no hide event.
        if event.type() == QEvent.Type.ParentChange and isinstance(
            frame := self.parent(), QDockWidget
        ):
            frame.visibilityChanged.connect(self._on_visibility)
        return super().event(event)

    def showEvent(self, event: Any) -> None:
        guard_removals(self.viewer, self)
        super().showEvent(event)

    def closeEvent(self, event: Any) -> None:
        self.shut_down()
        super().closeEvent(event)

    def _on_visibility(self, visible: bool) -> None:
        if self._connections and visible != self.in_front and not self.window().isMinimized():
            self.in_front = visible
            self.follow_tab()

    def _fit_view(self) -> None:
        shown = [layer for layer in self.viewer.layers if layer.visible]
        if self._connections and shown:
            # napari fits chosen layers only if they have all the viewer's axes.
            all_axes = max(layer.ndim for layer in shown) == self.viewer.dims.ndim
            self.viewer.fit_to_view(layers=shown if all_axes else None)

    def _follow_theme(self, _: Any = None) -> None:
        for plot in self.findChildren(Plot):
            plot.follow_theme(self.viewer.theme)

    def _show_progress(self, progress: tuple[str, int, int] | None) -> None:
        # Sharing one line with the status keeps the plots from jumping.
        self.status.setVisible(progress is None)
        self._progress.setVisible(progress is not None)
        if progress is not None:
            stage, done, total = progress
            self._bar.setRange(0, 100)
            self._bar.setValue(100 * done // max(total, 1))
            self._bar.setFormat(f"{stage}…")


def soon(owner: QWidget, action: Callable[[], object]) -> Callable[[], None]:
    """Calls of the result are gathered into one of `action`, after the canvas has been painted."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.setInterval(_SOON_MS)
    timer.timeout.connect(action)
    return lambda: None if timer.isActive() else timer.start()


def _let_go(connections: list[tuple[Any, Any]], tasks: Tasks, *_: object) -> None:
    tasks.drop_views()
    while connections:
        emitter, slot = connections.pop()
        emitter.disconnect(slot)
