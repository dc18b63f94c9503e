"""Run curves over pixels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import AnyArray, Array, Region, for_kernel, kernel_dtype, memory_order
from ..blocks import Block, scan, transform
from ..compiled import kernel
from ..errors import InputError
from .curves import Curves, clips, limits_of


@dataclass(frozen=True, eq=False)
class Mapper:
    """Applies `curves` along `axis`, or curve number `only` to everything if `axis` is None."""

    curves: Curves
    dtype: np.dtype[Any]
    axis: int | None
    only: int = 0

    def __post_init__(self) -> None:
        if self.dtype.kind not in "biuf":
            raise InputError(f"The result must hold real numbers, not {self.dtype}.")

    def apply(self, image: AnyArray, valid: AnyArray, stage: str) -> AnyArray:
        """The mapped image; lazy if `image` is."""
        if valid is not None and self._rgb:
            valid = np.broadcast_to(valid[..., None], image.shape)
        whole = [image.ndim - 1] if self._rgb else []
        return transform(self.fill, image, valid, dtype=self.dtype, stage=stage, whole=whole)

    def count_clipped(self, image: AnyArray, valid: AnyArray) -> Array:
        """For each curve's section, how many values of `image` do not fit in the dtype."""
        counts = np.zeros(len(self.curves.knots), np.int64)
        if self.dtype.kind != "f":
            whole = [image.ndim - 1] if self._rgb else []
            for part in scan(self._count, image, valid, stage="Counting clipping", whole=whole):
                counts += part
        return counts

    def fill(self, region: Region, out: Array, piece: Array, valid: Array | None) -> None:
        """Write the mapped `piece`, which is `region` of the image, to `out`."""
        if piece.size == 0:
            return
        order = tuple(range(piece.ndim)) if self._rgb else memory_order(piece)
        source, target = for_kernel(piece.transpose(order)), out.transpose(order)
        direct = target.flags.c_contiguous and target.dtype == kernel_dtype(self.dtype)
        result = target if direct else np.empty(source.shape, kernel_dtype(self.dtype))
        if self.axis is None:
            shape, sections = (1, 1, -1), slice(self.only, self.only + 1)
        else:
            place, sections = order.index(self.axis), region[self.axis]
            shape = (math.prod(source.shape[:place]), source.shape[place], -1)
        colours = piece.shape[-1] if self._rgb else 1
        self._run(source.reshape(shape), result.reshape(shape), sections, colours)
        if not direct:
            target[...] = result
        if colours == 4:
            out[..., 3] = self._converted(piece[..., 3])
        if valid is not None:
            np.copyto(out, self._converted(piece), where=~valid)

    @property
    def _rgb(self) -> bool:
        return bool(self.curves.knots.shape[1] > 1)

    def _converted(self, values: Array) -> Array:
        """`values` in the result's dtype."""
        if self.dtype.kind != "f" and values.dtype != self.dtype:
            values = np.nan_to_num(np.rint(values.astype(float))).clip(*limits_of(self.dtype))
        return values.astype(self.dtype, copy=False)

    def _run(self, source: Array, out: Array, sections: slice, colours: int) -> None:
        if source.dtype == np.uint8:
            tables = self._converted(self.curves.of_bytes[sections]).astype(out.dtype)
            _look_up(source, out, tables, colours)
            return
        curves, whole = self.curves, self.dtype.kind != "f"
        knots, slopes, intercepts, padding = (
            table[sections] for table in (curves.knots, *curves.lines, curves.padding)
        )
        low, high = limits_of(self.dtype)
        _follow(source, out, knots, slopes, intercepts, padding, colours, whole, low, high)

    def _count(self, block: Block, piece: Array, valid: Array | None) -> Array:
        counts = np.zeros(len(self.curves.knots), np.int64)
        # The curves rise, so if the extremes fit, everything does.
        ends = np.array([np.fmin.reduce(piece, None), np.fmax.reduce(piece, None)], float)
        mapped_ends = self.curves.unpadded(np.broadcast_to(ends, (*self.curves.padding.shape, 2)))
        if not clips(mapped_ends, self.dtype).any() and not clips(ends, self.dtype).any():
            return counts
        exact = np.empty_like(piece, float, subok=False)
        Mapper(self.curves, exact.dtype, self.axis, self.only).fill(
            block.region, exact, piece, None
        )
        lost = clips(exact[..., :3] if self._rgb else exact[..., None], self.dtype)
        if valid is not None:
            lost &= valid[..., None]
        if self.axis is None:
            counts[self.only] = lost.sum()
        else:
            others = tuple(axis for axis in range(lost.ndim) if axis != self.axis)
            counts[block.region[self.axis]] = lost.sum(others)
        return counts


# Both kernels take pixels as (before the section axis, sections, after it), colours interleaved.


@kernel
def _look_up(source: Array, out: Array, tables: Array, colours: int) -> None:
    for outer in range(source.shape[0]):
        for z in range(source.shape[1]):
            row, result = source[outer, z], out[outer, z]
            for channel in range(tables.shape[1]):
                table = tables[z, channel]
                for pixel in range(len(row) // colours):
                    i = np.uintp(pixel * colours + channel)
                    result[i] = table[row[i]]


@kernel
def _follow(
    source: Array,
    out: Array,
    knots: Array,
    slopes: Array,
    intercepts: Array,
    padding: Array,
    colours: int,
    whole: bool,
    low: float,
    high: float,
) -> None:
    # A short run at a time, in simple loops, so that the compiler can use vector instructions.
    given, mapped = np.empty(512), np.empty(512)
    outer, sections, inner = source.shape
    lines, line_step, length, step = outer, sections * inner, inner // colours, colours
    if length < min(lines, 32):  # the section axis is the fastest, so runs go across it
        lines, line_step, length, step = length, step, lines, line_step
    flat, flat_out = source.reshape(-1), out.reshape(-1)
    for line in range(lines):
        for start in range(0, length, len(given)):
            count = min(len(given), length - start)
            for z in range(sections):
                for channel in range(knots.shape[1]):
                    first = line * line_step + start * step + z * inner + channel
                    row, result = flat[first:], flat_out[first:]
                    for i in range(count):
                        given[i] = mapped[i] = row[np.uintp(i * step)]
                    for k in range(slopes.shape[2]):
                        knot, kept = knots[z, channel, k] if k else -np.inf, padding[z, channel]
                        slope, intercept = slopes[z, channel, k], intercepts[z, channel, k]
                        for i in range(count):
                            value = given[i]
                            on_line = (value >= knot) & (value != kept)
                            mapped[i] = slope * value + intercept if on_line else mapped[i]
                    if whole:
                        for i in range(count):
                            value = np.rint(mapped[i]) if mapped[i] == mapped[i] else 0.0
                            mapped[i] = min(max(value, low), high)
                    for i in range(count):
                        result[np.uintp(i * step)] = mapped[i]
