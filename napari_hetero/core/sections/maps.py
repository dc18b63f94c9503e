"""The result of aligning a stack: one intensity map a section."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import AnyArray, Array, Floats, Region, as_array, frozen
from ..errors import InputError
from ..progress import part_of
from .curves import Curves
from .layout import Layout, as_mask, find_layout, is_list, one_each
from .mapping import Mapper

STAGE = "Correcting sections"
STRONG_TREND = 0.15


class Flags(Mapping[int, str]):
    """A read-only dictionary that, unlike a mapping proxy, can be pickled."""

    def __init__(self, reasons: Mapping[int, str]) -> None:
        self._reasons = {int(index): reason for index, reason in sorted(reasons.items())}

    def __getitem__(self, index: int) -> str:
        return self._reasons[index]

    def __iter__(self) -> Any:
        return iter(self._reasons)

    def __len__(self) -> int:
        return len(self._reasons)

    def __repr__(self) -> str:
        return repr(self._reasons)


@dataclass(frozen=True, eq=False)
class SectionMaps:
    """A rising intensity map for each section and channel.

    gain, offset      (sections, channels): tissue becomes `gain * value + offset`; for a curved
                      map, this is the nearest straight line
    flags             why a section deserves a look, by its index
    slow_trend        how much the tissue's brightness still changes along the stack, as a fraction
    clipped           for each section of the fitted stack, the values that its dtype clips
    clipped_is_exact  False if `clipped` is an estimate; `count_clipped` is always exact
    """

    axis: int
    curves: Curves
    gain: Floats
    offset: Floats
    flags: Mapping[int, str]
    slow_trend: float
    clipped: Array
    clipped_is_exact: bool

    def __post_init__(self) -> None:
        for name, dtype in (("gain", float), ("offset", float), ("clipped", np.int64)):
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))
        object.__setattr__(self, "flags", Flags(self.flags))

    def __len__(self) -> int:
        return len(self.gain)

    @property
    def strong_trend(self) -> bool:
        """Whether enough slow change is kept that the user should decide about it."""
        return self.slow_trend > STRONG_TREND

    def apply(self, stack: Any, *, dtype: Any = None, valid: Any = None) -> Any:
        """The corrected stack: lazy for a lazy one, a list for a list.

        Integers are rounded and clipped to `dtype`, by default the stack's own. NaN, alpha, padding
        and pixels outside `valid` stay as they are (NaN becomes 0 in an integer dtype).

        Raises:
            InputError: if the stack has another number of sections or channels.
        """
        results, jobs = [], self._jobs(stack, dtype, valid)
        for done, (mapper, image, inside) in enumerate(jobs):
            with part_of(STAGE, done, 1, len(jobs)):
                results.append(mapper.apply(image, inside, STAGE))
        return results if is_list(stack) else results[0]

    def apply_region(
        self, piece: Array, region: Region, *, dtype: Any = None, valid: Array | None = None
    ) -> Array:
        """Correct `piece`, which is `stack[region]`; `valid`, if given, is `valid[region]`.

        The region keeps every axis, and all the colours.
        """
        piece = np.asarray(piece)
        layout = find_layout(piece, self.axis, None) if piece.size else self._layout
        span = range(len(self))[region[self.axis]]
        if layout != self._layout or len(span) != piece.shape[self.axis] or span.step != 1:
            raise InputError(f"A piece of shape {piece.shape} is not that region of the stack.")
        out = np.empty(piece.shape, dtype or piece.dtype)
        inside = as_mask(valid, layout.grid(piece), "valid area")
        if inside is not None and layout.rgb:
            inside = inside[..., None]
        Mapper(self.curves, out.dtype, self.axis).fill(region, out, piece, inside)
        return out

    def count_clipped(self, stack: Any, *, dtype: Any = None, valid: Any = None) -> Array:
        """Read `stack`, and count in each section the values that `apply` would clip."""
        jobs = self._jobs(stack, dtype, valid)
        return np.asarray(sum(mapper.count_clipped(*arrays) for mapper, *arrays in jobs))

    def check_fits(self, sections: int, channels: int) -> None:
        """Raise `InputError` unless the maps are for that many sections and channels."""
        if channels != self._layout.channels:
            kinds = ("colour", "grey") if self._layout.rgb else ("grey", "colour")
            raise InputError("The maps are for a {} stack, but this one is {}.".format(*kinds))
        if sections != len(self):
            raise InputError(
                f"The maps are for {len(self)} sections along axis {self.axis}, "
                f"but this stack has {sections}."
            )

    @property
    def _layout(self) -> Layout:
        return Layout(self.axis, self.gain.shape[1] > 1)

    def _jobs(self, stack: Any, dtype: Any, valid: Any) -> list[tuple[Mapper, AnyArray, AnyArray]]:
        layout = find_layout(stack, self.axis, None)

        def job(image: Any, valid: Any, axis: int | None, only: int) -> tuple[Mapper, Any, Any]:
            image = as_array(image)
            mapper = Mapper(self.curves, np.dtype(dtype or image.dtype), axis, only)
            return mapper, image, as_mask(valid, layout.grid(image), "valid area")

        if not is_list(stack):
            self.check_fits(as_array(stack).shape[self.axis], layout.channels)
            return [job(stack, valid, self.axis, 0)]
        self.check_fits(len(stack), layout.channels)
        masks = one_each(valid, len(stack), "valid area")
        return [job(stack[index], masks[index], None, index) for index in range(len(stack))]
