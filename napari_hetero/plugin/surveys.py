"""The numbers behind the label inspector. One pass over the voxels serves every slider position."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import core
from ..core.arrays import Array, Floats, Region, as_array
from ..core.masks import mask_of_frame
from ..io.label_table import measure_labels
from .lessons import Learned
from .previews import masked_piece
from .scans import Scan, index_at

_LARGEST_SLICE = 2**22  # pixels; a coarser level serves where there is one


@dataclass(frozen=True, eq=False)
class Labelling:
    """One method's result. `values` are a quantiser's; `refined` labels replace the map's."""

    title: str
    labels: core.LabelMap
    values: Floats | None = None
    refined: Array | None = None


@dataclass(frozen=True)
class Viewpoint:
    """Which volume of a series is on show, and along which of its axes the user is browsing."""

    frame: tuple[int, ...]
    axis: int

    @classmethod
    def of(cls, dims: Any, layer: Any) -> "Viewpoint":
        lead = max(layer.ndim - 3, 0)
        browsed = dims.order[-3] - (dims.ndim - 3) if layer.ndim > 2 else 0
        return cls(clipped_index(dims, layer)[:lead], max(browsed, 0))


@dataclass(frozen=True, eq=False)
class Survey:
    """A census between fine `cuts`, and one of the `refined` labels with their histograms."""

    cuts: Floats
    fine: core.Census
    refined: Array | None
    refined_census: core.Census | None
    refined_histograms: Floats | None

    def is_exact_for(self, labelling: Labelling) -> bool:
        if labelling.refined is not None:
            return labelling.refined is self.refined
        return bool(np.isin(labelling.labels.cuts, self.cuts).all())

    def census_of(self, labelling: Labelling) -> core.Census:
        """Exact if `is_exact_for` says so, and otherwise to the nearest bin."""
        if self.refined_census is not None and labelling.refined is self.refined:
            return self.refined_census
        owners = labelling.labels.label_of(np.r_[-np.inf, self.cuts])
        return self.fine.regroup(owners, labelling.labels.count)


def take_survey(
    learned: Learned, labellings: Sequence[Labelling], view: Viewpoint, reference: Scan | None
) -> Survey:
    scan = learned.scan
    image, mask = as_array(scan.greys[0])[view.frame], mask_of_frame(learned.mask, view.frame)
    tissues = None if reference is None else as_array(scan.line_up(reference))
    if tissues is not None and tissues.ndim > 3:
        tissues = tissues[view.frame]
    census = partial(core.take_census, image, axis=view.axis, voxel_ml=scan.grid.voxel_ml)
    cuts = np.unique(np.concatenate([learned.bins.cuts, *(one.labels.cuts for one in labellings)]))
    fine = census(core.LabelMap(cuts, np.arange(len(cuts) + 1) + 1), mask=mask, reference=tissues)
    fine.dice()  # its first call imports an optimiser, which must not stall the window
    refined = labellings[0].refined
    if refined is None:
        return Survey(cuts, fine, None, None, None)
    by_bin = census(learned.bins, mask=mask, reference=refined)
    histograms = np.zeros((labellings[0].labels.count + 1, learned.bins.count))
    histograms[by_bin.tissues] = by_bin.sums[1:, :, 0].T
    return Survey(cuts, fine, refined, census(refined, reference=tissues), histograms[1:])


def label_tables(
    learned: Learned, labelling: Labelling, names: Mapping[int, str]
) -> list[list[list[object]]]:
    """The exact rows of the table, for each volume of a series."""
    scan = learned.scan
    labels = labelling.labels if labelling.refined is None else labelling.refined
    return measure_labels(scan.grid, as_array(scan.greys[0]), labels, learned.mask, names)


def clipped_index(dims: Any, layer: Any) -> tuple[int, ...]:
    """The voxel of `layer` that the viewer's sliders point at, or the nearest one."""
    last = np.subtract(layer.level_shapes[0], 1)
    return tuple(np.clip(index_at(layer, dims.point), 0, last).tolist())


def slice_on_show(dims: Any, layer: Any) -> tuple[int, Region]:
    """A resolution level, and the region of it that the canvas shows in 2-D."""
    shown = [axis - dims.ndim + layer.ndim for axis in dims.order[-2:]]
    shapes = np.asarray(layer.level_shapes).tolist()
    small = [math.prod(shape[a] for a in shown if a >= 0) <= _LARGEST_SLICE for shape in shapes]
    level = small.index(True) if any(small) else len(shapes) - 1
    at = (np.multiply(clipped_index(dims, layer), shapes[level]) // shapes[0]).tolist()
    return level, tuple(
        slice(0, length) if axis in shown else slice(at[axis], at[axis] + 1)
        for axis, length in enumerate(shapes[level])
    )


def slice_histogram(learned: Learned, level: int, region: Region) -> Array:
    """The masked voxels of a region in each bin of the model."""
    piece, inside = masked_piece(learned, level, region)
    bins = learned.bins.apply(piece, mask=inside)
    return np.bincount(bins.ravel(), minlength=learned.bins.count + 1)[1:]
