import json

import dask.array as da
import numpy as np
import pytest
import yaozarrs
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from yaozarrs.write.v05 import write_bioformats2raw, write_image

from napari_hetero import io
from napari_hetero.core.arrays import is_lazy
from tests.io.making import noise


def described(names, *scales, **extra):
    kinds = {"t": {"type": "time"}, "c": {"type": "channel"}}
    axes = [{"name": n} | kinds.get(n, {"type": "space", "unit": "micrometer"}) for n in names]
    datasets = [
        {"path": f"s{n}", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for n, scale in enumerate(scales)
    ]
    return yaozarrs.v05.Image(multiscales=[{"axes": axes, "datasets": datasets, **extra}])


def test_reads_what_another_writer_wrote(tmp_path):
    array = noise(1, 1, 4, 6, 8, dtype=np.uint16)
    overall = [
        {"type": "scale", "scale": [1, 1, 10, 1, 1]},
        {"type": "translation", "translation": [0, 0, 7, 8, 9]},
    ]
    image = described("tczyx", [1, 1, 5, 2, 3], [1, 1, 5, 4, 6], coordinateTransformations=overall)
    write_image(tmp_path / "no suffix", image, [array, array[..., ::2, ::2]], writer="zarr")
    volume = io.read(tmp_path / "no suffix")
    assert is_lazy(volume.data)
    assert_array_equal(volume.data, array[0, 0])
    assert_array_equal(volume.pyramid[0], array[0, 0, :, ::2, ::2])
    assert_allclose([volume.spacing, volume.translate], np.divide([(50, 2, 3), (7, 8, 9)], 1000))
    assert isinstance(io.read(tmp_path / "no suffix", lazy=False).data, np.ndarray)


def test_a_collection_offers_series_and_a_bare_array_opens(tmp_path):
    images = {str(n): (described("zyx", [1, 1, 1]), [noise(2, 5, 6) + n]) for n in range(2)}
    write_bioformats2raw(tmp_path / "a.zarr", images, writer="zarr")
    assert len(io.list_series(tmp_path / "a.zarr")) == 2
    assert_array_equal(io.read(tmp_path / "a.zarr", series=2).data, noise(2, 5, 6) + 1)
    zarr.save_array(tmp_path / "b.zarr", noise(2, 5, 6))
    assert_array_equal(io.read(tmp_path / "b.zarr").data, noise(2, 5, 6))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("kind", ["grey", "rgb", "labels"])
def test_saved_stores_are_valid_and_keep_their_version(tmp_path, version, kind):
    array = noise(2, 520, 9, *(3,) * (kind == "rgb"))
    volume = io.Volume.from_spacing(array, (3, 2, 1), rgb=kind == "rgb", is_labels=kind == "labels")
    io.write(tmp_path / "a.zarr", volume, zarr_version=version)
    again = io.read(tmp_path / "a.zarr")
    assert (again.rgb, again.is_labels) == (volume.rgb, volume.is_labels)
    io.write(tmp_path / "b.zarr", again)
    yaozarrs.validate_zarr_store(tmp_path / "b.zarr")
    group = zarr.open_group(tmp_path / "b.zarr", mode="r")
    assert group.metadata.zarr_format == {"0.4": 2, "0.5": 3}[version]
    assert f'"version": "{version}"' in json.dumps(dict(group.attrs))
    assert_array_equal(group["0"][:], np.moveaxis(array, -1, 0) if volume.rgb else array)


@pytest.mark.parametrize("chunks", [None, (1, 1030, 1100), (3, 100, 333), ((1, 2), (7, 1023), -1)])
def test_levels_are_means_for_images_and_samples_for_labels(tmp_path, chunks):
    array = noise(3, 1030, 1100, dtype=np.uint16) * 600
    volume = io.Volume.from_spacing(da.from_array(array, chunks) if chunks else array, (4, 1, 1))
    io.write(tmp_path / "image.zarr", volume)
    io.write(tmp_path / "labels.zarr", volume.with_data(volume.data, is_labels=True))
    image, labels = (zarr.open_group(tmp_path / name) for name in ("image.zarr", "labels.zarr"))
    assert_array_equal(image["0"][:], array)
    assert_array_equal(image["1"][:], np.rint(array.reshape(3, 515, 2, 550, 2).mean(axis=(2, 4))))
    assert_array_equal(labels["2"][:], array[:, :1028:4, ::4])
    scale, shift = image.attrs["ome"]["multiscales"][0]["datasets"][2]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([4, 4, 4], [0, 1.5, 1.5])


@pytest.mark.parametrize("suffix", [".zarr", ".nii.gz"])
def test_saving_runs_on_the_cluster_in_use(tmp_path, suffix):
    distributed = pytest.importorskip("distributed")
    array = noise(4, 600, 20)
    io.write(tmp_path / "in.zarr", io.Volume.from_spacing(array))
    volume = io.read(tmp_path / "in.zarr")

    def on_a_worker(piece):
        return piece + bool(distributed.get_worker())

    result = volume.with_data(volume.data.map_blocks(on_a_worker, meta=array[:0, :0, :0]))
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(
        processes=False, n_workers=1, scheduler_kwargs={"dashboard": False}, **loopback
    ):
        io.write(tmp_path / f"out{suffix}", result)
    assert_array_equal(io.read(tmp_path / f"out{suffix}").data, array + 1)
