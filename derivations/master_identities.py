"""The master identities

Theorems 5 and 6 of Li, Cai, Poor and Chen hold for every symmetric matrix. Write it in blocks
[[A, Bᵀ], [B, C]] on a subspace and its complement, and let an eigenvector of λ have the parts u and
ξ. Then ξ = (λ − C)⁻¹ B u and (λ − A) u = Bᵀ ξ. For a unit u, cos²θ = 1/(1 + ‖ξ‖²).

In matrix denoising the subspace is the spikes', and B is noise that is independent of C. The
means and variances below follow, in the sums s_k = Σ (σ/(λ − λᵢ))ᵏ over the bulk. The fit's
estimates, and the standard errors of its spikes α̂ and of the length ℓ of its de-biased vector, are
these.
"""

from sympy import Matrix, Rational, diag, eye, factor, log, sqrt, symbols

from derivations.tools import covariance, require_equal, show
from spikesym.formulas import debiasing as f

lam, sigma = f.lam, f.sigma

# Every symmetric 3×3 matrix with the eigenpair (λ, z) is λ + P S Pᵀ, where P's columns span z⊥.
z1, z2, s11, s12, s22 = symbols("z_1 z_2 S_11 S_12 S_22")
z, P = Matrix([1, z1, z2]), Matrix([[-z1, -z2], [1, 0], [0, 1]])
M = lam * eye(3) + P * Matrix([[s11, s12], [s12, s22]]) * P.T
for k in (1, 2):  # Theorem 5, then Theorem 6
    A, B, C, u = M[:k, :k], M[k:, :k], M[k:, k:], z[:k, :]
    xi = (lam * eye(3 - k) - C).inv() * B * u
    for derived, stated in zip(
        [*xi, *(B.T * xi)], [*z[k:], *((lam * eye(k) - A) * u)], strict=True
    ):
        require_equal("(5.4b), (5.4c) and (5.5b)", derived, stated)
    require_equal("(5.4a) and (5.5a)", u.dot(u) / z.dot(z), 1 / (1 + xi.dot(xi) / u.dot(u)))

# Two spikes beside a bulk of two. Rotations leave the noise's law alone, so C may be diagonal.
bulk, noise = symbols("lambda_1:3"), symbols("g_:6")
B = sigma * Matrix(2, 2, noise[:4])
resolvent = diag(*(1 / (lam - value) for value in bulk))
sums = {
    s: sum((sigma / (lam - x)) ** k for x in bulk) for k, s in ((1, f.s1), (2, f.s2), (4, f.s4))
}

# λ is an eigenvalue of the spikes plus this matrix. A quadratic form's mean is its trace.
shift = sigma * Matrix([[sqrt(2) * noise[4], noise[5]], [noise[5], 0]]) + B.T * resolvent * B
xi_squared = (B.T * resolvent**2 * B)[0, 0]
gamma, b = (sum(form.diff(g, 2) for g in noise) / 2 for form in (shift[0, 0], xi_squared))

derived = {
    "SPIKE": lam - gamma,
    "OVERLAP": 1 / (1 + b),
    "SPIKE_VARIANCE": covariance(shift[0, 0], shift[0, 0], noise),
    "NOISE_VARIANCE": covariance(shift[0, 1], shift[0, 1], noise),
    # The length is √((1 + b)/(1 + ‖ξ‖²)), to first order in ‖ξ‖² − b.
    "LENGTH_VARIANCE": covariance(xi_squared, xi_squared, noise) / (2 * (1 + b)) ** 2,
    # ξ points in a uniformly random direction of the bulk's n.
    "BULK_VARIANCE": b / f.n,
}
for name, expr in derived.items():
    require_equal(name, expr, getattr(f, name).subs(sums))

# The logarithm of E exp(x(τ′K − τK²/2)), a Gaussian integral, generates the turn's cumulants.
x = symbols("x")
spread = 1 + x * f.tau * f.w
generator = Rational(1, 2) * (x**2 * f.other_tau_squared * f.w / spread - log(spread))
for order, stated in enumerate(f.TURN_CUMULANTS, 1):
    require_equal("the turn's cumulants", generator.diff(x, order).subs(x, 0), stated)

RESULTS = {
    r"\hat\alpha": f.SPIKE,
    "b": f.B,
    r"\operatorname{Var} \hat\alpha": f.SPIKE_VARIANCE,
    r"\operatorname{Var} \ell": factor(f.LENGTH_VARIANCE),
}

if __name__ == "__main__":
    show(RESULTS)
