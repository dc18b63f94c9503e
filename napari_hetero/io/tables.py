"""Tables for spreadsheets."""

import csv
import itertools
import math
import numbers
import re
from collections.abc import Iterable, Sequence

from .atomic import replacing
from .formats import PathLike

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def write_csv(
    path: PathLike,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    overwrite: bool = False,
    protect: Iterable[PathLike] = (),
) -> None:
    """Save a table as UTF-8 with the mark that Excel needs, completely or not at all.

    None and NaN become empty cells. Text that would run as a formula gets a leading apostrophe.

    Raises:
        InputError: as `atomic.replacing` does.
    """
    with (
        replacing(path, overwrite=overwrite, protect=protect) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(map(_cell, row) for row in itertools.chain([header], rows))


def _cell(value: object) -> str:
    if value is None or (isinstance(value, numbers.Real) and math.isnan(value)):
        return ""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
