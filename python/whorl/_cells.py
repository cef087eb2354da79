"""Clear tables for queries: from files and frames to the native half's cells, and back."""

import datetime
import decimal
import numbers
import os
from collections.abc import Mapping, Sized
from typing import Any

from . import _containers, _native, _rows
from ._errors import Error, Misuse, described, path_text
from ._tabular import optional

# A letter for the kind, and the text. NULL is None.
Spelled = tuple[str, str] | None


def spelled(value: Any) -> Spelled:
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, bool) or kind == "b":
        return "b", "true" if value else "false"
    if isinstance(value, str):
        return "t", value
    if isinstance(value, numbers.Integral) and kind != "m":
        return "n", str(decimal.Decimal(int(value)))
    if isinstance(value, decimal.Decimal):
        return None if value.is_nan() else ("n", str(value))
    # `str` gives a narrow float's own shortest digits: 0.1, and not 0.10000000149.
    if isinstance(value, float) or kind == "f":
        return "f", str(value)
    if isinstance(value, datetime.date) or kind == "M":
        return None if str(value) == "NaT" else ("d", str(value))
    raise Error(f"{described(value)} cannot be in a table: give a number, a date, a boolean, a text or None")


def value_of(cell: Spelled) -> Any:
    match cell:
        case "b", text:
            return text == "true"
        case "n", text:
            return decimal.Decimal(text) if "." in text else int(text)
        case "f", text:
            return float(text)
        case "d", text:
            return datetime.date.fromisoformat(text)
        case _, text:
            return text
    return None


def is_csv(data: Any) -> bool:
    return _rows.is_path(data) and not os.fspath(data).lower().endswith(".parquet")


def clear_table(
    data: Any, mark: str | None, separator: str | None, wanted: list[str] | None = None
) -> _native.query.Data:
    """Of columns in memory, only those that are `wanted` are converted."""
    comma = _rows.has_decimal_comma(mark, separator)
    if is_csv(data):
        return _native.query.Data.csv(path_text(data), comma, separator)
    columns = _columns(data)
    if wanted is not None:
        places = _containers.places_of([name for name, _ in columns], wanted, "the data")
        # Even where no column is wanted, as in COUNT(*), the rows must be counted.
        blank = [(name, [None] * len(column)) for name, column in columns[:1] if isinstance(column, Sized)]
        columns = [columns[place] for place in sorted(set(places))] or blank
    aligned = _containers.aligned(dict(columns), strict=True)
    if len(aligned) < len(columns):
        raise Error("the data has two columns of one name: drop or rename one")
    return _native.query.Data([(name, _cells(name, column)) for name, column in aligned.items()])


def header(data: Any) -> _native.query.Data:
    """The names of columns in memory, without the work of converting their cells."""
    return _native.query.Data([(name, []) for name, _ in _columns(data)])


def _columns(data: Any) -> list[tuple[str, Any]]:
    if _rows.is_path(data):
        parquet = optional("pyarrow.parquet", "pyarrow")
        try:
            data = parquet.read_table(path_text(data))
        except (OSError, ValueError) as failure:
            raise Error(f"cannot read {path_text(data)} as Parquet: {failure}", "File") from None
    columns = list(data.items()) if isinstance(data, Mapping) else _containers.columns_of(data)
    if columns is None:
        forms = "a CSV or Parquet file's path, a frame, an Arrow table or a dict of columns"
        raise Misuse(f"a table's data must be {forms}, not {described(data)}")
    return [(str(name), column) for name, column in columns]


def _cells(name: str, column: Any) -> list[Spelled]:
    if not _containers.is_container(column) or isinstance(column, Mapping | set | frozenset):
        raise Misuse(f"the column {name!r} must be a list or an array, not {described(column)}")
    if hasattr(column, "to_pylist"):
        column = column.to_numpy() if str(column.type) == "float" else column.to_pylist()
    elif hasattr(column, "iloc"):
        column = column.array
    cells = []
    for row, value in enumerate(column):
        try:
            cells.append(spelled(value))
        except Error as failure:
            raise Error(f"the row at index {row}, column {name!r}: {failure}") from None
    return cells
