"""Each kind of result as views of a scan, one a resolution level."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import core
from ..core.arrays import Array, Region
from ..core.maps import GreyMap
from ..core.masks import Foreground, Mask, selected
from .lessons import Learned
from .scans import Scan
from .views import View, reader_of


def mapped(scan: Scan, grey_map: GreyMap) -> list[View]:
    dtype = grey_map.result_dtype(np.dtype(scan.greys[0].dtype))
    return _views(scan.greys, dtype, lambda level, at: grey_map.apply(scan.readers[level](at)))


def labelled(learned: Learned, labels: core.LabelMap, dtype: Any = None) -> list[View]:
    def read(level: int, region: Region) -> Array:
        piece, inside = masked_piece(learned, level, region)
        return np.asarray(labels.apply(piece, mask=inside))

    return _views(learned.scan.greys, dtype or labels.dtype, read)


def masked_piece(learned: Learned, level: int, region: Region) -> tuple[Array, Array | None]:
    """The intensities of a region, and which of them are inside the mask."""
    piece, finest = learned.scan.readers[level](region), learned.scan.finest_region(level, region)
    mask: Mask = learned.mask
    if mask is None or isinstance(mask, Foreground):
        return piece, selected(mask, finest, piece, None)
    return piece, selected(None, finest, piece, learned.mask_reader(finest))


def fixed(array: Any) -> list[View]:
    """A finished array, which cannot be painted."""
    return [View(array.shape, array.dtype, reader_of(array))]


def plain(scan: Scan) -> list[View]:
    return _views(scan.greys, scan.greys[0].dtype, lambda level, at: scan.readers[level](at))


def gradients(scan: Scan, views: list[View]) -> list[View]:
    """Sobel gradient magnitude, per unit of the layer's scale."""
    spacing = abs(scan.state["scale"][-3:])

    def read(level: int, region: Region) -> Array:
        view, lead = views[level], max(len(region) - 3, 0)
        wider = [slice(max(span.start - 1, 0), span.stop + 1) for span in region[lead:]]
        inner = [
            slice(s.start - w.start, s.stop - w.start)
            for s, w in zip(region[lead:], wider, strict=True)
        ]
        piece = view[(*region[:lead], *wider)]
        steps = spacing * np.divide(scan.shape[lead:], view.shape[lead:])
        slopes = [
            core.gradient_magnitude(piece[frame], spacing=steps)[tuple(inner)]
            for frame in np.ndindex(piece.shape[:lead])
        ]
        return np.reshape(slopes, piece.shape[:lead] + slopes[0].shape)

    return _views(views, np.float32, read)


def aligned(scan: Scan, maps: core.SectionMaps) -> list[View]:
    def read(level: int, region: Region) -> Array:
        piece = scan.colour_readers[level](region[: len(scan.shape)])
        finest, axis = scan.finest_region(level, region), maps.axis
        if level == 0:
            valid = None if scan.valid is None else np.asarray(scan.valid[region[:3]])
            return maps.apply_region(piece, region, valid=valid)[_colours(scan, region)]
        numbers = range(finest[axis].start, finest[axis].stop, finest[axis].step)
        sections = [
            maps.apply_region(section, (slice(n, n + 1),) * section.ndim)
            for n, section in zip(numbers, np.split(piece, len(numbers), axis), strict=True)
        ]
        return np.concatenate(sections, axis)[_colours(scan, region)]

    return _views(scan.levels, scan.levels[0].dtype, read)


def matched(scan: Scan, match: core.HistogramMatch) -> list[View]:
    readers, axes = scan.colour_readers, len(scan.shape)

    def read(level: int, region: Region) -> Array:
        return np.asarray(match.apply(readers[level](region[:axes])))[_colours(scan, region)]

    return _views(scan.levels, match.dtype, read)


def _colours(scan: Scan, region: Region) -> Region:
    """Maps need every colour of a pixel; this picks out those that `region` asked for."""
    axes = len(scan.shape)
    return (slice(None),) * axes + region[axes:]


def _views(levels: list[Any], dtype: Any, read: Callable[[int, Region], Array]) -> list[View]:
    return [View(level.shape, dtype, partial(read, index)) for index, level in enumerate(levels)]
