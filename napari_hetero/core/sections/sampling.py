"""The one pass over the pixels: a regular sample of them, and a tally of their values."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..arrays import AnyArray, Array, Region, is_lazy, kernel_dtype
from ..blocks import Block, scan
from .histograms import count_bytes

STAGE = "Reading sections"


@dataclass(frozen=True)
class Sample:
    """Pixels (sections, rows, columns, channels), with their masks where there are any.

    `tally` covers every valid pixel, sampled or not: counts (sections, channels, 256) for uint8,
    the least and greatest value (sections, channels, 2) for other integers, None for floats.
    """

    pixels: Array
    valid: Array | None
    mask: Array | None
    tally: Array | None

    def __getitem__(self, sections: slice) -> "Sample":
        valid, mask, tally = (
            None if part is None else part[sections] for part in (self.valid, self.mask, self.tally)
        )
        return Sample(self.pixels[sections], valid, mask, tally)


def lattice(shape: tuple[int, ...], limit: int) -> tuple[int, ...]:
    """Steps along each axis that leave at most `limit` pixels.

    They are odd, so that a sensor's alternating rows and columns are all seen.
    """
    steps = [1] * len(shape)
    while math.prod(left := [-(-n // step) for n, step in zip(shape, steps, strict=True)]) > limit:
        steps[left.index(max(left))] += 2
    return tuple(steps)


def read_lattice(
    image: AnyArray, valid: AnyArray, mask: AnyArray, steps: tuple[int, ...], *, tally: bool
) -> tuple[list[Any], Array | None]:
    """Every `steps`-th pixel of the image and its masks, and the tally along the first axis.

    The image's last axis holds its channels. The result does not depend on how it is chunked.
    """
    arrays = (image, valid, mask)
    every = tuple(slice(None, None, step) for step in steps)
    lazy = any(map(is_lazy, arrays))
    samples = [None if array is None else array[every] for array in arrays]
    if lazy:
        samples = [None if s is None else np.empty(s.shape, s.dtype) for s in samples]
    total = _empty_tally(image) if tally else None
    if not lazy and total is None:
        return samples, None
    read = partial(_read_block, steps if lazy else None, total is not None)
    for sections, part, place, pieces in scan(read, *arrays, stage=STAGE, whole=[len(steps)]):
        if total is not None:
            _add_tally(total[sections], part)
        for sample, piece in zip(samples, pieces, strict=False):
            if sample is not None:
                sample[place] = piece
    return samples, total


def _read_block(
    steps: tuple[int, ...] | None, tally: bool, block: Block, *pieces: Any
) -> tuple[slice, Any, Region, list[Any]]:
    part = _tally(pieces[0], pieces[1]) if tally else None
    if steps is None:
        return block.region[0], part, (), []
    spans = list(zip(block.region, steps, strict=False))
    take = tuple(slice(-span.start % step, None, step) for span, step in spans)
    place = tuple(slice(-(-span.start // step), -(-span.stop // step)) for span, step in spans)
    return block.region[0], part, place, [p if p is None else p[take].copy() for p in pieces]


def _empty_tally(image: AnyArray) -> Array | None:
    dtype, shape = kernel_dtype(image.dtype), (image.shape[0], image.shape[-1])
    if dtype.kind == "f":
        return None
    if dtype == np.uint8:
        return np.zeros((*shape, 256), np.int64)
    return np.full((*shape, 2), [np.inf, -np.inf])


def _tally(piece: Array, valid: Array | None) -> Array:
    channels = np.moveaxis(piece, -1, 0)
    if kernel_dtype(piece.dtype) == np.uint8:
        return np.stack([count_bytes(channel, valid) for channel in channels], 1)
    if len(channels) > 1:
        channels = np.ascontiguousarray(channels)  # NumPy reduces interleaved values far slower
    limits = np.iinfo(piece.dtype)
    over: dict[str, Any] = {"axis": (2, 3)} | ({} if valid is None else {"where": valid})
    ends = channels.min(initial=limits.max, **over), channels.max(initial=limits.min, **over)
    return np.transpose(ends)


def _add_tally(total: Array, part: Array) -> None:
    if total.shape[-1] == 2:
        total[..., 0] = np.minimum(total[..., 0], part[..., 0])
        total[..., 1] = np.maximum(total[..., 1], part[..., 1])
    else:
        total += part
