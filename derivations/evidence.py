"""A simulation for each place where the papers' printed formulas differ from the library's.

Run `python -m derivations.evidence`, or name some of the numbers of docs/errata.md. Each model
makes one difference large, and its "printed" value has that difference and no other.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import wishart

import spikesym as ss
from derivations.fields import Fields
from spikesym.formulas.printed import OPPOSITE_SIGN, OVER_PSI, WITHOUT_RESOLVENT

REPS = 8000
# Both values are limits. Terms of order 1/n reach this share at the sizes used here.
FINITE_N = 0.05
QUIETLY = {"n_jobs": 1, "progress": False}


class Outcome(NamedTuple):
    quantity: str
    simulated: float
    std_error: float
    ours: float
    printed: float

    @property
    def supports_the_correction(self):
        """Ours is within three standard errors, and the printed value is more than five away."""
        misses = np.abs(np.subtract([self.ours, self.printed], self.simulated))
        ours, printed = (misses - FINITE_N * abs(self.simulated)) / self.std_error
        return ours < 3 and printed > 5


def covariance_outcome(quantity, draws, n, ours, printed):
    """For n times the covariance of the first and last columns of the draws."""
    centred = draws - draws.mean(axis=0)
    products = n * centred[:, 0] * centred[:, -1]
    return Outcome(quantity, products.mean(), products.std() / len(draws) ** 0.5, ours, printed)


def variance_outcome(s, printed, rng):
    draws, ours = ss.simulate([s], REPS, rng=rng, **QUIETLY), s.limiting_variance
    return covariance_outcome(f"n Var, {s.label}", draws, s.model.n, ours, printed)


def changed(s, pairs, change):
    """A projection's limiting variance, with these terms replaced by change(i, j)."""
    present = [pair for pair in pairs if max(pair) <= len(s.terms)]
    return s.terms.sum() + 2 * sum(change(*pair) - s.terms[pair] for pair in present)


def without(s, k):
    """A projection's limiting variance without Δₖ."""
    return s.terms.sum() - 2 * s.terms.matrix[k - 1].sum() + s.terms[k, k]


def block_projection(p, n):
    """The first variable of a Gaussian 4×4 block of correlation 0.7, beside white noise."""
    Sigma = block_diag(0.7 + 0.3 * np.eye(4), np.eye(p - 4))
    model = ss.CorrelationPCA(ss.Population.from_covariance(Sigma, n_spikes=1), n=n)
    return model.projection(0, np.eye(p)[0])


def fourth_moment(rng):
    population = ss.Population.from_spikes([8], p=500)
    s = ss.CovariancePCA(population, n=1000).eigenvalue(0, relative=True)
    as_printed = ss.CovariancePCA(population, n=1000, excess_kurtosis=3)
    return variance_outcome(s, as_printed.eigenvalue(0, relative=True).limiting_variance, rng)


def sign_of_delta_3(rng):
    v = np.pad([0.8, 0.6], (0, 18))
    population = ss.Population.from_covariance(np.eye(20) + 5 * np.outer(v, v), n_spikes=1)
    s = ss.CovariancePCA(population, n=400, entries="rademacher").projection(0, np.eye(20)[0])
    return variance_outcome(s, changed(s, OPPOSITE_SIGN, lambda i, j: -s.terms[i, j]), rng)


def missing_resolvent(rng):
    population = ss.Population.from_mixing([[0, 2, 1], [1, 0, 1], [2, 2, -2]], n_spikes=2)
    s = ss.CovariancePCA(population, n=2000, entries="rademacher").projection(1, [-1, 0, 1])
    printed = ss.errata.printed_terms(s)
    return variance_outcome(s, changed(s, WITHOUT_RESOLVENT, lambda i, j: -printed[i, j]), rng)


def factor_of_psi(rng):
    s = block_projection(p=50, n=500)
    psi = s.model.eigenvalue(0).limit / s.model.spikes[0]
    return variance_outcome(s, changed(s, OVER_PSI, lambda i, j: s.terms[i, j] / psi), rng)


