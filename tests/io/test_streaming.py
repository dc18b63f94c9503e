"""Saving chunks that are many planes deep in the formats that are written plane by plane."""

from collections import Counter

import dask.array as da
import pytest
from numpy.testing import assert_array_equal

from napari_hetero import core, io
from napari_hetero.io import streaming
from tests.io.making import noise


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    for module in (streaming, core.blocks):
        monkeypatch.setattr(module, "LAZY_BLOCK_BYTES", 1500)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".tif"])
@pytest.mark.parametrize(
    ("shape", "chunks", "rgb"),
    [
        ((23, 14, 17), (10, 4, 5), False),
        ((23, 14, 17), (23, 14, 1), False),
        ((23, 14, 17), (10, 14, 17), False),
        ((23, 14, 17), ((1, 15, 7), (13, 1), (2, 15)), False),
        ((2, 23, 14, 17), (1, 10, 4, 5), False),
        ((23, 14, 17, 3), (10, 4, 5, 3), True),
    ],
)
def test_each_chunk_is_computed_once(tmp_path, suffix, shape, chunks, rgb):
    array, computed = noise(*shape), Counter()

    def count(piece, block_id=None):
        computed[block_id] += 1
        return piece

    data = da.from_array(array, chunks).map_blocks(count, meta=array[:0], dtype=array.dtype)
    path = tmp_path / f"a{suffix}"
    with core.threads(1):
        io.write(path, io.Volume.from_spacing(data, rgb=rgb))
    assert_array_equal(io.read(path).data, array, strict=True)
    assert list(computed.values()) == [1] * data.npartitions
    assert list(tmp_path.iterdir()) == [path]


def test_empty_chunks_are_passed_over(tmp_path):
    array = noise(23, 14, 17)
    data = da.from_array(array, ((0, 16, 0, 7), (7, 0, 7), (17,)))
    io.write(tmp_path / "a.nii", io.Volume.from_spacing(data))
    assert_array_equal(io.read(tmp_path / "a.nii").data, array)


def test_progress_only_advances_and_stopping_leaves_nothing(tmp_path):
    volume, shares = io.Volume.from_spacing(da.from_array(noise(23, 14, 17), (10, 4, 5))), []
    with core.watching(lambda _, done, total: shares.append(done / total)):
        io.write(tmp_path / "a.nii", volume)
    assert shares == sorted(shares) and shares[-1] == 1

    def stop(_, done, total):
        if done > total / 2:
            raise core.Cancelled

    with core.watching(stop), pytest.raises(core.Cancelled):
        io.write(tmp_path / "b.nii", volume)
    assert [path.name for path in tmp_path.iterdir()] == ["a.nii"]
