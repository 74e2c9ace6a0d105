"""PCA of a sample covariance matrix, and of a sample correlation matrix."""

from typing import Any, ClassVar

import sympy

from spikesym.laws.first_order import FirstOrder
from spikesym.laws.noise import BulkNoise
from spikesym.models.base import Model
from spikesym.populations.checks import whole_number
from spikesym.populations.entries import Entries, as_entries
from spikesym.populations.exact import in_decimals
from spikesym.populations.population import Population
from spikesym.populations.surds import tidy
from spikesym.spectra.base import GeneralSpectrum, Spectrum, to_float
from spikesym.spectra.numbers import as_positive, as_real


class _PCA(Model):
    """n observations of known mean zero. Subtracting the sample mean turns n into n − 1.

    `entries` is a law's name or a scipy.stats distribution, and is Gaussian by default. A model
    given only `excess_kurtosis`, or only `y`, has laws but cannot be simulated.
    """

    standardize: ClassVar[bool]

    def __init__(
        self,
        population: Population,
        n: int | None = None,
        *,
        y: Any = None,
        entries: Any = None,
        excess_kurtosis: Any = None,
    ):
        if not isinstance(population, Population):
            raise ValueError(
                "population must be a Population, such as Population.from_covariance(...)"
            )
        if (n is None) == (y is None) or (population.p is None and n is not None):
            raise ValueError(
                "give n= for a population of p variables, and y= (bulk variables per observation) "
                "for a limit population, and not both"
            )
        options = {"y": y, "entries": entries, "excess_kurtosis": excess_kurtosis}
        self._arguments = (population, n), options
        self.population, self.p, H = population, population.p, population.limit_bulk
        self.n = None if n is None else whole_number(n, "n", 1)
        self.entries, kappa = _entries_and_kurtosis(entries, excess_kurtosis)
        ratio = None if y is None else as_positive(y, "y")
        from_sympy = any(isinstance(value, sympy.Basic) for value in (y, excess_kurtosis))
        exact = H is not None and (from_sympy or population.is_exact or not H.is_number)
        geometry = population.geometry(self.standardize, exact)
        rate: Any = self.n
        if H is not None:
            self._check_limit_bulk(H, geometry.spikes if exact else ())
            self.y = in_decimals(ratio) if exact else to_float(ratio)
        elif ratio is None:
            self.y = (geometry.p - len(geometry.spikes)) / rate
        elif ratio.is_number:
            self.y = to_float(ratio)
            rate = (geometry.p - len(geometry.spikes)) / self.y
        else:
            raise ValueError(
                "a symbolic y needs a limit population: from_spikes without p, or from_block"
            )
        if rate is not None and rate < len(geometry.spikes):
            raise ValueError(f"n must be at least the number of spikes, {len(geometry.spikes)}")
        self.excess_kurtosis = (
            in_decimals(kappa) if exact or not kappa.is_number else to_float(kappa)
        )
        noise = BulkNoise(geometry, self.y, H)
        self.laws = FirstOrder(noise, self.excess_kurtosis, self.standardize, rate)

    def _check_limit_bulk(self, H: Spectrum, exact_spikes: Any) -> None:
        for spike in exact_spikes:
            H.reject_support_point(spike, "the spike")
        if self.standardize and not H.has(GeneralSpectrum):
            mean = tidy(H.raw_moment(1))
            if mean.is_number and abs(mean.evalf() - 1) > 1e-9:
                raise ValueError(
                    f"the bulk of a correlation matrix must have mean 1, but this one has mean "
                    f"{mean.evalf(6)}; rescale it"
                )

    @property
    def bulk(self) -> Spectrum:
        """The law H of the eigenvalues that are not spikes."""
        H = self.population.limit_bulk
        return self.geometry.bulk if H is None else H

    def check_simulable(self) -> None:
        if self.n is None:
            raise ValueError("a model with only y= cannot be simulated; give p= and n=")
        if self.entries is None:
            raise ValueError(
                "a model with only excess_kurtosis= cannot be simulated; give entries="
            )

    def __repr__(self) -> str:
        size = f"y={self.y}" if self.n is None else f"p={self.p}, n={self.n}"
        law = f"kurtosis {self.excess_kurtosis}" if self.entries is None else self.entries.name
        return f"{type(self).__name__}({len(self.geometry.spikes)} spikes, {size}, {law})"


class CovariancePCA(_PCA):
    __doc__ = f"PCA of the sample covariance matrix of {_PCA.__doc__}"
    standardize = False


class CorrelationPCA(_PCA):
    __doc__ = f"PCA of the sample correlation matrix of {_PCA.__doc__}"
    standardize = True


def _entries_and_kurtosis(law: Any, excess_kurtosis: Any) -> tuple[Entries | None, sympy.Expr]:
    entries = None
    if law is not None or excess_kurtosis is None:
        entries = as_entries("gaussian" if law is None else law)
    kappa = as_real(entries.excess_kurtosis if entries else excess_kurtosis, "excess_kurtosis")
    if (kappa + 2).is_negative:
        raise ValueError(
            f"excess_kurtosis is E x⁴ − 3, which cannot be below −2, but it is {excess_kurtosis}; "
            "it is 0 for Gaussian entries"
        )
    if entries and excess_kurtosis is not None:
        difference = as_real(excess_kurtosis, "excess_kurtosis") - kappa
        if not (difference.is_number and abs(difference) < 1e-9):
            raise ValueError(
                f"these entries have excess kurtosis {kappa}; leave out excess_kurtosis="
            )
    return entries, kappa
