"""How well a result stands for an image: squared errors and Dice."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import ArrayLike

from .arrays import AnyArray, Array, Floats, as_array
from .blocks import Block, scan
from .errors import InputError


def mse(image: AnyArray, result: AnyArray, *, mask: AnyArray = None) -> float:
    """The mean squared difference (eq. 6) inside `mask`, over the voxels finite in both.

    Raises `InputError` if the shapes differ or no voxel is left.
    """
    arrays = on_one_grid(image, result=result, mask=mask)
    total, count = sum(scan(_squared_error, *arrays, stage="Measuring the error"), np.zeros(2))
    if not count:
        raise InputError("There are no finite voxels to compare.")
    return float(total / count)


def tissue_nmse(image: AnyArray, result: AnyArray, tissues: AnyArray) -> dict[int, float]:
    """Each tissue's mean squared error over its standard deviation in `image` (eq. 7).

    Label 0 and voxels that are not finite are left out. A constant tissue gets NaN.
    Raises `InputError` if the shapes differ or `tissues` are not whole numbers.
    """
    arrays = on_one_grid(image, result=result, tissues=tissues)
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
    for counted in scan(_pairs, *on_one_grid(labels, reference=reference), stage="Comparing"):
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


def on_one_grid(image: AnyArray, **others: AnyArray) -> list[AnyArray]:
    image = as_array(image)
    arrays = [a if a is None else as_array(a) for a in others.values()]
    for name, array in zip(others, arrays, strict=True):
        if array is not None and array.shape != image.shape:
            raise InputError(
                f"The shape of the {name.replace('_', ' ')}, {array.shape}, "
                f"is not the image's, {image.shape}."
            )
    return [image, *arrays]


def comparable(image: Array, result: Array, mask: Array | None) -> Array:
    finite: Array = np.isfinite(image) & np.isfinite(result)
    return finite if mask is None else finite & (np.nan_to_num(mask) != 0)


def _squared_error(_: Block, image: Array, result: Array, mask: Array | None) -> Floats:
    used = comparable(image, result, mask)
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
    used = comparable(image, result, tissues)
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
