"""NIfTI-1 and 2, Analyze and MGH. nibabel handles the headers; the voxels are streamed."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from ..core.arrays import AnyArray, Floats
from ..core.errors import InputError
from . import loading, voxels
from .formats import suffix
from .guards import too_many_axes
from .orientation import REVERSED
from .stamp import stamp_of, with_stamp
from .streaming import compressing, write_raw
from .volume import Layout, Volume

# All that a result inherits from its source's header: no scaling and no free text.
_GEOMETRY = (
    *("qform_code", "sform_code", "pixdim", "xyzt_units", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_MM_PER_CODE = {1: 1e3, 3: 1e-3}
_SECONDS_PER_CODE = {8: 1.0, 16: 1e-3, 24: 1e-6}
_LABEL_INTENT, _COMMENT = 1002, 6


def read(path: Path, lazy: bool | None) -> Volume:
    header, shape, offset, scaling, files = _describe(path)
    is_nifti = isinstance(header, nib.Nifti1Header)
    dtype = header.get_data_dtype()
    colours = (len(dtype.names),) if dtype.names else ()
    i, j, k, *later = (*shape, *(1,) * (3 - len(shape)))
    frames = [length for length in later if length != 1]
    if len(frames) > 1:
        raise too_many_axes(path, shape)
    stored = (*frames, k, j, i, *colours)
    data = _voxels(files[0], offset, stored, np.uint8 if colours else dtype, lazy)
    fields = {name: header[name].copy() for name in _GEOMETRY} if is_nifti else {}
    placed = not is_nifti or bool(header["sform_code"] or header["qform_code"])
    unplaced = f"{path.name} gives no orientation, so left and right may be swapped."
    volume = Volume(
        data if colours else voxels.rescale(data, *scaling),
        _affine(header)[:, REVERSED],
        rgb=bool(colours),
        sources=files,
        notices=() if placed else (unplaced,),
        is_labels=is_nifti and bool(header["intent_code"] == _LABEL_INTENT),
        layout=Layout(ndim=3 if frames else len(shape), seconds=_seconds(header), nifti=fields),
    )
    for extension in header.extensions if is_nifti else ():
        if extension.get_code() == _COMMENT:
            volume = with_stamp(volume, extension.content.decode("latin-1"), holds_affine=True)
    return volume


def _describe(path: Path) -> tuple[Any, tuple[int, ...], int, tuple[float, ...], tuple[Path, ...]]:
    """The header, shape, offset, slope and intercept, and the files with the voxels' own first."""
    if suffix(path) in (".nii", ".nii.gz"):
        # By content, because browsers unpack downloads without renaming them.
        with _opened(path) as file:
            is_second = nib.Nifti2Header.may_contain_header(file.read(540))
            file.seek(0)
            header: Any = (nib.Nifti2Header if is_second else nib.Nifti1Header).from_fileobj(file)
        slope, intercept = header.get_slope_inter()
        scaling = (1.0 if slope is None else slope, intercept or 0.0)
        offset = header.get_data_offset() or header.single_vox_offset
        return header, header.get_data_shape(), offset, scaling, (path,)
    if suffix(path) in (".mgz", ".mgh"):
        with _opened(path) as file:
            header = nib.MGHImage.header_class(file.read(90))
        shape = tuple(map(int, header.get_data_shape()))
        return header, shape, header.get_data_offset(), (1, 0), (path,)
    image: Any = nib.load(path)
    proxy = image.dataobj
    others = [Path(holder.filename) for holder in image.file_map.values()]
    files = (Path(proxy.file_like), *(file for file in others if file.exists()))
    if not isinstance(image.header, nib.Nifti1Header):
        image.header.get_best_affine = lambda: image.affine  # It may come from SPM's .mat file.
    return image.header, proxy.shape, proxy.offset, (proxy.slope, proxy.inter), files


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return suffix(path) != ".img" and file.read(3) == b"\x1f\x8b\x08"


def _opened(path: Path) -> Any:
    return loading.gunzipping(path) if _is_gzip(path) else path.open("rb")


def _voxels(
    path: Path, offset: int, shape: tuple[int, ...], dtype: Any, lazy: bool | None
) -> AnyArray:
    if _is_gzip(path):
        return loading.packed_block(path, 0, shape, dtype, "gzip", skip=offset)
    return loading.raw_block(path, offset, shape, dtype, lazy, loading.LAZY_SCAN_BYTES)


def _affine(header: Any) -> Floats:
    """From (i, j, k) to RAS mm."""
    affine: Floats = np.array(header.get_best_affine(), np.float64)
    if isinstance(header, nib.Nifti1Header):
        empty = ~affine[:3, :3].any(axis=0)
        if empty.tolist() == [False, False, True]:  # A single slice with no thickness.
            normal = np.cross(affine[:3, 0], affine[:3, 1])
            affine[:3, 2] = normal / np.linalg.norm(normal)
        affine[:3] *= _MM_PER_CODE.get(int(header["xyzt_units"]) & 7, 1)
    return affine


def _seconds(header: Any) -> float | None:
    if not isinstance(header, nib.Nifti1Header):
        return None
    step = float(header["pixdim"][4]) * _SECONDS_PER_CODE.get(int(header["xyzt_units"]) & 56, 0)
    return step if step > 0 else None


def write(path: Path, stored: Volume, dtype: np.dtype[Any]) -> None:
    header = _header(stored, dtype)
    with path.open("wb") as plain:
        zipped = suffix(path) == ".nii.gz"
        with compressing(plain) if zipped else nullcontext(plain) as file:
            header.write_to(file)
            write_raw(file, stored.data, dtype, has_time=stored.has_time, scratch=path.parent)


def _header(stored: Volume, dtype: np.dtype[Any]) -> Any:
    layout = stored.layout
    shape = stored.data.shape[: 3 + stored.has_time][::-1]
    if not stored.has_time:
        shape = shape[:2] if layout.ndim == 2 and shape[2] == 1 else shape
        shape += (1,) * (layout.ndim - 3)
    was_second = bool(layout.nifti) and layout.nifti["pixdim"].itemsize == 8
    kind: Any = nib.Nifti2Header if was_second or max(shape) >= 2**15 else nib.Nifti1Header
    header: Any = kind(endianness="<")
    if stored.rgb and dtype != np.uint8:
        raise InputError(f"NIfTI holds colour only as uint8, not {dtype}: save as TIFF instead.")
    channels = "RGBA"[: stored.data.shape[-1]]
    header.set_data_dtype(np.dtype([(name, "u1") for name in channels]) if stored.rgb else dtype)
    header.set_data_shape(shape)
    for name, value in layout.nifti.items():
        header[name] = value
    affine = stored.affine[:, REVERSED]
    # Without a code, the position depends on the shape and is not stated; that stays as it was.
    if not layout.nifti or not np.allclose(_affine(header), affine, rtol=1e-7, atol=1e-9):
        _place(header, affine, layout.seconds)
    header.set_slope_inter(1, 0)
    header["intent_code"] = _LABEL_INTENT if stored.is_labels else 0
    if line := stamp_of(stored, holds_affine=True):
        header.extensions.append(nib.nifti1.Nifti1Extension(_COMMENT, line.encode()))
    return header


def _place(header: Any, affine: Floats, seconds: float | None) -> None:
    header.set_sform(affine, "scanner")
    # A quaternion cannot hold shear, but ITK refuses a sheared file without one.
    header.set_qform(affine, "scanner")
    header.set_xyzt_units("mm", "sec" if seconds else None)
    header["pixdim"][4] = seconds or 1
