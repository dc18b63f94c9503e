"""The paper's equations written out literally, and small images to try them on."""

import numpy as np


def neighbour_differences(image, mask=None, axes=None):
    """Neighbour minus voxel for every face neighbour; NaN where either does not count."""
    values = np.array(image, float)
    values[~np.isfinite(values)] = np.nan
    if mask is not None:
        values[~mask] = np.nan
    differences = []
    for axis in range(values.ndim) if axes is None else axes:
        for shift, wrapped in (1, 0), (-1, -1):
            neighbour = np.roll(values, shift, axis)
            np.moveaxis(neighbour, axis, 0)[wrapped] = np.nan
            differences.append(neighbour - values)
    return values, np.array(differences)


def nearest(image, mask=None, axes=None):
    """Eq. 1: the counted voxels, their distance to the most similar neighbour, and its side.

    The side is the share that lies above: 1, 0, or ½ for a tie.
    """
    values, differences = neighbour_differences(image, mask, axes)
    size = np.fmin.reduce(abs(differences))
    above, below = (differences == size).any(0), (differences == -size).any(0)
    counted = ~np.isnan(values)
    return values[counted], size[counted], (0.5 + above / 2 - below / 2)[counted]


def assert_literal(model, image, mask=None, axes=None):
    """The model's counts, ISDs and σ are those of eqs 1–2 on its bins."""
    values, size, above = nearest(image, mask, axes)
    bins, total = np.digitize(values, model.edges[1:-1]), len(model.centres)
    assert (model.lowest, model.highest) == (values.min(), values.max())
    np.testing.assert_array_equal(model.counts, np.bincount(bins, minlength=total))

    bins, above, size = (array[~np.isnan(size)] for array in (bins, above, size))
    zero = model.isd.shape[1] // 2
    classes = np.digitize(size, model.difference_edges[zero + 1 : -1])
    isd = np.zeros(model.isd.shape)
    np.add.at(isd, (bins, zero + classes), above)
    np.add.at(isd, (bins, zero - classes), 1 - above)
    assert abs(model.isd - isd).sum() <= 1e-3 * isd.sum()  # float32 may round across a class edge

    samples = np.bincount(bins, minlength=total)
    sigma = np.sqrt(np.bincount(bins, size**2, total)[samples > 0] / samples[samples > 0])
    np.testing.assert_allclose(model.raw_sigma[samples > 0], sigma, rtol=1e-5)


def assert_same_model(first, second):
    for name in "edges", "centres", "counts", "isd", "lowest", "highest", "step", "unit":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)
    np.testing.assert_allclose(first.sigma, second.sigma, rtol=1e-9)


def radius(shape, semi_axes=0.8, centre=0.0):
    """Below 1 inside an ellipsoid; lengths are fractions of the half extent."""
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij", sparse=True)
    semi_axes, centre = np.broadcast_to(semi_axes, len(shape)), np.broadcast_to(centre, len(shape))
    return np.sqrt(sum(((x - c) / s) ** 2 for x, c, s in zip(axes, centre, semi_axes, strict=True)))


def tissues(shape=(24, 40, 48), means=(100, 200, 400), sds=(4, 10, 25), seed=0):
    """Bands of tissue with different noise and no background, and their labels from 1."""
    labels = np.broadcast_to(np.arange(shape[-1]) * len(means) // shape[-1], shape)
    image = np.random.default_rng(seed).normal(np.take(means, labels), np.take(sds, labels))
    return image.round().astype(np.int16), labels + 1


def body_in_air(shape=(40, 72, 72), seed=0):
    """A CT of nested tissues with an air cavity, in noisy air, and the body's mask."""
    r = radius(shape)
    zone = np.digitize(r, [0.45, 0.7, 0.85, 1])
    zone[radius(shape, 0.15, 0.1) < 1] = 4
    means, sds = np.array([30, 90, 900, -100, -1000]), np.array([6, 9, 50, 14, 10])
    image = np.random.default_rng(seed).normal(means[zone], sds[zone])
    return image.round().astype(np.int16), r < 1
