"""How far a statistic may be from its law at the model's n, though the law is right.

The laws leave out terms of relative order 1/n in a variance, and 1/√n in a standardized mean or
quantile. Those terms grow with the entries' excess kurtosis κ; with ν, the relative change in φ′
over one standard deviation of the spike; and with the part of the statistic that is quadratic in
the noise. The constants are round numbers above the remainders that `benchmarks/study_allowance.py`
measures. They are not bounds that anyone has proved.
"""

import math
import sys
from dataclasses import dataclass
from typing import Any

from spikesym.models.statistics import Statistic


@dataclass(frozen=True)
class Allowance:
    """For the mean and quantiles in standard deviations, and for the variance as a fraction."""

    mean: float = 0.0
    variance: float = 0.0
    shape: float = 0.0
    # More of the variance, for a spike near the bulk: it withholds verdicts, and grants no pass.
    doubt: float = 0.0
    # The finite-n share of the variance, and its correlation with another statistic's first order.
    corrected: float = 0.0
    coupling: float = 0.0

    def correlation(self, other: "Allowance", expected: float) -> float:
        """For a correlation, which is known only to first order."""
        both = math.sqrt(self.variance * other.variance) + math.sqrt(
            self.corrected * other.corrected
        )
        return (
            both
            + self.coupling
            + other.coupling
            + abs(expected) * max(self.corrected, other.corrected) / 2
        )


def allowance(s: Statistic, correction: float) -> Allowance:
    """`correction` is the finite-n part of the statistic's variance."""
    model: Any = s.model
    n, kappa = model.n, getattr(model, "excess_kurtosis", 0.0)
    nu = max(map(model.finite_laws.nonlinearity, s.indices))
    tails, corrected = max(kappa, 0.0), min(abs(correction) / s.variance, 1.0)
    quadratic = 0.0 if s.kind == "eigenvalue" else min(_length_share(s) + corrected, 1.0)
    variance = (8 + 3 * tails + 17 * quadratic) / n
    variance += (3 + (100 if s.debiased else 12) * quadratic) * nu**2
    if s.kind != "eigenvalue":
        scaled = quadratic if getattr(model, "standardize", False) else 0.0
        variance += tails**2 * (7 * corrected**2 + 1.5 * scaled) / n
    if variance >= 0.1:
        variance *= 2  # the next order matters too
    crowding = 0.0 if s.kind == "eigenvalue" else max(map(model.finite_laws.crowding, s.indices))
    rounding = 2 * sys.float_info.epsilon * abs(s.mean) / s.std
    return Allowance(
        mean=(2 + tails / 3) / math.sqrt(n) + nu + rounding,
        variance=variance + rounding**2,
        shape=(3 + tails / 2) * (1 + quadratic) / math.sqrt(n) + 2 * nu + rounding,
        doubt=max((3 + 2 * quadratic) * crowding**2 - variance, 0.0),
        corrected=corrected,
        coupling=math.sqrt(abs(correction) / s.variance)
        * (4 / math.sqrt(n) + 1 / math.sqrt(model.p)),
    )


def _length_share(s: Statistic) -> float:
    """The share of the variance that comes from the sample vector's length along the spike's."""
    if s.direction is None:
        return 1.0
    model, vectors = s.model, s.model.vectors[:, list(s.indices)]
    along = vectors @ (s.direction @ vectors)
    if not along.any():
        return 0.0
    if s.kind == "loading":
        variance = model.loading(s.indices[0], along, debiased=s.debiased).limiting_variance
    else:
        variance = (along @ along) ** 2 * model.projection(s.indices, along).limiting_variance
    return variance / model.rate / s.variance
