"""`learn`: one model from many inputs, which need not fit in memory together."""

from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .. import core, io
from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.masks import Mask
from .jobs import learn
from .outputs import Inputs, check_targets
from .running import as_sentences, each_input, with_absolute_paths, workers
from .terminal import failure, progress_bar, say, show_table

# Images beyond this much are read again for the pass on common bins.
KEPT_BYTES = 2**29


@dataclass(frozen=True)
class _Member:
    image: AnyArray
    mask: Mask
    model: core.Model
    sources: tuple[Path, ...]

    @property
    def arrays(self) -> dict[str, AnyArray]:
        """Those that take up memory."""
        both = {"image": self.image, "mask": self.mask}
        return {name: array for name, array in both.items() if isinstance(array, np.ndarray)}


def learn_cohort(options: SimpleNamespace) -> int:
    """Return the exit status."""
    paths = list({path.resolve(): path for path in options.inputs}.values())
    if options.output.suffix.lower() != ".json":
        raise InputError(f"Cannot save {options.output.name}: a model's name must end in .json.")
    check_targets([options.output], Inputs(options), overwrite=options.overwrite)
    with workers(options):
        members = _study_all(paths, options)
        model = members[0].model
        if len(members) > 1:
            with progress_bar("Common bins"), as_sentences():
                model = learn([m.image for m in members], [m.mask for m in members], options)
    sources = [source for member in members for source in member.sources]
    io.save_model(options.output, model, overwrite=options.overwrite, protect=sources)
    count = f"{len(members)} of {len(paths)} inputs, " * (len(paths) > 1)
    say(f"Saved {options.output}: {count}{_describe(model)}.")
    return int(len(members) < len(paths))


def _study_all(paths: list[Path], options: SimpleNamespace) -> list[_Member]:
    """Learn from each input alone, to leave out those that are bad or on another scale."""
    members: list[_Member] = []
    rows, held = [], 0
    work = each_input(_study, paths, options)
    for number, (path, compute) in enumerate(zip(paths, work, strict=True), 1):
        try:
            with progress_bar(f"{number}/{len(paths)} {path.name}"), as_sentences():
                member = compute()
            if members:
                _check_scale(member, members[0])
        except Exception as error:
            if len(paths) == 1:
                raise
            rows.append((path, "failed", failure(error)))
            continue
        rows.append((path, "done", _describe(member.model)))
        held += sum(array.nbytes for array in member.arrays.values())
        members.append(_on_disk(member, path, options) if held > KEPT_BYTES else member)
    if len(paths) > 1:
        show_table(("Input", "Status", "Result"), rows)
    if not members:
        raise InputError("None of the inputs could be learned from, so no model was saved.")
    return members


def _study(volume: io.Volume, options: SimpleNamespace) -> _Member:
    image, mask = io.intensities(volume), io.mask_of(volume, options.mask)
    return _Member(image, mask, learn([image], [mask], options), volume.sources)


def _check_scale(member: _Member, first: _Member) -> None:
    try:
        core.check_scale(first.model, member.model)
    except InputError:
        raise InputError(
            f"Its values, {_range(member.model)}, are on another intensity scale than those of "
            f"{first.sources[0].name}, {_range(first.model)}."
        ) from None


def _on_disk(member: _Member, path: Path, options: SimpleNamespace) -> _Member:
    import dask.array as da
    from dask.delayed import delayed

    reread, shared = delayed(_reread), with_absolute_paths(options)
    lazy = {
        name: da.from_delayed(reread(name, path.absolute(), shared), array.shape, array.dtype)
        for name, array in member.arrays.items()
    }
    return replace(member, **lazy)


def _reread(name: str, path: Path, options: SimpleNamespace) -> AnyArray:
    volume = io.read(path, series=options.series)
    return io.intensities(volume) if name == "image" else io.mask_of(volume, options.mask)


def _describe(model: core.Model) -> str:
    return f"{model.counts.sum():,} voxels from {_range(model)}"


def _range(model: core.Model) -> str:
    return f"{model.lowest:g} to {model.highest:g}"
