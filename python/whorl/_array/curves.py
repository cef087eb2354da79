"""Functions of one encrypted number: by a table of all its values, or where those are too many, in parts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .._errors import Error, warn
from .._expression import apply, apply_several, operation
from . import numbers
from .numbers import bounds, fraction_bits, moved, units

# A table by CMux of this many rows takes about as long as making the controls for its index.
_MAX_ROWS = 1 << 16
# Up to here, rows cost less than the comparisons that would cut them off.
_FEW_ROWS = 1 << 12
# A fixed-point number has no infinity, so exponentials stop at 2 to this power.
_MAX_EXPONENT = 32


def read_table(entries: list[int], least: int, count: Any) -> Any:
    """`entries[count - least]`. The low bits of `count` tell the rows apart, so nothing is subtracted."""
    rows = 1 << (len(entries) - 1).bit_length()
    table = entries + entries[-1:] * (rows - len(entries))
    first = -least % rows
    return apply_several(operation("lookup", None, 1), [count & rows - 1, *table[first:], *table[:first]])[0]


@dataclass(frozen=True)
class Curve:
    """A smooth function of NumPy's."""

    name: str
    function: Callable[[float], float]
    # It has values from here to there. A least of None stands for any number above 0.
    least: float | None = -math.inf
    greatest: float = math.inf
    # Given the result's fraction bits: the inputs below and above which it no longer changes.
    flat: Callable[[int], tuple[float, float]] = lambda _: (-math.inf, math.inf)
    # For too many values: the result, given an input within the domain and the result's fraction bits.
    wide: Callable[["Curve", Any, int], Any] | None = None


class Evaluation:
    """A curve on the items of one array, which mostly share a table and a warning."""

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._tables: dict[tuple[int, ...], list[int]] = {}
        self._has_warned = False

    def __call__(self, value: Any, *, bits: int) -> Any:
        value = numbers.exact(value, bits)
        fraction, count = fraction_bits(value), units(value)
        least, greatest = bounds(count)
        first, last = self._span(least, greatest, fraction, bits)
        if greatest - least >= _FEW_ROWS:
            count = apply("minimum", [apply("maximum", [count, first]), last])
            least, greatest = first, last
        if greatest - least >= _MAX_ROWS:
            return (self._curve.wide or _interpolated)(self._curve, moved(count, -fraction), bits)
        key = (least, greatest, fraction, bits)
        if key not in self._tables:
            inputs = (
                math.ldexp(min(max(each, first), last), -fraction) for each in range(least, greatest + 1)
            )
            self._tables[key] = [round(math.ldexp(self._curve.function(each), bits)) for each in inputs]
        return moved(read_table(self._tables[key], least, count), -bits)

    def _span(self, least: int, greatest: int, fraction: int, bits: int) -> tuple[int, int]:
        """The units that inputs are clipped to."""
        curve, scale = self._curve, 2.0**fraction
        first = 1 if curve.least is None else math.ceil(max(curve.least * scale, least))
        last = math.floor(min(curve.greatest * scale, greatest))
        if first > min(last, greatest) or last < least:
            raise Error(f"it has no value for any input from {least / scale:g} to {greatest / scale:g}")
        if (first > least or last < greatest) and not self._has_warned:
            self._has_warned = True
            warn(
                f"np.{curve.name} may be given {least / scale:g} to {greatest / scale:g}, "
                "and takes any input "
                f"outside {max(first, least) / scale:g} to {last / scale:g} as the nearer end: if that is "
                "meant, bound the input with np.clip"
            )
        first = max(first, least)
        below, above = (min(max(end * scale, first), last) for end in curve.flat(bits))
        return math.floor(below), math.ceil(above)


