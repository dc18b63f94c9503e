"""Nothing crashes, freezes, shows a stale result or keeps a volume alive."""

import gc
import random
import threading
import time
import weakref

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image
from napari.layers._layer_actions import _duplicate_layer

from napari_hetero import core, io
from napari_hetero.core.progress import report
from napari_hetero.plugin.results import is_result
from tests.widgets.desk import voxels


@pytest.fixture
def slow_learning(monkeypatch):
    """Holds `learn` in mid-run, still cancellable, until the event is set."""
    go_on, learn = threading.Event(), core.learn

    def held(*arguments, **options):
        while not go_on.wait(0.005):
            report("Learning", 1, 2)
        return learn(*arguments, **options)

    monkeypatch.setattr(core, "learn", held)
    yield go_on
    go_on.set()


def working_docks(desk):
    return desk.learn, desk.contrast, desk.quantise, desk.cluster, desk.align


def assert_fresh(desk):
    """Whatever is on show is what the core gives for the data and controls as they are now."""
    for dock in (desk.contrast, desk.quantise, desk.cluster):
        if dock.result(dock.role) is None or is_result(dock.source):
            continue
        image = np.asarray(dock.source.data)
        image = core.luminance(image) if dock.source.rgb else image
        chosen = dock.mask_choice.value
        mask = {"auto": "auto", "none": None}[chosen] if isinstance(chosen, str) else chosen.data
        model = core.learn(image, mask)
        if dock is desk.contrast:
            expected = core.contrast(model, round(dock.strength.value, 4)).apply(image)
        elif dock is desk.cluster and dock.refinement is not None:
            expected = core.refine(image, dock.count.value, mask=mask).labels
        else:
            expected = dock.fit(model, dock.count.value, dock.method.value).apply(image, mask)
        np.testing.assert_array_equal(voxels(dock, dock.role), expected)


