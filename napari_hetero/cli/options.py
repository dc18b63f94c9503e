"""The options that commands share. Nothing heavy is imported, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core import parameters as p
from ..core.errors import InputError


def _option(parameter: p.Parameter[Any], *flags: str) -> Any:
    def check(value: Any) -> Any:
        return parameter.check(value)

    allowed = "|".join(parameter.choices or [f"{parameter.low:g}..{parameter.high:g}"])
    return typer.Option(*flags, help=parameter.help, metavar=allowed, callback=check)


def _use_settings(context: typer.Context, path: Path | None) -> Path | None:
    if path is not None:
        from ..io import load_settings

        options = load_settings(path, str(context.command.name)).options
        if unknown := options.keys() - {option.name for option in context.command.params}:
            raise InputError(f"{path.name} has an unknown setting, {min(unknown)}.")
        # What may be replaced, and where, is never up to a file.
        unsafe = ("overwrite", "output", "table", "corrections", "save_maps", "scheduler")
        context.default_map = {name: v for name, v in options.items() if name not in unsafe}
    return path


def _file_option(*flags: str, help: str, **more: Any) -> Any:
    return typer.Option(*flags, help=help, show_default=False, **more)


Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="IN...", help="Image files, or folders of DICOM files or sections."),
]
Output = Annotated[
    Path,
    _file_option(
        "-o",
        "--output",
        help="A .nii.gz, .nii, .nrrd, .tif or .ome.zarr file, or a folder for one or more results.",
    ),
]
ModelOutput = Annotated[Path, _file_option("-o", "--output", help="The .json file to save.")]
Overwrite = Annotated[bool, _file_option("--overwrite", help="Replace outputs that exist.")]
Format = Annotated[
    str | None,
    _file_option(
        "--format", help="The results' suffix in an output folder; by default the input's."
    ),
]
Series = Annotated[str | None, _file_option(help="Which image to read, where there are several.")]
Settings = Annotated[
    Path | None,
    _file_option(
        help="Settings saved from a dock; options given here win.",
        is_eager=True,
        callback=_use_settings,
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this dask.distributed cluster."),
]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads; by default one a core.")]

Mask = Annotated[
    str,
    typer.Option(
        metavar="auto|none|FILE",
        help="auto is the specimen without padding or air; none is every voxel; a file's "
        "non-zero voxels are inside.",
    ),
]
Model = Annotated[Path | None, typer.Option(help="Use this saved model instead of learning one.")]
KeepDtype = Annotated[
    bool, typer.Option("--keep-dtype", help="Round to the input's type instead of saving floats.")
]
AsLabels = Annotated[bool, typer.Option("--labels", help="Save level numbers, not grey values.")]
Boundaries = Annotated[
    str, typer.Option(metavar="V,V,...", help="Cut at these intensities.", show_default=False)
]
BoundaryLabels = Annotated[
    str,
    typer.Option(
        metavar="N,N,...",
        help="The label of each interval between --boundaries; by default 1,2,3...",
        show_default=False,
    ),
]
Table = Annotated[
    Path | None, _file_option(help="Save each label's voxels, mL, mean and s.d. as CSV.")
]
Refine = Annotated[
    bool, typer.Option("--refine", help="Remove the bias field and apply a spatial prior.")
]
Also = Annotated[
    list[Path] | None,
    typer.Option(help="A further co-registered contrast for --refine; may be repeated."),
]
Axis = Annotated[int, typer.Option(min=0, max=2, help="Sections lie along z (0), y (1) or x (2).")]
ReferenceSection = Annotated[
    int | None, typer.Option(help="The section, counted from 0, that stays unchanged.")
]
Exclude = Annotated[
    str, typer.Option(metavar="N,N,...", help="Sections to leave alone.", show_default=False)
]
Maps = Annotated[Path | None, typer.Option(help="Apply these saved maps instead of fitting.")]
SaveMaps = Annotated[Path | None, _file_option(help="Save the maps as JSON.")]
Corrections = Annotated[Path | None, _file_option(help="Save gains, offsets and flags as CSV.")]
Reference = Annotated[Path, typer.Option(help="The image whose intensities are to be matched.")]

Bins = Annotated[int, _option(p.BINS)]
Spread = Annotated[str, _option(p.SPREAD)]
Strength = Annotated[float, _option(p.STRENGTH)]
Trim = Annotated[float, _option(p.TRIM)]
Curve = Annotated[str, _option(p.CURVE)]
Levels = Annotated[int, _option(p.LEVELS)]
QuantiseMethod = Annotated[str, _option(p.QUANTISE_METHOD)]
Classes = Annotated[int, _option(p.CLASSES, "-k", "--classes")]
ClusterMethod = Annotated[str, _option(p.CLUSTER_METHOD)]
Smoothing = Annotated[float, _option(p.SMOOTHING)]
Bias = Annotated[str, _option(p.BIAS)]
AlignMethod = Annotated[str, _option(p.ALIGN_METHOD)]
SlowChange = Annotated[str, _option(p.SLOW_CHANGE)]
Degree = Annotated[int, _option(p.MAP_DEGREE)]
Measure = Annotated[str, _option(p.MATCH_MEASURE)]
