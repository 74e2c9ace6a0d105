"""The forms that a statistic's finite-n law takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class TwoMoments:
    """The law with this mean and variance on its range: normal, gamma or beta."""

    mean: float
    variance: float
    low: float = -np.inf
    high: float = np.inf

    def ppf(self, q: np.ndarray) -> Any:
        from scipy.special import betaincinv, gammaincinv, ndtri

        below, above = self.mean - self.low, self.high - self.mean
        if not 0 < min(below, above) < 1e4 * np.sqrt(self.variance):
            return np.clip(
                self.mean + np.sqrt(self.variance) * ndtri(q).clip(-40, 40), self.low, self.high
            )
        if above == np.inf:
            return self.low + gammaincinv(below**2 / self.variance, q) * self.variance / below
        total = max(below * above / self.variance - 1, 1e-3) / (below + above)
        return self.low + (below + above) * betaincinv(below * total, above * total, q)


class Tabulated:
    """The law of centre + errors, from equally weighted points, within the statistic's range."""

    def __init__(self, centre: float, errors: np.ndarray, low: float, high: float):
        self.centre, self.bounds = centre, (low, high)
        # The points carry exact moments, which clipping a slight overshoot would only spoil.
        slack = 1e-3 * min(high - low, abs(centre) + errors.std())
        self.errors = errors = np.sort(errors.clip(low - centre - slack, high - centre + slack))
        self.mean = min(max(centre + float(errors.mean()), low), high)
        self.variance = float(errors.var())

    def ppf(self, q: np.ndarray) -> Any:
        from scipy.special import ndtri

        # Against normal scores the quantiles are nearly straight, which carries the far tails.
        count, scores = len(self.errors), ndtri(q).clip(-40, 40)
        grid = ndtri((np.arange(count) + 0.5) / count)[4:-4]
        table = self.errors[4:-4]
        inner = count // 100
        below = (table[inner] - table[0]) / (grid[inner] - grid[0])
        above = (table[-1] - table[-1 - inner]) / (grid[-1] - grid[-1 - inner])
        beyond = below * np.minimum(scores - grid[0], 0) + above * np.maximum(scores - grid[-1], 0)
        return np.clip(self.centre + np.interp(scores, grid, table) + beyond, *self.bounds)


def skewed(scores: np.ndarray, variance: float, third_cumulant: float) -> np.ndarray:
    """Normal scores mapped, in order, to a centred gamma law, which is at most as skewed as χ²₁."""
    from scipy.special import gammaincinv, ndtr

    def standardized(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / (values.std() or 1)

    if variance > 0 and (skewness := min(third_cumulant / variance**1.5, np.sqrt(8))) > 1e-3:
        grid = np.linspace(-6, 6, 385)
        scores = np.interp(standardized(scores), grid, gammaincinv(4 / skewness**2, ndtr(grid)))
    return standardized(scores) * np.sqrt(variance)
