"""A dock's More menu: the equivalent command, settings, plots, and the dock's own extras."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu, QPushButton

from .. import io
from ..core.errors import InputError
from ..plugin.sharing import recipe_changes
from . import dialogs
from .forms import wrapped
from .plots import Plot

if TYPE_CHECKING:
    from .dock import Dock


class MoreMenu(QPushButton):
    def __init__(self, dock: "Dock") -> None:
        super().__init__("More")
        self._dock = dock
        self._menu = QMenu(self)
        self._menu.setToolTipsVisible(True)
        self.setMenu(self._menu)
        self.setToolTip(wrapped("The same job as a command or in Python, settings and exports."))
        self.add(
            "Show command and Python…", "What gives these voxels outside napari.", self.show_code
        )
        self.add("Save settings…", "For a command's --settings, or for later.", self._ask_to_save)
        self.add("Load settings…", "Set the controls from a saved file.", self._ask_to_load)
        self._plots = self._menu.addMenu("Export plot")
        self._plots.aboutToShow.connect(self._list_plots)
        self._menu.addSeparator()

    def add(self, text: str, tooltip: str, action: Callable[[], object]) -> None:
        entry = self._menu.addAction(text)
        entry.setToolTip(tooltip)
        entry.triggered.connect(lambda *_: self._attempt(action))

    def show_code(self) -> None:
        sharing = self._dock.share()
        remark = "Both give the same voxels as the dock. The command also takes many inputs."
        if sharing.companions:
            remark += f" More > Save settings writes {', '.join(map(str, sharing.companions))}."
        texts = {"Command": sharing.command_line, "Python": sharing.script}
        dialog = dialogs.TextsDialog(self._dock, "The same job outside napari", remark, texts)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.show()

    def save_settings(self, path: Path, *, overwrite: bool = False) -> None:
        sharing = self._dock.share(path.absolute().with_suffix(""))
        self._dock.save(path, sharing.save, overwrite=overwrite)

    def load_settings(self, path: Path) -> None:
        dock = self._dock
        current = dock.share()
        options = io.load_settings(path, current.settings.command).options
        dock.session.change_recipe(dock.source, **recipe_changes(options))
        try:
            dock.adopt(options)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path.name} holds a setting that cannot be used.") from error
        dock.started = True
        dock.refresh()
        named = [options.get(key) for key in ("mask", "also", "reference", "maps")]
        files = [
            name for name in named if isinstance(name, str | list) and name not in ("auto", "none")
        ]
        if files:
            dock.complain("These settings also name files, which you must open and choose here.")

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except InputError as error:
            self._dock.complain(str(error))

    def _ask_to_save(self) -> None:
        name = f"{self._dock.share().settings.command} settings"
        if target := dialogs.ask_where_to_save(self._dock, name, dialogs.JSON):
            self.save_settings(target.path, overwrite=target.confirmed)

    def _ask_to_load(self) -> None:
        if path := dialogs.ask_what_to_open(self._dock, "Load settings", (".json",)):
            self.load_settings(path)

    def _list_plots(self) -> None:
        self._plots.clear()
        for plot in self._dock.findChildren(Plot):
            if plot.isVisibleTo(self._dock):
                entry = self._plots.addAction(f"{plot.title}…")
                entry.triggered.connect(partial(self._export, plot))

    def _export(self, plot: Plot, *_: object) -> None:
        if target := dialogs.ask_where_to_save(self._dock, plot.title, dialogs.PICTURES):
            protect = self._dock.protected_files()
            self._attempt(
                lambda: plot.export(target.path, overwrite=target.confirmed, protect=protect)
            )
