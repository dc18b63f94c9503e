"""Refine on a layer's snapshot, and what it gives besides labels."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .. import core
from .lessons import Learned
from .previews import fixed
from .scans import Scan
from .views import View

ROLES = ("bias field", "corrected", "probability")
Extra = tuple[list[View], dict[str, Any]]


def refine(
    learned: Learned, start: core.LabelMap, others: Sequence[Scan], **settings: Any
) -> core.Refinement:
    scan = learned.scan
    return core.refine(
        scan.greys[0],
        start.count,
        mask=learned.mask,
        others=[scan.line_up(other) for other in others],
        spacing=scan.grid.spacing[-len(scan.shape) :],
        model=learned.model,
        start=start,
        **settings,
    )


def extras(
    refinement: core.Refinement, wanted: Collection[str], limits: tuple[float, float]
) -> dict[str, Extra]:
    """The `wanted` layers by role, each as views and their style."""
    layers: dict[str, Extra] = {}
    if "bias field" in wanted and (gain := refinement.bias_field) is not None:
        swing = float(np.abs(gain[refinement.labels > 0] - 1).max()) or 0.1
        layers["bias field"] = (
            fixed(gain),
            {"limits": (1 - swing, 1 + swing), "colormap": "viridis"},
        )
    if "corrected" in wanted:
        layers["corrected"] = fixed(refinement.corrected), {"limits": limits}
    for label in range(1, refinement.k + 1) if "probabilities" in wanted else ():
        style = {"limits": (0, 1), "colormap": "magma"}
        layers[f"probability {label}"] = fixed(refinement.probability(label)), style
    return layers
