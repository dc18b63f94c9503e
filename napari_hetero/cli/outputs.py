"""The files that one input gives: checked before the work, and saved together after it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from .. import io
from ..core.errors import InputError
from ..io.formats import format_by_suffix
from . import scheduler
from .jobs import Outcome
from .running import option_files

# By the option that names each: "output", "table", "save_maps" and "corrections".
Targets = Mapping[str, Path]


class Inputs:
    """Everything that a command reads, indexed so that a cohort's checks take linear time."""

    def __init__(self, options: SimpleNamespace) -> None:
        self._at: dict[object, list[Path]] = defaultdict(list)
        self._below: dict[object, Path] = {}
        for path in filter(None, [*options.inputs, *option_files(options), options.settings]):
            self._at[_identity(path)].append(path)
            self._below |= dict.fromkeys(map(_identity, path.resolve().parents), path)

    def near(self, target: Path) -> list[Path]:
        """The inputs that `target` is, holds or lies in."""
        places = {target, *target.resolve().parents, *(target.parent.resolve() / "x").parents}
        found = [path for place in places for path in self._at.get(_identity(place), ())]
        return [*found, *filter(None, [self._below.get(_identity(target))])]


def check_targets(targets: Iterable[Path], inputs: Inputs, *, overwrite: bool) -> None:
    targets = list(targets)
    check_distinct(targets)
    for target in targets:
        io.check_target(target, overwrite=overwrite, protect=inputs.near(target))


def check_distinct(targets: Iterable[Path]) -> None:
    seen = set()
    for target in targets:
        if (place := str(target.resolve()).casefold()) in seen:
            raise InputError(f"Two outputs are named {target}: choose another name for one.")
        seen.add(place)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None


def save(outcome: Outcome, targets: Targets, options: SimpleNamespace) -> None:
    """Save all of `targets` or none: the small files take their names once the image is saved."""
    volume, overwrite = outcome.result, options.overwrite
    with ExitStack() as stack:
        staged = {
            name: stack.enter_context(
                io.atomic.replacing(path, overwrite=overwrite, protect=volume.sources)
            )
            for name, path in targets.items()
            if name != "output"
        }
        if "table" in staged:
            io.save_label_table(staged["table"], {"": outcome.tables})
        if outcome.maps is not None and "save_maps" in staged:
            io.save_section_maps(staged["save_maps"], outcome.maps)
        if outcome.maps is not None and "corrections" in staged:
            names = volume.section_names if outcome.maps.axis == 0 else ()
            io.save_corrections(staged["corrections"], outcome.maps, names=names or None)
        if target := targets.get("output"):
            if options.scheduler and format_by_suffix(target) == "ome_zarr":
                scheduler.check_shared(target.parent)  # The workers write its chunks.
                target = target.absolute()
            io.write(target, volume, overwrite=overwrite)


def _identity(path: Path) -> object:
    """Equal for every name of one file."""
    try:
        stat = path.stat()
    except OSError:
        return object()
    return stat.st_dev, stat.st_ino
