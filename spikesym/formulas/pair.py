"""The split between the two sample eigenvalues of a double spike."""

from typing import Any

import sympy


def radius_variance(first: Any, second: Any, cross: Any) -> sympy.Expr:
    """Var √(ξ² + η²) for centred Gaussians with these two variances and this covariance."""
    if cross != 0:
        radical = sympy.sqrt((first - second) ** 2 + 4 * cross**2)
        first, second = (first + second - radical) / 2, (first + second + radical) / 2
    if second == 0:
        first, second = second, first
    if second == 0:
        return sympy.S.Zero
    mean_square = 2 / sympy.pi * second * sympy.elliptic_e(1 - first / second) ** 2
    return sympy.factor_terms(first + second - mean_square)
