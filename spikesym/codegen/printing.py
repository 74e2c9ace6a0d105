"""What the source writers of all languages share: safe names, numbers, and the order of steps."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, ClassVar

import sympy
from sympy.printing.precedence import PRECEDENCE

from spikesym.codegen.program import Program, Sums

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def identifier(name: str) -> str:
    """An ASCII identifier that recalls the name. No more of a user's name reaches the source."""
    spelled = "".join(
        unicodedata.name(c).rpartition(" ")[2].lower() if "α" <= c <= "ω" else c for c in name
    )
    words = re.findall(r"[A-Za-z0-9]+", spelled.replace("'", "_prime").replace("′", "_prime"))
    joined = "_".join(words)[:48]
    return joined if _IDENTIFIER.fullmatch(joined) else f"v{joined}"


class Writer:
    """Mixed into one of SymPy's code printers, so that it writes a whole function."""

    keywords: ClassVar[frozenset[str]]
    assignment: ClassVar[str] = "{} = {}"
    choice: ClassVar[str]  # takes a condition and two values
    root_product: ClassVar[str]
    nan: ClassVar[str]
    infinity: ClassVar[str]
    times: ClassVar[str] = "*"
    _print: Any

    def function(self, name: str, program: Program) -> str:
        raise NotImplementedError

    def sums(self, step: Sums) -> list[str]:
        raise NotImplementedError

    def is_reserved(self, name: str) -> bool:
        return name in self.keywords

    def write(self, name: str, program: Program) -> str:
        """Write with placeholders, then choose names that nothing else in the text uses."""
        self.slots: dict[Any, int] = {}
        self.wishes: list[str] = []
        for symbol in program.inputs:  # so that the arguments choose first
            self._print(symbol)
        text = self.function("@@", program)
        taken = set(_IDENTIFIER.findall(re.sub(r'(""".*?"""|/\*.*?\*/|[#%].*)', "", text)))
        if not _IDENTIFIER.fullmatch(name) or name in taken or self.is_reserved(name):
            raise ValueError(
                f"{name!r} cannot name a function in this language; use letters, digits and "
                "underscores, starting with a letter, and avoid the language's own words"
            )
        taken.add(name)
        names, counts = [], dict.fromkeys(self.wishes, 0)
        for wish in self.wishes:
            chosen = wish
            while chosen in taken or self.is_reserved(chosen):
                counts[wish] += 1
                chosen = f"{wish}_{counts[wish]}" if len(wish) > 1 else f"{wish}{counts[wish]}"
                chosen = chosen.lower() if self.is_reserved(chosen) else chosen
            taken.add(chosen)
            names.append(chosen)
        return re.sub(r"@(\d*)@", lambda m: names[int(m[1])] if m[1] else name, text)

    def local(self, wish: str, owner: Any = None) -> str:
        """The placeholder for a variable."""
        key = wish, owner
        if key not in self.slots:
            self.slots[key] = len(self.wishes)
            self.wishes.append(identifier(wish))
        return f"@{self.slots[key]}@"

    def body(self, program: Program) -> Iterator[str]:
        for step in program.steps():
            if isinstance(step, Sums):
                yield from self.sums(step)
            else:
                yield self.assignment.format(*map(self._print, step))

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self.local(
            re.sub(r"^x\d+$", "x", symbol.name) if symbol.is_Dummy else symbol.name, symbol
        )

    _print_Dummy = _print_Symbol

    def _print_Piecewise(self, expr: sympy.Piecewise) -> str:
        # SymPy's Octave printer multiplies each branch by its condition, and 0 × Inf is NaN.
        text = self.nan
        for value, condition in reversed(expr.args):
            printed = self._print(value)
            if condition != sympy.true:
                printed = self.choice.format(self._print(condition), printed, text)
            text = printed
        return text


class FloatWriter(Writer):
    """A writer whose numbers are all doubles."""

    def _print_Float(self, number: sympy.Expr) -> str:
        # An integer literal would overflow, or divide, as an integer.
        exact = sympy.Rational(number if number.is_Number else number.evalf(25))
        try:
            return repr(exact.p / exact.q)
        except OverflowError:
            raise ValueError("a number in the expression is too large for a double") from None

    _print_Integer = _print_Rational = _print_Half = _print_Zero = _print_Float
    _print_Pi = _print_Exp1 = _print_NumberSymbol = _print_EulerGamma = _print_Float
    _print_Catalan = _print_GoldenRatio = _print_TribonacciConstant = _print_Float

    def _print_NaN(self, expr: sympy.Expr) -> str:
        return self.nan

    def _print_Infinity(self, expr: sympy.Expr) -> str:
        return self.infinity if math.copysign(1, expr) > 0 else f"-{self.infinity}"

    _print_NegativeInfinity = _print_Infinity

    def _print_ImaginaryUnit(self, expr: sympy.Expr) -> str:
        raise ValueError("cannot generate real code for the ImaginaryUnit node in the expression")

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if expr.exp == 2 and expr.base.is_Symbol:
            return self.times.join([self._print(expr.base)] * 2)
        if expr.exp == -1:
            divide = self.times.replace("*", "/")
            return f"1.0 {divide} {self.parenthesize(expr.base, PRECEDENCE['Mul'])}"
        return super()._print_Pow(expr)  # type: ignore[misc]

    def parenthesize(self, item: Any, level: int, strict: bool = False) -> str:
        if item.is_Pow and item.exp in (2, -1):  # printed as a product or a quotient
            return f"({self._print(item)})"
        if item.is_Number and item >= 0:
            return self._print(item)
        return super().parenthesize(item, level, strict)  # type: ignore[misc]

    def _print_RootProduct(self, expr: sympy.Expr) -> str:
        return self.root_product.format(*map(self._print, expr.args))
