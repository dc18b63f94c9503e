"""Recognise padding and surrounding air in a coarse sample, and outline what they surround."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .morphology import dilate, erode, fill_cavities, opening

OUTSIDE, BORDER, INSIDE = 0, 1, 2


@dataclass(frozen=True)
class Background:
    """The constant `padding` (NaN for none), and air: the values outside `low`…`high`."""

    padding: float = np.nan
    low: float = -np.inf
    high: float = np.inf

    @property
    def has_air(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    @property
    def is_absent(self) -> bool:
        return bool(np.isnan(self.padding)) and not self.has_air

    def solid(self, values: Array) -> Array:
        return np.asarray((values > self.low) & (values < self.high) & (values != self.padding))


def find_background(sample: Array) -> Background:
    """`sample` is one 3-D frame."""
    frame = _box_edges(sample.shape)
    padding = _find_padding(sample, frame)
    valid = Background(padding).solid(sample)
    rim = valid & frame
    if rim.sum() < 0.75 * frame.sum():
        # Tissue voxels that happen to equal the padding value must not count as its shore.
        rim |= valid & dilate(opening(~valid, 2), 1)
    if rim.sum() < 16:
        return Background(padding)
    values = sample[valid][:: 1 + int(valid.sum()) // 2**16].astype(float)
    for sign in (1, -1):
        air = _find_air(sign * values, sign * sample[rim].astype(float), sign * padding)
        if air is None:
            continue
        threshold, clipped = air
        found = Background(padding, *((threshold, np.inf) if sign > 0 else (-np.inf, -threshold)))
        shell = valid & ~found.solid(sample)
        # Inside padding, a thin dark shell is tissue: the CSF around a stripped brain.
        if np.isnan(padding) or clipped or opening(shell, 3).sum() > 0.5 * shell.sum():
            return found
    return Background(padding)


def outline(sample: Array, background: Background) -> Array:
    """For each cell: OUTSIDE, INSIDE, or BORDER where the voxel's own value must decide."""
    solid = background.solid(sample)
    zones = np.full(sample.shape, BORDER, np.uint8)
    if not background.has_air:
        if np.isfinite(background.padding):
            body = fill_cavities(solid)
            ordinary = (sample < background.padding).any() and (sample > background.padding).any()
            cavities = body if ordinary else dilate(opening(body & ~solid, 3), 1)
            zones[cavities & erode(body, 1)] = INSIDE
        return zones
    # Tables, head holders and blankets are thin; a scalp is too, but lies close to thick tissue.
    body = opening(fill_cavities(solid & dilate(opening(solid, 2), 3)), 3)
    if (body & solid).sum() > 0.6 * solid.sum():
        zones[~dilate(body, 2)] = OUTSIDE
    else:  # the specimen itself is thin or scattered
        body = fill_cavities(solid)
    zones[erode(body, 1)] = INSIDE
    return zones


def _box_edges(shape: tuple[int, ...]) -> Array:
    """The twelve edges of a volume, or the perimeter of a slice. A specimen seldom reaches them."""
    ends = [
        np.isin(index, (0, n - 1))
        for index, n in zip(np.indices(shape, sparse=True), shape, strict=True)
    ]
    return np.asarray(ends[0] & (ends[1] | ends[2]) | ends[1] & ends[2])


def _find_padding(sample: Array, frame: Array) -> float:
    values, counts = np.unique(sample[frame & np.isfinite(sample)], return_counts=True)
    if len(values) == 0 or counts.max() < 0.2 * frame.sum():
        return np.nan
    candidate = values[counts.argmax()]
    equal = sample == candidate
    # Padding comes in unbroken sheets; the commonest value of a noisy background is scattered.
    sheets = np.zeros_like(equal)
    for flat_axis in range(3):
        size = [1 if axis == flat_axis else 3 for axis in range(3)]
        if sample.shape[flat_axis] == 1 or min(sample.shape) > 1:
            sheets |= opening(equal, size)
    is_flat = (sheets & frame).sum() > 0.5 * counts.max()
    return float(candidate) if is_flat and (np.isfinite(sample) & ~equal).any() else np.nan


def _find_air(values: Array, rim: Array, padding: float) -> tuple[float, bool] | None:
    """The threshold above dark air, and whether the padding is just that air, clipped.

    Air holds most of the rim, has nothing below it, and is narrow, which lung is not.
    """
    rim = np.sort(rim)
    quarter = len(rim) // 4
    densest = np.argmin(rim[quarter:] - rim[:-quarter])
    level = rim[densest + quarter // 2]
    noise = (rim[densest + quarter] - rim[densest]) / 0.64  # a normal's densest quarter
    beyond = values[values > level + 5 * noise]
    if len(beyond) < max(8, 0.002 * len(values)):
        return None
    rough = np.mean(np.minimum(beyond, np.quantile(beyond, 0.9))) - level
    contrast = np.median(beyond[beyond >= level + 0.3 * rough]) - level
    threshold = level + np.clip(4 * noise, 0.3 * contrast, 0.5 * contrast)
    coverage = np.mean(rim <= threshold)
    is_magnitude_noise = values.min() >= 0 and level < 0.15 * contrast
    widest = 0.15 if coverage > 0.85 or is_magnitude_noise else 0.035
    above_padding = (level - padding) / contrast
    darker = np.mean(values < level - max(5 * noise, 0.1 * contrast))
    is_darkest = darker < 0.005 or 0 < above_padding < 0.3
    if coverage > 0.55 and noise * coverage < widest * contrast and is_darkest:
        return float(threshold), bool(abs(above_padding) < 0.05)
    return None
