"""Exact arithmetic on rational functions of symbols and of square roots.

A number is a polynomial, of degree one in each root, over a product of irreducible polynomials
that hold no root. Sums and products then need no greatest common divisors, and the work is counted,
so that a request which would not finish is refused.
"""

import functools
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from sympy.polys.rings import PolyElement

MAX_GENERATORS = 32
MAX_WORK = 3_000_000
_LONGEST_FACTORED = 60
_RING, *_GENERATORS = sympy.ring(f"g:{MAX_GENERATORS}", sympy.QQ)


def _binary(method: Callable[["Surd", "Surd"], "Surd"]) -> Callable[["Surd", Any], Any]:
    def coerced(self: "Surd", other: Any) -> Any:
        return (
            NotImplemented if isinstance(other, np.ndarray) else method(self, self.field.of(other))
        )

    return coerced


class Surd:
    __slots__ = ("denominator", "field", "is_reduced", "numerator")

    def __init__(self, field: "Surds", numerator: PolyElement, denominator: Counter | None = None):
        self.field, self.numerator, self.is_reduced = field, numerator, False
        self.denominator = denominator if denominator and numerator else Counter()

    def _over(self, denominator: Counter) -> PolyElement:
        missing = (denominator - self.denominator).elements()
        return functools.reduce(self.field.multiply, missing, self.numerator)

    @_binary
    def __add__(self, other: "Surd") -> "Surd":
        if not (self.numerator and other.numerator):
            return self if self.numerator else other
        common = self.denominator | other.denominator
        return Surd(self.field, self._over(common) + other._over(common), common)

    @_binary
    def __mul__(self, other: "Surd") -> "Surd":
        if not (self.numerator and other.numerator):
            return other if self.numerator else self
        product = self.field.multiply(self.numerator, other.numerator)
        return Surd(self.field, product, self.denominator + other.denominator)._without_squares()

    __radd__, __rmul__ = __add__, __mul__
    __sub__ = _binary(lambda self, other: self + other * -1)
    __rsub__ = _binary(lambda self, other: other + self * -1)
    __truediv__ = _binary(lambda self, other: self * other**-1)

    def __pow__(self, n: int) -> "Surd":
        base = self if n >= 0 else self._inverse()
        return functools.reduce(operator.mul, [base] * abs(n), self.field.of(1))

    def _last_root(self, power: int) -> int | None:
        roots = reversed(self.field.radicands)
        return next((i for i in roots if any(m[i] >= power for m in self.numerator)), None)

    def _without_squares(self) -> "Surd":
        if (slot := self._last_root(2)) is None:
            return self
        rest = _RING.from_dict({m: c for m, c in self.numerator.items() if m[slot] < 2})
        squares = (self.numerator - rest).quo_term((_GENERATORS[slot] ** 2).LT)
        lowered = Surd(self.field, squares, self.denominator) * self.field.radicands[slot]
        return Surd(self.field, rest, self.denominator)._without_squares() + lowered

    def _inverse(self) -> "Surd":
        if not self.numerator:
            raise ValueError("this block's square roots depend on each other; simplify its entries")
        if (slot := self._last_root(1)) is not None:
            flipped = {m: -c if m[slot] else c for m, c in self.numerator.items()}
            conjugate = Surd(self.field, _RING.from_dict(flipped))
            return (conjugate * (self * conjugate).reduced()._inverse()).reduced()
        constant, factors = self.field.factors(self.numerator)
        return Surd(
            self.field, Surd(self.field, _RING.one)._over(self.denominator) / constant, factors
        )

    def reduced(self) -> "Surd":
        """In lowest terms."""
        if self.is_reduced or not self.denominator:
            return self
        numerator, denominator = self.numerator, self.denominator.copy()
        for factor in self.denominator:
            while denominator[factor] and (quotient := self.field.divide(numerator, factor)):
                numerator, denominator[factor] = quotient, denominator[factor] - 1
        lowest = Surd(self.field, numerator, +denominator)
        lowest.is_reduced = True
        return lowest

    def expression(self) -> sympy.Expr:
        """A sum over the products of roots, with each coefficient factored if it is short."""
        field, lowest = self.field, self.reduced()
        parts: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = {}
        for monomial, coefficient in lowest.numerator.items():
            roots = tuple(n if i in field.radicands else 0 for i, n in enumerate(monomial))
            parts.setdefault(roots, {})[_RING.monomial_ldiv(monomial, roots)] = coefficient
        terms = [
            field.factored(_RING.from_dict(part)) * field.written(_RING.from_dict({roots: 1}))
            for roots, part in parts.items()
        ]
        below = (field.written(factor) ** -n for factor, n in lowest.denominator.items())
        result = sympy.Mul(sympy.factor_terms(sympy.Add(*terms)), *below)
        field.known.setdefault(result, lowest)
        return result


