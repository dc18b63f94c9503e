"""The areas of a Shapes layer as a mask on an image's grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import InputError


@dataclass(frozen=True)
class Outlines:
    """Polygons in the image's own indices. Where they lack leading axes, they run through them."""

    polygons: list[Floats]

    @classmethod
    def of(cls, shapes: Any, image: Any) -> "Outlines":
        polygons = []
        for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
            if kind not in ("line", "path"):
                points = _ellipse(corners) if kind == "ellipse" else corners
                lead = (0,) * max(image.ndim - shapes.ndim, 0)
                indices = [image.world_to_data((*lead, *shapes.data_to_world(p))) for p in points]
                polygons.append(np.array(indices)[:, len(lead) :])
        return cls(polygons)

    def mask(self, shape: tuple[int, ...]) -> Array:
        from skimage.draw import polygon2mask

        if not self.polygons:
            raise InputError("The mask is empty: draw a rectangle, ellipse or polygon in it.")
        own_shape = shape[-self.polygons[0].shape[1] :]
        mask = np.zeros(own_shape, bool)
        for polygon in self.polygons:
            plane = np.sort(np.argsort(np.ptp(polygon, axis=0), kind="stable")[-2:])
            fixed = np.rint(polygon[0]).astype(int)
            index = [slice(None) if axis in plane else at for axis, at in enumerate(fixed)]
            if all(axis in plane or 0 <= at < own_shape[axis] for axis, at in enumerate(fixed)):
                mask[tuple(index)] |= polygon2mask(np.take(own_shape, plane), polygon[:, plane])
        return np.broadcast_to(mask, shape)


def _ellipse(corners: Floats) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)[:, None]
    first, second = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return np.asarray(corners.mean(0) + np.cos(angles) * first + np.sin(angles) * second)
