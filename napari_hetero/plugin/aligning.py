"""Aligning and matching on a layer's snapshot."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import core
from ..core.arrays import Floats
from ..core.errors import InputError
from . import previews
from .lessons import Subject
from .scans import Scan


@dataclass(frozen=True)
class Stack:
    """A stack that has been read; every fit works from this alone."""

    scan: Scan
    summary: core.SectionSummary
    intensities: Floats
    before: Floats


@dataclass(frozen=True)
class Alignment:
    stack: Stack
    maps: core.SectionMaps
    after: Floats

    def neighbours(self, section: int) -> Floats:
        """The mean corrected density of the sections around this one."""
        near = [
            n for n in range(section - 2, section + 3) if n != section and 0 <= n < len(self.after)
        ]
        filled = [self.after[n] for n in near if self.after[n].any()]
        return np.mean(filled, axis=0) if filled else np.zeros(self.after.shape[1])


def read_stack(subject: Subject, axis: int) -> Stack:
    scan = subject.scan
    if len(scan.shape) != 3:
        raise InputError(f"Aligning needs a stack with three axes, and this has {len(scan.shape)}.")
    summary = core.summarise_sections(
        scan.levels[0], axis=axis, mask=subject.chosen_mask(), rgb=scan.rgb, valid=scan.valid
    )
    return Stack(scan, summary, *summary.histograms())


def align(stack: Stack, saved: core.SectionMaps | None, **settings: Any) -> Alignment:
    """Fit maps, or take `saved` ones."""
    maps = saved if saved is not None else core.fit_sections(stack.summary, **settings)
    after = stack.summary.histograms(maps)[1]
    previews.aligned(stack.scan, maps)[-1].warm()
    return Alignment(stack, maps, after)


def match(subject: Subject, reference: Scan, **settings: Any) -> tuple[Scan, core.HistogramMatch]:
    scan, mask = subject.scan, subject.chosen_mask()
    found = core.match_histogram(
        scan.levels[0],
        reference.levels[0],
        mask=mask,
        reference_mask=None if mask is None else "auto",
        rgb=scan.rgb,
        reference_rgb=reference.rgb,
        **settings,
    )
    previews.matched(scan, found)[-1].warm()
    return scan, found
