"""The forms in which a mixing matrix Γ is stored. An observation is Γx."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class DenseMixing:
    """Any p×q matrix."""

    matrix: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]


@dataclass(frozen=True, eq=False)
class FactorMixing:
    """Γ = [weights, diag(noise_variances)^½]."""

    weights: np.ndarray
    noise_variances: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        p, r = self.weights.shape
        return p, p + r


@dataclass(frozen=True, eq=False)
class DiagonalMixing:
    """Γ = diag(variances)^½: the spikes as given, then each bulk value `bulk_counts` times.

    The bulk values are distinct and ascending, so a white bulk takes no room whatever p is.
    """

    spikes: np.ndarray
    bulk_values: np.ndarray
    bulk_counts: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        p = len(self.spikes) + int(self.bulk_counts.sum())
        return p, p

    def variances(self) -> np.ndarray:
        return np.concatenate([self.spikes, np.repeat(self.bulk_values, self.bulk_counts)])


Mixing = DenseMixing | FactorMixing | DiagonalMixing
