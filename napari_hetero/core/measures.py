"""How well a result stands for an image: squared errors, Dice and edge detection."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .arrays import AnyArray, Array, Floats, as_array, frozen, is_lazy
from .blocks import Block, scan
from .errors import InputError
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


def mse(image: AnyArray, result: AnyArray, *, mask: AnyArray = None) -> float:
    """The mean squared difference (eq. 6) inside `mask`, over the voxels finite in both.

    Raises `InputError` if the shapes differ or no voxel is left.
    """
    arrays = _on_one_grid(image, result=result, mask=mask)
    total, count = sum(scan(_squared_error, *arrays, stage="Measuring the error"), np.zeros(2))
    if not count:
        raise InputError("There are no finite voxels to compare.")
    return float(total / count)


def tissue_nmse(image: AnyArray, result: AnyArray, tissues: AnyArray) -> dict[int, float]:
    """Each tissue's mean squared error over its standard deviation in `image` (eq. 7).

    Label 0 and voxels that are not finite are left out. A constant tissue gets NaN.
    Raises `InputError` if the shapes differ or `tissues` are not whole numbers.
    """
    arrays = _on_one_grid(image, result=result, tissues=tissues)
    sums: dict[int, Floats] = defaultdict(lambda: np.zeros(4))
    for labels, rows in scan(_tissue_sums, *arrays, stage="Measuring each tissue"):
        for label, row in zip(labels.tolist(), rows, strict=True):
            sums[label] += row
    return {label: float(nmse_from_sums(*sums[label])) for label in sorted(sums)}


def nmse_from_sums(
    squared_error: ArrayLike, count: ArrayLike, total: ArrayLike, total_of_squares: ArrayLike
) -> Floats:
    """Eq. 7 from each tissue's summed squared error, voxel count, Σv and Σv².

    An empty or constant tissue gets NaN.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        error, mean, mean_square = (
            np.divide(sums, count, dtype=float) for sums in (squared_error, total, total_of_squares)
        )
        variance = mean_square - mean**2
        # Below this, what is left of the subtraction is rounding.
        return np.where(variance > 1e-13 * mean_square, error / np.sqrt(variance), np.nan)


def nmse_spread(image: AnyArray, result: AnyArray, tissues: AnyArray) -> float:
    """The standard deviation of `tissue_nmse` across tissues: 0 when all are served equally.

    Constant tissues are left out. Raises `InputError` as `tissue_nmse` does, or if none is left.
    """
    errors = [e for e in tissue_nmse(image, result, tissues).values() if not np.isnan(e)]
    if not errors:
        raise InputError("No labelled tissue has more than one intensity.")
    return float(np.std(errors))


def dice(labels: AnyArray, reference: AnyArray) -> dict[int, tuple[int, float]]:
    """For each reference label, the label matched to it and their Dice score from 0 to 1.

    Labels are matched one to one, for the greatest total. 0 and NaN are outside. A reference
    label left without a partner gets (0, 0.0).
    Raises `InputError` if the shapes differ or the labels are not whole numbers.
    """
    pairs: Counter[tuple[int, int]] = Counter()
    for counted in scan(_pairs, *_on_one_grid(labels, reference=reference), stage="Comparing"):
        pairs.update(counted)
    rows, columns = ([0, *sorted({pair[side] for pair in pairs} - {0})] for side in (0, 1))
    overlap = [[pairs[row, column] for column in columns] for row in rows]
    return {
        columns[column]: (rows[row], score)
        for column, (row, score) in dice_from_overlap(overlap).items()
    }


