"""Matrices that are a diagonal plus low rank, with the arithmetic of NumPy arrays."""

from typing import Any

import numpy as np

Block = tuple[np.ndarray, np.ndarray]


class Structured:
    """diag(diagonal) + Σ leftᵀ right, over `blocks` of wide arrays (left, right).

    A rectangular matrix has its diagonal at the top left. Products pass `right` factors on by
    reference and sums merge blocks that share one, which keeps the rank near its true value.
    """

    __array_ufunc__ = None

    def __init__(self, shape: tuple[int, int], diagonal: np.ndarray | None, blocks: list[Block]):
        self.shape, self.diagonal = shape, diagonal
        merged: dict[int, Block] = {}
        for left, right in blocks:
            if id(right) in merged:
                left = left + merged[id(right)][0]
            if len(left):
                merged[id(right)] = left, right
        self.blocks = list(merged.values())

    @classmethod
    def square(cls, diagonal: np.ndarray, *blocks: Block) -> "Structured":
        return cls((len(diagonal), len(diagonal)), diagonal, list(blocks))

    @classmethod
    def outer(cls, left: np.ndarray, right: np.ndarray) -> "Structured":
        return cls((left.shape[1], right.shape[1]), None, [(left, right)])

    @property
    def T(self) -> "Structured":
        return Structured(self.shape[::-1], self.diagonal, [(r, left) for left, r in self.blocks])

    def _diagonal_on_rows(self, rows: np.ndarray, length: int) -> np.ndarray:
        assert self.diagonal is not None
        scaled = rows[:, : len(self.diagonal)] * self.diagonal
        return (
            np.pad(scaled, ((0, 0), (0, length - scaled.shape[1])))
            if length > scaled.shape[1]
            else scaled
        )

    def on_rows(self, rows: np.ndarray) -> np.ndarray:
        """The matrix applied to each row."""
        if self.diagonal is None:
            result = np.zeros((len(rows), self.shape[0]))
        else:
            result = self._diagonal_on_rows(rows, self.shape[0])
        for left, right in self.blocks:
            result += np.dot(rows @ right.T, left)
        return result

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Structured):
            return self.on_rows(other.T).T
        passed_on, made = self._product_blocks(other)
        return self._product(other, passed_on + made)

    def symmetric_product(self, other: "Structured") -> "Structured":
        """A matrix with the symmetric part of selfᵀ other, and no right factor that is new."""
        passed_on, made = self.T._product_blocks(other)
        return self.T._product(other, passed_on + [(right, left) for left, right in made])

    def _product_blocks(self, other: "Structured") -> tuple[list[Block], list[Block]]:
        passed_on = [(self.on_rows(left), right) for left, right in other.blocks]
        if other.diagonal is None:
            return passed_on, []
        return passed_on, [(a, other._diagonal_on_rows(b, other.shape[1])) for a, b in self.blocks]

    def _product(self, other: "Structured", blocks: list[Block]) -> "Structured":
        none = self.diagonal is None or other.diagonal is None
        diagonal = None if none else self.diagonal * other.diagonal  # type: ignore[operator]
        return Structured((self.shape[0], other.shape[1]), diagonal, blocks)

    def __rmatmul__(self, other: np.ndarray) -> np.ndarray:
        return self.T.on_rows(other)

    def __mul__(self, factor: Any) -> "Structured":
        """By a number, or by a column, which scales the rows."""
        factor = np.ravel(factor)
        diagonal = self.diagonal
        if diagonal is not None:
            diagonal = diagonal * factor[: len(diagonal)]
        return Structured(self.shape, diagonal, [(a * factor, b) for a, b in self.blocks])

    __rmul__ = __mul__

    def __truediv__(self, number: float) -> "Structured":
        return self * (1 / number)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return other + self.dense()
        if not isinstance(other, Structured):
            return self if other == 0 else NotImplemented
        diagonals = [d for d in (self.diagonal, other.diagonal) if d is not None]
        diagonal = np.sum(diagonals, axis=0) if diagonals else None
        return Structured(self.shape, diagonal, self.blocks + other.blocks)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self + other * -1.0

    def __rsub__(self, other: Any) -> Any:
        return self * -1.0 + other

    def dense(self) -> np.ndarray:
        matrix = np.zeros(self.shape)
        for left, right in self.blocks:
            matrix += np.dot(left.T, right)
        if self.diagonal is not None:
            matrix[np.diag_indices(len(self.diagonal))] += self.diagonal
        return matrix

    def main_diagonal(self) -> np.ndarray:
        total = np.zeros(self.shape[0]) if self.diagonal is None else self.diagonal.copy()
        for left, right in self.blocks:
            total += np.einsum("ij,ij->j", left, right)
        return total


def matched_products(left: Any, right: Any) -> np.ndarray:
    """The diagonal of leftᵀ right; a single column is matched with every column of the other."""
    if left.shape[1] == 1 or right.shape[1] == 1:
        product = left.T @ right
        return np.ravel(product.dense() if isinstance(product, Structured) else product)
    if isinstance(left, Structured) and isinstance(right, Structured):
        return left.symmetric_product(right).main_diagonal()
    return np.einsum(
        "ij,ij->j", *(x.dense() if isinstance(x, Structured) else x for x in (left, right))
    )


def symmetric_norms(matrix: Any) -> tuple[float, float]:
    """The trace and the squared Frobenius norm of a matrix's symmetric part."""
    if not isinstance(matrix, Structured):
        return float(np.trace(matrix)), float(np.sum((matrix + matrix.T) ** 2) / 4)
    main = matrix.main_diagonal()
    low_rank = main if matrix.diagonal is None else main - matrix.diagonal
    square = main @ main - low_rank @ low_rank
    if matrix.blocks:
        left, right = (np.concatenate(side) for side in zip(*matrix.blocks, strict=True))
        cross = left @ right.T
        square += (np.sum((left @ left.T) * (right @ right.T)) + np.sum(cross * cross.T)) / 2
    return float(main.sum()), float(square)
