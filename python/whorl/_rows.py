"""A table's clear rows, from a CSV file or any container, a batch at a time."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from . import _containers, _native
from ._errors import Error, Misuse, described, path_text
from ._types import Type

BATCH_ROWS = 256
_EXACT_FLOATS = 2**53

Ports = Sequence[tuple[str, Type]]
Batches = Callable[[], list[list[str]]]


def typed(ports: Iterable[tuple[str, "_native._Type"]]) -> list[tuple[str, Type]]:
    return [(name, Type(*type)) for name, type in ports]


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def has_decimal_comma(decimal: str | None, separator: str | None) -> bool | None:
    """Checks a CSV file's settings. None leaves the decimal mark to the file."""
    if decimal not in (None, ".", ",", "point", "comma"):
        raise Misuse('decimal must be "." or ","')
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1):
        raise Misuse('separator must be one character, such as ";"')
    return None if decimal is None else decimal in (",", "comma")


def batches(
    data: Any,
    columns: _native.table.Columns,
    decimal: str | None,
    settings: _native.Options,
    *,
    separator: str | None = None,
    paired: bool = False,
) -> Batches:
    """A function that gives the next rows, as the native half reads them, and at last an empty list.

    `paired` says that the columns will stand beside those of other owners.
    """
    comma = has_decimal_comma(decimal, separator)
    if is_path(data):
        try:
            csv = columns.read_csv(path_text(data), comma, separator, paired, settings)
        except Error as failure:
            if str(failure).endswith(_native.table.DECIMAL_MARK_NEEDED):
                raise Error(f'{failure}, with decimal="." or decimal=","', failure.kind) from None
            raise
        return lambda: csv.take(BATCH_ROWS)
    ports = typed(columns.ports())
    names = [name for name, _ in ports]
    rows = (_texts(index, row, ports) for index, row in enumerate(_rows(data, names)))
    return lambda: list(itertools.islice(rows, BATCH_ROWS))


def _texts(index: int, row: Sequence[Any], ports: Ports) -> list[str]:
    texts = []
    for (name, type), value in zip(ports, row, strict=True):
        try:
            texts.append(type._text(_number(value, type)))
        except Error as failure:
            raise Error(f"the row at index {index}, column {name!r}: {failure}") from None
    return texts


def _number(value: Any, type: Type) -> Any:
    value = _containers.scalar(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        raise Error(f"the value {_containers.MISSING}")
    # One missing value turns a whole column of integers into floats, which stay when it is dropped.
    if isinstance(value, float) and not type.fraction_bits and value.is_integer():
        if abs(value) >= _EXACT_FLOATS:
            raise Error(f"{value} is a float that may have lost digits; keep the column in integers")
        return int(value)
    return value


def _rows(data: Any, names: Sequence[str]) -> Iterator[Sequence[Any]]:
    if isinstance(data, Mapping):
        return _zipped(_named_columns(list(data.items()), names))
    columns = _containers.columns_of(data)
    # A frame made from a bare array has its columns numbered, and they go in order.
    if columns is not None and [label for label, _ in columns] != list(range(len(names))):
        return _zipped(_named_columns(columns, names))
    if isinstance(data, bytes) or not _containers.is_container(data):
        forms = "a CSV file's path, a frame, an array, a dict of columns or a list of rows"
        raise Misuse(f"a table's data must be {forms}, not {described(data)}")
    rows = _containers.stream(data, "a table's data")
    return (_row(row, names, f"the row at index {index}") for index, row in enumerate(rows))


def _named_columns(columns: list[tuple[Any, Any]], names: Sequence[str]) -> dict[str, Any]:
    places = _containers.places_of([label for label, _ in columns], names, "the data")
    return {f"column {name!r}": columns[place][1] for name, place in zip(names, places, strict=True)}


def _zipped(columns: dict[str, Any]) -> Iterator[Sequence[Any]]:
    first = next(iter(columns))
    for name, column in columns.items():
        if not _containers.is_container(column) or not isinstance(column, Sized):
            raise Misuse(f"{name} must be a list or an array, not {described(column)}")
        if len(column) != len(columns[first]):
            raise Error(f"{name} has {len(column)} rows, and {first} has {len(columns[first])}")
    aligned = _containers.aligned(columns, strict=True)
    return zip(*(_containers.stream(column, name) for name, column in aligned.items()), strict=True)


def _row(row: Any, names: Sequence[str], what: str) -> Sequence[Any]:
    # `iterrows` gives each row with its label before it.
    if type(row) is tuple and len(row) == 2 and hasattr(row[1], "iloc"):
        row = row[1]
    is_record = _containers.is_record(row) and not isinstance(row, bytes)
    return _containers.fields(row if is_record else [row], names, what)
