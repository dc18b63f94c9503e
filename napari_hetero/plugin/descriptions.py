"""Layers and numbers in words."""

import math

import numpy as np

from ..core.arrays import Array, is_lazy
from ..core.blocks import Block
from ..core.blocks import scan as scan_blocks
from .scans import Scan


def readable(number: float, figures: int = 4) -> str:
    """A few significant figures, with no exponent for everyday sizes. NaN is blank."""
    if math.isnan(number):
        return ""
    return f"{number:.0f}" if 10 ** (figures - 1) <= abs(number) < 1e9 else f"{number:.{figures}g}"


def describe(scan: Scan, values: str) -> str:
    volume = scan.grid
    axes = ("…", "t", "z", "y", "x")[-len(scan.shape) :]
    spacing = " × ".join(f"{step:.4g}" for step in volume.spacing[-len(scan.shape) :])
    lines = [
        scan.name,
        f"Shape: {' × '.join(map(str, scan.shape))} ({', '.join(axes)})",
        f"Spacing: {spacing} mm" if volume.spacing_known else "Spacing: not in the file",
        f"Values: {values} ({scan.levels[0].dtype}{', colour' * scan.rgb})",
    ]
    if len(scan.levels) > 1:
        lines.append(f"Resolution levels: {len(scan.levels)}")
    return "\n\n".join(["\n".join(lines), *volume.notices])


def value_range(scan: Scan) -> str:
    """Exact for data in memory. Lazy data is judged by one slice, so that it stays unread."""
    data, remark = scan.levels[-1], ""
    if is_lazy(data):
        data, remark = (
            np.asarray(data[tuple(n // 2 for n in data.shape[: len(scan.shape) - 2])]),
            " in the middle slice",
        )
    ends = np.array(list(scan_blocks(_ends, data, stage="Measuring")))
    low, high = np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])
    return "none" if np.isnan(low) else f"{low:.6g} to {high:.6g}{remark}"


def _ends(_: Block, piece: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(piece, axis=None)), float(np.fmax.reduce(piece, axis=None))
