"""Save the maps of an aligned stack, to reapply them or to read them in a spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from ..core.errors import InputError
from ..core.sections.curves import Curves
from ..core.sections.maps import SectionMaps
from .documents import Document, load_document, save_document
from .formats import PathLike
from .tables import write_csv

COLOURS = ("red", "green", "blue")


class SavedMaps(Document):
    """The fields of `SectionMaps` and its curves, nested as sections, channels, knots."""

    kind: str = "section maps"
    version: int = 1
    axis: Annotated[int, Field(ge=0, le=2)]
    knots: list[list[list[FiniteFloat]]]
    values: list[list[list[FiniteFloat]]]
    padding: list[list[FiniteFloat | None]]
    gain: list[list[FiniteFloat]]
    offset: list[list[FiniteFloat]]
    flags: dict[int, str]
    slow_trend: FiniteFloat
    clipped: list[Annotated[int, Field(ge=0, lt=2**63)]]
    clipped_is_exact: bool

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        try:
            knots, values = np.array(self.knots), np.array(self.values)
            shapes = {np.array(table).shape for table in (self.padding, self.gain, self.offset)}
        except ValueError:
            raise ValueError("its rows differ in length") from None
        if (
            knots.ndim != 3
            or knots.shape[1] not in (1, 3)
            or knots.shape[2] < 2
            or values.shape != knots.shape
            or shapes != {knots.shape[:2]}
            or len(self.clipped) != len(knots)
            or any(index not in range(len(knots)) for index in self.flags)
        ):
            raise ValueError("its tables do not agree in size")
        if (np.diff(knots) <= 0).any() or (np.diff(values) < 0).any():
            raise ValueError("a map does not rise")
        return self


def save_section_maps(
    path: PathLike, maps: SectionMaps, *, overwrite: bool = False, protect: Iterable[PathLike] = ()
) -> None:
    """Save `maps` as JSON; loaded again, they give the same pixels.

    Raises:
        InputError: if the file cannot be written, is in `protect`, or exists without `overwrite`.
    """
    curves = maps.curves
    saved = SavedMaps(
        axis=maps.axis,
        knots=curves.knots.tolist(),
        values=curves.values.tolist(),
        padding=[[None if np.isnan(v) else v for v in row] for row in curves.padding.tolist()],
        gain=maps.gain.tolist(),
        offset=maps.offset.tolist(),
        flags=dict(maps.flags),
        slow_trend=maps.slow_trend,
        clipped=maps.clipped.tolist(),
        clipped_is_exact=maps.clipped_is_exact,
    )
    save_document(path, saved, overwrite=overwrite, protect=protect)


def load_section_maps(path: PathLike) -> SectionMaps:
    """Read what `save_section_maps` wrote.

    Raises:
        InputError: if the file is missing, damaged, of another kind or from a newer version.
    """
    saved = load_document(path, SavedMaps)
    return SectionMaps(
        saved.axis,
        Curves(np.array(saved.knots), np.array(saved.values), np.array(saved.padding, float)),
        np.array(saved.gain),
        np.array(saved.offset),
        saved.flags,
        saved.slow_trend,
        np.array(saved.clipped),
        saved.clipped_is_exact,
    )


def save_corrections(
    path: PathLike,
    maps: SectionMaps,
    *,
    names: Sequence[str] | None = None,
    overwrite: bool = False,
    protect: Iterable[PathLike] = (),
) -> None:
    """Save a CSV row for each section: its name if given, gains, offsets, clipping and flag.

    Raises:
        InputError: as `save_section_maps` does, or if there is not one name for each section.
    """
    if names is not None and len(names) != len(maps):
        raise InputError(f"There are {len(names)} names for {len(maps)} sections.")
    columns: dict[str, Sequence[object]] = {"section": range(len(maps))}
    if names is not None:
        columns["name"] = names
    suffixes = [f"_{colour}" for colour in COLOURS] if maps.gain.shape[1] > 1 else [""]
    for quantity, table in (("gain", maps.gain), ("offset", maps.offset)):
        for suffix, column in zip(suffixes, table.T, strict=True):
            columns[quantity + suffix] = [f"{value:.8g}" for value in column]
    columns["clipped" if maps.clipped_is_exact else "clipped_estimate"] = maps.clipped.tolist()
    columns["flag"] = [maps.flags.get(index, "") for index in range(len(maps))]
    rows = zip(*columns.values(), strict=True)
    write_csv(path, list(columns), rows, overwrite=overwrite, protect=protect)
