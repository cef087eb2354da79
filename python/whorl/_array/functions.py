"""The one way in for every NumPy call on an encrypted array."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import Error, Misuse
from .._expression import Encrypted, apply_several
from .._types import Type
from . import elementwise, indexing, items, reductions
from .array import Array, Kind, computed

if TYPE_CHECKING:
    from .._native.integer import Operation

# NumPy's own code does these on the objects, since they only move the items of their first argument.
_MOVING = frozenset(
    "array_split broadcast_to copy delete diagonal expand_dims flip fliplr flipud hsplit moveaxis ravel "
    "repeat reshape roll rot90 split squeeze swapaxes tile transpose vsplit "
    "lib.stride_tricks.sliding_window_view".split()
)
# These join the arrays in their first argument.
_JOINING = frozenset("column_stack concatenate dstack hstack stack vstack".split())
# These also add constants.
_FILLING = frozenset("diag tril triu".split())
_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
_REDUCING_UFUNCS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}


def call(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Whatever is refused, by whorl or by NumPy, is a `whorl.Error` that names the call."""
    shown = f"{name} of an array" if name in ("indexing", "assignment") else f"np.{name}"
    try:
        return _call(name, args, keywords)
    except Error as failure:
        if str(failure).startswith("np."):
            raise
        raise type(failure)(f"{shown}: {failure}", failure.kind) from None
    except (ValueError, IndexError, TypeError) as failure:
        raise (Misuse if isinstance(failure, TypeError) else Error)(
            f"{shown}: {failure}", "Circuit"
        ) from None


def _call(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if name in _WITHOUT_A_KEY:
        return _bound(_WITHOUT_A_KEY[name], args, keywords)()
    if name in _MOVING or name in _JOINING:
        return _rearranged(name, *args, **keywords)
    if name not in _COMPUTING:
        raise Misuse(
            "it is not available on encrypted arrays. whorl.apply takes any function of one value, and "
            "docs/arrays.md lists the rest",
            "Circuit",
        )
    settings = dict(keywords)
    out = settings.pop("out", None)
    if out is not None and not isinstance(out, Array):
        raise Misuse(
            "a clear array cannot take an encrypted result: write a = a + x, or start from np.zeros_like(x)",
            "Circuit",
        )
    result = computed(lambda args, settings: _bound(_COMPUTING[name], args, settings)(), list(args), settings)
    if out is None:
        return result
    out._items[...], out._kind = result._items, result._kind
    return out


def _bound(
    function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]
) -> Callable[[], Any]:
    """The call, unless it has an argument that the function lacks here."""
    unknown = [name for name in keywords if name not in inspect.signature(function).parameters]
    if unknown:
        raise Misuse(f"{unknown[0]}= is not available on encrypted arrays", "Circuit")
    return lambda: function(*args, **keywords)


def _rearranged(name: str, first: Any, *args: Any, **keywords: Any) -> Any:
    if items.is_encrypted([*args, *keywords.values()]) or keywords.keys() & {"out", "dtype"}:
        raise Misuse("only its first argument may be encrypted, and it takes no out= or dtype=", "Circuit")
    function: Any = np
    for part in name.split("."):
        function = getattr(function, part)
    if name in _JOINING and not all(isinstance(part, Array) for part in first):
        first = computed(_as_arrays, list(first))
    values = [items.of(part) for part in first] if name in _JOINING else items.of(first)
    result, kind = function(values, *args, **keywords), items.kind_of(first)
    if isinstance(result, list):
        return [Array._of(part, kind) for part in result]
    # NumPy gives a bare item where some functions leave no axis.
    result = result if isinstance(result, np.ndarray) else items.objects([result], ())
    items.check_size(result.shape)
    return Array._of(result, kind)


def _as_arrays(parts: list[Any]) -> list[Array]:
    bits = items.kind_of(parts).bits
    return [Array._of(indexing.encrypted(items.of(part), bits), items.kind_of(part)) for part in parts]


def _filled(values: Any, kind: Kind) -> Array:
    return Array._of(indexing.encrypted(values, kind.bits), kind)


def _filling(name: str) -> Callable[..., Array]:
    return lambda m, k=0: _filled(getattr(np, name)(m._items, k), m._kind)


def _pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    if mode not in _PAD_MODES or np.ndim(constant_values):
        raise Error(f"it takes one constant, and the modes {', '.join(_PAD_MODES)}", "Circuit")
    # Position 0 stands for the constant.
    places = np.pad(np.arange(1, array.size + 1).reshape(array.shape), pad_width, mode)
    values = np.concatenate([items.of(constant_values).ravel(), array._items.ravel()])
    return _filled(values[places], array._kind if constant_values == 0 else Kind(array._kind.precision))


def _full_like(a: Array, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Array:
    values = np.broadcast_to(items.of(fill_value), a.shape if shape is None else shape)
    array = _filled(values, Kind(items.kind_of(a, fill_value).precision))
    dtype = bool if dtype is None and a._kind.is_bool else dtype
    return array if dtype is None else elementwise.astype(array, dtype)


def _append(arr: Any, values: Any, axis: int | None = None) -> Array:
    return _filled(np.append(items.of(arr), items.of(values), axis), items.kind_of(arr, values))


def _array_equal(a1: Any, a2: Any) -> Any:
    if items.of(a1).shape != items.of(a2).shape:
        return _filled(items.of(0), Kind(is_bool=True))
    return elementwise.UFUNCS["equal"](a1, a2).all()


def _reducing(name: str) -> Callable[..., Array]:
    return lambda array, axis=0, keepdims=False: reductions.FUNCTIONS[name](array, axis, keepdims=keepdims)


def apply_to_each(operation: "Operation", operands: Sequence[Any]) -> list[Any]:
    """One of whorl's own operations, such as a cast or a lookup, under the rules for single values."""
    places = [place for place, operand in enumerate(operands) if isinstance(operand, Array)]
    arguments = list(operands)

    def results_for(*values: Encrypted) -> list[Encrypted]:
        for place, value in zip(places, values, strict=True):
            arguments[place] = value
        return apply_several(operation, arguments)

    results = items.each(results_for, *(operands[place]._items for place in places))
    if not results.ndim:
        return results.item()  # type: ignore[no-any-return]
    if not results.size:
        raise Error("the array is empty")
    arrays = []
    for values in zip(*results.flat, strict=True):
        type: Type = values[0].type
        is_cast = not values[0]._term.is_exact
        precision = (
            type.fraction_bits if is_cast else items.kind_of(*(operands[at] for at in places)).precision
        )
        arrays.append(Array._of(items.objects(values, results.shape), Kind(precision)))
    return arrays


_WITHOUT_A_KEY: dict[str, Callable[..., Any]] = {
    "indexing": indexing.indexing,
    "assignment": indexing.assignment,
    "take": indexing.take,
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: np.size(a._items, axis),
}

_COMPUTING: dict[str, Callable[..., Any]] = {
    **elementwise.FUNCTIONS,
    **reductions.FUNCTIONS,
    **{name: _filling(name) for name in _FILLING},
    **{f"{ufunc}.reduce": _reducing(name) for ufunc, name in _REDUCING_UFUNCS.items()},
    "append": _append,
    "array_equal": _array_equal,
    "pad": _pad,
    "full_like": _full_like,
    "zeros_like": lambda a, dtype=None, *, shape=None: _full_like(a, 0, dtype, shape=shape),
    "ones_like": lambda a, dtype=None, *, shape=None: _full_like(a, 1, dtype, shape=shape),
}
