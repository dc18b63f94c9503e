"""napari's reader hook. It is asked about every file, so heavy imports wait until it reads."""

from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import InputError
from ..io.formats import can_read

Paths = str | Sequence[str]


def get_reader(path: Paths) -> Callable[[Paths], list[Any]] | None:
    return read_layers if all(map(can_read, _listed(path))) else None


def read_layers(path: Paths) -> list[Any]:
    from napari.utils.notifications import show_warning

    from .. import io
    from .origins import layer_data
    from .session import watch_current_viewer

    watch_current_viewer()
    layers = []
    for one in _listed(path):
        try:
            volume = io.read(one)
        except io.SeveralSeries as error:
            raise InputError(
                f"This holds {len(error.series)} series: open it in the Load dock to choose one."
            ) from None
        if volume.notices:
            # The names in a notice would be read as markup in a notification.
            show_warning("This image comes with notices: see Plugins > Hetero > Load.")
        layers.append(layer_data(volume))
    return layers


def _listed(path: Paths) -> Sequence[str]:
    return path if isinstance(path, list | tuple) else [str(path)]
