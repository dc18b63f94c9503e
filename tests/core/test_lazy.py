"""dask, zarr and memory-mapped arrays give the results of arrays in memory."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import zarr

from napari_hetero import core
from napari_hetero.core import arrays, blocks
from tests.core.references import assert_same_model, body_in_air

SCAN, BODY = body_in_air((17, 110, 41))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "LAZY_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(blocks, "HALO_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(arrays, "LARGE_MAP_BYTES", 0)


@pytest.fixture(params=["slices", "odd", "uneven", "zarr", "memmap"])
def lazy(request, tmp_path):
    def store(array):
        if request.param == "zarr":
            return zarr.create_array({}, data=array, chunks=(5, 33, 17))
        if request.param == "memmap":
            path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
            np.save(path, np.asfortranarray(array))
            return np.load(path, mmap_mode="r")
        uneven = ((1, 1, len(array) - 3, 1), (108, 2), (1, 40))
        chunks = {"slices": (1, -1, -1), "odd": (7, 37, 23), "uneven": uneven}
        return da.from_array(array, chunks[request.param])

    return store


@pytest.mark.parametrize("mask", ["auto", None])
def test_learning(lazy, mask):
    assert_same_model(core.learn(lazy(SCAN), mask), core.learn(SCAN, mask))


def test_either_image_or_mask_may_be_lazy(lazy):
    model = core.learn(SCAN, BODY)
    labels = core.cluster(model)
    for image, mask in (
        (lazy(SCAN), BODY),
        (SCAN, lazy(BODY)),
        (lazy(SCAN), da.from_array(BODY, 30)),
    ):
        assert_same_model(core.learn(image, mask), model)
        np.testing.assert_array_equal(labels.apply(image, mask), labels.apply(SCAN, BODY))


def test_repeated_slices_with_nan(lazy):
    image = SCAN[4:12].repeat(2, 0).astype(np.float32)
    image[:, 50, 20] = np.nan
    assert_same_model(core.learn(lazy(image)), core.learn(image))


def test_results_are_lazy_and_equal(lazy):
    model = core.learn(SCAN)
    maps = core.contrast(model), core.quantise(model), core.cluster(model)
    for function in core.foreground, *(fitted.apply for fitted in maps):
        result = function(lazy(SCAN))
        assert isinstance(result, da.Array)
        np.testing.assert_array_equal(result, function(SCAN), strict=True)


def test_census(lazy):
    labels = core.cluster(core.learn(SCAN))
    found, expected = (
        core.take_census(image, labels, mask="auto", axis=1, reference=BODY)
        for image in (lazy(SCAN), SCAN)
    )
    for name in "per_slice", "ml", "lowest", "highest", "sums":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name))


def test_time_and_colour_axes_may_be_cut_anywhere():
    series = np.stack([SCAN, SCAN[::-1], SCAN + 7])
    assert_same_model(core.learn(da.from_array(series, (2, 9, 60, 41))), core.learn(series))
    colour = np.moveaxis(series, 0, -1)
    lazy = da.from_array(colour, (9, 60, 41, 2))
    assert_same_model(core.learn(lazy, BODY), core.learn(colour, BODY))
    np.testing.assert_array_equal(core.luminance(lazy), core.luminance(colour))


def test_a_mask_in_memory_is_neither_copied_nor_hashed(monkeypatch):
    tile = np.random.default_rng(0).integers(0, 200, (4, 512, 512), np.uint8)
    image = da.concatenate([da.from_array(tile)] * 40)
    mask = np.ones(image.shape, bool)
    labels = core.cluster(core.learn(image[:8], mask[:8]))
    hashed = []
    monkeypatch.setattr("dask.tokenize.hash_buffer_hex", lambda b: hashed.append(np.size(b)) or "0")
    tracemalloc.start()
    with core.threads(1):
        core.learn(image, mask)
        labels.apply(image, mask)[5].compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mask.nbytes / 2 and sum(hashed) < mask.size / 10
