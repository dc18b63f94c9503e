"""What a released version saved still opens, whole. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np

from napari_hetero import io

HERE = Path(__file__).parent


def test_section_maps_of_version_1():
    path = HERE / "section_maps_version_1.json"
    maps, saved = io.load_section_maps(path), json.loads(path.read_text())
    knots = np.array(saved["knots"])
    np.testing.assert_allclose(maps.apply(knots), saved["values"])
    np.testing.assert_array_equal(maps.gain, saved["gain"])
    assert {str(index): reason for index, reason in maps.flags.items()} == saved["flags"]


def test_settings_of_version_1():
    settings = io.load_settings(HERE / "settings_version_1.json", "cluster")
    assert settings.as_command(["a.nii"], "b.nii") == (
        "napari-hetero cluster a.nii -o b.nii --mask=auto -k 3 --method=kmeans --bins=0 "
        "--spread=mad --refine --smoothing=2.0 --bias=off"
    )
