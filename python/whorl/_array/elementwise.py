"""NumPy's ufuncs, and its other functions that work item by item."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from .._errors import Error, Misuse
from .._expression import apply
from .._types import Type
from . import items, numbers, user_function
from .array import Array, Kind
from .curves import CURVES, Evaluation

_Function = Callable[..., Array]


def on_items(function: Callable[..., Any], *operands: Any, is_bool: bool = False) -> Array:
    """`function(*items, bits=...)` for the operands' items, which are broadcast together."""
    kind = Kind(items.kind_of(*operands).precision, is_bool)
    results = items.each(functools.partial(function, bits=kind.bits), *map(items.of, operands))
    return Array._of(results, kind)


def _ufunc(function: Callable[..., Any], *fixed: Any, is_bool: bool = False) -> _Function:
    return lambda *operands: on_items(functools.partial(function, *fixed), *operands, is_bool=is_bool)


def _logical(name: str) -> _Function:
    return _ufunc(lambda *values, bits: apply(name, list(map(numbers.truth, values))), is_bool=True)


def _or_logical(name: str, otherwise: _Function) -> _Function:
    """On booleans, NumPy's + is OR, and its * is AND."""
    return lambda *operands: (_logical(name) if items.kind_of(*operands).is_bool else otherwise)(*operands)


def _bitwise(name: str) -> _Function:
    def function(*operands: Any) -> Array:
        # A comparison of single values, and an argument of type `bit`, make a mask with a mask.
        are_bool = [items.kind_of(operand).is_bool for operand in operands]
        are_bits = [getattr(operand, "type", None) == Type(1) for operand in operands]
        is_bool = any(are_bool) and all(map(max, are_bool, are_bits))
        return on_items(functools.partial(numbers.bitwise, name), *operands, is_bool=is_bool)

    return function


def curve(name: str, x: Any) -> Array:
    return on_items(Evaluation(CURVES[name]), x)


def _power(base: Any, exponent: Any) -> Array:
    if items.is_encrypted(exponent):
        if items.is_encrypted(base) or np.ndim(base) or base <= 0:
            raise Misuse("an encrypted exponent needs one clear base above 0", "Circuit")
        return _power_of_clear(items.of(base).item(), exponent)
    root = Evaluation(CURVES["sqrt"])

    def power(value: Any, times: Any, *, bits: int) -> Any:
        if times.denominator > 2:
            raise Error(
                f"an exponent must be whole or a half, not {float(times):g}: use whorl.apply", "Circuit"
            )
        result = numbers.exact(value) ** abs(times.numerator)
        result = root(result, bits=bits) if times.denominator == 2 else result
        return numbers.divide(1, result, bits=bits) if times < 0 else result

    return on_items(power, base, exponent)


def _power_of_clear(base: int | Fraction, exponent: Any) -> Array:
    array = Array._of(items.of(exponent), items.kind_of(exponent))
    return user_function.apply(lambda times: Fraction(base) ** times, array)  # type: ignore[no-any-return]


def where(condition: Any, x: Any = None, y: Any = None) -> Array:
    if x is None or y is None:
        raise Misuse("it needs both sides, as the shape of a list of places would tell the secret", "Circuit")
    return on_items(numbers.select, condition, x, y, is_bool=items.kind_of(x, y).is_bool)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    least, greatest = a_min if min is None else min, a_max if max is None else max
    result = Array._of(items.of(a), items.kind_of(a))
    for name, bound, no_bound in ("maximum", least, -math.inf), ("minimum", greatest, math.inf):
        if bound is not None and not (isinstance(bound, float) and bound == no_bound):
            result = UFUNCS[name](result, bound)
    return result.copy() if result._items is items.of(a) else result


def round(a: Any, decimals: int = 0) -> Array:
    if decimals:
        raise Error("a binary fraction has no decimal places: use whorl.round(x, position)", "Circuit")
    return on_items(numbers.rint, a)


def astype(x: Array, dtype: Any, *, copy: bool = True) -> Array:
    """As in NumPy, a fraction is cut off towards 0, and a value that does not fit wraps."""
    if not isinstance(dtype, Type):
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return UFUNCS["not_equal"](x, 0)
        if dtype.kind in "fO":
            return x._with_items(list(map(numbers.exact, x._leaves())))
        if dtype.kind not in "iu":
            raise Misuse(f"{dtype} is no type for encrypted numbers", "Circuit")
        dtype = Type(8 * dtype.itemsize, dtype.kind == "i")
    values = x._leaves() if dtype.fraction_bits else map(numbers.trunc, x._leaves())
    return x._with_items([dtype(value) for value in values], dtype)


_logical_not = _ufunc(lambda value, bits: value == 0, is_bool=True)

UFUNCS: dict[str, _Function] = {
    "add": _or_logical("or", _ufunc(numbers.native, "add")),
    "subtract": _ufunc(numbers.native, "sub"),
    "multiply": _or_logical("and", _ufunc(numbers.multiply)),
    "divide": _ufunc(numbers.divide),
    "floor_divide": _ufunc(numbers.floor_divide),
    "remainder": _ufunc(numbers.remainder),
    "power": _power,
    "square": _ufunc(lambda value, bits: numbers.multiply(value, value, bits=bits)),
    "negative": _ufunc(numbers.native, "neg"),
    "positive": _ufunc(lambda value, bits: value),
    "absolute": _ufunc(numbers.native, "abs"),
    "fabs": _ufunc(numbers.native, "abs"),
    "sign": _ufunc(numbers.native, "signum"),
    "maximum": _or_logical("or", _ufunc(numbers.native, "maximum")),
    "minimum": _or_logical("and", _ufunc(numbers.native, "minimum")),
    "floor": _ufunc(numbers.floor),
    "ceil": _ufunc(numbers.ceil),
    "trunc": _ufunc(numbers.trunc),
    "rint": _ufunc(numbers.rint),
    "less": _ufunc(numbers.compare, "lt", is_bool=True),
    "less_equal": _ufunc(numbers.compare, "le", is_bool=True),
    "greater": _ufunc(numbers.compare, "gt", is_bool=True),
    "greater_equal": _ufunc(numbers.compare, "ge", is_bool=True),
    "equal": _ufunc(numbers.compare, "eq", is_bool=True),
    "not_equal": _ufunc(numbers.compare, "ne", is_bool=True),
    "logical_and": _logical("and"),
    "logical_or": _logical("or"),
    "logical_xor": _logical("xor"),
    "logical_not": _logical_not,
    "bitwise_and": _bitwise("and"),
    "bitwise_or": _bitwise("or"),
    "bitwise_xor": _bitwise("xor"),
    "invert": lambda x: _logical_not(x) if x._kind.is_bool else on_items(numbers.invert, x),
    "left_shift": _ufunc(numbers.shift, "lshift"),
    "right_shift": _ufunc(numbers.shift, "rshift"),
    "log1p": lambda x: curve("log", x + 1),
    **{name: functools.partial(curve, name) for name in CURVES},
}

FUNCTIONS: dict[str, _Function] = {
    **UFUNCS,
    "where": where,
    "clip": clip,
    "round": round,
    "around": round,
    "astype": astype,
}
