"""Volumes to layers and back. A layer shows an upright grid; its origin holds the true geometry."""

import itertools
import re
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, is_lazy
from ..core.errors import InputError
from ..io.volume import Volume

KEY = "napari-hetero"
LayerData = tuple[Any, dict[str, Any], str]

_LABEL_WORDS = re.compile(r"(^|[^a-z])(labels?|masks?|a?seg|segmentations?)([^a-z]|$)", re.I)
_alive: "weakref.WeakValueDictionary[int, Origin]" = weakref.WeakValueDictionary()
_serial = itertools.count()


@dataclass(frozen=True, eq=False)
class Origin:
    """An opened volume without its voxels, kept in the metadata of its layer and of results."""

    volume: Volume
    series: str | None
    # Tells the layer that still shows the file from copies, results and replaced data.
    _data: "weakref.ref[Any]" = field(repr=False)

    def __deepcopy__(self, _: object) -> "Origin":
        return self

    def file_of(self, data: AnyArray) -> Path | None:
        """The path that `data` was read from, if it is the very array that was read."""
        return self.volume.sources[0] if self.volume.sources and self._data() is data else None

    def places(self, grid: tuple[int, ...], state: Mapping[str, Any]) -> bool:
        """Whether a layer of this shape, scale and translation lies on the volume's grid."""
        volume = self.volume
        return (
            grid == volume.grid
            and np.allclose(state["scale"][-3:], volume.spacing)
            and np.allclose(state["translate"][-3:], volume.translate)
        )


def layer_data(
    volume: Volume, *, labels: bool | None = None, series: str | None = None
) -> LayerData:
    """What napari needs to show `volume`. Unless `labels` says, the file and its name decide."""
    whole = volume.data.dtype.kind in "biu" and not volume.rgb
    if labels is None:
        labels = whole and (volume.is_labels or bool(_LABEL_WORDS.search(volume.name)))
    if labels and not whole:
        volume = replace(volume, data=_as_labels(volume), pyramid=())
    if labels and not is_lazy(volume.data) and not volume.data.flags.writeable:
        volume = replace(volume, data=np.array(volume.data))
    hollow = replace(volume, data=np.broadcast_to(False, volume.data.shape), pyramid=())
    origin = _alive[next(_serial)] = Origin(hollow, series, weakref.ref(volume.data))
    time = volume.has_time
    state: dict[str, Any] = {
        "name": volume.name,
        "scale": (1,) * time + volume.spacing,
        "translate": (0,) * time + volume.translate,
        "units": ("pixel",) * time + ("mm" if volume.spacing_known else "pixel",) * 3,
        "axis_labels": ("t",) * time + ("z", "y", "x"),
        "multiscale": bool(volume.pyramid),
        "metadata": {KEY: origin},
    }
    data = [volume.data, *volume.pyramid] if volume.pyramid else volume.data
    if labels:
        return data, state, "labels"
    state["rgb"] = volume.rgb
    if not (volume.rgb and volume.data.dtype == np.uint8):
        state["contrast_limits"] = _display_range(volume)
    return data, state, "image"


def origin_of(data: AnyArray, state: Mapping[str, Any]) -> Origin | None:
    """The layer's own origin or, as for napari's New Labels, that of an image under it."""
    grid = tuple(data.shape[: len(state["scale"])][-3:])
    own: Origin | None = state["metadata"].get(KEY)
    if own is not None and own.volume.grid == grid:
        # A spacing that the user has typed in counts where the file had no position of its own.
        return own if own.volume.anatomical or own.places(grid, state) else None
    newest_first = (origin for _, origin in sorted(_alive.items(), reverse=True))
    return next((origin for origin in newest_first if origin.places(grid, state)), None)


def volume_of(data: AnyArray, state: Mapping[str, Any], *, labels: bool = False) -> Volume:
    """The layer with this data and `layer_state`, as a volume that saves where it belongs."""
    rgb = bool(state.get("rgb"))
    if origin := origin_of(data, state):
        return origin.volume.with_data(data, is_labels=labels, rgb=rgb)
    millimetres = np.array([_millimetres(unit) for unit in state["units"]])[-3:]
    known = not np.isnan(millimetres).all() or not np.allclose(state["scale"], 1)
    millimetres = np.nan_to_num(millimetres, nan=1)
    return Volume.from_spacing(
        data,
        state["scale"][-3:] * millimetres,
        translate=state["translate"][-3:] * millimetres,
        spacing_known=known,
        rgb=rgb,
        is_labels=labels,
    )


def layer_state(layer: Any) -> dict[str, Any]:
    """The part of a layer's state that places it, copied so that a thread may use it."""
    state = {name: np.array(getattr(layer, name)) for name in ("scale", "translate")}
    rgb = getattr(layer, "rgb", False)
    return {**state, "units": layer.units, "metadata": dict(layer.metadata), "rgb": rgb}


def open_files() -> list[Path]:
    """Every file behind a layer that is still in use. Saving never replaces one."""
    return [path for origin in list(_alive.values()) for path in origin.volume.sources]


def _millimetres(unit: Any) -> float:
    return (
        float((1 * unit).m_as("mm"))
        if unit.is_compatible_with("mm") and str(unit) != "pixel"
        else np.nan
    )


def _as_labels(volume: Volume) -> AnyArray:
    values = np.nan_to_num(np.asarray(volume.data))
    if volume.rgb or (values != values.round()).any():
        raise InputError(f"{volume.name} cannot be labels: it holds colours or fractions.")
    return values.astype(
        np.result_type(*map(np.min_scalar_type, map(int, (values.min(), values.max()))))
    )


def _display_range(volume: Volume) -> tuple[float, float]:
    """The range of a sample, without padding far below the rest or a few very bright voxels."""
    data = (volume.data, *volume.pyramid)[-1][(0,) * volume.has_time]
    depth, height, width = data.shape[:3]
    planes = data[depth // 2, None] if is_lazy(data) else data[:: 1 + depth // 32]
    sample = np.asarray(planes[:, :: 1 + height // 128, :: 1 + width // 128], float)
    values = np.sort(sample[np.isfinite(sample)])
    if not len(values) or values[0] == values[-1]:
        return (float(values[0]), float(values[0]) + 1) if len(values) else (0.0, 1.0)
    rest = values[values > values[0]]
    low, bright = values[0], rest[int(0.999 * len(rest))]
    if rest[0] < bright and low < 0 and rest[0] - low > 0.1 * (bright - rest[0]):
        low = rest[0]
    return float(low), float(min(values[-1], bright + 0.25 * (bright - low)))
