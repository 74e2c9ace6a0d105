"""The effect of normalization

Standardizing a sample rescales variable l by (1 + εₗ)^(−1/2), where εₗ is the relative error of its
variance. So the D terms of a statistic are the gradient in ε of its limit, and the script checks
the library's against that gradient. It includes c_λ and c_P, by which the bulk responds.

For Gaussian data and one spike, Yin and Zhou's section 3.2 finds that normalization adds 2 L0² E to
the variance of √n λ/φ and 2α² L0′² E to the overlap's, where E = (v∘v)·(R∘R)(v∘v) − 2α Σ vₗ⁴.
Their two claims follow. First, E ≤ 1 − 2α/p, which is negative once α > p/2. Second, if v weighs
all the variables equally, and the bulk's mean square is m₂, then E vanishes as p grows. They ask
that α be of smaller order than √p; a smaller order than p is enough.
"""

import itertools

import numpy as np
from sympy import Matrix, Rational, eye, limit, ones, oo, sqrt, symbols

import spikesym as ss
from derivations.fields import MIXING, STANDARDIZED, UNIT, Fields
from derivations.tools import require_close, require_equal, show

N = 20


def limits(errors):
    """log φ and L0 τ² of the second spike, once the variables are rescaled."""
    vectors, roots, _ = np.linalg.svd(STANDARDIZED / np.sqrt(1 + errors)[:, None])
    alpha, s = roots[1] ** 2, roots[2:] ** 2 / (roots[1] ** 2 - roots[2:] ** 2)
    psi = 1 + s.sum() / N
    return np.array([np.log(alpha * psi), (1 - s @ s / N) / psi * (UNIT @ vectors[:, 1]) ** 2])


of_eigenvalue, of_projection = np.transpose(
    [(limits(e) - limits(-e)) / 2e-5 for e in np.eye(6) / 1e5]
)
model = ss.CorrelationPCA(ss.Population.from_mixing(MIXING, n_spikes=2), n=N, entries="laplace")
fields, u = Fields(STANDARDIZED, 3), np.linalg.svd(STANDARDIZED)[2][1]
cross = model.overlap(1).limit * fields.XD(u, u, of_eigenvalue)
stated = ss.normalization_effect(model.eigenvalue(1, relative=True))
require_close("λ/φ", fields.DD(of_eigenvalue, of_eigenvalue) + 2 * cross, stated, 1e-7)
terms = model.projection(1, UNIT).terms
stated = sum(terms[i, j] for i in range(4, 9) for j in range(4, 9))
require_close("Δ₄ + … + Δ₈", fields.DD(of_projection, of_projection), stated, 1e-7)


def effective_term(alpha, squares, R):
    return squares.dot(R.multiply_elementwise(R) * squares) - 2 * alpha * squares.dot(squares)


# E is the library's effect, for a block in which one factor gives the correlation r = w²/(1 + w²).
alpha, p, y, w, m2 = symbols("alpha p y w m_2", positive=True)
block = ss.Population.from_block(Matrix.hstack(w * ones(3, 1), eye(3)), 1, bulk=ss.PointMass(1))
model, r = ss.CorrelationPCA(block, y=y), w**2 / (1 + w**2)
spike = 1 + 2 * r
E = effective_term(spike, ones(3, 1) / 3, r * ones(3) + (1 - r) * eye(3))
for statistic, weight in [
    (model.eigenvalue(0, relative=True), ss.L0(spike, y)),
    (model.overlap(0), spike * ss.L0_prime(spike, y)),
]:
    derived, stated = 2 * weight**2 * E, ss.normalization_effect(statistic)
    for point in ({w: 2, y: Rational(1, 2)}, {w: 3, y: 2}):
        require_equal(statistic.label, derived.subs(point), stated.subs(point))

# The first claim, shown for p = 4: the bound less E is a sum of terms that cannot be negative.
squares = Matrix(symbols("v_1:5", real=True)).applyfunc(lambda v: v**2)
R = Matrix(4, 4, lambda i, j: 1 if i == j else symbols(f"R_{min(i, j)}{max(i, j)}"))
slack = sum(
    2 * squares[i] * squares[j] * (1 - R[i, j] ** 2)
    + 2 * alpha / 4 * (squares[i] - squares[j]) ** 2
    for i, j in itertools.combinations(range(4), 2)
)
bound = 1 - 2 * alpha / p
require_equal(
    "E's bound", bound.subs(p, 4) * sum(squares) ** 2 - slack, effective_term(alpha, squares, R)
)

# The second claim: with v∘v = 1/p, the first part of E is tr R²/p².
equal_weights = (alpha**2 + (p - 1) * m2) / p**2 - 2 * alpha / p
require_equal("equal weights", equal_weights.subs({alpha: spike, p: 3, m2: (1 - r) ** 2}), E)
for growth in (sqrt(p), p ** Rational(99, 100)):
    require_equal("the limit", limit(equal_weights.subs(alpha, growth), p, oo), 0)

RESULTS = {r"E_{\text{at most}}": bound, r"E_{\text{equal weights}}": equal_weights}

if __name__ == "__main__":
    show(RESULTS)
