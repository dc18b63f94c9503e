"""The table of labels, as the docks show it and as CSV."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..core.arrays import AnyArray
from ..core.census import Census, take_census
from ..core.maps import LabelMap
from ..core.masks import Mask, mask_of_frame
from .formats import PathLike
from .tables import write_csv
from .volume import Volume

HEADER = ("label", "name", "lowest", "highest", "voxels", "mL", "mean", "sd")


def label_rows(
    census: Census, names: Mapping[int, str] | None = None, *, spacing_known: bool = True
) -> list[list[object]]:
    """One row a label under `HEADER`. What cannot be known is NaN."""
    voxels = census.voxels
    lowest, highest = (np.where(voxels, ends, np.nan) for ends in (census.lowest, census.highest))
    ml = census.ml if spacing_known else np.full(len(voxels), np.nan)
    columns = [column.tolist() for column in (lowest, highest, voxels, ml, census.mean, census.sd)]
    return [
        [label, (names or {}).get(label, f"Label {label}"), *(column[label] for column in columns)]
        for label in range(1, len(voxels))
    ]


def measure_labels(
    grid: Volume,
    image: AnyArray,
    labels: LabelMap | AnyArray,
    mask: Mask,
    names: Mapping[int, str] | None = None,
) -> list[list[list[object]]]:
    """The `label_rows` of each time point of `image`, whose geometry is that of `grid`."""
    censuses = (
        take_census(image[frame], labels, mask=mask_of_frame(mask, frame), voxel_ml=grid.voxel_ml)
        for frame in np.ndindex(image.shape[:-3])
    )
    return [label_rows(census, names, spacing_known=grid.spacing_known) for census in censuses]


def save_label_table(
    path: PathLike,
    tables: Mapping[str, Sequence[Sequence[Sequence[object]]]],
    *,
    overwrite: bool = False,
    protect: Iterable[PathLike] = (),
) -> None:
    """Save {file name: the `label_rows` of each time point} as CSV.

    There is a file column unless the name is empty, and a frame column for time series.
    """
    named, timed = any(tables), any(len(frames) > 1 for frames in tables.values())
    rows = [
        [name] * named + [frame] * timed + [_rounded(cell) for cell in row]
        for name, frames in tables.items()
        for frame, table in enumerate(frames)
        for row in table
    ]
    header = ("file",) * named + ("frame",) * timed + HEADER
    write_csv(path, header, rows, overwrite=overwrite, protect=protect)


def _rounded(cell: object) -> object:
    return float(f"{cell:.10g}") if isinstance(cell, float) else cell
