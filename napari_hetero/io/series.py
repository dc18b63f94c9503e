"""Choosing one image where a folder or file holds several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError


@dataclass(frozen=True)
class Series:
    """One image of several: pass `selector` to `read` as `series`."""

    selector: str
    description: str


class SeveralSeries(InputError):
    """A choice is needed among `series`."""

    def __init__(self, message: str, series: Sequence[Series]) -> None:
        super().__init__(message)
        self.series = tuple(series)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.series)


def choose(path: Path, series: Sequence[Series], selector: str | None) -> int:
    """The index of the series that `selector` names, or of the only one."""
    selectors = [one.selector for one in series]
    if selector in selectors:
        return selectors.index(selector)
    if selector is None and len(series) == 1:
        return 0
    problem = f"holds {len(series)} series" if selector is None else f"has no series {selector}"
    choices = "; ".join(f"{one.selector} ({one.description})" for one in series)
    raise SeveralSeries(f"{path.name} {problem}, so choose with --series: {choices}.", series)
