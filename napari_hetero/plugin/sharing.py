"""A dock's state as settings, a command and a script, with any files that those need."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .. import io
from ..core import parameters as p
from ..core.arrays import as_array
from ..io.settings import Command
from .scans import Scan
from .session import Session


class Sharing:
    """What exists only in the viewer is listed in `companions`, to be saved beside the settings."""

    def __init__(self, session: Session, source: Any, command: Command, stem: Path | None) -> None:
        self._session, self._command = session, command
        self._stem = stem or Path("settings")
        self._lesson, self._recipe = session.lesson(source), session.recipe(source)
        self._scan = self._lesson.subjects[0].scan
        self.companions: dict[Path, Callable[..., object]] = {}
        self.inputs = [str(session.file_of(source) or "IMAGE")]
        self.options: dict[str, Any] = {"mask": self._mask()}
        if self._scan.origin and self._scan.origin.series:
            self.options["series"] = self._scan.origin.series

    @property
    def settings(self) -> io.Settings:
        return io.Settings(command=self._command, options=self.options)

    @property
    def command_line(self) -> str:
        return self.settings.as_command(self.inputs, self._output)

    @property
    def script(self) -> str:
        return self.settings.as_python(self.inputs, self._output, timed=len(self._scan.shape) > 3)

    def learning(self) -> dict[str, Any]:
        """The options that lead to the model in use."""
        recipe, lesson = self._recipe, self._lesson
        if recipe.model_file is not None:
            return {"model": str(recipe.model_file)}
        if not recipe.pooled_with:
            return {"bins": recipe.bins, "spread": recipe.spread}

        def write(path: Path, **safety: Any) -> None:
            io.save_model(path, lesson.learned().model, **safety)

        return {"model": self.companion("model.json", write)}

    def file_of(self, layer: Any, name: str) -> str:
        if path := self._session.file_of(layer):
            return str(path)
        scan = Scan(layer)
        return self._image(name, lambda: scan.volume(scan.levels[0]))

    def companion(self, name: str, write: Callable[..., object]) -> str:
        path = self._stem.with_name(f"{self._stem.name}_{name}")
        self.companions[path] = write
        return str(path)

    def save(self, path: Path, **safety: Any) -> None:
        for target in (path, *self.companions):
            io.check_target(target, **safety)
        for target, write in self.companions.items():
            write(target, **safety)
        io.save_settings(path, self.settings, **safety)

    @property
    def _suffix(self) -> str:
        return ".nii.gz" if self._scan.origin and self._scan.origin.volume.anatomical else ".tif"

    @property
    def _output(self) -> str:
        return "model.json" if self._command == "learn" else f"result{self._suffix}"

    def _image(self, name: str, volume: Callable[[], io.Volume]) -> str:
        return self.companion(
            name + self._suffix, lambda path, **safety: io.write(path, volume(), **safety)
        )

    def _mask(self) -> str:
        mask, subject = self._recipe.mask, self._lesson.subjects[0]
        if isinstance(mask, str):
            return mask
        if path := self._session.file_of(mask):
            return str(path)
        return self._image(
            "mask", lambda: subject.scan.volume(as_array(subject.chosen_mask()) != 0, labels=True)
        )


def recipe_changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """What saved options say about learning, as changes to a `Recipe`."""
    learning: list[p.Parameter[Any]] = [p.BINS, p.SPREAD]
    changes = {one.name: one.check(options[one.name]) for one in learning if one.name in options}
    if changes or "model" in options:
        path = Path(str(options["model"])) if "model" in options else None
        changes |= {"model": path and io.load_model(path), "model_file": path, "pooled_with": ()}
    if options.get("mask") in ("auto", "none"):
        changes["mask"] = options["mask"]
    return changes
