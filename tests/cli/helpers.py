"""Small images, and ways to look at what a command did."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from napari_hetero import io

AFFINE = np.array([[0, 0, 1.0, -20], [0, 1.5, 0, 31], [2.5, 0, 0, -47], [0, 0, 0, 1]])
ROOT = Path(__file__).resolve().parents[2]


def scan(seed=0, shape=(12, 40, 36)):
    """A rod of three noisy tissues in air."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[-1 : 1 : shape[-2] * 1j, -1 : 1 : shape[-1] * 1j]
    radius = np.hypot(y - 0.05, x + 0.1)
    means = np.array([900, 600, 300, 10])[np.digitize(radius, [0.3, 0.55, 0.8])]
    return (means * (1 + rng.normal(0, 0.03, shape)) + rng.normal(0, 2, shape)).astype(np.int16)


def flickering(seed=0, shape=(12, 40, 36)):
    gains = np.random.default_rng(seed).uniform(0.8, 1.2, (shape[0], 1, 1))
    return (scan(seed, shape).clip(0) * gains / 5).clip(0, 255).astype(np.uint8)


def save(path, array, **fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    io.write(path, io.Volume(array, AFFINE, **fields))
    return Path(path)


def voxels(path):
    return io.read(path, lazy=False).data


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def snapshot(folder="."):
    """Every name below `folder`, with each file's date and size."""
    return {
        path: path.is_file() and (path.stat().st_mtime_ns, path.stat().st_size)
        for path in Path(folder).rglob("*")
    }


def start(*words, before="", **environment):
    """The command in a process of its own, after the Python code `before`."""
    script = f"{before}\nfrom napari_hetero.cli import main\nmain()"
    merged = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, words)],
        env={name: value for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
