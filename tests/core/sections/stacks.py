"""Small stacks whose true intensities are known."""

import numpy as np


def even_stack(sections=40, size=64, seed=0, background=20.0):
    """Two tissues in a disc whose size and make-up change along the stack; and the disc."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:size, :size] / size - 0.5
    along = np.linspace(0, 1, sections)[:, None, None]
    radius = np.hypot(y, x) / (0.36 + 0.06 * np.sin(3 * along))
    tissue = radius < 1
    noise = rng.standard_normal(tissue.shape)
    inside = np.where(radius < 0.6 + 0.15 * along, 150.0, 100.0) + 8 * noise
    return np.where(tissue, inside, background + 2 * noise), tissue


def flicker(stack, seed=0, strength=1.0):
    rng = np.random.default_rng(seed + 100)
    gain, offset = strength * rng.standard_normal((2, len(stack), *[1] * (stack.ndim - 1)))
    return stack * np.exp(0.1 * gain) + 3 * offset


def as_bytes(stack):
    return np.rint(stack).clip(0, 255).astype(np.uint8)


def error(result, truth, where):
    """The RMS error after one straight-line fit for the whole stack, in % of the truth's s.d."""
    correlation = np.corrcoef(np.asarray(result)[where], truth[where])[0, 1]
    return 100 * np.sqrt(max(1 - correlation**2, 0))
