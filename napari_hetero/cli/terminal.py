"""Messages, the progress bar and the summary table. Users' text is never read as markup."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..core.errors import InputError
from ..core.progress import watching


def plain(text: object) -> str:
    """`text` with control characters, which a terminal would obey, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def failure(error: Exception) -> str:
    """Why one input of many failed. Not even a fault of the program stops the others."""
    if isinstance(error, InputError):
        return str(error)
    return f"Unexpected {error!r}; run this input alone, into a file, to see where."


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n", flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    """Show the core's progress, if standard error is a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console, hidden = Console(stderr=True), not sys.stderr.isatty()
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=hidden
    ) as bar:
        task = bar.add_task(plain(title), total=None)

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=plain(f"{title}: {stage}"), completed=done, total=total)

        with watching(show):
            yield
