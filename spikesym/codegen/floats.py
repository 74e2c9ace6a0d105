"""Rewrites that make a program fast and safe in double precision, whatever the language."""

import functools
from typing import Any

import sympy

from spikesym.codegen.program import Program
from spikesym.spectra.base import Spectrum
from spikesym.spectra.numbers import binary
from spikesym.spectra.recipe import AtanhTail

# Compilers recurse once for each term of a sum.
_LONGEST_SUM = 32
_LARGEST_SPELLED_POWER = 64


class RootProduct(sympy.Function):
    """√a·√b, which is real when a and b are both negative, as they are below the bulk."""


def lower_to_floats(program: Program) -> Program:
    numbers = {s: v for s, v in program.bound.items() if not isinstance(v, Spectrum)}
    program.bound = {s: v for s, v in program.bound.items() if s not in numbers}
    program.definitions.update({s: value.evalf(25) for s, value in numbers.items()})
    program.rewrite(functools.partial(_each, _Expander(program)))
    program.share_subexpressions()
    program.rewrite(functools.partial(_each, _Speller(program)))
    program.drop_aliases()
    return program


def _each(rewriter: "_Rewriter", expressions: list[sympy.Expr]) -> list[sympy.Expr]:
    return [rewriter(expr) for expr in expressions]


class _Rewriter:
    """Applies `visit` from the leaves up, once to each distinct node."""

    def __init__(self, program: Program):
        self.define = functools.cache(program.define)
        self.done: dict[sympy.Basic, sympy.Basic] = {}

    def __call__(self, node: sympy.Basic) -> sympy.Basic:
        if node.is_Atom:
            return node
        if node not in self.done:
            args = tuple(map(self, node.args))
            self.done[node] = self.visit(node if args == node.args else node.func(*args))
        return self.done[node]

    def visit(self, node: Any) -> sympy.Basic:
        raise NotImplementedError


class _Expander(_Rewriter):
    """Folds constants, and replaces special functions by arithmetic."""

    def __call__(self, node: sympy.Basic) -> sympy.Basic:
        if not node.is_Atom and node.is_number and isinstance(node, sympy.Expr):
            value = binary(node).evalf(30)
            return value if value.is_real else self.define(value)
        if node.is_Rational and node.q > 2**10:  # one product, and not a product and a quotient
            return sympy.Float(node, 30)
        return super().__call__(node)

    def visit(self, node: Any) -> sympy.Basic:
        if isinstance(node, AtanhTail):
            return self.atanh_tail(self.define(node.args[0]))
        if isinstance(node, sympy.elliptic_e):
            return self.elliptic_e(node.args[0])
        if node.is_Mul:
            return self.pair_roots(node)
        while node.is_Add and len(node.args) > _LONGEST_SUM:
            starts = range(0, len(node.args), _LONGEST_SUM)
            parts = (sympy.Add(*node.args[i : i + _LONGEST_SUM]) for i in starts)
            node = sympy.Add(*map(self.define, parts))
        return node

    def atanh_tail(self, u: sympy.Expr) -> sympy.Expr:
        square = self.define(u**2)
        return sympy.Mul(*(self.define(p.subs("x", square)) ** power for p, power in _atanh_pade()))

    def elliptic_e(self, m: sympy.Expr) -> sympy.Expr:
        """By the arithmetic-geometric mean, which nine steps settle for 1 − m down to 1e-40."""
        a, b, deficit = sympy.S.One, self.define(sympy.sqrt(1 - m + sympy.Float(1e-40))), m / 2
        for step in range(9):
            deficit += 2**step * self.define((a - b) / 2) ** 2
            a, b = self.define((a + b) / 2), self.define(sympy.sqrt(a * b))
        return sympy.pi / 2 * (1 - deficit) / a

    def pair_roots(self, product: sympy.Mul) -> sympy.Expr:
        roots = [f for f in product.args if f.is_Pow and _is_half(f.exp) and f.base.is_Add]
        for i, first in enumerate(roots):
            for second in roots[:i]:
                if first.exp == second.exp and first.base.free_symbols & second.base.free_symbols:
                    rest = sympy.Mul(*(f for f in product.args if f not in (first, second)))
                    pair = RootProduct(self.define(first.base), self.define(second.base))
                    return (self.pair_roots(rest) if rest.is_Mul else rest) * pair**first.exp.p
        return product


class _Speller(_Rewriter):
    """Spells powers as shared squares and products, which are many times faster than pow."""

    def visit(self, node: Any) -> sympy.Basic:
        if not (node.is_Pow and node.exp.is_Rational and node.exp.q <= 2):
            return node
        size = abs(node.exp.p)
        if node.exp in (-1, sympy.S.Half) or size > _LARGEST_SPELLED_POWER:
            return node
        base = self.define(node.base if node.exp.q == 1 else sympy.sqrt(node.base))
        return self.power(base, size) ** sympy.sign(node.exp)

    def power(self, base: sympy.Expr, n: int) -> sympy.Expr:
        if n == 1:
            return base
        return self.define(
            self.power(base, n - 1) * base if n % 2 else self.power(base, n // 2) ** 2
        )


def _is_half(exponent: sympy.Expr) -> bool:
    return bool(exponent.is_Rational and exponent.q == 2)


@functools.cache
def _atanh_pade() -> tuple[tuple[sympy.Expr, int], ...]:
    """(atanh u − u)/u³ in x = u², from Gauss's continued fraction; good to 1e-16 for |u| < 0.4."""
    _, x = sympy.field("x", sympy.QQ)
    fraction = x.field(27)
    for level in range(13, 1, -1):
        fraction = 2 * level - 1 - level**2 * x / fraction
    tail = 1 / (fraction - x)
    size = tail.denom.coeff(1)

    def horner(polynomial: Any) -> sympy.Expr:
        return sympy.horner((polynomial / size).as_expr())

    return (horner(tail.numer), 1), (horner(tail.denom), -1)
