"""The one way from Python's containers to values, for every call of every scheme.

A container's *labels* are a dict's keys, a named tuple's fields, a database row's column names or a pandas
index. Labels that are not all integers are *names*. Whatever has labels is matched by them, and whatever is
not understood is refused. NumPy, pandas and Arrow are known by their attributes, so none is imported.
"""

import dataclasses
import functools
import itertools
import numbers
import types
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence, Set
from typing import Any

from . import _native
from ._errors import Error, Misuse, described, warn

MAX_ITEMS = 1 << 20
MISSING = "is missing; fill it in (with 0, if that is meant) or leave it out"

# An array is converted to Python's numbers in slices, so that a long one is never held twice.
_SLICE_ITEMS = 1024
_LABELS_SHOWN = 20


class Labelled(list[Any]):
    """A list made from a row or a Series. It keeps the labels, so that a later call can match by them."""

    def __init__(self, items: Iterable[Any], labels: Sequence[Any]) -> None:
        super().__init__(items)
        self.labels: Sequence[Any] = labels

    def sort(self, **keywords: Any) -> None:
        self.labels = ()
        super().sort(**keywords)

    def reverse(self) -> None:
        self.labels = self.labels[::-1]
        super().reverse()


def scalar(value: Any, what: str = "the value") -> Any:
    """NumPy's scalars as Python's own numbers, and anything else as it is. A missing value is refused."""
    if type(value) in (int, float, bool):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        raise Error(f"{what} {MISSING}")
    if getattr(value, "shape", None) != () or not hasattr(value, "item") or _record_fields(value):
        return value
    if getattr(value, "mask", False):
        raise Error(f"{what} {MISSING}")
    _refuse_dates(value, what)
    return value.item()


def is_container(value: Any) -> bool:
    """Whether it holds values, and is not itself a number, a text or a ciphertext."""
    if isinstance(value, str):
        return False
    if getattr(value, "shape", None) == ():
        return bool(_record_fields(value))
    # A ciphertext or a type may define `__iter__` only to refuse it.
    if type(value).__module__.startswith("whorl.") and not isinstance(value, Mapping | Labelled):
        return hasattr(value, "ndim")
    return isinstance(value, Iterable) or _is_frame(value)


def labels_of(value: Any) -> Sequence[Any] | None:
    """The label of each item, or of each of a frame's rows; None if there are only positions."""
    if isinstance(value, Labelled):
        return value.labels if len(value.labels) == len(value) else None
    if isinstance(value, Mapping):
        return list(value)
    if isinstance(value, Sequence):
        if hasattr(value, "_fields"):
            return list(value._fields)
        return list(value.keys()) if hasattr(value, "keys") else None
    if hasattr(value, "iloc"):
        return list(value.index)
    return _record_fields(value) if getattr(value, "shape", None) == () else None


def has_labels(value: Any) -> bool:
    return labels_of(value) is not None


def names_of(value: Any) -> Sequence[Any] | None:
    """The labels, unless they only number the items."""
    labels = labels_of(value)
    if labels is None or (_are_integers(labels) and not isinstance(value, Mapping)):
        return None
    return labels


def columns_of(value: Any) -> list[tuple[Any, Any]] | None:
    """The label and the values of each column of a frame or a structured array; otherwise None."""
    if _is_frame(value):
        if hasattr(value, "iloc"):
            return list(value.items())
        if hasattr(value, "column_names"):
            return list(zip(value.column_names, value.columns, strict=True))
        return [(label, value[label]) for label in value.columns]
    if getattr(value, "ndim", 0) == 1 and _record_fields(value):
        return [(name, value[name]) for name in value.dtype.names]
    return None


