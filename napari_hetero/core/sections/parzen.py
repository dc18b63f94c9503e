"""Match two histograms as Malandain and Bardinet do (MICCAI 2003); the equations are theirs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from .frames import along

BINS = 64
SIGMA = 0.2  # of the tissue's spread; the paper's 5 grey levels suit only its 8-bit images
REACH = 5.0  # spreads from the centre that the bins may cover
TINY = 1e-6  # stands in for a probability of 0 in the likelihood
LEAST_SLOPE = 0.1


@dataclass(frozen=True, eq=False)
class Pdf:
    """A discrete density: `p` in the bins between `edges`, smoothed by a Gaussian of `sigma`."""

    edges: Floats
    p: Floats
    sigma: float

    @classmethod
    def of(cls, quantiles: Floats, sigma: float = SIGMA) -> "Pdf":
        """From evenly spaced quantiles, in units of their spread about their centre."""
        low, high = max(quantiles[0], -REACH), min(quantiles[-1], REACH)
        edges = np.linspace(low - 3 * sigma, high + 3 * sigma, BINS + 1)
        shares = (np.arange(len(quantiles)) + 0.5) / len(quantiles)
        p = np.diff(np.interp(edges, quantiles, shares, 0, 1))
        return cls(edges, p / p.sum(), sigma)

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        """The integral of the continuous density (eq. 1), tabulated so that fits need no erf."""
        from scipy.special import ndtr

        centres = (self.edges[1:] + self.edges[:-1]) / 2
        x = np.arange(centres[0] - 6 * self.sigma, centres[-1] + 6 * self.sigma, self.sigma / 12)
        return x, ndtr((x[:, None] - centres) / self.sigma) @ self.p

    def between(self, edges: Floats) -> Floats:
        """The probability of any other bins (eq. 2); with transformed edges, eq. 4."""
        integral = np.interp(edges, *self._cumulative)
        return np.asarray(integral[1:] - integral[:-1])

    @cached_property
    def smoothed(self) -> Floats:
        """Eq. 3."""
        return self.between(self.edges)


def squared_difference(p: Floats, q: Floats) -> float:
    return float((p - q) @ (p - q))


def negative_log_likelihood(p: Floats, q: Floats) -> float:
    """Of a sample distributed as `p`, under `q`."""
    return float(-p @ np.log(q + TINY))


MEASURES: dict[str, Callable[[Floats, Floats], float]] = {
    "squared": squared_difference,
    "likelihood": negative_log_likelihood,
}


def symmetric_cost(p: Pdf, q: Pdf, mapped_edges: Floats, measure: str) -> float:
    """Eq. 5, for the rising map that takes `p.edges` to `mapped_edges`."""
    compare = MEASURES[measure]
    unmapped_edges = along(q.edges, mapped_edges, p.edges)
    forward = compare(p.smoothed, q.between(mapped_edges))
    return forward + compare(q.smoothed, p.between(unmapped_edges))


def match_pdfs(p: Pdf, q: Pdf, degree: int, measure: str) -> Floats:
    """Where the best rising polynomial of `degree` takes `p.edges`, by Powell's method.

    Each degree starts from the one below, and a polynomial that stops rising is never accepted.
    """
    from scipy.optimize import minimize

    x = p.edges
    powers = np.stack([np.ones_like(x), x, (x**2 - 1) / 4, (x**3 - 3 * x) / 12], 1)
    least_rise = LEAST_SLOPE * (x[1] - x[0])

    def cost(change: Floats) -> float:
        mapped = x + powers[:, : len(change)] @ change
        shortfall = least_rise - (mapped[1:] - mapped[:-1]).min()
        return 1e3 + shortfall if shortfall > 0 else symmetric_cost(p, q, mapped, measure)

    change = np.zeros(1)
    for size in range(2, degree + 2):
        # Short first steps keep the line searches in the valley where the densities overlap.
        options = {"direc": 0.05 * np.eye(size), "xtol": 1e-3, "ftol": 1e-6}
        change = minimize(cost, np.r_[change, 0], method="Powell", options=options).x
    return np.asarray(x + powers[:, : len(change)] @ change)
