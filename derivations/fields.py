"""The three covariance rules on plain arrays, and two small populations to try them on.

Nothing here comes from the library. Neither population has a symmetry that could hide a mistake.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy


@dataclass
class Fields:
    """The covariances of X(x; a, b) and D(d), for observations Gx of excess kurtosis κ."""

    G: np.ndarray
    kappa: Any

    def XX(self, h, a, b, c, e):
        return h * ((a @ c) * (b @ e) + (a @ e) * (b @ c)) + self.kappa * ((a * b) @ (c * e))

    def XD(self, a, b, d):
        G = self.G
        return 2 * (d @ ((G @ a) * (G @ b))) + self.kappa * (d @ G**2 @ (a * b))

    def DD(self, d, e):
        G = self.G
        return 2 * (d @ (G @ G.T) ** 2 @ e) + self.kappa * ((d @ G**2) @ (e @ G**2))


def _rotation(size):
    """A rational orthogonal matrix, by Cayley's formula."""
    skew = sympy.Matrix(size, size, lambda i, j: (i - j) * ((i * j) % 3 - 1 + (i + j == 1)))
    return np.array((sympy.eye(size) - skew) * (sympy.eye(size) + skew).inv())


# Exact: G = Σ √tⱼ vⱼuⱼᵀ is 5×6, with a double spike, a simple one and a bulk of two.
ROOTS = np.array(sympy.sympify([4, 4, 3, 1, sympy.S.Half]))
V, U = _rotation(5), _rotation(6)[:, :5]
G = V * ROOTS @ U.T
DIRECTION = np.array([2, 4, -5, 6, 0]) / sympy.Integer(9)

# In floats: a 6×8 mixing matrix with two factors, and a unit direction.
_generator = np.random.default_rng(3)
MIXING = _generator.standard_normal((6, 8)) * [3, 2, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
STANDARDIZED = MIXING / np.linalg.norm(MIXING, axis=1, keepdims=True)
UNIT = np.array([2, 4, -5, 0, 6, 0]) / 9
