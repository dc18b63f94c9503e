"""Error of section alignment and of its peers on seeded corruptions of even stacks.

    python benchmarks/sections_accuracy.py DATA CASES [SEED]

DATA holds sections/clean/*.tif. CASES holds cases.py, with the corruptions, score and peers.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
import tifffile
from scipy.stats import gmean
from timing import markdown_table

from napari_hetero import core

SEVEN = ["affine", "padding", "stain", "blank", "torn", "debris", "unregistered"]
OTHERS = ["mild", "sparse", "steps", "drift", "gamma", "clipped"]
NEED_OWN_BACKGROUND = {"padding", "stain", "blank", "torn"}
PEERS = ["skimage_reference", "simpleitk", "mean_sd", "percentile", "ratio", "smoothed_mean_sd"]


def ours(**options):
    return lambda stack: core.align_sections(stack, **options).apply(stack)


def errors(cases, methods, stacks, variant, seed):
    """Each method's error, as a geometric mean over `stacks`."""
    rows = []
    for number, (name, stack) in enumerate(stacks):
        native = name == "bwt2"  # it comes with a background of its own
        if native and variant in NEED_OWN_BACKGROUND:
            continue
        tissue = np.ones(stack.shape, bool) if native else None
        corrupted, clean, scored = cases.make_case(stack, variant, seed + number, tissue)
        scored &= clean > 70 if native else True
        rows.append([cases.score(run(corrupted), clean, scored)["error"] for run in methods])
    return gmean(rows)


def shorten(stacks, spread_out):
    """10, 15 and 20 sections of each stack: consecutive, or spread along it."""
    for name, stack in stacks:
        for count in (10, 15, 20):
            start = len(stack) * count // 30
            spaced = np.linspace(0.1 * len(stack), 0.9 * len(stack), count).astype(int)
            yield name, stack[spaced] if spread_out else stack[start : start + count]


def show(header, rows):
    cells = [[name, *(f"{value:.1f}" for value in row)] for name, row in rows.items()]
    print(markdown_table(["case", *header], cells), end="\n\n", flush=True)


def main(data, cases_folder, seed="100"):
    sys.path.insert(0, cases_folder)
    cases, seed = importlib.import_module("cases"), int(seed)
    files = sorted(Path(data, "sections", "clean").glob("*.tif"))
    stacks = [(file.stem, tifffile.imread(file)) for file in files]
    methods = {"default": ours(), "remove": ours(slow_change="remove")}
    methods |= {"chain": ours(method="chain"), "untouched": lambda stack: stack}
    methods |= {name: cases.PEERS[name] for name in PEERS}
    variants = ["clean", *SEVEN, *OTHERS]
    rows = {name: errors(cases, methods.values(), stacks, name, seed) for name in variants}
    show(methods, rows | {"affine to unregistered": gmean([rows[name] for name in SEVEN])})

    methods = {name: methods[name] for name in ("default", "smoothed_mean_sd")}
    short = {
        f"{variant}, {kind}": errors(
            cases, methods.values(), shorten(stacks, spread), variant, seed
        )
        for kind, spread in (("consecutive", False), ("spread out", True))
        for variant in ("clean", "mild", "affine")
    }
    show(methods, short)


if __name__ == "__main__":
    main(*sys.argv[1:])
