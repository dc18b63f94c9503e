"""A folder of pictures as a stack of sections, one file each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from natsort import natsorted, ns

from ..core.arrays import Array
from ..core.progress import report
from .axes import Scale, picture_volume
from .formats import SECTION_SUFFIXES, files_in, format_by_suffix, stem, suffix
from .guards import dimensions, explained, listed
from .loading import planes, unpadded, wants_lazy
from .series import Series, choose
from .volume import Volume

_NUMBER = re.compile(r"\d+")
# How QuickNII and DeepSlice number sections, whatever slide number comes before.
_SECTION_NUMBER = re.compile(r"_s(\d+)")


def list_series(path: Path) -> list[Series]:
    return _described(_sets(path)[0])


def read(path: Path, lazy: bool | None, selector: str | None) -> Volume:
    sets, skipped = _sets(path)
    files, notices = _in_order(sets[choose(path, _described(sets), selector)])
    headers = []
    for file in files:
        with explained(file):
            headers.append(_format(file).describe_section(file))
        report("Reading headers", len(headers), len(files))
    shapes, dtypes, scales = zip(*headers, strict=True)
    sizes = [shape[:2] for shape in shapes]
    rgb = any(len(shape) == 3 for shape in shapes)
    shape = (len(files), *np.max(sizes, axis=0).tolist(), *(3,) * rgb)
    dtype = np.result_type(*set(dtypes))
    lazy = wants_lazy(lazy, shape, dtype)
    data = planes(path, partial(_fill, files), shape, dtype, lazy=lazy)
    valid = None
    if len(set(sizes)) > 1:
        valid = unpadded(sizes, shape[:3], lazy=lazy)
        notices.append(
            f"The sections differ in size, so they are padded to {dimensions(shape[1:3])}; the "
            "padding is ignored."
        )
    if odd := [file.name for file, own in zip(files, dtypes, strict=True) if own != dtype]:
        notices.append(f"Some sections are not {dtype}, and keep their values: {listed(odd)}.")
    if skipped:
        notices.append(f"Files that are not sections were skipped: {listed(skipped)}.")
    # One picture cannot say how far away the next is.
    steps = {axis: step for axis, step in scales[0].steps.items() if axis != "Z"}
    volume = picture_volume([data], "ZYX" + "S" * rgb, Scale(steps, scales[0].unit))
    return replace(
        volume,
        valid=valid,
        layout=replace(volume.layout, section_sizes=() if valid is None else tuple(sizes)),
        sources=tuple(files),
        section_names=tuple(file.name for file in files),
        notices=(*notices, *volume.notices),
    )


def _format(file: Path) -> ModuleType:
    return import_module(f".{format_by_suffix(file)}", __package__)


def _fill(files: Sequence[Path], indices: Sequence[int], out: Array) -> None:
    for plane, index in zip(out, indices, strict=True):
        with explained(files[index]):
            picture = _format(files[index]).read_section(files[index])
            height, width = picture.shape[:2]
            plane[:height, :width] = picture[..., None] if picture.ndim < plane.ndim else picture


def _numbers(file: Path) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(stem(file))))


def _sets(folder: Path) -> tuple[list[list[Path]], list[str]]:
    """The stacks in a folder, each in natural order, and the names of the other files."""
    everything = natsorted(
        files_in(folder, depth=0), key=lambda f: (stem(f), f.name), alg=ns.IGNORECASE
    )
    files = [file for file in everything if suffix(file) in SECTION_SUFFIXES]
    numbered = [file for file in files if _numbers(file)]
    if len(numbered) > len(files) / 2:
        files = numbered  # An overview or a thumbnail lies beside them.
    skipped = sorted(file.name for file in set(everything) - set(files))
    patterns = defaultdict(list)
    for file in files:
        patterns[_NUMBER.sub("#", file.name.lower())].append(file)
    # s1.png and s1_mask.png belong to two stacks, but a lone s2b.png is one more section.
    repeats = len(numbered) - len(set(map(_numbers, numbered)))
    if sum(len(set_) > 1 for set_ in patterns.values()) > 1 and repeats > len(files) / 4:
        return list(patterns.values()), skipped
    return [files], skipped


def _described(sets: list[list[Path]]) -> list[Series]:
    return [
        Series(str(number), f"{len(files)} sections, {files[0].name} to {files[-1].name}")
        for number, files in enumerate(sets, 1)
    ]


def _in_order(files: list[Path]) -> tuple[list[Path], list[str]]:
    """The files in section order, and notices about their numbering."""
    notices = []
    stated = {int(found[1]): file for file in files if (found := _SECTION_NUMBER.search(file.name))}
    if len(stated) == len(files):
        numbers = sorted(stated)
        if files != (files := [stated[number] for number in numbers]):
            notices.append("The sections are in the order of their _s numbers, not of their names.")
    else:
        columns = zip(*map(_numbers, files), strict=False)
        varying = [list(column) for column in columns if len(set(column)) > 1]
        numbers = varying[0] if len(varying) == 1 else []
    steps = np.diff(numbers)
    usual = int(np.gcd.reduce(steps)) if len(steps) else 0
    # Numbers that seldom advance by the same step, such as times, do not count sections.
    if usual and 2 * np.count_nonzero(steps == usual) >= len(steps):
        gaps = [
            f"{_span(numbers[n] + usual, numbers[n + 1] - usual)} "
            f"(between {files[n].name} and {files[n + 1].name})"
            for n in np.flatnonzero(steps > usual)
        ]
        notices += [f"Sections are missing from the numbering: {listed(gaps)}."] if gaps else []
    return files, notices


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"
