"""The base of every dock that turns an image layer and a mask into result layers."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from napari.layers import Image, Labels, Shapes
from qtpy.QtWidgets import QSizePolicy, QWidget

from .. import io
from ..core.errors import InputError
from ..io.settings import Command
from ..plugin.lessons import Lesson
from ..plugin.origins import open_files
from ..plugin.results import Results, is_result
from ..plugin.scans import Scan
from ..plugin.sharing import Sharing
from ..plugin.views import View
from . import dialogs
from .forms import LayerChoice, button, column, row
from .menu import MoreMenu
from .panel import Panel, soon

_MASKS = {"auto": "Foreground (automatic)", "none": "Every voxel"}


class Dock(Panel):
    """Idle until its button is pressed or a setting is moved, and live from then on.

    A subclass builds its controls, calls `assemble`, and fills in the steps below.
    """

    command: Command
    verb: ClassVar[str]
    purpose: ClassVar[str]  # what the button does, as in "Press Verb to ..."
    role: ClassVar[str]  # of the layer that Save saves

    def prepare(self, lesson: Lesson) -> Callable[[], Any]:
        """Snapshot the controls, and return the slow work for a background thread."""
        raise NotImplementedError

    def ready(self, prepared: Any) -> None:
        """Show what that work returned."""
        raise NotImplementedError

    def clear(self) -> None:
        """Forget the image, and empty the plots."""
        raise NotImplementedError

    def options(self, sharing: Sharing) -> dict[str, Any]:
        """The command's options that the controls stand for."""
        raise NotImplementedError

    def adopt(self, options: Mapping[str, Any]) -> None:
        """Set the controls from saved options."""
        raise NotImplementedError

    def staged(self) -> tuple[list[Any], bool]:
        """The layers to show while this dock is in front, and whether side by side."""
        return [self.source, self.result(self.role)], False

    def offer_layers(self) -> None:
        """Bring the subclass's own layer choosers up to date."""

    def forget_source(self) -> None:
        """Drop the choices that made sense only for the last image."""

    def update_result(self) -> None:
        """Follow a change in `offer_layers`, which calls `update_soon`."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.results = Results(self.viewer)
        self.started = self._gave_up = False
        self._known: list[int] = []
        # Not at once: the layer list must not be changed while napari is changing it.
        self.update_soon = soon(self, self.update_result)
        self.image_choice = LayerChoice("The image layer to work on.")
        self.mask_choice = LayerChoice(
            "The voxels that count: the specimen without padding or air, every voxel, or those "
            "marked in a Labels or Shapes layer. All docks share this choice.",
            _MASKS,
        )
        self.start_button = button(self.verb, f"Read the image and {self.purpose}.", self.start)
        self.start_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.start_button.setStyleSheet("font-weight: bold; padding: 0 10px;")
        self.save_button = button(
            "Save…", "Save the result on the source's own grid.", self.ask_to_save
        )
        self.more = MoreMenu(self)

    def assemble(self, *body: QWidget, footer: tuple[QWidget, ...] = ()) -> None:
        choices = column(row(("Image", self.image_choice)), row(("Mask", self.mask_choice)))
        header = row(choices, self.start_button)
        self.lay_out(column(header, *body), row(*footer, None, self.save_button, self.more))
        self.image_choice.chosen.connect(self._on_source)
        self.mask_choice.chosen.connect(self._on_mask)
        self.listen(self.session.listed, self._on_listed)
        self.listen(self.session.outdated, self._on_outdated)
        self._on_listed()
        self._on_source()

    @property
    def source(self) -> Any:
        return self.image_choice.value

    def result(self, role: str) -> Any:
        return self.results.get(self.source, role)

    def layers_of(self, *kinds: type) -> list[Any]:
        """Layers of these kinds other than the source and this dock's results, topmost first."""
        layers = (layer for layer in reversed(self.viewer.layers) if isinstance(layer, kinds))
        return [one for one in layers if one is not self.source and not self.results.owns(one)]

    def start(self) -> None:
        if self.source is not None:
            self.started = True
            self.session.relearn(self.source)
            self.refresh()

    def wake(self) -> bool:
        """For a control that has moved: start if idle. Tell whether it was already live."""
        if self.started or self.source is None:
            return self.started
        self.started = True
        self.refresh()
        return False

    def refresh(self) -> None:
        self._gave_up = False
        self.tasks.drop_views()
        self.clear()
        self.save_button.setEnabled(False)
        if self.source is None:
            self.say("Open an image: use the Load dock, or File > Open Sample.")
        elif not self.started:
            self.say(f"Press {self.verb} to {self.purpose}.")
        else:
            self.say("")
            work = self.prepare(self.session.lesson(self.source))
            self.tasks.start("main", work, self.ready, self.give_up)

    def give_up(self) -> None:
        """After an error or Cancel: wait for the button, a control, or other input."""
        self.started, self._gave_up = False, True
        self.clear()
        self.withdraw()

    def withdraw(self) -> None:
        """Take away results that no longer match the controls."""
        self.save_button.setEnabled(False)
        self.results.remove(self.source, *self.results.roles(self.source))
        self._leave_stage()

    def show_result(self, scan: Scan, role: str, views: list[View], **options: Any) -> Any:
        self.save_button.setEnabled(True)
        is_new = self.result(role) is None
        layer = self.results.show(self.source, scan, role, views, **options)
        if is_new:
            self.present()
        return layer

    def present(self) -> None:
        layers, side_by_side = self.staged()
        layers = [layer for layer in layers if layer is not None]
        if len(layers) < 2 or not self.in_front:
            self._leave_stage()
        elif self.session.stage.show(self, layers, side_by_side=side_by_side):
            self.fit_view_soon()

    def follow_tab(self) -> None:
        if self.in_front and self.source is not None:
            self.session.stage.uncover(self.source)
        self.present()

    def ask_to_save(self) -> None:
        if (layer := self.saved_layer()) is not None:
            origin = Scan(layer).origin
            is_scan = origin is not None and origin.volume.anatomical
            if target := dialogs.ask_for_image_file(self, layer.name, is_scan=is_scan):
                self.save_result(target.path, overwrite=target.confirmed)

    def saved_layer(self) -> Any:
        return self.result(self.role)

    def save_result(self, path: Path, *, overwrite: bool = False) -> None:
        layer = self.saved_layer()
        scan, labels = Scan(layer), isinstance(layer, Labels)

        def write(path: Path, **safety: Any) -> None:
            io.write(path, scan.volume(scan.levels[0], labels=labels), **safety)

        self.save(path, write, overwrite=overwrite)

    def save(self, path: Path, write: Callable[..., object], *, overwrite: bool) -> None:
        """Call `write(path, overwrite=, protect=)` in the background."""
        protect = self.protected_files()
        self.tasks.start(
            Path(path),
            lambda: write(path, overwrite=overwrite, protect=protect),
            lambda _: self.say(f"Saved {Path(path).name}."),
            title="Saving",
        )

    def protected_files(self) -> list[Path]:
        """Every input, whichever reader opened it."""
        paths = [layer.source.path for layer in self.viewer.layers]
        paths.append(self.session.recipe(self.source).model_file)
        return open_files() + [Path(path) for path in paths if path]

    def share(self, stem: Path | None = None) -> Sharing:
        """The present settings as the command takes them."""
        if self.source is None:
            raise InputError("Open an image first.")
        sharing = Sharing(self.session, self.source, self.command, stem)
        sharing.options |= self.options(sharing)
        return sharing

    def shut_down(self) -> None:
        self._leave_stage()
        super().shut_down()
        self.started = False
        self.image_choice.offer([])
        self.mask_choice.offer([])
        self.clear()

    def _leave_stage(self) -> None:
        if self.session.stage.leave(self):
            self.fit_view_soon()

    def _on_listed(self) -> None:
        images = [layer for layer in reversed(self.viewer.layers) if isinstance(layer, Image)]
        images = sorted((one for one in images if not self.results.owns(one)), key=is_result)
        opened = [one for one in images if id(one) not in self._known and not is_result(one)]
        self._known = [id(layer) for layer in images]
        if self.started and self.source in images:  # one of this shape is likely a second contrast
            shapes = self.source.level_shapes
            opened = [one for one in opened if not np.array_equal(one.level_shapes, shapes)]
        if self.image_choice.offer(images, opened[0] if opened else None):
            self._on_source()
        else:
            self._offer_masks()

    def _offer_masks(self) -> None:
        # A live result as its own source's mask would be recomputed for ever.
        masks = [layer for layer in self.layers_of(Labels, Shapes) if not is_result(layer)]
        self.mask_choice.offer(masks, self.session.recipe(self.source).mask)
        self.start_button.setEnabled(self.source is not None)
        self.offer_layers()

    def _on_source(self) -> None:
        self._leave_stage()
        self.forget_source()
        self.started = bool(self.results.roles(self.source))
        self._offer_masks()
        self.refresh()

    def _on_mask(self) -> None:
        if self.source is not None:
            self.session.change_recipe(self.source, mask=self.mask_choice.value)

    def _on_outdated(self, layer: Any) -> None:
        if layer is self.source:
            self.started |= self._gave_up
            self._offer_masks()
            self.refresh()
        else:
            self.results.remove(layer, *self.results.roles(layer))
