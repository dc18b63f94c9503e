"""Settings give the same voxels as a file, as a command line and as a script."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_hetero import core, io
from tests.cli.helpers import flickering, save, scan, voxels

CASES = [
    ("enhance", {}),
    ("enhance", {"strength": 0.3, "trim": 0.0, "bins": 40, "spread": "mad", "mask": "none"}),
    ("enhance", {"curve": "bone", "keep_dtype": True, "model": "model.json"}),
    ("quantise", {"levels": 6, "method": "optimal", "keep_dtype": True, "labels": False}),
    ("quantise", {"labels": True, "mask": "my mask.nii"}),
    ("quantise", {"boundaries": "-3.5,400", "method": "optimal"}),
    ("cluster", {"k": 3, "method": "kmeans", "boundaries": "", "boundary_labels": ""}),
    ("cluster", {"boundaries": "400, 0700.25", "boundary_labels": "1,2,1"}),
    ("cluster", {"k": 3, "refine": True, "smoothing": 2.0, "bias": "on", "also": ["t2.nii"]}),
    ("align", {"slow_change": "remove", "degree": 2, "reference": 0, "exclude": "3,04"}),
    ("align", {"axis": 2, "method": "chain", "measure": "squared", "mask": "none"}),
    ("align", {"maps": "maps.json"}),
    ("match", {"reference": "t2.nii", "degree": 2, "mask": "none"}),
    ("match", {"reference": "t2.nii", "reference_series": "1", "mask": "my mask.nii"}),
]


def three_ways(run, settings, inputs, suffix, timed=False):
    io.save_settings("settings.json", settings)
    run(f"{settings.command} --settings settings.json -o file{suffix} --", *inputs)
    run(settings.as_command(inputs, f"line{suffix}").removeprefix("napari-hetero "))
    exec(settings.as_python(inputs, f"script{suffix}", timed=timed), {})
    return [f"{way}{suffix}" for way in ("file", "line", "script")]


def assert_same_voxels(paths):
    first, *others = map(voxels, paths)
    for other in others:
        assert_array_equal(other, first, strict=True)


@pytest.mark.parametrize(("command", "options"), CASES, ids=str)
def test_three_ways_agree(run, command, options):
    name = "-it's a $scan.nii"
    image = voxels(save(name, flickering().astype(np.int16) * 5))
    save("t2.nii", 1000 - scan(1))
    save("my mask.nii", (scan(2) > 200).astype(np.uint8))
    io.save_model("model.json", core.learn(scan(3)))
    io.save_section_maps("maps.json", core.align_sections(flickering(4)))
    paths = three_ways(run, io.Settings(command=command, options=options), [name], ".nii")
    assert_same_voxels(paths)
    assert not np.array_equal(voxels(paths[0]), image)


@pytest.mark.parametrize("command", ["cluster", "enhance", "match"])
@pytest.mark.parametrize("kind", ["narrow series", "colour", "padded"])
def test_three_ways_agree_on_odd_images(run, kind, command):
    name = "odd.tif"
    if kind == "narrow series":
        save(name, np.stack([scan(1), scan(2) + 9])[..., 16:19])
    elif kind == "colour":
        save(name, np.stack([flickering(seed) for seed in range(3)], -1), rgb=True)
    else:
        name = "odd"
        for number, section in enumerate(flickering()):
            save(f"odd/{number}.tif", section[: 40 - number], anatomical=False)
    options = {"reference": name if kind == "colour" else "in.nii.gz"} if command == "match" else {}
    settings = io.Settings(command=command, options=options)
    assert_same_voxels(three_ways(run, settings, [name], ".tif", timed=kind == "narrow series"))


@pytest.mark.parametrize("options", [{}, {"bins": 30, "spread": "iqr", "mask": "none"}])
def test_three_ways_learn_the_same_model(run, options):
    save("b.nii", scan(1) + 50)
    settings = io.Settings(command="learn", options=options)
    paths = three_ways(run, settings, ["in.nii.gz", "b.nii"], ".json")
    assert len({Path(path).read_text() for path in paths}) == 1


def test_the_command_line_wins_over_the_file(run):
    options = {"k": 5, "method": "kmeans", "refine": True}
    io.save_settings("s.json", io.Settings(command="cluster", options=options))
    run("cluster in.nii.gz -k 3 --no-refine --settings s.json -o out.nii")
    assert_array_equal(
        voxels("out.nii"), core.cluster(core.learn(scan()), 3, "kmeans").apply(scan())
    )


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("enhance", {}, "for enhance, not for cluster"),
        ("cluster", {"levels": 3}, "unknown setting, levels"),
        ("cluster", {"k": 1000}, "from 2 to 64"),
        ("cluster", {"overwrite": True}, "only the command line"),
        ("cluster", {"inputs": ["in.nii.gz"]}, "only the command line"),
    ],
    ids=str,
)
def test_bad_settings(refused, command, options, cause):
    io.save_settings("s.json", io.Settings(command=command, options=options))
    refused("cluster in.nii.gz --settings s.json -o out.nii", cause)


@pytest.mark.parametrize("options", [{"k": 3.5}, {"k": ["3"]}, {"model": 3}, {"also": "a.nii"}])
def test_a_setting_of_the_wrong_type_is_named(run, options):
    io.save_settings("s.json", io.Settings(command="cluster", options=options))
    said = run("cluster in.nii.gz --settings s.json -o out.nii", status=2).err
    assert f"-{next(iter(options))}'" in said


def test_text_in_settings_never_becomes_code():
    settings = io.Settings(command="align", options={"exclude": "1], print('x'), ["})
    assert shlex.split(settings.as_command(["a"], "b"))[-1] == "--exclude=1], print('x'), ["
    with pytest.raises(core.InputError, match="commas"):
        settings.as_python(["a"], "b")
