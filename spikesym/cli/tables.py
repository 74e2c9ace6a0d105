"""The one place that reads users' files: delimited text and .npy arrays."""

import argparse
import csv
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spikesym._support import check_memory
from spikesym.cli.delimited import DelimitedFile, brief

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".npz", ".pkl", ".gz", ".zip")


@dataclass(frozen=True)
class Table:
    """Finite numbers, their labels if the file has any, and how the file was understood."""

    values: np.ndarray
    columns: list[str] | None = None
    rows: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        """One line that lets the user catch a misreading."""
        size = "Read {:,} rows and {:,} columns".format(*self.values.shape)
        return "; ".join([size, *self.notes]) + "."

    def transposed(self) -> "Table":
        return Table(self.values.T, self.rows, self.columns, [*self.notes, "then transposed"])


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that settle an ambiguous file. `table_options` collects them."""
    group = parser.add_argument_group("reading the file (needed only if it is ambiguous)")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the table's first row names the columns",
    )
    group.add_argument(
        "--labels",
        action="append",
        metavar="COLUMN",
        help="a column that is not data, by name or by number from 1 (repeatable); or 'none'",
    )
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    group.add_argument("--encoding", default="utf-8-sig", help="the text encoding (default: UTF-8)")


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("header", "labels", "decimal", "encoding")}


def read_matrix(path: str | Path, **options: Any) -> Table:
    """A square matrix, with or without a header row and a label column."""
    table = read_table(path, square=True, **options)
    height, width = table.values.shape
    if height != width:
        raise ValueError(f"{path}: a covariance matrix must be square. {table.describe()}")
    rows, columns = table.rows, table.columns
    if rows and columns and rows != columns and sorted(rows) == sorted(set(columns)):
        order = [rows.index(name) for name in columns]
        notes = [*table.notes, "rows put in the columns' order"]
        return Table(table.values[order], columns, columns, notes)
    return replace(table, columns=columns or rows)


def read_table(
    path: str | Path,
    *,
    header: bool | None = None,
    labels: Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    square: bool = False,
) -> Table:
    """The numbers in a file. What is left as None is inferred, or else refused as ambiguous.

    With `square`, the shape tells whether numbers in the first row or column are labels.
    """
    path = Path(path)
    try:
        if path.suffix.lower() == ".npy":
            table = _read_array(path)
        elif path.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(f"{path.suffix} files are not read; save the table as CSV or .npy")
        else:
            file = DelimitedFile(path, encoding, header, labels, decimal)
            file.settle_numeric_labels(square)
            table = Table(file.values, file.column_names(), file.row_names(), file.notes())
        _check_cells(table)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    return table


def _read_array(path: Path) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"it is not an array of numbers saved by numpy.save ({error})") from None
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise ValueError(
            f"it must hold a two-dimensional array of real numbers, not one of shape "
            f"{array.shape} and type {array.dtype}"
        )
    check_memory(array.size, "this array", "save fewer rows or columns")
    return Table(np.array(array, dtype=float))


def _check_cells(table: Table) -> None:
    if not table.values.size:
        raise ValueError(f"it holds no data. {table.describe()}")
    bad = ~np.isfinite(table.values)
    if bad.any():
        row, columns = np.argmax(bad.any(axis=1)), np.flatnonzero(bad.any(axis=0))
        names = [repr(table.columns[j]) if table.columns else str(j + 1) for j in columns]
        raise ValueError(
            f"{bad.sum():,} of its cells are missing or infinite, in column {brief(names)}, the "
            f"first in data row {row + 1}; fill them in, or remove those rows or columns"
        )
