"""From a volume to what the core works on. Docks, commands and scripts all go this way."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import core
from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.masks import Mask, resolve_mask
from .formats import PathLike
from .lining_up import line_up
from .reading import read
from .series import SeveralSeries
from .volume import Volume


def intensities(volume: Volume) -> AnyArray:
    """The volume's values or, if it is in colour, their luminance."""
    return core.luminance(volume.data) if volume.rgb else volume.data


def read_on_grid(path: PathLike, volume: Volume) -> AnyArray:
    """The intensities of another file, such as a mask, lined up with `volume`."""
    try:
        other = read(path)
    except SeveralSeries:
        raise InputError(
            f"{Path(path).name} holds several images, so save the one to use as a file of its own."
        ) from None
    return line_up(other.with_data(intensities(other), rgb=False), volume)


def read_reference(path: PathLike, series: str | None = None) -> Volume:
    """The image to match to. Where there is a choice, the message names the option for it."""
    try:
        return read(path, series=series)
    except SeveralSeries as error:
        message = str(error).replace("with --series", "with --reference-series")
        raise SeveralSeries(message, error.series) from None


def mask_choice(volume: Volume, choice: PathLike = "auto") -> Mask:
    """The core's form of `--mask auto|none|FILE`."""
    if choice in ("auto", "none"):
        return "auto" if choice == "auto" else None
    return read_on_grid(choice, volume)


def mask_of(volume: Volume, choice: PathLike = "auto") -> Mask:
    """The mask to learn and label `volume` in, for `--mask auto|none|FILE`."""
    return settle_mask(intensities(volume), mask_choice(volume, choice), volume.valid)


def settle_mask(image: AnyArray, mask: Mask, valid: AnyArray | None) -> Mask:
    """Find the foreground once for all that follows, and leave out padding that a reader added."""
    rule, array = resolve_mask(image, mask, time_axis(image))
    if valid is None:
        return rule or array
    if rule is not None:
        array = rule.apply(image)
    if array is None:
        return np.broadcast_to(valid, image.shape)
    return ((array > 0) | (array < 0)) & valid  # NaN is outside


def learn_together(images: list[AnyArray], masks: list[Mask], **settings: Any) -> core.Model:
    """`core.learn` on volumes' intensities, whose fourth axis is time and never colour."""
    channel_axis = 0 if all(time_axis(image) == 0 for image in images) else None
    return core.learn(images, masks, channel_axis=channel_axis, **settings)


def time_axis(image: AnyArray) -> int | None:
    """A `channel_axis` that keeps a narrow time series from being taken for colour."""
    return 0 if len(image.shape) > 3 else None
