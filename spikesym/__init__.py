"""spikesym: limit laws of spiked random matrices, as formulas, numbers and generated code."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that a formula does not wait for SciPy or scikit-learn.
_HOMES = {
    "_support": ["ReliabilityWarning"],
    "spectra.atomic": ["PointMass", "Discrete"],
    "spectra.intervals": ["Uniform", "Semicircle", "MarchenkoPastur", "Autoregressive"],
    "spectra.density": ["Density"],
    "spectra.mixture": ["Mixture"],
    "spectra.base": ["GeneralSpectrum"],
    "populations.population": ["Population"],
    "codegen.kernel": ["lambdify"],
    "codegen.standalone": ["export"],
    "formulas.functions": ["phi", "psi", "L0", "L0_prime", "L1", "L2"],
    "formulas.table": ["variance_term"],
    "laws.limits": ["eigenvalue_limit", "overlap_limit", "phi_inverse", "critical_spike"],
    "laws.sample_spectrum": ["SampleSpectrum"],
    "laws.tracy_widom": ["TracyWidom"],
    "inference.pca": ["DebiasedPCA"],
    "inference.eigenvalues": ["debias_eigenvalues"],
    "inference.symmetric": ["debias_symmetric"],
    "models.pca": ["CovariancePCA", "CorrelationPCA"],
    "models.denoising": ["Denoising"],
    "models.statistics": ["limiting_covariance", "normalization_effect"],
    "montecarlo.simulation": ["simulate"],
    "montecarlo.verification": ["verify"],
}
_MODULES = ["errata", "plot", "rates", "symbols", "testing"]
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOME_OF, *_MODULES])
