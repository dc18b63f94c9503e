"""MINC 1 and 2, through nibabel."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from .guards import check_memory
from .volume import Volume


def read(path: Path, lazy: bool | None) -> Volume:
    image: Any = nib.load(path, mmap=False)
    check_memory(path, image.shape, np.float64)
    # Unlike NIfTI, MINC's axes come slowest first, and its real values are always fractions.
    return Volume(np.asarray(image.dataobj, np.float32), image.affine)
