"""Bad input gets one sentence, and nothing is written or replaced."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest

from napari_hetero import io
from tests.cli.helpers import save, scan, snapshot

COMMANDS = ["enhance", "quantise", "cluster", "align", "match --reference in.nii.gz"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("enhance absent.nii -o out.nii", "no file or folder"),
        ("enhance in.nii.gz -o out.png", "must end in"),
        ("enhance in.nii.gz -o absent/out.nii", "no folder"),
        ("enhance in.nii.gz -o in.nii.gz/out", "Cannot make the folder"),
        ("enhance in.nii.gz -o out.nii --format tif", "for an output folder"),
        ("enhance in.nii.gz -o out --format png", "--format must be"),
        ("enhance in.nii.gz b.nii -o out.nii", "need an output folder"),
        ("enhance in.nii.gz -o out.nii --strength 2", "from 0 to 1"),
        ("enhance in.nii.gz -o out.nii --strength nan", "from 0 to 1"),
        ("enhance in.nii.gz -o out --mask absent.nii", "no file or folder"),
        ("enhance in.nii.gz -o out --model in.nii.gz", "not JSON"),
        ("enhance in.nii.gz -o out.nii --settings absent.json", "Cannot read"),
        (f"enhance in.nii.gz -o {'x' * 300}.nii", "too long"),
        (f"enhance {'x' * 300}.nii -o out.nii", "x" * 30),
        (f"enhance in.nii.gz -o {'x' * 300}", "too long"),
        ("learn in.nii.gz -o model.nii.gz", "must end in .json"),
        ("quantise in.nii.gz -o out.nii --levels 1", "from 2 to 256"),
        ("quantise in.nii.gz -o out.nii --method isd", "one of hcq"),
        ("cluster in.nii.gz -o out --boundaries 5;6", "commas"),
        ("cluster in.nii.gz -o out --boundaries 6,5", "rising order"),
        ("cluster in.nii.gz -o out --boundaries 5 --boundary-labels 1,3", "every number"),
        ("cluster in.nii.gz -o out --boundaries 5 --boundary-labels 1", "need 2 labels"),
        ("cluster in.nii.gz -o out.nii --also in.nii.gz", "add --refine"),
        ("cluster in.nii.gz -o out.nii --table out.nii", "Two outputs"),
        ("cluster in.nii.gz -o out.nii --table absent/t.csv", "no folder"),
        ("align in.nii.gz -o out.nii --reference 12", "from 0 to 11"),
        ("align in.nii.gz -o out --exclude 2-4", "commas"),
        ("match in.nii.gz -o out --reference absent", "no file or folder"),
        ("absent.nii", "no file or folder"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_options(refused, line, cause):
    refused(line, cause)


@pytest.mark.parametrize("line", ["enhnce in.nii.gz", "enhance in.nii.gz", "cluster -k x"])
def test_bad_usage_has_its_own_status(run, line):
    assert "Usage:" in run(line, status=2).err


def test_images_that_do_not_suit_the_command(run, refused):
    save("flat.nii", np.full((4, 9, 9), 7, np.int16))
    save("small.nii", scan(shape=(1, 20, 20)), anatomical=False)
    save("series.nii", np.stack([scan(), scan()]))
    save("empty.nii", 0 * scan())
    save("scaled.nii", scan() / 1000)
    np.save("other.npy", np.ones((5, 6, 7)))
    run("learn in.nii.gz -o model.json")
    refused("cluster flat.nii -o out.nii --table t.csv", "constant")
    refused("align small.nii -o out.nii", "two sections")
    refused("align series.nii -o out.nii", "fourth axis")
    refused("cluster series.nii -o out.nii --refine", "time point")
    refused("enhance in.nii.gz -o out.nii --mask empty.nii", "mask is empty")
    refused("enhance in.nii.gz -o out.nii --mask other.npy", "not on the grid")
    refused("enhance in.nii.gz -o out.nii --mask series.nii", "shape")
    refused("enhance scaled.nii -o out.nii --model model.json", "another intensity scale")
    refused("align in.nii.gz -o out.nii --maps model.json", "its kind is")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_that_is_cut_short(refused, command):
    Path("cut.nii.gz").write_bytes(Path("in.nii.gz").read_bytes()[:5000])
    refused(f"{command} cut.nii.gz -o out.nii", "cut.nii.gz")


@pytest.mark.parametrize("target", ["out.nii.gz", "out.tif", "out.ome.zarr"])
def test_damage_that_shows_only_while_saving(refused, monkeypatch, target):
    source, write = save("lazy.ome.zarr", scan()), io.write
    chunk = next(path for path in (source / "0" / "c").rglob("*") if path.is_file())
    whole, date = chunk.read_bytes(), chunk.stat().st_mtime_ns

    def damage_first(*arguments, **options):
        chunk.write_bytes(bytes(len(whole)))
        os.utime(chunk, ns=(date, date))
        write(*arguments, **options)

    monkeypatch.setattr(io, "write", damage_first)
    refused(f"cluster lazy.ome.zarr -o {target} --table t.csv", "lazy.ome.zarr: it is damaged")
    for command in COMMANDS:
        refused(f"{command} lazy.ome.zarr -o {target}", "lazy.ome.zarr: it is damaged")


def test_no_image_is_left_if_its_table_cannot_be_saved(refused, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(io, "save_label_table", full)
    refused("cluster in.nii.gz -o out.nii --table t.csv", "No space left")


@pytest.mark.parametrize(
    "line",
    [
        "enhance in.nii.gz -o in.nii.gz",
        "enhance in.nii.gz -o link.nii.gz",
        "enhance link.nii.gz -o in.nii.gz",
        "enhance in.nii.gz -o b.nii --mask b.nii",
        "match in.nii.gz -o b.nii --reference b.nii",
        "cluster in.nii.gz -o b.nii --refine --also b.nii",
        "cluster in.nii.gz -o out.nii --table in.nii.gz",
        "cluster in.nii.gz b.nii -o . --format tif --table b.nii",
        "cluster in.nii.gz -o out.nii --model model.json --table model.json",
        "align in.nii.gz -o out.nii --save-maps in.nii.gz",
        "enhance c.ome.zarr -o c.ome.zarr",
        "enhance c.ome.zarr/0 -o c.ome.zarr",
        "enhance c.ome.zarr -o c.ome.zarr/out.nii",
        "enhance c.ome.zarr b.nii -o c.ome.zarr/results",
        "learn c.ome.zarr -o c.ome.zarr/zarr.json",
    ],
)
def test_an_input_is_never_replaced(run, refused, line):
    Path("link.nii.gz").symlink_to("in.nii.gz")
    save("b.nii", scan(1))
    save("c.ome.zarr", scan(2))
    run("learn in.nii.gz -o model.json")
    refused(f"{line} --overwrite", "input")


def test_a_batch_into_the_inputs_folder_replaces_none_of_them(run):
    save("b.nii", scan(1))
    before = snapshot()
    assert run("enhance in.nii.gz b.nii -o . --overwrite", status=1).out.count("is an input") == 2
    assert snapshot() == before


@pytest.mark.parametrize(
    ("line", "taken"),
    [
        ("learn in.nii.gz -o m.json", "m.json"),
        ("enhance in.nii.gz -o out.nii", "out.nii"),
        ("cluster in.nii.gz -o out.nii --table t.csv", "t.csv"),
        ("cluster in.nii.gz -o . --format tif --table t.csv", "t.csv"),
        ("align in.nii.gz -o out.nii --corrections t.csv", "t.csv"),
    ],
)
def test_an_existing_output_is_refused_before_any_reading(run, refused, monkeypatch, line, taken):
    Path(taken).write_text("precious")
    with monkeypatch.context() as patch:
        patch.setattr(io, "read", lambda *_, **__: pytest.fail("the input was read"))
        refused(line, "--overwrite")
    run(f"{line} --overwrite")
    assert Path(taken).read_bytes() != b"precious"
