"""What the draws of a statistic should look like, by our law or with a user's claims in it."""

import itertools
import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikesym._support import ReliabilityWarning
from spikesym.laws.caveats import caveats
from spikesym.models.statistics import Statistic, limiting_covariance
from spikesym.montecarlo.allowance import Allowance, allowance

_WIDEST_CORRELATION = 0.15


@dataclass(frozen=True, eq=False)
class Expectation:
    """A statistic's expected `mean` and `variance`, and how far finite n may take it from them.

    `true_std` is our law's, whatever is claimed, and 0 if there is no law; it is the unit of the
    `allowance`. `untested_variance` is the finite-n part, of which a claim says nothing. An
    `obstacle` says why no verdict can be given.
    """

    statistic: Statistic
    label: str
    mean: float
    variance: float = math.nan
    true_std: float = 0.0
    untested_variance: float = 0.0
    allowance: Allowance = field(default_factory=Allowance)
    obstacle: str = ""

    def scores(self, q: np.ndarray) -> np.ndarray:
        """The law's quantiles, standardized."""
        with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
            return (self.statistic.ppf(q) - self.statistic.mean) / self.true_std

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self.mean + math.sqrt(max(self.variance, 0)) * self.scores(q)

    def correlation_allowance(self, other: "Expectation", covariance: float) -> float:
        scale = self.true_std * other.true_std
        return (
            self.allowance.correlation(other.allowance, covariance / scale) if scale else math.inf
        )


def _expectation(
    s: Statistic, label: str, limit: float | None, variance: float | None
) -> Expectation:
    obstacle = " ".join(s.caveats)
    if not (s.separates and s.variance > 0):
        centre = float(s.limit) if limit is None else limit
        return Expectation(
            s, label, centre, obstacle=obstacle or "its law has no spread to compare"
        )
    first_order = s.limiting_variance / s.model.rate
    correction = s.variance - first_order
    if limit is not None or variance is not None:
        obstacle = obstacle or " ".join(_first_order_caveats(s))
    return Expectation(
        s,
        label,
        s.mean if limit is None else s.mean + (limit - s.limit),
        s.variance if variance is None else variance / s.model.rate + correction,
        s.std,
        max(correction, 0.0) if variance else 0.0,
        allowance(s, correction),
        obstacle,
    )


def _first_order_caveats(s: Statistic) -> tuple[str, ...]:
    assert s.model.finite_laws is not None
    return caveats(s.model.finite_laws, s.target, first_order=True)


def _labels(statistics: list[Statistic]) -> list[str]:
    """The statistics' labels, with their places in the list where two are alike."""
    labels = [s.label for s in statistics]
    return [f"{x} [{i}]" if labels.count(x) > 1 else x for i, x in enumerate(labels)]


def _number(value: Any, name: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a real number, not {value!r}; substitute values for any symbols"
        ) from error
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    return number


def _claims(values: Any, count: int, name: str) -> list[float | None]:
    listed = [None] * count if values is None else np.ravel(np.array(values, dtype=object)).tolist()
    if len(listed) != count:
        raise ValueError(
            f"{name} has {len(listed)} values where {count} are needed; None stands for ours"
        )
    return [None if value is None else _number(value, name) for value in listed]


def expectations(
    statistics: list[Statistic], limit: Any, variance: Any, covariance: Any
) -> tuple[list[Expectation], dict[tuple[int, int], float]]:
    """Each statistic's law, and the covariances to check, with the user's claims in them."""
    count, rate = len(statistics), statistics[0].model.rate
    limits, variances = (
        _claims(limit, count, "limit"),
        _claims(variance, count, "limiting_variance"),
    )
    matrix = np.array(_claims(covariance, count**2, "limiting_covariance")).reshape(count, count)
    if covariance is not None:
        if variance is not None:
            raise ValueError("give limiting_variance or limiting_covariance, not both")
        variances = matrix.diagonal().tolist()
    # The report gives the caveats, so they need not be warnings too.
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        laws = list(map(_expectation, statistics, _labels(statistics), limits, variances))
        covariances = _sharp_covariances(laws)
    for i, j in itertools.combinations(range(count), 2):
        if claimed := [value / rate for value in (matrix[i, j], matrix[j, i]) if value is not None]:
            if abs(claimed[0] - claimed[-1]) > 1e-6 * laws[i].true_std * laws[j].true_std > 0:
                raise ValueError(f"limiting_covariance must be symmetric; entry [{i}, {j}] is not")
            covariances[i, j] = claimed[0]
    return laws, covariances


def _sharp_covariances(laws: list[Expectation]) -> dict[tuple[int, int], float]:
    """Our covariances are first order, so a pair that is far from that order has none to check."""
    regular = [
        i for i, law in enumerate(laws) if law.true_std and not _first_order_caveats(law.statistic)
    ]
    if len(regular) < 2:
        return {}
    matrix = (
        limiting_covariance([laws[i].statistic for i in regular]) / laws[0].statistic.model.rate
    )
    return {
        (i, j): matrix[row, column]
        for (row, i), (column, j) in itertools.combinations(enumerate(regular), 2)
        if laws[i].correlation_allowance(laws[j], matrix[row, column]) < _WIDEST_CORRELATION
    }
