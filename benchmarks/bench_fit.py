"""DebiasedPCA, with every loading's standard error, against scikit-learn's full PCA."""

import tracemalloc

import numpy as np
from sklearn.decomposition import PCA

import spikesym as ss
from benchmarks.harness import Row, print_table, seconds

SPIKES = 3


def spiked(n, p):
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((SPIKES, p)) * np.sqrt([[80], [40], [20]]) / np.sqrt(min(n, p))
    return rng.standard_normal((n, SPIKES)) @ weights + rng.standard_normal((n, p))


def rows():
    for n, p, target in (400, 200, None), (200, 100_000, None), (2000, 5000, 2), (5000, 2000, 2):
        X, once = spiked(n, p), {"warm": n * p < 1e6}
        theirs = seconds(lambda X=X: PCA(SPIKES, svd_solver="full").fit(X), **once)
        for matrix in "covariance", "correlation":
            pca = ss.DebiasedPCA(SPIKES, standardize=matrix == "correlation")
            ours = seconds(lambda X=X, pca=pca: pca.fit(X), **once)
            task = f"De-biased {matrix} PCA, {n:,}×{p:,}, {SPIKES} spikes"
            yield Row(task, ours, 'scikit-learn `PCA(svd_solver="full")`', theirs, target)


def peak_memory(X, standardize):
    """The most memory that a fit allocates at once, in multiples of the data's."""
    pca = ss.DebiasedPCA(SPIKES, standardize)
    tracemalloc.start()
    pca.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


if __name__ == "__main__":
    print_table(rows())
    wide = spiked(200, 100_000)
    print(
        f"\nPeak memory at 200×100,000, over the data's: {peak_memory(wide, False):.2f} for "
        f"covariance and {peak_memory(wide, True):.2f} for correlation (target: at most 5)."
    )
