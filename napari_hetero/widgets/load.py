"""The Load dock."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Image, Labels, Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox

from .. import io
from ..core.errors import InputError
from ..io.samples import SAMPLES
from ..plugin.descriptions import describe, value_range
from ..plugin.orientation import PLANES, show_plane
from ..plugin.origins import LayerData, layer_data
from ..plugin.samples import sample_layers
from ..plugin.scans import Scan, middle_of
from . import dialogs
from .forms import button, column, note, row, wrapped
from .panel import Panel

_INVITATION = "Open a file or a folder, drop one here, or try a sample."


class LoadDock(Panel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._pending: Callable[[str], None] | None = None
        self.series = QComboBox()
        self.series.setToolTip(wrapped("This folder or file holds several images: choose one."))
        self.series.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.open_series = button("Open", "Open the chosen series.", self._open_series)
        self._series_row = row(("Series", self.series), self.open_series)
        self._series_row.hide()
        self.facts = note()
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.open_file = button(
            "File…", "NIfTI, DICOM, NRRD, MetaImage, MGZ, TIFF or .npy.", self._ask
        )
        self.open_folder = button(
            "Folder…", "DICOM files, section images or OME-Zarr.", partial(self._ask, folder=True)
        )
        self.open_labels = button(
            "Labels…", "Open a mask or reference labels.", partial(self._ask, labels=True)
        )
        self.samples = {
            key: button(name, "Open a generated sample.", partial(self.open_sample, key))
            for key, name in SAMPLES.items()
        }
        self.planes = {
            name: button(name, f"Browse {name.lower()} slices.", partial(self._turn, order))
            for name, order in PLANES.items()
        }
        self.lay_out(
            column(
                row(("Open", row(self.open_file, self.open_folder, self.open_labels))),
                self._series_row,
                row(("Sample", row(*self.samples.values()))),
                row(("View", row(*self.planes.values()))),
                self.facts,
                None,
            )
        )
        self.setAcceptDrops(True)
        self.listen(self.viewer.layers.selection.events.active, self._describe)
        self.listen(self.session.listed, self._describe)
        self._describe()

    def open(self, *paths: Path, series: str | None = None, labels: bool | None = None) -> None:
        """Add the files in the order given. One that fails does not stop the others."""

        def read(path: Path) -> LayerData | InputError:
            try:
                return layer_data(io.read(path, series=series), labels=labels, series=series)
            except InputError as error:
                return error

        def done(found: list[LayerData | InputError]) -> None:
            problems = []
            for path, one in zip(paths, found, strict=True):
                if isinstance(one, io.SeveralSeries):
                    self._offer_series(path, one, labels)
                    problems.append(f"{Path(path).name} holds several series: choose one above.")
                elif isinstance(one, InputError):
                    problems.append(str(one))
                else:
                    self.add_layers([one])
            if problems:
                self.complain("\n".join(problems))

        self._series_row.setVisible(series is not None and self._pending is not None)
        self.tasks.start(
            f"open {paths} {series}", lambda: list(map(read, paths)), done, title="Opening"
        )

    def open_sample(self, key: str) -> None:
        self.tasks.start(
            key, partial(sample_layers, key), self.add_layers, title="Making the sample"
        )

    def dragEnterEvent(self, event: Any) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        self.open(
            *(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        )

    def _ask(self, *, folder: bool = False, labels: bool | None = None) -> None:
        if path := dialogs.ask_what_to_open(self, "Open", None if folder else io.READ_SUFFIXES):
            self.open(path, labels=labels)

    def _offer_series(self, path: Path, choice: io.SeveralSeries, labels: bool | None) -> None:
        self._pending = lambda selector: self.open(path, series=selector, labels=labels)
        self.series.clear()
        for one in choice.series:
            self.series.addItem(one.description, one.selector)
        self._series_row.show()

    def _open_series(self) -> None:
        if self._pending is not None:
            self._pending(self.series.currentData())

    def add_layers(self, layers: list[LayerData]) -> None:
        first, *_ = [self.viewer.add_layer(Layer.create(*layer)) for layer in layers]
        self.viewer.layers.selection.active = first
        if isinstance(first, Image):
            self.viewer.dims.set_point(range(self.viewer.dims.ndim)[-3:], middle_of(first)[-3:])
            self.fit_view_soon()
        self.say("Next, open the Contrast, Cluster or Align sections tab.")

    def _turn(self, order: tuple[int, ...]) -> None:
        show_plane(self.viewer, order)
        self.fit_view_soon()

    def _describe(self, _: Any = None) -> None:
        layer = self.viewer.layers.selection.active
        self.tasks.drop("range")
        if not self.viewer.layers:
            self.say(_INVITATION)
        if not isinstance(layer, Image | Labels):
            self.facts.setText("")
            return
        scan = Scan(layer)
        self.facts.setText(describe(scan, "…"))
        self.tasks.start(
            "range",
            lambda: describe(scan, value_range(scan)),
            self.facts.setText,
            title=None,
        )