def dice_from_overlap(overlap: ArrayLike) -> dict[int, tuple[int, float]]:
    """`dice` from voxel counts indexed [label, reference label]; empty columns are left out."""
    from scipy.optimize import linear_sum_assignment

    counts = np.asarray(overlap, float)
    sizes = counts.sum(axis=1)[1:, None] + counts.sum(axis=0)[1:]
    scores = np.divide(2 * counts[1:, 1:], sizes, out=np.zeros_like(sizes), where=sizes > 0)
    matches = {int(column) + 1: (0, 0.0) for column in np.flatnonzero(counts[:, 1:].any(axis=0))}
    for row, column in zip(*linear_sum_assignment(scores, maximize=True), strict=True):
        if scores[row, column] > 0:
            matches[int(column) + 1] = (int(row) + 1, float(scores[row, column]))
    return matches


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
    arrays = _on_one_grid(image, reference_labels=reference_labels, mask=mask)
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


def _on_one_grid(image: AnyArray, **others: AnyArray) -> list[AnyArray]:
    image = as_array(image)
    arrays = [a if a is None else as_array(a) for a in others.values()]
    for name, array in zip(others, arrays, strict=True):
        if array is not None and array.shape != image.shape:
            raise InputError(
                f"The shape of the {name.replace('_', ' ')}, {array.shape}, "
                f"is not the image's, {image.shape}."
            )
    return [image, *arrays]


def _comparable(image: Array, result: Array, mask: Array | None) -> Array:
    finite: Array = np.isfinite(image) & np.isfinite(result)
    return finite if mask is None else finite & (np.nan_to_num(mask) != 0)


def _squared_error(_: Block, image: Array, result: Array, mask: Array | None) -> Floats:
    used = _comparable(image, result, mask)
    errors = np.subtract(image[used], result[used], dtype=float)
    return np.array([np.square(errors, out=errors).sum(), errors.size])


def _numbered(labels: Array) -> tuple[Array, Array]:
    """Sorted values that include every label, and each voxel's place among them."""
    if labels.dtype.kind == "f":
        labels = np.where(np.isfinite(labels), labels, 0)
        if (labels != np.round(labels)).any():
            raise InputError("Labels must be whole numbers.")
    places = labels.astype(np.int64).ravel()
    if places.size and places.min() >= 0 and (top := places.max()) < 1024:
        return np.arange(top + 1), places
    return np.unique(places, return_inverse=True)


def _tissue_sums(_: Block, image: Array, result: Array, tissues: Array) -> tuple[Array, Array]:
    used = _comparable(image, result, tissues)
    labels, places = _numbered(tissues[used])
    values = image[used].astype(float)
    terms = ((values - result[used]) ** 2, None, values, values**2)
    sums = np.stack([np.bincount(places, term, len(labels)) for term in terms], axis=1)
    present = sums[:, 1] > 0
    return labels[present], sums[present]


def _pairs(_: Block, labels: Array, reference: Array) -> dict[tuple[int, int], int]:
    (rows, row), (columns, column) = _numbered(labels), _numbered(reference)
    if len(rows) * len(columns) > 2**24:
        raise InputError("There are too many different labels to match; is one an image?")
    table = np.bincount(row * len(columns) + column, minlength=len(rows) * len(columns))
    return {
        (int(rows[cell // len(columns)]), int(columns[cell % len(columns)])): int(table[cell])
        for cell in np.flatnonzero(table)
    }


def _spacing(image: AnyArray, spacing: Sequence[float] | None) -> tuple[float, ...]:
    if image.ndim not in (2, 3):
        raise InputError(f"Gradients need a 2-D or 3-D image, not one of {image.ndim} axes.")
    steps = (1.0,) * image.ndim if spacing is None else tuple(map(float, spacing))
    if len(steps) != image.ndim or not all(0 < step < np.inf for step in steps):
        raise InputError(f"The spacing must be {image.ndim} positive numbers, not {steps}.")
    return steps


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
    used = _comparable(slope, slope, mask if mask is None else mask[block.inner])
    cells = (slope[used].view(np.int32) >> _DROPPED_BITS) + _THRESHOLDS * edges[block.inner][used]
    return np.bincount(cells, minlength=2 * _THRESHOLDS).reshape(2, -1)
