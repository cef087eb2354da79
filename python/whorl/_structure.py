"""Nested containers of values, and the port names of their leaves."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _containers
from ._errors import Error

_MAX_DEPTH = 32


class Shaped:
    """An encrypted array or its type, as the code that needs no NumPy sees them."""

    shape: tuple[int, ...]

    def _leaves(self) -> Sequence[Any]:
        """The items, with the last index changing fastest."""
        raise NotImplementedError

    def _with_leaves(self, leaves: list[Any]) -> Any:
        """The array of this shape that suits such items: encrypted, clear, or types."""
        raise NotImplementedError


def is_sequence(value: object) -> bool:
    """Whether it has items in an order: a list, tuple, range, array, Series, frame or row."""
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0:
        return True
    if isinstance(value, Mapping):
        return False
    return _containers.has_labels(value) or _containers.columns_of(value) is not None


def mapped(function: Callable[[str, Any], Any], value: Any, name: str = "", depth: int = 0) -> Any:
    """The same structure with `function(name, leaf)` for each leaf.

    Frames, rows and NumPy's arrays become lists.
    """
    if depth > _MAX_DEPTH:
        raise Error(f"lists may be nested {_MAX_DEPTH} deep, and no more", "Limit")

    def field(key: object, item: Any) -> Any:
        return mapped(function, item, f"{name}.{key}" if depth else str(key), depth + 1)

    if isinstance(value, Shaped):
        suffixes = itertools.product(*([f"[{index}]" for index in range(length)] for length in value.shape))
        named = zip(suffixes, value._leaves(), strict=True)
        return value._with_leaves([function(name + "".join(suffix), leaf) for suffix, leaf in named])
    if isinstance(value, Mapping):
        return {key: field(key, item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        # A subclass may have a constructor of its own.
        return tuple.__new__(type(value), map(field, value._fields, value))
    if not is_sequence(value):
        return function(name, value)
    items = enumerate(_containers.stream(value, name or "the value"))
    results = [mapped(function, item, f"{name}[{index}]", depth + 1) for index, item in items]
    labels = _containers.labels_of(value)
    if labels is not None:
        return _containers.Labelled(results, labels)
    return tuple(results) if isinstance(value, tuple) else results


def leaves(value: Any, name: str = "") -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    mapped(lambda *leaf: found.append(leaf), value, name)
    return found


def filled(structure: Any, values: list[Any]) -> Any:
    """The structure with `values` for its leaves, in order."""
    remaining = iter(values)
    return mapped(lambda _name, _leaf: next(remaining), structure)
