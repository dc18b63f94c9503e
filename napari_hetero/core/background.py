"""Recognise padding and surrounding air in a coarse sample, and outline what they surround."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    for sign in (1, -1):  # dark air, then bright glass
        air = _find_air(sign * values, sign * sample[rim].astype(float), sign * padding)
        if air is None:
            continue
        found = air.background(sign, padding)
        if not _is_surrounded(found.solid(sample), valid, rim):
            continue
        if not np.isnan(padding) and not air.is_clipped_at(sign * padding):
            # Inside padding, a shell may be tissue: the CSF around a stripped brain.
            shell = valid & ~found.solid(sample)
            has_signal = padding == 0 and sign * air.level > max(5 * air.noise, 0.15 * air.contrast)
            if has_signal or opening(shell, 3).sum() <= 0.5 * shell.sum():
                continue
        return _spare_faint_tissue(air, sample, sign, padding).background(sign, padding)
    return Background(padding)


def outline(sample: Array, strides: Sequence[int], background: Background) -> Array:
    """For each cell: OUTSIDE, INSIDE, or BORDER where the voxel's own value must decide."""
    solid = background.solid(sample)
    zones = np.full(sample.shape, BORDER, np.uint8)
    margin = [int(stride > 1) for stride in strides]
    if not background.has_air:
        if np.isfinite(background.padding):
            body = fill_cavities(solid)
            ordinary = (sample < background.padding).any() and (sample > background.padding).any()
            cavities = body if ordinary else dilate(opening(body & ~solid, 3), 1)
            zones[cavities & erode(body, margin)] = INSIDE
        return zones
    # Tables, head holders and blankets are thin; a scalp is too, but lies close to thick tissue.
    body = _thick(fill_cavities(solid & dilate(_thick(solid, 2), 3)), 3)
    if np.count_nonzero(body & solid) > 0.6 * np.count_nonzero(solid):
        zones[~dilate(body, 2)] = OUTSIDE
    else:  # the specimen itself is thin or scattered
        body = fill_cavities(solid)
    zones[erode(body, margin)] = INSIDE
    return zones


@dataclass(frozen=True)
class _Air:
    """Dark air: its `level` and `noise`, and how far above it the specimen lies."""

    level: float
    noise: float
    contrast: float
    threshold: float

    def background(self, sign: int, padding: float) -> Background:
        if sign > 0:
            return Background(padding, low=self.threshold)
        return Background(padding, high=-self.threshold)

    def is_clipped_at(self, value: float) -> bool:
        return abs(self.level - value) < 0.05 * self.contrast


def _thick(mask: Array, size: int) -> Array:
    """Along an axis of a few slices, one slice is thick enough."""
    return opening(mask, [size if length >= 24 else 1 for length in mask.shape])


def _is_surrounded(solid: Array, valid: Array, rim: Array) -> bool:
    """Whether `solid` keeps away from the rim, as a specimen does and one tissue of several not."""
    share = np.count_nonzero(solid) / np.count_nonzero(valid)
    return bool(solid[rim].mean() < 0.6 * share)


def _spare_faint_tissue(air: _Air, sample: Array, sign: int, padding: float) -> _Air:
    """Lower the threshold under any thick tissue that is faint and lies in the open."""
    # CT's air lies far from 0, and its cushions reach a tenth of the way to tissue.
    least_height = 0.08 if abs(air.level) < 0.15 * air.contrast else 0.16
    floor = replace(air, threshold=air.level + max(4 * air.noise, least_height * air.contrast))
    ceiling = replace(air, threshold=air.level + 0.45 * air.contrast)
    bright = ceiling.background(sign, padding).solid(sample)
    faint = _thick(floor.background(sign, padding).solid(sample) & ~bright, 2)
    least = 0.02 * np.count_nonzero(bright)
    if np.count_nonzero(faint) > least:
        faint &= ~fill_cavities(bright)
    if np.count_nonzero(faint) <= least:
        return air
    height = float(np.quantile(sign * sample[faint].astype(float), 0.25)) - air.level
    threshold = air.level + max(4 * air.noise, 0.6 * height)
    return replace(air, threshold=min(threshold, air.threshold))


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
    rest = np.isfinite(sample) & ~equal
    if not is_flat or not rest.any():
        return np.nan
    # In an image without noise every tissue is flat, and only its place marks the background.
    if _is_flat(sample, rest) and not _is_surrounded(rest, rest | equal, frame):
        return np.nan
    return float(candidate)


def _is_flat(sample: Array, where: Array) -> bool:
    """Whether nearly all the cells `where` equal the next one, along every axis."""
    for axis in np.flatnonzero(np.array(sample.shape) > 1)[::-1]:
        cells, chosen = np.moveaxis(sample, axis, 0), np.moveaxis(where, axis, 0)[1:]
        if np.count_nonzero((cells[1:] != cells[:-1]) & chosen) > 0.25 * np.count_nonzero(chosen):
            return False
    return True


def _find_air(values: Array, rim: Array, padding: float) -> _Air | None:
    """Air holds most of the rim, has nothing below it, and is a narrow peak, which lung is not."""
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
    window = max(2 * noise, 0.05 * contrast)
    at_level, at_threshold = (np.sum(abs(values - v) <= window) for v in (level, threshold))
    is_peak = at_level > 1.5 * at_threshold
    if coverage > 0.55 and noise * coverage < widest * contrast and is_darkest and is_peak:
        return _Air(float(level), float(noise), float(contrast), float(threshold))
    return None
