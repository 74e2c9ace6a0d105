"""An expression as a straight-line program: checked, with its moments and common parts named."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy

from spikesym.spectra.base import BulkMoment, GeneralSpectrum, Orders, Spectrum
from spikesym.spectra.implicit import Implicit
from spikesym.spectra.numbers import as_expression
from spikesym.spectra.recipe import AtanhTail

MAX_SUM_TERMS = 10_000

_SUPPORTED = (
    *(sympy.Symbol, sympy.Number, sympy.NumberSymbol, sympy.Add, sympy.Mul, sympy.Pow),
    *(
        sympy.exp,
        sympy.log,
        sympy.Abs,
        sympy.sign,
        sympy.Min,
        sympy.Max,
        sympy.floor,
        sympy.ceiling,
    ),
    *(sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos, sympy.atan, sympy.atan2),
    *(sympy.sinh, sympy.cosh, sympy.tanh, sympy.asinh, sympy.acosh, sympy.atanh, sympy.elliptic_e),
    *(sympy.Piecewise, sympy.Tuple, sympy.core.relational.Relational, sympy.And, sympy.Or),
    *(sympy.Not, sympy.logic.boolalg.BooleanAtom, AtanhTail),
)


@dataclass(frozen=True)
class Sums:
    """A step that asks a spectrum for its moments at z."""

    targets: tuple[sympy.Symbol, ...]
    spectrum: sympy.Symbol
    z: sympy.Symbol
    orders: Orders


@dataclass
class Program:
    """`bound` holds hidden inputs (spectra and special constants) that the caller supplies last."""

    inputs: list[sympy.Symbol]
    spectrum_inputs: set[sympy.Symbol] = field(default_factory=set)
    bound: dict[sympy.Symbol, sympy.Basic] = field(default_factory=dict)
    definitions: dict[sympy.Symbol, sympy.Expr | Sums] = field(default_factory=dict)
    outputs: list[sympy.Expr] = field(default_factory=list)
    solvers: set[type[Implicit]] = field(default_factory=set)

    def define(self, value: sympy.Expr, name: str = "x") -> sympy.Expr:
        """A symbol that stands for the value, unless the value is as simple as a symbol."""
        if value.is_Symbol or value.is_number:
            return value
        symbol = sympy.Dummy(name)
        self.definitions[symbol] = value
        return symbol

    def bind(self, value: sympy.Basic, name: str) -> sympy.Symbol:
        symbol = sympy.Dummy(name)
        self.bound[symbol] = value
        return symbol

    def rewrite(self, change: Any) -> None:
        """Pass all the program's expressions, as one list, through `change`."""
        names = [s for s, value in self.definitions.items() if not isinstance(value, Sums)]
        changed = change([*(self.definitions[s] for s in names), *self.outputs])
        self.definitions.update(zip(names, changed, strict=False))
        self.outputs = list(changed[len(names) :])

    def share_subexpressions(self) -> None:
        def share(expressions: list[sympy.Expr]) -> list[sympy.Expr]:
            fresh = sympy.numbered_symbols("x", cls=sympy.Dummy)
            common, reduced = sympy.cse(expressions, symbols=fresh, order="none")
            self.definitions.update(common)
            return reduced

        self.rewrite(share)

    def drop_aliases(self) -> None:
        """Use a symbol itself wherever a step only renames it."""
        aliases = {s: v for s, v in self.definitions.items() if isinstance(v, sympy.Symbol)}
        for symbol, value in aliases.items():
            while value in aliases:
                value = aliases[symbol] = aliases[value]
        self.rewrite(lambda expressions: [expr.xreplace(aliases) for expr in expressions])

    def steps(self) -> list[tuple[sympy.Symbol, sympy.Expr] | Sums]:
        """The steps that the outputs need, each after those that it uses."""
        ordered: list[tuple[sympy.Symbol, sympy.Expr] | Sums] = []
        done: set[sympy.Symbol] = set()
        pending = _symbols_in(self.outputs)[::-1]
        while pending:
            symbol = pending[-1]
            value = self.definitions.get(symbol)
            if symbol in done or value is None:
                pending.pop()
                continue
            uses = [value.z] if isinstance(value, Sums) else _symbols_in([value])
            waiting = [s for s in uses if s in self.definitions and s not in done]
            if waiting:
                pending += waiting[::-1]
            elif isinstance(value, Sums):
                ordered.append(value)
                done.update(value.targets)
            else:
                ordered.append((symbol, value))
                done.add(symbol)
        return ordered


def _symbols_in(expressions: Iterable[sympy.Basic]) -> list[sympy.Symbol]:
    return [n for e in expressions for n in sympy.preorder_traversal(e) if n.is_Symbol]


def checked_arguments(args: Any) -> tuple[Any, ...]:
    args = (args,) if isinstance(args, str) or not np.iterable(args) else tuple(args)
    for arg in args:
        if not isinstance(arg, sympy.Symbol | GeneralSpectrum):
            raise ValueError(
                f"an argument must be a SymPy symbol or a GeneralSpectrum, not {arg!r}"
            )
    if len(set(args)) < len(args):
        raise ValueError("an argument is listed twice")
    return args


