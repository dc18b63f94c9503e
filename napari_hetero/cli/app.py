"""The `napari-hetero` command: its subcommands and their signatures. The work is in `jobs`."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from ..core import parameters as p
from ..core.errors import InputError
from . import options as o

app = typer.Typer(
    help="Contrast, quantisation, clustering and section alignment for CT, MR and serial "
    "sections. With files or nothing in place of a command, it opens the viewer.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"napari-hetero {version('napari-hetero')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    pass


@app.command()
def view(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE")] = None,
    series: o.Series = None,
) -> None:
    """Open the viewer with the docks in place."""
    from .viewer import open_files

    open_files(files or [], series)


@app.command()
def demo(output: o.DemoOutput = None, overwrite: o.Overwrite = False) -> None:
    """Show the samples with results, or save them."""
    from .demo import run_demo

    run_demo(output, overwrite)


@app.command()
def learn(
    inputs: o.Inputs,
    output: o.ModelOutput,
    mask: o.Mask = "auto",
    bins: o.Bins = p.BINS.default,
    spread: o.Spread = p.SPREAD.default,
    series: o.Series = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Learn one model of the ISVs from all the inputs."""
    _run("learn", locals())


@app.command()
def enhance(
    inputs: o.Inputs,
    output: o.Output,
    strength: o.Strength = p.STRENGTH.default,
    trim: o.Trim = p.TRIM.default,
    curve: o.Curve = p.CURVE.default,
    keep_dtype: o.KeepDtype = False,
    model: o.Model = None,
    mask: o.Mask = "auto",
    bins: o.Bins = p.BINS.default,
    spread: o.Spread = p.SPREAD.default,
    series: o.Series = None,
    format: o.Format = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Redistribute contrast."""
    _run("enhance", locals())


@app.command()
def quantise(
    inputs: o.Inputs,
    output: o.Output,
    levels: o.Levels = p.LEVELS.default,
    method: o.QuantiseMethod = p.QUANTISE_METHOD.default,
    labels: o.AsLabels = False,
    keep_dtype: o.KeepDtype = False,
    boundaries: o.Boundaries = "",
    boundary_labels: o.BoundaryLabels = "",
    table: o.Table = None,
    model: o.Model = None,
    mask: o.Mask = "auto",
    bins: o.Bins = p.BINS.default,
    spread: o.Spread = p.SPREAD.default,
    series: o.Series = None,
    format: o.Format = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Reduce the number of grey levels."""
    _run("quantise", locals())


@app.command()
def cluster(
    inputs: o.Inputs,
    output: o.Output,
    k: o.Classes = p.CLASSES.default,
    method: o.ClusterMethod = p.CLUSTER_METHOD.default,
    refine: o.Refine = False,
    smoothing: o.Smoothing = p.SMOOTHING.default,
    bias: o.Bias = p.BIAS.default,
    also: o.Also = None,
    boundaries: o.Boundaries = "",
    boundary_labels: o.BoundaryLabels = "",
    table: o.Table = None,
    model: o.Model = None,
    mask: o.Mask = "auto",
    bins: o.Bins = p.BINS.default,
    spread: o.Spread = p.SPREAD.default,
    series: o.Series = None,
    format: o.Format = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Label tissue classes, from dark to bright."""
    _run("cluster", locals())


@app.command()
def align(
    inputs: o.Inputs,
    output: o.Output,
    method: o.AlignMethod = p.ALIGN_METHOD.default,
    slow_change: o.SlowChange = p.SLOW_CHANGE.default,
    degree: o.Degree = p.MAP_DEGREE.default,
    measure: o.Measure = p.MATCH_MEASURE.default,
    axis: o.Axis = p.SECTION_AXIS.default,
    reference: o.ReferenceSection = None,
    exclude: o.Exclude = "",
    maps: o.Maps = None,
    mask: o.Mask = "auto",
    save_maps: o.SaveMaps = None,
    corrections: o.Corrections = None,
    series: o.Series = None,
    format: o.Format = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Even out the intensities of a stack of sections."""
    _run("align", locals())


@app.command()
def match(
    inputs: o.Inputs,
    output: o.Output,
    reference: o.Reference,
    reference_series: o.ReferenceSeries = None,
    degree: o.Degree = p.MAP_DEGREE.default,
    measure: o.Measure = p.MATCH_MEASURE.default,
    mask: o.Mask = "auto",
    series: o.Series = None,
    format: o.Format = None,
    settings: o.Settings = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
) -> None:
    """Match an image's intensities to a reference."""
    _run("match", locals())


def _run(command: str, options: dict[str, Any]) -> None:
    from .dispatch import run

    raise typer.Exit(run(command, SimpleNamespace(**options)))


def main(arguments: list[str] | None = None) -> None:
    """Run a command. The exit status is 1 for bad input, 2 for bad usage and 130 after Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    commands = {c.callback.__name__ for c in app.registered_commands if c.callback}
    first = arguments[0] if arguments else ""
    is_typo = first.isalpha() and not os.path.exists(first)  # noqa: PTH110 - never raises
    if first not in {*commands, "-h", "--help", "--version"} and not is_typo:
        arguments = ["view", *arguments]
    try:
        app(arguments, prog_name="napari-hetero")
    except InputError as error:
        from .terminal import say

        say(f"Error: {error}")
        sys.exit(1)
