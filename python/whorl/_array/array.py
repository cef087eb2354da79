"""The array itself: its operators and methods, which all lead to `functions`, and its files."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from .. import _native
from .._ciphertext import Ciphertext, Ciphertexts, attached_key
from .._errors import Error, Misuse, Path, checked, instance
from .._expression import Encrypted, Expression, current_trace, traced_operand
from .._lowering import Lowering
from .._options import options
from .._structure import Shaped, filled, leaves, mapped
from .._types import Type
from . import numbers

if TYPE_CHECKING:
    from .._native.integer import Operation

# Of a rounded result, such as the mean of integers.
LEAST_FRACTION_BITS = 8

_INDEXED_NAME = re.compile(r"(.*?)((?:\[\d+\])*)\Z", re.S)


@dataclass(frozen=True)
class Kind:
    """What NumPy would keep in a dtype."""

    # The most fraction bits in any type that the array was computed from.
    precision: int = 0
    is_bool: bool = False

    @property
    def bits(self) -> int:
        """The fraction bits of a result that has to be rounded."""
        return max(self.precision, LEAST_FRACTION_BITS)


@functools.cache
def _functions() -> ModuleType:
    from . import functions

    return functions


def call(name: str, *args: Any, **keywords: Any) -> Any:
    """NumPy's function of that name."""
    return _functions().call(name, args, keywords)


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: call(name, self, *args, **keywords)


def _operators(name: str) -> tuple[Any, Any, Any]:
    def in_place(self: "Array", other: Any) -> Any:
        return call(name, self, other, out=self) if self.ndim else call(name, self, other)

    return _method(name), lambda self, other: call(name, other, self), in_place


