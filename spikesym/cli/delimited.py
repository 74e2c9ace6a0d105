"""A delimited text file, split into numbers and labels."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from spikesym._support import check_memory
from spikesym.cli.layout import Row, find_layout, is_numeric_label, starts_with_header
from spikesym.cli.numerals import decimal_mark, is_number, is_text, to_number

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_HEAD_ROWS = 60
_SUMMARY_ROW = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


class DelimitedFile:
    """Reading sets text aside; `settle_numeric_labels` then finds labels among the numbers."""

    def __init__(
        self,
        path: Path,
        encoding: str,
        header: bool | None,
        labels: Sequence[str] | None,
        decimal: str | None,
    ) -> None:
        self.lines = _read_lines(path, encoding)
        self.separator = max(_SEPARATORS, key=self._numeric_share)
        head = list(islice(self._rows(), _HEAD_ROWS))
        self.header, first_line, self.width, text_columns = find_layout(head)
        self.wants_header, self.keeps_numbers = header, "none" in (labels or ())
        if header is False and self.header:
            first_line, self.header = self.header.line, None
        elif header and not self.header:
            self.header = next(self._rows(first_line))
            first_line += 1
        self.skipped = [row.line for row in head if row.line < first_line]
        named = [self._find_column(label) for label in labels or () if label != "none"]
        self.label_columns = list(dict.fromkeys(named + text_columns))
        blank = {j for j in range(self.width) if not any(_cell(row, j) for row in head)}
        self.columns = sorted(set(range(self.width)) - blank - set(self.label_columns))
        self.unused = sorted(blank - set(self.label_columns))
        self.decimal = decimal or decimal_mark(
            ((row.line, self._data_cells(row)) for row in self._rows(first_line)),
            point_is_safe=self.separator in ", ",
        )
        self._read_body(first_line)

    def _rows(self, first_line: int = 1) -> Iterator[Row]:
        return (row for row in _split(self.lines, self.separator) if row.line >= first_line)

    def _numeric_share(self, separator: str) -> float:
        """How much of the first lines' text is numbers, when they are split at this separator."""
        starts = islice((line[:500] for line in self.lines if line.strip()), _HEAD_ROWS)
        rows = (row.cells for start in starts for row in _split([start], separator))
        return sum(
            sum(map(len, filter(is_number, cells))) / sum(map(len, cells))
            for cells in rows
            if len(cells) > 1
        )

    def _name(self, column: int) -> str:
        return _cell(self.header, column) if self.header else ""

    def _mention(self, column: int) -> str:
        return repr(self._name(column)) if self._name(column) else str(column + 1)

    def _find_column(self, label: str) -> int:
        for spell in (self._name, lambda j: str(j + 1)):
            for j in range(self.width):
                if spell(j) == label:
                    return j
        raise ValueError(f"--labels {label}: no column has that name or number")

    def _data_cells(self, row: Row) -> list[str]:
        cells = row.cells + [""] * (self.width - len(row.cells))
        return cells if len(self.columns) == len(cells) else [cells[j] for j in self.columns]

    def _read_body(self, first_line: int) -> None:
        numbers: list[np.ndarray] = []
        self.body: list[Row] = []  # each row's line, and its first label
        footer: list[Row] = []
        for row in self._rows(first_line):
            if "\n" in row.cells[0] and row.cells[0].count(self.separator) >= self.width:
                raise ValueError(
                    f'the quote that opens "{row.cells[0]:.20}… is not closed on its line, and '
                    f"takes in the rows up to line {row.line}; close it or remove it"
                )
            if self._is_footer(row):
                footer.append(row)
                continue
            if footer:
                raise ValueError(
                    f"line {footer[0].line} ({footer[0].cells[0]!r:.40}) interrupts the data; "
                    "keep one table in the file, with no notes or totals inside it"
                )
            numbers.append(self._numbers(row))
            self.body.append(Row(row.line, [_cell(row, j) for j in self.label_columns[:1]]))
        self.skipped += [row.line for row in footer]
        self.values = np.array(numbers).reshape(len(numbers), len(self.columns))

    def _is_footer(self, row: Row) -> bool:
        """A note, or a row of totals (unless a column has that name too, as in a matrix)."""
        first = _cell(row, 0)
        if _SUMMARY_ROW.fullmatch(first):
            return not (self.header and first in self.header.cells)
        is_label = 0 in self.label_columns and len(row.cells) == self.width and " " not in first
        return not is_label and not any(row.cells[1:]) and is_text(first)

    def _numbers(self, row: Row) -> np.ndarray:
        spare = row.cells[self.width :] + [_cell(row, j) for j in self.unused]
        if any(map(str.strip, spare)) or len(row.cells) <= max(self.columns, default=0):
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells, separated by "
                f"{_SEPARATORS[self.separator]}, which do not fit the other rows' {self.width}"
            )
        cells = self._data_cells(row)
        joined, has_point = "".join(cells), self.decimal == "."
        if "_" not in joined and (has_point or "." not in joined):  # Python would read 1_2 as 12
            try:
                return np.array(cells if has_point else [c.replace(",", ".") for c in cells], float)
            except ValueError:
                pass
        numbers = np.empty(len(cells))
        for i, (column, cell) in enumerate(zip(self.columns, cells, strict=False)):
            try:
                numbers[i] = to_number(cell, self.decimal)
            except ValueError:
                raise ValueError(
                    f"line {row.line}, column {self._mention(column)}: {cell!r:.40} is not a plain "
                    f"number with the decimal mark {self.decimal!r}; correct it, or pass "
                    f"--labels {column + 1} if the column is not data"
                ) from None
        return numbers

    def settle_numeric_labels(self, square: bool) -> None:
        """Move a header of numbers, and columns such as an index, out of the values."""
        if not self.values.size:
            return
        if self.header is None and self.wants_header is None:
            top = next(self._rows(self.body[0].line))
            if starts_with_header(self.values, top, square):
                self.header, self.body, self.values = top, self.body[1:], self.values[1:]
        if self.keeps_numbers or self.values.shape[1] < 2 or not self.values.size:
            return
        if square:
            found = [0] if self.values.shape[1] == len(self.values) + 1 else []
        else:
            margin = min(self.columns[:1] + self.label_columns)  # a sheet may start at column B
            names = [self._name(j) if self.header else None for j in self.columns]
            found = [
                i
                for i, j in enumerate(self.columns)
                if is_numeric_label(self.values, i, names[i], j - margin)
            ]
        if found and not self.label_columns:
            labels = (f"{value:.15g}" for value in self.values[:, found[0]])
            self.body = [Row(r.line, [label]) for r, label in zip(self.body, labels, strict=True)]
        if found:
            self.label_columns += [self.columns[i] for i in found]
            self.columns = np.delete(self.columns, found).tolist()
            self.values = np.delete(self.values, found, axis=1)

    def column_names(self) -> list[str] | None:
        return [self._name(j) for j in self.columns] if self.header else None

    def row_names(self) -> list[str] | None:
        return [row.cells[0] for row in self.body] if self.label_columns else None

    def notes(self) -> list[str]:
        """How the file was understood."""
        labels = brief([self._mention(j) for j in self.label_columns])
        skipped = [
            str(line) for line in self.skipped if not self.header or line != self.header.line
        ]
        notes = [
            f"names from line {self.header.line}" if self.header else "no header",
            f"labels from column {labels}" if labels else "no label column",
        ]
        if self.decimal == ",":
            notes.append("decimal commas")
        if empty := [str(j + 1) for j in self.unused if j < self.width - 1]:
            notes.append(f"skipped empty column {brief(empty)}")
        if skipped:
            notes.append(f"skipped line {brief(skipped)}")
        return notes


def brief(items: list[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")


def _cell(row: Row, column: int) -> str:
    return row.cells[column].strip() if column < len(row.cells) else ""


def _read_lines(path: Path, encoding: str) -> list[str]:
    check_memory(path.stat().st_size / 2, "reading this file", "save it as .npy")
    try:
        with path.open(encoding=encoding) as file:
            return file.readlines()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"it cannot be read as text ({error}); save it as UTF-8, or name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16"
        ) from None


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither blank nor comments."""
    kept = ("" if line.startswith("# ") else line for line in lines)
    reader = csv.reader(
        map(str.strip, kept) if separator == " " else kept,
        delimiter=separator,
        skipinitialspace=True,
    )
    return (Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
