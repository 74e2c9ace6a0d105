"""An estimate, its standard error and its confidence interval."""

from dataclasses import dataclass, field
from typing import Protocol

from scipy.special import ndtri


class ErrorLaw(Protocol):
    """The error of an estimate that is not normal."""

    def interval(self, level: float) -> tuple[float, float]: ...


def normal_quantile(level: float) -> float:
    """The z for which ±z standard deviations hold the share `level` of a normal law."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as in 0.95, not {level!r}")
    return float(-ndtri((1 - level) / 2))


@dataclass(frozen=True)
class Estimate:
    """A `value` and its `std_error`. With an `error` law, the interval need not be symmetric."""

    value: float
    std_error: float
    error: ErrorLaw | None = field(default=None, repr=False, compare=False)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The ends of the confidence interval at this level."""
        reach = normal_quantile(level) * self.std_error
        if self.error is None:
            low, high = self.value - reach, self.value + reach
        else:
            low, high = self.error.interval(level)
        return float(low), float(high)
