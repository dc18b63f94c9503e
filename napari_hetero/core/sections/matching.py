"""Match one image or volume to another, whatever their grids."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import AnyArray, Floats, as_array, frozen
from ..errors import InputError
from ..parameters import MAP_DEGREE, MATCH_MEASURE
from .anchoring import bend, padding_of
from .chain import knots_of, match_pair
from .curves import Curves
from .flags import find_blank
from .layout import Layout, as_mask
from .mapping import Mapper
from .plots import densities
from .sampling import Sample, lattice, read_lattice
from .settling import settle
from .summary import is_auto
from .tissue import Tissue, describe

IMAGE_SAMPLE = 2**21


@dataclass(frozen=True, eq=False)
class HistogramMatch:
    """The rising intensity map that takes an image to a reference.

    gain, offset  one a channel: tissue becomes `gain * value + offset`, or nearly so if curved
    dtype         of the result: the image's if the reference has it too, otherwise floating point
    clipped       how many values of the image that dtype clips
    intensities   the axis of the tissue densities `before`, `after` and `reference`
    """

    curves: Curves
    gain: Floats
    offset: Floats
    dtype: np.dtype[Any]
    clipped: int
    intensities: Floats
    before: Floats
    after: Floats
    reference: Floats

    def apply(self, image: AnyArray, *, dtype: Any = None) -> AnyArray:
        """Map the image or any part of it; lazy for a lazy one. NaN and alpha stay as they are.

        Raises:
            InputError: if the match is between colour images and `image` has no colours.
        """
        image = as_array(image)
        if len(self.gain) > 1 and image.shape[-1:] not in ((3,), (4,)):
            raise InputError("The match is between colour images, but this one is grey.")
        mapper = Mapper(self.curves, np.dtype(dtype or self.dtype), None)
        result = mapper.apply(image if image.ndim else image[None], None, "Matching")
        return result if image.ndim else result[0]


def match_histogram(
    image: AnyArray,
    reference: AnyArray,
    *,
    mask: Any = "auto",
    reference_mask: Any = "auto",
    rgb: bool | None = None,
    reference_rgb: bool | None = None,
    degree: int = MAP_DEGREE.default,
    measure: str = MATCH_MEASURE.default,
) -> HistogramMatch:
    """Fit the map that gives the tissue of `image` the intensities of that of `reference`.

    The two need not share a shape, dtype or scale. Masks are as in `summarise_sections`. A last
    axis of 3 or 4 after at least two others holds colours, unless `rgb` says otherwise;
    `reference_rgb` overrides it for the reference. NaN, infinities and constant padding do not
    count.

    Raises:
        InputError: if only one is in colour, either has no tissue, or a mask has another shape.
    """
    degree, measure = int(MAP_DEGREE.check(degree)), MATCH_MEASURE.check(measure)
    image, reference = as_array(image), as_array(reference)
    stated = rgb, rgb if reference_rgb is None else reference_rgb
    coloured = {
        array.ndim > 2 and array.shape[-1] in (3, 4) and said is not False
        for array, said in zip((image, reference), stated, strict=True)
    }
    if len(coloured) > 1 or (any(stated) and coloured != {True}):
        raise InputError("The image and the reference must both be in colour, or both be grey.")
    layout = Layout(0, coloured.pop())
    source = _describe(image, mask, layout, "image")
    target = _describe(reference, reference_mask, layout, "reference")
    knots = knots_of(source, degree)
    values = match_pair(source[0], target[0], knots[0], degree, measure)[None]
    curves = _on_own_side(Curves(knots, values, padding_of(source, image.dtype)), source)
    curves = bend(curves, source, target.background[..., None], scale_noise=True)
    mapped = curves(source.quantiles)
    gain, offset = (frozen(line[0]) for line in source.line_to(mapped))
    dtype = _result_dtype(image.dtype, reference.dtype)
    clipped = int(Mapper(curves, dtype, None).count_clipped(image, None)[0])
    shown = np.concatenate([source.quantiles, mapped, target.quantiles])
    intensities, (before, after, goal) = map(frozen, densities(shown, shown))
    return HistogramMatch(curves, gain, offset, dtype, clipped, intensities, before, after, goal)


def _describe(image: AnyArray, mask: Any, layout: Layout, name: str) -> Tissue:
    """The tissue of a whole image, as if its slices were laid end to end in one section."""
    grid, auto = layout.grid(image), is_auto(mask)
    if len(grid) < 2 or 0 in grid:
        raise InputError(f"The {name} needs at least two axes, but its shape is {image.shape}.")
    inside = None if auto else as_mask(mask, grid, f"{name}'s mask")
    steps = lattice(grid, IMAGE_SAMPLE)
    channels = image[..., :3] if layout.rgb else image[..., None]
    (pixels, _, inside), _ = read_lattice(channels, None, inside, steps=steps, tally=False)
    columns = next((length for length in pixels.shape[-2::-1] if length > 1), 1)
    pixels = pixels.reshape(1, -1, columns, layout.channels)
    sample = Sample(
        pixels, None, inside if inside is None else inside.reshape(1, -1, columns), None
    )
    tissue = settle([describe(sample, math.prod(steps), auto=auto)])
    if find_blank(tissue, np.ones(1, bool))[0]:
        raise InputError(f"The {name} has too little varied tissue to match.")
    return tissue


def _on_own_side(curves: Curves, source: Tissue) -> Curves:
    """Padding stays as it is, unless a change of scale would put it among or past the tissue."""
    after, padding = curves.unpadded(source.quantiles[..., [0, -1]]), curves.padding
    reach = 0.1 * np.ptp(after, axis=-1)
    below = padding < source.centre
    stays = np.where(below, padding < after[..., 0] + reach, padding > after[..., 1] - reach)
    return Curves(curves.knots, curves.values, np.where(stays, padding, np.nan))


def _result_dtype(image: np.dtype[Any], reference: np.dtype[Any]) -> np.dtype[Any]:
    if image.newbyteorder("=") == reference.newbyteorder("="):
        return image
    return np.dtype(np.float64 if image == np.float64 else np.float32)
