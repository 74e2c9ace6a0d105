"""The spike functions, estimated from a sample spectrum with no knowledge of the bulk H.

For a sample spike λ, the other eigenvalues λᵢ enter only through μ_k = (1/n) Σ (λᵢ/(λ − λᵢ))^k.
Padded with zeros to length n, their Stieltjes transform is S(λ) = −(1 + μ₁)/λ, and φ⁻¹ = −1/S.
"""

import sympy

from spikesym.formulas.spike_functions import DEFINITIONS
from spikesym.formulas.symbols import (
    L0,
    alpha,
    phi_prime,
    phi_second,
    phi_third,
    psi,
    psi_prime,
)

lam = sympy.Symbol("lambda", positive=True)
mu = sympy.symbols("mu_1:5", positive=True)


def _d_lambda(formula: sympy.Expr) -> sympy.Expr:
    """The total derivative in λ, by dμ_k/dλ = −k (μ_k + μ_{k+1})/λ."""
    through_moments = (-k * (mu[k - 1] + mu[k]) * formula.diff(mu[k - 1]) for k in (1, 2, 3))
    return formula.diff(lam) + sum(through_moments) / lam


def _from_sample() -> dict[sympy.Symbol, sympy.Expr]:
    # Factoring cancels the leading terms here, so that they do not cancel in floats.
    def d_alpha(formula: sympy.Expr) -> sympy.Expr:
        return sympy.factor(_d_lambda(formula) / _d_lambda(known[alpha]))

    known = {alpha: lam / (1 + mu[0])}  # Li, Cai, Poor and Chen's Theorem 8
    known[psi] = lam / known[alpha]
    known[psi_prime] = d_alpha(known[psi])
    known[phi_prime] = d_alpha(lam)
    known[phi_second] = d_alpha(known[phi_prime])
    known[phi_third] = d_alpha(known[phi_second])
    known[L0] = DEFINITIONS[L0].xreplace(known)
    return known


FROM_SAMPLE = _from_sample()
