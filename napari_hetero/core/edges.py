"""Gradient magnitude, and how well it finds the borders of known labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .arrays import AnyArray, Array, Floats, as_array, as_spacing, frozen, is_lazy
from .blocks import Block, scan
from .errors import InputError
from .measures import comparable, on_one_grid
from .parameters import OPERATOR

# Every operator is a central difference along one axis and this smoothing along the others.
_SMOOTHING = {"sobel": (1 / 4, 1 / 2, 1 / 4), "prewitt": (1 / 3, 1 / 3, 1 / 3), "central": None}

# The leading bits of a positive float32 sort as the number does. They make thresholds 0.1% apart
# on any scale, so one pass with no known range gives the same curve however the image is cut.
_DROPPED_BITS = 13
_THRESHOLDS = 2 ** (31 - _DROPPED_BITS)


@dataclass(frozen=True, eq=False)
class Roc:
    """The rates of calling every gradient at or above `thresholds` an edge, from (0, 0) on."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats
    area: float


def gradient_magnitude(
    image: AnyArray, *, operator: str = OPERATOR.default, spacing: Sequence[float] | None = None
) -> AnyArray:
    """The slope of a 2-D or 3-D image as float32, per voxel or per unit of `spacing`.

    Border voxels are repeated outwards. The result is NaN wherever the operator touches a voxel
    that is not finite, and lazy for lazy input.
    Raises `InputError` for another number of axes, an unknown operator or a bad spacing.
    """
    image = as_array(image)
    slope = partial(_slope, operator=OPERATOR.check(operator), spacing=_spacing(image, spacing))
    if is_lazy(image):
        depth = tuple(int(length > 1) for length in image.shape)
        meta = np.empty((0,) * image.ndim, np.float32)
        return image.map_overlap(slope, depth=depth, boundary="none", meta=meta)
    out = np.empty(image.shape, np.float32)
    slopes = scan(lambda b, p: (b, slope(p)), image, stage="Gradient", halo=range(image.ndim))
    for block, values in slopes:
        out[block.region][block.inner] = values[block.inner]
    return out


def edge_roc(
    image: AnyArray,
    reference_labels: AnyArray,
    *,
    operator: str = OPERATOR.default,
    mask: AnyArray = None,
) -> Roc:
    """How well a threshold on `gradient_magnitude` finds the borders of `reference_labels`.

    A true edge is a voxel with a face neighbour of another label. Voxels outside `mask`, or
    whose gradient is NaN, are left out.
    Raises `InputError` if the shapes differ, or unless some voxels are edges and some are not.
    """
    arrays = on_one_grid(image, reference_labels=reference_labels, mask=mask)
    spacing = _spacing(arrays[0], None)
    count = partial(_edge_counts, operator=OPERATOR.check(operator), spacing=spacing)
    parts = scan(count, *arrays, stage="Scoring edges", halo=range(len(spacing)))
    counts = sum(parts, np.zeros((2, _THRESHOLDS), np.int64))
    if not counts.any(axis=1).all():
        raise InputError("The reference labels must mark some voxels as edges and some as not.")
    used = np.flatnonzero(counts.any(axis=0))[::-1]
    called = np.pad(counts[:, used].cumsum(axis=1), ((0, 0), (1, 0)))
    false, true = called / called[:, -1:]
    thresholds = np.append(np.inf, (used << _DROPPED_BITS).astype(np.uint32).view(np.float32))
    return Roc(frozen(false), frozen(true), frozen(thresholds), float(np.trapezoid(true, false)))


def _spacing(image: AnyArray, spacing: Sequence[float] | None) -> tuple[float, ...]:
    if image.ndim not in (2, 3):
        raise InputError(f"Gradients need a 2-D or 3-D image, not one of {image.ndim} axes.")
    return as_spacing(spacing, image.ndim)


def _taps(padded: Array, axis: int) -> list[Array]:
    """Each voxel's predecessor, itself and its successor along a padded axis."""
    before = (slice(None),) * axis
    return [padded[(*before, part)] for part in (slice(-2), slice(1, -1), slice(2, None))]


def _slope(piece: Array, operator: str, spacing: Sequence[float]) -> Array:
    # In float64 the squares neither overflow nor vanish for any float32 image.
    padded = np.pad(np.where(np.isfinite(piece), piece, np.nan).astype(float), 1, "edge")
    weights = _SMOOTHING[operator]
    squares = np.where(np.isfinite(piece), 0.0, np.nan)
    for axis, step in enumerate(spacing):
        low, _, high = _taps(padded, axis)
        slope = high - low
        for other in set(range(piece.ndim)) - {axis}:
            low, middle, high = _taps(slope, other)
            slope = weights[0] * (low + high) + weights[1] * middle if weights else middle
        squares += (slope / (2 * step)) ** 2
    with np.errstate(over="ignore"):
        return np.sqrt(squares).astype(np.float32)


def _edge_counts(
    block: Block,
    piece: Array,
    labels: Array,
    mask: Array | None,
    operator: str,
    spacing: Sequence[float],
) -> Array:
    """How many other voxels (row 0) and true edges (row 1) fall at each threshold."""
    edges = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        along, marks = np.nan_to_num(labels).swapaxes(0, axis), edges.swapaxes(0, axis)
        differs = along[1:] != along[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    slope = _slope(piece, operator, spacing)[block.inner]
    used = comparable(slope, slope, mask if mask is None else mask[block.inner])
    cells = (slope[used].view(np.int32) >> _DROPPED_BITS) + _THRESHOLDS * edges[block.inner][used]
    return np.bincount(cells, minlength=2 * _THRESHOLDS).reshape(2, -1)
