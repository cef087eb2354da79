"""Arithmetic on an array's single items, which never wraps.

An operand is an `Expression`, or a clear int or Fraction. A value's *units* are the integer that counts it
in its own last bit. Results that cannot be exact are rounded to `bits` fraction bits.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from .._errors import Error
from .._expression import Expression, apply, apply_several, operation
from .._types import Type

# Factors whose common denominator is at most this, as for prices and means, are rounded exactly.
_SIMPLE_DENOMINATOR = 1 << 10
_FLOAT_PRECISION = Fraction(1, 1 << 52)

Clear = int | Fraction


def of_float(value: float) -> Clear:
    """The simple fraction that a float stands for, such as 119/100 for 1.19, or else its own value."""
    if not math.isfinite(value):
        raise Error(f"{value} does not fit any encrypted type")
    own = Fraction(value)
    simple = own.limit_denominator(_SIMPLE_DENOMINATOR)
    meant = simple if abs(simple - own) <= abs(own) * _FLOAT_PRECISION else own
    return meant.numerator if meant.denominator == 1 else meant


def is_clear(value: Any) -> bool:
    return not isinstance(value, Expression)


def fraction_bits(value: Any) -> int:
    return 0 if is_clear(value) else int(value.type.fraction_bits)


def moved(value: Any, places: int) -> Any:
    """`value * 2**places`, exactly, and without a declared type."""
    return apply_several(operation("move_point", None, places), [value])[0]


def units(value: Any, bits: int | None = None) -> Any:
    """The value as a count of `2**-bits`, which must be whole. The default is its own last bit."""
    return moved(value, fraction_bits(value) if bits is None else bits)


def bounds(value: Any) -> tuple[int, int]:
    """The least and the greatest units that it can have."""
    least, greatest = value._trace.range(value._term)
    return int(least, 16), int(greatest, 16)


def exact(value: Any, bits: int = 0) -> Any:
    """An Expression without a declared type. A clear number is rounded as an input is, to `bits` bits."""
    if not is_clear(value):
        return value if value._term.is_exact else moved(value, 0)
    magnitude = math.floor(abs(value) * (1 << bits) + Fraction(1, 2))
    nearest = Fraction(magnitude if value >= 0 else -magnitude, 1 << bits)
    return moved(nearest.numerator, 1 - nearest.denominator.bit_length())


def unified(values: Sequence[Any], bits: int) -> list[Any]:
    bits = max(bits, *map(fraction_bits, values))
    return [exact(value, bits) for value in values]


def native(name: str, *values: Any, bits: int) -> Any:
    """One of the trace's own operations, on exact values."""
    return apply(name, unified(values, bits))


def compare(name: str, a: Any, b: Any, *, bits: int) -> Any:
    bits = max(fraction_bits(a), fraction_bits(b))
    if bits:
        return native(name, a, b, bits=bits)
    # Every number between two integers compares with an integer as their midpoint does.
    sides = [math.floor(side) + Fraction(1, 2) if isinstance(side, Fraction) else side for side in (a, b)]
    return native(name, *sides, bits=1)


def truth(value: Any) -> Any:
    return exact(int(value != 0)) if is_clear(value) else value != 0


def select(condition: Any, if_true: Any, if_false: Any, *, bits: int) -> Any:
    sides = [if_true, if_false]
    if not _share_a_declared_type(sides):
        sides = unified(sides, bits)
    return apply("select", [truth(condition), *sides])


def bitwise(name: str, a: Any, b: Any, *, bits: int) -> Any:
    """The result keeps a type that holds both sides, so that `~` knows its width."""
    check_integers(a, b)
    return apply(name, [a, b]) if _share_a_declared_type([a, b]) else native(name, a, b, bits=0)


def shift(name: str, value: Any, amount: Any, *, bits: int) -> Any:
    check_integers(value, amount)
    return apply(name, [exact(value), amount if is_clear(amount) else exact(amount)])


def invert(value: Any, *, bits: int) -> Any:
    check_integers(value)
    return -1 - value if value._term.is_exact else ~value


def check_integers(*values: Any) -> None:
    if any(isinstance(value, Fraction) or fraction_bits(value) for value in values):
        raise Error("it takes integers, and not fixed-point numbers or floats: cast with astype", "Circuit")


