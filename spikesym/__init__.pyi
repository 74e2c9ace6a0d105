from . import errata as errata, plot as plot, rates as rates, symbols as symbols, testing as testing
from ._support import ReliabilityWarning as ReliabilityWarning
from .codegen.kernel import lambdify as lambdify
from .codegen.standalone import export as export
from .formulas.functions import (
    L0 as L0,
    L1 as L1,
    L2 as L2,
    L0_prime as L0_prime,
    phi as phi,
    psi as psi,
)
from .formulas.table import variance_term as variance_term
from .inference.eigenvalues import debias_eigenvalues as debias_eigenvalues
from .inference.pca import DebiasedPCA as DebiasedPCA
from .inference.symmetric import debias_symmetric as debias_symmetric
from .laws.limits import (
    critical_spike as critical_spike,
    eigenvalue_limit as eigenvalue_limit,
    overlap_limit as overlap_limit,
    phi_inverse as phi_inverse,
)
from .laws.sample_spectrum import SampleSpectrum as SampleSpectrum
from .laws.tracy_widom import TracyWidom as TracyWidom
from .models.denoising import Denoising as Denoising
from .models.pca import CorrelationPCA as CorrelationPCA, CovariancePCA as CovariancePCA
from .models.statistics import (
    limiting_covariance as limiting_covariance,
    normalization_effect as normalization_effect,
)
from .montecarlo.simulation import simulate as simulate
from .montecarlo.verification import verify as verify
from .populations.population import Population as Population
from .spectra.atomic import Discrete as Discrete, PointMass as PointMass
from .spectra.base import GeneralSpectrum as GeneralSpectrum
from .spectra.density import Density as Density
from .spectra.intervals import (
    Autoregressive as Autoregressive,
    MarchenkoPastur as MarchenkoPastur,
    Semicircle as Semicircle,
    Uniform as Uniform,
)
from .spectra.mixture import Mixture as Mixture

__version__: str
