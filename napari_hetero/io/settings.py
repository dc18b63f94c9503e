"""A dock's settings: saved for `--settings`, or written out as a command or a Python script."""

import shlex
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from ..core.errors import InputError
from ..core.maps import LabelMap
from .documents import Document, load_document, save_document
from .formats import PathLike

Command = Literal["learn", "enhance", "quantise", "cluster", "align", "match"]
_LEARNING = ("bins", "spread", "channel_axis")


class Settings(Document):
    """A command and its options, named as on the command line but with underscores."""

    kind: str = "settings"
    version: int = 1
    command: Command
    options: dict[str, bool | int | float | str | list[str]]

    def as_command(self, inputs: list[str], output: str) -> str:
        """One line for a POSIX shell."""
        names = [f"./{name}" if name.startswith("-") else name for name in inputs]
        words = ["napari-hetero", self.command, *names, "-o", output]
        for name, value in self.options.items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool):
                words += [flag] * value
            elif name == "k":
                words += ["-k", str(value)]
            else:
                words += [f"{flag}={v}" for v in (value if isinstance(value, list) else [value])]
        return shlex.join(words)

    def as_python(self, inputs: list[str], output: str, *, timed: bool = False) -> str:
        """A script that gives the same voxels as the command; `timed` is for a time series.

        Only `learn` takes more than the first input.

        Raises:
            InputError: if a list of numbers is malformed.
        """
        options: dict[str, Any] = self.options | ({"channel_axis": 0} if timed else {})
        mask = options.get("mask", "auto")
        lines = ["from napari_hetero import core, io", ""]
        if self.command == "learn":
            lines += [
                f"volumes = [{_call('io.read', 'path', options, 'series')} for path in {inputs!r}]",
                "images = [io.intensities(volume) for volume in volumes]",
                f"masks = [io.mask_of(volume, {mask!r}) for volume in volumes]",
                _call("model = core.learn", "images, masks", options, *_LEARNING),
                f"io.save_model({output!r}, model)",
            ]
            return "\n".join(lines) + "\n"
        lines += [_call("volume = io.read", repr(inputs[0]), options, "series")]
        if self.command in ("align", "match"):
            lines += [f"mask = io.mask_choice(volume, {mask!r})"]
            lines += _section_lines(self.command, options)
        else:
            lines += ["image = io.intensities(volume)", f"mask = io.mask_of(volume, {mask!r})"]
            lines += _model_lines(self.command, options)
        labels = ", is_labels=True" if self.command == "cluster" or options.get("labels") else ""
        return "\n".join([*lines, f"io.write({output!r}, volume.with_data(result{labels}))", ""])


def save_settings(
    path: PathLike, settings: Settings, *, overwrite: bool = False, protect: Iterable[PathLike] = ()
) -> None:
    save_document(path, settings, overwrite=overwrite, protect=protect)


def load_settings(path: PathLike, command: str) -> Settings:
    """Raises `InputError` unless the file holds settings for `command`."""
    settings = load_document(path, Settings)
    if settings.command != command:
        raise InputError(f"These settings are for {settings.command}, not for {command}.")
    return settings


def parse_numbers(text: str, kind: type, option: str) -> list[Any]:
    """The numbers in a list such as "3,17,18"."""
    try:
        return [kind(word) for word in text.split(",") if word.strip()]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between, not {text!r}.") from None


def label_map_from(boundaries: str, labels: str) -> LabelMap | None:
    """The map that `--boundaries` and `--boundary-labels` describe, if they do."""
    cuts = parse_numbers(boundaries, float, "--boundaries")
    numbers = parse_numbers(labels, int, "--boundary-labels")
    if not cuts and not numbers:
        return None
    if numbers and set(numbers) != set(range(1, len(set(numbers)) + 1)):
        raise InputError("--boundary-labels must use every number from 1 to its largest.")
    return LabelMap(np.array(cuts), np.array(numbers or range(1, len(cuts) + 2)))


def _call(function: str, arguments: str, options: dict[str, Any], *names: str) -> str:
    keywords = [f"{name}={options[name]!r}" for name in names if name in options]
    return f"{function}({', '.join([arguments, *keywords])})"


def _model_lines(command: str, options: dict[str, Any]) -> list[str]:
    lines = [
        f"model = io.load_model({options['model']!r})"
        if "model" in options
        else _call("model = core.learn", "image, mask", options, *_LEARNING)
    ]
    apply = "apply(image, dtype=image.dtype)" if options.get("keep_dtype") else "apply(image)"
    if command == "enhance":
        curve = _call("core.contrast", "model", options, "strength", "trim", "curve")
        return [*lines, f"result = {curve}.{apply}"]
    if given := label_map_from(
        *(str(options.get(n, "")) for n in ("boundaries", "boundary_labels"))
    ):
        lines += [f"labels = core.LabelMap({given.cuts.tolist()}, {given.labels.tolist()})"]
    elif command == "quantise":
        lines += [_call("labels = core.quantise", "model", options, "levels", "method") + ".labels"]
    else:
        lines += [_call("labels = core.cluster", "model", options, "k", "method")]
    if command == "quantise" and not options.get("labels"):
        levels = _call("core.quantiser_for", "model, labels", options, "method")
        return [*lines, f"result = {levels}.{apply}"]
    if not options.get("refine"):
        return [*lines, "result = labels.apply(image, mask=mask)"]
    others = f"[io.read_on_grid(path, volume) for path in {options.get('also', [])!r}]"
    arguments = "image, labels.count, mask=mask, others=others, spacing=volume.spacing, "
    refine = _call(
        "core.refine", arguments + "model=model, start=labels", options, "smoothing", "bias"
    )
    return [*lines, f"others = {others}", f"result = {refine}.labels"]


def _section_lines(command: str, options: dict[str, Any]) -> list[str]:
    if command == "match":
        arguments = "volume.data, reference.data, mask=mask, rgb=volume.rgb"
        arguments += ", reference_mask=None" * (options.get("mask") == "none")
        series = (
            f", series={options['reference_series']!r}" if "reference_series" in options else ""
        )
        return [
            f"reference = io.read({options['reference']!r}{series})",
            _call("match = core.match_histogram", arguments, options, "degree", "measure"),
            "result = match.apply(volume.data)",
        ]
    arguments = "volume.data, mask=mask, rgb=volume.rgb, valid=volume.valid, "
    arguments += f"exclude={parse_numbers(str(options.get('exclude', '')), int, '--exclude')}"
    names = "axis", "method", "slow_change", "degree", "measure", "reference"
    return [
        f"maps = io.load_section_maps({options['maps']!r})"
        if "maps" in options
        else _call("maps = core.align_sections", arguments, options, *names),
        "result = maps.apply(volume.data, valid=volume.valid)",
    ]
