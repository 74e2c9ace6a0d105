"""A repeated spike's sample eigenvalues: the ordered eigenvalues of a Gaussian matrix."""

from typing import Any, NamedTuple

import numpy as np
import sympy

from spikesym.formulas import rule
from spikesym.formulas.pair import radius_variance
from spikesym.formulas.rule import Fluctuation
from spikesym.laws.gaussian import gaussian_points, symmetric_matrices

MAX_MULTIPLICITY = 12


class Ordered(NamedTuple):
    """The eigenvalue at `position`, from the top, of the matrix with these lower `entries`."""

    entries: dict[tuple[int, int], Fluctuation]
    size: int
    position: int
    group: tuple[int, ...]


def covariance(first: Any, second: Any, arithmetic: Any) -> Any:
    """In closed form for a double spike; else by quasi-random integration (docs/accuracy.md)."""
    first, second = (
        item if isinstance(item, Ordered) else Ordered({(0, 0): item}, 1, 0, ())
        for item in (first, second)
    )
    if max(first.size, second.size) > MAX_MULTIPLICITY:
        raise ValueError(f"an eigenvalue's law is limited to a multiplicity of {MAX_MULTIPLICITY}")

    def raw(left: Fluctuation, right: Fluctuation) -> Any:
        return rule.covariance(left, right, arithmetic)

    # An eigenvalue is the matrix's mean diagonal plus an eigenvalue of its traceless part.
    diagonals = [[term for j in range(m.size) for term in m.entries[j, j]] for m in (first, second)]
    of_means = raw(*diagonals) / (first.size * second.size)
    if first.size * second.size <= 2:
        return arithmetic.finish(of_means)
    if first.size == 2 and first.group == second.group:
        (a, b, c), (d, e, f) = first.entries.values(), second.entries.values()
        split = arithmetic.finish((raw(a, d) - raw(a, f) - raw(c, d) + raw(c, f)) / 4)
        cross = arithmetic.finish((raw(a, e) - raw(c, e)) / 2)
        spread = radius_variance(split, arithmetic.finish(raw(b, e)), cross)
        total = (
            arithmetic.finish(of_means) + (1 if first.position == second.position else -1) * spread
        )
        return total if isinstance(split, sympy.Expr) else float(total)
    return _by_integration(first, second, arithmetic)


def _by_integration(first: Ordered, second: Ordered, arithmetic: Any) -> Any:
    def table(left: Ordered, right: Ordered) -> np.ndarray:
        rows, columns = left.entries.values(), right.entries.values()
        return np.array(
            [[arithmetic.finish(rule.covariance(s, t, arithmetic)) for t in columns] for s in rows]
        )

    between = table(first, second)
    if not between.any():
        return between[0, 0]
    if first.group == second.group:  # one matrix, up to a scale
        joint, unit = _numerical(between)
        draws = [gaussian_points(joint, 16)] * 2
    else:
        blocks = [[table(first, first), between], [between.T, table(second, second)]]
        joint, unit = _numerical(np.block(blocks))
        draws = np.split(gaussian_points(joint, 16), [len(between)], axis=1)
    values = [
        np.linalg.eigvalsh(symmetric_matrices(points, item.size))[:, -1 - item.position]
        for points, item in zip(draws, (first, second), strict=True)
    ]
    value = float(np.cov(np.array(values), bias=True)[0, 1])
    return unit * (sympy.Float(value, 4) if isinstance(unit, sympy.Expr) else value)


def _numerical(matrix: np.ndarray) -> tuple[np.ndarray, Any]:
    """The matrix as floats times a common factor."""
    if matrix.dtype != object:
        return matrix, 1.0
    unit = next(entry for entry in matrix.diagonal() if entry != 0)
    ratios = [[entry / unit for entry in row] for row in matrix]
    if not all(ratio.is_number for row in ratios for ratio in row):
        raise ValueError(
            "beyond one double spike, the law of repeated eigenvalues has no closed form in these "
            "symbols; give them numerical values"
        )
    return np.array(ratios, dtype=float), unit
