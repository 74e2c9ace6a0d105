"""Source in other languages, which needs no spikesym."""

import re
import textwrap
from collections.abc import Callable
from typing import Any, ClassVar

import sympy
from sympy.printing.c import C99CodePrinter
from sympy.printing.octave import OctaveCodePrinter
from sympy.printing.rcode import RCodePrinter, reserved_words as r_reserved_words

from spikesym.codegen.floats import lower_to_floats
from spikesym.codegen.printing import FloatWriter
from spikesym.codegen.program import Program, Sums, build_program, checked_arguments
from spikesym.codegen.python import NumPyWriter
from spikesym.spectra.atomic import Discrete
from spikesym.spectra.numbers import as_expression

MAX_EMBEDDED_ATOMS = 100_000


class _Standalone(FloatWriter):
    """A general spectrum arrives as atoms and weights; a long discrete one is embedded."""

    array: ClassVar[str]  # takes a name and the listed values
    loop: ClassVar[list[str]]  # {updates} marks the place of the sums' updates
    update: ClassVar[str] = "{0} = {0} + {1};"
    accumulator: ClassVar[str] = "{} = 0.0;"
    line_break: ClassVar[str] = "\n"
    spectrum_parts: ClassVar[tuple[str, ...]] = ("atoms", "weights")

    def parts(self, spectrum: sympy.Symbol) -> dict[str, str]:
        return {p: self.local(f"{spectrum.name}_{p}", spectrum) for p in self.spectrum_parts}

    def parameters(self, program: Program) -> list[str]:
        return [
            name
            for s in program.inputs
            for name in (
                self.parts(s).values() if s in program.spectrum_inputs else [self._print(s)]
            )
        ]

    def numbers(self, program: Program) -> list[str]:
        return [self._print(s) for s in program.inputs if s not in program.spectrum_inputs]

    def statements(self, program: Program) -> list[str]:
        lines = []
        for symbol, H in program.bound.items():
            if not isinstance(H, Discrete) or len(H.table()[0]) > MAX_EMBEDDED_ATOMS:
                raise ValueError(
                    f"cannot export the BulkMoment node of this {type(H).__name__}: it has no "
                    f"closed form, or over {MAX_EMBEDDED_ATOMS:,} atoms; export the formula for a "
                    "GeneralSpectrum, and pass atoms and weights when you call it"
                )
            for name, column in zip(self.parts(symbol).values(), H.table(), strict=False):
                rows = textwrap.wrap(", ".join(map(repr, column.tolist())), 90)
                lines += self.array.format(name, self.line_break.join(rows)).split("\n")
            if count := self.parts(symbol).get("count"):
                lines.append(f"const int {count} = {len(H.table()[0])};")
        return [*lines, *self.body(program)]

    def sums(self, step: Sums) -> list[str]:
        t, w, g, total, i = (sympy.Dummy(name) for name in ("t", "w", "g", "total", "i"))
        names = {s.name: self._print(s) for s in (t, w, g, total, i)} | self.parts(step.spectrum)
        targets = [self._print(target) for target in step.targets]
        # Repeated products, since a compiler may not turn pow into them.
        terms = [self.times.join(map(self._print, [w, *[t] * j, *[g] * k])) for j, k in step.orders]
        updates = [self.update.format(*pair) for pair in zip(targets, terms, strict=True)]
        lines = [self.accumulator.format(target) for target in targets]
        for line in self.loop:
            if "{updates}" in line:
                lines += [line.format(updates=update) for update in updates]
            else:
                lines.append(line.format(z=self._print(step.z), **names))
        return lines


def _indented(lines: list[str], width: int) -> str:
    return textwrap.indent("\n".join(lines), " " * width) + "\n"


class _Python(_Standalone, NumPyWriter):
    array = "{} = [\n{}]"
    loop: ClassVar = [
        "{total} = sum({weights})",
        "for {t}, {w} in zip(map(float, {atoms}), {weights}, strict=True):",
        "    {w}, {g} = float({w}) / float({total}), 1.0 / ({z} - {t})",
        "    {updates}",
    ]
    update = "{0} = {0} + {1}"
    accumulator = "{} = 0.0"

    def function(self, name: str, program: Program) -> str:
        self.uses("asarray", "broadcast_shapes", "errstate", "iscomplexobj", "zeros")
        numbers = self.numbers(program)
        casts = [f"{x} = asarray({x}, complex if iscomplexobj({x}) else float)" for x in numbers]
        shape = f"zeros(broadcast_shapes({', '.join(f'{x}.shape' for x in numbers)}))"
        work = [*self.statements(program), f"return {self._print(program.outputs[0])} + {shape}"]
        lines = [*casts, 'with errstate(all="ignore"):', *(f"    {line}" for line in work)]
        return self.definition(name, self.parameters(program), lines)


