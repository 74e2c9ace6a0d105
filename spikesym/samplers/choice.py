"""Picks the fastest sampler that is exact in law for an ensemble and a request."""

import numpy as np

from spikesym.populations.mixing import DiagonalMixing, FactorMixing
from spikesym.samplers.banded import Banded, WignerBand, WishartBand
from spikesym.samplers.dense import DenseNoisyMatrix, DenseObservations
from spikesym.samplers.explicit import Direct, Lanczos
from spikesym.samplers.krylov import Search
from spikesym.samplers.lazy import LazyWishart
from spikesym.samplers.problem import NoisyMatrix, Observations, Request, Sampler


def choose_sampler(ensemble: Observations | NoisyMatrix, request: Request, method: str) -> Sampler:
    if method not in ("auto", "dense"):
        raise ValueError(f"method must be 'auto' or 'dense', not {method!r}")
    if isinstance(ensemble, NoisyMatrix):
        if method == "auto" and Banded.covers(ensemble, request):
            wigner = WignerBand(ensemble.spikes / ensemble.sigma, ensemble.n)
            return Banded(wigner, ensemble.sigma, ensemble, request)
        return DenseNoisyMatrix(ensemble, request)
    if method == "dense":
        return DenseObservations(ensemble, request)
    rotatable = ensemble.entries.name == "gaussian" and not ensemble.standardize
    if rotatable and Banded.covers(ensemble, request) and (level := _white_level(ensemble)):
        wishart = WishartBand(ensemble.spikes / level, ensemble.n, ensemble.p)
        return Banded(wishart, level, ensemble, request)
    # In few dimensions LAPACK is faster, and discrete data can hide an eigenvector from Lanczos.
    roomy = min(ensemble.n, ensemble.p) > 24 + 6 * request.spikes.max()
    if roomy and Search.covers(ensemble, request):
        lazy = rotatable and not request.bulk
        return LazyWishart(ensemble, request) if lazy else Lanczos(ensemble, request)
    return Direct(ensemble, request)


def _white_level(ensemble: Observations) -> float | None:
    """The bulk's one eigenvalue, if it has only one."""
    mixing = ensemble.mixing
    if isinstance(mixing, DiagonalMixing):
        bulk = mixing.bulk_values
    elif isinstance(mixing, FactorMixing):
        if mixing.weights.shape[1] != len(ensemble.spikes):
            return None
        bulk = mixing.noise_variances
    elif ensemble.eigenbasis is not None:
        bulk = np.delete(ensemble.eigenbasis[0], ensemble.ranks)
    else:
        return None
    return float(bulk.mean()) if np.ptp(bulk) <= 1e-9 * bulk.max() else None
