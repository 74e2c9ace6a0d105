"""Python source, for NumPy and for mpmath."""

import functools
import keyword
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from sympy.printing.numpy import NumPyPrinter
from sympy.printing.pycode import MpmathPrinter

from spikesym.codegen.printing import FloatWriter, Writer
from spikesym.codegen.program import Program, Sums
from spikesym.spectra.implicit import Implicit

# The same source runs on Python floats, many times faster, with these in place of NumPy's.
_SCALAR_FUNCTIONS = {
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "where": lambda condition, first, second: first if condition else second,
}


class _PythonWriter(Writer):
    keywords = frozenset(keyword.kwlist)
    module: str
    module_imports: Any
    _module_format: Any

    def __init__(self) -> None:
        super().__init__({"fully_qualified_modules": False})  # type: ignore[call-arg]

    def uses(self, *names: str) -> None:
        for name in names:
            self._module_format(f"{self.module}.{name}")

    def sums(self, step: Sums) -> list[str]:
        targets = ", ".join(map(self._print, step.targets))
        spectrum, z = self._print(step.spectrum), self._print(step.z)
        return [f"[{targets}] = bulk_moments({spectrum}, {z}, {step.orders})"]

    def function(self, name: str, program: Program) -> str:
        parameters = [self._print(symbol) for symbol in (*program.inputs, *program.bound)]
        results = f"return [{', '.join(map(self._print, program.outputs))}]"
        return self.definition(name, parameters, [*self.body(program), results])

    def definition(self, name: str, parameters: list[str], lines: list[str]) -> str:
        names = ", ".join(sorted(self.module_imports[self.module]))
        head = f"from {self.module} import {names}\n\n\n" if names else ""
        return f"{head}def {name}({', '.join(parameters)}):\n" + "".join(
            f"    {x}\n" for x in lines
        )

    def _print(self, expr: Any, **options: Any) -> str:
        # SymPy looks up a function's printer by its own class name alone.
        if isinstance(expr, Implicit):
            return f"{type(expr).__name__}({', '.join(map(self._print, expr.args))})"
        return super()._print(expr, **options)

    def _print_Piecewise(self, expr: sympy.Piecewise) -> str:
        if expr.args[-1].cond != sympy.true:
            self.uses("nan")
        return super()._print_Piecewise(expr)


class NumPyWriter(_PythonWriter, FloatWriter, NumPyPrinter):
    module = "numpy"
    choice = "where({}, {}, {})"
    root_product = (
        "(sqrt({0})*sqrt({1}) if iscomplexobj({0}) or iscomplexobj({1})"
        " else copysign(sqrt({0}*{1}), {0} + {1}))"
    )
    nan, infinity = "nan", "inf"

    def definition(self, name: str, parameters: list[str], lines: list[str]) -> str:
        code = " ".join(lines)
        self.uses(*(n for n in ("where", "sqrt", "iscomplexobj", "copysign") if f"{n}(" in code))
        self.uses(*(n for n in ("nan", "inf") if n in code))
        return super().definition(name, parameters, lines)

    def _folded(self, function: str, expr: sympy.Basic) -> str:
        # SymPy reduces over a tuple, which does not broadcast a number against an array.
        self.uses(function)
        return functools.reduce(lambda a, b: f"{function}({a}, {b})", map(self._print, expr.args))

    _print_And = functools.partialmethod(_folded, "logical_and")
    _print_Or = functools.partialmethod(_folded, "logical_or")
    _print_Min = functools.partialmethod(_folded, "minimum")
    _print_Max = functools.partialmethod(_folded, "maximum")

    def _print_Relational(self, expr: sympy.Basic) -> str:
        return f"({self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)})"


class MpmathWriter(_PythonWriter, MpmathPrinter):
    module = "mpmath"
    choice = "({1} if {0} else {2})"
    nan = "nan"

    def _print_elliptic_e(self, expr: sympy.elliptic_e) -> str:
        self.uses("ellipe")
        return f"ellipe({self._print(expr.args[0])})"

    def _print_Abs(self, expr: sympy.Abs) -> str:
        return f"abs({self._print(expr.args[0])})"

    def _print_Float(self, number: sympy.Float) -> str:
        # SymPy's literal for a float is rounded to the precision at which it is read.
        return f"({self._print(sympy.Rational(number))})"


def load(source: str, name: str, **helpers: Any) -> Callable[..., Any]:
    """The function that generated source defines, with `helpers` replacing or adding globals."""
    namespace: dict[str, Any] = {}
    exec(compile(source, f"<spikesym {name}>", "exec"), namespace)
    namespace.update(helpers)
    return namespace[name]


def load_for_scalars(source: str, name: str, **helpers: Any) -> Callable[..., Any]:
    """NumPy source as a function of Python floats."""
    return load(source, name, **helpers, **_SCALAR_FUNCTIONS)


def as_floats(value: Any, name: str) -> np.ndarray:
    """Doubles, real or complex. Integers would overflow, and single precision would lose digits."""
    try:
        if value is None or isinstance(value, str):
            raise TypeError
        array = np.asarray(value)
        return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"{name} must be a number or an array of numbers that fit in floats, not {value!r:.60}"
        ) from None


def as_real_floats(value: Any, name: str) -> np.ndarray:
    array = as_floats(value, name)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must be real")
    return array
