"""`--scheduler`, against real clusters on loopback whose workers run in another folder."""

import os
import signal
from contextlib import chdir, contextmanager
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_hetero import core, io
from napari_hetero.cli import scheduler
from napari_hetero.core import blocks
from tests.cli.helpers import flickering, rows, save, scan, snapshot, voxels

distributed = pytest.importorskip("distributed")

LARGE = (40, 512, 512)


@contextmanager
def local_cluster(workers):
    with distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("workers")), local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def remote(cluster):
    return f"--scheduler {cluster.scheduler_address}"


def finished(cluster, name):
    """How many tasks whose name holds `name` have run."""
    prefixes = cluster.scheduler.task_prefixes.items()
    return sum(prefix.state_counts["memory"] for key, prefix in prefixes if name in key)


@pytest.mark.parametrize("command", ["enhance", "align", "cluster --mask mask.nii"])
def test_a_lazy_image_is_spread_block_by_block(run, cluster, remote, command):
    save("lazy.ome.zarr", flickering())
    save("mask.nii", (scan() > 200).astype(np.uint8))
    before = finished(cluster, "Saving")
    run(f"{command} lazy.ome.zarr -o there.ome.zarr {remote}")
    assert finished(cluster, "Saving") > before
    run(f"{command} lazy.ome.zarr -o here.nii")
    assert_array_equal(voxels("there.ome.zarr"), voxels("here.nii"))


def test_a_cohort_is_spread_file_by_file(run, cluster, remote):
    names = [str(save(f"{seed}.nrrd", scan(seed))) for seed in range(6)]
    save("mask.nii", (scan() > 200).astype(np.uint8))
    Path("bad.nii").write_text("not an image")
    line = "cluster bad.nii --mask mask.nii --format nii"
    before = finished(cluster, "run_if_small")
    there = run(f"{line} -o there --table there.csv {remote}", *names, status=1)
    assert finished(cluster, "run_if_small") == before + 6
    assert there.out == run(f"{line} -o here --table here.csv", *names, status=1).out
    assert rows("there.csv") == rows("here.csv")
    assert_array_equal(voxels("there/5.nii"), voxels("here/5.nii"))


def test_a_model_is_learned_on_the_cluster(run, remote, monkeypatch):
    monkeypatch.setattr("napari_hetero.cli.cohort.KEPT_BYTES", 0)
    run(f"learn in.nii.gz -o model.json --bins 50 {remote}", save("b.ome.zarr", scan(1)))
    expected = core.learn([scan(), scan(1)], bins=50)
    assert_array_equal(io.load_model("model.json").isd, expected.isd)


def test_damage_that_a_worker_finds_is_one_sentence(refused, remote):
    source = save("lazy.ome.zarr", scan())
    next(path for path in (source / "0" / "c").rglob("*") if path.is_file()).write_bytes(b"junk")
    refused(f"enhance lazy.ome.zarr -o out.ome.zarr {remote}", "it is damaged")


def test_a_worker_is_killed_while_saving(run, cluster, remote, monkeypatch):
    image = np.tile(scan(shape=(4, *LARGE[1:])), (LARGE[0] // 4, 1, 1))
    save("large.ome.zarr", image)
    monkeypatch.setattr(blocks, "LAZY_BLOCK_BYTES", 2**20)
    killed = []

    def kill_once(stage, done, total):
        if stage == "Saving" and done == 1 and not killed:
            busiest = max(cluster.scheduler.workers.values(), key=lambda w: len(w.processing))
            killed.append((busiest.address, total))
            os.kill(cluster.workers[busiest.name].pid, signal.SIGKILL)

    monkeypatch.setattr("napari_hetero.core.remote.report", kill_once)
    run(f"enhance large.ome.zarr -o out.ome.zarr {remote}")
    [(address, total)] = killed
    assert total > 2 and address not in cluster.scheduler.workers
    assert_array_equal(voxels("out.ome.zarr"), core.contrast(core.learn(image)).apply(image))
    assert not [path for path in Path("out.ome.zarr").rglob("*") if "partial" in path.name]


def test_ctrl_c_waits_for_the_workers_before_clearing_up(run, cluster, remote, monkeypatch):
    save("large.ome.zarr", np.tile(scan(shape=(4, *LARGE[1:])), (LARGE[0] // 4, 1, 1)))
    monkeypatch.setattr(blocks, "LAZY_BLOCK_BYTES", 2**20)

    def interrupt(stage, done, _):
        if (stage, done) == ("Saving", 1):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("napari_hetero.core.remote.report", interrupt)
    before = snapshot()
    run(f"enhance large.ome.zarr -o out.ome.zarr {remote}", status=130)
    assert not any(worker.processing for worker in cluster.scheduler.workers.values())
    assert snapshot() == before


def test_a_task_carries_only_its_part_of_a_mask_in_memory(cluster, monkeypatch):
    image, mask = da.ones((64, 128, 128), chunks=(4, -1, -1)), np.ones((64, 128, 128), bool)
    monkeypatch.setattr(blocks, "LAZY_BLOCK_BYTES", 1)
    # Dask warns of a graph above this size, and warnings are errors.
    limit = {"distributed.admin.large-graph-warning-threshold": mask.nbytes // 4}
    with distributed.Client(cluster), dask.config.set(limit):
        labels = core.LabelMap([0.5], [1, 2])
        assert core.take_census(image, labels, mask=mask).voxels[2] == mask.size
        assert core.take_census(labels.apply(image, mask=mask), labels).voxels[2] == mask.size


def test_files_that_a_worker_cannot_see(refused, remote, monkeypatch):
    monkeypatch.setattr(scheduler, "_missing", lambda paths: [p for p in paths if ".nii" in p])
    refused(f"enhance in.nii.gz -o out.nii {remote}", "shared disk")
    monkeypatch.setattr(scheduler, "_missing", lambda paths: [p for p in paths if ".nii" not in p])
    refused(f"enhance in.nii.gz -o out.ome.zarr {remote}", "shared disk")


def test_a_scheduler_that_does_not_answer(refused, closed_port, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.5)
    refused(f"enhance in.nii.gz -o out --scheduler 127.0.0.1:{closed_port}", "No dask scheduler")


def test_a_cluster_without_workers(refused, monkeypatch):
    monkeypatch.setattr(scheduler, "WORKER_SECONDS", 0.2)
    with local_cluster(0) as empty:
        refused(f"enhance in.nii.gz -o out --scheduler {empty.scheduler_address}", "no workers")
