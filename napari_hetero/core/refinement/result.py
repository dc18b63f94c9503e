"""What `refine` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, Region
from ..blocks import transform
from ..errors import InputError
from .bias import Field
from .prior import CERTAIN


@dataclass(frozen=True, eq=False)
class Refinement:
    """Tissue labels, with the bias field and probabilities made on request. Arrays are read-only.

    `labels` is uint8: 1…k from dark to bright on the first contrast, 0 outside the mask. `means`
    holds each class's pure intensity there, after correction.
    """

    labels: Array
    means: Floats
    _image: Array = field(repr=False)
    _field: Field | None = field(repr=False)
    _box: Region = field(repr=False)
    _parts: Array = field(repr=False)

    @property
    def k(self) -> int:
        return len(self.means)

    @property
    def has_bias(self) -> bool:
        """Whether a field was removed from the first contrast."""
        return self._field is not None

    @cached_property
    def bias_field(self) -> Array | None:
        """The gain at every voxel as float32, about 1 over the mask; None if there is no field."""
        if (found := self._field) is None:
            return None

        def fill(region: Region, out: Array, _: Array) -> None:
            out[...] = found.gain(region)

        return self._finished(transform(fill, self._image, dtype=np.float32, stage="Bias field"))

    @cached_property
    def corrected(self) -> Array:
        """The whole image divided by `bias_field`, as float32. NaN stays NaN."""

        def fill(region: Region, out: Array, piece: Array) -> None:
            with np.errstate(over="ignore"):
                out[...] = piece / self._field.gain(region) if self._field else piece

        return self._finished(transform(fill, self._image, dtype=np.float32, stage="Correcting"))

    def probability(self, label: int) -> Array:
        """Each voxel's probability of class `label`, as float32; 0 outside the mask.

        Inside, the k probabilities sum to 1. Raises `InputError` unless `label` is from 1 to k.
        """
        if label not in range(1, self.k + 1):
            raise InputError(f"The label must be a whole number from 1 to {self.k}, not {label}.")
        out = np.zeros(self._image.shape, np.float32)
        np.divide(self._parts[..., int(label) - 1], np.float32(CERTAIN), out=out[self._box])
        return self._finished(out)

    def _finished(self, volume: Array) -> Array:
        volume.flags.writeable = False
        return volume.reshape(self.labels.shape)
