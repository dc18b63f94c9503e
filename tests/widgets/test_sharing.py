"""A dock, its command, its script and its saved settings all give the same voxels."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from napari_hetero import core, io
from napari_hetero.cli import main
from napari_hetero.widgets.dialogs import TextsDialog
from tests.widgets.desk import voxels


def run(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert not stopped.value.code


def paint_a_mask(desk, dock):
    source = dock.source
    mask = core.foreground(source.data) & (np.arange(24) > 4)[:, None, None]
    placed = {name: getattr(source, name) for name in ("scale", "translate", "units")}
    dock.mask_choice.value = desk.viewer.add_labels(mask.astype(np.uint8), **placed)


def weaken(desk, dock):
    dock.strength.value = 0.37
    desk.learn.spread.value = "iqr"


def grey_quantiles(desk, dock):
    dock.method.value, dock.count.value = "quantile", 9
    dock.grey.click()


def move_a_boundary(desk, dock):
    labels = dock.labellings[0].labels
    dock.inspector.edited.emit(labels.move_cut(0, labels.cuts[0] - 100))


def refine(desk, dock):
    dock.smoothing.value = 2
    dock.refine.click()


def exclude(desk, dock):
    dock.exclude.click()


def match(desk, dock):
    source = dock.source
    dock.goal.value = desk.viewer.add_image(source.data * 2.0 + 30, units=source.units)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("contrast", weaken),
        ("contrast", paint_a_mask),
        ("quantise", grey_quantiles),
        ("quantise", move_a_boundary),
        ("cluster", move_a_boundary),
        ("cluster", refine),
        ("align", exclude),
        ("align", match),
    ],
)
def test_same_voxels_everywhere(desk, ct_file, monkeypatch, name, change):
    monkeypatch.chdir(ct_file.parent)
    desk.open(ct_file)
    dock = desk.start(getattr(desk, name))
    change(desk, dock)
    desk.settle()
    dock.more.save_settings(Path("settings.json"))
    desk.settle()
    sharing = dock.share()
    command = shlex.split(sharing.command_line)[1:]
    for make in (
        lambda: run(command),
        lambda: exec(sharing.script, {}),
        lambda: run([*command[:4], "--settings", "settings.json"]),
    ):
        make()
        np.testing.assert_array_equal(io.read("result.nii.gz").data, voxels(dock))
        Path("result.nii.gz").unlink()


def test_settings_load_back(desk, ct_file, tmp_path):
    desk.open(ct_file)
    dock = desk.start(desk.cluster)
    move_a_boundary(desk, dock)
    expected = voxels(dock)
    dock.more.save_settings(tmp_path / "settings.json")
    dock.count.value = 7
    desk.settle()
    dock.more.load_settings(tmp_path / "settings.json")
    desk.settle()
    assert dock.count.value == 4
    np.testing.assert_array_equal(voxels(dock), expected)


def test_the_command_is_shown(desk, ct_file):
    desk.open(ct_file)
    desk.learn.more.menu().actions()[0].trigger()
    assert desk.learn.findChild(TextsDialog).isVisible()
    assert desk.learn.share().command_line.startswith(f"napari-hetero learn {ct_file} -o")


def test_saving_never_replaces_an_input(desk, ct_file):
    before = ct_file.read_bytes()
    desk.open(ct_file)
    dock = desk.start(desk.contrast)
    desk.answer_dialogs_with(ct_file)
    desk.click(dock.save_button)
    assert "is an input" in dock.status.text()
    assert ct_file.read_bytes() == before
