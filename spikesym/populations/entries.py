"""The law of the i.i.d. entries of x."""

import math
from dataclasses import dataclass
from typing import Any

EXCESS_KURTOSIS = {
    "gaussian": "0",
    "rademacher": "-2",
    "uniform": "-6/5",
    "laplace": "3",
    "exponential": "6",
}


@dataclass(frozen=True)
class Entries:
    """A named law, or a scipy.stats `distribution` that is standardized by `mean` and `std`."""

    name: str
    excess_kurtosis: str | float
    distribution: Any = None
    mean: float = 0.0
    std: float = 1.0


def as_entries(law: Any) -> Entries:
    """The entries that a name or a scipy.stats distribution describes."""
    if isinstance(law, str) and law.lower() in EXCESS_KURTOSIS:
        return Entries(law.lower(), EXCESS_KURTOSIS[law.lower()])
    if hasattr(law, "rvs") and hasattr(law, "stats"):
        try:
            mean, variance, kurtosis = map(float, law.stats(moments="mvk"))
        except TypeError as error:
            raise ValueError("give the entries' law its parameters, as in stats.t(8)") from error
    elif hasattr(law, "sample") and hasattr(law, "kurtosis"):
        mean, variance = float(law.mean()), float(law.variance())
        kurtosis = float(law.kurtosis(convention="excess"))
    else:
        raise ValueError(
            f"entries must be one of {', '.join(EXCESS_KURTOSIS)}, or a scipy.stats "
            f"distribution, not {law!r}"
        )
    if not (math.isfinite(kurtosis) and 0 < variance < math.inf):
        raise ValueError(
            "the entries' law must have a positive variance and a finite fourth moment (kurtosis); "
            "a Student t needs more than 4 degrees of freedom"
        )
    return Entries("custom", max(kurtosis, -2.0), law, mean, math.sqrt(variance))
