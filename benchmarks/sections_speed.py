"""Time of section alignment against scikit-image and SimpleITK, and memory on a lazy stack.

python benchmarks/sections_speed.py            417 × 512 × 512, in memory
python benchmarks/sections_speed.py GIGABYTES  a lazy stack of that size, made as it is read
"""

import resource
import sys
import time

import dask.array as da
import numpy as np
import SimpleITK as sitk
from skimage.exposure import match_histograms
from timing import best_of, markdown_table

from napari_hetero import core


def section(size):
    """Two tissues in a disc on a dark background."""
    radius = np.hypot(*(np.mgrid[:size, :size] / size - 0.5))
    noise = np.random.default_rng(0).standard_normal(radius.shape)
    levels = np.where(radius < 0.4, np.where(radius < 0.25, 150, 100) + 9 * noise, 20 + 3 * noise)
    return levels.astype(np.float32)


def flickering(image, indices, dtype):
    scale = 1 if dtype == np.uint8 else 16
    gains = [scale * np.random.default_rng(index).uniform(0.8, 1.2) for index in indices]
    return np.array([(image * gain).astype(dtype) for gain in gains])


def with_scikit_image(stack):
    return [match_histograms(image, stack[len(stack) // 2]) for image in stack]


def with_simpleitk(stack):
    matcher = sitk.HistogramMatchingImageFilter()
    matcher.SetNumberOfHistogramLevels(256)
    matcher.SetNumberOfMatchPoints(7)
    reference = sitk.GetImageFromArray(stack[len(stack) // 2])
    images = map(sitk.GetImageFromArray, stack)
    return [sitk.GetArrayFromImage(matcher.Execute(image, reference)) for image in images]


def timings(dtype):
    stack = flickering(section(512), range(417), dtype)
    summary = core.summarise_sections(stack)
    maps = core.fit_sections(summary)
    passes = [lambda: core.summarise_sections(stack), lambda: maps.apply(stack)]
    read, apply = map(best_of, passes)
    with core.threads(1):
        alone = [best_of(run) / shared for run, shared in zip(passes, (read, apply), strict=True)]
    fit = best_of(lambda: core.fit_sections(summary))
    total = best_of(lambda: core.align_sections(stack).apply(stack))
    peers = [best_of(lambda p=p: p(stack), 2) / total for p in (with_scikit_image, with_simpleitk)]
    seconds = [f"{value:.3f}" for value in (read, fit, apply, total)]
    return [np.dtype(dtype).name, *seconds, *(f"{ratio:.1f}×" for ratio in peers + alone)]


def lazy(gigabytes):
    image, depth = section(1024), 8
    chunks = ((depth,) * round(gigabytes * 2**30 / (2 * image.size * depth)), (1024,), (1024,))

    def make(block_id):
        return flickering(image, range(depth * block_id[0], depth * (block_id[0] + 1)), np.uint16)

    stack = da.map_blocks(make, chunks=chunks, meta=np.empty((0, 0, 0), np.uint16))
    start = time.perf_counter()
    core.align_sections(stack).apply(stack).max().compute()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"{gigabytes:g} GB: {time.perf_counter() - start:.1f} s, peak memory {peak:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        lazy(float(sys.argv[1]))
    else:
        header = ["dtype", "read (s)", "fit (s)", "apply (s)", "all (s)", "on scikit-image"]
        header += ["on SimpleITK", "read, on one thread", "apply, on one thread"]
        print(markdown_table(header, map(timings, (np.uint8, np.uint16, np.float32))))
