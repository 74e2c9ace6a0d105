"""The classical limit

As y → 0 a statistic is a smooth function f of the sample covariance matrix, and the delta method
gives its variance. If A is Γᵀ (∂f/∂S) Γ, then √n times the error is a normalized sum of the forms
xᵀAx, whose covariances are 2 tr AB + κ Σ AₖₖBₖₖ. The script differentiates twelve statistics of
each PCA model in this way, and checks their joint covariance matrix. For a diagonal population the
results are Anderson's, with a term for kurtosis.
"""

import numpy as np
from sympy import Matrix, sqrt, symbols

import spikesym as ss
from derivations.fields import MIXING, UNIT
from derivations.tools import covariance, require_close, require_equal, show


def form_covariance(A, B, kappa):
    return 2 * np.trace(A @ B) + kappa * np.diag(A) @ np.diag(B)


kappa, x = symbols("kappa"), Matrix(symbols("x_:3"))
A, B = (np.array(M + M.T) for M in (Matrix(3, 3, symbols(f"{name}_:9")) for name in "AB"))
forms = (x.dot(Matrix(M) * x) for M in (A, B))
require_equal("Cov[xᵀAx, xᵀBx]", covariance(*forms, x, kappa), form_covariance(A, B, kappa))


def observed(S, model):
    """The statistics of `listed`, from a covariance matrix. At y = 0 de-biasing does nothing."""
    if isinstance(model, ss.CorrelationPCA):
        S = S / np.sqrt(np.outer(np.diag(S), np.diag(S)))
    values, vectors = np.linalg.eigh(S)
    results = []
    for k, v in enumerate(model.vectors.T):
        lam, z = values[-1 - k], vectors[:, -1 - k]
        loading = UNIT @ z * np.sign(v @ z)
        results += [lam, lam, lam / model.spikes[k], loading**2, loading, loading]
    return np.array(results)


def listed(model):
    for k in (0, 1):
        yield from (model.eigenvalue(k, debiased=flag) for flag in (False, True))
        yield from (model.eigenvalue(k, relative=True), model.projection(k, UNIT))
        yield from (model.loading(k, UNIT, debiased=flag) for flag in (False, True))


# The derivative toward Γ (eᵢeⱼᵀ + eⱼeᵢᵀ) Γᵀ/2 is the entry (i, j) of A.
Sigma, products = MIXING @ MIXING.T, np.einsum("ai,bj->ijab", MIXING, MIXING)
steps = 1e-5 * (products + products.transpose(1, 0, 2, 3)) / 2
for kind in (ss.CovariancePCA, ss.CorrelationPCA):
    model = kind(ss.Population.from_mixing(MIXING, n_spikes=2), n=10**12, entries="laplace")
    changes = [
        [observed(Sigma + s, model) - observed(Sigma - s, model) for s in row] for row in steps
    ]
    gradients = np.transpose(changes) / 2e-5
    derived = np.array([[form_covariance(A, B, 3) for B in gradients] for A in gradients])
    scale = np.sqrt(np.outer(np.diag(derived), np.diag(derived)))
    stated = ss.limiting_covariance(list(listed(model)))
    require_close(kind.__name__, derived / scale, stated / scale, 1e-7)

# For Σ = diag(α, β), the eigenvalue moves with S₁₁ and the vector turns by S₁₂/(α − β).
alpha, beta, y = symbols("alpha beta y", positive=True)
model = ss.CovariancePCA(ss.Population.from_spikes([alpha, beta]), y=y, excess_kurtosis=kappa)
eigenvalue, turn = alpha * x[0] ** 2, sqrt(alpha * beta) * x[0] * x[1] / (alpha - beta)
RESULTS = {}
for name, form, statistic in [
    (r"\lambda", eigenvalue, model.eigenvalue(0)),
    (r"(e_2 \cdot \hat z)", turn, model.loading(0, [0, 1])),
]:
    RESULTS[rf"n \operatorname{{Var}} {name}"] = variance = covariance(
        form, form, x, kappa
    ).factor()
    require_equal(name, variance, statistic.limiting_variance.subs(y, 0))

if __name__ == "__main__":
    show(RESULTS)
