"""What is to be learned from a layer, and the result, which all docks share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Shapes

from .. import core
from ..core import parameters as p
from ..core.arrays import Array, Region, as_array
from ..core.masks import Mask
from ..io.inputs import learn_together, settle_mask
from .scans import Scan
from .shapes import Outlines
from .views import reader_of


@dataclass(frozen=True)
class Recipe:
    """The user's choices for one image layer. `mask` is "auto", "none" or a layer."""

    mask: Any = "auto"
    bins: int = p.BINS.default
    spread: str = p.SPREAD.default
    pooled_with: tuple[Any, ...] = ()
    model: core.Model | None = None
    model_file: Path | None = None


@dataclass(frozen=True)
class Learned:
    scan: Scan
    mask: Mask
    model: core.Model

    @cached_property
    def mask_reader(self) -> Callable[[Region], Array]:
        return reader_of(self.mask)

    @cached_property
    def bins(self) -> core.LabelMap:
        """Gives each bin of the model a label of its own."""
        return core.LabelMap(self.model.edges[1:-1], np.arange(len(self.model.centres)) + 1)


class Subject:
    """A snapshot of an image layer and of its mask."""

    def __init__(self, layer: Any, mask: Any) -> None:
        self.scan = Scan(layer)
        self._mask: str | Outlines | Scan = mask
        if not isinstance(mask, str):
            self._mask = Outlines.of(mask, layer) if isinstance(mask, Shapes) else Scan(mask)

    def chosen_mask(self) -> Mask:
        """An array on the scan's grid, "auto" or None."""
        if isinstance(self._mask, Outlines):
            return self._mask.mask(self.scan.shape)
        if isinstance(self._mask, Scan):
            return self.scan.line_up(self._mask)
        return "auto" if self._mask == "auto" else None

    def settled_mask(self) -> Mask:
        return settle_mask(as_array(self.scan.greys[0]), self.chosen_mask(), self.scan.valid)


class Lesson:
    """Made on the UI thread; `learned` is for any other, and does its work only once."""

    def __init__(self, subjects: list[Subject], recipe: Recipe) -> None:
        self.subjects = subjects
        self._bins, self._spread, self._model = recipe.bins, recipe.spread, recipe.model
        self._lock = threading.Lock()
        self._learned: Learned | None = None

    def learned(self) -> Learned:
        with self._lock:
            self._learned = self._learned or self._learn()
            return self._learned

    def _learn(self) -> Learned:
        images = [subject.scan.greys[0] for subject in self.subjects]
        masks = [subject.settled_mask() for subject in self.subjects]
        model = self._model
        if model is not None:
            core.check_scale(model, images[0], masks[0])
        else:
            model = learn_together(images, masks, bins=self._bins, spread=self._spread)
        return Learned(self.subjects[0].scan, masks[0], model)
