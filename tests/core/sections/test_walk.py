import numpy as np
from scipy.special import logsumexp

from napari_hetero.core.sections import walk
from napari_hetero.core.sections.banded import solve_blocks


def test_the_path_is_the_posterior_mean_of_the_dense_model():
    rng = np.random.default_rng(0)
    series = rng.standard_normal(12).cumsum() + 2 * rng.standard_normal(12)
    strides, weights = rng.uniform(0.5, 2, 11), rng.uniform(0.5, 1.5, 12)
    difference = np.diff(np.eye(12), axis=0)
    steps, logs, paths = difference @ series, [], []
    for pace in walk.PACES:
        for ratio in walk.RATIOS:
            flicker = np.diag(pace * np.median(strides) / ratio / weights)
            covariance = np.diag(pace * strides) + difference @ flicker @ difference.T
            pull = np.linalg.solve(covariance, steps)
            prior = (np.log(pace / walk.USUAL_PACE) / walk.PACE_SPREAD) ** 2
            logs.append(-(steps @ pull + np.linalg.slogdet(covariance)[1] + prior) / 2)
            paths.append(series - flicker @ difference.T @ pull)
    expected = np.exp(logs - logsumexp(logs)) @ paths
    found = walk.level_walk(series[:, None], strides, weights).path[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_blocks_solve_like_the_dense_matrix():
    rng = np.random.default_rng(0)
    blocks = {lag: rng.uniform(-1, 1, (6 - lag, 2, 2)) for lag in (1, 4)}
    blocks[0] = np.tile([[9.0, 1], [1, 8]], (6, 1, 1))
    dense = np.zeros((6, 2, 6, 2))
    for lag, block in blocks.items():
        for z, entry in enumerate(block):
            dense[z + lag, :, z], dense[z, :, z + lag] = entry, entry.T
    right = rng.standard_normal((6, 2))
    expected = np.linalg.solve(dense.reshape(12, 12), right.ravel())
    np.testing.assert_allclose(solve_blocks(blocks, right).ravel(), expected)