def _interpolated(curve: Curve, value: Any, bits: int) -> Any:
    """Straight lines between the rows of the shortest table that keeps within the result's last bit."""
    # Bits that far below the result's own cannot matter, as no curve here is steep for its size.
    spare = 3
    value = numbers.rounded(value, bits + spare)
    fraction, count = fraction_bits(value), units(value)
    least, greatest = bounds(count)

    def height(at: float) -> float:
        return math.ldexp(curve.function(math.ldexp(at, -fraction)), bits + spare)

    # No piece is longer than 1/8, so none can hide a whole wave.
    for low_bits in range(max(fraction - 3, 0), -1, -1):
        first, last = least >> low_bits, greatest >> low_bits
        if last - first >= _MAX_ROWS:
            break
        heights = [height(row << low_bits) for row in range(first, last + 2)]
        middles = (height((row + 0.5) * (1 << low_bits)) for row in range(first, last + 1))
        pieces = zip(heights, heights[1:], middles, strict=False)
        if low_bits and any(
            abs((a + b) / 2 - middle) > max(1, abs(middle) / 2 ** (bits + spare)) for a, b, middle in pieces
        ):
            continue
        starts = [round(each) for each in heights]
        row = count >> low_bits
        start = read_table(starts[:-1], first, row)
        rise = read_table([b - a for a, b in zip(starts, starts[1:], strict=False)], first, row)
        line = (start << low_bits) + rise * (count & (1 << low_bits) - 1)
        return numbers.divided(line, 1 << low_bits + bits + spare, bits)
    raise Error(
        f"its input spans {math.ldexp(greatest - least, -fraction):g}, which is too wide for {bits} fraction "
        "bits: bound it with np.clip, or cast it to a type with fewer",
        "Limit",
    )


def _logarithm(curve: Curve, value: Any, bits: int) -> Any:
    """log(m·2^e) is log(m) + e·log(2), with m from 1 to 2."""
    count = units(value)
    width = bounds(count)[1].bit_length()
    mask = (1 << width) - 1
    exponents: list[Any] = [width - 1 - fraction_bits(value)]
    for stage in reversed(range((width - 1).bit_length())):
        places = 1 << stage
        has_room = count >> width - places == 0
        count = apply("select", [has_room, count << places & mask, count])
        exponents.append(has_room * -places)
    mantissa = moved((count & mask >> 1) + (1 << width - 1), 1 - width)
    spare = 2
    whole = numbers.multiply(apply("sum", exponents), Fraction(curve.function(2)), bits=bits + spare)
    return numbers.rounded(whole + _interpolated(curve, mantissa, bits + spare), bits)


def _square_root(_: Curve, value: Any, bits: int) -> Any:
    """Long division's sibling: one bit of the root, rounded down, for each two bits of the input."""
    radicand = numbers.floor(moved(value, 2 * bits))
    root, rest = numbers.exact(0), numbers.exact(0)
    for done, position in enumerate(reversed(range((bounds(radicand)[1].bit_length() + 1) // 2)), 1):
        rest = rest << 2 | radicand >> 2 * position & 3
        less = rest - (root << 2 | 1)
        fits = less >= 0
        root = root << 1 | fits
        # What is left is at most twice the root.
        rest = apply("select", [fits, less, rest]) & (2 << done) - 1
    return moved(root, -bits)


def _exponential(name: str, function: Callable[[float], float], doubling: float) -> Curve:
    """`doubling` is the step that doubles the function."""
    return Curve(
        name,
        function,
        greatest=_MAX_EXPONENT * doubling,
        flat=lambda bits: (-(bits + 2) * doubling, math.inf),
    )


def _tanh_is_flat(bits: int) -> tuple[float, float]:
    end = (bits + 3) * math.log(2) / 2
    return -end, end


CURVES = {
    curve.name: curve
    for curve in [
        _exponential("exp", math.exp, math.log(2)),
        _exponential("exp2", lambda x: 2.0**x, 1),
        Curve("log", math.log, least=None, wide=_logarithm),
        Curve("log2", math.log2, least=None, wide=_logarithm),
        Curve("log10", math.log10, least=None, wide=_logarithm),
        Curve("sqrt", math.sqrt, least=0, wide=_square_root),
        Curve("tanh", math.tanh, flat=_tanh_is_flat),
        Curve("sin", math.sin),
        Curve("cos", math.cos),
    ]
}
