"""Which axis of a stack counts sections, and which holds colours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import AnyArray, as_array
from ..errors import InputError


@dataclass(frozen=True)
class Layout:
    """`axis` counts the sections; with `rgb`, the last axis holds colours and perhaps alpha."""

    axis: int
    rgb: bool

    @property
    def channels(self) -> int:
        return 3 if self.rgb else 1

    def grid(self, array: AnyArray) -> tuple[int, ...]:
        """The shape without the colour axis."""
        return tuple(array.shape[:-1] if self.rgb else array.shape)


def is_list(stack: Any) -> bool:
    return isinstance(stack, list | tuple)


def looks_rgb(shape: tuple[int, ...], axes: int) -> bool:
    """Whether `shape` is that of a colour image with `axes` other axes."""
    return len(shape) == axes + 1 and shape[-1] in (3, 4)


def find_layout(stack: Any, axis: int, rgb: bool | None) -> Layout:
    """The layout of an array or a list of sections; `rgb=None` goes by the shape."""
    if is_list(stack):
        if axis != 0:
            raise InputError("A list of sections has no axis to choose; leave axis at 0.")
        shapes = [(len(stack), *as_array(section).shape) for section in stack]
    else:
        shapes = [as_array(stack).shape]
    if not shapes or any(0 in shape for shape in shapes):
        raise InputError("The stack has no pixels.")
    if len({looks_rgb(shape, 3) for shape in shapes}) > 1:
        raise InputError("The stack mixes colour and grey sections.")
    rgb = looks_rgb(shapes[0], 3) if rgb is None else rgb
    for shape in shapes:
        if not (looks_rgb(shape, 3) if rgb else len(shape) == 3):
            kind = "three axes and 3 or 4 colours" if rgb else "three axes"
            raise InputError(f"A stack of sections needs {kind}, but its shape is {shape}.")
    if not -3 <= axis < 3:
        raise InputError(f"axis must be 0, 1 or 2, not {axis}.")
    return Layout(int(axis) % 3, bool(rgb))


def as_mask(mask: Any, grid: tuple[int, ...], name: str) -> AnyArray:
    """`mask` as a bool array of shape `grid`, or None."""
    if mask is None:
        return None
    mask = as_array(mask)
    if mask.shape != grid:
        raise InputError(f"The {name} has shape {mask.shape}, but the image has {grid}.")
    return mask if mask.dtype == bool else mask > 0


def one_each(masks: Any, count: int, name: str) -> list[Any]:
    """The masks of a list of sections."""
    if masks is None:
        return [None] * count
    if len(masks) != count:
        raise InputError(f"The {name} has {len(masks)} sections, but the stack has {count}.")
    return [masks[index] for index in range(count)]


def move_first(array: AnyArray, axis: int | None) -> AnyArray:
    """A view with `axis` in front, or with a new axis there if it is None."""
    if array is None:
        return None
    return array[None] if axis is None else np.moveaxis(array, axis, 0)