class Array(Encrypted, Shaped):
    """An encrypted array: an argument of type `whorl.array(...)`, or the ciphertexts for one.

    It takes NumPy's operators, functions and methods. One item of it, or a total, is an array of shape ().
    """

    # A NumPy array of Expressions or of Ciphertexts. In a result's shape, it holds their Types.
    _items: Any
    _kind: Kind

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise Misuse(
            "an Array is an argument of type whorl.array(...), or comes from key.encrypt(x, that type)"
        )

    @classmethod
    def _of(cls, items: Any, kind: Kind) -> "Array":
        array = cls.__new__(cls)
        array._items, array._kind = items, kind
        return array

    @classmethod
    def _of_leaves(cls, leaves: list[Any], shape: tuple[int, ...], kind: Kind) -> Any:
        """An Array or, of clear numbers, one of NumPy's."""
        from . import items

        if leaves and not isinstance(leaves[0], Encrypted | Type):
            return items.clear_array(leaves, shape, kind.is_bool)
        return cls._of(items.objects(leaves, shape), kind)

    def _leaves(self) -> Sequence[Any]:
        return list(self._items.flat)

    def _with_leaves(self, leaves: list[Any]) -> Any:
        return self._of_leaves(leaves, self.shape, self._kind) if self.ndim else leaves[0]

    def _with_items(self, items: list[Any], type: Type | None = None) -> "Array":
        """Numbers in the same shape, that were cast to `type` if there is one."""
        kind = Kind(self._kind.precision if type is None else type.fraction_bits)
        return self._of_leaves(items, self.shape, kind)  # type: ignore[no-any-return]

    def _as_number(self, type: Type, name: str) -> Any:
        if self.ndim:
            raise Misuse(f"{name} must be one value of type {type}, not an array of shape {self.shape}")
        item = self._items.item()
        if not type.fraction_bits or item.type.fraction_bits <= type.fraction_bits:
            return item
        return computed(lambda value: numbers.rounded(value, type.fraction_bits), item)

    def _apply_to_each(self, operation: "Operation", operands: Sequence[Any]) -> list[Any]:
        return list(computed(_functions().apply_to_each, operation, operands))

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(self._items.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> Type:
        """The smallest type that holds every item's."""
        types = {item if isinstance(item, Type) else item.type for item in self._leaves()} or {Type(1)}
        is_signed = any(type.signed for type in types)
        fraction_bits = max(type.fraction_bits for type in types)
        magnitude_bits = max(type.width - type.fraction_bits - type.signed for type in types)
        return Type(magnitude_bits + fraction_bits + is_signed, is_signed, fraction_bits)

    @property
    def T(self) -> Any:
        return call("transpose", self)

    @checked
    def save(self, path: Path) -> None:
        """Writes an array of ciphertexts as `Ciphertexts`, named `value[0]` and so on."""
        named = {name: instance(item, Ciphertext, "what is saved") for name, item in leaves(self, "value")}
        Ciphertexts(named).save(path)

    @classmethod
    @checked
    def load(cls, path: Path, name: str | None = None) -> "Array":
        """Reads what `save` or the command line wrote. If the file has several arrays, give one's `name`."""
        arrays: dict[str, dict[tuple[int, ...], Ciphertext]] = {}
        for label, ciphertext in Ciphertexts.load(path).items():
            stem, indexes = _INDEXED_NAME.findall(label)[0]
            arrays.setdefault(stem, {})[tuple(map(int, re.findall(r"\d+", indexes)))] = ciphertext
        name = next(iter(arrays)) if name is None and len(arrays) == 1 else name
        if name not in arrays:
            raise Error(f"{path} holds {', '.join(arrays)}: give one of those names", "File")
        found = arrays[name]
        shape = tuple(max(indexes) + 1 for indexes in zip(*found, strict=False))
        if len(found) != math.prod(shape) or any(len(index) != len(shape) for index in found):
            raise Error(f"{name} in {path} is not a whole array: read it with whorl.Ciphertexts.load", "File")
        items = [found[index] for index in sorted(found)]
        array: Array = cls._of_leaves(items, shape, Kind(max(item.type.fraction_bits for item in items)))
        return array

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:  # type: ignore[override]
        if "out" in keywords:
            keywords["out"] = keywords["out"][0]
        return call(
            ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}", *inputs, **keywords
        )

    def __array_function__(
        self, function: Any, _: object, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Any:
        return call(f"{function.__module__}.{function.__name__}".removeprefix("numpy."), *args, **keywords)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        from .items import objects

        # So np.array([x.sum(), x.max()]) holds those two.
        if not self.ndim and dtype in (None, object):
            return objects([self], ())
        raise Misuse(
            "an encrypted array cannot become or index one of NumPy's, as in np.asarray(x), table[x] or "
            "np.take(table, x): join arrays with np.stack, "
            "read a clear table with whorl.lookup(table, x), or "
            "decrypt it",
            "Circuit",
        )

    def __len__(self) -> int:
        if not self.ndim:
            raise Misuse("one encrypted value has no length and no items", "Circuit")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        from .items import objects

        len(self)
        return (self._of(row if self.ndim > 1 else objects([row], ()), self._kind) for row in self._items)

    def __getitem__(self, index: Any) -> Any:
        return call("indexing", self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        call("assignment", self, index, value)

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchAttribute(
            f"an encrypted array has no {name}: docs/arrays.md lists what it has", "Circuit"
        )

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None else call("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None else call("not_equal", self, other)

    def __contains__(self, value: object) -> NoReturn:
        raise Misuse("`in` cannot see an encrypted array: use np.any(x == value)", "Circuit")

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        power = call("power", self, exponent)
        return power if modulus is None else power % modulus

    def __round__(self, digits: int | None = None) -> Any:
        return call("round", self, digits or 0)

    def __copy__(self) -> Any:
        return call("copy", self)

    def __deepcopy__(self, memo: object) -> Any:
        return call("copy", self)

    def __repr__(self) -> str:
        return f"<encrypted array of {self.type}, shape {self.shape}>"

    __hash__ = Encrypted.__hash__
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __rpow__, __ipow__ = _operators("power")[1:]
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("absolute"), _method("invert")

    all, any = _method("all"), _method("any")
    argmax, argmin, argsort = _method("argmax"), _method("argmin"), _method("argsort")
    astype, clip, round = _method("astype"), _method("clip"), _method("round")
    copy, ravel, squeeze = _method("copy"), _method("ravel"), _method("squeeze")
    cumprod, cumsum = _method("cumprod"), _method("cumsum")
    diagonal, dot, trace = _method("diagonal"), _method("dot"), _method("trace")
    max, mean, min = _method("max"), _method("mean"), _method("min")
    prod, std, sum, var = _method("prod"), _method("std"), _method("sum"), _method("var")
    repeat, swapaxes, take = _method("repeat"), _method("swapaxes"), _method("take")

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, **keywords: Any) -> Any:
        return call("reshape", self, shape[0] if len(shape) == 1 else shape, **keywords)

    def transpose(self, *axes: Any) -> Any:
        return call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def sort(self, *args: Any, **keywords: Any) -> None:
        self[...] = call("sort", self, *args, **keywords)


class _NoSuchAttribute(Error, AttributeError):
    pass


def computed(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, which works on Expressions. On ciphertexts it runs at once, as one circuit."""
    if current_trace.get() is not None:
        return function(*operands)
    trace = _native.integer.Trace()
    inputs: list[tuple[str, Ciphertext]] = []

    def symbols(value: Any) -> Any:
        if isinstance(value, Expression):
            raise Error("a value is used outside the circuit function that made it: return it", "Circuit")
        if isinstance(value, Ciphertext):
            inputs.append((f"operand {len(inputs) + 1}", value))
            return Expression(trace, trace.input_for(inputs[-1][0], value._handle))
        if isinstance(value, Array):
            return Array._of_leaves(list(map(symbols, value._leaves())), value.shape, value._kind)
        if isinstance(value, dict):
            return {key: symbols(item) for key, item in value.items()}
        return type(value)(map(symbols, value)) if type(value) in (list, tuple) else value

    token = current_trace.set(trace)
    try:
        result = function(*symbols(operands))
    finally:
        current_trace.reset(token)
    server = attached_key([ciphertext for _, ciphertext in inputs])
    types = mapped(
        lambda name, item: Type(*trace.output(name, traced_operand(trace, item))), result, "result"
    )
    program = Lowering(trace, types, False).program(server._handle.params(), None)
    named = _native.Ciphertexts([(name, ciphertext._handle) for name, ciphertext in inputs])
    outputs = server._handle.run(program, [named], options()).values()
    ciphertexts = [Ciphertext._wrap(output)._attached(server) for output in outputs]
    if isinstance(result, Array):
        return Array._of_leaves(ciphertexts, result.shape, result._kind)
    return filled(result, ciphertexts)
