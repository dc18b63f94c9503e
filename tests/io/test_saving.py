"""What holds for every format that is saved."""

import errno
import os
import signal
import sys
import threading
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_hetero import core, io
from napari_hetero.core import Cancelled, InputError
from tests.io.making import SAVED, head, noise, saved

SMALL = io.Volume.from_spacing(noise(2, 5, 6))
every_format = pytest.mark.parametrize("suffix", SAVED)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@every_format
@pytest.mark.parametrize(
    ("shape", "rgb"),
    [
        ((5, 6), False),
        ((5, 6, 3), True),
        ((2, 5, 6, 3), True),
        ((3, 2, 5, 6), False),
        ((3, 1, 5, 6), False),
        ((3, 2, 5, 6, 3), True),
        ((4, 1, 6), False),
        ((4, 5, 1), False),
    ],
)
def test_shapes_come_back(tmp_path, suffix, shape, rgb):
    volume = io.Volume.from_spacing(noise(*shape), (1, 0.25, 0.5), rgb=rgb)
    io.write(tmp_path / f"a{suffix}", volume)
    again = io.read(tmp_path / f"a{suffix}", lazy=False)
    assert_array_equal(again.data, volume.data, strict=True)
    assert_allclose(again.affine, volume.affine)
    assert (again.rgb, again.anatomical, again.spacing_known) == (rgb, False, True)


@every_format
def test_types_are_saved_as_ones_that_other_tools_read(tmp_path, suffix):
    kept = {code: code for code in ("i1", "u2", "i2", "i4", "u4", "f4", "f8")}
    for given, expected in (kept | {"?": "u1", "i8": "u1", "f2": "f4", ">i2": "i2"}).items():
        array = noise(2, 5, 6, dtype=given)
        if array.dtype.kind == "f":
            array[0, 0, :2] = np.nan, np.inf
        io.write(tmp_path / f"a{suffix}", SMALL.with_data(array), overwrite=True)
        found = io.read(tmp_path / f"a{suffix}", lazy=False)
        assert_array_equal(found.data, array.astype(expected), strict=True)
        assert not found.spacing_known
    wide = noise(2, 5, 6, dtype=np.int64) * 1000 - 5
    io.write(tmp_path / f"b{suffix}", SMALL.with_data(wide))
    assert_array_equal(io.read(tmp_path / f"b{suffix}").data, wide)


@every_format
def test_any_array_like_is_saved(tmp_path, suffix):
    volume = io.read(saved(head("PIL"), tmp_path / "in.nii"))

    class Doubled:
        shape, dtype = volume.data.shape, volume.data.dtype

        def __getitem__(self, key):
            return 2 * volume.data[key]

    io.write(tmp_path / f"a{suffix}", volume.with_data(Doubled()))
    assert_array_equal(io.read(tmp_path / f"a{suffix}").data, 2 * volume.data)


@pytest.mark.parametrize("suffix", [".nii.gz", ".zarr"])
def test_lazy_data_is_never_held_whole(tmp_path, suffix):
    data = da.zeros((640, 512, 512), chunks=(16, 256, 256), dtype=np.float32)
    tracemalloc.start()
    try:
        with core.threads(1):
            io.write(tmp_path / f"a{suffix}", io.Volume.from_spacing(data))
        assert tracemalloc.get_traced_memory()[1] < data.nbytes / 4
    finally:
        tracemalloc.stop()


@every_format
@pytest.mark.parametrize("stop", [Cancelled, KeyboardInterrupt])
def test_stopping_leaves_the_old_file(tmp_path, suffix, stop):
    io.write(tmp_path / f"a{suffix}", SMALL)
    before = contents(tmp_path)

    def watcher(stage, done, total):
        if done:
            raise stop

    with core.watching(watcher), pytest.raises(stop):
        io.write(
            tmp_path / f"a{suffix}", io.Volume.from_spacing(noise(8, 300, 300)), overwrite=True
        )
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_real_interrupt_leaves_nothing_of_a_store(tmp_path, threads):
    data = da.ones((4096, 512, 512), chunks=(16, 512, 512), dtype=np.uint8)
    timer = threading.Timer(0.03, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        core.threads(threads),
        core.watching(lambda stage, done, total: done == 1 and timer.start()),
        pytest.raises(KeyboardInterrupt),
    ):
        io.write(tmp_path / "a.zarr", io.Volume.from_spacing(data))
    signal.signal(signal.SIGINT, handler)
    threading.Event().wait(0.2)
    assert contents(tmp_path) == {}


@every_format
def test_a_full_disk_gives_a_sentence_and_leaves_the_old_file(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    io.write(tmp_path / f"a{suffix}", SMALL)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    volume = io.Volume.from_spacing(noise(8, 300, 300))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(InputError) as caught:
            io.write(tmp_path / f"a{suffix}", volume, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.strerror(errno.EFBIG) in str(caught.value)
    assert contents(tmp_path) == before


@every_format
def test_replacing_needs_permission_and_leaves_only_the_new_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    io.write(path, SMALL)
    with pytest.raises(InputError, match="already exists"):
        io.write(path, SMALL)
    io.write(path, SMALL.with_data(SMALL.data + 1), overwrite=True)
    assert_array_equal(io.read(path).data, SMALL.data + 1)
    assert list(tmp_path.iterdir()) == [path]


def test_inputs_are_never_touched(tmp_path):
    source = saved(head(), tmp_path / "in.nii")
    (tmp_path / "soft.nii").symlink_to(source)
    (tmp_path / "hard.nii").hardlink_to(source)
    io.write(tmp_path / "in.zarr", SMALL)
    (tmp_path / "link").symlink_to(tmp_path / "in.zarr")
    before = contents(tmp_path)
    volume = io.read(source)
    for name in ("in.nii", "soft.nii", "hard.nii", "in.zarr/../in.nii"):
        with pytest.raises(InputError, match="is an input"):
            io.write(tmp_path / name, volume.with_data(volume.data), overwrite=True)
    for name in ("in.zarr", "in.zarr/a.nii", "link/0/a.nii"):
        with pytest.raises(InputError, match="input"):
            io.write(tmp_path / name, SMALL, overwrite=True, protect=iter([tmp_path / "in.zarr"]))
    with pytest.raises(InputError, match="is an input"):
        io.check_target(tmp_path / "in.zarr", overwrite=True, protect=[tmp_path / "in.zarr/0"])
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.png", "must end in"),
        ("none/a.nii", "no folder"),
        ("mine.zarr", "is a folder"),
        ("x" * 300 + ".nii", "Cannot save"),
    ],
)
def test_unusable_targets(tmp_path, name, cause):
    (tmp_path / "mine.zarr").mkdir()
    with pytest.raises(InputError, match=cause):
        io.write(tmp_path / name, SMALL, overwrite=True)
    assert contents(tmp_path) == {tmp_path / "mine.zarr": False}


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "a.txt"
    with (
        pytest.raises(InputError, match="exists"),
        io.atomic.replacing(path, overwrite=False) as new,
    ):
        new.write_text("ours")
        path.write_text("theirs")
    assert contents(tmp_path) == {path: b"theirs"}