def _share_a_declared_type(values: list[Any]) -> bool:
    encrypted = [value for value in values if not is_clear(value)]
    if not encrypted or any(each._term.is_exact or each.type != encrypted[0].type for each in encrypted):
        return False
    type: Type = encrypted[0].type
    least = -(1 << type.width - 1) if type.signed else 0
    clear = [value * (1 << type.fraction_bits) for value in values if is_clear(value)]
    return all(value.denominator == 1 and least <= value < least + (1 << type.width) for value in clear)


def total(values: Sequence[Any], *, bits: int) -> Any:
    """One sum of many terms, which share a carry-save tree."""
    terms = [value for value in values if not is_clear(value)]
    constant = sum(value for value in values if is_clear(value))
    bits = max([bits, *map(fraction_bits, terms)])
    return apply("sum", [*terms, exact(constant, bits)])


def dot(left: Sequence[Any], right: Sequence[Any], *, bits: int) -> Any:
    """The sum of the products. Clear factors keep their precision, and only their sum is rounded."""
    terms, values, weights = [], [], []
    for a, b in zip(left, right, strict=True):
        if is_clear(a) == is_clear(b):
            terms.append(a * b if is_clear(a) else _product(a, b))
        else:
            values.append(b if is_clear(a) else a)
            weights.append(a if is_clear(a) else b)
    if values:
        terms.append(_weighted_sum(values, weights, bits))
    return total(terms, bits=bits)


def multiply(a: Any, b: Any, *, bits: int) -> Any:
    return dot([a], [b], bits=bits)


def _product(a: Any, b: Any) -> Any:
    return moved(units(a) * units(b), -fraction_bits(a) - fraction_bits(b))


def _weighted_sum(values: list[Any], weights: list[Clear], bits: int) -> Any:
    fraction = max(map(fraction_bits, values))
    counts = [units(value, fraction) for value in values]

    def weighted(scale: Clear) -> Any:
        factors = (round(weight * scale) for weight in weights)
        return apply("sum", [count * factor for count, factor in zip(counts, factors, strict=True)])

    denominator = math.lcm(*(weight.denominator for weight in weights))
    if (1 << bits) % denominator == 0:
        return moved(weighted(denominator), -fraction - (denominator.bit_length() - 1))
    if denominator <= _SIMPLE_DENOMINATOR:
        return divided(weighted(denominator), denominator << fraction, bits)
    # With this many more bits in each weight, their errors come to under half of the result's last bit.
    guard = sum(max(map(abs, bounds(count))) for count in counts).bit_length()
    scaled = weighted(Fraction(2) ** (bits - fraction + guard))
    return divided(scaled, 1 << bits + guard, bits)


