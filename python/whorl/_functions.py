"""The operations that have no operator. Given only clear numbers, they give a clear number."""

import builtins
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from . import _containers
from ._array.array import Array, call
from ._errors import Error, Misuse, checked, described, whole
from ._expression import Encrypted, Expression, apply, apply_several, operation
from ._lookup import matching_leaves
from ._structure import filled, leaves, mapped
from ._types import clear_number


def _either(name: str, operands: Sequence[Any], plain: Callable[..., Any], number: int = 0) -> Any:
    """The operation if any operand is encrypted, and otherwise `plain` of the clear numbers."""
    if any(isinstance(operand, Encrypted) for operand in operands):
        results = apply_several(operation(name, None, number), operands)
        return results[0] if len(results) == 1 else tuple(results)
    numbers = [clear_number(operand) for operand in operands]
    for operand, clear in zip(operands, numbers, strict=True):
        if clear is None:
            raise Misuse(f"{name} needs encrypted or clear numbers, not {described(operand)}")
    return plain(*numbers)


def _listed(values: Any, what: str) -> list[Any]:
    return _containers.items(values, what, any_order=True, flat=True)


def _extreme(name: str, arguments: Sequence[Any], plain: Callable[..., Any]) -> Any:
    values = _listed(arguments[0], f"the one argument of {name}") if len(arguments) == 1 else list(arguments)
    if not values:
        raise Error(f"{name} needs at least one value")
    if len(values) > 1 and any(isinstance(value, Array) for value in values):
        return functools.reduce(functools.partial(call, name), values)
    return _either(name, values, lambda *numbers: plain(numbers))


@checked
def maximum(*values: Any) -> Any:
    """The greatest of several values, or of one list."""
    return _extreme("maximum", values, max)


@checked
def minimum(*values: Any) -> Any:
    """The least of several values, or of one list."""
    return _extreme("minimum", values, min)


@checked
def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` where the condition is 1, and `if_false` where it is 0. Both may be lists or tuples."""
    if any(isinstance(operand, Array) for operand in (condition, if_true, if_false)):
        return call("where", condition, if_true, if_false)
    chosen = [leaf for _, leaf in leaves(if_true)]
    other = matching_leaves(if_true, if_false, "the two sides of select")
    pairs = zip(chosen, other, strict=True)
    if isinstance(condition, Encrypted):
        return filled(if_true, [apply("select", [condition, a, b]) for a, b in pairs])
    truth = clear_number(condition)
    if truth not in (0, 1):
        shown = described(condition) if truth is None else truth
        raise Error(f"a condition must be 0 or 1, not {shown}: compare it, as in x != 0")
    return filled(if_true, [_clear_choice(truth, a, b) for a, b in pairs])


def _clear_choice(truth: Any, a: Any, b: Any) -> Any:
    """Encrypted sides still meet in one type, whichever is taken."""
    if isinstance(a, str) and isinstance(b, str):
        return a if truth else b
    return _either("select", [truth, a, b], lambda _, x, y: x if truth else y)


@checked
def sum(values: Iterable[Any]) -> Any:
    """The exact sum of values of any types. To make it wrap, cast it: `u8(whorl.sum(xs))`."""
    return _either("sum", _listed(values, "the argument of sum"), lambda *numbers: builtins.sum(numbers))


@checked
def exact(value: Any) -> Any:
    """The same value without a declared type, so that arithmetic on it grows instead of wrapping."""
    return _either("exact", [value], lambda number: number)


@checked
def wrapping(value: Any) -> Any:
    """The same value or values, with every wrap on the way to them marked as deliberate, as in a hash."""
    return mapped(lambda _, item: apply("wrapping", [item]) if isinstance(item, Expression) else item, value)


@checked
def overflowing_add(a: Any, b: Any) -> Any:
    """`a + b`, and 1 if that wrapped."""
    return _either("overflowing_add", [a, b], lambda x, y: (x + y, 0))


@checked
def overflowing_sub(a: Any, b: Any) -> Any:
    """`a - b`, and 1 if that wrapped."""
    return _either("overflowing_sub", [a, b], lambda x, y: (x - y, 0))


@checked
def overflowing_mul(a: Any, b: Any) -> Any:
    """`a * b`, and 1 if that wrapped."""
    return _either("overflowing_mul", [a, b], lambda x, y: (x * y, 0))


@checked
def signum(value: Any) -> Any:
    """-1, 0 or 1."""
    return _either("signum", [value], lambda number: (number > 0) - (number < 0))


@checked
def square(value: Any) -> Any:
    """The same as `value * value`, which costs less than another product."""
    if isinstance(value, Array):
        return value * value
    return _either("mul", [value, value], lambda a, b: a * b)


@checked
def round(value: Any, position: int = 0) -> Any:
    """The nearest multiple of `2**position`, ties upward."""

    position = whole(position, "the position", -1024, 1024)

    def plain(number: float) -> Any:
        if isinstance(number, float) and not math.isfinite(number):
            raise Error(f"{number} cannot be rounded")
        step = Fraction(2) ** position
        return type(number)(math.floor(Fraction(number) / step + Fraction(1, 2)) * step)

    return _either("round", [value], plain, position)
