"""PNG, JPEG and BMP pictures, as grey or RGB. Their dots per inch say nothing of the specimen."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from ..core.arrays import Array
from ..core.errors import InputError
from .axes import Scale
from .volume import Volume

_GREY_MODES = ("1", "L", "LA", "I", "I;16")


def read(path: Path, lazy: bool | None) -> Volume:
    picture = read_section(path)
    return Volume.from_spacing(picture, rgb=picture.ndim == 3)


def describe_section(path: Path) -> tuple[tuple[int, ...], np.dtype[Any], Scale]:
    """The (y, x[, rgb]) shape, type and scale of a picture."""
    with _opened(path) as image:
        shape = (image.height, image.width, *(() if _is_grey(image) else (3,)))
        return shape, np.dtype(np.uint16 if _is_deep(image) else np.uint8), Scale({})


def read_section(path: Path) -> Array:
    """The pixels as stored, except that transparent colours are laid over white."""
    with _opened(path) as image:
        grey = _is_grey(image)
        if _is_deep(image):
            import imagecodecs  # Pillow would cut 16-bit colour down to 8.

            deep: Array = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
            return deep[..., 0] if grey else deep[..., :3]
        if grey or not image.has_transparency_data:
            mode = "L" if grey else "RGB"
            return np.array(image if image.mode == mode else image.convert(mode))
        white = Image.new("RGBA", image.size, "white")
        return np.array(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP")) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path.name} claims more than {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} million "
            "pixels, the most for PNG and JPEG: save it as TIFF."
        ) from error


def _is_deep(image: ImageFile.ImageFile) -> bool:
    return image.format == "PNG" and ";16" in str(image.tile[0][3])


def _is_grey(image: ImageFile.ImageFile) -> bool:
    if image.mode == "P" and image.palette:
        mode, table = image.palette.getdata()
        colours = np.frombuffer(bytes(table), np.uint8).reshape(-1, len(mode))[:, :3]
        return bool((colours == colours[:, :1]).all())
    return image.mode in _GREY_MODES or (_is_deep(image) and "LA" in str(image.tile[0][3]))
