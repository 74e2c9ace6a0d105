"""What a sampler is given, and what it returns: plain arrays, with no theory in them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spikesym.populations.entries import Entries
from spikesym.populations.mixing import Mixing


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A random matrix with k spikes: their values, vectors (p, k) and ranks among all p."""

    n: int
    spikes: np.ndarray
    vectors: np.ndarray
    ranks: np.ndarray

    @property
    def p(self) -> int:
        return len(self.vectors)


@dataclass(frozen=True, eq=False)
class Observations(Ensemble):
    """The second moments of n observations Γx, scaled to a unit diagonal if `standardize`.

    For a dense Γ, `eigenbasis` holds all the population's eigenvalues and eigenvectors, descending.
    """

    mixing: Mixing
    entries: Entries
    standardize: bool
    eigenbasis: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class NoisyMatrix(Ensemble):
    """An n×n matrix of the spikes plus symmetric Gaussian noise."""

    sigma: float


@dataclass(frozen=True, eq=False)
class Request:
    """The w spikes wanted (ascending numbers), d directions (p, d), and whether the bulk is too."""

    spikes: np.ndarray
    directions: np.ndarray
    bulk: bool = False


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """For each replicate and wanted spike: the sample eigenvalue, and its vector's coordinates.

    `values` and `overlaps` are (reps, w), `loadings` is (reps, w, d). The bulk, if asked for,
    comes in one of two forms. `bulk` holds each replicate's non-spike eigenvalues λᵢ, less any that
    are zero because p > n. `traces` (2, reps, w) holds Σ 1/(λ − λᵢ) and Σ 1/(λ − λᵢ)², over all
    p − k of them.
    """

    values: np.ndarray
    overlaps: np.ndarray
    loadings: np.ndarray
    bulk: np.ndarray | None = None
    traces: np.ndarray | None = None


class Sampler(Protocol):
    """Draws independent replicates, `batch` at a time for speed within bounded memory."""

    name: str
    batch: int

    def draw(self, rng: np.random.Generator, reps: int) -> Eigenpairs: ...


def batch_size(floats_each: float, budget: float = 2**19) -> int:
    """How many replicates to vectorize over, so that their arrays stay in the cache."""
    return max(1, int(budget / floats_each))


def oriented(
    values: np.ndarray,
    cosines: np.ndarray,
    squared_sines: np.ndarray,
    loadings: np.ndarray,
    bulk: np.ndarray | None = None,
) -> Eigenpairs:
    """Normalize sample vectors, given along and across the population's, and sign them alike."""
    squared_norms = cosines**2 + squared_sines
    # An overlap near 1 is rounded once, from its small complement.
    overlaps = np.where(
        squared_sines < cosines**2, 1 - squared_sines / squared_norms, cosines**2 / squared_norms
    )
    factors = np.copysign(squared_norms**-0.5, cosines)
    return Eigenpairs(values, overlaps, loadings * factors[..., None], bulk)


def measure(
    values: np.ndarray,
    sample_vectors: np.ndarray,
    vectors: np.ndarray,
    directions: np.ndarray,
    bulk: np.ndarray | None = None,
) -> Eigenpairs:
    """Compare `sample_vectors` (reps, w, p), of any length, with the population's (w, p)."""
    cosines = np.vecdot(sample_vectors, vectors)
    across = sample_vectors - cosines[..., None] * vectors
    return oriented(values, cosines, np.vecdot(across, across), sample_vectors @ directions, bulk)
