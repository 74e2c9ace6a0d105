"""Every scalar function that the laws need at a spike, for PCA and for matrix denoising."""

from typing import Any, NamedTuple

import sympy

from spikesym.formulas import symbols as s
from spikesym.formulas.spike_functions import in_moments


class Point(NamedTuple):
    """The functions at one spike, as formulas, placeholders or floats.

    h(x, x′) = (x − x′)/(φ(x) − φ(x′)); it and its derivatives are taken at x = x′ = α.
    """

    alpha: Any
    phi: Any
    psi: Any
    phi_prime: Any
    phi_second: Any
    phi_third: Any
    L0: Any
    L0_prime: Any
    root_L0: Any
    h_excess: Any  # h − 1, the part that high dimension adds
    h_x: Any
    h_xy: Any
    h_xx: Any
    L0_second: Any
    bias: Any  # φ − α
    loss: Any  # 1 − L0


FORMULAS = Point(
    alpha=s.alpha,
    phi=s.phi,
    psi=s.psi,
    phi_prime=s.phi_prime,
    phi_second=s.phi_second,
    phi_third=s.phi_third,
    L0=s.L0,
    L0_prime=s.L0_prime,
    root_L0=sympy.sqrt(s.L0),
    h_excess=(1 - s.phi_prime) / s.phi_prime,
    h_x=-s.phi_second / (2 * s.phi_prime**2),
    h_xy=(3 * s.phi_second**2 - s.phi_prime * s.phi_third) / (6 * s.phi_prime**3),
    h_xx=(3 * s.phi_second**2 - 2 * s.phi_prime * s.phi_third) / (6 * s.phi_prime**3),
    L0_second=(
        s.phi_third
        - 2 * s.L0_prime * s.psi_prime
        - s.L0 * (s.phi_second - 2 * s.psi_prime) / s.alpha
    )
    / s.psi,
    bias=s.alpha * (s.psi - 1),
    loss=-s.alpha * s.psi_prime / s.psi,
)


def pca_point() -> Point:
    """In alpha, y and the bulk moments."""
    return Point(*map(in_moments, FORMULAS))


def wigner_definitions() -> dict[sympy.Symbol, sympy.Expr]:
    """Matrix denoising, where y stands for σ²n. Its overlap is φ′ itself, as if ψ were 1."""
    phi = s.alpha + s.y / s.alpha
    first, second, third = (phi.diff(s.alpha, order) for order in (1, 2, 3))
    functions = {s.phi: phi, s.phi_prime: first, s.phi_second: second, s.phi_third: third}
    return functions | {s.psi: sympy.S.One, s.L0: first, s.L0_prime: second}


def wigner_point() -> Point:
    """In alpha and y = σ²n."""
    formulas = FORMULAS._replace(L0_second=s.phi_third, bias=s.phi - s.alpha, loss=1 - s.L0)
    return Point(*(formula.xreplace(wigner_definitions()) for formula in formulas))


def h_excess_between(first: Point, second: Point) -> Any:
    """h(α, α′) − 1 for two spikes."""
    slope_excess = (first.bias - second.bias) / (first.alpha - second.alpha)
    return -slope_excess / (1 + slope_excess)


def h_excess_between_close(first: Point, second: Point) -> Any:
    """The same by Hermite's rule for the mean of φ′, which errs by O(gap⁶) but is stable."""
    gap = second.alpha - first.alpha
    slope_excess = (
        -(first.h_excess * first.phi_prime + second.h_excess * second.phi_prime) / 2
        - gap * (second.phi_second - first.phi_second) / 10
        + gap**2 * (first.phi_third + second.phi_third) / 120
    )
    return -slope_excess / (1 + slope_excess)
