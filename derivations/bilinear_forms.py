"""The three covariance rules

Yin and Zhou's Corollary 4.1 is a joint central limit theorem for bilinear forms χ(z; π₁, π₂) in the
bulk's resolvent, and for weighted sums D(d) of the relative errors of the sample variances. At
z = φ(x) the companion Stieltjes transform is −1/x. So the field
X(x; a, b) = √n χ(φ(x); a, (I − G_bᵀG_b/x) b)/ψ(x), where a is a spike's vector, has these
covariances, which give every variance in the library:

```text
Cov[X(x; a, b), X(x′; c, e)] = h(x, x′) [(a·c)(b·e) + (a·e)(b·c)] + κ (a∘b)·(c∘e)
Cov[X(x; a, b), D(d)]        = 2 d·(Ga∘Gb) + κ d·(G∘G)(a∘b)
Cov[D(d), D(d′)]             = d·[2 R∘R + κ (G∘G)(G∘G)ᵀ] d′
```

The eigenvalues of Theorems 2.2 and 2.3 and of Corollary 2.2 are those of the matrix with entries
L0 X(α; uᵢ, uⱼ) − L0 D(vᵢ∘vⱼ) − δᵢⱼ D(c_λ). Covariance PCA has no D.
"""

import numpy as np
from sympy import Function, symbols

import spikesym as ss
from derivations.fields import MIXING, ROOTS, Fields, G, U
from derivations.tools import require_close, require_equal, show

kappa, x1, x2, z1, z2 = symbols("kappa x x' z z'")
S1, S2, psi1, psi2 = -1 / x1, -1 / x2, z1 / x1, z2 / x2
fields, d = Fields(G, kappa), np.array([2, 7, 1, 8, 2])


def shrunk(vector, S, power):
    """(I + S G_bᵀG_b)^power times the vector. The corollary's 𝓡_b⁻¹ has the power −1."""
    bulk, t = U[:, 3:], ROOTS[3:] ** 2
    return vector + bulk @ (((1 + S * t) ** power - 1) * (vector @ bulk))


a, c = U[:, :3] @ [1, 2, 3], U[:, :3] @ [2, -1, 1]
b, e = np.array([1, 4, 1, 4, 2, 1]), np.array([1, 7, 3, 2, 0, 5])
pi2, pi4 = shrunk(b, S1, 1), shrunk(e, S2, 1)
# The resolvent undoes the factor in the definition of X.
for entry, original in zip(shrunk(pi2, S1, -1), b, strict=True):
    require_equal("𝓡_b⁻¹π₂", entry, original)

# The corollary's c₁₂ and c₁₃, with π₁ = a, π₃ = c and π₅∘π₆ = d.
pairing = (a @ pi4) * (pi2 @ c) + (a @ c) * (b @ e)
c12 = z1 * z2 * ((S2 - S1) / (z2 - z1) * pairing + kappa * S1 * S2 * ((b * a) @ (e * c)))
c13 = -z1 * S1 * (d @ (2 * (G @ b) * (G @ a) + G**2 @ (b * a) * kappa))

h = (x1 - x2) / (z1 - z2)
require_equal("Cov[X, X]", c12 / (psi1 * psi2), fields.XX(h, a, b, c, e))
require_equal("Cov[X, D]", c13 / psi1, fields.XD(a, b, d))

# Corollary 2.2, for two spikes. Their u's are orthogonal, so h matters only on the diagonal.
model = ss.CovariancePCA(ss.Population.from_mixing(MIXING, n_spikes=2), n=500, entries="laplace")
us, point = np.linalg.svd(MIXING)[2][:2], (model.spikes, model.y, model.bulk)
L0, slopes = ss.L0(*point), ss.L0(*point) * ss.psi(*point)
derived = [
    [Fields(MIXING, 3).XX(1 / slope, u, u, w, w) for w in us]
    for u, slope in zip(us, slopes, strict=True)
]
stated = ss.limiting_covariance([model.eigenvalue(k, relative=True) for k in (0, 1)])
require_close("Corollary 2.2", derived * np.outer(L0, L0), stated)

phi = Function("varphi")
RESULTS = {"h(x, x')": h.subs({z1: phi(x1), z2: phi(x2)})}

if __name__ == "__main__":
    show(RESULTS)
