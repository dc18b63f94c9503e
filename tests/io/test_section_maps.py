import csv
import json

import numpy as np
import pytest

from napari_hetero import core, io
from tests.core.sections.stacks import as_bytes, even_stack, flicker

TRUTH, TISSUE = even_stack(8)
GREY = as_bytes(flicker(TRUTH)) * TISSUE
GREY[2] = 0
COLOUR = flicker(TRUTH[..., None] * [1, 0.5, 0.8])


@pytest.fixture
def saved(tmp_path):
    io.save_section_maps(tmp_path / "maps.json", core.align_sections(GREY))
    return tmp_path / "maps.json"


@pytest.mark.parametrize(
    ("stack", "options"), [(GREY, {}), (COLOUR.swapaxes(0, 1), {"axis": 1, "degree": 3})]
)
def test_loaded_maps_give_the_same_pixels(tmp_path, stack, options):
    maps = core.align_sections(stack, **options)
    io.save_section_maps(tmp_path / "maps.json", maps)
    loaded = io.load_section_maps(tmp_path / "maps.json")
    np.testing.assert_array_equal(loaded.apply(stack), maps.apply(stack))
    np.testing.assert_array_equal(loaded.gain, maps.gain)
    assert (loaded.flags, loaded.slow_trend) == (maps.flags, maps.slow_trend)


def test_an_existing_file_is_kept(saved):
    before = saved.read_bytes()
    with pytest.raises(core.InputError, match="exists"):
        io.save_section_maps(saved, core.align_sections(COLOUR))
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer version"),
        ({"kind": "model"}, "not a section maps file"),
        ({"gain": [[1.0]]}, "do not agree"),
        ({"knots": [[[0, 1]], [[0]]]}, "differ in length"),
        ({"knots": [[[1, 0]]] * 8}, "does not rise"),
        ({"offset": [[float("nan")]] * 8}, "finite"),
        ({"axis": 5}, "axis"),
    ],
)
def test_a_bad_file_gets_a_sentence(saved, change, words):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(core.InputError, match=words):
        io.load_section_maps(saved)


@pytest.mark.parametrize(("stack", "words"), [(GREY[1:], "8 sections.*has 7"), (COLOUR, "grey")])
def test_maps_refuse_another_kind_of_stack(saved, stack, words):
    with pytest.raises(core.InputError, match=words):
        io.load_section_maps(saved).apply(stack)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_corrections_table(tmp_path):
    maps = core.align_sections(GREY)
    io.save_corrections(tmp_path / "grey.csv", maps, names=["=1+1", *"bcdefgh"])
    rows = rows_of(tmp_path / "grey.csv")
    np.testing.assert_allclose([float(row["offset"]) for row in rows], maps.offset[:, 0], 1e-7)
    assert (rows[0]["name"], rows[2]["flag"], rows[2]["gain"]) == ("'=1+1", maps.flags[2], "1")
    io.save_corrections(tmp_path / "colour.csv", core.align_sections(COLOUR))
    assert {"gain_red", "offset_blue"} < set(rows_of(tmp_path / "colour.csv")[0])
    with pytest.raises(core.InputError, match="1 names for 8"):
        io.save_corrections(tmp_path / "other.csv", maps, names=["a"])
