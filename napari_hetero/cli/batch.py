"""Run a job on one input, or on many into a folder."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from .. import io
from ..core.errors import InputError
from ..io.formats import format_of, suffix
from . import jobs, ledger
from .running import as_sentences, other_inputs, read_input, workers
from .terminal import progress_bar, say, show_table

_NO_EFFECT_ON_RESULTS = {"inputs", "output", "overwrite", "scheduler", "threads", "settings"}


def run_batch(command: str, options: SimpleNamespace) -> int:
    """Return the exit status."""
    protect = [*options.inputs, *other_inputs(options)]
    output: Path = options.output
    if len(options.inputs) > 1 or not output.suffix or (output.is_dir() and not suffix(output)):
        return _run_many(command, options, protect)
    table = getattr(options, "table", None)
    extras = _extras(options, "")
    _check_targets([output, *extras.values(), *filter(None, [table])], options, protect)
    with workers(options), progress_bar(options.inputs[0].name):
        outcome = _run_one(command, options.inputs[0], output, extras, options, protect)
    if table:
        sources = [*protect, *outcome.result.sources]
        io.save_label_table(
            table, {"": outcome.tables}, overwrite=options.overwrite, protect=sources
        )
    say(f"Saved {output}: {outcome.summary}.")
    return 0


def _run_one(
    command: str,
    source: Path,
    target: Path,
    extras: dict[str, Path],
    options: SimpleNamespace,
    protect: list[Path],
) -> jobs.Outcome:
    with as_sentences():
        volume = read_input(source, options)
        outcome: jobs.Outcome = getattr(jobs, command)(volume, options)
        protect, overwrite = [*protect, *volume.sources], options.overwrite
        io.write(target, outcome.result, overwrite=overwrite, protect=protect)
    if outcome.maps is not None and "save_maps" in extras:
        io.save_section_maps(
            extras["save_maps"], outcome.maps, overwrite=overwrite, protect=protect
        )
    if outcome.maps is not None and "corrections" in extras:
        names = volume.section_names if outcome.maps.axis == 0 else ()
        io.save_corrections(
            extras["corrections"], outcome.maps, names=names or None, overwrite=overwrite,
            protect=protect,
        )  # fmt: skip
    return outcome


def _run_many(command: str, options: SimpleNamespace, protect: list[Path]) -> int:
    folder: Path = options.output
    sources = list({path.resolve(): path for path in options.inputs}.values())
    names = _result_names(sources, options.format)
    _make_folder(folder, protect)
    table: Path | None = getattr(options, "table", None)
    table_key = table and ledger.digest(str(table.resolve()), [])[:16]
    if table and table_key:
        # A table that an earlier run wrote, and nobody has changed, may be brought up to date.
        earlier = ledger.recall(folder, table_key)
        is_ours = earlier is not None and earlier.recipe == ledger.digest("table", [table])
        io.check_target(table, overwrite=options.overwrite or is_ours, protect=protect)

    rows, tables = [], {}
    with workers(options):
        for number, (source, name) in enumerate(zip(sources, names, strict=True), 1):
            try:
                with progress_bar(f"{number}/{len(sources)} {source.name}"):
                    status, entry = _resume(command, source, folder / name, options, protect)
            except InputError as error:
                rows.append((source, "", "failed", str(error)))
            else:
                rows.append((source, name, status, entry.summary))
                tables[name] = entry.tables
    if table and table_key and tables:
        io.save_label_table(table, tables, overwrite=True, protect=protect)
        ledger.record(folder, table_key, ledger.Entry(recipe=ledger.digest("table", [table])))
    show_table(("Input", "Output", "Status", "Result"), rows)
    tally = Counter(status for _, _, status, _ in rows)
    say(", ".join(f"{count} {status}" for status, count in tally.items()) + f", in {folder}.")
    return int("failed" in tally)


def _resume(
    command: str, source: Path, target: Path, options: SimpleNamespace, protect: list[Path]
) -> tuple[str, ledger.Entry]:
    """Make `target`, unless an earlier run has."""
    settings = {k: v for k, v in vars(options).items() if k not in _NO_EFFECT_ON_RESULTS}
    read = [source, *(path for path in other_inputs(options) if path != options.settings)]
    recipe = ledger.digest((command, settings), read)
    extras = _extras(options, io.stem(target) + "_")
    if target.exists() and not options.overwrite:
        io.check_target(target, overwrite=True, protect=protect)
        entry = ledger.recall(target.parent, target.name)
        if entry is None and not getattr(options, "table", None):
            return "skipped", ledger.Entry(recipe=recipe, summary="exists; --overwrite replaces it")
        if entry is None or entry.recipe != recipe:
            raise InputError(
                f"{target.name} was made from other settings or input; --overwrite replaces it."
            )
        return "skipped", entry
    _check_targets([target, *extras.values()], options, protect)
    outcome = _run_one(command, source, target, extras, options, protect)
    entry = ledger.Entry(recipe=recipe, summary=outcome.summary, tables=outcome.tables)  # type: ignore[arg-type]
    ledger.record(target.parent, target.name, entry)
    return "done", entry


def _extras(options: SimpleNamespace, prefix: str) -> dict[str, Path]:
    """Further files that are saved for each input."""
    given = {name: getattr(options, name, None) for name in ("save_maps", "corrections")}
    return {name: path.with_name(prefix + path.name) for name, path in given.items() if path}


def _check_targets(targets: list[Path], options: SimpleNamespace, protect: list[Path]) -> None:
    io.check_format(targets[0])
    if len({target.resolve() for target in targets}) < len(targets):
        raise InputError("Two outputs have the same name.")
    for target in targets:
        io.check_target(target, overwrite=options.overwrite, protect=protect)


def _make_folder(folder: Path, protect: list[Path]) -> None:
    if suffix(folder):
        raise InputError(f"Several inputs need an output folder, and {folder} names a file.")
    for source in protect:
        if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{folder} is inside the input {source}: choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None


def _result_names(sources: list[Path], wanted: str | None) -> list[str]:
    """Inputs that would share a name are told apart by their folders, or else by their suffixes."""
    names = [io.stem(source) + _suffix_for(source, wanted) for source in sources]
    twins = Counter(zip(names, (source.parent for source in sources), strict=True))
    tags = [
        [suffix(source)[1:]] if twins[name, source.parent] > 1 else [*source.absolute().parts[1:-1]]
        for source, name in zip(sources, names, strict=True)
    ]
    while True:
        uses = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not clashing:
            return names
        for index in clashing:
            names[index] = f"{tags[index].pop() if tags[index] else index}-{names[index]}"


def _suffix_for(source: Path, wanted: str | None) -> str:
    if wanted:
        io.check_format(f"result.{wanted.lstrip('.')}")
        return f".{wanted.lstrip('.')}"
    if suffix(source) in io.WRITE_SUFFIXES:
        return suffix(source)
    try:
        return ".tif" if format_of(source, glance=True) in ("sections", "pictures") else ".nii.gz"
    except OSError:
        return ".nii.gz"  # reading it will name the cause
