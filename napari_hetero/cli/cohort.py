"""`learn`: one model from many inputs, holding one of them in memory at a time."""

from types import SimpleNamespace

from .. import core, io
from ..core.errors import InputError
from ..io.inputs import time_axis
from .running import as_sentences, other_inputs, read_input, workers
from .terminal import progress_bar, say, show_table


def learn_cohort(options: SimpleNamespace) -> int:
    """Return the exit status."""
    inputs = options.inputs
    protect = [*inputs, *other_inputs(options)]
    io.check_target(options.output, overwrite=options.overwrite, protect=protect)
    models: list[core.Model] = []
    rows = []
    with workers(options):
        for number, path in enumerate(inputs, 1):
            try:
                with progress_bar(f"{number}/{len(inputs)} {path.name}"), as_sentences():
                    volume = read_input(path, options)
                    protect += volume.sources
                    model = _learn(volume, options)
                    del volume
                if models:
                    core.check_scale(models[0], model)
            except InputError as error:
                if len(inputs) == 1:
                    raise
                rows.append((path, "failed", str(error)))
            else:
                models.append(model)
                rows.append((path, "done", _describe(model)))
    if len(inputs) > 1:
        show_table(("Input", "Status", "Result"), rows)
    if not models:
        raise InputError("None of the inputs could be learned from, so no model was saved.")
    pooled = core.pool(models)
    io.save_model(options.output, pooled, overwrite=options.overwrite, protect=protect)
    say(f"Saved {options.output}: {len(models)} of {len(inputs)} inputs, {_describe(pooled)}.")
    return int(len(models) < len(inputs))


def _learn(volume: io.Volume, options: SimpleNamespace) -> core.Model:
    image, mask = io.intensities(volume), io.mask_of(volume, options.mask)
    return core.learn(
        image, mask, bins=options.bins, spread=options.spread, channel_axis=time_axis(image)
    )


def _describe(model: core.Model) -> str:
    return f"{model.counts.sum():,} voxels from {model.lowest:g} to {model.highest:g}"
