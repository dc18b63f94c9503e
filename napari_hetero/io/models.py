"""Models as small versioned JSON files. They hold sums per intensity bin, and nothing else."""

import base64
import zlib
from collections.abc import Iterable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, model_validator

from ..core.binning import DIFFERENCE_CLASSES
from ..core.model import Model
from .documents import Document, load_document, save_document
from .formats import PathLike

_COLUMNS = 2 * DIFFERENCE_CLASSES - 1
_WORD = np.dtype("<u8")
_Size = Annotated[FiniteFloat, Field(ge=0)]


class ModelFile(Document):
    kind: str = "model"
    version: int = 1
    spread: Literal["sd", "mad", "iqr"]
    auto_mask: bool
    lowest: FiniteFloat
    highest: FiniteFloat
    step: _Size
    unit: Annotated[FiniteFloat, Field(gt=0)]
    edges: list[FiniteFloat]
    centres: list[FiniteFloat]
    counts: list[NonNegativeInt]
    squares: list[_Size]
    isd: str

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        bins = len(self.centres)
        if not len(self.edges) - 1 == len(self.counts) == len(self.squares) == bins > 1:
            raise ValueError("its lists differ in length")
        edges, centres = np.array(self.edges), np.array(self.centres)
        if not ((edges[:-1] <= centres) & (centres <= edges[1:]) & (edges[:-1] < edges[1:])).all():
            raise ValueError("its bins are out of order")
        overlaps = self.lowest < min(self.highest, edges[-1]) and self.highest > edges[0]
        if not (0 < sum(self.counts) < 2**62 and overlaps):
            raise ValueError("its counts or range are impossible")
        self.to_model()
        return self

    def to_model(self) -> Model:
        size = len(self.centres) * _COLUMNS * _WORD.itemsize
        try:
            unpacker = zlib.decompressobj()
            packed = unpacker.decompress(base64.b64decode(self.isd), size + 1)
            if not unpacker.eof:
                raise ValueError("the checksum is missing")
            planes = np.frombuffer(packed, np.uint8).reshape(_WORD.itemsize, size // _WORD.itemsize)
        except (zlib.error, ValueError) as error:
            raise ValueError("its ISD table cannot be unpacked") from error
        isd = planes.T.copy().view(_WORD).reshape(-1, _COLUMNS) / 2
        return Model(isd=isd, **self.model_dump(exclude={"kind", "version", "isd"}))


def save_model(
    path: PathLike, model: Model, *, overwrite: bool = False, protect: Iterable[PathLike] = ()
) -> None:
    """Save `model`, completely or not at all; `load_model` gives back exactly the same."""
    # Ties are counted in halves. Grouping the bytes by significance compresses best.
    planes = (2 * model.isd).astype(_WORD).reshape(-1, 1).view(np.uint8).T
    fields = {
        name: np.asarray(getattr(model, name)).tolist()
        for name in ModelFile.model_fields.keys() - {"kind", "version", "isd"}
    }
    document = ModelFile(isd=base64.b64encode(zlib.compress(planes.tobytes())).decode(), **fields)
    save_document(path, document, overwrite=overwrite, protect=protect)


def load_model(path: PathLike) -> Model:
    """Raises `InputError` if the file is damaged, of another kind or from a newer version."""
    return load_document(path, ModelFile).to_model()
