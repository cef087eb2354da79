"""Rows of features as a matrix of floats, in which a missing value is NaN."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _containers
from .._errors import Error, Misuse, described


def matrix(data: Any, names: Sequence[str], is_named: bool, what: str) -> Any:
    """One column for each of `names`. If the model `is_named`, whatever has names is matched by them."""
    if hasattr(data, "toarray"):
        data = data.toarray()
    if not _containers.is_container(data):
        raise Misuse(f"{what} must be an array, a frame or a list of rows, not {described(data)}")
    columns = _labelled_columns(data)
    if columns is None and isinstance(data, list | tuple) and any(map(_containers.names_of, data)):
        return np.concatenate([matrix(row, names, is_named, what) for row in data])
    if columns is None:
        return _unlabelled(data, names, what)

    labels = [label for label, _ in columns]
    places: Sequence[int] = range(len(columns))
    # A frame that was made from a bare array has its columns numbered.
    if is_named and labels != list(places):
        places = _containers.places_of(labels, names, what)
        if surplus := [label for place, label in enumerate(labels) if place not in places]:
            raise Error(f"{what} has the column {surplus[0]!r}, which is no feature of the model: drop it")
    _check_count(len(places), names, what)
    by_name = {f"the column {labels[place]!r} of {what}": columns[place][1] for place in places}
    by_name = _containers.aligned(by_name, strict=True)
    values = [_floats(column, name).reshape(-1) for name, column in by_name.items()]
    if len(Counter(map(len, values))) > 1:
        raise Error(f"the columns of {what} differ in length")
    return np.stack(values, axis=1)


def _labelled_columns(data: Any) -> list[tuple[Any, Any]] | None:
    """The columns of a frame or a dict, or the values of one row with names."""
    columns = _containers.columns_of(data)
    if columns is None and _containers.names_of(data) is not None:
        return list(_containers.mapping(data, "the row").items())
    return columns


def _unlabelled(data: Any, names: Sequence[str], what: str) -> Any:
    rows = _floats(data, what)
    if rows.ndim == 1:
        rows = rows.reshape(1, -1) if len(rows) else rows.reshape(0, len(names))
    if rows.ndim != 2:
        raise Error(f"{what} must have rows and columns, and it has {rows.ndim} dimensions")
    _check_count(rows.shape[1], names, what)
    return rows


def _check_count(count: int, names: Sequence[str], what: str) -> None:
    if count != len(names):
        raise Error(f"{what} has {count} features, and the model takes {len(names)}")


def _floats(values: Any, what: str) -> Any:
    if str(getattr(values, "dtype", "")) == "category":
        raise Error(f"{what} holds categories: encode them as numbers before you fit the model")
    array = np.ma.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    refusal = Error(f"{what} must hold numbers, the same count in each row")
    if array.dtype.kind not in "biufO":
        raise refusal
    if array.dtype.kind == "O":
        # pandas has a missing value of its own, which is no float.
        items = [None if type(item).__name__ == "NAType" else item for item in array.ravel().tolist()]
        if any(isinstance(item, str | bytes | list | tuple) for item in items):
            raise refusal
        try:
            return np.array(items, dtype=float).reshape(array.shape)
        except (TypeError, ValueError):
            raise refusal from None
    return np.asarray(array.astype(float).filled(np.nan))
