"""Tables, lists and dicts at an encrypted index or key."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

from . import _containers
from ._array import Array
from ._errors import Error, checked, instance, whole
from ._expression import Encrypted, apply_several, operation
from ._structure import filled, leaves
from ._types import Type

_NOT_GIVEN: Any = object()
_SCALARS = (int, float, str, Encrypted)


@checked
def lookup(table: Any, index: Any, type: Type | None = None, *, default: Any = _NOT_GIVEN) -> Any:
    """The entry of a table at an encrypted index or key. An entry may be a tuple, list or dict of values.

    A list holds clear or encrypted entries, and must cover all that the index can be. A dict is clear, and
    gives `default`, or else 0, for a key that it lacks. A set gives whether the key is in it.

    Clear entries are exact integers unless they are given a `type`, which floats need.
    """
    type = None if type is None else instance(type, Type, "the type")
    if isinstance(table, Array) and type is None and default is _NOT_GIVEN:
        return table[index]
    if isinstance(table, Set):
        if type is not None or default is not _NOT_GIVEN:
            raise Error("a set gives 0 or 1, and takes no type or default: for values, give a dict")
        return _is_in(_containers.items(table, "the set", any_order=True), index)
    if isinstance(table, Mapping) or (default is not _NOT_GIVEN and _containers.has_labels(table)):
        return _by_key(_containers.mapping(table, "the table"), index, type, default)
    entries = _containers.by_index(table, "the table")
    if default is not _NOT_GIVEN:
        return _by_key(dict(enumerate(entries)), index, type, default)
    if not entries:
        raise Error("the table is empty: it must cover all that the index can be")
    if not isinstance(index, Encrypted):
        return entries[whole(index, "the index", 0, len(entries) - 1)]
    columns = _columns(entries, entries[0])
    cells = [cell for column in columns for cell in column]
    return filled(entries[0], apply_several(operation("lookup", type, len(columns)), [index, *cells]))


@checked
def updated(values: Any, index: Any, value: Any) -> list[Any]:
    """A copy of a list, with `value` at an encrypted index. The list must cover all that the index can be."""
    entries = _containers.by_index(values, "the list")
    if not entries:
        raise Error("the list is empty: it must cover all that the index can be")
    if not isinstance(index, Encrypted):
        entries[whole(index, "the index", 0, len(entries) - 1)] = value
        return entries
    columns = []
    for new, *column in _columns([value, *entries], entries[0]):
        columns.append(apply_several(operation("update"), [index, new, *column]))
    return [filled(entries[0], list(record)) for record in zip(*columns, strict=True)]


def _is_in(keys: list[Any], key: Any) -> Any:
    if not isinstance(key, Encrypted):
        return int(_containers.scalar(key, "the key") in keys)
    return apply_several(operation("is_in"), [key, *keys])[0]


def _by_key(table: dict[Any, Any], key: Any, type: Type | None, default: Any) -> Any:
    records = list(table.values())
    model = records[0] if records else 0 if default is _NOT_GIVEN else default
    if default is _NOT_GIVEN:
        default = filled(model, ["" if isinstance(field, str) else 0 for _, field in leaves(model)])
    elif not _containers.is_container(default):
        default = filled(model, [default] * len(leaves(model)))
    if not isinstance(key, Encrypted):
        return table.get(_containers.scalar(key, "the key"), default)
    columns = _columns([default, *records], model)
    operands = [key, *(column[0] for column in columns), *table]
    for column in columns:
        operands += column[1:]
    return filled(model, apply_several(operation("lookup_key", type, len(columns)), operands))


def _columns(records: Sequence[Any], model: Any) -> list[list[Any]]:
    """One list for each field of records that all have the model's shape. Named fields go by name."""
    if not _containers.is_container(model) and not isinstance(model, list):
        return [list(records)]
    if type(model) in (tuple, list) and all(isinstance(field, _SCALARS) for field in model):
        if model and all(type(record) is type(model) and len(record) == len(model) for record in records):
            return [list(column) for column in zip(*records, strict=True)]
    rows = [matching_leaves(model, record, "the entries of a table") for record in records]
    if not rows[0]:
        raise Error("the entries of a table must hold at least one value")
    return [list(column) for column in zip(*rows, strict=True)]


def matching_leaves(model: Any, value: Any, what: str) -> list[Any]:
    """The leaves of `value` in the order of the model's. Where both have names, they are matched by them."""
    is_structure = [_containers.is_container(each) or isinstance(each, list) for each in (model, value)]
    if not any(is_structure):
        return [value]
    if not all(is_structure):
        raise Error(f"{what} must have the same shape", "Circuit")
    names = _containers.names_of(model)
    parts = list(model.values()) if isinstance(model, Mapping) else _containers.items(model, what)
    if isinstance(model, Mapping) and isinstance(value, Mapping) and model.keys() == value.keys():
        others = [value[key] for key in model]
    elif names is not None and len(names) == len(value):
        others = _containers.fields(value, list(map(str, names)), what)
    else:
        others = [] if isinstance(value, Mapping) else _containers.items(value, what)
    if len(others) != len(parts):
        raise Error(f"{what} must have the same shape", "Circuit")
    return [leaf for pair in zip(parts, others, strict=True) for leaf in matching_leaves(*pair, what)]