class _C(_Standalone, C99CodePrinter):
    keywords = frozenset(C99CodePrinter.reserved_words) | {
        *"asm bool true false typeof nullptr class new this linux unix errno main isnan".split(),  # noqa: SIM905
        *"isinf signbit isfinite math_errhandling constexpr alignas alignof and or not".split(),  # noqa: SIM905
    }
    assignment = "const double {} = {};"
    choice = "({} ? {} : {})"
    root_product = "copysign(sqrt({0}*{1}), {0} + {1})"
    nan, infinity = "NAN", "INFINITY"
    array = "static const double {}[] = {{\n{}}};"
    loop: ClassVar = [
        "double {total} = 0.0;",
        "for (int {i} = 0; {i} < {count}; {i}++) {total} += {weights}[{i}];",
        "for (int {i} = 0; {i} < {count}; {i}++) {{",
        "    const double {t} = {atoms}[{i}], {w} = {weights}[{i}] / {total};",
        "    const double {g} = 1.0 / ({z} - {t});",
        "    {updates}",
        "}}",
    ]
    update = "{} += {};"
    accumulator = "double {} = 0.0;"
    spectrum_parts = ("atoms", "weights", "count")

    def __init__(self) -> None:
        super().__init__({"math_macros": {}})

    def is_reserved(self, name: str) -> bool:
        # math.h's macros are in capitals.
        return name in self.keywords or bool(re.match(r"(M|FP|MATH|HUGE)_|[A-Z]{3,}$|I$", name))

    def write(self, name: str, program: Program) -> str:
        if re.fullmatch(_MATH_H, name):
            raise ValueError(f"{name!r} is a function of C's math.h; choose another name")
        return super().write(name, program)

    def function(self, name: str, program: Program) -> str:
        declared = []
        for s in program.inputs:
            if s in program.spectrum_inputs:
                text = "const double *{atoms}, const double *{weights}, int {count}"
                declared.append(text.format(**self.parts(s)))
            else:
                declared.append(f"double {self._print(s)}")
        lines = [*self.statements(program), f"return {self._print(program.outputs[0])};"]
        head = f"#include <math.h>\n\ndouble {name}({', '.join(declared) or 'void'})\n"
        return f"{head}{{\n{_indented(lines, 4)}}}\n"


_MATH_H = (
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]?gamma|"
    r"[jy][01n]|f(abs|dim|max|min|ma|mod|inite)|floor|ceil|l*round|trunc|l*rint|nan|remainder|modf|"
    r"frexp|ldexp|copysign|abs)[fl]?"
)


class _R(_Standalone, RCodePrinter):
    keywords = frozenset(r_reserved_words) | {"in", "T", "F"}
    assignment = "{} <- {}"
    choice = "ifelse({}, {}, {})"
    root_product = "(sign({0} + {1})*sqrt({0}*{1}))"
    nan, infinity = "NaN", "Inf"
    array = "{} <- c(\n{})"
    loop: ClassVar = [
        "stopifnot(length({atoms}) == length({weights}))",
        "{total} <- sum(as.double({weights}))",
        "for ({i} in seq_along({atoms})) {{",
        "  {t} <- as.double({atoms}[{i}])",
        "  {w} <- {weights}[{i}] / {total}",
        "  {g} <- 1.0 / ({z} - {t})",
        "  {updates}",
        "}}",
    ]
    update = "{0} <- {0} + {1}"
    accumulator = "{} <- 0.0"

    def __init__(self) -> None:
        # R's min and max reduce over a vector.
        super().__init__({"user_functions": {"Min": "pmin", "Max": "pmax"}})

    def function(self, name: str, program: Program) -> str:
        numbers, zero = self.numbers(program), self.local("zero")
        lines = [
            f"{zero} <- {' + '.join(f'0 * is.na({x})' for x in numbers) or 0}",
            *(f"{x} <- {x} + {zero}" for x in numbers),
            *self.statements(program),
            f"{self._print(program.outputs[0])} + {zero}",
        ]
        head = f"{name} <- function({', '.join(self.parameters(program))})"
        return f"{head} {{\n{_indented(lines, 2)}}}\n"


