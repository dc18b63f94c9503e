"""Every feature through Python, its dock and its command. The docks need a display.

python benchmarks/interfaces.py warm [SIZE...]    by size (small, usual, large), dtype and order
python benchmarks/interfaces.py cold              the first result of a new process
python benchmarks/interfaces.py start             --help, and napari's start

A dock is timed until its result is on show. A command also starts Python, reads a .npy file and
saves a .nii file. "large" needs about 12 GB of memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_of, markdown_table

from napari_hetero import core

SIZES = {"small": (1, 256, 256), "usual": (200, 512, 512), "large": (2000, 512, 512)}
DTYPES = ("uint8", "int16", "float32")
PYTHON = {
    "learn": lambda image, _: core.learn(image),
    "enhance": lambda image, _: core.contrast(core.learn(image)).apply(image),
    "quantise": lambda image, _: core.quantise(core.learn(image)).apply(image),
    "cluster": lambda image, _: core.cluster(core.learn(image)).apply(image),
    "refine": lambda image, _: core.refine(image, 4).labels,
    "align": lambda image, _: core.align_sections(image).apply(image),
    "match": lambda image, other: core.match_histogram(image, other).apply(image),
}
DOCKS = dict(
    zip(
        PYTHON,
        ("Learn ISVs", "Contrast", "Quantise", "Cluster", "Cluster", *["Align sections"] * 2),
        strict=True,
    )
)
COMMAND = [sys.executable, "-m", "napari_hetero"]


def scan(size, dtype, order="C"):
    depth, _, width = SIZES[size]
    ct = core.head_ct(shape=(min(max(depth, 16), 200), width, width)).image
    if dtype != "int16":
        ct = (ct.clip(-1024, 2047) + 1024) // 13 if dtype == "uint8" else ct * np.float32(1.01)
    ct = ct.astype(dtype)
    # Head after head, since slices that repeat their neighbours would be a special case.
    image = ct[len(ct) // 2] if depth == 1 else np.tile(ct, (depth // len(ct), 1, 1))
    return np.array(image, order=order)


def reference_for(image):
    return np.ascontiguousarray(image[:200, ::2])


def applies(feature, size):
    """One slice is no stack, and the large scan is past Refine's limit."""
    return (feature, size) not in (("align", "small"), ("refine", "large"))


def in_python(feature, image, other, repeats):
    return best_of(partial(PYTHON[feature], image, other), repeats)


def by_command(feature, folder, environment=None):
    words = {"refine": ["cluster", "--refine"], "match": ["match", "--reference", "other.npy"]}
    output = "model.json" if feature == "learn" else "result.nii"
    arguments = [*COMMAND, *words.get(feature, [feature]), "image.npy", "-o", output, "--overwrite"]
    run = partial(subprocess.run, cwd=folder, env=environment, check=True, capture_output=True)
    return best_of(partial(run, arguments), 1)


def open_window():
    from window import Window  # not at the top, or napari would load in the Python timings

    return Window()


def in_dock(window, feature, image, other):
    """The seconds to a result, and the longest time for which the window did not respond."""
    dock, viewer = window.dock(DOCKS[feature]), window.viewer
    window.docks["Cluster"].refine.setChecked(feature == "refine")
    goal = viewer.add_image(other, rgb=False) if feature == "match" else None
    viewer.add_image(image, rgb=False)
    window.rest()
    start, window.longest_stall = time.perf_counter(), 0.0
    if goal is None:
        dock.start()
    else:
        dock.goal.value = goal
    window.wait(lambda: dock.refinement if feature == "refine" else dock.save_button.isEnabled())
    seconds = time.perf_counter() - start
    window.rest()
    stall = window.longest_stall
    viewer.layers.clear()
    return seconds, stall


def save_inputs(folder, image):
    np.save(Path(folder, "image.npy"), image)
    np.save(Path(folder, "other.npy"), reference_for(image))


def short(seconds):
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


def warm(folder, *sizes):
    window, cells = open_window(), {}
    for dtype in DTYPES:  # compile, and import what the docks need
        image = scan("usual", dtype)[::8, ::4, ::4]
        for feature in PYTHON:
            in_python(feature, image, image, 1)
            in_dock(window, feature, image, reference_for(image))
    for size in sizes or SIZES:
        for dtype in DTYPES:
            for order in "CF":
                image = scan(size, dtype, order)
                other = reference_for(image)
                save_inputs(folder, image)
                for feature in (one for one in PYTHON if applies(one, size)):
                    times = {
                        "Python": in_python(feature, image, other, 3),
                        "Dock": in_dock(window, feature, image, other)[0],
                        "Command": by_command(feature, folder),
                    }
                    print(size, dtype, order, feature, times, file=sys.stderr, flush=True)
                    for interface, seconds in times.items():
                        row = cells.setdefault((feature, size), {})
                        row.setdefault(f"{interface}, {dtype}", []).append(short(seconds))
    header = [f"{way}, {dtype}" for way in ("Python", "Dock", "Command") for dtype in DTYPES]
    rows = [
        (*key, *(" / ".join(cells[key][name]) for name in header))
        for key in sorted(cells, key=lambda key: list(PYTHON).index(key[0]))
    ]
    print(markdown_table(["Feature", "Size", *header], rows))


def once(folder, feature, interface):
    """Run in a new process by `cold`."""
    image, other = (np.load(Path(folder, name)) for name in ("image.npy", "other.npy"))
    if interface == "Python":
        print(short(in_python(feature, image, other, 1)))
    else:
        print("{} ({})".format(*map(short, in_dock(open_window(), feature, image, other))))


def cold(folder):
    save_inputs(folder, scan("usual", "int16"))
    rows = []
    for feature in PYTHON:
        rows.append([feature])
        for interface in ("Python", "Dock", "Command"):
            with tempfile.TemporaryDirectory() as cache:
                environment = os.environ | {"NUMBA_CACHE_DIR": cache}
                again = [sys.executable, __file__, "once", feature, interface, folder]
                rows[-1] += [
                    short(by_command(feature, folder, environment))
                    if interface == "Command"
                    else subprocess.check_output(again, env=environment, text=True).strip()
                    for _ in ("with nothing compiled", "from the compiled kernels on disk")
                ]
        print(*rows[-1], file=sys.stderr, flush=True)
    ways = "Python", "Dock", "Command"
    header = [f"{way}, {when}" for way in ways for when in ("first ever", "later")]
    print(markdown_table(["Feature", *header], rows))


def start(_):
    viewer = "import napari, npe2; npe2.PluginManager.instance().discover(); {}; napari.Viewer()"
    jobs = {
        "`napari-hetero --help`": [*COMMAND, "--help"],
        "napari's start, with the plugin": [sys.executable, "-c", viewer.format("pass")],
        "napari's start, with the plugin unregistered": [
            sys.executable,
            "-c",
            viewer.format("npe2.PluginManager.instance().unregister('napari-hetero')"),
        ],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    rows = [(name, f"{best_of(partial(run, words), 7):.2f}") for name, words in jobs.items()]
    print(markdown_table(["", "Seconds"], rows))


if __name__ == "__main__":
    os.environ["NAPARI_CONFIG"] = ""
    match sys.argv[1:]:
        case ["once", feature, interface, folder]:
            once(folder, feature, interface)
        case ["warm" | "cold" | "start" as mode, *rest]:
            with tempfile.TemporaryDirectory() as folder:
                {"warm": warm, "cold": cold, "start": start}[mode](folder, *rest)
        case _:
            sys.exit(__doc__)
