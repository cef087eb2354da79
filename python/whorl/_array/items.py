"""Operands as NumPy arrays of objects, and loops over those."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from .._containers import MISSING
from .._errors import Error, Misuse, described
from .._expression import Encrypted
from .._types import MAX_LENGTH, clear_number
from . import numbers
from .array import Array, Kind


def objects(values: Sequence[Any], shape: Sequence[int]) -> Any:
    """NumPy does not look inside the values, whatever they are."""
    return np.fromiter(values, object, len(values)).reshape(shape)


def clear_array(values: list[Any], shape: Sequence[int], is_bool: bool) -> Any:
    """Of bool, int64 or float64 if that holds every value, and otherwise of Python's own numbers."""
    dtype: Any = object
    if all(isinstance(value, int) for value in values):
        dtype = (
            bool if is_bool else np.int64 if all(-(2**63) <= value < 2**63 for value in values) else object
        )
    elif all(isinstance(value, int | float | Fraction) for value in values):
        dtype = float if all(abs(value) < 2**1023 and float(value) == value for value in values) else object
    return objects(values, shape).astype(dtype)


def of(value: Any) -> Any:
    """An operand's items: encrypted values, ints and Fractions."""
    if isinstance(value, Array):
        return value._items
    if isinstance(value, Encrypted):
        return objects([value], ())
    if isinstance(value, list | tuple) and value:
        return np.stack([of(item) for item in value])
    if np.ma.is_masked(value):
        raise Error(f"a masked value {MISSING}")
    array = np.asarray(value)
    if array.dtype.kind not in "biufO":
        raise Misuse(f"encrypted or clear numbers are needed, not {array.dtype} values", "Circuit")
    return each(_item, array.astype(object))


def _item(value: Any) -> Any:
    if isinstance(value, Encrypted):
        return of(value).item()
    number = clear_number(value)
    if number is None:
        raise Misuse(f"an encrypted or clear number is needed, not {described(value)}", "Circuit")
    return numbers.of_float(number) if isinstance(number, float) else number


def is_encrypted(value: Any) -> bool:
    """Whether it is or holds an encrypted value."""
    if isinstance(value, list | tuple):
        return any(map(is_encrypted, value))
    return isinstance(value, Encrypted)


def kind_of(*operands: Any) -> Kind:
    """The kind of an array that holds all their items."""
    kinds = list(map(_kind, operands))
    return Kind(max(kind.precision for kind in kinds), all(kind.is_bool for kind in kinds))


def _kind(value: Any) -> Kind:
    if isinstance(value, Array):
        return value._kind
    if isinstance(value, Encrypted):
        return Kind(value.type.fraction_bits)
    if isinstance(value, list | tuple) and value:
        return kind_of(*value)
    array = np.asarray(value)
    if array.dtype == object and any(map(is_encrypted, array.flat)):
        return kind_of(*array.flat)
    return Kind(0, array.dtype == bool)


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_LENGTH:
        raise Error(
            f"the shape {tuple(shape)} has more than {MAX_LENGTH:,} items, which is the limit", "Limit"
        )


def each(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function` of the arrays' items, which are broadcast together."""
    together = np.broadcast(*arrays)
    check_size(together.shape)
    return objects([function(*items) for items in together], together.shape)


def rows(array: Any, axis: Any) -> tuple[list[list[Any]], tuple[int, ...]]:
    """The items along some axes, or all for None, as a list for each place in the shape that is left."""
    axes = tuple(range(array.ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    left, gone = moved.shape[: array.ndim - len(axes)], moved.shape[array.ndim - len(axes) :]
    return moved.reshape(math.prod(left), math.prod(gone)).tolist(), left


def reduced(function: Callable[[list[Any]], Any], array: Any, axis: Any, keepdims: bool) -> Any:
    """`function` of the items along some axes."""
    lists, shape = rows(array, axis)
    result = objects(list(map(function, lists)), shape)
    if not keepdims:
        return result
    return np.expand_dims(result, tuple(range(array.ndim)) if axis is None else axis)


def along(function: Callable[[list[Any]], list[Any]], array: Any, axis: int | None) -> Any:
    """The items along an axis, or of the flat array for None, replaced by as many from `function`."""
    if axis is None:
        array, axis = array.ravel(), 0
    lists, shape = rows(array, axis)
    results = [item for row in lists for item in function(row)]
    return np.moveaxis(objects(results, (*shape, array.shape[axis])), -1, axis)
