import numpy as np
import pytest
from scipy.special import softmax

from napari_hetero.core.refinement import prior
from napari_hetero.core.refinement.classes import Classes
from napari_hetero.core.refinement.evidence import Evidence
from napari_hetero.core.refinement.grid import Grid


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 8, 9), (4, 1, 6), (1, 1, 12)])
def test_the_result_solves_the_mean_field_equation(shape, monkeypatch):
    monkeypatch.setattr(prior, "SWEEPS", 200)
    monkeypatch.setattr(prior, "TASK_VOXELS", 64)
    rng = np.random.default_rng(0)
    inside, spacing = rng.random(shape) < 0.8, np.array([3, 1, 1.5])
    grid = Grid(tuple(map(slice, shape)), inside, spacing)
    board, within = prior.board_for(grid)
    rows = rng.integers(50, size=(2, *board)).astype(np.uint16)
    costs, shares = 3 * rng.random((2, 50, 4), np.float32), np.array([0.1, 0.2, 0.3, 0.4])

    labels, parts = prior.infer(grid, rows, list(costs), shares, 1.2)

    found = parts / prior.CERTAIN
    scores = prior.SHARE_WEIGHT * np.log(shares) - sum(costs[c][rows[c][within]] for c in (0, 1))
    padded, nearest = np.pad(found, [(1, 1)] * 3 + [(0, 0)]), spacing[np.array(shape) > 1].min()
    for axis in range(3):
        both = np.roll(padded, 1, axis) + np.roll(padded, -1, axis)
        scores += 1.2 * prior.AGREEMENT * nearest / spacing[axis] * both[1:-1, 1:-1, 1:-1]
    np.testing.assert_allclose(found, softmax(scores, axis=-1) * inside[..., None], atol=0.02)
    assert np.array_equal(labels, (found.argmax(axis=-1) + 1) * inside)


@pytest.mark.parametrize("seed", range(20))
def test_brighter_voxels_never_get_a_darker_class(seed):
    rng = np.random.default_rng(seed)
    means, widths = rng.uniform(0, 1000, 5), 10 ** rng.uniform(-1, 2.5, 5)
    order = np.argsort(means)
    classes = Classes(means, widths, lambda v: np.interp(v, means[order], widths[order]) / 2)
    table = Evidence.of(classes, np.full(5, 0.2))
    values = np.sort(np.r_[np.linspace(-5000, 5000, 9999), means])
    chosen = table.costs[table.rows(values)].argmin(axis=1)
    assert np.all(np.diff(means[chosen]) >= 0)
    assert np.array_equal(table.costs[table.rows(means)].argmin(axis=1), np.arange(5))