def stream(value: Any, what: str, *, any_order: bool = False) -> Iterator[Any]:
    """The items in their order, one by one: a frame gives its rows. A set needs `any_order`."""
    if isinstance(value, list | tuple | range):
        return iter(value)
    if isinstance(value, Mapping) or not is_container(value):
        raise Misuse(f"{what} must be a list or an array, not {described(value)}")
    if isinstance(value, Set) and not isinstance(value, KeysView) and not any_order:
        raise Misuse(f"{what} must be in an order, and a set has none: give a list, as from sorted(...)")
    columns = columns_of(value)
    if columns is not None:
        labels = [label for label, _ in columns]
        streams = [stream(column, what) for _, column in columns]
        return (Labelled(row, labels) for row in zip(*streams, strict=True))
    if _record_fields(value) and value.shape == ():
        return (value[name] for name in value.dtype.names)
    if getattr(value, "description", None) and hasattr(value, "fetchone"):
        labels = [column[0] for column in value.description]
        return (row if has_labels(row) else Labelled(row, labels) for row in iter(value.fetchone, None))
    return _array_items(value, what)


def items(
    value: Any, what: str, *, limit: int = MAX_ITEMS, any_order: bool = False, flat: bool = False
) -> list[Any]:
    """The items in their order. Where they must be numbers, say `flat`: a one-row frame is then its row."""
    if flat:
        value = only_row(value)
    listed = list(itertools.islice(stream(value, what, any_order=any_order), limit + 1))
    if len(listed) > limit:
        raise Error(f"{what} has more than {limit} values, which is the limit", "Limit")
    return listed


def only_row(value: Any) -> Any:
    """The row of a frame that has just one, such as `frame.iloc[[i]]`; anything else as it is."""
    if columns_of(value) is not None and len(value) == 1:
        return next(stream(value, "the row"))
    return value


def mapping(value: Any, what: str) -> dict[Any, Any]:
    """Each item under its label."""
    if isinstance(value, Mapping):
        return dict(value)
    labels = labels_of(value)
    if labels is None:
        raise Misuse(f"{what} must be a dict, or a Series or row with labels, not {described(value)}")
    mapped = dict(zip(labels, items(value, what), strict=True))
    if len(mapped) != len(labels):
        raise Error(f"{what} has the same label twice: drop or combine the repeats")
    return mapped


def by_index(value: Any, what: str, *, limit: int = MAX_ITEMS) -> list[Any]:
    """The list whose entry `i` is `value[i]`. The index of a Series or a dict must count from 0."""
    if not has_labels(value) or (isinstance(value, Sequence) and not isinstance(value, Labelled)):
        return items(value, what, limit=limit)
    entries = mapping(value, what)
    if entries.keys() != set(range(len(entries))):
        cure = "to take the values in their order, give a list"
        raise Error(f"{what} is looked up by its index, which must hold 0 to {len(entries) - 1}: {cure}")
    return items([entries[index] for index in range(len(entries))], what, limit=limit)


def fields(value: Any, names: Sequence[str], what: str) -> list[Any]:
    """One value for each name: by name from whatever has names, and otherwise in order."""
    value = _attributes(only_row(value))
    labels = names_of(value)
    values = list(value.values()) if isinstance(value, Mapping) else items(value, what)
    if labels is not None:
        # `itertuples` puts the index first, so its positions are never the columns'.
        has_order = not isinstance(value, Mapping) and list(labels[:1]) != ["Index"]
        if not has_order or len(values) != len(names) or names_any(labels, names):
            return [values[place] for place in places_of(labels, names, what)]
        warn_of_order(labels, names)
    if len(values) != len(names):
        raise Error(f"{what} has {len(values)} values, and {len(names)} are needed ({_listed(names)})")
    return values


def is_record(value: Any) -> bool:
    """Whether `fields` can take it."""
    return is_container(_attributes(value))


def places_of(labels: Sequence[Any], names: Sequence[str], what: str) -> list[int]:
    """The place of each name among the labels, by the rule of a CSV header."""
    places = []
    for name, found in zip(names, _matches(tuple(names), tuple(map(str, labels))), strict=True):
        if len(found) != 1:
            count = len(found) or "no"
            there = _listed(labels)
            raise Error(
                f"in {what}, {count} columns are named {name!r}, and one is needed; there are {there}"
            )
        places.append(found[0])
    return places


def names_any(labels: Sequence[Any], names: Sequence[str]) -> bool:
    """Whether any of the labels spells one of the names."""
    return any(_matches(tuple(names), tuple(map(str, labels))))


