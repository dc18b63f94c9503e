"""What needs a process of its own: signals, start-up, and the demo without a display."""

import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_hetero import core, io
from napari_hetero.cli import demo, viewer
from tests.cli.helpers import save, scan, start, voxels, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and X11")

# Reading b.ome.zarr slows down, and says so, once its result is being written.
SLOW_SAVING = """
import pathlib, time
from napari_hetero.io.loading import OnDemand
fetch = OnDemand.__getitem__
def slow(self, key):
    if any(pathlib.Path("out").glob(".saving-*/b.*")):
        pathlib.Path("saving").touch()
        time.sleep(1)
    return fetch(self, key)
OnDemand.__getitem__ = slow
"""


@on_linux
@pytest.mark.parametrize(
    ("number", "suffix"), [(signal.SIGINT, "nii.gz"), (signal.SIGTERM, "ome.zarr")]
)
def test_a_signal_leaves_nothing_half_written_and_a_rerun_finishes(run, number, suffix):
    save("b.ome.zarr", scan(1))
    line = f"enhance in.nii.gz b.ome.zarr -o out --format {suffix}"
    with start(*line.split(), before=SLOW_SAVING) as process:
        wait_until(lambda: Path("saving").exists() or process.poll() is not None)
        process.send_signal(number)
        said = process.communicate()[1]
    assert (process.returncode, said) == (130, "Stopped. Nothing is left half-written.\n")
    assert {path.name for path in Path("out").iterdir()} == {f"in.{suffix}", ".napari-hetero"}
    assert not list(Path().rglob(".saving*"))
    assert "1 skipped, 1 done" in run(line).err


@pytest.mark.parametrize("line", ["--help", "cluster --help", "--version"])
def test_help_imports_nothing_heavy(line):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    with start(*line.split(), before=listing) as process:
        out, modules = process.communicate()
    assert process.returncode == 0 and "napari-hetero" in out
    assert not {"numpy", "numba", "napari", "dask", "qtpy", "rich"} & set(modules.split())


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


@on_linux
def test_the_demo_without_a_display_saves_results_that_the_commands_give(run, refused, no_display):
    Path("napari-hetero-demo").mkdir()
    said = run("demo").err
    assert "no display" in said and "napari-hetero-demo-2" in said
    folder = Path("napari-hetero-demo-2")
    run("cluster -k 3 -o labels.nii", folder / "brain_mr.nii.gz")
    assert np.array_equal(voxels("labels.nii"), voxels(folder / "brain_mr_labels.nii.gz"))
    assert io.load_model(folder / "head_ct_model.json").lowest < -500
    stacks = [voxels(folder / name) for name in ("sections.tif", "sections_aligned.tif")]
    assert np.array_equal(stacks[1], core.align_sections(stacks[0]).apply(stacks[0]))
    with Image.open(folder / "summary.png") as picture:
        assert np.asarray(picture).std() > 30
    assert "already exists" in run("demo -o", folder, status=1).err
    refused("in.nii.gz", "no display")


@on_linux
def test_a_dead_display_counts_as_none(run, refused, no_display, monkeypatch, closed_port):
    monkeypatch.setenv("DISPLAY", f"127.0.0.1:{closed_port - 6000}")
    folders = []
    monkeypatch.setattr(demo, "_save_all", lambda folder, _: folders.append(str(folder)))
    assert "No window can open" in run("demo").err
    run("demo -o chosen")
    assert folders == ["napari-hetero-demo", "chosen"]
    refused("", "The viewer cannot open")


def test_files_or_nothing_open_the_viewer(run, monkeypatch):
    opened = []
    for module in (viewer, demo):
        monkeypatch.setattr(module, "why_no_window", lambda: None)
        monkeypatch.setattr(module, "open_viewer", lambda *a, demo: opened.append((*a, demo)))
    Path("study").mkdir()
    for line in ("", "in.nii.gz study", "study --series 2", "demo"):
        run(line)
    assert opened == [
        ([], None, False),
        ([Path("in.nii.gz"), Path("study")], None, False),
        ([Path("study")], "2", False),
        ([], None, True),
    ]
