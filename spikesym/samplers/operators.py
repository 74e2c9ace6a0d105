"""Γ in the form that is cheapest to multiply by."""

from dataclasses import dataclass

import numpy as np

from spikesym.populations.mixing import DiagonalMixing, FactorMixing
from spikesym.samplers.problem import Observations


@dataclass(frozen=True, eq=False)
class Operator:
    """The p×q matrix Γ = left·right + [0, diag(diagonal)], where `left` is p×r.

    If `right` is None, it picks the first r coordinates. Vectors lie along the last axis.
    """

    diagonal: np.ndarray
    left: np.ndarray
    right: np.ndarray | None
    q: int

    def factors(self, x: np.ndarray) -> np.ndarray:
        if self.right is None:
            return x[..., : self.left.shape[1]]
        return _times(x, self.right.T.astype(x.dtype, copy=False))

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Γx."""
        if not self.diagonal.size:
            return _times(x, self.left.T.astype(x.dtype, copy=False))
        y = x[..., -len(self.diagonal) :] * self.diagonal
        if self.left.size:
            y += _times(self.factors(x), self.left.T)
        return y

    def apply_transposed(self, y: np.ndarray) -> np.ndarray:
        """Γᵀy."""
        if not self.left.size:
            return y * self.diagonal
        factors = _times(y, self.left)
        if self.right is not None:
            return _times(factors, self.right) + y * self.diagonal
        return (
            np.concatenate([factors, y * self.diagonal], axis=-1) if self.diagonal.size else factors
        )

    def sums_of_squares(self, x: np.ndarray, unit_entries: bool) -> np.ndarray:
        """Σᵢ (Γxᵢ)∘(Γxᵢ) over the rows of each x in a stack; only a dense Γ forms the Γxᵢ."""
        if not self.diagonal.size:
            y = self.apply(x)
            return np.einsum("rij,rij->rj", y, y).astype(float)
        own = x[..., -len(self.diagonal) :]
        squares = x.shape[1] if unit_entries else np.einsum("rij,rij->rj", own, own)
        factors = np.ascontiguousarray(self.factors(x).mT)
        # For a few vectors, BLAS is faster on them one by one than on a thin matrix.
        few = factors.shape[1] <= 4
        cross = (factors[:, :, None] @ own[:, None])[:, :, 0] if few else factors @ own
        gram = factors.astype(float) @ factors.mT
        shared = (self.left.T * (gram @ self.left.T + 2 * self.diagonal * cross)).sum(axis=1)
        return shared + self.diagonal**2 * squares


def _times(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """x·matrix as one BLAS call, where matmul would make one for each replicate."""
    return np.dot(x.reshape(-1, x.shape[-1]), matrix).reshape(*x.shape[:-1], -1)


def diagonal_operator(variances: np.ndarray) -> Operator:
    return Operator(np.sqrt(variances), np.empty((len(variances), 0)), None, len(variances))


def as_operator(ensemble: Observations) -> Operator:
    """The ensemble's Γ. A dense one is searched for a diagonal matrix plus one of low rank."""
    mixing = ensemble.mixing
    p, q = mixing.shape
    if isinstance(mixing, DiagonalMixing):
        return diagonal_operator(mixing.variances())
    if isinstance(mixing, FactorMixing):
        return Operator(np.sqrt(mixing.noise_variances), mixing.weights, None, q)
    matrix = mixing.matrix
    rounding = 1e-13 * np.linalg.norm(matrix, axis=1, keepdims=True)
    if q >= p:
        diagonal = matrix.diagonal(q - p)
        stray = np.abs(matrix[:, q - p :] - np.diag(diagonal)) > rounding
        mixed = np.flatnonzero(stray.any(axis=1))
        if not len(mixed):
            return Operator(diagonal, matrix[:, : q - p].copy(), None, q)
    if q == p:
        if len(mixed) <= p // 8:
            # A small block beside independent variables.
            return Operator(
                np.where(stray.any(axis=1), 0, diagonal), np.eye(p)[:, mixed], matrix[mixed], q
            )
        if (k := len(ensemble.spikes)) <= p // 8:
            # The symmetric root of spikes over a white bulk.
            vectors = ensemble.vectors
            images = vectors.T @ matrix
            level = (np.trace(matrix) - np.vdot(images, vectors.T)) / (p - k)
            right = images - level * vectors.T
            if np.all(np.abs(matrix - vectors @ right - level * np.eye(p)) <= rounding):
                return Operator(np.full(p, level), vectors, right, q)
    return Operator(np.empty(0), matrix, None, q)