def missing_delta_7(rng):
    s = block_projection(p=10, n=1000)
    return variance_outcome(s, without(s, 7), rng)


def missing_delta_8(rng):
    f = (-1.0) ** np.arange(80) / np.sqrt(80)
    population = ss.Population.from_covariance(np.eye(80) + 10 + 3 * np.outer(f, f), n_spikes=2)
    s = ss.CorrelationPCA(population, n=300).projection(1, f)
    return variance_outcome(s, without(s, 8), rng)


def two_eigenvalues(rng):
    mixing = np.array([[2, 1, 0, 0], [3, 0, 1, 0], [1, 0, 2, 1], [-1, 0, 3, 0]])
    model = ss.CorrelationPCA(
        ss.Population.from_mixing(mixing, n_spikes=2), n=1000, entries="uniform"
    )
    pair = [model.eigenvalue(k, relative=True) for k in (0, 1)]

    G, kappa = mixing / np.linalg.norm(mixing, axis=1, keepdims=True), -1.2
    left, roots, right = np.linalg.svd(G)
    (v1, v2), (u1, u2) = left.T[:2] ** 2, right[:2] ** 2
    cross = 2 * roots[0] ** 2 * v1 @ v2 + kappa * u1 @ G**2 @ v2
    printed = model.overlap(0).limit ** 2 * (
        kappa * u1 @ u2 - 2 * cross + Fields(G, kappa).DD(v1, v2)
    )

    draws, ours = ss.simulate(pair, REPS, rng=rng, **QUIETLY), ss.limiting_covariance(pair)[0, 1]
    return covariance_outcome("n Cov, relative eigenvalues", draws, model.n, ours, printed)


def factor_of_y(rng):
    model = ss.CovariancePCA(ss.Population.from_spikes([8], p=25_001), n=100_000)
    factors = 1 / ss.simulate([model.overlap(0)], 500, rng=rng, **QUIETLY) - 1
    lam, law = model.eigenvalue(0).limit, ss.MarchenkoPastur(model.y)
    first, second = (float(law.moment(lam, 1, k)) for k in (1, 2))
    ours, printed = ss.rates.marchenko_pastur_c(lam, model.y), lam * second / (1 + first)
    return Outcome("c = 1/overlap − 1", factors.mean(), factors.std() / 500**0.5, ours, printed)


def sign_in_the_lemma(rng):
    """For G = G_b = I, with every π the first axis and z = φ(4)."""
    p, n, x = 10, 200, 4.0
    z, companion = ss.phi(x, p / n), -1 / x
    S = wishart(n, np.eye(p) / n).rvs(REPS, random_state=rng)
    draws = np.column_stack([z * np.linalg.inv(S - z * np.eye(p))[:, 0, 0], S[:, 0, 0]])
    ours = 2 * companion / (1 + companion) ** 2
    return covariance_outcome("c₁₃ of Lemma 4.1", draws, n, ours, -ours)


DIFFERENCES = {
    1: fourth_moment,
    2: sign_of_delta_3,
    3: missing_resolvent,
    4: factor_of_psi,
    5: missing_delta_7,
    6: missing_delta_8,
    7: two_eigenvalues,
    8: factor_of_y,
    9: sign_in_the_lemma,
}


def main(numbers):
    if not set(numbers) <= set(map(str, DIFFERENCES)):
        sys.exit(f"the differences are numbered from 1 to {len(DIFFERENCES)}")
    print("| | Quantity | Simulated | spikesym | Printed | Supports |\n" + "|---" * 6 + "|")
    for number in map(int, numbers or DIFFERENCES):
        outcome = DIFFERENCES[number](np.random.default_rng(number))
        verdict = "spikesym" if outcome.supports_the_correction else "not spikesym alone"
        print(
            "| {} | {} | {:.4g} ± {:.2g} | {:.4g} | {:.4g} | {} |".format(number, *outcome, verdict)
        )


if __name__ == "__main__":
    main(sys.argv[1:])
