"""The variance of a squared projection

√n times the error of a squared projection is Δ₁ + … + Δ₈, and V_ij = Cov(Δᵢ, Δⱼ); covariance PCA
has only the first three. For a spike α with eigenvectors vⱼ, uⱼ (j in I) and a unit direction a,
put τⱼ = vⱼ·a. Then T_R = Σ τⱼvⱼ and T_G = Σ τⱼuⱼ over I, and τ² = Σ τⱼ². The sum Σ τⱼvⱼ/(α − tⱼ) is
r_s over the other spikes and r_b over the bulk, and w = Gᵀr. The vector c_P is the bulk's response
to normalization, ∘ is the entrywise product, and κ is the excess kurtosis.

```text
Δ₁ = α d/dx[L0(x) X(x; T_G, T_G)]    Δ₅ = −(L0 + α L0′) D(T_R∘T_R)
Δ₂ = 2 L0 √α X(α; T_G, w_s)          Δ₆ = −2α L0 D(T_R∘r_s)
Δ₃ = 2 L0 √α X(α; T_G, w_b)          Δ₇ = −2α L0 D(T_R∘r_b)
Δ₄ = L0 D(T_R∘a)                     Δ₈ = τ² D(c_P)
```

`ss.variance_term(i, j)` returns each of these.
"""

import itertools
import math

import numpy as np
from sympy import sqrt, symbols

import spikesym as ss
from derivations.fields import DIRECTION, ROOTS, Fields, G, U, V
from derivations.tools import require_equal, show
from spikesym.symbols import L0, L2, L0_prime, inner_products, kappa, phi_prime

t, a, fields = ROOTS**2, DIRECTION, Fields(G, kappa)
alpha, tau = t[0], a @ V
TR, TG, tau_squared = V[:, :2] @ tau[:2], U[:, :2] @ tau[:2], tau[:2] @ tau[:2]
rs, rb = (V[:, part] @ (tau[part] / (alpha - t[part])) for part in ([2], [3, 4]))
ws, wb, cP = rs @ G, rb @ G, np.array([3, 1, 4, 1, 5])  # any c_P will do

# Each X term is a weight and a slope: weight × X + slope × ∂X/∂x.
X = {
    1: (alpha * L0_prime, alpha * L0, TG, TG),
    2: (2 * L0 * sqrt(alpha), 0, TG, ws),
    3: (2 * L0 * sqrt(alpha), 0, TG, wb),
}
D = {
    4: L0 * TR * a,
    5: -(L0 + alpha * L0_prime) * TR * TR,
    6: -2 * alpha * L0 * TR * rs,
    7: -2 * alpha * L0 * TR * rb,
    8: tau_squared * cP,
}

# h about the diagonal, at x = α + u and x′ = α + v. L2 is the mixed derivative of L0 L0 h.
u, v, h_x, h_xy = symbols("u v h_x h_xy")
h = 1 / phi_prime + h_x * (u + v) + h_xy * u * v
mixed = ((L0 + L0_prime * u) * (L0 + L0_prime * v) * h).diff(u, v).subs({u: 0, v: 0})


def covariance(i, j):
    if i in D:
        return fields.DD(D[i], D[j])
    if j in D:  # Cov[X, D] does not depend on x
        return X[i][0] * fields.XD(*X[i][2:], D[j])
    result = fields.XX(h, *X[i][2:], *X[j][2:])
    for (weight, slope, *_), x in ((X[i], u), (X[j], v)):
        result = (weight * result + slope * result.diff(x)).subs(x, 0)
    return result


def vector(name):
    """One side of an inner product's name: an optional matrix, then entrywise factors."""
    vectors = {"TR": TR, "TG": TG, "a": a, "rs": rs, "rb": rb, "ws": ws, "wb": wb, "cP": cP}
    vectors |= {"Gws": G @ ws, "Gwb": G @ wb}
    words = name.split("_")
    product = math.prod(vectors[word] for word in words if word in vectors)
    matrix = {"GG": G.T**2, "RR": (G @ G.T) ** 2}.get(words[0])
    return product if matrix is None else matrix @ product


values = {symbol: np.dot(*map(vector, symbol.name.split("__"))) for symbol in inner_products}
values |= {ss.symbols.alpha: alpha, ss.symbols.tau: sqrt(tau_squared), L2: mixed}
if 0 in values.values():
    raise AssertionError("the example hides a term")

RESULTS = {}
for i, j in itertools.combinations_with_replacement(range(1, 9), 2):
    RESULTS[f"V_{{{i}{j}}}"] = stated = ss.variance_term(i, j, None)
    require_equal(f"V{i}{j}", covariance(i, j), stated.xreplace(values))

if __name__ == "__main__":
    show(RESULTS)
