"""The two forms that a statistic's finite-n law takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Normal:
    mean: float
    variance: float

    def ppf(self, q: np.ndarray) -> Any:
        from scipy.special import ndtri

        return self.mean + np.sqrt(self.variance) * ndtri(q)


class Tabulated:
    """The law of centre + errors, from equally weighted points, within the statistic's range."""

    def __init__(self, centre: float, errors: np.ndarray, low: float, high: float):
        self.centre, self.bounds = centre, (low, high)
        self.errors = np.sort(errors.clip(low - centre, high - centre))
        self.mean, self.variance = centre + float(self.errors.mean()), float(self.errors.var())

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


def skewed(scores: np.ndarray, skewness: float) -> np.ndarray:
    """Standard normal scores mapped, in order, to a standardized gamma law of this skewness."""
    from scipy.special import gammaincinv, ndtr

    if skewness > 1e-3:
        grid = np.linspace(-6, 6, 385)
        scores = np.interp(scores, grid, gammaincinv(4 / skewness**2, ndtr(grid)))
    return (scores - scores.mean()) / (scores.std() or 1)
