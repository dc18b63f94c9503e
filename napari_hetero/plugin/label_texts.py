"""The inspector's tables, as text."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from .. import core, io
from .descriptions import readable
from .surveys import Labelling, Survey

LABEL_HEADER = ("Name", "Range", "Voxels", "mL", "Mean", "s.d.")
Rows = list[list[str]]


def label_table(
    survey: Survey, labelling: Labelling, names: Mapping[int, str], *, spacing_known: bool
) -> Rows:
    census = survey.census_of(labelling)
    ranges = _ranges(survey, labelling, census)
    return [
        [str(name), ranges[label], f"{voxels:,}", readable(ml, 3), readable(mean), readable(sd, 3)]  # type: ignore[arg-type,index]
        for label, name, _, _, voxels, ml, mean, sd in io.label_rows(
            census, names, spacing_known=spacing_known
        )
    ]


def score_table(survey: Survey, labellings: Sequence[Labelling]) -> tuple[list[str], Rows]:
    """By reference label: NMSE for quantisers, otherwise Dice and the label that is matched."""
    header, columns, last = ["Reference"], [], []
    for labelling in labellings:
        census = survey.census_of(labelling)
        if labelling.values is not None:
            errors = census.nmse(labelling.values)
            known = [error for error in errors.values() if not math.isnan(error)]
            header.append(f"NMSE, {labelling.title}")
            columns.append({tissue: readable(error, 3) for tissue, error in errors.items()})
            last.append(readable(float(np.std(known)), 3) if known else "")
        else:
            matches = census.dice()
            known = [100 * dice for label, dice in matches.values() if label]
            header.append(f"Dice, {labelling.title}")
            columns.append({t: f"{100 * d:.1f} (label {n})" for t, (n, d) in matches.items() if n})
            last.append(f"{np.mean(known):.1f}" if known else "")
    tissues = sorted({tissue for column in columns for tissue, text in column.items() if text})
    rows = [
        [f"Label {tissue}", *(column.get(tissue, "") for column in columns)] for tissue in tissues
    ]
    return header, [["Mean" if labellings[0].values is None else "Spread", *last], *rows]


def _ranges(survey: Survey, labelling: Labelling, census: core.Census) -> dict[int, str]:
    """The intensities that each label holds, in several pieces if it is not an interval."""
    owners = np.arange(1, len(census.lowest))
    if labelling.refined is None:
        owners = labelling.labels.labels
        numbered = core.LabelMap(labelling.labels.cuts, np.arange(len(owners)) + 1)
        census = survey.census_of(Labelling("", numbered))
    pieces: dict[int, list[str]] = {label: [] for label in owners.tolist()}
    for label, low, high in zip(
        owners.tolist(), census.lowest[1:].tolist(), census.highest[1:].tolist(), strict=True
    ):
        if low <= high:
            pieces[label].append(f"{readable(low)}…{readable(high)}")
    return {label: ", ".join(texts) for label, texts in pieces.items()}
