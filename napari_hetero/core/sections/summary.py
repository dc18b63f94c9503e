"""Read a stack once into the small summary that every fit and plot works from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import AnyArray, Array, Floats, as_array, frozen, is_lazy
from ..blocks import in_parallel
from ..errors import InputError
from ..progress import part_of
from .flags import find_blank
from .histograms import glance
from .layout import Layout, as_mask, find_layout, is_list, move_first, one_each
from .plots import densities
from .sampling import STAGE, Sample, lattice, read_lattice
from .settling import settle
from .tissue import Tissue, describe

if TYPE_CHECKING:
    from .maps import SectionMaps

SECTION_SAMPLE = 200_000  # pixels at most; the match between neighbours is the larger error by far
BATCH_BYTES = 2**27  # of samples held at once
GROUP_PIXELS = 2**23  # described in one step


@dataclass(frozen=True, eq=False)
class SectionSummary:
    """The tissue of each section, and a census of all its values for counting clipped pixels.

    The census is `levels` and their `counts`, each (sections, channels, 256).
    """

    layout: Layout
    dtype: np.dtype[Any]
    tissue: Tissue
    levels: Floats
    counts: Array

    def __len__(self) -> int:
        return len(self.levels)

    def histograms(self, maps: "SectionMaps | None" = None) -> tuple[Floats, Floats]:
        """Intensities (bins,) and the tissue's densities (sections, bins), before or after `maps`.

        The intensities do not depend on `maps`. Colours are averaged; a blank section is all 0.
        """
        before = self.tissue.quantiles
        if maps is not None:
            maps.check_fits(len(self), self.layout.channels)
        blank = find_blank(self.tissue, np.ones(len(self), bool))[:, None, None]
        shown = before if maps is None else maps.curves(before)
        return densities(np.where(blank, np.nan, shown), np.where(blank, np.nan, before))


def summarise_sections(
    stack: Any, *, axis: int = 0, mask: Any = "auto", rgb: bool | None = None, valid: Any = None
) -> SectionSummary:
    """Read `stack` once: an array in memory or lazy, or a list of sections of any sizes.

    Four axes ending in 3 or 4 are taken as RGB(A). `mask` says which pixels are tissue: "auto"
    leaves out the background, None takes them all, and an array (or a list) has the stack's shape
    without colours. NaN, infinities, constant padding and pixels outside `valid` never count.

    Raises:
        InputError: if it is not a stack of at least two sections, or a mask has another shape.
    """
    layout = find_layout(stack, axis, rgb)
    auto = is_auto(mask)
    parts = _parts(stack, layout, valid, None if auto else mask)
    total = sum(len(image) for image, _, _ in parts)
    if total < 2:
        raise InputError("Aligning needs at least two sections, and this stack has one.")
    digests, done = [], 0
    for batch, steps in _batches(parts):
        count = len(batch[0])
        with part_of(STAGE, done, count, total):
            digests += _digest(batch, steps, auto)
        done += count
    tissues, censuses = zip(*digests, strict=True)
    levels, counts = (frozen(np.concatenate(part)) for part in zip(*censuses, strict=True))
    dtype = np.result_type(*{image.dtype for image, _, _ in parts})
    return SectionSummary(layout, dtype, settle(tissues), levels, counts)


def is_auto(mask: Any) -> bool:
    if isinstance(mask, str) and mask != "auto":
        raise InputError(f'mask must be "auto", None or an array, not {mask!r}.')
    return isinstance(mask, str)


def _parts(stack: Any, layout: Layout, valid: Any, mask: Any) -> list[tuple[AnyArray, Any, Any]]:
    """Arrays (sections, rows, columns, channels), each with its valid area and its mask."""

    def part(image: Any, valid: Any, mask: Any, axis: int | None) -> tuple[AnyArray, Any, Any]:
        image = as_array(image)
        grid = layout.grid(image)
        image = image[..., :3] if layout.rgb else image[..., None]
        arrays = image, as_mask(valid, grid, "valid area"), as_mask(mask, grid, "mask")
        image, valid, mask = (move_first(array, axis) for array in arrays)
        return image, valid, mask

    if not is_list(stack):
        return [part(stack, valid, mask, layout.axis)]
    masks = one_each(valid, len(stack), "valid area"), one_each(mask, len(stack), "mask")
    return [part(*section, None) for section in zip(stack, *masks, strict=True)]


def _batches(parts: list[tuple[AnyArray, Any, Any]]) -> Iterator[tuple[list[Any], tuple[int, ...]]]:
    """Runs of sections whose samples fit in memory, and the steps to sample them at."""
    for part in parts:
        image, start = part[0], 0
        steps = (1, *lattice(image.shape[1:3], SECTION_SAMPLE))
        section_bytes = math.prod(image.shape[1:]) * image.dtype.itemsize / math.prod(steps)
        size = max(1, int(BATCH_BYTES / section_bytes))
        ends = np.cumsum(image.chunks[0]) if is_lazy(image) else np.array([len(image)])
        while start < len(image):
            # Ending with a chunk saves reading it twice.
            within = ends[(ends > start) & (ends <= start + size)]
            stop = int(within[-1]) if within.size else start + size
            yield [array if array is None else array[start:stop] for array in part], steps
            start = stop


def _digest(batch: list[Any], steps: tuple[int, ...], auto: bool) -> list[Any]:
    with part_of(STAGE, 0, 3, 4):
        (pixels, valid, mask), tally = read_lattice(batch[0], batch[1], batch[2], steps, tally=True)
    sample, pixels_each = Sample(pixels, valid, mask, tally), math.prod(steps)
    size = max(1, GROUP_PIXELS // pixels[0].size)

    def digest(start: int) -> Any:
        group = sample[start : start + size]
        return describe(group, pixels_each, auto=auto), _census(group, pixels_each)

    with part_of(STAGE, 3, 1, 4):
        return list(in_parallel(digest, range(0, len(pixels), size), STAGE))


def _census(sample: Sample, pixels_each: float) -> tuple[Floats, Array]:
    """Every level of uint8. Otherwise 254 sampled pixels, between the true extremes."""
    sections, rows, columns, channels = sample.pixels.shape
    levels, counts = np.zeros((2, sections, channels, 256), np.float64)
    if sample.tally is None:
        return levels, counts
    if sample.tally.shape[-1] == 256:
        return levels + np.arange(256), sample.tally
    seen = np.moveaxis(glance(sample.pixels, 254), 1, 2)
    inside = 1.0 if sample.valid is None else glance(sample.valid, 254)[:, None]
    levels[..., :2], counts[..., :2] = sample.tally, sample.tally[..., :1] <= sample.tally[..., 1:]
    place = np.s_[..., 2 : 2 + seen.shape[2]]
    levels[place], counts[place] = seen, inside * pixels_each * rows * columns / seen.shape[2]
    return levels, counts
