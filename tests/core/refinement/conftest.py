import numpy as np
import pytest
from scipy.ndimage import gaussian_filter


class Blobs:
    """Random blobs of tissue. `truth` counts from 1 and `scan` images them with noise."""

    def __init__(self, shares=(1, 1, 1), shape=(24, 40, 40), seed=0, size=2.5):
        self.rng = np.random.default_rng(seed)
        terrain = gaussian_filter(self.rng.normal(size=shape), size, mode="wrap")
        levels = np.quantile(terrain, np.cumsum(shares)[:-1] / np.sum(shares))
        self.truth = np.searchsorted(levels, terrain) + 1

    def scan(self, means=(60, 100, 140), noise=5):
        widths = np.broadcast_to(noise, len(means))[self.truth - 1]
        return np.take(means, self.truth - 1) + widths * self.rng.normal(size=self.truth.shape)

    def gain(self, strength=0.25, turn=1):
        *_, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in self.truth.shape), indexing="ij")
        return np.exp(strength * (turn * x + 0.5 * y**2 - 0.5 * x * y))

    def dice(self, labels):
        """Of the worst class."""
        pairs = [(labels == c, self.truth == c) for c in np.unique(self.truth)]
        return min(2 * np.sum(a & b) / (a.sum() + b.sum()) for a, b in pairs)


@pytest.fixture
def blobs():
    return Blobs
