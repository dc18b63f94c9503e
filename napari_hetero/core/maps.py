"""Intensity maps: the small immutable results that turn an image into another, voxel by voxel."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .arrays import AnyArray, Array, Floats, Region, as_array, frozen, kernel_dtype
from .blocks import transform
from .errors import InputError
from .lookup import Piecewise
from .masks import Foreground, Mask, resolve_mask, selected


class GreyMap:
    """A map from intensities to intensities. NaN stays NaN."""

    @property
    def function(self) -> Piecewise:
        raise NotImplementedError

    def apply(self, image: AnyArray, *, dtype: Any = None) -> AnyArray:
        """The mapped image, lazy for lazy input.

        It is float32, or float64 for float64 input. An integer `dtype` rounds and clips.
        """
        image = as_array(image)
        if image.ndim == 0:
            return self.apply(image[None], dtype=dtype)[0]
        target = self.result_dtype(image.dtype) if dtype is None else kernel_dtype(np.dtype(dtype))
        if target.kind != "f" and image.dtype.kind == "f":
            raise InputError("A float image may hold NaN, so its result must be float too.")
        return transform(partial(_fill_grey, self.function), image, dtype=target, stage="Applying")

    @staticmethod
    def result_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
        return kernel_dtype(dtype) if dtype.kind == "f" else np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Curve(GreyMap):
    """Straight lines through (`inputs`, `outputs`), level beyond the ends.

    `strength` blends it with the identity: 0 changes nothing, 1 is the curve itself.
    """

    inputs: Floats = field(repr=False)
    outputs: Floats = field(repr=False)
    strength: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", frozen(self.inputs, float))
        object.__setattr__(self, "outputs", frozen(self.outputs, float))

    @cached_property
    def function(self) -> Piecewise:
        slopes = np.r_[0, np.diff(self.outputs) / np.diff(self.inputs), 0]
        offsets = np.r_[self.outputs[0], self.outputs - slopes[1:] * self.inputs]
        blend = self.strength
        at_cuts = blend * self.outputs + (1 - blend) * self.inputs
        rising = at_cuts if (slopes >= 0).all() else None
        return Piecewise(self.inputs, blend * offsets, blend * slopes + (1 - blend), np.nan, rising)


@dataclass(frozen=True, eq=False)
class LabelMap:
    """Intensities between consecutive `cuts` get `labels`, which run from 1, dark to bright.

    A label may own several intervals. A value equal to a cut belongs to the interval above it.
    """

    cuts: Floats
    labels: Array
    auto_mask: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "cuts", frozen(self.cuts, float))
        object.__setattr__(self, "labels", frozen(self.labels, np.int64))
        if not (np.isfinite(self.cuts).all() and (np.diff(self.cuts) > 0).all()):
            raise InputError("The boundaries between labels must be numbers in rising order.")
        if len(self.labels) != len(self.cuts) + 1:
            raise InputError(f"{len(self.cuts)} boundaries need {len(self.cuts) + 1} labels.")
        if not 0 <= self.labels.min() <= self.labels.max() < 2**16:
            raise InputError("Labels must be whole numbers from 0 to 65535.")

    @property
    def count(self) -> int:
        return int(self.labels.max())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(self.count)

    @cached_property
    def function(self) -> Piecewise:
        return Piecewise(self.cuts, self.labels.astype(float), None, 0)

    def apply(self, image: AnyArray, mask: Mask = "as learned") -> AnyArray:
        """Labels from 1, with 0 outside the mask and at NaN; lazy for lazy input.

        By default the mask is the image's foreground if the model was learned from a foreground,
        and all voxels otherwise.
        """
        image = as_array(image)
        if isinstance(mask, str) and mask == "as learned":
            mask = "auto" if self.auto_mask else None
        rule, array = resolve_mask(image, mask)
        fill = partial(fill_labels, self.function, rule)
        return transform(fill, image, array, dtype=self.dtype, stage="Labelling")

    def label_of(self, values: Any) -> Array:
        return np.asarray(self.labels[np.searchsorted(self.cuts, values, side="right")])

    def intervals(self, label: int) -> list[tuple[float, float]]:
        """The (low, high) intensity intervals of `label`; the outer ends are infinite."""
        ends = np.r_[-np.inf, self.cuts, np.inf].tolist()
        return [(ends[i], ends[i + 1]) for i in np.flatnonzero(self.labels == label)]

    def move_cut(self, index: int, value: float) -> "LabelMap":
        """Raises `InputError` unless `value` lies between the neighbouring cuts."""
        cuts = self.cuts.copy()
        cuts[index] = value
        return replace(self, cuts=cuts)

    def merge(self, labels: Iterable[int]) -> "LabelMap":
        """Join `labels` into the lowest of them, and close the gaps in the numbering."""
        chosen = list(labels)
        joined = np.where(np.isin(self.labels, chosen), min(chosen), self.labels)
        renumbered = np.unique(joined, return_inverse=True)[1] + 1
        changes = np.diff(renumbered) != 0
        return replace(self, cuts=self.cuts[changes], labels=renumbered[np.r_[True, changes]])


@dataclass(frozen=True, eq=False)
class Quantiser(GreyMap):
    """Replaces each intensity by the value of its level. `labels` gives the level numbers instead.

    Values beyond the learned range, such as padding, take the outer levels.
    """

    labels: LabelMap
    values: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", frozen(self.values, float))

    @cached_property
    def function(self) -> Piecewise:
        return Piecewise(self.labels.cuts, self.values[self.labels.labels - 1], None, np.nan)


def _fill_grey(function: Piecewise, _region: Region, out: Array, piece: Array) -> None:
    function.fill(out, piece)


def fill_labels(
    function: Piecewise,
    rule: Foreground | None,
    region: Region,
    out: Array,
    piece: Array,
    mask_piece: Array | None,
) -> None:
    function.fill(out, piece)
    inside = selected(rule, region, piece, mask_piece)
    if inside is not None:
        out *= inside.view(np.uint8)
