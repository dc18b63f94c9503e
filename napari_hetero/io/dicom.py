"""DICOM files and folders, sorted into series. No patient field reaches the `Volume`."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.progress import report
from .dicom_frames import Frame, decoded, frames_in
from .dicom_geometry import by_position, directions, pixel_spacing, place
from .formats import files_in, is_dicom, is_marked_dicom
from .guards import dimensions, explained, listed
from .loading import planes
from .series import Series, choose
from .volume import Volume
from .voxels import rescale

_SAME_COSINE = 1e-3


def list_series(path: Path) -> list[Series]:
    return _described(path, _grouped(_frames(path)[0]))


def read(path: Path, lazy: bool | None, selector: str | None) -> Volume:
    found, skipped = _frames(path)
    groups = _grouped(found)
    placement = place(groups[choose(path, _described(path, groups), selector)])
    frames, first, notices = placement.frames, placement.frames[0], placement.notices
    if "MOSAIC" in first.header("ImageType", ()):
        raise InputError(f"{path.name} holds Siemens mosaics: convert it with dcm2niix first.")
    dtype = np.result_type(*{frame.dtype for frame in frames})
    data = planes(path, partial(_fill, frames), (len(frames), *first.shape), dtype, lazy=False)
    rgb = len(first.shape) == 3
    if not rgb:
        data = rescale(data, *np.array([_scaling(frame) for frame in frames]).T)
    if first.options["photometric_interpretation"] == "MONOCHROME1":
        notices.append("The file asks for high values to be shown dark; they are left as stored.")
    if skipped:
        notices.append(f"Files that are not DICOM images were skipped: {listed(skipped)}.")
    return Volume(
        data.reshape(*placement.shape, *first.shape),
        rgb=rgb,
        sources=tuple(dict.fromkeys(frame.path for frame in frames)),
        notices=tuple(notices),
        **placement.fields,
    )


def _fill(frames: Sequence[Frame], indices: Sequence[int], out: Array) -> None:
    for plane, index in zip(out, indices, strict=True):
        with explained(frames[index].path):
            plane[...] = decoded(frames[index])


def _scaling(frame: Frame) -> tuple[float, float]:
    if frame.header("ModalityLUTSequence"):
        return 1, 0
    slope = frame.number("RescaleSlope") or frame.number("DoseGridScaling") or 1
    return slope, frame.number("RescaleIntercept")


def _frames(path: Path) -> tuple[list[Frame], list[str]]:
    """Every frame in a file or below a folder, and the names of the files without any."""
    files = sorted(files_in(path)) if path.is_dir() else [path]
    frames, skipped = [], []
    encodings: dict[Any, Any] = {}
    for done, file in enumerate(files, 1):
        try:
            with explained(file):
                found = frames_in(file, encodings) if is_dicom(file) else []
        except InputError:
            if file == path or is_marked_dicom(file):
                raise
            found = []  # It only looked like DICOM.
        frames += found
        skipped += [] if found or file.name == "DICOMDIR" else [file.name]
        report("Reading headers", done, len(files))
    if not frames:
        raise InputError(f"{path.name} is DICOM but holds no image.")
    return frames, skipped


def _grouped(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Frames that stack: of one series, size and plane, which sets a scout apart."""
    groups: dict[Any, list[Frame]] = defaultdict(list)
    grids: dict[Any, list[tuple[float, ...]]] = defaultdict(list)
    for frame in frames:
        placed = len(frame.numbers("ImagePositionPatient")) == 3
        grid = (*frame.numbers("ImageOrientationPatient"), *pixel_spacing(frame))
        key = (frame.header("SeriesInstanceUID"), frame.shape, placed, len(grid))
        near = (g for g in grids[key] if g == grid or np.allclose(g, grid, 0, _SAME_COSINE))
        if (known := next(near, None)) is None:
            grids[key].append(known := grid)
        groups[key, known].append(frame)
    parts = [part for group in groups.values() for part in _by_contrast(group)]
    return sorted(parts, key=lambda part: (part[0].number("SeriesNumber"), -len(part)))


def _by_contrast(frames: list[Frame]) -> list[list[Frame]]:
    """Echoes, or magnitude and phase, share positions within a series but are not time points."""
    if directions(frames[0]) is None or len(by_position(frames)) == len(frames):
        return [frames]
    parts = defaultdict(list)
    for frame in frames:
        keywords = ("FrameType", "ImageType", "EchoNumbers", "EffectiveEchoTime")
        parts[tuple(str(frame.header(keyword)) for keyword in keywords)].append(frame)
    return list(parts.values())


def _described(path: Path, groups: list[list[Frame]]) -> list[Series]:
    """The selector is the series number, with -1, -2 and so on where several share it."""
    numbers = [f"{group[0].number('SeriesNumber', 1):.0f}" for group in groups]
    totals, seen = Counter(numbers), Counter[str]()
    series = []
    for number, frames in zip(numbers, groups, strict=True):
        seen[number] += 1
        first, axes = frames[0], directions(frames[0])
        plane = "" if axes is None else ("sagittal", "coronal", "axial")[np.abs(axes[0]).argmax()]
        folder = os.path.relpath(first.path.parent, path) if path.is_dir() else "."
        parts = (
            first.header("Modality"),
            first.header("SeriesDescription"),
            "LOCALIZER" in first.header("ImageType", ()) and "scout",
            totals[number] > 1 and (echo := first.header("EchoNumbers")) and f"echo {echo}",
            f"{len(frames)} {plane} slice{'s' * (len(frames) > 1)}",
            dimensions(first.shape[:2]),
            folder != "." and f"in {folder}",
        )
        text = " ".join(", ".join(str(part) for part in parts if part).split())
        series.append(Series(number if totals[number] == 1 else f"{number}-{seen[number]}", text))
    return series
