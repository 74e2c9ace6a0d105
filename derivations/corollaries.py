"""The overlap

Corollaries 2.1 and 2.4 of Yin and Zhou are the table of V_ij for a simple spike and the direction
a = v. Then τ = 1, T_R = v and T_G = u, and r and w vanish. Corollary 2.4 is for covariance PCA.
Corollary 2.1, for correlation PCA, is the sum without Δ₈, which matters only beside another spike
of order p.
"""

from sympy import Symbol

import spikesym as ss
from derivations.tools import require_equal, show
from spikesym.symbols import L2, L0_prime, alpha, inner_products, kappa, tau


def at_the_eigenvector(symbol):
    words = ["TR" if word == "a" else word for word in symbol.name.split("_")]
    return getattr(ss.symbols, "_".join(words)) if set(words) <= {"TR", "TG", "GG", "RR", ""} else 0


def variance(count):
    terms = range(1, count + 1)
    total = sum(ss.variance_term(i, j, None) for i in terms for j in terms)
    return total.xreplace({tau: 1} | {s: at_the_eigenvector(s) for s in inner_products})


s = ss.symbols
covariance_pca = 2 * alpha**2 * L2 + kappa * alpha**2 * L0_prime**2 * s.TG_TG__TG_TG
require_equal("Corollary 2.4", variance(3), covariance_pca)

effect = (
    2 * s.TR_TR__RR_TR_TR
    + kappa * s.GG_TR_TR__GG_TR_TR
    - 2 * (2 * alpha * s.TR_TR__TR_TR + kappa * s.TG_TG__GG_TR_TR)
)
require_equal("Corollary 2.1", variance(7), covariance_pca + alpha**2 * L0_prime**2 * effect)

# A diagonal population has u = e₁.
H, y = ss.GeneralSpectrum("H"), Symbol("y", positive=True)
model = ss.CovariancePCA(ss.Population.from_spikes([alpha], bulk=H), y=y, excess_kurtosis=kappa)
functions = {L2: ss.L2(alpha, y, H), L0_prime: ss.L0_prime(alpha, y, H), s.TG_TG__TG_TG: 1}
require_equal("the model's", covariance_pca.subs(functions), model.overlap(0).limiting_variance)

RESULTS = {
    r"\sigma^2_{\text{covariance}}": covariance_pca,
    r"\sigma^2_{\text{correlation}} - \sigma^2_{\text{covariance}}": alpha**2
    * L0_prime**2
    * effect,
}

if __name__ == "__main__":
    show(RESULTS)
