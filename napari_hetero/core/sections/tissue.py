"""Boil a sample of each section down to the distribution of its tissue."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Floats, for_kernel
from .background import Background, find_background, find_fill
from .histograms import Histograms, count_values, from_bytes, glance
from .sampling import Sample

POINTS = 256
SHARES = (np.arange(POINTS) + 0.5) / POINTS
_INNER = np.s_[..., POINTS // 8 : -POINTS // 8]


@dataclass(frozen=True, eq=False)
class Tissue:
    """What is known of each section. Every field starts with (sections, channels).

    quantiles   of the tissue at `SHARES`; NaN without any
    limits      the low and high value between which the tissue is not saturated
    count       of sampled tissue pixels
    area        in pixels of the whole section
    background  the level of glass, resin or air; NaN without any
    fill        the constant around the image; NaN without any
    kinship     the channel's correlation with the sum of the others, in the tissue
    """

    quantiles: Floats
    limits: Floats
    count: Floats
    area: Floats
    background: Floats
    fill: Floats
    kinship: Floats

    def __getitem__(self, key: Any) -> "Tissue":
        return Tissue(*(getattr(self, field.name)[key] for field in fields(self)))

    @cached_property
    def spread(self) -> Floats:
        """The s.d. of the inner nine tenths, scaled to that of a whole normal distribution."""
        return np.asarray(self.quantiles[..., POINTS // 20 : -POINTS // 20].std(-1) / 0.79)

    @property
    def unsaturated(self) -> Array:
        """Which of the quantiles lie within the limits."""
        return (self.quantiles > self.limits[..., :1]) & (self.quantiles < self.limits[..., 1:])

    @property
    def centre(self) -> Floats:
        return np.asarray(self.quantiles[_INNER].mean(-1))

    def line_to(self, mapped: Floats) -> tuple[Floats, Floats]:
        """The gain and offset that best take the inner quantiles to those of `mapped`."""
        points, change = np.nan_to_num([self.quantiles, mapped - self.quantiles])[_INNER]
        centred = points - points.mean(-1, keepdims=True)
        extra = (centred * change).sum(-1) / np.maximum((centred**2).sum(-1), 1e-300)
        return 1 + extra, change.mean(-1) - extra * points.mean(-1)


def describe(sample: Sample, pixels_each: float, *, auto: bool) -> tuple[Tissue, Tissue]:
    """The sections with their backgrounds left out (if `auto`), and with them left in.

    Whether there is a background is for the whole stack to say: see `settling`.
    """
    pixels = for_kernel(sample.pixels)
    channels = np.moveaxis(pixels, -1, 0)
    fill = find_fill(pixels, sample.valid)
    grey, grey_fill = _grey(channels), _grey(fill.T)
    wanted = _both(sample.valid, sample.mask)
    if len(channels) > 1:
        wanted = _both(wanted, grey != grey_fill[:, None, None])
        whole = _count_channels(channels, wanted)
    elif sample.mask is None and pixels.dtype == np.uint8 and sample.tally is not None:
        whole, pixels_each = [from_bytes(sample.tally[:, 0], grey_fill)], 1
    else:
        whole = [count_values(grey, wanted, grey_fill)]
    nothing = np.full_like(fill, np.nan)
    everything = _tissue(whole, pixels_each, nothing, fill, _kinship(channels, wanted))
    if not auto:
        return everything, everything

    of_grey = whole[0] if len(channels) == 1 else count_values(grey, wanted, grey_fill)
    background = find_background(grey, sample.valid, grey_fill, of_grey)
    if len(channels) == 1:
        apart = [of_grey.where(background.is_tissue(of_grey.centres))]
        level = background.level[:, None]
    else:
        wanted = _both(wanted, background.is_tissue(grey))
        apart = _count_channels(channels, wanted)
        level = _colour_of(background, grey, channels)
        level = np.where((background.level == grey_fill)[:, None], fill, level)
    return _tissue(apart, pixels_each, level, fill, _kinship(channels, wanted)), everything


def _grey(channels: Array) -> Array:
    if len(channels) == 1:
        return np.asarray(channels[0])
    return np.asarray(channels[0].astype(np.float32) + channels[1] + channels[2], np.float32)


def _both(first: Array | None, second: Array | None) -> Array | None:
    return second if first is None else first if second is None else first & second


def _count_channels(channels: Array, wanted: Array | None) -> list[Histograms]:
    nothing = np.full(channels.shape[1], np.nan)
    return [count_values(channel, wanted, nothing) for channel in channels]


def _colour_of(background: Background, grey: Array, channels: Array) -> Floats:
    near = background.is_background(glance(grey))
    sums = np.stack([np.where(near, glance(channel), 0).sum(1) for channel in channels], 1)
    return np.asarray(sums / np.where(near.any(1), near.sum(1), np.nan)[:, None])


def _kinship(channels: Array, wanted: Array | None) -> Floats:
    if len(channels) == 1:
        return np.zeros((channels.shape[1], 1))
    seen = np.array([glance(channel) for channel in channels])
    used = np.isfinite(seen).all(0) & (True if wanted is None else glance(wanted) > 0)
    seen = np.where(used, seen, 0)
    own = used * (seen - (seen.sum(2) / used.sum(1).clip(1))[..., None])
    others = own.sum(0) - own
    size = np.sqrt((own**2).sum(2) * (others**2).sum(2))
    return np.asarray(((own * others).sum(2) / size.clip(1e-300)).T)


def _tissue(
    channels: list[Histograms], pixels_each: float, level: Floats, fill: Floats, kinship: Floats
) -> Tissue:
    count = np.stack([histograms.total for histograms in channels], 1).astype(float)
    quantiles = np.stack([histograms.quantiles(SHARES) for histograms in channels], 1)
    limits = np.stack([histograms.unsaturated() for histograms in channels], 1)
    return Tissue(quantiles, limits, count, count * pixels_each, level, fill, kinship)
