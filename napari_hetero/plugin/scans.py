"""A frozen snapshot of a layer, which background work can use while the layer changes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import core, io
from ..core.arrays import AnyArray, Array, Region
from .origins import KEY, layer_state, origin_of, volume_of
from .views import reader_of


class Scan:
    """`levels` is the layer's data from fine to coarse; `greys` is the same as intensities."""

    def __init__(self, layer: Any) -> None:
        self.name: str = layer.name
        self.levels: list[AnyArray] = list(layer.data) if layer.multiscale else [layer.data]
        self.state = layer_state(layer)
        self.rgb: bool = self.state["rgb"]
        self.shape: tuple[int, ...] = tuple(self.levels[0].shape[: layer.ndim])
        self.origin = origin_of(self.levels[0], self.state)
        self.placement = {
            name: np.array(getattr(layer, name))
            for name in ("scale", "translate", "rotate", "shear")
        } | {
            "affine": layer.affine.affine_matrix.copy(),
            "units": layer.units,
            "axis_labels": layer.axis_labels,
            "metadata": {KEY: self.origin} if self.origin else {},
        }

    @cached_property
    def greys(self) -> list[AnyArray]:
        return [core.luminance(level) if self.rgb else level for level in self.levels]

    @cached_property
    def readers(self) -> list[Callable[[Region], Array]]:
        return [reader_of(grey) for grey in self.greys]

    @cached_property
    def colour_readers(self) -> list[Callable[[Region], Array]]:
        return [reader_of(level) for level in self.levels]

    @cached_property
    def grid(self) -> io.Volume:
        """The geometry of one volume, without voxels."""
        state = {
            **self.state,
            "rgb": False,
            **{k: self.state[k][-3:] for k in ("scale", "translate")},
        }
        return volume_of(np.broadcast_to(False, self.shape[-3:]), state)

    @property
    def valid(self) -> AnyArray | None:
        return self.origin.volume.valid if self.origin else None

    @property
    def file(self) -> Path | None:
        """The path that holds exactly this data, if there is one."""
        return self.origin.file_of(self.levels[0]) if self.origin else None

    def volume(self, data: AnyArray, *, labels: bool = False) -> io.Volume:
        """A result on this scan's grid."""
        rgb = len(data.shape) > len(self.shape)
        return volume_of(data, {**self.state, "rgb": rgb}, labels=labels)

    def line_up(self, other: "Scan") -> AnyArray:
        """The intensities of `other` on this scan's grid; it may lack leading axes."""
        data = other.greys[0]
        if other.shape == self.shape[-len(other.shape) :] and not (self.origin and other.origin):
            padded = (None,) * (min(len(self.shape), 3) - len(other.shape))
            return np.broadcast_to(np.asarray(data)[padded], self.shape[-3:]) if padded else data
        lined = io.line_up(other.volume(data), self.grid)
        return lined[0] if len(self.shape) == 2 else lined

    def finest_region(self, level: int, region: Region) -> Region:
        """The voxels of the finest level that stand for `region` of a coarser one."""
        if level == 0:
            return region
        sizes = zip(self.shape, self.levels[level].shape, strict=False)
        steps = [max(min(round(n / m), (n - 1) // max(m - 1, 1)), 1) for n, m in sizes]
        return tuple(
            slice(span.start * step, (span.stop - 1) * step + 1, step)
            for span, step in zip(region, steps, strict=False)
        )


def index_at(layer: Any, position: Any) -> tuple[int, ...]:
    """The voxel of `layer` nearest to a world position; it may lie outside the data."""
    return tuple(np.rint(layer.world_to_data(position)).astype(int).tolist())


def voxel_at(layer: Any, position: Any) -> tuple[int, ...] | None:
    index = index_at(layer, position)
    shape = layer.level_shapes[0]
    return index if all(0 <= i < n for i, n in zip(index, shape, strict=True)) else None


def intensity_at(layer: Any, position: Any) -> float | None:
    """The value under the cursor, from the slice on show if the data would be slow to read."""
    voxel = voxel_at(layer, position)
    if voxel is None:
        return None
    if isinstance(layer.data, np.ndarray):
        value = layer.data[voxel]
    else:
        value = layer.get_value(position, world=True)
        value = value[1] if layer.multiscale and value is not None else value
    if value is None:
        return None
    grey = float(core.luminance(np.asarray(value)[None])[0] if layer.rgb else value)
    return grey if np.isfinite(grey) else None


def middle_of(layer: Any) -> tuple[float, ...]:
    """The world position of the layer's middle voxel."""
    return tuple(layer.data_to_world(np.asarray(layer.level_shapes[0]) // 2))


def go_to_slice(dims: Any, layer: Any, axis: int, index: float) -> None:
    """Move the viewer to a slice of `layer`; `axis` counts within its last three."""
    voxel, axis = list(index_at(layer, dims.point)), axis - 3
    voxel[axis] = int(np.clip(round(index), 0, layer.level_shapes[0][axis] - 1))
    dims.set_point(dims.ndim + axis, layer.data_to_world(voxel)[axis])
