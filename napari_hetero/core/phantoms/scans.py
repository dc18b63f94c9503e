"""The anatomy as a CT scanner, an MR scanner and a slide scanner would show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError
from .brain import cranial_cavity, paint_brain
from .canvas import Canvas, Tissue
from .head import paint_head
from .solids import Axes, mottle, resample

PADDING_HU = -2000
HOUNSFIELD = {
    Tissue.OUTSIDE: -1000,
    Tissue.AIR: -1000,
    Tissue.FAT: -95,
    Tissue.CSF: 6,
    Tissue.EYE: 10,
    Tissue.WHITE_MATTER: 27,
    Tissue.GREY_MATTER: 39,
    Tissue.MUSCLE: 52,
    Tissue.DURA: 60,
    Tissue.CANCELLOUS_BONE: 620,
    Tissue.CORTICAL_BONE: 1550,
}
T2_SIGNAL = {Tissue.OUTSIDE: 0, Tissue.WHITE_MATTER: 330, Tissue.GREY_MATTER: 470, Tissue.CSF: 1050}
# Optical density under a cell-body stain.
STAIN = {Tissue.OUTSIDE: 0, Tissue.CSF: 0, Tissue.WHITE_MATTER: 0.4, Tissue.GREY_MATTER: 0.95}
GLASS = 222

# Finer grids are interpolated from this one before noise is added, which bounds time and memory.
_FINEST = (128, 256, 256)
_SLICE_PROFILE = (0.17, 0.66, 0.17)


@dataclass(frozen=True, eq=False)
class Phantom:
    """A generated image whose (z, y, x) axes run to superior, anterior and right.

    `labels` is each voxel's true tissue, with 0 outside, and `names` says what each label is.
    `spacing` is in mm. A section stack also has `clean`, as it was before flicker and damage,
    and the indices of its `damaged` sections. All arrays are read-only.
    """

    image: Array
    labels: Array
    names: Mapping[int, str]
    spacing: tuple[float, ...]
    clean: Array | None = None
    damaged: tuple[int, ...] = ()


def head_ct(seed: int = 0, *, shape: Sequence[int] = (96, 256, 256)) -> Phantom:
    """An unenhanced head CT in Hounsfield units, as int16, padded with −2000 outside its circle.

    `shape` changes the size of the voxels, not the field of view.
    Raises `InputError` unless `shape` is three lengths of at least 8.
    """
    from scipy.ndimage import gaussian_filter

    axes = _axes(shape, centre=(12, -14, 0), extent=(168, 240, 240))
    canvas, rng = _canvas(axes, HOUNSFIELD, seed)
    paint_head(canvas, cranial_cavity(canvas.coarse), rng)
    _add_head_holder(canvas)
    image, labels = _on_axes(canvas, axes)

    # Noise is greater in bone, and reconstruction correlates it in plane.
    noise = rng.standard_normal(image.shape, np.float32)
    noise *= np.clip(5.5 + image / 400, 5.5, 10)
    image = gaussian_filter(image + noise, 0.5, radius=1, axes=(1, 2))
    image[:, np.hypot(axes[1][:, None] + 14, axes[2]) > 120] = PADDING_HU
    tissues = [tissue for tissue in Tissue if tissue]
    return Phantom(frozen(image.round(), np.int16), frozen(labels), _names(tissues), _spacing(axes))


def brain_mr(seed: int = 0, *, shape: Sequence[int] = (128, 224, 192)) -> Phantom:
    """A skull-stripped T2-weighted brain as int16: 0 outside, Rician noise and a mild bias field.

    `shape` changes the size of the voxels, not the field of view.
    Raises `InputError` unless `shape` is three lengths of at least 8.
    """
    axes = _axes(shape, centre=(9, -15, 0), extent=(153.6, 201.6, 172.8))
    # Stripping cuts through the CSF, so there is no partial volume with the zeros outside.
    canvas, rng = _canvas(axes, T2_SIGNAL | {Tissue.OUTSIDE: T2_SIGNAL[Tissue.CSF]}, seed)
    paint_brain(canvas, cranial_cavity(canvas.coarse) + 0.6, rng.spawn(1)[0])
    image, labels = _on_axes(canvas, axes)
    image *= 1 + 0.015 * mottle(axes, 60, rng) + 0.015 * mottle(axes, 6, rng)
    inside = labels > 0
    real, imaginary = 22 * rng.standard_normal((2, np.count_nonzero(inside)), np.float32)
    signal = np.zeros(image.shape, np.int16)
    signal[inside] = np.hypot(image[inside] + real, imaginary).round()
    names = _names([Tissue.CSF, Tissue.GREY_MATTER, Tissue.WHITE_MATTER])
    return Phantom(frozen(signal), frozen(labels), names, _spacing(axes))


def section_stack(seed: int = 0, *, shape: Sequence[int] = (60, 256, 224)) -> Phantom:
    """Stained brain sections on bright glass, as uint8, each with its own gain and offset.

    `damaged` gives the one blank section and then the one torn section.
    Raises `InputError` unless `shape` is three lengths of at least 8.
    """
    axes = _axes(shape, centre=(13, -15, 0), extent=(60, 204.8, 179.2))
    canvas, rng = _canvas(axes, STAIN, seed)
    paint_brain(canvas, cranial_cavity(canvas.coarse), rng.spawn(1)[0])
    density, labels = _on_axes(canvas, axes)
    labels[labels == Tissue.CSF] = 0
    cells, sensor = rng.standard_normal((2, *density.shape), np.float32)
    density *= 1 + 0.07 * cells + 0.05 * mottle(axes, 5, rng)
    glass = GLASS + 1.5 * sensor
    clean = glass - GLASS * (1 - np.exp(-density))

    count = len(clean)
    blank, torn = count // 4, 2 * count // 3
    y, x = axes[1][:, None], axes[2]
    ragged = 2 * mottle((axes[0][:1], *axes[1:]), 9, rng)[0]
    crack = y + 0.6 * x + 5 + ragged
    lost = np.zeros(clean.shape, bool)
    lost[blank], lost[torn] = (
        True,
        (abs(crack) < 2 + x / 20) | ((crack < 0) & (x + y / 4 + ragged > -30)),
    )
    labels[lost] = 0
    # The glass level is drawn, not the offset, so that no section is overexposed.
    gain = np.exp(rng.uniform(-0.25, 0.2, (count, 1, 1))).astype(np.float32)
    level = GLASS + rng.uniform(-24, 24, (count, 1, 1)).astype(np.float32)
    image = level + gain * (np.where(lost, glass, clean) - GLASS)
    image, clean = (frozen(stack.round().clip(0, 255), np.uint8) for stack in (image, clean))
    names = _names([Tissue.GREY_MATTER, Tissue.WHITE_MATTER])
    return Phantom(image, frozen(labels), names, _spacing(axes), clean, (blank, torn))


def _axes(shape: Sequence[int], centre: Sequence[float], extent: Sequence[float]) -> Axes:
    if len(shape) != 3 or min(shape) < 8:
        raise InputError(f"The shape must be three lengths of at least 8, not {tuple(shape)}.")
    return [
        middle + (np.arange(count) - (count - 1) / 2) * length / count
        for count, middle, length in zip(shape, centre, extent, strict=True)
    ]


def _spacing(axes: Axes) -> tuple[float, ...]:
    return tuple(round(float(axis[1] - axis[0]), 6) for axis in axes)


def _names(tissues: Sequence[Tissue]) -> Mapping[int, str]:
    words = {t.value: t.name.replace("_", " ").capitalize().replace("Csf", "CSF") for t in tissues}
    return MappingProxyType(words)


def _canvas(
    axes: Axes, intensities: Mapping[Tissue, float], seed: int
) -> tuple[Canvas, np.random.Generator]:
    rng = np.random.default_rng(seed)
    drawn = [
        np.linspace(axis[0], axis[-1], min(len(axis), most), dtype=np.float32)
        for axis, most in zip(axes, _FINEST, strict=True)
    ]
    return Canvas.blank(drawn, intensities, rng), rng


def _on_axes(canvas: Canvas, axes: Axes) -> tuple[Array, Array]:
    """The canvas's image and labels at the voxels that were asked for."""
    from scipy.ndimage import convolve1d

    image = convolve1d(canvas.image, _SLICE_PROFILE, axis=0)
    shape = tuple(map(len, axes))
    if shape == canvas.image.shape:
        return image, canvas.labels
    nearest = [
        np.linspace(0, drawn - 1, wanted).round().astype(int)
        for drawn, wanted in zip(canvas.image.shape, shape, strict=True)
    ]
    return resample(image, canvas.grid.axes, axes), canvas.labels[np.ix_(*nearest)]


def _add_head_holder(canvas: Canvas) -> None:
    """A carbon-fibre cradle lined with foam. It is no tissue, so its label stays 0."""
    z, y, x = canvas.grid.axes
    from_shell = np.hypot(np.minimum(y + 32, 0)[:, None], x * 0.97) - 96
    shell = np.clip(
        0.5 - np.maximum(abs(from_shell) - 1.3, y[:, None] + 25) / canvas.border_mm, 0, 1
    )
    foam = (from_shell > -9) & (from_shell < 0) & (y[:, None] < -60)
    part = slice(int(np.searchsorted(z, 70)))
    canvas.image[part] += (1200 * shell + 45 * foam).astype(np.float32) * (canvas.labels[part] == 0)
