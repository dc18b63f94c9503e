"""Where the slices of a DICOM series lie, and what an affine cannot say about that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from natsort import natsort_key

from ..core.arrays import Floats
from ..core.errors import InputError
from .dicom_frames import Frame
from .guards import listed
from .orientation import LPS_TO_RAS

_SAME_PLACE_MM = 1e-3
# Some scanners round positions to 0.1 mm.
_ROUNDING_MM = 0.11


@dataclass(frozen=True)
class Placement:
    """`frames` in ([t,] z) order, and the fields of the `Volume` that they make."""

    frames: list[Frame]
    shape: tuple[int, ...]
    fields: dict[str, Any]
    notices: list[str]


def directions(frame: Frame) -> Floats | None:
    """The LPS directions of increasing slice, row and column, if the frame has a position."""
    cosines = frame.numbers("ImageOrientationPatient")
    if len(cosines) != 6 or not any(cosines) or len(frame.numbers("ImagePositionPatient")) != 3:
        return None
    (a, b, c), (d, e, f) = cosines[:3], cosines[3:]
    rows = np.array([(b * f - c * e, c * d - a * f, a * e - b * d), (d, e, f), (a, b, c)])
    unit: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit


def pixel_spacing(frame: Frame) -> tuple[float, ...]:
    spacing = frame.numbers("PixelSpacing") or frame.numbers("ImagerPixelSpacing")
    return spacing if len(spacing) == 2 and min(spacing) > 0 else ()


def by_position(frames: Sequence[Frame]) -> list[list[tuple[Frame, Floats]]]:
    """The frames at each place along the slice normal, with their LPS positions."""
    axes = directions(frames[0])
    assert axes is not None
    positions = np.array([_position(frame, axes[0]) for frame in frames])
    depths = positions @ axes[0]
    order = np.argsort(depths, kind="stable")
    starts = np.flatnonzero(np.diff(depths[order]) > _SAME_PLACE_MM) + 1
    return [[(frames[n], positions[n]) for n in place] for place in np.split(order, starts)]


def _position(frame: Frame, normal: Floats) -> Floats:
    position: Floats = np.array(frame.numbers("ImagePositionPatient"))
    if frame.index == 0 or len(frame.headers) > 1:
        return position
    # A classic multi-frame file gives the first frame's position only.
    offsets = frame.numbers("GridFrameOffsetVector")
    step = frame.number("SpacingBetweenSlices")
    return position + normal * (
        offsets[frame.index] - offsets[0] if offsets else frame.index * step
    )


def place(frames: Sequence[Frame]) -> Placement:
    """Order one series by position, leaving out duplicates."""
    first = frames[0]
    spacing = pixel_spacing(first)
    thickness = abs(first.number("SpacingBetweenSlices") or first.number("SliceThickness"))
    axes = directions(first)
    if axes is None:
        return _unplaced(frames, spacing, thickness)
    places = by_position(frames)
    series, notices = _without_duplicates([[frame for frame, _ in place] for place in places])
    positions = np.array([place[0][1] for place in places])
    affine = np.eye(4)
    affine[:3, :3] = axes.T * (thickness or 1, *(spacing or (1, 1)))
    affine[:3, 3] = positions[0]
    fields: dict[str, Any] = {"spacing_known": bool(spacing)}
    if len(positions) > 1:
        step = affine[:3, 0] = (positions[-1] - positions[0]) / (len(positions) - 1)
        tilt = np.degrees(np.arccos(min(step @ axes[0] / np.linalg.norm(step), 1)))
        if tilt > 0.2:
            notices.append(
                f"The gantry was tilted by {tilt:.1f}°: slices are shown as acquired, and saved "
                "files carry the tilt."
            )
        labels = [slices[0].label for slices in series]
        if uneven := _unevenness(positions, axes[0], labels):
            fields["slice_widths"] = uneven[0][:, None, None]
            notices.append(uneven[1])
    ordered = [frame for moment in zip(*series, strict=True) for frame in moment]
    shape = (len(series[0]), len(series))[len(series[0]) == 1 :]
    return Placement(ordered, shape, fields | {"affine": LPS_TO_RAS @ affine}, notices)


def _unplaced(frames: Sequence[Frame], spacing: tuple[float, ...], thickness: float) -> Placement:
    notices = ["The slices have no positions, so they are in the order of their numbers."]
    affine = np.diag([*(spacing or (1, 1))[::-1], thickness or 1, 1])[:, [2, 1, 0, 3]]
    known = bool(spacing) and (bool(thickness) or len(frames) == 1)
    fields = {"affine": LPS_TO_RAS @ affine, "anatomical": False, "spacing_known": known}
    ordered = sorted(frames, key=_numbering)
    return Placement(ordered, (len(frames),), fields, notices[: len(frames) > 1])


def _numbering(frame: Frame) -> tuple[Any, ...]:
    return frame.number("InstanceNumber"), natsort_key(str(frame.path)), frame.index


def _moment(frame: Frame) -> tuple[Any, ...]:
    return (
        frame.header("TemporalPositionIndex", 0),
        *map(frame.number, ("TemporalPositionIdentifier", "AcquisitionNumber", "TriggerTime")),
        *(str(frame.header(keyword, "")) for keyword in ("AcquisitionDate", "AcquisitionTime")),
        frame.number("InstanceNumber"),
        frame.index,
    )


def _without_duplicates(places: list[list[Frame]]) -> tuple[list[list[Frame]], list[str]]:
    """The same number of frames at every place, in time order."""
    series, extra = [], []
    for frames in places:
        distinct: dict[Any, Frame] = {}
        for frame in sorted(frames, key=_numbering) if len(frames) > 1 else ():
            kept = distinct.setdefault((_moment(frame), frame.header("SOPInstanceUID")), frame)
            extra += [(frame, kept)] if kept is not frame else []
        series.append(sorted(distinct.values(), key=_moment) if distinct else frames)
    counts = Counter(map(len, series))
    usual = max(sorted(counts), key=counts.__getitem__)
    if usual > 1 and len(counts) > 1:
        odd = [frames[0].label for frames in series if len(frames) != usual]
        raise InputError(
            f"The series repeats most slices {usual} times but not those at {listed(odd)}, so "
            "files are missing or two scans are mixed."
        )
    extra += [(frame, frames[0]) for frames in series for frame in frames[usual:]]
    pairs = [f"{frame.label} (at the position of {kept.label})" for frame, kept in extra]
    notices = [f"Duplicate slices were left out: {listed(pairs)}."] if pairs else []
    return [frames[:usual] for frames in series], notices


def _unevenness(positions: Floats, normal: Floats, labels: list[str]) -> tuple[Floats, str] | None:
    """Each slice's relative width and a notice, unless even steps put every slice in its place."""
    depths = positions @ normal
    gaps = np.diff(depths)
    tolerance = max(min(_ROUNDING_MM, gaps.mean() / 5), gaps.mean() / 100)
    errors = np.linalg.norm(
        positions - np.linspace(positions[0], positions[-1], len(positions)), axis=1
    )
    if errors.max() <= tolerance:
        return None
    widths = np.gradient(depths)
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    multiples = np.rint(gaps / usual).astype(int)

    def between(indices: Any) -> str:
        return listed([f"{labels[n]} and {labels[n + 1]} ({gaps[n]:.4g} mm)" for n in indices])

    if multiples.max() > 1 and (np.abs(gaps - multiples * usual) <= tolerance * multiples).all():
        missing = int((multiples - 1).sum())
        widths[[0, -1]] = (gaps[[0, -1]] + usual) / 2
        count = "A slice is" if missing == 1 else f"{missing} slices are"
        problem = f"{count} missing, leaving a gap between {between(np.flatnonzero(multiples > 1))}"
    elif len(changes := np.flatnonzero(np.abs(np.diff(gaps)) > tolerance) + 1):
        problem = f"The slice gaps are uneven: {gaps[0]:.4g} mm changes between {between(changes)}"
    else:
        problem = f"The slices are unevenly placed, {labels[int(errors.argmax())]} most of all"
    return widths / gaps.mean(), (
        f"{problem}; slices are shown and saved evenly spaced, up to {errors.max():.3g} mm from "
        "their true positions, but volumes in mL use the true gaps."
    )
