"""Masks for a volume, the table of labels, and the samples."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_hetero import core, io
from napari_hetero.io.inputs import settle_mask
from napari_hetero.io.label_table import HEADER
from tests.io.making import noise


def test_a_mask_file_in_colour_counts_by_its_brightness(tmp_path):
    volume, painted = io.Volume.from_spacing(noise(3, 8, 9)), np.zeros((3, 8, 9, 3), np.uint8)
    painted[1, 2:5, 3:, 0] = 255
    io.write(tmp_path / "mask.tif", volume.with_data(painted, rgb=True))
    assert_array_equal(io.mask_of(volume, tmp_path / "mask.tif") > 0, painted.any(-1))
    assert io.mask_choice(volume) == "auto" and io.mask_of(volume, "none") is None


def test_padding_and_nan_are_outside_every_kind_of_mask():
    image, valid = noise(2, 3, 8, 9), noise(3, 8, 9) > 20
    given = np.where(noise(8, 9, 3).transpose(2, 0, 1) > 50, -2.0, np.nan)
    everywhere = np.broadcast_to(valid, image.shape)
    assert_array_equal(settle_mask(image, None, valid), everywhere)
    assert_array_equal(settle_mask(image, given, valid), everywhere & (given == -2))
    assert_array_equal(settle_mask(image, "auto", valid), core.foreground(image) & valid)


def test_the_table_leaves_empty_what_cannot_be_known(tmp_path):
    census = core.take_census(np.array([[1, 3], [20, 20]]), core.LabelMap([5, 10], [1, 2, 3]))
    named = io.label_rows(census, {3: "=bone"})
    unscaled = io.label_rows(census, spacing_known=False)
    io.save_label_table(tmp_path / "t.csv", {"a": [named], "b": [unscaled, unscaled]})
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["file", "frame", *HEADER] and len(rows) == 9
    assert rows[0] == ["a", "0", "1", "Label 1", "1.0", "3.0", "2", "0.002", "2.0", "1.0"]
    assert rows[1] == ["a", "0", "2", "Label 2", "", "", "0", "0.0", "", ""]
    assert rows[2][3] == "'=bone"
    assert rows[8] == ["b", "1", "3", "Label 3", "20.0", "20.0", "2", "", "20.0", "0.0"]


@pytest.mark.parametrize("key", ["head_ct", "brain_mr", "section_stack"])
def test_a_sample_holds_its_phantom(key, monkeypatch):
    phantom = getattr(core, key)(3, shape=(12, 32, 32))
    monkeypatch.setattr(core, key, {3: phantom}.get)
    sample = io.sample(key, seed=3)
    assert_array_equal(sample.image.data, phantom.image)
    assert sample.image.spacing == pytest.approx(phantom.spacing)
    if key == "section_stack":
        assert sample.labels is None and not sample.image.anatomical
    else:
        assert sample.labels.is_labels and sample.image.anatomical
        assert_array_equal(sample.labels.data, phantom.labels)
        assert_array_equal(sample.labels.affine, sample.image.affine)
