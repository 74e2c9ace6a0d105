"""The reference sampler: draw every entry, form the matrix, and call LAPACK."""

import math

import numpy as np
import scipy.linalg

from spikesym._support import check_memory
from spikesym.populations.entries import Entries
from spikesym.populations.mixing import DenseMixing, FactorMixing, Mixing
from spikesym.samplers.problem import (
    Eigenpairs,
    NoisyMatrix,
    Observations,
    Request,
    batch_size,
    measure,
)

# Past this ratio of eigenvalues, forming YᵀY would cost the smaller one half of its digits.
_SQUARING_LIMIT = 1e8
_LARGEST_BATCHED_SIZE = 24


def draw_entries(entries: Entries, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Independent entries of mean 0 and variance 1."""
    match entries.name:
        case "gaussian":
            return rng.standard_normal(shape)
        case "rademacher":
            return 2.0 * rng.integers(2, size=shape, dtype=np.int8) - 1.0
        case "uniform":
            return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
        case "laplace":
            return rng.laplace(0, math.sqrt(0.5), shape)
        case "exponential":
            return rng.standard_exponential(shape) - 1.0
    law = entries.distribution
    raw = (
        law.rvs(size=shape, random_state=rng) if hasattr(law, "rvs") else law.sample(shape, rng=rng)
    )
    return (raw - entries.mean) / entries.std


def mix(mixing: Mixing, x: np.ndarray) -> np.ndarray:
    """The observations Γx, for each x along the last axis."""
    if isinstance(mixing, DenseMixing):
        return x @ mixing.matrix.T
    if isinstance(mixing, FactorMixing):
        r = mixing.weights.shape[1]
        return x[..., :r] @ mixing.weights.T + x[..., r:] * np.sqrt(mixing.noise_variances)
    return x * np.sqrt(mixing.variances())


def inverse_roots(second_moments: np.ndarray) -> np.ndarray:
    """The factors that standardize. A variable that came out all zeros stays so."""
    return np.where(second_moments > 0, second_moments, np.inf) ** -0.5


def eigenpairs(matrices: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and row eigenvectors at `ranks`, which count down from the largest."""
    size = matrices.shape[-1]
    places = size - 1 - ranks
    first, last = places.min(), places.max()
    if size <= _LARGEST_BATCHED_SIZE or last - first > size // 4:
        first = 0
        values, vectors = np.linalg.eigh(matrices)
    else:
        pairs = [
            scipy.linalg.eigh(matrix, subset_by_index=(first, last), check_finite=False)
            for matrix in matrices
        ]
        values, vectors = (np.stack(part) for part in zip(*pairs, strict=True))
    return values[:, places - first], vectors.mT[:, places - first]


def _without_spikes(descending: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The bulk of each row of eigenvalues, which may stop short of the trailing zeros."""
    return np.delete(descending, ranks[ranks < descending.shape[-1]], axis=-1)


def _scaled(data: np.ndarray, ensemble: Observations) -> np.ndarray:
    """From matrices Y whose YᵀY/n are the second moments, those whose YᵀY the model analyses."""
    if ensemble.standardize:
        return data * inverse_roots(np.einsum("rij,rij->rj", data, data))[:, None]
    return data / math.sqrt(ensemble.n)


def bulk_eigenvalues(data: np.ndarray, ensemble: Observations) -> np.ndarray:
    """The non-spike eigenvalues of each sample matrix, from a stack of data matrices."""
    data = _scaled(data, ensemble)
    rows, p = data.shape[1:]
    spectrum = np.linalg.eigvalsh(data @ data.mT if rows < p else data.mT @ data)[:, ::-1]
    if np.any(spectrum[:, 0] > _SQUARING_LIMIT * np.median(spectrum, axis=1)):
        spectrum = np.linalg.svdvals(data) ** 2
    return _without_spikes(spectrum, ensemble.ranks)


def principal_components(data: np.ndarray, ensemble: Observations, request: Request) -> Eigenpairs:
    """PCA of each of a stack of data matrices."""
    bulk = bulk_eigenvalues(data, ensemble) if request.bulk else None
    data = _scaled(data, ensemble)
    ranks, (rows, p) = ensemble.ranks[request.spikes], data.shape[1:]
    if ranks.max() < rows and ensemble.spikes.max() > _SQUARING_LIMIT * ensemble.spikes.min():
        _, singular, right = np.linalg.svd(data, full_matrices=False)
        values, vectors = singular[:, ranks] ** 2, right[:, ranks]
    elif ranks.max() < rows < p:
        values, left = eigenpairs(data @ data.mT, ranks)
        vectors = left @ data
    else:
        values, vectors = eigenpairs(data.mT @ data, ranks)
        values[:, ranks >= rows] = 0
    return measure(values, vectors, ensemble.vectors.T[request.spikes], request.directions, bulk)


def reserve(ensemble: Observations, request: Request, rows: int, what: str) -> int:
    """The floats that one replicate's direct decomposition needs, refused if they are too many."""
    p, q = ensemble.mixing.shape
    size = min(rows, p) if ensemble.ranks[request.spikes].max() < rows else p
    floats = rows * (q + 2 * p) + 3 * size**2
    advice = "use a smaller p or n, or statistics that a faster sampler covers with method='auto'"
    check_memory(floats, f"one replicate of {what}", advice)
    return floats


class DenseObservations:
    """Draws the n×q entries in float64, applies Γ, and decomposes the sample matrix."""

    name = "dense"

    def __init__(self, ensemble: Observations, request: Request) -> None:
        self.ensemble, self.request = ensemble, request
        self.batch = batch_size(reserve(ensemble, request, ensemble.n, "the dense sampler"))

    def draw(self, rng: np.random.Generator, reps: int) -> Eigenpairs:
        ensemble = self.ensemble
        x = draw_entries(ensemble.entries, rng, (reps, ensemble.n, ensemble.mixing.shape[1]))
        return principal_components(mix(ensemble.mixing, x), ensemble, self.request)


class DenseNoisyMatrix:
    """Draws the n×n noise, adds the spikes, and decomposes the sum."""

    name = "dense"

    def __init__(self, ensemble: NoisyMatrix, request: Request) -> None:
        self.ensemble, self.request = ensemble, request
        floats = 5 * ensemble.n**2
        check_memory(floats, "one replicate of the dense sampler", "use method='auto'")
        self.batch = batch_size(floats)

    def draw(self, rng: np.random.Generator, reps: int) -> Eigenpairs:
        ensemble, request = self.ensemble, self.request
        noise = rng.normal(0, ensemble.sigma / math.sqrt(2), (reps, ensemble.n, ensemble.n))
        matrices = (ensemble.vectors * ensemble.spikes) @ ensemble.vectors.T + noise + noise.mT
        ranks = ensemble.ranks[request.spikes]
        values, vectors = eigenpairs(matrices, ranks)
        bulk = None
        if request.bulk:
            bulk = _without_spikes(np.linalg.eigvalsh(matrices)[:, ::-1], ensemble.ranks)
        population = ensemble.vectors.T[request.spikes]
        return measure(values, vectors, population, request.directions, bulk)
