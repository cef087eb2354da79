"""The types of encrypted values, and clear numbers under them."""

import math
import numbers
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

from . import _containers
from ._errors import Error, Misuse, checked, described, whole

if TYPE_CHECKING:
    from ._expression import Encrypted

_MAX_WIDTH = 256
MAX_LENGTH = 1 << 20
_FLOAT_BITS = 53
# No type holds a number of this many digits, and its fraction would take long to write out.
_MAX_DECIMAL_EXPONENT = 100_000


@dataclass(frozen=True, repr=False)
class Type:
    """An integer, fixed-point or text type. Calling it casts; `u8[4]` is a list of four."""

    width: int
    signed: bool = False
    fraction_bits: int = 0
    is_text: bool = False

    def __repr__(self) -> str:
        if self.is_text:
            return f"text{self.width // 8}"
        point = f".{self.fraction_bits}" if self.fraction_bits else ""
        return f"{'i' if self.signed else 'u'}{self.width}{point}"

    @checked
    def __call__(self, value: Any) -> "Encrypted":
        """Casts: rounds down to the fraction bits, and wraps to the width. A clear number must fit."""
        from ._expression import apply

        return apply("cast", [value], self)

    def __getitem__(self, lengths: int | tuple[int, ...]) -> "ListType":
        listed = lengths if isinstance(lengths, tuple) and lengths else (lengths,)
        counts = [whole(length, "a list's length", 1, MAX_LENGTH) for length in listed]
        if math.prod(counts) > MAX_LENGTH:
            size = f"{self}{counts} has {math.prod(counts):,} values, and the limit is {MAX_LENGTH:,}"
            raise Error(f"{size}: run a smaller circuit over the rows of a table", "Limit")
        shape = ListType(self, counts.pop())
        while counts:
            shape = ListType(shape, counts.pop())
        return shape

    # Without this, indexing would make a type an endless sequence.
    __iter__ = None

    @property
    def _tuple(self) -> tuple[int, bool, int, bool]:
        width = whole(self.width, "a type's width", 1, 1 << 25)
        fraction_bits = whole(self.fraction_bits, "a type's fraction bits", 0, 4096)
        return width, bool(self.signed), fraction_bits, bool(self.is_text)

    def _text(self, value: object) -> str:
        """A clear value as the native half reads it, which also checks its range."""
        if self.is_text:
            return hex(self._text_as_number(value))
        number = clear_number(value)
        if isinstance(number, int):
            return hex(number)
        if number is None:
            raise Misuse(f"{self} needs a clear number, not {described(value)}")
        if not self.fraction_bits:
            raise Misuse(f"{value} is a float, and {self} is an integer type: round it, or use whorl.fixed")
        if isinstance(number, float) and not math.isfinite(number):
            raise Error(f"{number} does not fit {self}")
        # A tie between two of the type's numbers has this many decimal places, so no later one matters.
        places = self.fraction_bits + 1
        numerator, denominator = number.as_integer_ratio()
        if isinstance(number, float) and self.width <= _FLOAT_BITS and denominator != 1 << places:
            # Away from a tie, the digits that the user typed round as the float does, and read better.
            return format(Decimal(repr(number)), "f")
        digits = Decimal(abs(numerator) * 10**places // denominator).as_tuple().digits
        return format(Decimal((numerator < 0, digits, -places)), "f")

    def _text_as_number(self, value: object) -> int:
        """The number whose little-endian bytes are the text's UTF-8."""
        if not isinstance(value, str):
            raise Misuse(f"{self} needs a str, not {described(value)}")
        try:
            data = value.encode()
        except UnicodeEncodeError:
            raise Error("the text holds a lone surrogate, which UTF-8 cannot") from None
        if 0 in data:
            raise Error("the text holds a zero byte, which would end it")
        if len(data) > self.width // 8:
            raise Error(f"the text has {len(data)} bytes of UTF-8, and {self} holds {self.width // 8}")
        return int.from_bytes(data, "little")

    def _number(self, text: str) -> Any:
        """An int or a str; for a fixed-point type a float, or a Fraction if a float could lose bits."""
        if self.is_text:
            data = int(text, 16).to_bytes(self.width // 8, "little")
            return data.rstrip(b"\0").decode(errors="replace")
        number = int(text, 16) if "x" in text else Fraction(text)
        if not self.fraction_bits:
            return number
        return float(number) if self.width <= _FLOAT_BITS else Fraction(number)


@dataclass(frozen=True)
class ListType:
    """A length of None is taken from each call's arguments."""

    item: Any
    length: int | None

    # Python 3.10 also takes only callable objects as the types of a NamedTuple's fields.
    @checked
    def __call__(self, values: Any) -> list[Any]:
        """Casts each value."""
        items = _containers.items(values, "what is cast", flat=isinstance(self.item, Type))
        if self.length not in (None, len(items)):
            raise Error(f"what is cast must have {self.length} values, not {len(items)}")
        return [self.item(item) for item in items]

    def __getitem__(self, _: object) -> NoReturn:
        raise Misuse("write the lengths of nested lists together, the outermost first: u8[2, 3]")

    __iter__ = None


def clear_number(value: Any) -> int | float | Fraction | None:
    """Python's or NumPy's number as an int, a float or a Fraction; None for anything else.

    A Decimal or a Fraction loses nothing, and is an int if it is whole.
    """
    value = _containers.scalar(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal) and not value.is_finite():
        return math.nan
    if isinstance(value, Decimal) and value and abs(value.adjusted()) > _MAX_DECIMAL_EXPONENT:
        raise Error(f"a Decimal's exponent may be {_MAX_DECIMAL_EXPONENT:,} at most", "Limit")
    if isinstance(value, numbers.Rational | Decimal):
        exact = Fraction(value)
        return exact.numerator if exact.denominator == 1 else exact
    return float(value) if isinstance(value, numbers.Real) else None


@checked
def uint(width: int) -> Type:
    """Integers from 0 to 2**width - 1, for 1 to 256 bits."""
    return Type(whole(width, "a type's width", 1, _MAX_WIDTH))


@checked
def sint(width: int) -> Type:
    """Integers in two's complement, for 1 to 256 bits."""
    return Type(uint(width).width, True)


@checked
def fixed(width: int, fraction_bits: int, *, signed: bool = True) -> Type:
    """Fixed-point numbers of `width` bits in all, `fraction_bits` of them after the point."""
    return Type(
        uint(width).width, bool(signed), whole(fraction_bits, "a type's fraction bits", 0, _MAX_WIDTH)
    )


# Declared as Any so that type checkers accept them in annotations.
bit: Any = uint(1)
u8: Any = uint(8)
u16: Any = uint(16)
u32: Any = uint(32)
u64: Any = uint(64)
i8: Any = sint(8)
i16: Any = sint(16)
i32: Any = sint(32)
i64: Any = sint(64)
