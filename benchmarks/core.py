"""Learning, contrast and clustering on a 512×512×200 CT, beside their peers and targets."""

import tracemalloc

import numpy as np
from skimage import exposure, filters
from timing import best_of, markdown_table

from napari_hetero import core

SHAPE = (200, 512, 512)


def learn_with_numpy(image, bins=1000):
    """Eqs 1–2, vectorised, in the image's own integer type."""
    nearest = np.full(image.shape, np.iinfo(image.dtype).max, image.dtype)
    for axis in range(image.ndim):
        steps = abs(np.diff(image, axis=axis))
        for side in slice(1, None), slice(None, -1):
            view = nearest[(slice(None),) * axis + (side,)]
            np.minimum(view, steps, out=view)
    low, high = int(image.min()), int(image.max())
    index = ((image - low) * np.float32(bins / (high - low + 1))).astype(np.intp).ravel()
    squares = np.bincount(index, np.square(nearest.ravel(), dtype=float), bins)
    return np.sqrt(squares / np.bincount(index, minlength=bins).clip(1))


def volumes():
    rng = np.random.default_rng(0)
    padded = np.array(core.head_ct(shape=SHAPE).image)
    noise = rng.standard_normal(SHAPE, np.float32)
    air = (-1000 + 10 * noise).astype(np.int16)
    return {
        "padded CT": padded,
        "CT in air": np.where(padded == padded[0, 0, 0], air, padded),
        "noise, s.d. 300": (300 * noise).astype(np.int16),
    }


def extra_memory(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def thread_gain(function):
    times = []
    for count in 1, 2:
        with core.threads(count):
            times.append(best_of(function, 9))
    return f"{times[0] / times[1]:.2f}×"


def measure(image):
    """Yield (what, target, figure)."""

    def learn():
        return core.learn(image, None)

    def enhance():
        return core.contrast(core.learn(image)).apply(image)

    def classes():
        return core.cluster(core.learn(image), 4).apply(image)

    def otsu():
        # Given integers, it would try every level and take minutes; 256 bins is its best case.
        counts, edges = np.histogram(image, 256)
        bins = counts, (edges[1:] + edges[:-1]) / 2
        return np.digitize(image, filters.threshold_multiotsu(classes=4, hist=bins))

    plain = best_of(learn, 15)
    yield "learn, no mask", "", f"{1000 * plain:.0f} ms"
    yield (
        "faster than NumPy",
        "≥ 15×",
        f"{best_of(lambda: learn_with_numpy(image), 2) / plain:.0f}×",
    )
    yield "time against a copy", "≤ 5×", f"{plain / best_of(image.copy, 15):.1f}×"
    yield "extra memory", "< 25%", f"{extra_memory(learn) / image.nbytes:.0%}"
    for name, make in {
        "float32": lambda: (image * np.float32(1.01), None),
        "masked": lambda: (image, core.foreground(image)),
        "Fortran order": lambda: (np.asfortranarray(image), None),
    }.items():
        arguments = make()
        slower = best_of(lambda arguments=arguments: core.learn(*arguments), 9) / plain
        yield f"{name}, time against int16", "≤ 3×", f"{slower:.1f}×"

    for name, ours, peer, target in (
        ("contrast", enhance, lambda: exposure.equalize_hist(image), "≥ 10×"),
        ("four classes", classes, otsu, "≥ 3×"),
    ):
        seconds = best_of(ours, 7)
        yield f"{name}: learn, fit, apply", "", f"{1000 * seconds:.0f} ms"
        yield "faster than scikit-image", target, f"{best_of(peer, 1) / seconds:.1f}×"

    curve = core.contrast(learn())
    yield "two threads against one: learn", "≥ 1.6×", thread_gain(learn)
    yield "two threads against one: apply", "≥ 1.6×", thread_gain(lambda: curve.apply(image))
    small = image[100, ::2, ::2].copy()
    seconds = best_of(lambda: core.contrast(core.learn(small)).apply(small), 30)
    yield "contrast of a 256×256 slice", "", f"{1000 * seconds:.1f} ms"


if __name__ == "__main__":
    images = volumes()
    columns = [list(measure(image)) for image in images.values()]
    rows = [(*row[0][:2], *(cell[2] for cell in row)) for row in zip(*columns, strict=True)]
    print(markdown_table(["", "target", *images], rows))
