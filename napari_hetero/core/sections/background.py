"""Find what surrounds the tissue: a constant fill, and inside it perhaps glass, resin or air."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from .histograms import Histograms

LINES = 16  # rows, and as many columns, along which the outline is looked for
DEPTHS = np.arange(2, 8)  # pixels inside the outline, past any blur at the fill's edge
RUN = 8  # equal pixels in a row that noise would not give
FILL_SHARE = 0.05  # of the frame's edge
FILL_RINGING = 0.03  # of the range of values: what compression adds to a constant fill
WIDEST_NOISE = 0.05  # of the range of values
CUT_NOISE = 0.03  # the same; more may be tissue taken for noise, and does not move the cut
OUTLINE_SHARE = 0.3
LEAST_SHARE = 0.02  # of a section's pixels
LEAST_CONTRAST = 0.08
TISSUE_MARGIN = 0.2  # of the tissue's usual distance from the background


@dataclass(frozen=True)
class Background:
    """Per section: its `level` (NaN if in doubt), its `noise`, and the best guess at a `cut`.

    Tissue lies above `cut` where `side` is 1, and below it where `side` is −1; NaN cuts nothing.
    """

    level: Floats
    noise: Floats
    cut: Floats
    side: Floats

    def is_tissue(self, values: Array) -> Array:
        cut, side = (np.expand_dims(a, tuple(range(1, values.ndim))) for a in (self.cut, self.side))
        return np.asarray(np.isnan(cut) | np.where(side > 0, values > cut, values < cut))

    def is_background(self, values: Array) -> Array:
        return np.asarray(abs(values - self.level[:, None]) <= 3 * self.noise[:, None])


def find_fill(pixels: Array, valid: Array | None) -> Floats:
    """(sections, channels): the value that runs unchanged along the frame's edge, or NaN."""
    edge = _frame_edge(pixels).astype(float)
    if valid is not None:
        edge[~_frame_edge(valid)] = np.nan
        for index in np.flatnonzero(~_frame_edge(valid).all(1) & valid.any((1, 2))):
            rows, columns = (np.flatnonzero(valid[index].any(axis)) for axis in (1, 0))
            box = np.s_[index : index + 1, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            own = np.where(_frame_edge(valid[box])[..., None], _frame_edge(pixels[box]), np.nan)
            edge[index, : own.shape[1]], edge[index, own.shape[1] :] = own[0], np.nan
    same = (edge == np.roll(edge, 1, 1)).all(2) & np.isfinite(edge[..., 0])
    steady = np.logical_and.reduce([np.roll(same, shift, 1) for shift in range(RUN)])
    runs = np.where(steady, edge.sum(2), np.nan)
    match = runs == _densest(runs, 0.3)[0][:, None]
    found = match.sum(1) > FILL_SHARE * np.isfinite(edge[..., 0]).sum(1)
    return np.where(found[:, None], edge[np.arange(len(edge)), match.argmax(1)], np.nan)


def find_background(
    grey: Array, valid: Array | None, fill: Floats, histograms: Histograms
) -> Background:
    """A background is a narrow peak that lines the outline and has the tissue all to one side."""
    low, high = histograms.quantiles(np.array([0.002, 0.998])).T
    span, values, step = high - low, histograms.centres, histograms.width
    level, noise, share = _commonest(_outline(grey, valid, fill, FILL_RINGING * span), step)
    clear = (share > OUTLINE_SHARE) & (noise < WIDEST_NOISE * span)
    # Where tissue crowds the outline, the tallest peak is the best guess.
    level = np.where(clear, level, values[np.arange(len(values)), histograms.counts.argmax(1)])
    noise = np.minimum(noise, CUT_NOISE * span + step / 3)
    peak = histograms.counts * (abs(values - level[:, None]) <= 3 * noise[:, None])
    level = _mean_and_spread(values, peak, step)[0]

    ringing = abs(values - fill[:, None]) < (FILL_RINGING * span + step)[:, None]
    cut, side, one_sided, contrast = _cut(histograms.where(~ringing), level, noise)
    possible = one_sided & (peak.sum(1) > LEAST_SHARE * histograms.total)
    # Inside a fill, the outer of just two flat regions is more likely tissue than background.
    possible &= np.isnan(fill) | (contrast > LEAST_CONTRAST)
    certain = possible & clear

    # A background that is partly clipped, or a fill blurred by compression, piles up by the fill.
    piled = (histograms.counts * ringing).sum(1) > LEAST_SHARE * histograms.total
    fill_cut, fill_side, fill_one_sided, _ = _cut(histograms, fill, 0 * noise)
    by_fill = piled & fill_one_sided & ~(certain & (abs(level - fill) > 8 * noise))
    return Background(
        level=np.where(by_fill, fill, np.where(certain, level, np.nan)),
        noise=noise,
        cut=np.where(by_fill, fill_cut, np.where(possible, cut, np.nan)),
        side=np.where(by_fill, fill_side, side),
    )


def _commonest(outline: Floats, step: Floats) -> tuple[Floats, Floats, Floats]:
    """The level and noise of the outline's densest peak, and its share of the outline."""
    level, reach = _densest(outline, OUTLINE_SHARE)
    noise = 1.5 * reach + step / 2
    for _ in range(3):
        near = abs(outline - level[:, None]) <= 3 * noise[:, None]
        level, noise = _mean_and_spread(outline, near, step)
    return level, noise, near.sum(1) / np.isfinite(outline).sum(1).clip(1)


def _cut(histograms: Histograms, level: Floats, noise: Floats) -> tuple[Array, ...]:
    """Where tissue begins, on which side of `level`, and whether the other side is empty.

    Last comes the tissue's spread, as a share of its distance from `level`.
    """
    away = np.nan_to_num(histograms.centres - level[:, None])
    pull = histograms.counts * abs(away) * (abs(away) > 5 * noise[:, None])
    above, below = (pull * (away > 0)).sum(1), (pull * (away < 0)).sum(1)
    side = np.where(above >= below, 1.0, -1.0)
    usual, spread = _mean_and_spread(abs(away), pull, histograms.width)
    cut = level + side * np.maximum(5 * noise, TISSUE_MARGIN * usual)
    one_sided = np.minimum(above, below) < 0.1 * np.maximum(above, below)
    return cut, side, one_sided, spread / np.maximum(usual, spread)


def _frame_edge(array: Array) -> Array:
    """The outermost pixels of each section, in order around it."""
    sides = array[:, 0], array[:, :, -1], array[:, -1, ::-1], array[:, ::-1, 0]
    return np.concatenate(sides, 1)


def _outline(grey: Array, valid: Array | None, fill: Floats, tolerance: Floats) -> Floats:
    """(sections, points): the first values met on walking in from each side, past the fill."""
    points = []
    for axis in (1, 2):
        lines = np.linspace(0, grey.shape[axis] - 1, LINES + 2)[1:-1].astype(int)
        values = np.moveaxis(grey.take(lines, axis), axis, 1).astype(np.float32)
        distance = abs(values - fill[:, None, None].astype(np.float32))
        outside = (distance <= tolerance[:, None, None]) | ~np.isfinite(values)
        if valid is not None:
            outside |= ~np.moveaxis(valid.take(lines, axis), axis, 1)
        values[outside] = np.nan
        for way in (1, -1):
            steps = outside[..., ::way].argmin(2)[..., None] + DEPTHS
            met = np.take_along_axis(values[..., ::way], steps.clip(max=values.shape[2] - 1), 2)
            points.append(met.reshape(len(grey), -1))
    return np.concatenate(points, 1).astype(float)


def _densest(rows: Floats, share: float) -> tuple[Floats, Floats]:
    """The middle value and half-width of the shortest interval with `share` of each row."""
    ordered, index = np.sort(rows, axis=1), np.arange(len(rows))
    reach = (share * np.isfinite(rows).sum(1)).astype(int)
    ends = np.arange(rows.shape[1]) + reach[:, None]
    widths = np.take_along_axis(ordered, ends.clip(max=rows.shape[1] - 1), 1) - ordered
    first = np.where(np.isnan(widths) | (ends >= rows.shape[1]), np.inf, widths).argmin(1)
    return ordered[index, first + reach // 2], widths[index, first] / 2


def _mean_and_spread(values: Floats, weights: Array, step: Floats) -> tuple[Floats, Floats]:
    """Of each row; the spread is never less than that of rounding to `step`."""
    total = np.maximum(weights.sum(1), 1e-300)
    values = np.where(weights > 0, values, 0)
    mean = (values * weights).sum(1) / total
    variance = ((values - mean[:, None]) ** 2 * weights).sum(1) / total
    return mean, np.sqrt(np.maximum(variance, step**2 / 12))
