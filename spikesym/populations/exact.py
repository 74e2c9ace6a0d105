"""A small block of SymPy expressions, handled with polynomial algebra and no `simplify`."""

import functools
import itertools
from typing import Any

import mpmath
import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

from spikesym._support import fix_signs
from spikesym.populations.geometry import TIE, Geometry, reject_spikes_in_bulk

MAX_BLOCK = 40
MAX_BLOCK_SYMBOLS = 6
# An exact numerical block whose spikes have no closed form is solved to this many digits.
FALLBACK_DIGITS = 60


@functools.lru_cache(maxsize=2**14)
def tidy(expr: Any) -> sympy.Expr:
    """A short normal form for a rational function of symbols and of their square roots."""
    expr = sympy.sympify(expr)
    if expr.is_Atom:
        return expr
    if expr.has(sympy.Float):
        return expr.evalf(FALLBACK_DIGITS) if expr.is_number else sympy.expand(expr)
    if expr.is_number:
        return sympy.expand(sympy.radsimp(sympy.expand(expr), max_terms=8))
    numerator, denominator = sympy.together(expr).as_numer_denom()
    return sympy.factor(sympy.expand(numerator) / denominator)


tidy_array = np.vectorize(tidy, otypes=[object])


def in_decimals(expr: Any) -> Any:
    """With each float as the fraction that it prints as, since polynomial algebra must be exact."""
    floats = expr.atoms(sympy.Float)
    return expr.xreplace(
        {x: sympy.Rational(repr(float(x)) if x._prec <= 53 else x) for x in floats}
    )


class ExactMatrix:
    """An object array whose products are tidied."""

    def __init__(self, entries: Any):
        self.entries = tidy_array(np.asarray(entries, dtype=object))

    @property
    def T(self) -> "ExactMatrix":
        return ExactMatrix(self.entries.T)

    def __add__(self, other: "ExactMatrix") -> "ExactMatrix":
        return ExactMatrix(self.entries + other.entries)

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        other = tidy_array(other)
        columns = [[sympy.Add(*(row * column)) for column in other.T] for row in self.entries]
        return tidy_array(np.array(columns, dtype=object))


class ExactGeometry(Geometry):
    """Spikes and their vectors, as given. What is left of the space holds the eigenvalue zero."""

    def __init__(self, spikes: list[sympy.Expr], vectors: np.ndarray, R: Any, G: Any = None):
        self.spikes, self.vectors, self.p = tuple(spikes), vectors, len(vectors)
        self.ranks = tuple(range(len(spikes)))
        self.R, self._mixing = ExactMatrix(R), G

    @functools.cached_property
    def G(self) -> ExactMatrix:  # type: ignore[override]
        return ExactMatrix(self._mixing)

    @functools.cached_property
    def G_squared(self) -> ExactMatrix:  # type: ignore[override]
        return ExactMatrix(self.G.entries**2)

    @functools.cached_property
    def R_squared(self) -> ExactMatrix:  # type: ignore[override]
        return ExactMatrix(self.R.entries**2)

    def spike_operator(self, weights: dict[int, Any]) -> ExactMatrix:
        vectors, factors = self.vectors[:, list(weights)], np.array([*weights.values()], object)
        return ExactMatrix((vectors * factors) @ vectors.T + np.array(sympy.zeros(self.p)))

    def are_tied(self, i: int, j: int) -> bool:
        gap = tidy((self.spikes[i] - self.spikes[j]) / self.spikes[i])
        return bool(gap.is_number and abs(gap) <= TIE)

    def _off_spikes(self) -> np.ndarray:
        return (
            np.array(sympy.eye(self.p)) - self.spike_operator(dict.fromkeys(self.ranks, 1)).entries
        )

    def bulk_resolvent(self, i: int) -> ExactMatrix:
        return ExactMatrix(self._off_spikes() / self.spikes[i])