class Surds:
    """The field. Symbols and roots join it as they are met; so does anything else, as a symbol."""

    def __init__(self) -> None:
        self.generators: list[sympy.Expr] = []
        self.radicands: dict[int, Surd] = {}
        self.known: dict[Any, Surd] = {}
        self._factored: dict[PolyElement, tuple[Any, Counter]] = {}
        self.work = 0

    def of(self, value: Any) -> Surd:
        if isinstance(value, Surd):
            return value
        if value not in self.known:
            self.known[value] = self._convert(sympy.sympify(value))
        return self.known[value]

    def array(self, values: Any) -> np.ndarray:
        return np.vectorize(lambda x: self.of(x).reduced(), [object])(np.asarray(values, object))

    def tidy(self, value: Any) -> sympy.Expr:
        """The value's normal form. This ends one request, and the count of work starts again."""
        try:
            return self.of(value).expression()
        finally:
            self.work = 0

    def _convert(self, expr: sympy.Expr) -> Surd:
        if expr.is_Number:
            return Surd(self, _RING(sympy.Rational(expr)))
        if expr.is_Add or expr.is_Mul:
            combine = operator.add if expr.is_Add else operator.mul
            return functools.reduce(combine, map(self.of, expr.args)).reduced()
        if expr.is_Pow and expr.exp.is_Integer:
            return self.of(expr.base) ** int(expr.exp)
        is_root = expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2
        if is_root and expr.exp != sympy.S.Half:
            return self.of(sympy.sqrt(expr.base)) ** expr.exp.p
        radicand = self.of(expr.base) if is_root else None
        if isinstance(expr, sympy.Abs) and expr.args[0].is_real:
            radicand = self.of(expr.args[0]) ** 2
        elif isinstance(expr, sympy.sin):
            radicand = 1 - self.of(sympy.cos(*expr.args)) ** 2
        if len(self.generators) == MAX_GENERATORS:
            raise ValueError(
                f"an exact model is limited to {MAX_GENERATORS} symbols and square roots"
            )
        if radicand is not None:
            self.radicands[len(self.generators)] = radicand
        self.generators.append(expr)
        return Surd(self, _GENERATORS[len(self.generators) - 1])

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            self.work = 0
            raise ValueError(
                f"this closed form is too long: it passed the limit of {MAX_WORK:,} products of "
                "terms; give some of the block's symbols numerical values, or use from_mixing"
            )

    def multiply(self, first: PolyElement, second: PolyElement) -> PolyElement:
        self._spend(len(first) * len(second))
        return first * second

    def divide(self, polynomial: PolyElement, factor: PolyElement) -> PolyElement | None:
        """The exact quotient, or None at the first sign that there is none."""
        quotient, rest, (lead, scale) = _RING.zero, polynomial.copy(), factor.LT
        while rest:
            self._spend(len(factor) + len(rest) // 16)
            top = max(rest)
            if (shift := _RING.monomial_div(top, lead)) is None:
                return None
            quotient[shift] = rest[top] / scale
            rest = rest._iadd_poly_monom(factor, (shift, -quotient[shift]))
        return quotient

    def factors(self, polynomial: PolyElement) -> tuple[Any, Counter]:
        if polynomial not in self._factored:
            self._spend(len(polynomial) ** 2 * 20)
            used = [
                g for g, degree in zip(_RING.symbols, polynomial.degrees(), strict=True) if degree
            ]
            small = polynomial.set_ring(sympy.ring(used or "g0", sympy.QQ)[0])
            constant, factors = small.factor_list()
            self._factored[polynomial] = (
                constant,
                Counter({f.set_ring(_RING): n for f, n in factors}),
            )
        return self._factored[polynomial]

    def written(self, polynomial: PolyElement) -> sympy.Expr:
        self._spend(100 * len(polynomial))
        return polynomial.as_expr(*self.generators, *_RING.symbols[len(self.generators) :])

    def factored(self, polynomial: PolyElement) -> sympy.Expr:
        if len(polynomial) > _LONGEST_FACTORED:
            return self.written(polynomial)
        constant, factors = self.factors(polynomial)
        return sympy.Mul(
            sympy.QQ.to_sympy(constant), *(self.written(f) ** n for f, n in factors.items())
        )


def tidy(expr: Any) -> sympy.Expr:
    """A short normal form for one expression."""
    return Surds().tidy(expr)
