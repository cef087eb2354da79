"""`whorl.apply`: any function of one number, as a table of all the values that the number can have."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from .. import _containers, _expression
from .._errors import Error, Misuse, checked, described, instance, warn
from .._expression import Encrypted
from .._structure import mapped
from .._types import Type, clear_number
from .array import LEAST_FRACTION_BITS, Array, computed
from .curves import read_table
from .numbers import bounds, fraction_bits, moved, units

_MAX_ROWS = 1 << 20


@checked
def apply(function: Callable[[Any], Any], value: Any, type: Type | None = None) -> Any:
    """`function` of an encrypted number, or of each number in an array or a list.

    It is called in the clear on every value that the number can have: an int, or a float for a fixed-point
    number. Results that are not whole are rounded to the nearest number of `type`, if that is given.
    """
    if not callable(function):
        raise Misuse(f"apply takes a function and then a value, and was first given {described(function)}")
    if type is not None and instance(type, Type, "the type").is_text:
        raise Misuse("apply gives numbers: for a table of texts, use whorl.lookup")
    table = _Table(function, type)
    if isinstance(value, Array):
        return computed(table.on_array, value)
    if isinstance(value, Encrypted):
        return computed(table.on_number, value)
    if _containers.is_container(value) or isinstance(value, list):
        return mapped(lambda _, item: apply(function, item, type), value)
    return function(value)


class _Table:
    def __init__(self, function: Callable[[Any], Any], type: Type | None) -> None:
        self._function, self._type = function, type
        self._name = getattr(function, "__name__", "the function")
        self._tables: dict[tuple[int, ...], tuple[list[int], int]] = {}
        self._has_warned = False

    def on_array(self, array: Array) -> Array:
        results = [self._read(item, array._kind.bits) for item in array._leaves()]
        return array._with_items(results, self._type)

    def on_number(self, value: Any) -> Any:
        return self._read(value, fraction_bits(value) or LEAST_FRACTION_BITS)

    def _read(self, value: Any, bits: int) -> Any:
        count = units(value)
        key = (*bounds(count), fraction_bits(value), bits)
        if key not in self._tables:
            self._tables[key] = self._tabulate(*key)
        entries, bits = self._tables[key]
        result = moved(read_table(entries, key[0], count), -bits)
        return result if self._type is None else _expression.apply("convert", [result], self._type)

    def _tabulate(self, least: int, greatest: int, fraction: int, bits: int) -> tuple[list[int], int]:
        """The entries in units, and their fraction bits."""
        if greatest - least >= _MAX_ROWS:
            raise Error(
                f"apply would need {self._name} of {greatest - least + 1:,} values, and the limit is "
                f"{_MAX_ROWS:,}: clip the value, or cast it to a narrower type",
                "Limit",
            )
        inputs = [math.ldexp(each, -fraction) if fraction else each for each in range(least, greatest + 1)]
        results = self._filled(inputs, [self._result(each) for each in inputs])
        if self._type is not None:
            bits = self._type.fraction_bits
        elif all(result.denominator == 1 for result in results):
            bits = 0
        return [round(result * (1 << bits)) for result in results], bits

    def _result(self, input: float) -> int | Fraction | None:
        """None where the function has no value, as the logarithm has none at 0."""
        try:
            result = self._function(input)
        except (ValueError, ArithmeticError):
            return None
        number = clear_number(result)
        if number is None and not isinstance(result, complex):
            raise Misuse(f"{self._name} must give a clear number, and gives {described(result)} for {input}")
        if isinstance(number, float):
            return Fraction(number) if math.isfinite(number) else None
        return number

    def _filled(self, inputs: list[float], results: list[Any]) -> list[int | Fraction]:
        """Each gap takes the result before it, or the first one."""
        gaps = [input for input, result in zip(inputs, results, strict=True) if result is None]
        if len(gaps) == len(inputs):
            raise Error(f"{self._name} has no value for any input from {inputs[0]} to {inputs[-1]}")
        if gaps and not self._has_warned:
            self._has_warned = True
            warn(
                f"{self._name} has no value for {len(gaps):,} of its possible inputs, from {gaps[0]} to "
                f"{gaps[-1]}, which get a neighbour's: bound the input, or give the function a value there"
            )
        last = next(result for result in results if result is not None)
        return [last := last if result is None else result for result in results]
