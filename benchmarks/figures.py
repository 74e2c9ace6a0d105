"""The pictures in docs/images: python -m benchmarks.figures"""

from pathlib import Path

import numpy as np

import spikesym as ss

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"


def spectrum():
    """A bulk of two variances, a spike in its gap, two above it, and one simulated sample."""
    n, spikes, bulk = 6000, [16, 11, 2.6], ss.Discrete([1, 6])
    model = ss.CovariancePCA(ss.Population.from_spikes(spikes, bulk=bulk, p=903), n=n)
    variances = np.r_[spikes, np.repeat([1, 6], 450)]
    data = np.random.default_rng(0).standard_normal((n, len(variances))) * np.sqrt(variances)
    return ss.plot.spectrum(model, np.linalg.eigvalsh(data.T @ data / n))


def phase_transition():
    return ss.plot.phase_transition(0.5, ss.Uniform(0.5, 1.5), n=500)[0]


def variance_terms():
    """Correlation PCA with a market factor and a second one, projected on two variables."""
    rng, p = np.random.default_rng(0), 100
    weights = np.column_stack([rng.uniform(0.3, 1, p), np.r_[np.ones(8), np.zeros(p - 8)]])
    model = ss.CorrelationPCA(ss.Population.from_factors(weights, np.ones(p)), n=300)
    return ss.plot.variance_terms(model.projection(1, np.r_[1, 1, np.zeros(p - 2)]))


if __name__ == "__main__":
    for draw in (spectrum, phase_transition, variance_terms):
        draw().figure.savefig(FOLDER / f"{draw.__name__.replace('_', '-')}.png", dpi=130)
