"""An image with its geometry, and what is needed to save it the way it was stored."""

from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.arrays import AnyArray, Floats, as_dask, frozen, is_lazy
from ..core.errors import InputError


@dataclass(frozen=True, eq=False)
class Layout:
    """How the source file held the image. Stored axes are counted from slowest to fastest."""

    axes: tuple[int, ...] = (0, 1, 2)  # the stored axis that became z, y and x
    flips: tuple[bool, ...] = (False, False, False)  # whether z, y and x were reversed
    ndim: int = 3  # 2 for a plain picture; above 3 where unused axes of length 1 trail
    seconds: float | None = None  # between time points
    channels: bool = False  # the leading axis holds channels, not time
    unit: str = "millimeter"  # of length, as OME-Zarr spells it
    section_sizes: tuple[tuple[int, int], ...] = ()  # before padding, if they differ
    zarr_version: str = "0.5"
    nifti: dict[str, Any] = field(default_factory=dict)  # the header's geometry fields


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels and where they are.

    Attributes:
        data: ([t,] z, y, x[, rgb]), NumPy or lazy. A 2-D image is given a z axis of length 1.
        affine: 4×4, from (z, y, x) index to RAS millimetres.
        rgb: the last axis holds colours. It is never guessed from the shape.
        anatomical: the affine places the image in a body; `read` then turns the data so that z
            runs to S, y to A and x to R. Other images stay as stored, with row 0 at the top, and
            are placed as ITK places them: x runs to L and y to P.
        spacing_known: False where the file gave no spacing, and 1 mm stands in for it.
        sources: the path that was opened, then any other files that were read.
        notices: sentences that the user should see.
        valid: None, or a bool (z, y, x) array that is False on the padding of unequal sections.
        section_names: the file of each z section, for a folder of pictures.
        pyramid: the coarser levels of a multiscale file.
        is_labels: the values are classes, so they are never averaged on saving.
        slice_widths: None, or under uneven gaps each slice's width as a multiple of the spacing,
            in a shape that broadcasts to (z, y, x).

    Raises:
        InputError: if the data has too few or too many axes, or the affine is singular.
    """

    data: AnyArray = field(repr=False)
    affine: Floats
    _: KW_ONLY
    rgb: bool = False
    anatomical: bool = True
    spacing_known: bool = True
    name: str = "image"
    sources: tuple[Path, ...] = field(default=(), repr=False)
    notices: tuple[str, ...] = ()
    valid: AnyArray | None = field(default=None, repr=False)
    section_names: tuple[str, ...] = field(default=(), repr=False)
    pyramid: tuple[AnyArray, ...] = field(default=(), repr=False)
    is_labels: bool = False
    slice_widths: Floats | None = field(default=None, repr=False)
    layout: Layout = field(default_factory=Layout, repr=False)

    def __post_init__(self) -> None:
        data = self.data if hasattr(self.data, "shape") else np.asarray(self.data)
        axes = len(data.shape) - self.rgb
        if axes not in (2, 3, 4) or 0 in data.shape:
            raise InputError(
                f"An image needs 2 to 4 axes besides colour, none empty, not shape {data.shape}."
            )
        if self.rgb and data.shape[-1] not in (3, 4):
            raise InputError(f"A colour image ends in 3 or 4 channels, not {data.shape[-1]}.")
        if axes == 2:
            data = (as_dask(data) if is_lazy(data) else data)[None]
            object.__setattr__(self, "layout", replace(self.layout, ndim=2))
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "affine", checked_affine(self.affine))

    @classmethod
    def from_spacing(
        cls,
        data: AnyArray,
        spacing: Any = None,
        *,
        translate: Any = (0, 0, 0),
        anatomical: bool = False,
        **fields: Any,
    ) -> Self:
        """A volume on an upright grid, from ([z,] y, x) millimetres; None means unknown."""
        fields.setdefault("spacing_known", spacing is not None)
        affine = np.eye(4)
        affine[:3, :3] = np.diag((1, 1, 1, *(() if spacing is None else spacing))[-3:])
        affine[:3, 3] = (0, 0, 0, *translate)[-3:]
        return cls(data, _to_ras(anatomical) @ affine, anatomical=anatomical, **fields)

    @property
    def has_time(self) -> bool:
        """Whether an axis precedes z. It is for a slider, and never a neighbour axis."""
        return len(self.data.shape) - self.rgb == 4

    @property
    def grid(self) -> tuple[int, ...]:
        """The (z, y, x) shape."""
        return tuple(self.data.shape[self.has_time :][:3])

    @property
    def spacing(self) -> tuple[float, ...]:
        """The (z, y, x) distance between neighbouring voxels, in mm."""
        return tuple(np.linalg.norm(self.affine[:3, :3], axis=0).tolist())

    @property
    def translate(self) -> tuple[float, ...]:
        """The first voxel's (z, y, x) position in mm, for a viewer that scales by `spacing`."""
        return tuple((_to_ras(self.anatomical).T @ self.affine)[:3, 3].tolist())

    @property
    def voxel_ml(self) -> Floats:
        """Millilitres of each voxel, under tilt and uneven gaps too; broadcasts to (z, y, x)."""
        widths = np.ones((1, 1, 1)) if self.slice_widths is None else self.slice_widths
        return widths * float(abs(np.linalg.det(self.affine[:3, :3]))) / 1000

    def with_data(
        self, array: AnyArray, *, is_labels: bool = False, rgb: bool | None = None
    ) -> "Volume":
        """A result on this grid, which saves in the source's axis order with its affine.

        `array` may lack the time or colour axis, and the z axis of a 2-D image.

        Raises:
            InputError: if `array` is on another grid.
        """
        shape = tuple(array.shape)
        own = tuple(self.data.shape[self.has_time :])
        if rgb is None:
            rgb = self.rgb and (shape[-4:] == own or (1, *shape) == own)
        result = replace(self, data=array, rgb=rgb, is_labels=is_labels, pyramid=())
        if result.grid != self.grid:
            raise InputError(f"Data of shape {shape} does not fit a grid of {self.grid} voxels.")
        return replace(result, layout=self.layout)


def checked_affine(affine: Any) -> Floats:
    """A read-only copy of `affine`, which must give voxels a volume."""
    matrix = frozen(affine, np.float64)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        raise InputError("The image's geometry is unusable: its voxels have no size or position.")
    return matrix


def _to_ras(anatomical: bool) -> Floats:
    """From millimetres along (z, y, x) to RAS."""
    sign = 1 if anatomical else -1
    return np.array([[0, 0, sign, 0], [0, sign, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]], np.float64)