def build_program(args: Sequence[Any], expressions: Sequence[Any], inline: bool) -> Program:
    """With `inline`, a spectrum that has a recipe is written out instead of being asked."""
    outputs = [e if isinstance(e, sympy.Expr) else as_expression(e, "expr") for e in expressions]
    needed = set().union(*(e.free_symbols | e.atoms(GeneralSpectrum) for e in outputs))
    if missing := sorted(map(str, needed - set(args))):
        twins = set(missing) & set(map(str, args))
        hint = " (an argument has the same name, but other assumptions)" if twins else ""
        raise ValueError(f"the expression needs {', '.join(missing)} among the arguments{hint}")
    inputs = {a: sympy.Dummy(a.name) if isinstance(a, Spectrum) else a for a in args}
    program = Program(list(inputs.values()), {inputs[a] for a in args if isinstance(a, Spectrum)})
    outputs = [e.replace(sympy.Sum, _written_sum) if e.has(sympy.Sum) else e for e in outputs]
    hidden = _hidden_constants(outputs, program)
    program.outputs = _name_moments([e.xreplace(hidden) for e in outputs], program, inputs, inline)
    if program.solvers:
        program.rewrite(lambda each: [_name_spectra(e, program, inputs) for e in each])
    return program


def _name_spectra(
    expr: sympy.Expr, program: Program, inputs: dict[Any, sympy.Symbol]
) -> sympy.Expr:
    spectra = {node.args[-1] for node in expr.atoms(Implicit)}
    return expr.xreplace({H: inputs.get(H) or program.bind(H, "bulk") for H in spectra})


def _written_sum(term: sympy.Expr, *limits: sympy.Tuple) -> sympy.Expr:
    count = sympy.prod(high - low + 1 for _, low, high in limits)
    if not (count.is_Integer and 0 <= count <= MAX_SUM_TERMS):
        return sympy.Sum(term, *limits)
    for index, low, high in limits:
        term = sympy.Add(*(term.subs(index, i) for i in range(low, high + 1)))
    return term


def _hidden_constants(
    outputs: list[sympy.Expr], program: Program
) -> dict[sympy.Basic, sympy.Symbol]:
    """Bind each constant that no target can spell; refuse any other node of that kind."""
    hidden, seen, pending = {}, set(), list(outputs)
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, BulkMoment):
            pending.append(node.args[1])
        elif isinstance(node, Implicit) and not node.is_number:
            program.solvers.add(type(node))
            pending += node.args[:-1]
        elif isinstance(node, _SUPPORTED) and not _is_incomplete_elliptic(node):
            pending += node.args
        elif node.is_number and not node.has(sympy.Integral, sympy.Sum, sympy.Product):
            hidden[node] = program.bind(node, "constant")
        else:
            raise ValueError(
                f"cannot generate code for the {type(node).__name__} node in the expression: "
                f"{node!s:.80}; evaluate it first, or give its symbols numerical values"
            )
    return hidden


def _is_incomplete_elliptic(node: sympy.Basic) -> bool:
    return isinstance(node, sympy.elliptic_e) and len(node.args) > 1


def _name_moments(
    outputs: list[sympy.Expr], program: Program, inputs: dict[Any, sympy.Symbol], inline: bool
) -> list[sympy.Expr]:
    while nodes := set().union(*(e.atoms(BulkMoment) for e in outputs)):
        groups: dict[tuple[Spectrum, sympy.Expr], list[BulkMoment]] = {}
        for node in sorted(nodes, key=lambda node: (*node.args[2:], str(node))):
            if not node.args[1].has(BulkMoment):
                groups.setdefault(node.args[:2], []).append(node)
        names: dict[BulkMoment, sympy.Expr] = {}
        for (H, z), members in groups.items():
            orders = tuple((int(node.args[2]), int(node.args[3])) for node in members)
            if inline and H.recipe(orders) is not None:
                values = inline_recipe(program, H, orders, (z, *H.constants))
            else:
                values = tuple(sympy.Dummy(f"m{j}{k}") for j, k in orders)
                point = sympy.Dummy("z")
                source = inputs[H] if H.is_general else program.bind(H, "bulk")
                program.definitions[point] = z
                program.definitions.update(
                    dict.fromkeys(values, Sums(values, source, point, orders))
                )
            names.update(zip(members, values, strict=True))
        outputs = [e.xreplace(names) for e in outputs]
    return outputs


def inline_recipe(
    program: Program, H: Spectrum, orders: Orders, values: Sequence[sympy.Expr]
) -> tuple[sympy.Expr, ...]:
    """Add the steps of H's recipe at these inputs, and return its moments."""
    recipe = H.recipe(orders)
    assert recipe is not None
    known = {s: program.define(v, s.name) for s, v in zip(recipe.inputs, values, strict=True)}
    for symbol, value in recipe.steps:
        known[symbol] = program.define(value.xreplace(known), symbol.name)
    pairs = zip(orders, recipe.moments, strict=True)
    return tuple(program.define(moment.xreplace(known), f"m{j}{k}") for (j, k), moment in pairs)
