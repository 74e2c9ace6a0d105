"""The rates of Li, Cai, Poor and Chen, and the limits of their two de-biasing terms.

The rates hold up to unknown constants. They say how an error scales and which term leads, and are
never intervals. As with every formula, `dps=` gives mpmath numbers, any SymPy argument gives exact
expressions, and numbers or arrays give floats.
"""

import functools
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from spikesym._support import warn
from spikesym.codegen.kernel import Kernel, PreciseKernel
from spikesym.codegen.python import as_floats
from spikesym.formulas import debiasing, rates
from spikesym.formulas.routes import choose_route, elementwise
from spikesym.spectra.atomic import WHITE
from spikesym.spectra.numbers import as_real, binary

__all__ = ["Rates", "Terms", "denoising", "marchenko_pastur_c", "pca", "semicircle_b"]


class Terms(dict[str, Any]):
    """A rate's terms: "own" grows with the form on the eigenvector itself, "neighbours" with the
    forms on the other spikes' vectors, and "noise" is there in any direction."""

    @property
    def total(self) -> Any:
        return sum(self.values())


@dataclass(frozen=True, repr=False)
class Rates:
    """The de-biased estimate's `error`, the bias that the plug-in adds, and the minimax bound.

    Each of the `conditions` is a ratio that the theorems need to be small. The exception is
    "davis_kahan_gap", which classical perturbation theory needs to be small and they do not.
    """

    error: Terms
    plug_in_bias: Terms
    lower_bound: Terms
    conditions: dict[str, Any]

    def __repr__(self) -> str:
        lines = ["Rates, up to unknown constants (not intervals)"]
        for group, terms in vars(self).items():
            lines.append(group)
            for name, value in terms.items():
                lines.append(
                    f"  {name:<17}{format(value, '.3g' if isinstance(value, float) else '')}"
                )
        return "\n".join(lines)


def denoising(
    spikes: Sequence[Any],
    loadings: Sequence[Any],
    n: Any,
    sigma: Any = 1,
    *,
    index: int = 0,
    dps: int | None = None,
) -> Rates:
    """E_md (3.5), the bias (3.9), the lower bound (3.8) and the conditions (3.3).

    The target is a·v for the spike `index`. `loadings` lists a·v for every spike, with ‖a‖ = 1.
    """
    return _rates(rates.denoising, spikes, loadings, index, dps, n=n, sigma=sigma)


def pca(
    spikes: Sequence[Any],
    loadings: Sequence[Any],
    n: Any,
    p: Any,
    sigma: Any = 1,
    *,
    index: int = 0,
    dps: int | None = None,
) -> Rates:
    """E_PCA (3.15), the bias (3.19), Theorem 4's bound and the conditions (3.13) and (3.20).

    The `spikes` are eigenvalues of the covariance matrix, whose bulk is σ²; the paper's λ* is a
    spike less σ². `loadings` and `index` are as in `denoising`.
    """
    return _rates(rates.pca, spikes, loadings, index, dps, n=n, p=p, sigma=sigma)


def semicircle_b(lam: Any, n: Any, sigma: Any = 1, *, dps: int | None = None) -> Any:
    """(3.6): b = 1/(θ² − 1), for a sample eigenvalue λ = ±σ√n (θ + 1/θ) with θ > 1."""
    return _SEMICIRCLE([lam, n, sigma], dps)[0]


def marchenko_pastur_c(lam: Any, y: Any, sigma: Any = 1, *, dps: int | None = None) -> Any:
    """(3.16), corrected: c = 1/L0 − 1 for a sample eigenvalue λ above a bulk σ², with y = p/n."""
    return _MARCHENKO_PASTUR([lam, y, sigma], dps)[0]


