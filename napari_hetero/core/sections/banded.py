"""Symmetric banded systems with a few unknowns for each section."""

import numpy as np

from ..arrays import Floats


def solve_blocks(blocks: dict[int, Floats], right: Floats) -> Floats:
    """Solve a positive definite system for `right` (sections, size, ...).

    `blocks[lag]` is (sections − lag, size, size); its entry z joins section z + lag to section z.
    """
    from scipy.linalg import solveh_banded

    sections, size = right.shape[:2]
    band = np.zeros((size * (max(blocks) + 1), sections, size))
    for lag, block in blocks.items():
        for row in range(size):
            for column in range(size if lag else row + 1):
                band[lag * size + row - column, : len(block), column] = block[:, row, column]
    flat = band.reshape(len(band), -1)[: sections * size]
    solution = solveh_banded(flat, right.reshape(sections * size, -1), lower=True)
    return np.asarray(solution.reshape(right.shape))
