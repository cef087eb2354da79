"""Operators on encrypted values, and their recording while a function is traced."""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

from . import _native
from ._errors import Error, Misuse, described
from ._structure import Shaped
from ._types import Type, clear_number

if TYPE_CHECKING:
    from ._native.integer import Operation, Term, Trace, _Clear

current_trace: "ContextVar[Trace | None]" = ContextVar("current_trace", default=None)

# A wrap inside one of these, as in `np.sum(xs)`, is reported at the line that called it.
_LIBRARIES = frozenset({"whorl", "numpy", "pandas", "functools", "statistics"})

_UFUNCS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "pow": "power"},
    **{"truediv": "divide", "floordiv": "floor_divide", "mod": "remainder"},
    **{"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"},
    **{"lshift": "left_shift", "rshift": "right_shift"},
    **{"lt": "less", "le": "less_equal", "eq": "equal", "ne": "not_equal"},
}

_Operator = Callable[["Encrypted", Any], Any]


def _operator(name: str) -> tuple[_Operator, _Operator]:
    def operate(left: Any, right: Any) -> Any:
        if isinstance(left, str) or isinstance(right, str):
            raise Misuse("a value of type str has no arithmetic or order: compare text with ==", "Circuit")
        return _operate(name, left, right)

    return operate, lambda self, other: operate(other, self)


def _operate(name: str, left: Any, right: Any) -> Any:
    """An operator on one encrypted value. Beside an array, the arrays' rules hold."""
    if not any(isinstance(side, Shaped) or getattr(side, "ndim", 0) for side in (left, right)):
        return apply(name, [left, right])
    from ._array.array import call

    return call(_UFUNCS[name], left, right)


class Encrypted:
    """An encrypted number: an argument of a `whorl.circuit` function, or a `Ciphertext`."""

    # NumPy's scalars then leave `np.int64(3) < x` to us.
    __array_ufunc__ = None

    @property
    def type(self) -> Type:
        """The declared type or, for an exact value, the smallest that holds it."""
        raise NotImplementedError

    def _apply(self, operation: "Operation", operands: Sequence[Any]) -> Sequence["Encrypted"]:
        raise NotImplementedError

    def _apply_to_each(self, operation: "Operation", operands: Sequence[Any]) -> list[Any]:
        """Only an array has this."""
        raise NotImplementedError

    __add__, __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub")
    __mul__, __rmul__ = _operator("mul")
    __truediv__, __rtruediv__ = _operator("truediv")
    __floordiv__, __rfloordiv__ = _operator("floordiv")
    __mod__, __rmod__ = _operator("mod")
    __and__, __rand__ = _operator("and")
    __or__, __ror__ = _operator("or")
    __xor__, __rxor__ = _operator("xor")
    __lshift__, __rlshift__ = _operator("lshift")
    __rshift__, __rrshift__ = _operator("rshift")
    __lt__, __gt__ = _operator("lt")
    __le__, __ge__ = _operator("le")

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None else _operate("eq", self, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None else _operate("ne", self, other)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if modulus is None:
            return _operate("pow", self, exponent)
        return apply("pow_mod", [self, exponent, modulus])

    def __rpow__(self, base: Any, modulus: Any = None) -> Any:
        return _operate("pow", base, self)

    def __matmul__(self, other: Any) -> NoReturn:
        raise Misuse("@ needs arrays on both sides, and this is one encrypted value: use *", "Circuit")

    __rmatmul__ = __matmul__

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __pos__(self) -> Any:
        return self

    def __neg__(self) -> Any:
        return apply("neg", [self])

    def __invert__(self) -> Any:
        return apply("invert", [self])

    def __abs__(self) -> Any:
        return apply("abs", [self])

    def __bool__(self) -> NoReturn:
        raise Misuse(
            "`if`, `while`, `and`, `or`, `not`, `max` and `min` cannot see an encrypted value: choose with "
            "whorl.select(condition, a, b), join conditions with & | ~, and use whorl.maximum or minimum",
            "Circuit",
        )

    def __index__(self) -> NoReturn:
        raise Misuse(
            "an encrypted value cannot become a Python number or index a list: read a clear table with "
            "whorl.lookup(table, index), cast with a type such as u8(x), or decrypt it",
            "Circuit",
        )

    def __hash__(self) -> NoReturn:
        raise Misuse(
            "an encrypted value cannot be sought in a set or dict: use == or whorl.lookup", "Circuit"
        )

    def __round__(self, digits: int | None = None) -> NoReturn:
        raise Misuse("round an encrypted value with whorl.round, which sends ties upward", "Circuit")

    def __trunc__(self) -> NoReturn:
        raise Misuse(
            "drop an encrypted value's fraction with a cast, such as i32(x), which rounds down", "Circuit"
        )


class Expression(Encrypted):
    """A value of the function that is being traced."""

    def __init__(self, trace: "Trace", term: "Term") -> None:
        self._trace, self._term = trace, term

    @property
    def type(self) -> Type:
        return Type(*self._term.type)

    def _apply(self, operation: "Operation", operands: Sequence[Any]) -> Sequence["Expression"]:
        if current_trace.get() is not self._trace:
            raise Error("a value is used outside the circuit function that made it: return it", "Circuit")
        return record(self._trace, operation, operands)

    def __deepcopy__(self, memo: object) -> "Expression":
        return self

    def __repr__(self) -> str:
        return f"<encrypted {self.type}>"


def operation(name: str, type: Type | None = None, number: int = 0) -> "Operation":
    """`number` is the position to round at, the places to move a point, or a table's count of fields."""
    return _native.integer.Operation(name, type._tuple if type else None, number)


def apply(name: str, operands: Sequence[Any], type: Type | None = None) -> Encrypted:
    """Records an operation of a circuit function, or runs one on ciphertexts."""
    return apply_several(operation(name, type), operands)[0]


def apply_several(operation: "Operation", operands: Sequence[Any]) -> list[Encrypted]:
    """The same for an operation that may have several results."""
    for operand in operands:
        if isinstance(operand, Encrypted) and isinstance(operand, Shaped):
            return operand._apply_to_each(operation, operands)
    trace = current_trace.get()
    if trace is not None:
        return list(record(trace, operation, operands))
    for operand in operands:
        if isinstance(operand, Encrypted):
            return list(operand._apply(operation, operands))
    raise Misuse(
        "outside a circuit function, a clear number needs no type: encrypt it with key.encrypt(x, type)"
    )


def record(trace: "Trace", operation: "Operation", operands: Sequence[Any]) -> list[Expression]:
    natives = [traced_operand(trace, operand) for operand in operands]
    return [Expression(trace, term) for term in trace.apply(operation, natives, *_users_line())]


def traced_operand(trace: "Trace", operand: Any) -> "Term | _Clear":
    if not isinstance(operand, Encrypted):
        return clear_operand(operand)
    if isinstance(operand, Expression) and operand._trace is trace:
        return operand._term
    raise Error("a circuit function uses an encrypted value from outside: make it an argument", "Circuit")


def clear_operand(operand: Any) -> "_Clear":
    if type(operand) is int or isinstance(operand, str):
        return operand
    number = clear_number(operand)
    if number is None:
        raise Misuse(f"an encrypted or clear number is needed, not {described(operand)}", "Circuit")
    return (number.numerator, number.denominator) if isinstance(number, Fraction) else number


def _users_line() -> tuple[str, int]:
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
