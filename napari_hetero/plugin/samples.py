"""File > Open Sample."""

from .. import io
from .origins import LayerData, layer_data
from .results import label_colormap
from .session import watch_current_viewer


def sample_layers(key: str) -> list[LayerData]:
    """The sample's image and, hidden, its true labels."""
    sample = io.sample(key)
    layers = [layer_data(sample.image, labels=False)]
    if sample.labels is not None:
        data, state, kind = layer_data(sample.labels, labels=True)
        style = {"name": f"{state['name']} truth", "visible": False, "colormap": label_colormap()}
        layers.append((data, state | style, kind))
    return layers


def head_ct() -> list[LayerData]:
    return _open("head_ct")


def brain_mr() -> list[LayerData]:
    return _open("brain_mr")


def section_stack() -> list[LayerData]:
    return _open("section_stack")


def _open(key: str) -> list[LayerData]:
    watch_current_viewer()
    return sample_layers(key)
