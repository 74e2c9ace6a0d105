"""The laws of a spike's loadings on all the variables at once."""

from typing import Any

import numpy as np

from spikesym.laws.distributions import TwoMoments
from spikesym.models.statistics import Statistic, tail_levels


class Loadings:
    """Arrays with one entry for each variable, named as a `Statistic`'s are.

    At finite n each entry is Gaussian, with the correction of the vector's own length. For a
    variable that dominates the vector, or beside a nearly tied spike, `model.loading` is closer.
    """

    def __init__(self, along_vector: Statistic):
        along_vector.fluctuation()  # refuses a spike that does not separate
        self._along, (i,) = along_vector, along_vector.indices
        self._vector = along_vector.model.laws.vector(i).ravel()
        laws = along_vector.model.laws
        self.limit, self.limiting_variance = laws.all_loadings(i, along_vector.debiased)

    @property
    def mean(self) -> np.ndarray:
        return self._vector * self._along.mean

    @property
    def variance(self) -> np.ndarray:
        rate = self._along.model.rate
        extra = self._along.variance - self._along.limiting_variance / rate
        return np.maximum(self.limiting_variance / rate + self._vector**2 * extra, 0)

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self.variance)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        low, high = TwoMoments(0.0, 1.0).ppf(tail_levels(level))
        return self.mean + low * self.std, self.mean + high * self.std
