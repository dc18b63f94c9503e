"""Peak memory and scaling of the commands on an OME-Zarr that need not fit in memory.

python benchmarks/large.py [--gigabytes 8] [--chunks cubes sections] [--commands learn align]

Each command runs in its own process, on a generated stack and on one a tenth as deep. The stacks
are written to the temporary folder, which needs room for about their size, and then deleted.
It needs Linux, where a process can read its own peak memory.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr
from timing import markdown_table

SIDE = 2048
CHUNKS = {"cubes": (64, 64, 64), "sections": (1, SIDE, SIDE)}
COMMANDS = ("learn", "enhance", "align", "cluster", "quantise")
SECTION_BYTES = 2 * SIDE**2


def flickering_sections(count):
    """A disc of three noisy tissues on a dark background, with a gain for each section."""
    rng = np.random.default_rng(0)
    y, x = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    tissue = np.digitize(np.sin(9 * x) + np.cos(7 * y), [-0.5, 0.5])
    means = np.where(x**2 + y**2 < 0.8, np.float32([400, 700, 1100])[tissue], np.float32(20))
    noise = rng.normal(0, 1, (SIDE + 256, SIDE)).astype(np.float32)
    for _ in range(count):
        shift, gain = rng.integers(256), np.float32(rng.uniform(0.9, 1.1))
        yield (gain * means * (1 + 0.02 * noise[shift : shift + SIDE])).astype(np.uint16)


def write_stack(path, depth, chunks):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    array = zarr.create_group(path, attributes={"ome": ome}).create_array(
        "0",
        shape=(depth, SIDE, SIDE),
        chunks=chunks,
        dtype=np.uint16,
        compressors=zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"),
        dimension_names=list("zyx"),
    )
    sections = flickering_sections(depth)
    for start in range(0, depth, chunks[0]):
        stop = min(start + chunks[0], depth)
        array[start:stop] = np.stack([next(sections) for _ in range(start, stop)])


def processor_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure(command, source):
    """Seconds, processor seconds and peak resident megabytes of one run of the command."""
    output = source.with_name("model.json" if command == "learn" else "result.ome.zarr")
    # A child inherits its parent's peak, so the command reports its own as it ends.
    script = (
        "import atexit, pathlib, napari_hetero.cli as cli;"
        "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text()));"
        "cli.main()"
    )
    words = [sys.executable, "-c", script, command, source, "-o", output]
    start, used = time.perf_counter(), processor_seconds()
    run = subprocess.run(words, capture_output=True, text=True, check=False)
    seconds, used = time.perf_counter() - start, processor_seconds() - used
    if run.returncode:
        sys.exit(run.stderr)
    shutil.rmtree(output) if output.is_dir() else output.unlink()
    return seconds, used, int(run.stdout.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def compare(command, small, large):
    measure(command, small)  # compiles the kernels
    short, short_used, _ = measure(command, small)
    long, long_used, peak = measure(command, large)
    ratios = f"{long / short:.1f}×", f"{long_used / short_used:.1f}×"
    return f"{short:.1f}", f"{long:.1f}", *ratios, f"{peak:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--chunks", nargs="+", choices=CHUNKS, default=list(CHUNKS))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    options = parser.parse_args()
    tenth = max(2, round(options.gigabytes * 1e8 / SECTION_BYTES + 0.5))
    rows = []
    for name in options.chunks:
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, "small.ome.zarr"), Path(folder, "large.ome.zarr")
            write_stack(small, tenth, CHUNKS[name])
            write_stack(large, 10 * tenth, CHUNKS[name])
            for command in options.commands:
                rows.append((f"`{command}`", name, *compare(command, small, large)))
                print(*rows[-1], file=sys.stderr)
    size = 10 * tenth * SECTION_BYTES / 1e9
    print(f"{10 * tenth}×{SIDE}×{SIDE} uint16 ({size:.1f} GB), {os.cpu_count()} cores\n")
    header = "Command", "Chunks", "A tenth (s)", "All (s)", "Ratio", "CPU ratio", "Peak MB"
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
