"""LaTeX in which users' names stay text."""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set

_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


def _text(name: str) -> str:
    escaped = re.sub(r"[\\^~#$%&_{}]", lambda m: _ESCAPES.get(m[0], "\\" + m[0]), name)
    return rf"\text{{{' '.join(escaped.split())}}}"


class _Printer(LatexPrinter):
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        # SymPy copies a name into the output, commands and all.
        match = re.fullmatch(r"(\\?)([^\W_]+)((?:_[^\W_]+|_\{[^\W_]+\})?)('*)", symbol.name)
        if not match or (
            match[1] and match[2].lower().removeprefix("var") not in greek_letters_set
        ):
            return _text(symbol.name)
        if match[1]:
            return symbol.name
        return super()._print_Symbol(sympy.Symbol(match[2] + match[3]), style) + match[4]

    _print_Dummy = _print_Symbol


def equation(name: str, args: Sequence[Any], expr: sympy.Expr) -> str:
    """name(args) = expr."""
    printer = _Printer()
    arguments = ", ".join(map(printer.doprint, args))
    return rf"{_text(name)}\left({arguments}\right) = {printer.doprint(expr)}"
