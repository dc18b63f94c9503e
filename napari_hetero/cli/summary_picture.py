"""A sheet of titled panels, drawn without a display."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.arrays import Array
from ..core.maps import Curve
from ..core.palette import label_colours

_COLUMNS, _SIDE, _TITLE, _GAP = 4, 360, 28, 8


class SummaryPicture:
    """Panels fill the sheet row by row."""

    def __init__(self, rows: int) -> None:
        size = (_COLUMNS * (_SIDE + _GAP) + _GAP, rows * (_SIDE + _TITLE + _GAP))
        self._sheet = Image.new("RGB", size, (38, 41, 48))
        self._font = ImageFont.load_default(15)
        self._panels = 0

    def add_grey(
        self, title: str, values: Array, limits: Sequence[float], spacing: Sequence[float]
    ) -> None:
        self._add_pixels(title, np.interp(values, limits, (0, 255)), spacing)

    def add_labels(self, title: str, labels: Array, spacing: Sequence[float]) -> None:
        self._add_pixels(title, 255 * label_colours(int(labels.max()))[labels, :3], spacing)

    def add_curve(self, title: str, curve: Curve) -> None:
        panel = Image.new("RGB", (_SIDE, _SIDE))
        draw = ImageDraw.Draw(panel)
        ends, left, top, right, bottom = curve.inputs[[0, -1]], 56, 28, _SIDE - 24, _SIDE - 52
        draw.rectangle((left, top, right, bottom), outline="grey")
        draw.line((left, bottom, right, top), fill="grey")
        x, y = (
            np.interp(curve.inputs, ends, (left, right)),
            np.interp(curve.outputs, ends, (bottom, top)),
        )
        draw.line(list(zip(x, y, strict=True)), fill=(230, 159, 0), width=3)
        low, high = (f"{end:.0f}" for end in ends)
        for place, text, anchor in (
            ((left, bottom + 6), low, "mt"),
            ((right, bottom + 6), high, "mt"),
            ((left - 6, bottom), low, "rb"),
            ((left - 6, top), high, "rt"),
            (((left + right) / 2, bottom + 26), "Original intensity", "mt"),
            ((left, top - 6), "Enhanced intensity", "lb"),
        ):
            draw.text(place, text, font=self._font, anchor=anchor)
        self._add(title, panel)

    def save(self, path: Path) -> None:
        self._sheet.save(path)

    def _add_pixels(self, title: str, pixels: Array, spacing: Sequence[float]) -> None:
        extent = np.multiply(pixels.shape[:2], spacing)
        height, width = np.rint(extent * _SIDE / extent.max()).astype(int).tolist()
        panel = Image.fromarray(pixels.round().astype(np.uint8))
        self._add(title, panel.resize((width, height), Image.Resampling.NEAREST))

    def _add(self, title: str, panel: Image.Image) -> None:
        row, column = divmod(self._panels, _COLUMNS)
        left, top = _GAP + column * (_SIDE + _GAP), row * (_SIDE + _TITLE + _GAP)
        ImageDraw.Draw(self._sheet).text((left, top + 6), title, font=self._font)
        margins = (_SIDE - panel.width) // 2, (_SIDE - panel.height) // 2
        self._sheet.paste(panel, (left + margins[0], top + _TITLE + margins[1]))
        self._panels += 1