def divided(value: Any, divisor: int, bits: int) -> Any:
    """The nearest number of `bits` fraction bits to `value / divisor`, with ties upward."""
    scale = Fraction(1 << bits, divisor << fraction_bits(value))
    # With an odd denominator no quotient is a tie, so half of it may be rounded down.
    return moved((units(value) * scale.numerator + scale.denominator // 2) // scale.denominator, -bits)


def rounded(value: Any, bits: int) -> Any:
    return divided(value, 1, bits) if fraction_bits(value) > bits else value


def divide(a: Any, b: Any, *, bits: int) -> Any:
    if is_clear(b):
        return multiply(a, 1 / Fraction(_not_zero(b)), bits=bits)
    return moved(_quotient(a, b, bits), -bits)


def floor_divide(a: Any, b: Any, *, bits: int) -> Any:
    return _quotient(a, b, 0)


def remainder(a: Any, b: Any, *, bits: int) -> Any:
    dividend, divisor, denominator = _over_one_denominator(a, b, 0)
    rest = _unless_zero(divisor, dividend % divisor)
    if denominator.bit_count() == 1:
        return moved(rest, 1 - denominator.bit_length())
    return divided(rest, denominator, bits)


def _quotient(a: Any, b: Any, bits: int) -> Any:
    """`a / b` in units of `2**-bits`, rounded down."""
    dividend, divisor, _ = _over_one_denominator(a, b, bits)
    return _unless_zero(divisor, dividend // divisor)


def _over_one_denominator(a: Any, b: Any, places: int) -> tuple[Any, Any, int]:
    """`a * 2**places` and `b` as two numerators and their denominator."""

    def parts(value: Any) -> tuple[Any, int]:
        if is_clear(value):
            return exact(value.numerator), value.denominator
        return units(value), 1 << fraction_bits(value)

    (dividend, below_dividend), (divisor, below_divisor) = parts(a), parts(_not_zero(b))
    scale = Fraction(below_divisor << places, below_dividend)
    return dividend * scale.numerator, divisor * scale.denominator, below_divisor * scale.denominator


def _not_zero(divisor: Any) -> Any:
    if is_clear(divisor) and divisor == 0:
        raise Error("a clear divisor is 0")
    return divisor


def _unless_zero(divisor: Any, result: Any) -> Any:
    """NumPy's integers give 0 for a divisor of 0."""
    return apply("select", [divisor == 0, 0, result])


def floor(value: Any, *, bits: int = 0) -> Any:
    return units(value) >> fraction_bits(value)


def ceil(value: Any, *, bits: int = 0) -> Any:
    return (units(value) + ((1 << fraction_bits(value)) - 1)) >> fraction_bits(value)


def trunc(value: Any, *, bits: int = 0) -> Any:
    fraction = fraction_bits(value)
    return (units(value) + apply("select", [value < 0, (1 << fraction) - 1, 0])) >> fraction


def rint(value: Any, *, bits: int = 0) -> Any:
    """The nearest integer, with ties to the even one."""
    fraction = fraction_bits(value)
    if not fraction:
        return value
    return (units(value) + (floor(value) & 1) + ((1 << fraction - 1) - 1)) >> fraction


def position_of_extreme(comparison: str, values: Sequence[Any]) -> Any:
    """The first of the greatest values for "gt", or of the least for "lt", by a tournament."""
    if not values:
        raise Error("the array is empty")
    players = [(exact(value), exact(position)) for position, value in enumerate(values)]
    while len(players) > 1:
        winners = []
        for first, second in zip(players[::2], players[1::2], strict=False):
            second_wins = apply(comparison, [second[0], first[0]])
            value = apply("select", [second_wins, second[0], first[0]])
            winners.append((value, apply("select", [second_wins, second[1], first[1]])))
        players = winners + players[2 * len(winners) :]
    return players[0][1]


def sorted_values(values: Sequence[Any]) -> list[Any]:
    """Batcher's merge exchange: about n·log²(n)/4 comparisons, whatever the values are."""
    result = list(values)
    top = 1 << max(len(result) - 1, 1).bit_length() - 1
    step = top
    while step:
        limit, distance, wanted = top, step, 0
        while distance:
            for low in range(len(result) - distance):
                if low & step == wanted:
                    a, b = result[low], result[low + distance]
                    is_swapped = b < a
                    result[low] = select(is_swapped, b, a, bits=0)
                    result[low + distance] = select(is_swapped, a, b, bits=0)
            limit, distance, wanted = limit // 2, limit - step, step
        step //= 2
    return result


def sorting_order(values: Sequence[Any]) -> list[Any]:
    """Each value is sorted with its position as further low bits, so equal values keep their order."""
    last = len(values) - 1
    fraction = max(map(fraction_bits, values), default=0)
    keys = [units(value, fraction + last.bit_length()) + position for position, value in enumerate(values)]
    mask = (1 << last.bit_length()) - 1
    return [apply("minimum", [key & mask, last]) for key in sorted_values(keys)]


def read(values: Sequence[Any], index: Any, mode: str) -> Any:
    """The value at an encrypted index, which counts from the end if it is negative."""
    index = bounded_index(index, len(values), mode)
    return apply_several(operation("lookup", None, 1), [index, *map(exact, values)])[0]


def bounded_index(index: Any, length: int, mode: str) -> Any:
    check_integers(index)
    index = exact(index)
    least, greatest = bounds(index)
    if not length:
        raise Error("the array is empty")
    if least >= 0 and greatest < length:
        return index
    if mode == "clip":
        return apply("minimum", [apply("maximum", [index, 0]), length - 1])
    if mode == "wrap" or (least >= -length and greatest < length):
        return index % length
    raise Error(
        f"the index has the range {least} to {greatest}, and the axis has {length} items: bound the index "
        'with np.clip, or use np.take with mode="clip" or "wrap"',
        "Circuit",
    )
