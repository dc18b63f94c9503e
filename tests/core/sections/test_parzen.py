import math

import numpy as np
import pytest
from scipy import optimize, stats

from napari_hetero.core.sections.frames import density_and_shifts, smooth_density
from napari_hetero.core.sections.parzen import TINY, Pdf, match_pdfs, symmetric_cost

SHARES = (np.arange(256) + 0.5) / 256


def skewed(seed):
    rng = np.random.default_rng(seed)
    sample = np.r_[rng.normal(-1, 0.4, 3000), rng.normal(0.6, 0.5, 6000)]
    return np.quantile(sample, SHARES)


def literal(pdf, edges):
    """Eqs 2 to 4, written as the paper's sum of error functions."""
    centres, scale = (pdf.edges[1:] + pdf.edges[:-1]) / 2, math.sqrt(2) * pdf.sigma
    erf = np.vectorize(math.erf)
    upper, lower = (erf((side[:, None] - centres) / scale) for side in (edges[1:], edges[:-1]))
    return (upper - lower) @ pdf.p / 2


def literal_cost(p, q, forward, backward, measure):
    pairs = [
        (literal(p, p.edges), literal(q, forward(p.edges))),
        (literal(q, q.edges), literal(p, backward(q.edges))),
    ]
    if measure == "squared":
        return sum(((a - b) ** 2).sum() for a, b in pairs)
    return sum(-(a * np.log(b + TINY)).sum() for a, b in pairs)


def test_the_continuous_density_is_equation_1():
    points, grid = skewed(0)[None], np.linspace(-4, 4, 50)
    expected = stats.norm.pdf(grid[:, None], points[0], 0.2).mean(1)
    found = smooth_density(points, np.ones_like(points), grid, 0.2)[0]
    np.testing.assert_allclose(found, expected, atol=0.003)


def test_shifts_are_the_derivatives_of_the_density():
    points, grid, step = skewed(0), np.linspace(-4, 4, 50), 1e-5
    shifts = density_and_shifts(points[None], np.ones((1, 256)), grid, 0.2, 2)[1][0]
    for found, moved in zip(shifts, (points + step, points * (1 + step)), strict=True):
        before, after = (stats.norm.pdf(grid[:, None], p, 0.2).mean(1) for p in (points, moved))
        np.testing.assert_allclose(found, (after - before) / step, atol=0.015)


def test_smoothed_and_transformed_bins_are_equations_3_and_4():
    pdf = Pdf.of(skewed(0))
    np.testing.assert_allclose(pdf.smoothed, literal(pdf, pdf.edges), atol=5e-5)
    edges = 1.2 * pdf.edges + 0.05 * pdf.edges**2 + 0.25
    np.testing.assert_allclose(pdf.between(edges), literal(pdf, edges), atol=5e-5)


@pytest.mark.parametrize("measure", ["squared", "likelihood"])
def test_the_cost_is_equation_5_and_symmetric(measure):
    p, q = Pdf.of(skewed(0)), Pdf.of(1.1 * skewed(1))
    forward, backward = (lambda x: 1.3 * x + 0.2), (lambda y: (y - 0.2) / 1.3)
    found = symmetric_cost(p, q, forward(p.edges), measure)
    assert found == pytest.approx(literal_cost(p, q, forward, backward, measure), rel=0.003)
    assert found == pytest.approx(symmetric_cost(q, p, backward(q.edges), measure))


@pytest.mark.parametrize("measure", ["squared", "likelihood"])
def test_the_match_is_the_minimum_of_the_literal_cost(measure):
    p, q = Pdf.of(skewed(0)), Pdf.of(1.15 * skewed(1) + 0.2)

    def cost(line):
        return literal_cost(
            p, q, lambda x: line[0] * x + line[1], lambda y: (y - line[1]) / line[0], measure
        )

    best = optimize.minimize(cost, [1.1, 0.1], method="Nelder-Mead").x
    found = np.polyfit(p.edges, match_pdfs(p, q, 1, measure), 1)
    np.testing.assert_allclose(found, best, atol=0.003)


@pytest.mark.parametrize("seed", range(8))
def test_cubic_maps_always_rise(seed):
    rng = np.random.default_rng(seed)
    other = np.quantile(rng.gamma(rng.uniform(0.3, 3), size=500), SHARES)
    p, q = Pdf.of(skewed(seed)), Pdf.of((other - other.mean()) / other.std())
    assert (np.diff(match_pdfs(p, q, 3, "squared")) > 0).all()
