from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_hetero import core, io
from tests.cli.helpers import save, scan, voxels


def assert_same(path, expected):
    model = io.load_model(path)
    assert_array_equal(model.edges, expected.edges)
    assert_array_equal(model.counts, expected.counts)
    assert_allclose(model.sigma, expected.sigma)
    assert (model.spread, model.auto_mask) == (expected.spread, expected.auto_mask)


def test_a_saved_model_serves_another_image(run):
    run("learn in.nii.gz -o model.json --spread iqr")
    model, other = core.learn(scan(), spread="iqr"), scan(1) + 20
    assert_same("model.json", model)
    run("enhance -o out.nii --model model.json", save("other.nii", other))
    assert_array_equal(voxels("out.nii"), core.contrast(model).apply(other))


@pytest.mark.parametrize("kept_bytes", [0, 2**29])
@pytest.mark.parametrize("mask", ["auto", "none", "mask.nii"])
@pytest.mark.parametrize("bins", [0, 37])
def test_several_inputs_share_their_bins(run, monkeypatch, bins, mask, kept_bytes):
    monkeypatch.setattr("napari_hetero.cli.cohort.KEPT_BYTES", kept_bytes)
    images = [scan(), scan(1) + 90, (scan(2) * 1.2).astype(np.int16)]
    inside = voxels(save("mask.nii", (images[0] > 200).astype(np.uint8)))
    paths = save("b.nrrd", images[1]), save("c.ome.zarr", images[2])
    run(f"learn in.nii.gz in.nii.gz -o model.json --bins {bins} --mask {mask}", *paths)
    expected = core.learn(images, {"auto": "auto", "none": None}.get(mask, inside), bins=bins)
    assert_same("model.json", expected)
    assert not bins or len(expected.centres) == bins


def test_bad_inputs_and_other_scales_are_left_out(run):
    Path("cut.nii.gz").write_bytes(Path("in.nii.gz").read_bytes()[:5000])
    save("scaled.nii", scan(1) / 1000)
    save("good.nii", scan(2))
    said = run("learn cut.nii.gz in.nii.gz scaled.nii good.nii -o model.json", status=1)
    assert [line.split()[1] for line in said.out.splitlines()[1:]] == ["failed", "done"] * 2
    assert "another intensity scale than those of in.nii.gz" in said.out
    assert_same("model.json", core.learn([scan(), scan(2)]))


def test_no_model_is_saved_if_every_input_is_bad(run):
    assert "no model was saved" in run("learn a.nii b.nii -o model.json", status=1).err
    assert not Path("model.json").exists()
