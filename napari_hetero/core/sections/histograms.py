"""One histogram a section, each with bins that suit its own values."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Floats, for_kernel
from ..compiled import kernel

BINS = 1024
GLANCE_PIXELS = 2048
SATURATED_SHARE = 0.004
_EVERYWHERE = for_kernel(np.empty((0, 0), np.uint8))


@dataclass(frozen=True)
class Histograms:
    """`counts` (sections, bins); bin b of section z starts at `start[z] + b * width[z]`."""

    counts: Array
    start: Floats
    width: Floats

    @property
    def centres(self) -> Floats:
        return self.start[:, None] + (np.arange(self.counts.shape[1]) + 0.5) * self.width[:, None]

    @property
    def total(self) -> Array:
        return np.asarray(self.counts.sum(1))

    def where(self, wanted: Array) -> "Histograms":
        return replace(self, counts=self.counts * wanted)

    def quantiles(self, shares: Floats) -> Floats:
        """(sections, shares), with each bin's pixels spread evenly over it; NaN where empty."""
        sections, bins = self.counts.shape
        running = np.cumsum(self.counts).astype(float)  # through all sections: one search serves
        total = self.total[:, None]
        ranks = running[bins - 1 :: bins, None] - total * (1 - shares)
        found = np.searchsorted(running, ranks).clip(max=running.size - 1)
        back = (running[found] - ranks) / self.counts.ravel()[found].clip(1)
        place = found - bins * np.arange(sections)[:, None] + 1 - back
        return np.where(total > 0, self.start[:, None] + place * self.width[:, None], np.nan)

    def unsaturated(self) -> Floats:
        """(sections, 2): the range inside any pile-up in the first and last occupied bins."""
        rows, bins = np.arange(len(self.counts)), self.counts.shape[1]
        limits = []
        for counts, sign in ((self.counts, -1), (self.counts[:, ::-1], 1)):
            end = (counts > 0).argmax(1)
            near = counts[rows[:, None], np.minimum(end[:, None] + np.arange(24), bins - 1)]
            pile = near[:, 0]
            piled = (pile > SATURATED_SHARE * self.total) & (pile > 2 * near[:, 1])
            # A peak with nothing leading up to it is a flat region, and was not cut off.
            piled &= near[:, 1:].any(1) | (pile > 0.9 * self.total)
            edge = self.start + self.width * (end + 1 if sign < 0 else bins - 1 - end)
            limits.append(np.where(piled, edge, sign * np.inf))
        return np.stack(limits, 1)


def glance(values: Array, count: int = GLANCE_PIXELS) -> Floats:
    """About `count` pixels from all over each section, as (sections, count)."""
    size = values.shape[1] * values.shape[2]
    golden = np.arange(count) * (np.sqrt(5) - 1) / 2 % 1
    index = np.sort((golden * size).astype(int)) if size > count else np.arange(size)
    rows, columns = np.divmod(index, values.shape[2])
    return np.asarray(values[:, rows, columns], float)


def row_quantiles(rows: Floats, shares: list[float]) -> Floats:
    """(shares, rows) of each row's finite values; NaN for a row that has none."""
    ordered = np.sort(np.where(np.isfinite(rows), rows, np.nan), axis=1)
    last = (np.isfinite(ordered).sum(1) - 1).clip(0)
    return np.asarray(ordered[np.arange(len(rows)), np.rint(np.outer(shares, last)).astype(int)])


def count_values(values: Array, wanted: Array | None, skip: Floats) -> Histograms:
    """Histograms of the finite, `wanted` values that differ from each section's `skip`."""
    if values.dtype == np.uint8:
        return from_bytes(count_bytes(values, wanted), skip)
    start, width = _choose_bins(values, wanted, skip)
    counts = np.zeros((len(values), 4, BINS + 1), np.int32)  # the last bin takes what is left out
    _count(_rows(values), _rows(wanted), skip, start, 1 / width, counts)
    return Histograms(counts[..., :BINS].sum(1), start, width)


def from_bytes(counts: Array, skip: Floats) -> Histograms:
    """Histograms from the counts of the values 0 to 255."""
    ones = np.ones(len(counts))
    return Histograms(counts * (np.arange(256) != skip[:, None]), -0.5 * ones, ones)


def count_bytes(values: Array, wanted: Array | None) -> Array:
    """(sections, 256): how often each 8-bit value occurs among the `wanted` pixels."""
    counts = np.zeros((len(values), 4, 256), np.int64)
    _count_bytes(_rows(values), _rows(wanted), counts)
    return np.asarray(counts.sum(1))


def _rows(array: Array | None) -> Array:
    return _EVERYWHERE if array is None else for_kernel(array).reshape(len(array), -1)


def _choose_bins(values: Array, wanted: Array | None, skip: Floats) -> tuple[Floats, Floats]:
    """Bins over twice the bulk of the values, so that a hot pixel cannot set their width."""
    seen = glance(values)
    seen[seen == skip[:, None]] = np.nan
    if wanted is not None:
        seen[glance(wanted) == 0] = np.nan
    low, high = row_quantiles(seen, [0.002, 0.998])
    for index in np.flatnonzero(np.isfinite(seen).sum(1) < 200):  # too little for a glance
        found = values[index][True if wanted is None else wanted[index]].ravel()
        found = found[np.isfinite(found) & (found != skip[index])].astype(float)
        low[index], high[index] = np.quantile(found, [0.002, 0.998]) if found.size else (0, 0)
    span = np.where(high > low, high - low, np.maximum(abs(low) * 1e-6, 1e-30))
    if values.dtype.kind == "f":
        return low - span / 2, 2 * span / BINS
    # Whole widths give every bin the same number of levels.
    return np.floor(low - span / 2) - 1.5, np.ceil((2 * span + 3) / BINS)


@kernel
def _count(
    rows: Array, wanted: Array, skip: Array, start: Array, scale: Array, counts: Array
) -> None:
    # Finding a run's bins apart from counting them lets the first loop use vector instructions.
    bins = np.empty(1024, np.uint32)
    for z in range(len(rows)):
        out, padding, low, per_unit = counts[z], skip[z], start[z], scale[z]
        for first in range(0, rows.shape[1], len(bins)):
            run = rows[z, first : first + len(bins)]
            for i in range(len(run)):
                value = np.float64(run[i])
                place = min(max((value - low) * per_unit, 0.0), BINS - 1.0)
                counted = (value != padding) & (abs(value) < np.inf)
                bins[i] = np.int32(place if counted else float(BINS))
            if wanted.size:
                for i in range(len(run)):
                    bins[i] = bins[i] if wanted[z, np.uintp(first + i)] else BINS
            for i in range(len(run)):
                out[i & 3, bins[i]] += 1


@kernel
def _count_bytes(rows: Array, wanted: Array, counts: Array) -> None:
    # Four tables in turn, since a run of equal pixels would otherwise wait on one counter.
    for z in range(len(rows)):
        row, out = rows[z], counts[z]
        if wanted.size:
            for i in range(len(row)):
                out[i & 3, row[i]] += wanted[z, i]
            continue
        for i in range(len(row) // 4):
            out[0, row[4 * i]] += 1
            out[1, row[4 * i + 1]] += 1
            out[2, row[4 * i + 2]] += 1
            out[3, row[4 * i + 3]] += 1
        for i in range(len(row) // 4 * 4, len(row)):
            out[0, row[i]] += 1
