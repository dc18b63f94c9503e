"""`demo`: the samples with results, in a window or else in a folder."""

import itertools
import os
from pathlib import Path

from .. import core, io
from ..core.arrays import Array
from ..io.label_table import measure_labels
from .outputs import make_folder
from .running import interruptible
from .summary_picture import SummaryPicture
from .terminal import progress_bar, say
from .viewer import open_viewer, why_no_window

DEFAULT_FOLDER = "napari-hetero-demo"
_CLASSES = {"head_ct": 6, "brain_mr": 3}
_SCAN_FILES = (".nii.gz", "_enhanced.nii.gz", "_labels.nii.gz", "_labels.csv", "_model.json")
_FILES = (
    *(key + ending for key in _CLASSES for ending in _SCAN_FILES),
    *("sections.tif", "sections_aligned.tif", "summary.png"),
)


def run_demo(folder: Path | None, overwrite: bool) -> None:
    reason = why_no_window()
    if folder is None and reason is None:
        open_viewer([], None, demo=True)
        return
    folder = folder or (Path(DEFAULT_FOLDER) if overwrite else _unused_folder())
    if reason:
        say(f"No window can open, as {reason}. The results go to {folder}.")
    with interruptible():
        _save_all(folder, overwrite)
    say(f"Saved the results; start with {folder / 'summary.png'}.")


def _unused_folder() -> Path:
    numbered = (f"{DEFAULT_FOLDER}-{number}" for number in itertools.count(2))
    return Path(
        next(itertools.filterfalse(os.path.lexists, itertools.chain([DEFAULT_FOLDER], numbered)))
    )


def _save_all(folder: Path, overwrite: bool) -> None:
    make_folder(folder)
    for name in _FILES:
        io.check_target(folder / name, overwrite=overwrite)
    picture = SummaryPicture(rows=len(_CLASSES) + 1)
    with progress_bar("Demo"):
        for key, classes in _CLASSES.items():
            _save_scan(key, classes, folder, picture)
        _save_sections(folder, picture)
    with io.atomic.replacing(folder / "summary.png", overwrite=True) as temporary:
        picture.save(temporary)


def _save_scan(key: str, classes: int, folder: Path, picture: SummaryPicture) -> None:
    volume = io.sample(key).image
    image = volume.data
    mask = core.find_foreground(image)
    model = core.learn(image, mask)
    curve, label_map = core.contrast(model), core.cluster(model, classes)
    enhanced, labels = curve.apply(image), label_map.apply(image, mask)
    tables = measure_labels(volume, image, labels, mask)

    paths = [folder / (key + ending) for ending in _SCAN_FILES]
    io.write(paths[0], volume, overwrite=True)
    io.write(paths[1], volume.with_data(enhanced), overwrite=True)
    io.write(paths[2], volume.with_data(labels, is_labels=True), overwrite=True)
    io.save_label_table(paths[3], {"": tables}, overwrite=True)
    io.save_model(paths[4], model, overwrite=True)

    def axial(array: Array) -> Array:
        return array[len(array) // 2, ::-1, ::-1]

    limits, size = (model.lowest, model.highest), volume.spacing[1:]
    picture.add_grey(volume.name, axial(image), limits, size)
    picture.add_grey("Enhanced", axial(enhanced), limits, size)
    picture.add_labels(f"ISDClstr, {classes} classes", axial(labels), size)
    picture.add_curve("Contrast curve", curve)


def _save_sections(folder: Path, picture: SummaryPicture) -> None:
    volume = io.sample("section_stack").image
    aligned = core.align_sections(volume.data).apply(volume.data)
    io.write(folder / "sections.tif", volume, overwrite=True)
    io.write(folder / "sections_aligned.tif", volume.with_data(aligned), overwrite=True)
    (depth, height, _), (dz, dy, dx) = volume.grid, volume.spacing
    picture.add_grey("One section", volume.data[depth // 2], (0, 255), (dy, dx))
    picture.add_grey("The stack from the side", volume.data[:, height // 2], (0, 255), (dz, dx))
    picture.add_grey("Aligned", aligned[:, height // 2], (0, 255), (dz, dx))
