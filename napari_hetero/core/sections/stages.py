"""One progress bar for work that is done in several passes."""

from contextlib import AbstractContextManager
from contextvars import copy_context

from ..progress import report, watching

TICKS = 100


def part_of(stage: str, before: int, size: int, total: int) -> AbstractContextManager[None]:
    """Report the work done inside as `size` of `total` units, after the first `before`."""
    outside = copy_context()

    def forward(_: str, done: int, steps: int) -> None:
        ticks = TICKS * before + TICKS * size * done // max(steps, 1)
        outside.run(report, stage, ticks, TICKS * total)

    return watching(forward)
