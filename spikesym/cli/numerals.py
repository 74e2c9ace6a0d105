"""How a cell spells a number."""

import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "–", ".", "?"}
_SPACERS = " '’\u00a0\u202f\u2009"
_THOUSANDS = {".": "," + _SPACERS, ",": "." + _SPACERS}


def _grammar(decimal: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_THOUSANDS[decimal]}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+−]?\d+)?"
    return re.compile(rf"\s*[-+−]?(?:{digits}|inf|infinity)\s*", re.IGNORECASE)


_GRAMMARS = {mark: _grammar(mark) for mark in _THOUSANDS}
_TO_PYTHON = {
    mark: str.maketrans(mark + "−", ".-", thousands) for mark, thousands in _THOUSANDS.items()
}
_DECORATION = re.compile(r"^[-+−(]*[$€£¥<>]|[%$€£¥]\)?$|^\(.*\)$")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_GRAMMARS["."].fullmatch(cell) or _GRAMMARS[","].fullmatch(cell))


def is_quantity(cell: str) -> bool:
    """Whether the cell is a number, perhaps dressed as in 12%, $5 or (3.1). It is no label."""
    dressed = _DECORATION.search(cell.strip())
    return is_number(re.sub(r"[%$€£¥<>()]", "", cell) if dressed else cell)


def is_text(cell: str) -> bool:
    return not (is_quantity(cell) or is_missing(cell))


def to_number(cell: str, decimal: str) -> float:
    """The cell's value: NaN if it is missing, and a ValueError if it is not a number."""
    if _GRAMMARS[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[decimal]))
    if is_missing(cell):
        return float("nan")
    raise ValueError(cell)


def decimal_mark(rows: Iterable[tuple[int, list[str]]], point_is_safe: bool) -> str:
    """The mark that the first unambiguous cell uses. Cells such as 1,234 alone settle nothing."""
    doubt = None
    for line, cells in rows:
        joined = "".join(cells)
        if "," not in joined and "." not in joined:
            continue
        for cell in cells:
            marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            if marks and ("," in cell or ("." in cell and not point_is_safe)):
                doubt = doubt or f"line {line}: {cell.strip()!r}"
    if doubt:
        raise ValueError(
            f"{doubt} may have a decimal mark or a thousands separator, and no other cell tells "
            "which; pass --decimal . or --decimal ,"
        )
    return "."