class BlockGeometry(ExactGeometry):
    """The top eigenpairs of GGᵀ. Only they must have a closed form; the rest stay implicit."""

    def __init__(self, mixing: sympy.Matrix, n_spikes: int, standardize: bool):
        G = tidy_array(np.array(mixing, dtype=object))
        point = _trial_point(mixing)
        R = ExactMatrix(G) @ G.T
        if standardize:
            if any(variance == 0 for variance in R.diagonal()):
                raise ValueError(
                    "a variable of the block has variance zero, and so no correlations"
                )
            deviations = np.array([[sympy.sqrt(v)] for v in R.diagonal()], dtype=object)
            G, R = G / deviations, tidy_array(R / deviations / deviations.T)
        numerical = np.array(sympy.Matrix(R).subs(point), dtype=float)
        values = np.linalg.eigvalsh(numerical)[::-1]
        reject_spikes_in_bulk(values[:n_spikes], values[n_spikes:], 1e-14 * values[0])
        self._x = sympy.Dummy("x")
        self._minimal, roots = _minimal_polynomial(R, self._x)
        spikes = [_root_near(value, roots, point) for value in values[:n_spikes]]
        self.R, self._digits = ExactMatrix(R), None
        if None not in spikes:
            vectors = [self._eigenspace(spike, point) for spike in dict.fromkeys(spikes)]
            basis = np.concatenate(vectors, axis=1)
        elif point:
            raise ValueError(
                "a spike of this block is a root of an irreducible polynomial of degree above 2, the "
                "limit for symbolic blocks; give the block's symbols numerical values"
            )
        else:
            self._digits = values, basis = _to_digits(R)
            spikes, basis = values[:n_spikes], basis[:, :n_spikes]
        trial = np.array(sympy.Matrix(basis).subs(point), dtype=float)
        signs = np.sign(np.sum(fix_signs(trial) * trial, axis=0)).astype(int).astype(object)
        super().__init__(spikes, tidy_array(basis * signs), R, G)

    def _polynomial_in_R(self, polynomial: sympy.Expr, columns: np.ndarray) -> np.ndarray:
        leading, *others = sympy.Poly(polynomial, self._x).all_coeffs()
        total = columns * tidy(leading)
        for coefficient in others:
            total = self.R @ total + columns * tidy(coefficient)
        return tidy_array(total)

    def _without_root(self, polynomial: sympy.Expr, root: sympy.Expr) -> sympy.Expr:
        """(polynomial(x) − polynomial(root))/(x − root), by synthetic division."""
        coefficients = sympy.Poly(polynomial, self._x).all_coeffs()[:-1]
        quotient = list(itertools.accumulate(coefficients, lambda s, c: tidy(s * root + c)))
        return sympy.Add(*(c * self._x**power for power, c in enumerate(reversed(quotient))))

    def _eigenspace(self, spike: sympy.Expr, point: dict[sympy.Symbol, Any]) -> np.ndarray:
        """An orthonormal basis, by a pivoted Cholesky factorization of the eigenprojector."""
        others = self._without_root(self._minimal, spike)
        identity = np.array(sympy.eye(len(self.R.entries)))
        projector = self._polynomial_in_R(others, identity) * tidy(1 / others.subs(self._x, spike))
        basis = []
        while (sizes := [float(d.subs(point)) for d in projector.diagonal()]) and sum(sizes) > 0.5:
            pivot = next(i for i, size in enumerate(sizes) if size >= max(sizes) / 2)
            column = tidy_array(projector[:, [pivot]])
            basis.append(column / sympy.sqrt(column[pivot, 0]))
            if sum(sizes) < 1.5:
                break
            projector = tidy_array(projector - column @ column.T / column[pivot, 0])
        return np.concatenate(basis, axis=1)

    @functools.cache  # noqa: B019 (a block is small)
    def bulk_resolvent(self, i: int) -> ExactMatrix:
        alpha, k = self.spikes[i], len(self.spikes)
        if self._digits is not None:
            values, basis = self._digits
            return ExactMatrix(basis[:, k:] / (alpha - values[k:]) @ basis[:, k:].T)
        # Where b(R) = 0, the inverse of α − R is (b(α) − b(R))/((α − R) b(α)).
        bulk = functools.reduce(self._without_root, dict.fromkeys(self.spikes), self._minimal)
        if not bulk.has(self._x):
            return ExactMatrix(np.array(sympy.zeros(self.p)))
        inverse = self._polynomial_in_R(self._without_root(bulk, alpha), self._off_spikes())
        return ExactMatrix(inverse * tidy(1 / bulk.subs(self._x, alpha)))


def _trial_point(mixing: sympy.Matrix) -> dict[sympy.Symbol, sympy.Rational]:
    """Generic values of the symbols, at which eigenvalues are ordered and vectors signed.

    They fall with the symbols' names. Values above 1 are tried first, then those in (0, 1).
    """
    symbols = sorted(mixing.free_symbols, key=str)
    sizes = [sympy.Rational(n, 101) for n in (743, 617, 509, 421, 347, 283)]
    for scales in itertools.product(
        [1, sympy.Rational(1, 13), sympy.Rational(1, 997)], repeat=len(symbols)
    ):
        point = {
            s: size * scale * (-1 if s.is_nonpositive else 1)
            for s, size, scale in zip(symbols, sizes, scales, strict=False)
        }
        if all(entry.subs(point).is_real for entry in set(mixing)):
            return point
    raise ValueError(
        "the block's mixing matrix must be real and finite for positive values of its symbols"
    )


def _minimal_polynomial(R: np.ndarray, x: sympy.Symbol) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """R's minimal polynomial, and its roots that are rational or quadratic."""
    # Radicals become symbols for the characteristic polynomial, which has none of its own.
    matrix = sympy.Matrix(R)
    radicals = {
        power: sympy.Dummy() for power in matrix.atoms(sympy.Pow) if not power.exp.is_Integer
    }
    restore = {symbol: power for power, symbol in radicals.items()}
    domain_matrix = DomainMatrix.from_Matrix(matrix.xreplace(radicals))
    factors = []
    for coefficients, _ in domain_matrix.charpoly_factor_list():
        terms = (domain_matrix.domain.to_sympy(c).xreplace(restore) for c in reversed(coefficients))
        polynomial = tidy(sympy.Add(*(c * x**power for power, c in enumerate(terms))))
        bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(polynomial))
        factors += [base for base in bases if base.has(x)]
    roots = []
    for factor in (distinct := dict.fromkeys(factors)):
        match sympy.Poly(factor, x).all_coeffs():
            case [a, b]:
                roots.append(tidy(-b / a))
            case [a, b, c]:
                radical = sympy.sqrt(tidy(b**2 - 4 * a * c))
                roots += [tidy((sign * radical - b) / (2 * a)) for sign in (1, -1)]
    return sympy.Mul(*distinct), roots


def _root_near(value: float, roots: list[sympy.Expr], point: dict[sympy.Symbol, Any]) -> Any:
    return next((r for r in roots if abs(complex(r.subs(point)) - value) <= TIE * value), None)


def _to_digits(R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    as_sympy = np.vectorize(lambda x: sympy.Float(x, FALLBACK_DIGITS), otypes=[object])
    with mpmath.workdps(FALLBACK_DIGITS + 10):
        values, vectors = mpmath.eigsy(mpmath.matrix(sympy.Matrix(R).evalf(FALLBACK_DIGITS + 10)))
        return as_sympy(np.array(values.tolist())[::-1, 0]), as_sympy(
            np.array(vectors.tolist())[:, ::-1]
        )
