"""Statistics of a model's sample eigenpairs, with their laws."""

import functools
import itertools
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from spikesym._support import quantile_levels, warn
from spikesym.laws import caveats
from spikesym.laws.distributions import Tabulated, TwoMoments
from spikesym.laws.first_order import Target
from spikesym.models.term_table import TermTable

if TYPE_CHECKING:
    from spikesym.models.base import Model


class Statistic:
    """One function of the sample eigenpairs, for the theory and for the sampler alike.

    `limit` and `limiting_variance` are first order. `mean`, `variance`, `std`, `interval` and `ppf`
    describe the statistic at the model's own n.
    """

    def __init__(self, model: "Model", target: Target, direction: Any = None):
        self.model, self.target, self.direction = model, target, direction
        self.kind, self.indices = target.kind, target.indices
        self.relative, self.debiased = target.relative, target.debiased

    def __reduce__(self) -> tuple[Any, ...]:
        return Statistic, (self.model, self.target, self.direction)

    @property
    def label(self) -> str:
        prefix = "relative " if self.relative else "de-biased " if self.debiased else ""
        return f"{prefix}{self.kind} {'+'.join(map(str, self.indices))}"

    def __repr__(self) -> str:
        return f"<{self.label} of {self.model!r}>"

    def _repr_latex_(self) -> str:
        text = rf"\text{{{self.label}}} \to {sympy.latex(self.limit)}"
        if self.separates:
            text += rf", \quad \text{{limiting variance }} {sympy.latex(self._limiting_variance)}"
        return f"${text}$"

    @property
    def separates(self) -> bool:
        """Whether its spikes stand out of the bulk. If not, it has a limit but no other law."""
        return all(map(self.model.laws.separates, self.indices))

    def _require_separation(self) -> None:
        for i in self.indices:
            if not self.model.laws.separates(i):
                raise ValueError(caveats.no_separation(self.model.laws, i))

    @functools.cached_property
    def limit(self) -> Any:
        """The statistic's limit in probability."""
        if self.debiased:
            self._require_separation()
        return self.model.laws.limit(self.target)

    def fluctuation(self) -> Any:
        self._require_separation()
        return self.model.laws.fluctuation(self.target)

    @functools.cached_property
    def _limiting_variance(self) -> Any:
        fluctuation = self.fluctuation()
        return self.model.laws.covariance(fluctuation, fluctuation)

    @property
    def limiting_variance(self) -> Any:
        """The limit of the variance of √n (statistic − limit); for denoising, without the √n."""
        value = self._limiting_variance
        self._warn(self._caveats(first_order=True))
        return value

    @functools.cached_property
    def terms(self) -> TermTable:
        """A squared projection's table V_ij = Cov(Δi, Δj), which sums to `limiting_variance`."""
        if self.kind not in ("projection", "overlap"):
            raise ValueError(f"only a projection has the terms V_ij, and this is a {self.kind}")
        self._require_separation()
        return TermTable(_covariances(self.model, self.model.laws.deltas(self.target)))

    def _caveats(self, first_order: bool) -> tuple[str, ...]:
        laws, finite = self.model.laws, self.model.finite_laws
        if stuck := [i for i in self.indices if not laws.separates(i)]:
            return tuple(f"The {caveats.no_separation(laws, i)}." for i in stuck)
        return () if finite is None else caveats.caveats(finite, self.target, first_order)

    @property
    def caveats(self) -> tuple[str, ...]:
        """Why the law at this n is not to be trusted; empty if it is."""
        return self._caveats(first_order=False)

    def _warn(self, reasons: tuple[str, ...]) -> None:
        if reasons:
            warn(f"{self.label}: {' '.join(reasons)}")

    @functools.cached_property
    def _finite_law(self) -> TwoMoments | Tabulated:
        self._require_separation()
        finite = self.model.finite_laws
        if finite is None:
            raise ValueError(
                "the law at a given n needs a model with n and no symbols; use limit and "
                "limiting_variance, or build the population with p= and the model with n="
            )
        target = self.model.in_floats(self)
        return finite.law(target, float(self.limit), lambda: float(self._limiting_variance))

    @property
    def _law(self) -> TwoMoments | Tabulated:
        law = self._finite_law
        self._warn(self.caveats)
        return law

    @property
    def _offset(self) -> float:
        assert self.model.finite_laws is not None
        return self.model.finite_laws.offset(self.target)

    @property
    def mean(self) -> float:
        return float(self._law.mean + self._offset)

    @property
    def variance(self) -> float:
        return float(self._law.variance)

    @property
    def std(self) -> float:
        return self.variance**0.5

    def ppf(self, q: ArrayLike) -> Any:
        """Quantiles of the statistic at this n."""
        return self._law.ppf(quantile_levels(q)) + self._offset

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central interval that holds the statistic with this probability."""
        low, high = self.ppf(tail_levels(level))
        return float(low), float(high)


def tail_levels(level: float) -> np.ndarray:
    if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
        raise ValueError(f"an interval's level must be between 0 and 1, such as 0.95, not {level}")
    return np.array([1 - level, 1 + level]) / 2


def _covariances(model: "Model", fluctuations: Sequence[Any]) -> Any:
    size = len(fluctuations)
    matrix = np.empty((size, size), dtype=object)
    for i, j in itertools.combinations_with_replacement(range(size), 2):
        matrix[i, j] = matrix[j, i] = model.laws.covariance(fluctuations[i], fluctuations[j])
    is_exact = any(isinstance(entry, sympy.Basic) for entry in matrix.flat)
    return sympy.Matrix(matrix) if is_exact else matrix.astype(float)


def limiting_covariance(statistics: Sequence[Statistic]) -> Any:
    """The limiting covariance matrix of statistics of one model: an array, or a SymPy matrix."""
    statistics = [statistics] if isinstance(statistics, Statistic) else list(statistics)
    if not statistics or not all(isinstance(s, Statistic) for s in statistics):
        raise ValueError(
            "give a list of statistics, such as [model.eigenvalue(0), model.overlap(0)]"
        )
    model = statistics[0].model
    if any(s.model is not model for s in statistics):
        raise ValueError("the statistics must all come from one model")
    matrix = _covariances(model, [s.fluctuation() for s in statistics])
    for s in statistics:
        s._warn(s._caveats(first_order=True))
    return matrix


def normalization_effect(statistic: Statistic) -> Any:
    """A correlation statistic's limiting variance, less that of covariance PCA with the same G."""
    if not (isinstance(statistic, Statistic) and statistic.model.laws.normalized):
        raise ValueError("the normalization effect is defined for a statistic of a CorrelationPCA")
    return statistic.model.laws.normalization_effect(statistic.fluctuation())
