"""Reading and writing an array's items, at clear or encrypted indexes."""

from typing import Any

import numpy as np

from .._errors import Error, Misuse
from .._expression import Encrypted, apply_several, operation
from . import items, numbers
from .array import Array, computed

_MODES = ("raise", "clip", "wrap")


def indexing(array: Array, index: Any) -> Array:
    """With clear indexes it is a view wherever NumPy's would be."""
    if items.is_encrypted(index):
        return computed(_read, array, index)  # type: ignore[no-any-return]
    found = array._items[index]
    return Array._of(found if isinstance(found, np.ndarray) else items.objects([found], ()), array._kind)


def assignment(array: Array, index: Any, value: Any) -> None:
    """Nothing is cast, so the array's items grow to hold the new ones."""
    kind = items.kind_of(array, value)
    if items.is_encrypted(index):
        array._items[...] = computed(_written, array, index, value)._items
    else:
        new = value if isinstance(value, Array) else computed(_beside, array, value)
        array._items[index] = new._items if new.ndim else new._items.item()
    array._kind = kind


def _beside(array: Array, value: Any) -> Array:
    """A value as items for `array`, which also lends its key to a run on ciphertexts."""
    kind = items.kind_of(array, value)
    return Array._of(encrypted(items.of(value), kind.bits), kind)


def encrypted(values: Any, bits: int) -> Any:
    """The same items, with constants for the clear ones."""
    return items.each(lambda item: item if isinstance(item, Encrypted) else numbers.exact(item, bits), values)


def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Array:
    if mode not in _MODES:
        raise Error(f"the mode must be one of {', '.join(_MODES)}")
    if items.is_encrypted(indices):
        return computed(_take, a, indices, axis, mode)  # type: ignore[no-any-return]
    places = np.arange(a.size).reshape(a.shape)
    return indexing(Array._of(a._items.ravel(), a._kind), np.take(places, indices, axis, mode=mode))


def _take(array: Any, indices: Any, axis: int | None, mode: str) -> Array:
    values, indexes = items.of(array), items.of(indices)
    if axis is None:
        values, axis = values.ravel(), 0
    rows, shape = items.rows(values, axis)
    read = [numbers.read(row, index, mode) for row in rows for index in indexes.flat]
    result = items.objects(read, (*shape, *indexes.shape))
    place = axis % values.ndim
    moved = np.moveaxis(result, range(len(shape), result.ndim), range(place, place + indexes.ndim))
    return Array._of(moved, items.kind_of(array))


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    kind = items.kind_of(arr)
    values, indexes = encrypted(items.of(arr), kind.bits), items.of(indices)
    if axis is None:
        values, axis = values.ravel(), 0
    if indexes.ndim != values.ndim:
        raise Error("the array and the indices must have the same number of dimensions")
    rows, shape = items.rows(values, axis)
    lists = np.expand_dims(items.objects(rows, shape), axis)
    return Array._of(items.each(lambda row, index: numbers.read(row, index, "raise"), lists, indexes), kind)


def _read(array: Array, index: Any) -> Array:
    parts = _parts(array, index)
    if any(isinstance(part, Array) and part._kind.is_bool for part in parts):
        raise Misuse("the shape of x[mask] would tell the secret: use np.where(mask, x, 0)", "Circuit")
    places = [place for place, part in enumerate(parts) if not isinstance(part, slice)]
    sliced = array._items[tuple(part if isinstance(part, slice) else slice(None) for part in parts)]
    rows, shape = items.rows(sliced, tuple(places))
    flat = _flat_index([items.of(parts[place]) for place in places], [array.shape[place] for place in places])
    read = [numbers.read(row, each, "raise") for each in flat.flat for row in rows]
    result = items.objects(read, (*flat.shape, *shape))
    # As in NumPy, the indexes' shape stays in their place if they are neighbours, and otherwise comes first.
    if places[-1] - places[0] == len(places) - 1:
        result = np.moveaxis(result, range(flat.ndim), range(places[0], places[0] + flat.ndim))
    return Array._of(result, array._kind)


def _parts(array: Array, index: Any) -> list[Any]:
    """A slice or some indexes for each axis."""
    parts = list(index) if isinstance(index, tuple) else [index]
    if any(part is None for part in parts):
        raise Misuse("None cannot stand beside an encrypted index: add the axis afterwards", "Circuit")
    if any(not items.is_encrypted(part) and np.asarray(part).dtype == bool for part in parts):
        raise Misuse("a mask cannot stand beside an encrypted index: apply it first", "Circuit")
    dots = next((place for place, part in enumerate(parts) if part is Ellipsis), len(parts))
    before, after = parts[:dots], parts[dots + 1 :]
    if len(before) + len(after) > array.ndim:
        raise Error(f"there are too many indexes for the shape {array.shape}")
    return [*before, *[slice(None)] * (array.ndim - len(before) - len(after)), *after]


def _flat_index(indexes: list[Any], lengths: list[int]) -> Any:
    def flat(*parts: Any) -> Any:
        position = numbers.exact(0)
        for part, length in zip(parts, lengths, strict=True):
            position = position * length + numbers.bounded_index(part, length, "raise")
        return position

    return items.each(flat, *indexes)


def _written(array: Array, index: Any, value: Any) -> Array:
    kind, new = items.kind_of(array, value), items.of(value)
    if not isinstance(index, Encrypted):
        raise Misuse("only x[mask] and x[i] can be written at an encrypted place", "Circuit")
    places = items.of(index)
    if items.kind_of(index).is_bool and not new.ndim and places.shape == array.shape[: places.ndim]:
        is_chosen = places
    elif not places.ndim and array.ndim:
        position = numbers.bounded_index(places.item(), len(array), "raise")
        is_chosen = items.objects(apply_several(operation("update"), [position, 1, *[0] * len(array)]), (-1,))
        new = np.broadcast_to(new, array.shape[1:])
    else:
        raise Misuse(
            "x[mask] takes one value and a mask of the array's shape, and x[i] one index: use np.where",
            "Circuit",
        )
    is_chosen = is_chosen.reshape(is_chosen.shape + (1,) * (array.ndim - is_chosen.ndim))
    chosen = items.each(lambda *sides: numbers.select(*sides, bits=kind.bits), is_chosen, new, array._items)
    return Array._of(chosen, kind)
