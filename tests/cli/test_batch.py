import os
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_hetero import core
from napari_hetero.cli import jobs
from napari_hetero.cli.naming import result_names
from tests.cli.helpers import rows, save, scan, snapshot, voxels

LINE = "cluster in.nii.gz b.nrrd c.ome.zarr -o out -k 3"
NAMES = ["in.nii.gz", "b.nrrd", "c.ome.zarr"]


@pytest.fixture(autouse=True)
def cohort(folder):
    save("b.nrrd", scan(1))
    save("c.ome.zarr", scan(2))


def statuses(said):
    words = said.out.split()
    return [word for word in words if word in ("done", "skipped", "failed")]


def test_each_input_gets_its_own_result_and_one_table_covers_all(run):
    assert statuses(run(f"{LINE} --table out/all.csv")) == ["done"] * 3
    table = rows("out/all.csv")
    for seed, name in enumerate(NAMES):
        expected = core.cluster(core.learn(scan(seed)), 3).apply(scan(seed))
        assert_array_equal(voxels(f"out/{name}"), expected)
        counts = [int(row["voxels"]) for row in table if row["file"] == name]
        assert counts == np.bincount(expected.ravel())[1:].tolist()


def test_a_bad_file_stops_nothing_and_a_rerun_does_only_that(run):
    good = Path("b.nrrd").read_bytes()
    Path("b.nrrd").write_bytes(good[:900])
    assert statuses(run(f"{LINE} --table t.csv", status=1)) == ["done", "failed", "done"]
    assert {row["file"] for row in rows("t.csv")} == {"in.nii.gz", "c.ome.zarr"}
    before = snapshot("out")
    Path("b.nrrd").write_bytes(good)
    assert statuses(run(f"{LINE} --table t.csv")) == ["skipped", "done", "skipped"]
    assert all(snapshot("out")[p] == was for p, was in before.items() if "table" not in p.name)
    run("cluster in.nii.gz b.nrrd c.ome.zarr -o fresh -k 3 --table fresh.csv")
    assert rows("t.csv") == rows("fresh.csv")


def test_a_fault_of_the_program_stops_nothing_either(run, monkeypatch):
    cluster = jobs.cluster
    monkeypatch.setattr(jobs, "cluster", lambda v, o: 1 / 0 if v.name == "b" else cluster(v, o))
    said = run(LINE, status=1)
    assert statuses(said) == ["done", "failed", "done"] and "ZeroDivisionError" in said.out


def test_a_result_of_other_settings_or_input_is_neither_trusted_nor_replaced(run):
    run(LINE)
    before = snapshot()
    assert statuses(run(f"{LINE} -k 4", status=1)) == ["failed"] * 3
    assert statuses(run(f"{LINE} --threads 1")) == ["skipped"] * 3
    assert snapshot() == before
    os.utime(next(p for p in Path("c.ome.zarr/0/c").rglob("*") if p.is_file()), (1, 1))
    assert statuses(run(LINE, status=1)) == ["skipped", "skipped", "failed"]
    assert statuses(run(f"{LINE} -k 4 --overwrite")) == ["done"] * 3
    assert voxels("out/b.nrrd").max() == 4


def test_a_changed_model_counts_as_other_settings(run):
    run("learn in.nii.gz -o m.json")
    run(f"{LINE} --model m.json")
    assert statuses(run(f"{LINE} --model", Path("m.json").absolute())) == ["skipped"] * 3
    run("learn b.nrrd -o m.json --overwrite")
    assert statuses(run(f"{LINE} --model m.json", status=1)) == ["failed"] * 3


def test_a_stranger_with_a_results_name_is_not_taken_for_finished(run):
    Path("out").mkdir()
    Path("out/b.nrrd").write_text("precious")
    assert statuses(run(LINE, status=1)) == ["done", "failed", "done"]
    assert Path("out/b.nrrd").read_text() == "precious"


def test_a_table_asked_for_later_leaves_the_images_alone(run, refused):
    run(LINE)
    before = snapshot("out")[Path("out/b.nrrd")]
    run(f"{LINE} --table t.csv")
    assert len(rows("t.csv")) == 9 and snapshot("out")[Path("out/b.nrrd")] == before
    Path("t.csv").write_text("edited")
    refused(f"{LINE} --table t.csv", "already exists")


def test_each_stack_gets_its_corrections_and_a_rerun_makes_what_is_missing(run):
    line = "align in.nii.gz b.nrrd -o out --corrections out/gains.csv --save-maps maps.json"
    run(line)
    assert len(rows("out/in_gains.csv")) == 12 and Path("b_maps.json").exists()
    Path("out/b.nrrd").unlink()
    Path("in_maps.json").unlink()
    assert statuses(run(line)) == ["done", "done"]
    assert statuses(run(line)) == ["skipped", "skipped"]
    assert Path("out/b.nrrd").exists() and Path("in_maps.json").exists()


def test_inputs_of_one_name_are_kept_apart(run):
    save("p1/scan/ct.nii", scan(3))
    save("p2/scan/ct.nii", scan(4))
    run("enhance p1/scan/ct.nii p2/scan/ct.nii p1/scan/../scan/ct.nii -o out --format nrrd")
    assert sorted(p.name for p in Path("out").glob("*.nrrd")) == [
        "p1-scan-ct.nrrd",
        "p2-scan-ct.nrrd",
    ]
    expected = core.contrast(core.learn(scan(4))).apply(scan(4))
    assert_array_equal(voxels("out/p2-scan-ct.nrrd"), expected)


def test_names_never_clash_even_where_case_is_folded():
    rng = np.random.default_rng(0)
    pool = [
        f"{d}/{n}{s}"
        for d in ("a", "A", "a/b", "..")
        for n in ("x", "X", "a-x")
        for s in (".nii", ".mha")
    ]
    for _ in range(50):
        chosen = [Path(name) for name in rng.choice(pool, 8, replace=False)]
        names = result_names(chosen, rng.choice([None, "tif"]))
        assert len({name.casefold() for name in names}) == 8
        assert not any(name.startswith(".") or "/" in name for name in names)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these names")
@pytest.mark.parametrize("terminal", [False, True])
def test_names_stay_text(run, monkeypatch, terminal):
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: terminal, raising=False)
    monkeypatch.setenv("COLUMNS", "400")
    names = ["[bold]:smile:{0} é.nii", "=cmd|a.nii", "bell\a\x1b]0;x\nline.nii"]
    said = run("cluster -o out --table t.csv", *(save(n, scan()) for n in names), "[/x]", status=1)
    assert names[0] in said.out and "[/x]" in said.out and r"bell\x07\x1b]0;x\nline" in said.out
    assert "\a" not in said.out + said.err and "\x1b]" not in said.out + said.err
    assert {row["file"] for row in rows("t.csv")} == {names[0], f"'{names[1]}", names[2]}
    assert "\x1b]" not in run("enhance -o out.nii", "\x1b]0;absent", status=1).err
    assert "\x1b]" not in run("enhance in.nii.gz -o out.nii", "--\x1b]0;x", status=2).err