def odd_layers(ct):
    image = ct[4:12]
    with_nan = np.where(image > 1000, np.nan, image).astype(np.float32)
    colour = np.stack([image, image // 2, image // 3], -1).clip(0, 255).astype(np.uint8)
    return {
        "2-D": {"data": image[4]},
        "colour": {"data": colour, "rgb": True},
        "2-D colour": {"data": colour[4], "rgb": True},
        "boolean": {"data": image > 20},
        "constant": {"data": np.zeros_like(image)},
        "NaN": {"data": with_nan},
        "time": {"data": np.stack([image, image[::-1]])},
        "dask": {"data": da.from_array(image, (3, 30, 30))},
        "Fortran": {"data": np.asfortranarray(image.astype(">f4"))},
    }


@pytest.mark.parametrize("kind", odd_layers(np.zeros((12, 4, 5), np.int16)))
def test_every_dock_takes_any_image_layer(desk, ct, kind):
    desk.viewer.add_image(**odd_layers(ct.data)[kind])
    desk.cluster.count.value = 2
    for dock in working_docks(desk):
        desk.start(dock)
        assert "went wrong" not in dock.status.text()
    if kind in ("constant", "boolean"):
        assert "constant" in desk.contrast.status.text()
        assert desk.contrast.result("enhanced") is None
    else:
        assert all(dock.saved_layer() is not None for dock in working_docks(desk)[1:4])
    assert_fresh(desk)


def test_multiscale_layers_stay_lazy(desk, ct, tmp_path):
    image = ct.data.repeat(2, 1).repeat(2, 2) + np.random.default_rng(0).integers(
        0, 9, (24, 160, 144), np.int16
    )
    levels = [zarr.array(level, chunks=(8, 64, 64)) for level in (image, image[::2, ::2, ::2])]
    desk.viewer.add_image(levels, multiscale=True)
    model = core.learn(image)
    for dock, expected in (
        (desk.contrast, core.contrast(model).apply(image)),
        (desk.cluster, core.cluster(model, 4).apply(image)),
        (desk.align, core.align_sections(image).apply(image)),
    ):
        layer = desk.start(dock).saved_layer()
        assert layer.multiscale
        np.testing.assert_array_equal(layer.data[1][3], expected[6, ::2, ::2])
        dock.save_result(tmp_path / f"{dock.role}.ome.zarr")
        desk.settle()
        np.testing.assert_array_equal(io.read(tmp_path / f"{dock.role}.ome.zarr").data, expected)


def test_cancel_stops_the_work(desk, ct, slow_learning):
    desk.viewer.add_image(ct.data)
    desk.tab(desk.cluster)
    desk.cluster.start()
    desk.qtbot.waitUntil(desk.cluster.cancel_button.isVisible)
    desk.click(desk.cluster.cancel_button)
    assert desk.cluster.status.text() == "Cancelled."
    assert len(desk.viewer.layers) == 1


def test_replacing_the_data_in_mid_run(desk, ct, mr, slow_learning):
    layer = desk.viewer.add_image(ct.data)
    desk.contrast.start()
    desk.qtbot.wait(50)
    layer.data, layer.name = mr.data, "renamed"
    slow_learning.set()
    desk.settle()
    assert desk.contrast.result("enhanced").name == "renamed enhanced"
    assert_fresh(desk)


@pytest.mark.parametrize("what", ["layer", "dock", "viewer"])
def test_closing_in_mid_run_stops_the_work(desk, ct, slow_learning, what):
    desk.viewer.add_image(ct.data)
    desk.cluster.start()
    desk.qtbot.wait(50)
    if what == "layer":
        desk.viewer.layers.pop()
    elif what == "dock":
        desk.viewer.window.remove_dock_widget(desk.cluster)
    else:
        desk.close()
    desk.qtbot.waitUntil(
        lambda: all(one.name != "napari-hetero task" for one in threading.enumerate()),
        timeout=60_000,
    )
    assert not any(map(is_result, desk.viewer.layers))


def test_deleted_layers_free_their_volume(desk, ct):
    data = ct.data.copy()
    alive = weakref.ref(data)
    desk.viewer.add_image(data)
    for dock in working_docks(desk):
        desk.start(dock)
    desk.cluster.refine.click()
    desk.settle()
    del data
    desk.viewer.layers.clear()
    desk.viewer.add_image(np.eye(4))  # napari itself holds on to the last layer that was active
    desk.settle()
    gc.collect()
    assert alive() is None


def test_two_viewers_keep_apart(make_desk, ct, mr):
    desks = make_desk(), make_desk()
    for desk, volume in zip(desks, (ct, mr), strict=True):
        desk.viewer.add_image(volume.data)
        desk.cluster.start()
    for desk in desks:
        desk.settle()
        assert len(desk.viewer.layers) == 2
        assert_fresh(desk)


@pytest.mark.parametrize("seed", range(4))
def test_random_actions(desk, ct, seed):
    dice, viewer = random.Random(seed), desk.viewer
    kinds = odd_layers(ct.data)
    docks = working_docks(desk)

    def on_a_layer(action):
        return lambda: action(dice.choice(viewer.layers)) if viewer.layers else None

    def duplicate(layer):
        viewer.layers.selection.active = layer
        _duplicate_layer(viewer.layers)

    def replace(layer):
        if isinstance(layer, Image) and not is_result(layer):
            layer.data = np.asarray(layer.data)[::-1].copy()

    def choose(box):
        box.setCurrentIndex(dice.randrange(max(box.count(), 1)))

    def drag_wildly():
        field = dice.choice([desk.contrast.strength, desk.quantise.count, desk.cluster.count])
        for _ in range(5):
            field.value = type(field.value)(dice.uniform(field.min, min(field.max, 9)))

    actions = [
        lambda: viewer.add_image(**kinds[dice.choice(list(kinds))]),
        lambda: viewer.add_image(ct.data[4:12].copy()),
        lambda: viewer.add_labels((ct.data[4:12] > dice.choice([-200, 9999])).astype(np.uint8)),
        on_a_layer(viewer.layers.remove),
        on_a_layer(duplicate),
        on_a_layer(replace),
        on_a_layer(lambda layer: setattr(layer, "name", "<i>&renamed")),
        lambda: dice.choice(docks).start(),
        lambda: dice.choice(docks).start(),
        lambda: dice.choice(docks).parent().raise_(),
        lambda: dice.choice(docks).tasks.cancel(),
        lambda: choose(dice.choice(docks).image_choice),
        lambda: choose(dice.choice(docks).mask_choice),
        lambda: choose(dice.choice(docks[2:4]).inspector.reference),
        lambda: choose(dice.choice(docks[2:4]).compare.native),
        lambda: dice.choice([desk.contrast.gradients, desk.learn.show_mask]).click(),
        lambda: dice.choice([desk.cluster.refine, desk.quantise.grey, desk.align.exclude]).click(),
        drag_wildly,
        drag_wildly,
        lambda: setattr(viewer.dims, "ndisplay", dice.choice([2, 2, 3])),
        viewer.dims.roll,
        lambda: viewer.dims.set_current_step(0, dice.randrange(8)),
    ]
    viewer.add_image(ct.data[4:12].copy())
    for step in range(1, 81):
        dice.choice(actions)()
        time.sleep(dice.choice([0, 0, 0.01]))
        desk.qtbot.wait(dice.choice([0, 1, 30]))
        if step % 20 == 0:
            desk.settle()
            assert_fresh(desk)
