"""Terms of relative order 1/n. They are this project's calculations, supported by simulation.

The sample spike solves x = α + X(x)/√n + b(x)/n, where b = −g ∂h/∂x is the mean of the bulk's
resolvent trace for real Gaussian entries. Then λ = φ(x), and the overlap is
L0(x)/(1 − X′/√n − b′/n).

The shifts below are n times the means of their second-order expansions. Throughout, `size` is v·Rv
(α for PCA, σ for denoising), so that g = size² and Var X = 2gh; `scatter` is n Var x.
"""

from typing import Any

from spikesym.formulas import rule
from spikesym.formulas.fluctuations import Frame, spike_matrix
from spikesym.formulas.point import Point


def repulsion(at: Point, size: Any, other: Any, other_size: Any) -> Any:
    """n times the push of another spike on the eigenvalue."""
    return size * other_size / (at.alpha - other)


def spike_leak(at: Point, size: Any, other: Any, other_size: Any) -> Any:
    """The limiting variance of the loading on another spike, for Gaussian covariance PCA."""
    return at.L0 / at.phi_prime * size * other_size / (at.alpha - other) ** 2


def counted_leak_square(at: Point, size: Any) -> Any:
    """‖C₀‖²/n, where C₀ is the covariance of the loadings on the bulk that L0 already counts."""
    return -((at.L0 / at.phi_prime * size) ** 2) * at.phi_third / 6


def eigenvalue_curvature(at: Point, size: Any, scatter: Any) -> Any:
    return at.phi_prime * size**2 * at.h_x + at.phi_second * scatter / 2


def overlap_curvature(at: Point, size: Any, scatter: Any, growth: Any) -> Any:
    """`growth` is the logarithmic derivative in x of b's factor g: 1/α for PCA, 0 for denoising."""
    from_slope = at.L0 * (at.h_xx + at.h_xy - growth * at.h_x)
    return at.L0_second * scatter / 2 + size**2 * (3 * at.L0_prime * at.h_x + from_slope)


def gap_variance(at: Point, size: Any, other_size: Any) -> Any:
    """n times the variance of the gap between two de-biased eigenvalues, for Gaussian entries."""
    return 2 * (size**2 + other_size**2) / at.phi_prime


def nonlinearity(at: Point, size: Any) -> Any:
    """n times the squared relative change in φ′ over one standard deviation of the spike.

    It is of order n inside the transition's window, whose width is n^(−1/3).
    """
    return 2 * size**2 * (at.phi_second**2 / at.phi_prime - at.phi_third / 6) / at.phi_prime**2


def kept_level(ratio: Any) -> Any:
    """The share of the overlap's response to its eigenvalue that is left by normalization.

    `ratio` is the true loss 1 − overlap over the loss that L0 counts. This interpolates between no
    normalization and a dominant factor, whose loss is the square of the one counted.
    """
    return ratio * (2 - ratio)


def coupling_shift(f: Frame, arithmetic: rule.Arithmetic) -> Any:
    """n times the shift of an eigenvalue by kurtosis and normalization, which φ and repulsion omit.

    It is second-order perturbation of the pencil (R + E, I + diag ε): the trace of the resolvent
    against the covariance of (E − α diag ε)v, less Cov(λ, D(v∘v)). The frame's direction is the
    identity, so the coupling is a matrix.
    """
    alpha = f.at.alpha
    pushed, resolved = (spike_matrix(f, f.v, b, alpha) for b in (f.a, f.r))
    # The X terms' Gaussian parts are already counted, so only their fourth cumulant is left.
    fourth = arithmetic.kappa and arithmetic.kappa * arithmetic.dot(
        pushed[0].quartic, resolved[0].quartic
    )
    coupling = fourth + rule.covariance(pushed[1:], resolved, arithmetic)
    coupling = coupling + rule.covariance(pushed[:1], resolved[1:], arithmetic)
    own = rule.covariance(spike_matrix(f, f.v, f.v, alpha), f.D(f.v * f.v, 1), arithmetic)
    return f.at.phi_prime * (coupling.diagonal().sum() - own)


def inverse_distance(at: Point) -> Any:
    """A weighted mean of 1/(α − t) over the bulk."""
    return at.phi_second / (2 * at.h_excess * at.phi_prime) if at.h_excess else 0


def skew_coefficient(at: Point, scatter: Any) -> Any:
    """The c for which W + c (W² − E W²), with W Gaussian, is skewed as a sample covariance is.

    It matches the joint third cumulant of Wᵢᵢ, Wᵢⱼ and Wᵢⱼ, and is 1/3 for Gaussian entries.
    """
    classical = scatter / at.alpha**2 - 2 * at.h_excess
    return classical / (2 * (classical + 1))
