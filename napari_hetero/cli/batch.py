"""Run a job on many inputs into a folder, leaving out what an earlier run has finished."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from .. import io
from ..core.errors import InputError
from ..io.formats import suffix
from . import jobs, ledger
from .naming import result_names
from .outputs import Inputs, check_distinct, check_targets, make_folder, save
from .running import as_sentences, each_input, workers
from .terminal import failure, progress_bar, say, show_table


@dataclass
class _Item:
    """One input. `targets` holds the files that are still to be made."""

    source: Path
    output: Path
    targets: dict[str, Path]
    recipe: str = ""
    made: tuple[str, ...] = ()
    status: str = "waiting"
    summary: str = ""
    tables: list[list[list[object]]] = field(default_factory=list)


def run_batch(command: str, options: SimpleNamespace) -> int:
    """Return the exit status."""
    folder, table, inputs = options.output, getattr(options, "table", None), Inputs(options)
    items = _items(options)
    check_distinct([*(p for item in items for p in item.targets.values()), *filter(None, [table])])
    _check_folder(folder, inputs)
    with workers(options):
        make_folder(folder)
        if table:
            # A table that an earlier run wrote, and nobody has changed, is brought up to date.
            replace = options.overwrite or ledger.owns_table(folder, table)
            check_targets([table], inputs, overwrite=replace)
        recipe_of = ledger.recipes(command, options)
        for item in items:
            item.recipe = recipe_of(item.source)
            try:
                _plan(item, options, inputs)
            except InputError as error:
                item.status, item.summary = "failed", str(error)
        waiting = [item for item in items if item.status == "waiting"]
        work = each_input(getattr(jobs, command), [item.source for item in waiting], options)
        for number, (item, compute) in enumerate(zip(waiting, work, strict=True), 1):
            try:
                with progress_bar(f"{number}/{len(waiting)} {item.source.name}"), as_sentences():
                    _make(item, compute, options)
            except Exception as error:
                item.status, item.summary = "failed", failure(error)
    _report(items, folder)
    tables = {item.output.name: item.tables for item in items if item.status != "failed"}
    if table and tables:
        io.save_label_table(table, tables, overwrite=replace)
        ledger.record_table(folder, table)
    return int(len(tables) < len(items))


def _items(options: SimpleNamespace) -> list[_Item]:
    sources = list({path.resolve(): path for path in options.inputs}.values())
    extras = {
        name: p for name in ("save_maps", "corrections") if (p := getattr(options, name, None))
    }
    names = result_names(sources, options.format)
    stems = Counter(io.stem(name).casefold() for name in names)
    items = []
    for source, name in zip(sources, names, strict=True):
        prefix = io.stem(name) if stems[io.stem(name).casefold()] == 1 else name
        targets = {key: path.parent / f"{prefix}_{path.name}" for key, path in extras.items()}
        output = options.output / name
        items.append(_Item(source, output, {"output": output} | targets))
    return items


def _check_folder(folder: Path, inputs: Inputs) -> None:
    if suffix(folder):
        raise InputError(f"Several inputs need an output folder, and {folder} names a file.")
    for source in inputs.near(folder / ledger.FOLDER):
        if source.is_dir():
            raise InputError(f"{folder} is inside the input {source}: choose another folder.")


def _plan(item: _Item, options: SimpleNamespace, inputs: Inputs) -> None:
    """Drop the targets that are finished, and check the rest."""
    entry = None if options.overwrite else ledger.recall(item.output)
    if entry and entry.recipe == item.recipe:
        item.made = entry.files
        item.targets = {
            name: path
            for name, path in item.targets.items()
            if not (path.exists() and ledger.key(path) in entry.files)
        }
        if not item.targets and (entry.tables or not getattr(options, "table", None)):
            item.status, item.summary, item.tables = "skipped", entry.summary, entry.tables
    elif entry and item.output.exists():
        raise InputError(
            f"{item.output} was made from other settings or input; --overwrite replaces it."
        )
    check_targets(item.targets.values(), inputs, overwrite=options.overwrite)


def _make(item: _Item, compute: Callable[[], jobs.Outcome], options: SimpleNamespace) -> None:
    outcome = compute()
    files = tuple({*item.made, *map(ledger.key, item.targets.values())})
    entry = ledger.Entry(
        recipe=item.recipe, files=files, summary=outcome.summary, tables=outcome.tables
    )
    with ledger.recording(item.output, entry):
        save(outcome, item.targets, options)
    item.status, item.summary, item.tables = "done", outcome.summary, outcome.tables


def _report(items: list[_Item], folder: Path) -> None:
    rows = [(i.source, i.output.name * (i.status != "failed"), i.status, i.summary) for i in items]
    show_table(("Input", "Output", "Status", "Result"), rows)
    tally = Counter(item.status for item in items)
    say(", ".join(f"{count} {status}" for status, count in tally.items()) + f", in {folder}.")
