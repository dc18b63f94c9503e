"""The options that commands share. Nothing heavy is imported, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core import parameters as p
from ..core.errors import InputError

_NOT_SETTINGS = {
    *("inputs", "output", "table", "corrections", "save_maps"),
    *("overwrite", "scheduler", "settings"),
}


def _option(parameter: p.Parameter[Any], *flags: str) -> Any:
    def check(value: Any) -> Any:
        return parameter.check(value)

    allowed = "|".join(map(str, parameter.choices or [f"{parameter.low:g}..{parameter.high:g}"]))
    return typer.Option(*flags, help=parameter.help, metavar=allowed, callback=check)


def _use_settings(context: typer.Context, path: Path | None) -> Path | None:
    if path is not None:
        from ..io import load_settings

        options = load_settings(path, str(context.command.name)).options
        if unknown := options.keys() - {option.name for option in context.command.params}:
            raise InputError(f"{path.name} has an unknown setting, {min(unknown)}.")
        # What is read, what may be replaced and where the work runs are never up to a file.
        if refused := options.keys() & _NOT_SETTINGS:
            raise InputError(f"{path.name} sets {min(refused)}, which only the command line may.")
        context.default_map = dict(options)
    return path


def _plain(metavar: str | None, help: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, show_default=False, **more)


Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="IN", help="Image files, or folders of DICOM files or sections.", readable=False
    ),
]
Output = Annotated[
    Path,
    _plain(
        "OUT",
        "A .nii.gz, .nii, .nrrd, .tif or .ome.zarr file, or a folder for one or more results.",
        *("-o", "--output"),
    ),
]
ModelOutput = Annotated[Path, _plain("MODEL.json", "The model to save.", "-o", "--output")]
DemoOutput = Annotated[
    Path | None,
    _plain("FOLDER", "Save the results here instead of showing them.", "-o", "--output"),
]
Overwrite = Annotated[bool, _plain(None, "Replace outputs that exist.", "--overwrite")]
Format = Annotated[
    str | None, _plain("SUFFIX", "Of the results in an output folder; by default each input's.")
]
Series = Annotated[str | None, _plain("N", "Which image to read, where there are several.")]
Settings = Annotated[
    Path | None,
    _plain(
        "FILE",
        "Settings saved from a dock; options given here win.",
        is_eager=True,
        callback=_use_settings,
    ),
]
Scheduler = Annotated[str | None, _plain("ADDRESS", "Run on this dask.distributed cluster.")]
Threads = Annotated[
    int | None, _plain("N", "Threads; by default one a core, or fewer for a lazy image.", min=1)
]

Mask = Annotated[
    str,
    typer.Option(
        metavar="auto|none|FILE",
        help="auto is the specimen without padding or air; none is every voxel; a file's "
        "non-zero voxels are inside.",
    ),
]
Model = Annotated[Path | None, _plain("FILE", "Use this saved model instead of learning one.")]
KeepDtype = Annotated[
    bool,
    _plain(
        None, "Round to the input's type instead of saving floats.", "--keep-dtype/--no-keep-dtype"
    ),
]
AsLabels = Annotated[
    bool, _plain(None, "Save level numbers, not grey values.", "--labels/--no-labels")
]
Boundaries = Annotated[str, _plain("V,V,...", "Cut at these intensities.")]
BoundaryLabels = Annotated[
    str, _plain("N,N,...", "The label of each interval between --boundaries; by default 1,2,3...")
]
Table = Annotated[
    Path | None, _plain("FILE", "Save each label's voxels, mL, mean and s.d. as CSV.")
]
Refine = Annotated[
    bool, _plain(None, "Remove the bias field and apply a spatial prior.", "--refine/--no-refine")
]
Also = Annotated[
    list[Path] | None,
    _plain("FILE", "A further co-registered contrast for --refine; may be repeated."),
]
ReferenceSection = Annotated[
    int | None, _plain("N", "The section, counted from 0, that stays unchanged.")
]
Exclude = Annotated[str, _plain("N,N,...", "Sections to leave alone.")]
Maps = Annotated[Path | None, _plain("FILE", "Apply these saved maps instead of fitting.")]
SaveMaps = Annotated[Path | None, _plain("FILE", "Save the maps as JSON.")]
Corrections = Annotated[Path | None, _plain("FILE", "Save gains, offsets and flags as CSV.")]
Reference = Annotated[Path, _plain("FILE", "The image whose intensities are to be matched.")]
ReferenceSeries = Annotated[
    str | None, _plain("N", "Which image of the reference, where it has several.")
]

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
Axis = Annotated[int, _option(p.SECTION_AXIS)]
Degree = Annotated[int, _option(p.MAP_DEGREE)]
Measure = Annotated[str, _option(p.MATCH_MEASURE)]
