import threading
import time

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from napari_hetero import core
from napari_hetero.core import blocks, graphs
from napari_hetero.core.blocks import in_parallel, scan, transform


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    for name in ("MEMORY_BLOCK_VOXELS", "SMALLEST_BLOCK_VOXELS"):
        monkeypatch.setattr(blocks, name, 20)
    for name in ("LAZY_BLOCK_BYTES", "HALO_BLOCK_BYTES"):
        monkeypatch.setattr(blocks, name, 300)
    monkeypatch.setattr(graphs, "BLOCKS_A_CUT", 3)


def random_case(seed):
    """Numbered voxels, and the same in some order, chunking or store."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 10, rng.integers(1, 5)).tolist())
    image = np.arange(np.prod(shape)).reshape(shape)
    # Repeated cuts give empty chunks, as slicing a dask array can.
    chunks = [tuple(np.diff([0, *np.sort(rng.integers(0, n + 1, 2)), n]).tolist()) for n in shape]
    forms = (
        lambda: image,
        lambda: np.asfortranarray(image),
        lambda: da.from_array(image, tuple(chunks)),
        lambda: da.from_array(image[::-1], 2)[::-1].rechunk(3),
        lambda: zarr.array(image, chunks=(3,) * image.ndim),
    )
    return image, forms[seed % len(forms)](), rng


@pytest.mark.parametrize("seed", range(60))
def test_blocks_answer_for_each_voxel_once_and_see_its_neighbours(seed):
    image, given, rng = random_case(seed)
    roles = rng.integers(0, 3, image.ndim)
    halo, whole = (np.flatnonzero(roles == role).tolist() for role in (1, 2))
    leading = image.sum(-1) if image.ndim > 1 else image
    answered = []
    with core.threads(1 + seed % 3):
        found = list(scan(lambda *a: a, given, leading, None, stage="", halo=halo, whole=whole))
    for block, piece, other, absent in found:
        assert type(piece) is np.ndarray and absent is None
        assert_array_equal(piece, image[block.region])
        assert_array_equal(other, leading[block.region[: leading.ndim]])
        answered += piece[block.inner].ravel().tolist()
        for axis in halo:
            read, inner = block.region[axis], block.inner[axis]
            assert inner.start > 0 or read.start == 0
            assert inner.stop < piece.shape[axis] or read.stop == image.shape[axis]
        assert all(piece.shape[axis] == image.shape[axis] for axis in whole)
    assert sorted(answered) == list(range(image.size))


@pytest.mark.parametrize("seed", range(30))
def test_transform_fills_every_region_whatever_the_chunks(seed):
    image, given, _ = random_case(seed)
    other = da.from_array(2 * image, 4) if seed % 2 else 2 * image

    def fill(region, out, piece, other_piece, absent):
        assert absent is None and piece.shape[-1] == image.shape[-1]
        out[...] = piece + other_piece + image[region]

    result = transform(fill, given, other, None, dtype="f4", stage="", whole=[image.ndim - 1])
    assert isinstance(result, np.ndarray) == isinstance(given, np.ndarray)
    assert_array_equal(np.asarray(result), 4 * image.astype("f4"), strict=True)


def test_a_lazy_mask_serves_an_image_in_memory():
    image = np.arange(600).reshape(6, 10, 10)
    mask = da.from_array(image % 3 == 0, 4)
    sums = scan(lambda _, piece, inside: piece[inside].sum(), image, mask, stage="")
    assert sum(sums) == image[image % 3 == 0].sum()


def test_a_lazy_result_reads_nothing_until_it_is_asked_for():
    read = []
    image = da.ones((8, 4), chunks=(2, 4)).map_blocks(
        lambda a: read.append(1) or a, meta=np.ones((0, 0))
    )
    result = transform(lambda _, out, piece: np.copyto(out, piece), image, dtype=float, stage="")
    assert not read
    assert result[0].compute().sum() == 4 and len(read) == 1


def test_results_come_in_order_with_progress_and_few_wait():
    started, seen = [], []

    def work(item):
        started.append(item)
        time.sleep(0.002 * (item % 3))
        return item

    with core.threads(3), core.watching(lambda *report: seen.append(report)):
        for expected, item in enumerate(in_parallel(work, range(30), "Work")):
            assert item == expected and len(started) <= item + 7
    assert seen == [("Work", done, 30) for done in range(31)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("error", [core.Cancelled, ZeroDivisionError])
def test_cancelling_or_an_error_stops_the_rest_and_every_thread(threads, error):
    started, before = [], set(threading.enumerate())

    def work(item):
        started.append(item)
        return 1 / (item - 5) if error is ZeroDivisionError else item

    def watch(_stage, done, _total):
        if done == 6:
            raise core.Cancelled

    with core.threads(threads), core.watching(watch), pytest.raises(error):
        list(in_parallel(work, range(1000), ""))
    assert len(started) < 20 and set(threading.enumerate()) <= before


@pytest.mark.parametrize(("asked", "expected"), [(None, 3), (6, 6)])
def test_many_cores_do_not_raise_a_lazy_images_memory_unless_asked(monkeypatch, asked, expected):
    monkeypatch.setattr(blocks, "LAZY_BYTES_AT_ONCE", 3 * 800)
    together, names = threading.Barrier(expected, timeout=20), set()

    def work(*_):
        names.add(threading.current_thread().name)
        together.wait()

    with dask.config.set(num_workers=64), core.threads(asked):
        list(scan(work, da.ones((18, 100), chunks=(1, 100)), stage=""))
    assert len(names) == expected


def test_a_blocks_graph_does_not_grow_with_the_image():
    def tasks_in_first_block(depth):
        image = da.ones((depth, 8), chunks=1)[1:].rechunk(2)
        some = [blocks.Block((slice(z, z + 2), slice(0, 8)), ()) for z in range(0, depth - 2, 2)]
        regions = [block.pieces([image])[0] for block in some[:3]]
        return len(graphs._cut_down(regions)[0].dask)

    assert tasks_in_first_block(400) == tasks_in_first_block(20)
