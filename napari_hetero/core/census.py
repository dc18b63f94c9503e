"""Exact statistics of each label, from one pass. Taken per bin, they serve every label map."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .arrays import AnyArray, Array, Floats, for_kernel, memory_order
from .blocks import Block, scan
from .compiled import kernel
from .errors import InputError
from .maps import LabelMap, fill_labels
from .masks import Foreground, Mask, as_image, resolve_mask
from .measures import dice_from_overlap, nmse_from_sums

MOST_REFERENCE_LABELS = 512


@dataclass(frozen=True, eq=False)
class Census:
    """Sums over the voxels of each label. Arrays are indexed by label, with 0 for outside.

    Attributes:
        per_slice: voxels by (label, slice) along the axis that was asked for.
        ml: millilitres.
        lowest, highest: the extreme intensities.
        sums: by (label, reference label), the voxels and the sums of v − `pivot` and its square.
        tissues: the reference label of each column of `sums`; the first is 0.
    """

    per_slice: Array
    ml: Floats
    lowest: Floats
    highest: Floats
    sums: Floats
    tissues: Array
    pivot: float

    @property
    def voxels(self) -> Array:
        return np.asarray(self.sums[..., 0].sum(1), np.int64)

    @property
    def mean(self) -> Floats:
        """NaN for a label without voxels, as is `sd`."""
        return np.asarray(self._moment(1) + self.pivot)

    @property
    def sd(self) -> Floats:
        return np.asarray(np.sqrt((self._moment(2) - self._moment(1) ** 2).clip(0)))

    def regroup(self, labels: Array, count: int) -> "Census":
        """The census that results when label i + 1 becomes `labels[i]`, one of 1…`count`."""
        owners = np.r_[0, labels]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))

        def join(values: Array, how: np.ufunc = np.add, empty: float = 0) -> Array:
            joined = np.full((count + 1, *values.shape[1:]), empty, values.dtype)
            how.at(joined, owners[starts], how.reduceat(values, starts))
            return joined

        return replace(
            self,
            per_slice=join(self.per_slice),
            ml=join(self.ml),
            lowest=join(self.lowest, np.minimum, np.inf),
            highest=join(self.highest, np.maximum, -np.inf),
            sums=join(self.sums),
        )

    def dice(self) -> dict[int, tuple[int, float]]:
        """For each reference label, the label matched to it and their Dice score."""
        matches = dice_from_overlap(self.sums[..., 0])
        return {int(self.tissues[column]): match for column, match in matches.items()}

    def nmse(self, values: Floats) -> dict[int, float]:
        """Eq. 7 for each reference label inside the mask, if label i + 1 becomes `values[i]`."""
        count, total, squares = np.moveaxis(self.sums[1:, 1:], 2, 0)
        level = values[:, None] - self.pivot
        error = (squares - 2 * level * total + level**2 * count).sum(0).clip(0)
        scores = nmse_from_sums(error, count.sum(0), total.sum(0), squares.sum(0))
        return dict(zip(self.tissues[1:].tolist(), scores.tolist(), strict=True))

    def _moment(self, power: int) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.sums[..., power].sum(1) / self.voxels)


def take_census(
    image: AnyArray,
    labels: LabelMap | AnyArray,
    *,
    mask: Mask = None,
    axis: int = 0,
    voxel_ml: Floats | float = 0.001,
    reference: AnyArray | None = None,
) -> Census:
    """Measure each label of a 2-D or 3-D image. NaN voxels count as outside.

    `labels` is a label map, to be applied inside `mask`, or an array of labels.
    `voxel_ml` broadcasts to the image.
    """
    image = as_image(image)
    if image.ndim not in (2, 3):
        raise InputError(f"Labels are measured on a 2-D or 3-D image, not on {image.ndim} axes.")
    label_map = labels if isinstance(labels, LabelMap) else None
    rule, given = resolve_mask(image, mask if label_map else labels)
    reference = resolve_mask(image, reference)[1]
    count = label_map.count if label_map else max(scan(_highest, given, stage="Counting labels"))
    if count >= 2**16:
        raise InputError(f"Labels can be measured up to 65535, and these reach {count}.")
    pivot = float(np.median(label_map.cuts)) if label_map and len(label_map.cuts) else 0.0
    ml = np.array(voxel_ml, float, ndmin=3)
    measure = partial(_measure_block, label_map, rule, count, axis, ml, pivot)

    per_slice = np.zeros((count + 1, image.shape[axis]), np.int64)
    totals = _no_totals(count)
    by_tissue = {0: np.zeros((count + 1, 3))}
    for span, slices, part, tissues, sums in scan(
        measure, image, given, reference, stage="Measuring labels"
    ):
        per_slice[:, span] += slices.T
        totals[:, 0] += part[:, 0]
        totals[:, 1:] = np.maximum(totals[:, 1:], part[:, 1:])
        for column, tissue in enumerate(tissues.tolist()):
            by_tissue[tissue] = by_tissue.get(tissue, 0) + sums[:, column]
    order = sorted(by_tissue)
    sums = np.stack([by_tissue[tissue] for tissue in order], axis=1)
    return Census(
        per_slice, totals[:, 0], -totals[:, 1], totals[:, 2], sums, np.array(order), pivot
    )


def _no_totals(count: int) -> Floats:
    """Per label: millilitres, the largest −v and the largest v."""
    return np.tile([0, -np.inf, -np.inf], (count + 1, 1))


def _highest(_: Block, labels: Array) -> int:
    return int(np.fmax.reduce(labels, None, initial=0))


def _measure_block(
    label_map: LabelMap | None,
    rule: Foreground | None,
    count: int,
    axis: int,
    ml: Floats,
    pivot: float,
    block: Block,
    piece: Array,
    given: Array | None,
    reference: Array | None,
) -> tuple[slice, Array, Floats, Array, Floats]:
    labels = np.empty_like(piece, np.uint16, subok=False)
    if label_map is None:
        labels[...] = np.fmax(np.asarray(given), 0)
    else:
        fill_labels(label_map.function, rule, block.region, labels, piece, given)
    tissues, columns = _numbered(np.zeros_like(labels) if reference is None else reference)
    region = (slice(0, 1), *block.region)[-3:]
    ml = ml[tuple(span if n > 1 else slice(None) for span, n in zip(region, ml.shape, strict=True))]
    volumes = [array.reshape((1, *array.shape)[-3:]) for array in (piece, labels, columns)]
    order = memory_order(volumes[0])
    slices = np.zeros((piece.shape[axis], count + 1), np.int64)
    totals, sums = _no_totals(count), np.zeros((count + 1, len(tissues), 3))
    piece_axis = order.index(axis % piece.ndim + 3 - piece.ndim)
    piece, labels, columns, ml = (for_kernel(array.transpose(order)) for array in (*volumes, ml))
    _add_up(piece, labels, columns, ml, piece_axis, pivot, slices, totals, sums)
    return block.region[axis], slices, totals, tissues, sums


def _numbered(reference: Array) -> tuple[Array, Array]:
    """The distinct reference labels, 0 first, and each voxel's place among them."""
    if not reference.any():
        return np.zeros(1, int), np.zeros_like(reference, np.uint16)
    reference = np.nan_to_num(reference).clip(0)
    tissues = np.union1d(np.unique(reference), [0])
    if len(tissues) > MOST_REFERENCE_LABELS:
        raise InputError(f"The reference has more than {MOST_REFERENCE_LABELS} labels.")
    numbering = LabelMap((tissues[1:] + tissues[:-1]) / 2, np.arange(len(tissues)))
    return tissues.astype(np.int64), numbering.function(reference, np.uint16)


@kernel
def _add_up(
    image: Array,
    labels: Array,
    columns: Array,
    ml: Floats,
    axis: int,
    pivot: float,
    slices: Array,
    totals: Floats,
    sums: Floats,
) -> None:
    for z in range(image.shape[0]):
        for y in range(image.shape[1]):
            row_ml = ml[min(z, ml.shape[0] - 1), min(y, ml.shape[1] - 1)]
            for x in range(image.shape[2]):
                value, label, column = np.float64(image[z, y, x]), labels[z, y, x], columns[z, y, x]
                if label == 0 or value - value != 0:
                    if column:
                        sums[0, column, 0] += 1
                    continue
                slices[np.uint64(z if axis == 0 else y if axis == 1 else x), label] += 1
                totals[label, 0] += row_ml[min(x, len(row_ml) - 1)]
                totals[label, 1] = max(totals[label, 1], -value)
                totals[label, 2] = max(totals[label, 2], value)
                sums[label, column, 0] += 1
                sums[label, column, 1] += value - pivot
                sums[label, column, 2] += (value - pivot) ** 2
