"""Simulated top eigenvalues of real Gaussian data with no spike, against `top_eigenvalue`."""

import numpy as np
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

import spikesym as ss

REPLICATES = 4000
BULKS = {"atoms 1 and 3": ss.Discrete([1, 3]), "uniform on [1, 3]": ss.Uniform(1, 3)}


def top_eigenvalue(variances, n, rng):
    data = rng.standard_normal((n, len(variances))) * np.sqrt(variances)
    return eigh(data.T @ data / n, eigvals_only=True, subset_by_index=[len(variances) - 1] * 2)[0]


def main():
    rng = np.random.default_rng(0)
    print("| Bulk | p | n | Mean | Deviation | Above the 95% point | Above the 99% point |")
    print("|---|---|---|---|---|---|---|")
    print("| Tracy–Widom | | | -1.21 | 1.27 | 5.0% | 1.0% |")
    for name, H in BULKS.items():
        for p, n in ((50, 100), (300, 600)):
            variances = H.ppf((np.arange(p) + 0.5) / p)
            law = ss.SampleSpectrum(p / n, ss.Discrete(variances)).top_eigenvalue(n)
            tops = np.array([top_eigenvalue(variances, n, rng) for _ in range(REPLICATES)])
            scores = (tops - law.loc) / law.scale
            alarms = " | ".join(f"{np.mean(tops > law.isf(size)):.1%}" for size in (0.05, 0.01))
            print(f"| {name} | {p} | {n} | {scores.mean():.2f} | {scores.std():.2f} | {alarms} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
