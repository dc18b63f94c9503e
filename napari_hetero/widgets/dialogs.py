"""Asking for files, and showing text to copy."""

import re
from pathlib import Path
from typing import NamedTuple

from napari.utils.history import get_open_history, update_open_history
from qtpy.QtGui import QFontDatabase, QGuiApplication
from qtpy.QtWidgets import QDialog, QFileDialog, QPlainTextEdit, QVBoxLayout, QWidget

from .. import io
from .forms import button, note, row

JSON, CSV = {"JSON": ".json"}, {"CSV": ".csv"}
PICTURES = {"PNG": ".png", "SVG": ".svg"}
_IMAGES = {"NIfTI": ".nii.gz", "TIFF": ".tif", "NRRD": ".nrrd", "OME-Zarr": ".ome.zarr"}


class Target(NamedTuple):
    """`confirmed` if the dialog asked about overwriting this very name."""

    path: Path
    confirmed: bool


def ask_for_image_file(parent: QWidget, name: str, *, is_scan: bool) -> Target | None:
    kinds = _IMAGES if is_scan else {"TIFF": ".tif"} | _IMAGES
    return ask_where_to_save(parent, name, kinds, also=io.WRITE_SUFFIXES)


def ask_where_to_save(
    parent: QWidget, name: str, kinds: dict[str, str], also: tuple[str, ...] = ()
) -> Target | None:
    filters = {f"{kind} (*{suffix})": suffix for kind, suffix in kinds.items()}
    first = next(iter(kinds.values()))
    suggestion = Path(get_open_history()[0], re.sub(r"[^\w-]+", "_", name).strip("_") + first)
    text, chosen = QFileDialog.getSaveFileName(parent, "Save", str(suggestion), ";;".join(filters))
    if not text:
        return None
    update_open_history(text)
    if text.lower().endswith((*kinds.values(), *also)):
        return Target(Path(text), True)
    return Target(Path(text + filters.get(chosen, first)), False)


def ask_what_to_open(parent: QWidget, title: str, suffixes: tuple[str, ...] | None) -> Path | None:
    """A file with one of `suffixes` or, for None, a folder."""
    start = get_open_history()[0]
    if suffixes is None:
        text = QFileDialog.getExistingDirectory(parent, title, start)
    else:
        known = f"Supported files ({' '.join('*' + suffix for suffix in suffixes)})"
        text = QFileDialog.getOpenFileName(parent, title, start, f"{known};;All files (*)")[0]
    if not text:
        return None
    update_open_history(text)
    return Path(text)


class TextsDialog(QDialog):
    """Titled blocks of code, each with a Copy button."""

    def __init__(self, parent: QWidget, title: str, remark: str, texts: dict[str, str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(720, 420)
        layout = QVBoxLayout(self)
        layout.addWidget(note(remark))
        for heading, text in texts.items():
            box = QPlainTextEdit(text)
            box.setReadOnly(True)
            box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
            copy = button("Copy", "Copy to the clipboard.", lambda text=text: _copy(text))  # type: ignore[misc]
            layout.addWidget(row((heading, QWidget()), copy))
            layout.addWidget(box, 2 + text.count("\n"))


def _copy(text: str) -> None:
    if clipboard := QGuiApplication.clipboard():
        clipboard.setText(text)
