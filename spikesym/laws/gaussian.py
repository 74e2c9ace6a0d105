"""Deterministic quasi-random integration over a small Gaussian vector."""

import functools

import numpy as np


@functools.lru_cache(maxsize=8)
def _standard_points(dimension: int, log2_count: int) -> np.ndarray:
    """Sobol points with exactly zero mean and unit covariance, so quadratic means are exact."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(dimension, rng=0).random_base2(log2_count - 1) + 2.0**-31)
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.concatenate([half, -half])


def gaussian_points(covariance: np.ndarray, log2_count: int) -> np.ndarray:
    """Rows with this covariance. The first variables use the best-spread coordinates."""
    deviations = np.sqrt(covariance.diagonal().clip(0))
    scale = np.where(deviations > 0, deviations, 1)
    correlation = (covariance / scale / scale[:, None]).clip(-1, 1)
    values, vectors = np.linalg.eigh(correlation)
    # The matrix may be singular, and a trace of noise makes its triangular root unique.
    repaired = (vectors * (values.clip(0) + 1e-11)) @ vectors.T
    root = np.linalg.cholesky(repaired).T
    return _standard_points(len(root), log2_count) @ (root * deviations)


def symmetric_matrices(lower_triangles: np.ndarray, size: int) -> np.ndarray:
    """From rows in the order of `numpy.tril_indices`."""
    rows, columns = np.tril_indices(size)
    matrices = np.empty((len(lower_triangles), size, size))
    matrices[:, rows, columns] = matrices[:, columns, rows] = lower_triangles
    return matrices
