"""NumPy's functions that work along axes: totals, orders and products of matrices."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import Error
from .._expression import apply
from . import elementwise, indexing, items, numbers
from .array import Array, Kind


def _reduce(
    function: Callable[..., Any], a: Any, axis: Any, keepdims: bool, dtype: Any = None, is_bool: bool = False
) -> Array:
    """`function(items, bits=...)` along the axes."""
    kind = Kind(items.kind_of(a).precision, is_bool)
    results = items.reduced(functools.partial(function, bits=kind.bits), items.of(a), axis, keepdims)
    return _cast(Array._of(results, kind), dtype)


def _cast(array: Array, dtype: Any) -> Array:
    return array if dtype is None else elementwise.astype(array, dtype)


def _tree(join: Callable[[Any, Any], Any], values: list[Any], empty: int) -> Any:
    if len(values) < 2:
        return numbers.exact(values[0] if values else empty)
    half = len(values) // 2
    return join(_tree(join, values[:half], empty), _tree(join, values[half:], empty))


def _some(values: list[Any]) -> list[Any]:
    if not values:
        raise Error("the array is empty")
    return values


def sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return _reduce(numbers.total, a, axis, keepdims, dtype)


def prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    def product(values: list[Any], bits: int) -> Any:
        return _tree(functools.partial(numbers.multiply, bits=bits), values, 1)

    return _reduce(product, a, axis, keepdims, dtype)


def _mean(values: list[Any], bits: int) -> Any:
    return numbers.divided(numbers.total(values, bits=bits), len(_some(values)), bits)


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return _reduce(_mean, a, axis, keepdims, dtype)


def _variance(values: list[Any], ddof: int, bits: int) -> Any:
    """(n·Σx² − (Σx)²) / n², so that only the last step is rounded."""
    if len(values) <= ddof:
        raise Error(f"it needs more than {ddof} values")
    total = numbers.total(values, bits=bits)
    spread = numbers.dot(values, values, bits=bits) * len(values) - numbers.multiply(total, total, bits=bits)
    return numbers.divided(apply("maximum", [spread, 0]), len(values) * (len(values) - ddof), bits)


def var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    return _reduce(lambda values, bits: _variance(values, ddof, bits), a, axis, keepdims)


def std(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    # A root has half the fraction bits of its square.
    squares = _reduce(lambda values, bits: _variance(values, ddof, 2 * bits + 2), a, axis, keepdims)
    return elementwise.curve("sqrt", squares)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    if ord is None:
        return elementwise.curve("sqrt", sum(x * x, axis, keepdims=keepdims))
    is_vector = isinstance(axis, int) or (axis is None and x.ndim == 1)
    if not is_vector or ord not in (1, 2, math.inf):
        raise Error("it takes the default order, or 1, 2 or inf for vectors", "Circuit")
    if ord == 2:
        return norm(x, None, axis, keepdims)
    return (sum if ord == 1 else FUNCTIONS["max"])(abs(x), axis, keepdims=keepdims)


def _extreme(name: str) -> Callable[..., Array]:
    def function(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        def extreme(values: list[Any], bits: int) -> Any:
            return numbers.native(name, *_some(values), bits=bits)

        return _reduce(extreme, a, axis, keepdims, is_bool=items.kind_of(a).is_bool)

    return function


def _position(comparison: str) -> Callable[..., Array]:
    def function(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return _reduce(
            lambda values, bits: numbers.position_of_extreme(comparison, values), a, axis, keepdims
        )

    return function


def _logical(name: str, empty: int) -> Callable[..., Array]:
    def joined(values: list[Any], bits: int) -> Any:
        return _tree(lambda a, b: apply(name, [a, b]), list(map(numbers.truth, values)), empty)

    def function(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        return _reduce(joined, a, axis, keepdims, is_bool=True)

    return function


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    return sum(a != 0, axis, keepdims=keepdims)


def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    def middle(values: list[Any], bits: int) -> Any:
        ordered = numbers.sorted_values(_some(values))
        low, high = ordered[(len(values) - 1) // 2], ordered[len(values) // 2]
        return low if low is high else numbers.moved(numbers.total([low, high], bits=bits), -1)

    return _reduce(middle, a, axis, keepdims)


def sort(a: Array, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Array:
    return Array._of(items.along(numbers.sorted_values, a._items, axis), a._kind)


def argsort(a: Array, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Array:
    return Array._of(items.along(numbers.sorting_order, a._items, axis), Kind())


def _running(join: Callable[..., Any]) -> Callable[..., Array]:
    def function(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
        def running(values: list[Any]) -> list[Any]:
            return list(itertools.accumulate(values, functools.partial(join, bits=a._kind.bits)))

        return _cast(Array._of(items.along(running, a._items, axis), Kind(a._kind.precision)), dtype)

    return function


def diff(a: Array, n: int = 1, axis: int = -1) -> Any:
    for _ in range(n):
        length = a.shape[axis]
        later, earlier = (indexing.take(a, np.arange(length - 1) + first, axis) for first in (1, 0))
        a = later != earlier if a._kind.is_bool else later - earlier
    return a


def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return sum(Array._of(a._items.diagonal(offset, axis1, axis2), a._kind), -1)


def _products(a: Any, b: Any, rows: Any, columns: Any) -> Array:
    """The dot products of lists from `a` and from `b`, whose arrays are broadcast together."""
    kind = items.kind_of(a, b)
    results = Array._of(
        items.each(functools.partial(numbers.dot, bits=kind.bits), rows, columns), Kind(kind.precision)
    )
    return results != 0 if kind.is_bool else results


def _lists(values: Any, axes: Any) -> Any:
    return items.objects(*items.rows(values, axes))


def _check_lengths(left: Any, right: Any, left_axes: Any, right_axes: Any) -> None:
    if [left.shape[axis] for axis in left_axes] != [right.shape[axis] for axis in right_axes]:
        raise Error(f"the shapes {left.shape} and {right.shape} do not fit together")


def matmul(a: Any, b: Any) -> Array:
    left, right = items.of(a), items.of(b)
    if not left.ndim or not right.ndim:
        raise Error("it needs arrays on both sides: for one value, use *")
    axis = -2 if right.ndim > 1 else -1
    _check_lengths(left, right, [-1], [axis])
    rows, columns = _lists(left, -1), _lists(right, axis)
    if left.ndim > 1 and right.ndim > 1:
        rows, columns = rows[..., :, None], columns[..., None, :]
    return _products(a, b, rows, columns)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    left, right = items.of(a), items.of(b)
    if np.ndim(axes) == 0:
        axes = range(-axes, 0), range(axes)
    left_axes, right_axes = (tuple(np.atleast_1d(np.asarray(side, int)).tolist()) for side in axes)
    _check_lengths(left, right, left_axes, right_axes)
    rows, columns = _lists(left, left_axes), _lists(right, right_axes)
    return _products(a, b, rows.reshape(rows.shape + (1,) * columns.ndim), columns)


def dot(a: Any, b: Any) -> Array:
    dimensions = items.of(a).ndim, items.of(b).ndim
    return tensordot(a, b, 0 if 0 in dimensions else (-1, -2 if dimensions[1] > 1 else -1))


def inner(a: Any, b: Any) -> Array:
    return tensordot(a, b, (-1, -1) if items.of(a).ndim and items.of(b).ndim else 0)


def outer(a: Any, b: Any) -> Array:
    return _products(a, b, _lists(items.of(a).reshape(-1, 1, 1), -1), _lists(items.of(b).reshape(-1, 1), -1))


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    long, short = sorted((_some(items.of(side).ravel().tolist()) for side in (a, v)), key=len, reverse=True)
    if max(items.of(a).ndim, items.of(v).ndim) > 1 or mode not in ("full", "same", "valid"):
        raise Error('it takes two vectors, and the mode "full", "same" or "valid"')
    margin = len(short) - 1
    first, count = {"full": (0, len(long) + margin), "same": (margin // 2, len(long))}.get(
        mode, (margin, len(long) - margin)
    )
    padded = [0] * margin + long + [0] * margin
    windows = [padded[start : start + len(short)] for start in range(first, first + count)]
    return _products(a, v, items.objects(windows, (count,)), items.objects([short[::-1]], ()))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        function.__name__: function
        for function in (
            *(sum, prod, mean, var, std, count_nonzero, ptp, median, sort, argsort, diff, trace),
            *(matmul, tensordot, dot, inner, outer, convolve, indexing.take_along_axis),
        )
    },
    "linalg.norm": norm,
    "max": _extreme("maximum"),
    "amax": _extreme("maximum"),
    "min": _extreme("minimum"),
    "amin": _extreme("minimum"),
    "argmax": _position("gt"),
    "argmin": _position("lt"),
    "any": _logical("or", 0),
    "all": _logical("and", 1),
    "cumsum": _running(functools.partial(numbers.native, "add")),
    "cumprod": _running(numbers.multiply),
}