class _Octave(_Standalone, OctaveCodePrinter):
    keywords = frozenset(
        "break case catch classdef continue do else elseif end end_try_catch end_unwind_protect "  # noqa: SIM905
        "endfor endfunction endif endswitch endwhile endparfor endclassdef endevents endmethods "
        "endproperties endenumeration endspmd endarguments for function global if otherwise parfor "
        "persistent return spmd switch try until unwind_protect unwind_protect_cleanup while "
        "nargin nargout varargin varargout".split()
    )
    assignment = "{} = {};"
    choice = "pick({}, {}, {})"
    root_product = "(sign({0} + {1}).*sqrt(nonnegative({0}.*{1})))"
    nan, infinity, times = "NaN", "Inf", ".*"
    array = "{} = [ ...\n{}];"
    line_break = " ...\n"
    loop: ClassVar = [
        "assert(numel({atoms}) == numel({weights}));",
        "{total} = sum(double({weights}(:)));",
        "for {i} = 1:numel({atoms})",
        "  {t} = double({atoms}({i}));",
        "  {w} = double({weights}({i})) / {total};",
        "  {g} = 1.0 ./ ({z} - {t});",
        "  {updates}",
        "end",
    ]
    helpers: ClassVar = {
        "pick(": "function chosen = pick(condition, chosen_if, otherwise_value)\n"
        "  grid = zeros(size(condition)) + zeros(size(chosen_if)) + zeros(size(otherwise_value));\n"
        "  condition = (condition + grid) ~= 0;\n"
        "  chosen_if = chosen_if + grid;\n"
        "  chosen = otherwise_value + grid;\n"
        "  chosen(condition) = chosen_if(condition);\n"
        "end\n",
        "nonnegative(": "function values = nonnegative(values)\n  values(values < 0) = NaN;\nend\n",
    }

    def function(self, name: str, program: Program) -> str:
        numbers, zero, result = self.numbers(program), self.local("zero"), self.local("result")
        lines = [
            f"{zero} = {' + '.join(f'zeros(size({x}))' for x in numbers) or 0};",
            *(f"{x} = double({x});" for x in numbers),
            *self.statements(program),
            f"{result} = {self._print(program.outputs[0])} + {zero};",
            f"{result}(imag({result}) ~= 0) = NaN;",
        ]
        head = f"function {result} = {name}({', '.join(self.parameters(program))})"
        text = f"{head}\n{_indented(lines, 2)}end\n"
        return "\n".join([text, *(code for call, code in self.helpers.items() if call in text)])

    # Octave would go on in complex numbers, which it then compares by their size.

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if expr.exp == sympy.S.Half:
            return f"sqrt(nonnegative({self._print(expr.base)}))"
        return super()._print_Pow(expr)

    def _print_log(self, expr: sympy.log) -> str:
        return f"log(nonnegative({self._print(expr.args[0])}))"


_WRITERS: dict[str, Callable[[], _Standalone]] = {
    "python": _Python,
    "c": _C,
    "r": _R,
    "octave": _Octave,
    "matlab": _Octave,
}
LANGUAGES = (*_WRITERS, "latex")


def export(args: Any, expr: Any, language: str = "c", name: str = "formula") -> str:
    """Source text that defines the function `name` of `args`, in double precision.

    The languages are python (with NumPy), c, r, octave or matlab, and latex. A `GeneralSpectrum`
    argument becomes an array of atoms and one of weights, and in C their count as well.
    """
    if not isinstance(language, str) or language.lower() not in LANGUAGES:
        raise ValueError(f"language must be one of {', '.join(LANGUAGES)}, not {language!r}")
    args, name = checked_arguments(args), name if isinstance(name, str) else f"<{name}>"
    if language.lower() == "latex":
        from spikesym.codegen.latex import equation

        return equation(name, args, as_expression(expr, "expr"))
    program = lower_to_floats(build_program(args, [expr], inline=True))
    if program.solvers:
        raise ValueError(
            f"cannot export the {program.solvers.pop().__name__} node, a root with no closed form; "
            "give its arguments numerical values, or use lambdify"
        )
    return _WRITERS[language.lower()]().write(name, program)
