"""Run a job on one input into one file."""

from types import SimpleNamespace

from .. import io
from ..core.errors import InputError
from ..io.formats import suffix
from . import jobs
from .naming import format_suffix
from .outputs import Inputs, check_targets, save
from .running import as_sentences, each_input, workers
from .terminal import progress_bar, say


def run_single(command: str, options: SimpleNamespace) -> None:
    output = options.output
    io.check_format(output)
    if options.format and format_suffix(options.format) != suffix(output):
        raise InputError(f"--format {options.format} is for an output folder, not {output.name}.")
    named = ("output", "table", "save_maps", "corrections")
    targets = {name: path for name in named if (path := getattr(options, name, None))}
    check_targets(targets.values(), Inputs(options), overwrite=options.overwrite)
    with workers(options), progress_bar(options.inputs[0].name), as_sentences():
        for compute in each_input(getattr(jobs, command), options.inputs, options):
            outcome = compute()
            save(outcome, targets, options)
    say(f"Saved {output}: {outcome.summary}.")
