import gc
import threading

import napari
import pytest

from napari_hetero import core, io
from tests.widgets.desk import Desk


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """napari collects on every layer removal, which takes long with all our imports in the way."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def make_desk(qtbot, monkeypatch):
    """Real windows with every dock in place, at the size of a small laptop's screen."""
    desks = []

    def make():
        desks.append(Desk(napari.Viewer(), qtbot, monkeypatch))
        return desks[-1]

    yield make
    for desk in desks:
        desk.close()
    for thread in threading.enumerate():
        if thread.name == "napari-hetero task":
            thread.join(60)
            assert not thread.is_alive()


@pytest.fixture
def desk(make_desk):
    return make_desk()


def volume_of(phantom, name):
    return io.Volume.from_spacing(phantom.image, phantom.spacing, anatomical=True, name=name)


@pytest.fixture(scope="session")
def ct():
    return volume_of(core.head_ct(shape=(24, 80, 72)), "ct")


@pytest.fixture(scope="session")
def brain():
    return core.brain_mr(shape=(40, 72, 64))


@pytest.fixture(scope="session")
def mr(brain):
    return volume_of(brain, "mr")


@pytest.fixture(scope="session")
def sections():
    return core.section_stack(shape=(24, 80, 72))


@pytest.fixture
def ct_file(ct, tmp_path):
    io.write(tmp_path / "ct.nii.gz", ct)
    return tmp_path / "ct.nii.gz"
