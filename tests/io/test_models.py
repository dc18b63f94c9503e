import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from napari_hetero import core, io
from tests.core.references import body_in_air, tissues

SCAN = body_in_air()[0]


def with_hot_voxel():
    image = SCAN / 7
    image[20, 30, 30] = 1e100
    return core.learn(image, None)


@pytest.mark.parametrize(
    "learn",
    [
        lambda: core.learn(SCAN),
        lambda: core.learn(SCAN, None, bins=50, spread="iqr"),
        lambda: core.learn(SCAN) + core.learn(SCAN / 3),
        lambda: core.learn(np.eye(9, dtype=bool), None),
        with_hot_voxel,
    ],
)
def test_round_trip_is_exact_and_small(tmp_path, learn):
    model, path = learn(), tmp_path / "model.json"
    io.save_model(path, model)
    loaded = io.load_model(path)
    for field in dataclasses.fields(model):
        np.testing.assert_array_equal(getattr(loaded, field.name), getattr(model, field.name))
    assert path.stat().st_size < 150_000


def test_a_version_1_file_always_loads():
    model = io.load_model(Path(__file__).with_name("model_version_1.json"))
    image, truth = tissues()
    assert (len(model.centres), model.counts.sum(), model.spread) == (24, image.size, "sd")
    assert model.sigma_at(100) < model.sigma_at(200) < model.sigma_at(400)
    np.testing.assert_array_equal(core.cluster(model, 3).apply(image), truth)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: {"version": 2}, "newer version"),
        (lambda f: {"kind": "settings"}, "not a model file"),
        (lambda f: {"counts": f["counts"][1:]}, "differ in length"),
        (lambda f: {"counts": [0] * len(f["counts"])}, "impossible"),
        (lambda f: {"edges": f["edges"][::-1]}, "out of order"),
        (lambda f: {"centres": [v + 1e4 for v in f["centres"]]}, "out of order"),
        (lambda f: {"lowest": 1e5, "highest": 2e5}, "impossible"),
        (lambda f: {"squares": [-1] * len(f["squares"])}, "squares"),
        (lambda f: {"squares": [float("inf")] * len(f["squares"])}, "squares"),
        (lambda f: {"unit": float("inf")}, "unit"),
        (lambda f: {"isd": f["isd"][:40]}, "cannot be unpacked"),
        (lambda f: {"isd": f["isd"][:-8]}, "cannot be unpacked"),
        (lambda f: {"isd": "not base 64 é"}, "cannot be unpacked"),
        (lambda f: {"spread": "range"}, "spread"),
    ],
)
def test_damaged_files_name_the_cause(tmp_path, change, message):
    fields = json.loads(Path(__file__).with_name("model_version_1.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(fields | change(fields)))
    with pytest.raises(core.InputError, match=message):
        io.load_model(tmp_path / "model.json")
