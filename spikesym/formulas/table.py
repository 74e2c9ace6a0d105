"""The variance terms V_ij for any population: the rule, run on named vectors."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import sympy

from spikesym.formulas import fluctuations, rule, symbols as s
from spikesym.formulas.placeholders import Placeholders
from spikesym.formulas.spike_functions import expression
from spikesym.spectra.base import GeneralSpectrum, Spectrum, as_spectrum

N_TERMS = 8
_GENERAL = GeneralSpectrum("H")
_LATEX = {
    "TR": "T_R",
    "TG": "T_G",
    "a": "a",
    "rs": "r_s",
    "rb": "r_b",
    "ws": "w_s",
    "wb": "w_b",
    "Gws": "G w_s",
    "Gwb": "G w_b",
    "cP": "c_P",
    "GG": r"(G \circ G)^\top",
    "RR": r"(R \circ R)",
}


class InnerProduct(sympy.Symbol):
    """Named left__right. On each side, _ joins entrywise factors, after an optional GG or RR."""

    def _latex(self, printer: Any) -> str:
        def side(text: str) -> str:
            first, *rest = words = text.split("_")
            if first in ("GG", "RR"):
                inner = side("_".join(rest))
                return f"{_LATEX[first]} {inner if len(rest) == 1 else f'({inner})'}"
            return r" \circ ".join(_LATEX[word] for word in words)

        left, right = map(side, self.name.split("__"))
        return rf"\left\langle {left},\, {right} \right\rangle"


@dataclass(frozen=True)
class _Vector:
    name: str
    scale: sympy.Expr = sympy.S.One

    def __mul__(self, other: "_Vector") -> "_Vector":
        return _Vector(f"{self.name}_{other.name}", self.scale * other.scale)


@dataclass(frozen=True)
class _Operator:
    """Maps a vector by `images`, or else puts `prefix` on its name. So does its `T`."""

    images: dict[str, _Vector]
    prefix: str = ""

    @property
    def T(self) -> "_Operator":
        return self

    def __matmul__(self, vector: _Vector) -> _Vector:
        image = self.images.get(vector.name) or _Vector(f"{self.prefix}_{vector.name}")
        return _Vector(image.name, image.scale * vector.scale)


_GEOMETRY = SimpleNamespace(
    R=_Operator({"TR": _Vector("TR", s.alpha), "rs": _Vector("Gws"), "rb": _Vector("Gwb")}),
    G=_Operator(
        {"TR": _Vector("TG", sympy.sqrt(s.alpha)), "rs": _Vector("ws"), "rb": _Vector("wb")}
    ),
    R_squared=_Operator({}, "RR"),
    G_squared=_Operator({}, "GG"),
)
# Single vectors from different eigenspaces are orthogonal.
_SINGLE_PRODUCTS = {
    ("TR", "TR"): s.tau**2,
    ("rs", "Gws"): InnerProduct("ws__ws"),
    ("rb", "Gwb"): InnerProduct("wb__wb"),
}


class _Abstract(Placeholders):
    def dot(self, left: _Vector, right: _Vector) -> sympy.Expr:
        names = left.name, right.name
        if any("_" in name for name in names):
            product = InnerProduct("__".join(names))
        else:
            product = _SINGLE_PRODUCTS.get(names, sympy.S.Zero)
        return left.scale * right.scale * product

    def h_excess(self, first: Any, second: Any) -> sympy.Expr:
        raise AssertionError("the table is for one spike")


@functools.cache
def _term(i: int, j: int) -> sympy.Expr:
    arithmetic = _Abstract(s.kappa, sympy.factor)
    at = arithmetic.point(s.alpha, lambda symbol: symbol)
    T, a, r_spikes, r_bulk = map(_Vector, ("TR", "a", "rs", "rb"))
    frame = fluctuations.Frame(
        _GEOMETRY, at, True, None, a, T, None, r_spikes, r_bulk, c_P=_Vector("cP", s.tau**2)
    )
    deltas = fluctuations.projection(frame)
    result = arithmetic.finish(rule.covariance(deltas[i - 1], deltas[j - 1], arithmetic))
    return sympy.factor(result.xreplace({s.psi: s.phi_prime / s.L0}))


def variance_term(i: int, j: int, H: Spectrum | None = _GENERAL) -> sympy.Expr:
    """V_ij = Cov(Δi, Δj) of a squared projection, in the symbols of `spikesym.symbols`.

    i and j run from 1 to 8; covariance PCA has only the first three. With `H=None` the spike
    functions stay as the symbols L0, L0_prime, L2 and phi_prime.
    """
    if i not in range(1, N_TERMS + 1) or j not in range(1, N_TERMS + 1):
        raise ValueError(f"i and j must be whole numbers from 1 to {N_TERMS}, not {i} and {j}")
    term = _term(*sorted((int(i), int(j))))
    return term if H is None else expression(term, s.alpha, s.y, as_spectrum(H))
