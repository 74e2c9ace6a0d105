"""Callables generated from SymPy expressions."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import mpmath
import numpy as np
import sympy

from spikesym._support import check_memory, warn
from spikesym.codegen.floats import lower_to_floats
from spikesym.codegen.moments import array_moments, scalar_moments
from spikesym.codegen.program import build_program, checked_arguments
from spikesym.codegen.python import MpmathWriter, NumPyWriter, as_floats, load, load_for_scalars
from spikesym.spectra.base import Orders, Spectrum, as_spectrum
from spikesym.spectra.numbers import (
    as_expression,
    binary,
    check_digits,
    input_bits,
    to_digits,
    to_mpmath,
)

# Temporaries of this many doubles stay in the cache.
_BLOCK = 16_000
_PLAIN_NUMBERS = (float, int, np.float64)


class _Generated:
    """A generated function of `args`. `source` is its Python text."""

    source: str

    def __init__(self, args: Any, expr: Any):
        self.args, self.expr = checked_arguments(args), expr
        many = isinstance(expr, list | tuple | sympy.Tuple | sympy.MatrixBase)
        self._expressions = list(expr) if many else [expr]
        self._is_spectrum = [isinstance(arg, Spectrum) for arg in self.args]
        self._single = not many

    def _check_count(self, values: Sequence[Any]) -> None:
        if len(values) != len(self.args):
            names = ", ".join(map(str, self.args))
            raise TypeError(f"the function takes ({names}), but got {len(values)} arguments")

    def __repr__(self) -> str:
        return f"<spikesym kernel of ({', '.join(map(str, self.args))})>"


class Kernel(_Generated):
    """An expression on NumPy doubles. A list gives a tuple, and a matrix two trailing axes."""

    def __init__(self, args: Any, expr: Any):
        super().__init__(args, expr)
        program = lower_to_floats(build_program(self.args, self._expressions, inline=True))
        self.source = NumPyWriter().write("kernel", program)
        self._bound = tuple(program.bound.values())
        for H in self._bound:
            H.require_numbers()
        solvers = {node.__name__: node.on_floats for node in program.solvers}
        self._on_arrays = load(self.source, "kernel", bulk_moments=array_moments, **solvers)
        self._on_scalars = load_for_scalars(
            self.source, "kernel", bulk_moments=scalar_moments, **solvers
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.args, self.expr)

    def __call__(self, *values: Any) -> Any:
        results = self.on_scalars(values)
        if results is None:
            results, undefined = self.on_arrays(values)
            if undefined:
                warn(
                    "the expression is undefined at some of these points (a spike inside the "
                    "bulk's support, a division by zero, an overflow or a NaN argument), and gives "
                    "NaN or infinity there",
                    RuntimeWarning,
                )
        return self._packed(results)

    def quietly(self, *values: Any) -> Any:
        """The same values with no warning, for a caller that knows where they are undefined."""
        return self._packed(self.on_scalars(values) or self.on_arrays(values)[0])

    def _packed(self, results: Sequence[Any]) -> Any:
        if self._single:
            return results[0]
        if isinstance(self.expr, sympy.MatrixBase):
            return np.stack(results, axis=-1).reshape(np.shape(results[0]) + self.expr.shape)
        return tuple(results)

    def on_scalars(self, values: Sequence[Any]) -> list[Any] | None:
        """The results, if the arguments are plain real numbers and nothing is singular."""
        self._check_count(values)
        plain = []
        try:
            for value, is_spectrum in zip(values, self._is_spectrum, strict=True):
                if not (
                    isinstance(value, Spectrum) if is_spectrum else type(value) in _PLAIN_NUMBERS
                ):
                    return None
                plain.append(value if is_spectrum else float(value))
            results = self._on_scalars(*plain, *self._bound)
            return list(map(np.float64, results)) if math.isfinite(sum(results)) else None
        except (ArithmeticError, ValueError, TypeError):
            return None

    def on_arrays(self, values: Sequence[Any]) -> tuple[list[Any], bool]:
        """The broadcast results, and whether any is not finite."""
        self._check_count(values)
        inputs: list[Any] = [
            as_spectrum(value, str(arg))
            if isinstance(arg, Spectrum)
            else as_floats(value, arg.name)
            for arg, value in zip(self.args, values, strict=True)
        ]
        arrays = {i: value for i, value in enumerate(inputs) if isinstance(value, np.ndarray)}
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        size, dtype = math.prod(shape), np.result_type(float, *arrays.values())
        check_memory(size * len(self._expressions), "the result", "evaluate it in pieces")
        flat = {}
        for i, array in arrays.items():
            if array.size == 1:
                inputs[i] = array.ravel()[0]
            else:
                flat[i] = (array if array.size == size else np.broadcast_to(array, shape)).ravel()
        results = [np.empty(size, dtype) for _ in self._expressions]
        undefined = False
        with np.errstate(all="ignore"):
            for start in range(0, size, _BLOCK):
                block = slice(start, start + _BLOCK)
                for i, array in flat.items():
                    inputs[i] = array[block]
                for result, part in zip(
                    results, self._on_arrays(*inputs, *self._bound), strict=True
                ):
                    result[block] = part
                    undefined = undefined or not np.isfinite(part).all()
        return [result.reshape(shape)[()] for result in results], undefined


class PreciseKernel(_Generated):
    """An expression on mpmath numbers, to `dps` right digits."""

    def __init__(self, args: Any, expr: Any, dps: int):
        super().__init__(args, expr)
        check_digits(dps)
        self.dps = dps
        exact = [binary(e) if isinstance(e, sympy.Basic) else e for e in self._expressions]
        programs = [build_program(self.args, [e], inline=False) for e in exact]
        self._parts, sources = [], []
        for program in programs:
            # A shared part would be computed even where its branch is not taken.
            if not program.outputs[0].has(sympy.Piecewise):
                program.share_subexpressions()
            sources.append(MpmathWriter().write("kernel", program))
            solvers = {node.__name__: node.at_current_precision for node in program.solvers}
            function = load(sources[-1], "kernel", bulk_moments=_precise_moments, **solvers)
            bits = input_bits(*program.outputs)
            self._parts.append((function, tuple(program.bound.values()), bits))
        self.source = "\n\n".join(sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return PreciseKernel, (self.args, self.expr, self.dps)

    def __call__(self, *values: Any) -> Any:
        self._check_count(values)
        return self.to_digits(values, self.dps)

    def at_current_precision(self, *values: Any) -> Any:
        """One unchecked evaluation on mpmath numbers, for an expression with no hidden inputs."""
        return self._parts[0][0](*values)[0]

    def to_digits(self, values: Sequence[Any], dps: int) -> Any:
        if any(isinstance(value, list | tuple | np.ndarray) and np.ndim(value) for value in values):
            is_matrix = isinstance(self.expr, sympy.MatrixBase)
            outputs = [object] * (1 if is_matrix else len(self._parts))
            spectra = {i for i, is_spectrum in enumerate(self._is_spectrum) if is_spectrum}
            each = np.vectorize(
                lambda *point: self.to_digits(point, dps), outputs, excluded=spectra
            )
            return each(*(v if i in spectra else np.array(v, object) for i, v in enumerate(values)))
        exact = [_exact_argument(arg, value) for arg, value in zip(self.args, values, strict=True)]
        results = []
        for function, bound, bits in self._parts:
            known = dict(zip(self.args, exact, strict=True))
            inputs = [*exact, *(b if b.is_number else b.xreplace(known) for b in bound)]
            compute = functools.partial(_run, function, inputs)
            results.append(to_digits(compute, dps, max(bits, *map(_bits, inputs), 0)))
        if isinstance(self.expr, sympy.MatrixBase):
            return np.array(results, object).reshape(self.expr.shape)
        return results[0] if self._single else tuple(results)


def _exact_argument(arg: Any, value: Any) -> sympy.Basic:
    if isinstance(arg, Spectrum):
        as_spectrum(value, str(arg)).require_numbers()
        return value
    number = as_expression(value, arg.name)
    if not number.is_number:
        raise ValueError(f"{arg.name} = {number} has free symbols, and dps= needs numbers")
    return binary(number)


def _bits(value: sympy.Basic) -> int:
    return value.bits if isinstance(value, Spectrum) else input_bits(value)


def _run(function: Any, inputs: list[sympy.Basic]) -> Any:
    value = function(*(x if isinstance(x, Spectrum) else to_mpmath(x) for x in inputs))[0]
    return value.real if not value.imag else value


def _precise_moments(H: Spectrum, z: Any, orders: Orders) -> Sequence[Any]:
    z = mpmath.mpmathify(z)
    if not z.imag and H.is_near_support(float(z.real)):
        H.reject_support_point(sympy.Float(z.real, precision=mpmath.mp.prec), "the point")
    return H.precise_moments(z, orders)


def lambdify(args: Any, expr: Any, *, dps: int | None = None) -> Any:
    """A picklable function of `args` that evaluates `expr`; its `source` is the generated code.

    It works on NumPy arrays, in double precision, or with `dps=` on exact numbers, to that many
    digits. An argument that is a `GeneralSpectrum` takes any concrete spectrum. Bulk moments are
    computed in forms that do not cancel, so leave them as nodes and do not call `.doit()` first.
    """
    return Kernel(args, expr) if dps is None else PreciseKernel(args, expr, dps)