class _Formulas:
    """Expressions by any route. They are defined where each margin is positive."""

    def __init__(
        self,
        args: Sequence[sympy.Symbol],
        results: list[sympy.Expr],
        margins: dict[str, sympy.Expr],
    ) -> None:
        self._args, self._results, self._margins = args, results, margins

    @functools.cached_property
    def _in_floats(self) -> Kernel:
        return Kernel(self._args, [*self._margins.values(), *self._results])

    @functools.cached_property
    def _to_digits(self) -> list[PreciseKernel]:
        return [PreciseKernel(self._args, result, 50) for result in self._results]

    def __call__(self, values: Sequence[Any], dps: int | None) -> list[Any]:
        route = choose_route(WHITE, dps, *values)
        if route == "floats":
            return self._floats(values)
        if dps is None:
            point = self._exact_point(*values)
            return [result.xreplace(point) for result in self._results]
        elementwise(self._exact_point, *values)
        return [kernel.to_digits(values, dps) for kernel in self._to_digits]

    def _exact_point(self, *values: Any) -> dict[sympy.Symbol, sympy.Expr]:
        point = {s: as_real(value, s.name) for s, value in zip(self._args, values, strict=True)}
        for symbol, value in point.items():
            if symbol.is_positive and value.is_positive is False:
                raise ValueError(f"{symbol} must be positive, not {value}")
        for cause, margin in self._margins.items():
            if margin.xreplace({s: binary(v) for s, v in point.items()}).is_positive is False:
                raise ValueError(cause)
        return point

    def _floats(self, values: Sequence[Any]) -> list[Any]:
        arrays = [as_floats(value, s.name) for s, value in zip(self._args, values, strict=True)]
        for symbol, array in zip(self._args, arrays, strict=True):
            least = 0 if symbol.is_positive else -np.inf
            if array.dtype.kind == "c" or not np.all((array > least) & (array < np.inf)):
                raise ValueError(f"{symbol} must be finite and {'real' if least else 'positive'}")
        outputs = self._in_floats.quietly(*arrays)
        failing = ~(np.array(outputs[: len(self._margins)]) > 0)
        causes = [cause for cause, where in zip(self._margins, failing, strict=True) if where.any()]
        if causes:
            warn(f"the result has NaN because {'; '.join(causes)}", RuntimeWarning)
        return [np.where(failing.any(axis=0), np.nan, r)[()] for r in outputs[len(failing) :]]


_SEMICIRCLE = _Formulas(
    [debiasing.lam, debiasing.n, debiasing.sigma],
    [debiasing.SEMICIRCLE_B],
    {"lambda is in the bulk, within ±2σ√n": abs(debiasing.lam) - debiasing.SEMICIRCLE_EDGE},
)
_MARCHENKO_PASTUR = _Formulas(
    [debiasing.lam, debiasing.y, debiasing.sigma],
    [debiasing.MARCHENKO_PASTUR_C],
    {
        "lambda is not above the bulk's edge, σ²(1 + √y)²": debiasing.lam
        - debiasing.MARCHENKO_PASTUR_EDGE
    },
)


@functools.cache
def _compiled(
    problem: Callable[..., rates.Groups], rank: int, index: int, sizes: tuple[str, ...]
) -> tuple[rates.Groups, _Formulas]:
    spikes = sympy.symbols(f"spike_:{rank}", real=True)
    loadings = sympy.symbols(f"loading_:{rank}", real=True)
    others = sympy.symbols(sizes, positive=True)
    groups = problem(spikes, loadings, index, *others)
    margins = groups.pop("margins")
    results = [term for terms in groups.values() for term in terms.values()]
    return groups, _Formulas([*spikes, *loadings, *others], results, margins)


def _rates(
    problem: Callable[..., rates.Groups],
    spikes: Sequence[Any],
    loadings: Sequence[Any],
    index: int,
    dps: int | None,
    **sizes: Any,
) -> Rates:
    if not (np.iterable(spikes) and np.iterable(loadings) and len(spikes) == len(loadings)):
        raise ValueError("spikes and loadings must be lists of one length, with a·v for each spike")
    if not (isinstance(index, numbers.Integral) and 0 <= index < len(spikes)):
        raise ValueError(f"there is no spike {index!r}: {len(spikes)} are given, numbered from 0")
    groups, formulas = _compiled(problem, len(spikes), index, tuple(sizes))
    values = iter(formulas([*spikes, *loadings, *sizes.values()], dps))
    *terms, conditions = ({name: next(values) for name in group} for group in groups.values())
    return Rates(*map(Terms, terms), conditions=conditions)
