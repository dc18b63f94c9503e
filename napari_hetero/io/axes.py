"""Formats that name their axes, by the letters of tifffile: T, C, Z, Y, X, and S for colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.arrays import AnyArray
from ..core.errors import InputError
from .guards import dimensions, too_many_axes
from .series import Series, choose
from .volume import Layout, Volume

MM_PER_UNIT = {"millimeter": 1.0, "micrometer": 1e-3, "nanometer": 1e-6}
_SPELLINGS = {
    1e3: ("m", "meter", "metre"),
    25.4: ("in", "inch"),
    10.0: ("cm", "centimeter", "centimetre"),
    1.0: ("mm", "millimeter", "millimetre"),
    1e-3: ("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"),
    1e-6: ("nm", "nanometer", "nanometre"),
    1e-7: ("å", "\\u00c5", "angstrom"),
}


def millimetres(unit: object) -> float | None:
    """The length of a unit, however it is spelled, or None if it is not one."""
    return next((mm for mm, names in _SPELLINGS.items() if str(unit).lower() in names), None)


@dataclass(frozen=True)
class Scale:
    """Voxel size and position in mm by axis letter; without a `unit`, they are mere numbers."""

    steps: Mapping[str, float]
    unit: object = None
    origin: Mapping[str, float] | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Stack:
    """One image in a file, before it is read."""

    name: str
    axes: str
    shape: tuple[int, ...]

    def length(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1


def named(path: Path, axes: str, shape: Sequence[int]) -> str:
    """`axes` with every other letter replaced: the fastest by Z if it is free, then by T and C."""
    letters = [
        axis if axis in "TCZYXS" and (length > 1 or axis in "YX") else "?" if length > 1 else "-"
        for axis, length in zip(axes, shape, strict=True)
    ]
    free = [axis for axis in "XYZTC" if axis not in letters]
    if letters.count("?") > len(free):
        raise too_many_axes(path, shape)
    return "".join(free.pop(0) if axis == "?" else axis for axis in reversed(letters))[::-1]


def unnamed(path: Path, shape: Sequence[int], dtype: Any) -> str:
    """The axes of a bare array. Only a stack of uint8 triples is taken for colour."""
    if len(shape) < 2 or 0 in shape:
        raise InputError(f"{path.name} is not an image: its shape is {tuple(shape)}.")
    if len(shape) > 3 and shape[-1] == 1:
        return unnamed(path, shape[:-1], dtype) + "-"
    ending = "YXS" if len(shape) > 3 and shape[-1] in (3, 4) and dtype == "uint8" else "YX"
    return named(path, ending.rjust(len(shape), "?"), shape)


def offered(stacks: Sequence[Stack]) -> list[Series]:
    """One series for each stack; one for each channel where time already takes the slider."""
    return [series for series, _, _, shown in _choices(stacks) if shown]


def picked(path: Path, stacks: Sequence[Stack], selector: str | None) -> tuple[int, int | None]:
    """The stack that `selector` names, and the channel if it names one, as "1c2" does."""
    choices = {series.selector: (index, channel) for series, index, channel, _ in _choices(stacks)}
    if selector not in choices:
        series = offered(stacks)
        selector = series[choose(path, series, selector)].selector
    return choices[selector]


def _choices(stacks: Sequence[Stack]) -> list[tuple[Series, int, int | None, bool]]:
    choices: list[tuple[Series, int, int | None, bool]] = []
    for index, stack in enumerate(stacks):
        text = f"{stack.name}, {dimensions(stack.shape)}".removeprefix(", ")
        split = stack.length("T") > 1 and stack.length("C") > 1
        choices.append((Series(f"{index + 1}", text), index, None, not split))
        for channel in range(stack.length("C") if "C" in stack.axes else 0):
            series = Series(f"{index + 1}c{channel + 1}", f"{text}, channel {channel + 1}")
            choices.append((series, index, channel, split))
    return [choice for choice in choices if choice[3] or choice[2] is not None]


def arranged(array: AnyArray, axes: str, channel: int | None = None) -> AnyArray:
    """`array` as ([t or c,] z, y, x[, rgb]). Axes marked "-" have length 1 and are dropped."""
    taken = {"-": 0} | ({} if channel is None else {"C": channel})
    array = array[tuple(taken.get(axis, slice(None)) for axis in axes)]
    axes = "".join(axis for axis in axes if axis not in taken)
    for axis in "ZYX":
        if axis not in axes:
            array, axes = array[None], axis + axes
    return array.transpose([axes.index(axis) for axis in "TCZYXS" if axis in axes])


def picture_volume(
    levels: Sequence[AnyArray], axes: str, scale: Scale, channel: int | None = None
) -> Volume:
    """A volume without an anatomical frame, from an array and its coarser levels."""
    data, *pyramid = (arranged(level, axes, channel) for level in levels)
    steps = {axis: abs(step) for axis, step in scale.steps.items() if step}
    mm = millimetres(scale.unit)
    known = mm is not None and all(axis in steps for axis in "ZYX" if axis in axes)
    channels = "C" in axes and channel is None
    notices = []
    if mm and steps and not known:
        notices.append("The file gives no distance between sections, so volumes in mL are unknown.")
    if channels:
        notices.append(
            f"The first slider holds {len(data)} channels, which are processed as one image; "
            "--series 1c1 takes the first alone."
        )
    unit = next((name for name, length in MM_PER_UNIT.items() if length == mm), Layout.unit)
    volume = Volume.from_spacing(
        data,
        [steps.get(axis, steps.get("X", 1.0) if axis in axes else 1.0) for axis in "ZYX"],
        translate=[(scale.origin or {}).get(axis, 0.0) for axis in "ZYX"],
        spacing_known=known,
        rgb="S" in axes,
        pyramid=tuple(pyramid),
        notices=tuple(notices),
    )
    ndim = 3 if "Z" in axes else 2
    return replace(
        volume, layout=Layout(ndim=ndim, seconds=scale.seconds, channels=channels, unit=unit)
    )


def letters(stored: Volume) -> str:
    """The axes of a volume's data."""
    lead = "C" if stored.layout.channels else "T"
    return lead * stored.has_time + "ZYX" + "S" * stored.rgb


def is_flat(stored: Volume) -> bool:
    """Whether the source had no z axis, so that a saved copy should have none either."""
    return stored.layout.ndim == 2 and stored.grid[0] == 1
