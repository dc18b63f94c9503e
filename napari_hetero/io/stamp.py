"""Geometry that a format has no field for, kept as a line of JSON in the files that we save."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import is_lazy
from .loading import unpadded
from .volume import Volume

KEY = "napari_hetero"


def stamp_of(stored: Volume, *, holds_affine: bool) -> str:
    """The line for a volume in stored order; empty if its format says all there is to say."""
    facts: dict[str, Any] = {}
    if stored.anatomical != holds_affine:
        facts |= {"anatomical": stored.anatomical, "affine": stored.affine.tolist()}
    if not stored.spacing_known:
        facts["spacing_known"] = False
    if stored.slice_widths is not None:
        facts["slice_widths"] = stored.slice_widths.tolist()
    if stored.layout.section_sizes:
        facts["section_sizes"] = stored.layout.section_sizes
    return json.dumps({KEY: {"grid": stored.grid, **facts}}, separators=(",", ":")) if facts else ""


def with_stamp(stored: Volume, line: str, *, holds_affine: bool) -> Volume:
    """`stored` with the facts in `line`, unless another program has since changed its grid."""
    if not line.startswith(f'{{"{KEY}"'):
        return stored
    facts = json.loads(line)[KEY]
    affine = np.array(facts.get("affine", stored.affine))
    if holds_affine:
        unchanged = np.allclose(affine, stored.affine, rtol=1e-4, atol=1e-9)
    else:
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        unchanged = np.allclose(spacing[1:], stored.spacing[1:], rtol=1e-4, atol=0)
    if tuple(facts["grid"]) != stored.grid or not unchanged:
        return stored
    widths = np.array(facts["slice_widths"]) if "slice_widths" in facts else None
    sizes = tuple((height, width) for height, width in facts.get("section_sizes", ()))
    uneven = "The slices are unevenly spaced: positions are approximate, but volumes in mL hold."
    return replace(
        stored,
        affine=affine,
        anatomical=facts.get("anatomical", stored.anatomical),
        spacing_known=facts.get("spacing_known", stored.spacing_known),
        slice_widths=widths,
        valid=unpadded(sizes, stored.grid, lazy=is_lazy(stored.data)) if sizes else None,
        layout=replace(stored.layout, section_sizes=sizes),
        notices=stored.notices if widths is None else (*stored.notices, uneven),
    )