def warn_of_order(labels: Sequence[Any], names: Sequence[str]) -> None:
    warn(
        f"the values named {_listed(labels)} go in their order to {_listed(names)}, as no name matches: "
        "rename them, or give a plain tuple"
    )


def aligned(values: Mapping[str, Any], *, strict: bool) -> dict[str, Any]:
    """The same containers, with each Series or frame in the order of the first one's index.

    Two of one length with other labels are refused. If they share no label and this is not `strict`, they
    may be unrelated, and stay in their order with a warning.
    """
    result = dict(values)
    indexed = {name: value for name, value in values.items() if _has_index(value)}
    leaders: dict[int, str] = {}
    for name, value in indexed.items():
        leader = leaders.setdefault(len(value), name)
        if leader == name or _have_one_index(value, indexed[leader]):
            continue
        wanted, labels = labels_of(indexed[leader]) or (), labels_of(value) or ()
        places = {label: place for place, label in enumerate(labels)}
        cure = "align them, or use .to_numpy() to pair them by position"
        if len(places) == len(wanted) and places.keys() == set(wanted):
            listed = list(stream(value, name))
            result[name] = Labelled([listed[places[label]] for label in wanted], wanted)
        elif strict or not places.keys().isdisjoint(wanted):
            raise Error(f"{leader} and {name} have different indexes: {cure}")
        else:
            warn(f"{leader} and {name} have different indexes, and are paired by position: {cure}")
    return result


def _has_index(value: Any) -> bool:
    return has_labels(value) if isinstance(value, Labelled) else hasattr(value, "iloc")


def _have_one_index(left: Any, right: Any) -> bool:
    if hasattr(left, "iloc") and hasattr(right, "iloc"):
        return bool(left.index.equals(right.index))
    return list(labels_of(left) or ()) == list(labels_of(right) or ())


@functools.lru_cache(maxsize=64)
def _matches(names: tuple[str, ...], labels: tuple[str, ...]) -> list[list[int]]:
    """Cached, as the rows of a table nearly always have the same labels."""
    return _native.match_names(names, labels)


def _is_frame(value: Any) -> bool:
    # A row or a Series may have a value that is called "columns".
    if isinstance(value, Sequence | Mapping) or getattr(value, "ndim", 2) != 2:
        return False
    return hasattr(value, "columns") and hasattr(value, "__getitem__")


def _record_fields(value: Any) -> Sequence[str] | None:
    """The fields of a structured array or of one of its records."""
    names: Sequence[str] | None = getattr(getattr(value, "dtype", None), "names", None)
    return names


def _attributes(value: Any) -> Any:
    """A dataclass or a namespace as a dict."""
    if isinstance(value, types.SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value


def _are_integers(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, numbers.Integral) for label in labels)


def _array_items(array: Any, what: str) -> Iterator[Any]:
    _refuse_dates(array, what)
    if type(array).__name__ == "matrix":
        # Its rows are matrices again, without end.
        array = array.A
    convert = next((name for name in ("to_pylist", "tolist") if hasattr(array, name)), None)
    # `tolist` would turn masked values into None, and drop the names of nested records.
    if convert is None or hasattr(getattr(array, "mask", None), "shape") or _record_fields(array):
        each: Iterator[Any] = iter(array)
        return each
    by_position = getattr(array, "iloc", array)
    slices = (by_position[start : start + _SLICE_ITEMS] for start in range(0, len(array), _SLICE_ITEMS))
    return itertools.chain.from_iterable(getattr(part, convert)() for part in slices)


def _refuse_dates(value: Any, what: str) -> None:
    """NumPy would give them as a count of whatever unit they happen to be stored in."""
    if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
        raise Misuse(f"{what} holds dates or durations: convert them to numbers, such as days")


def _listed(labels: Sequence[Any]) -> str:
    more = f" and {len(labels) - _LABELS_SHOWN} more" if len(labels) > _LABELS_SHOWN else ""
    return ", ".join(map(repr, labels[:_LABELS_SHOWN])) + more
