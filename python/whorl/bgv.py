"""BGV: one ciphertext holds a vector of thousands of integers, and one operation acts on them all."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn

from . import _native
from ._containers import is_container, items, scalar
from ._errors import Error, Misuse, Path, checked, instance, path_text, whole
from ._options import ProgressSetting, options
from ._stored import Keyed, Secret

__all__ = ["Ciphertext", "PublicKey", "SecretKey", "ServerKey", "SwitchKey", "keygen"]

_LARGEST_STEP = (1 << 63) - 1
_MAX_VALUES = 1 << 22


class _Packed(Keyed):
    @property
    def modulus(self) -> int:
        """Values are integers below this, and arithmetic wraps at it."""
        return int(self._handle.params().modulus())

    @property
    def slot_shape(self) -> tuple[int, ...]:
        """The slots as an array, the last dimension varying fastest."""
        return tuple(self._handle.params().shape())

    @property
    def slots(self) -> int:
        """The values that one ciphertext holds. A longer vector takes several."""
        return math.prod(self.slot_shape)

    def _integer(self, value: Any, what: str, modulus: int) -> int:
        return whole(scalar(value, what), what, 1 - modulus, modulus - 1)

    def _elements(self, values: Any) -> list[list[int]]:
        """The coordinates of each slot, from 0 up."""
        listed = items(values, "the vector", limit=_MAX_VALUES, flat=True)
        modulus = self.modulus
        degree = self._handle.params().slot_degree()
        elements = []
        for index, item in enumerate(listed):
            if type(item) is int and -modulus < item < modulus:
                elements.append([item % modulus])
                continue
            what = f"the value at index {index}"
            coordinates = items(item, what) if is_container(item) else [item]
            if len(coordinates) > degree:
                cure = "encrypt one column at a time, or flatten the array"
                raise Error(f"{what} has {len(coordinates)} coordinates, but a slot has {degree}: {cure}")
            elements.append([self._integer(number, what, modulus) % modulus for number in coordinates])
        return elements


class Ciphertext(_Packed):
    """An encrypted vector. Once attached to a server key it has `+`, `-`, `*` and `**`, value by value,
    with another ciphertext, an integer, or a list or array of equal length; `@` is the dot product,
    or the product with a clear matrix.

    An operation first recrypts its operands if their noise calls for it, or else refuses.
    """

    _native_class = _native.bgv.Ciphertext
    _handle: _native.bgv.Ciphertext
    _server: "ServerKey | None" = None
    _settings: _native.Options

    def __len__(self) -> int:
        return int(self._handle.count())

    def __bool__(self) -> NoReturn:
        raise Misuse("a ciphertext is neither true nor false: decrypt it first")

    def __eq__(self, other: object) -> NoReturn:
        raise Misuse("BGV ciphertexts cannot be compared: decrypt them first")

    __hash__ = object.__hash__

    def __copy__(self) -> "Ciphertext":
        return self

    def __deepcopy__(self, memo: object) -> "Ciphertext":
        return self

    @property
    def capacity(self) -> float:
        """The bits by which its noise may still grow."""
        return float(self._handle.capacity())

    def _key(self) -> _native.bgv.ServerKey:
        if self._server is None:
            raise Misuse("computing needs the server key: use x = server.attach(x) first")
        return self._server._handle

    def _with(self, handle: _native.bgv.Ciphertext) -> "Ciphertext":
        result = Ciphertext._wrap(handle)
        result._server = self._server
        result._settings = self._settings
        return result

    def _binary(self, operator: Literal["+", "-", "*"], other: Any) -> "Ciphertext":
        right: _native.bgv.Ciphertext | list[list[int]] | int
        attached = self
        if isinstance(other, Ciphertext):
            right = other._handle
            if self._server is None:
                attached = other
        elif is_container(other):
            right = self._elements(other)
        else:
            right = self._integer(other, "a constant", self.modulus)
        result = attached._key().binary(self._handle, operator, right, attached._settings)
        return attached._with(result)

    def __add__(self, other: Any) -> "Ciphertext":
        return self._binary("+", other)

    def __sub__(self, other: Any) -> "Ciphertext":
        return self._binary("-", other)

    def __mul__(self, other: Any) -> "Ciphertext":
        return self._binary("*", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> "Ciphertext":
        return (-self)._binary("+", other)

    def __pos__(self) -> "Ciphertext":
        return self

    def __neg__(self) -> "Ciphertext":
        return self._binary("*", -1)

    def __pow__(self, exponent: int, modulus: int | None = None) -> "Ciphertext":
        if modulus is not None and whole(modulus, "the modulus", 0, _LARGEST_STEP) != self.modulus:
            raise Misuse(f"arithmetic under this key is modulo {self.modulus}, and no other number")
        exponent = whole(exponent, "an exponent", 0, (1 << 32) - 1)
        return self._with(self._key().pow(self._handle, exponent, self._settings))

    def __matmul__(self, other: Any) -> "Ciphertext":
        return self.dot(other)

    def __rmatmul__(self, other: Any) -> "Ciphertext":
        return self._product(other, on_the_left=True)

    def _unsupported(self, *_: object) -> NoReturn:
        raise Misuse("BGV has only +, -, *, ** and @; for division, bits and comparisons use whorl.circuit")

    __truediv__ = __floordiv__ = __mod__ = __divmod__ = __lshift__ = __rshift__ = _unsupported
    __rtruediv__ = __rfloordiv__ = __rmod__ = __rdivmod__ = __rlshift__ = __rrshift__ = __rpow__ = (
        _unsupported
    )
    __and__ = __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = __invert__ = _unsupported
    __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __round__ = _unsupported

    def __getitem__(self, index: object) -> NoReturn:
        raise Misuse(
            "the values of a BGV vector cannot be taken one by one: use x.sum() or x.rotate(k), pick some "
            "with a list of 0s and 1s as in x * [1, 0, 0], or decrypt it"
        )

    def __int__(self) -> NoReturn:
        raise Misuse("a ciphertext cannot become a Python number: decrypt it first")

    __float__ = __int__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """To NumPy a whole vector is one object, so arrays of vectors can be added up and scaled."""
        import numpy

        holder = numpy.empty((), object)
        holder[()] = self
        return holder

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _numpy_call(
            ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}", inputs, keywords
        )

    def __array_function__(
        self, function: Any, _: object, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Any:
        return _numpy_call(function.__name__, args, keywords)

    @checked
    def sum(self) -> "Ciphertext":
        """The sum of all values, at every position."""
        return self._with(self._key().sum(self._handle, self._settings))

    @checked
    def dot(self, other: Any) -> "Ciphertext":
        """The sum of the products with a vector, at every position; or the product with a clear matrix."""
        return self._product(other, on_the_left=False)

    def _product(self, other: Any, *, on_the_left: bool) -> "Ciphertext":
        if not isinstance(other, Ciphertext):
            other = items(other, "the other vector", limit=_MAX_VALUES, flat=True)
        if isinstance(other, Ciphertext) or not any(map(is_container, other)):
            return self._binary("*", other).sum()
        modulus = self.modulus
        rows = [
            [
                self._integer(value, "a value of the matrix", modulus) % modulus
                for value in items(row, "a row of the matrix")
            ]
            for row in other
        ]
        if len(set(map(len, rows))) > 1:
            raise Error("the rows of the matrix differ in length")
        if not on_the_left:
            if len(rows) != len(self):
                raise Error(f"the matrix has {len(rows)} rows, and the vector before it {len(self)} values")
            rows = [list(column) for column in zip(*rows, strict=True)]
        return self._with(self._key().transform(self._handle, rows, self._settings))

    @checked
    def rotate(self, steps: int, *, dimension: int | None = None) -> "Ciphertext":
        """Moves the value at i to i + steps, wrapping around: along the vector, as `numpy.roll` does, or
        along one dimension of `slot_shape` if all slots are filled."""
        along = None if dimension is None else whole(dimension, "the dimension", 0, len(self.slot_shape) - 1)
        steps = whole(steps, "steps", -_LARGEST_STEP, _LARGEST_STEP)
        return self._with(self._key().rotate(self._handle, steps, along, self._settings))

    @checked
    def frobenius(self, times: int = 1) -> "Ciphertext":
        """Applies the Frobenius map of the slots' Galois ring. Integers are left as they are."""
        times = whole(times, "times", -_LARGEST_STEP, _LARGEST_STEP)
        return self._with(self._key().frobenius(self._handle, times, self._settings))

    @checked
    def recrypt(self) -> "Ciphertext":
        """Recrypts now, without waiting until the noise calls for it."""
        return self._with(self._key().recrypt(self._handle, self._settings))


def _either_side(
    method: Callable[..., Ciphertext], reflected: Callable[..., Ciphertext]
) -> Callable[..., Ciphertext]:
    return lambda a, b: method(a, b) if isinstance(a, Ciphertext) else reflected(b, a)


def _numpy_dot(a: Any, b: Any, along_rows: bool = False) -> Ciphertext:
    """With a number on one side, `numpy.dot` multiplies. `numpy.inner` always goes along a matrix's rows."""
    x, other = (a, b) if isinstance(a, Ciphertext) else (b, a)
    return (
        x._product(other, on_the_left=along_rows or x is b)
        if isinstance(other, Ciphertext) or is_container(other)
        else x._binary("*", other)
    )


# The NumPy functions that a vector serves, under NumPy's own names for their parameters.
_NUMPY: dict[str, Callable[..., Any]] = {
    "add": _either_side(Ciphertext.__add__, Ciphertext.__radd__),
    "subtract": _either_side(Ciphertext.__sub__, Ciphertext.__rsub__),
    "multiply": _either_side(Ciphertext.__mul__, Ciphertext.__rmul__),
    "power": _either_side(Ciphertext.__pow__, Ciphertext._unsupported),
    "matmul": _either_side(Ciphertext.__matmul__, Ciphertext.__rmatmul__),
    "negative": Ciphertext.__neg__,
    "positive": Ciphertext.__pos__,
    "square": lambda x: x * x,
    "dot": lambda a, b: _numpy_dot(a, b),
    "inner": lambda a, b: _numpy_dot(a, b, True),
    "sum": lambda a: a.sum(),
    "roll": lambda a, shift: Ciphertext.rotate(instance(a, Ciphertext, "what is rolled"), shift),
}


def _numpy_call(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if name not in _NUMPY:
        raise Misuse(f"numpy.{name} cannot take a BGV vector; these can: {', '.join(_NUMPY)}")
    # A vector has one axis, so naming that changes nothing.
    rest = {key: value for key, value in keywords.items() if key != "axis" or value not in (None, 0, -1)}
    try:
        inspect.signature(_NUMPY[name]).bind(*args, **rest)
    except TypeError as failure:
        raise Misuse(f"numpy.{name} on a BGV vector takes only its operands: {failure}") from None
    return _NUMPY[name](*args, **rest)


class _EncryptionKey(_Packed):
    _handle: _native.bgv.SecretKey | _native.bgv.PublicKey

    @checked
    def encrypt(self, values: Any) -> Ciphertext:
        """Encrypts integers below `modulus`; -k stands for `modulus - k`. A list in place of
        an integer is an element of the slots' Galois ring, as its coefficients from the constant up."""
        return Ciphertext._wrap(self._handle.encrypt(self._elements(values)))

    @property
    def slot_polynomial(self) -> list[int]:
        """The coefficients of f from the constant up, where a slot is Z[Y]/(modulus, f)."""
        return list(self._handle.slot_polynomial())


class PublicKey(_EncryptionKey):
    """Lets anyone encrypt for a secret key."""

    _native_class = _native.bgv.PublicKey
    _handle: _native.bgv.PublicKey


class SecretKey(_EncryptionKey, Secret):
    """Encrypts and decrypts. Its files are readable by their owner alone; a pickle holds it in the clear."""

    _native_class = _native.bgv.SecretKey
    _handle: _native.bgv.SecretKey

    @classmethod
    @checked
    def from_seed(cls, seed: bytes, params: Path = "bgv", *, insecure: bool = False) -> "SecretKey":
        """The key that 32 secret random bytes stand for, the same on every machine and in every release."""
        if len(instance(seed, bytes, "the seed")) != 32:
            raise Error(f"the seed must have 32 bytes, not {len(seed)}")
        found = _native.bgv.Params(path_text(params))
        return cls._wrap(_native.bgv.SecretKey.from_seed(found, seed, options(insecure=insecure)))

    @checked
    def decrypt(self, ciphertext: Ciphertext, *, signed: bool = False) -> list[Any]:
        """The integers in a ciphertext; for elements of the Galois ring, a list of coefficients for each.
        They run from 0 up or, if `signed`, lie around 0."""
        handle = instance(ciphertext, Ciphertext, "what is decrypted")._handle
        elements = self._handle.decrypt(handle)
        read = self._handle.params().signed if instance(signed, bool, "signed") else list
        if handle.holds_integers():
            return read([element[0] for element in elements])
        return [read(element) for element in elements]

    @checked
    def server_key(
        self, *, threads: int | None = None, progress: ProgressSetting = None, memory_limit: int | None = None
    ) -> "ServerKey":
        """Makes a server key. Any number of them can serve one secret key."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return ServerKey._wrap(self._handle.server_key(settings))

    def public_key(self) -> PublicKey:
        """Makes a public key."""
        return PublicKey._wrap(self._handle.public_key())


class ServerKey(_Packed):
    """Lets a server compute on ciphertexts that it cannot read. Threads may share it."""

    _native_class = _native.bgv.ServerKey
    _handle: _native.bgv.ServerKey

    @checked
    def attach(
        self,
        *ciphertexts: Ciphertext,
        threads: int | None = None,
        progress: ProgressSetting = False,
        memory_limit: int | None = None,
    ) -> Any:
        """A copy of each ciphertext on which operators run at once under this key, with these settings."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)

        def attached(ciphertext: Ciphertext) -> Ciphertext:
            copy = Ciphertext._wrap(instance(ciphertext, Ciphertext, "what is attached")._handle)
            self._handle.check(copy._handle)
            copy._server = self
            copy._settings = settings
            return copy

        return attached(ciphertexts[0]) if len(ciphertexts) == 1 else tuple(map(attached, ciphertexts))


class SwitchKey(_Packed):
    """Moves ciphertexts from an old key to a new one, on the server. Its `key_id` is the new key's.

    Whoever has both it and the new secret key can read all that the old key ever encrypted.
    """

    _native_class = _native.bgv.SwitchKey
    _handle: _native.bgv.SwitchKey

    @checked
    def __init__(
        self, old: SecretKey, new: PublicKey, *, insecure: bool = False, memory_limit: int | None = None
    ) -> None:
        self._handle = _native.bgv.SwitchKey(
            instance(old, SecretKey, "the old key")._handle,
            instance(new, PublicKey, "the new key")._handle,
            options(insecure=insecure, memory_limit=memory_limit),
        )

    @property
    def old_key_id(self) -> str:
        """The identity of the key whose ciphertexts it takes."""
        return self._handle.old_key_id()

    @checked
    def apply(self, data: Any, *, out: Path | None = None, threads: int | None = None) -> Any:
        """A `Ciphertext` or a `whorl.slots.Table` under the new key. A table may go to the file `out`."""
        if hasattr(data, "_switched"):
            return data._switched(self, out, options(threads=threads))
        if out is not None:
            raise Misuse("out is for a table; save a ciphertext with its own save")
        handle = instance(data, Ciphertext, "what is moved")._handle
        return Ciphertext._wrap(self._handle.apply(handle, options(threads=threads)))


@checked
def keygen(
    params: Path = "bgv",
    *,
    insecure: bool = False,
    threads: int | None = None,
    progress: ProgressSetting = None,
    memory_limit: int | None = None,
) -> tuple[SecretKey, ServerKey]:
    """Makes a secret key and its server key, for a BGV preset's name or a parameter file."""
    settings = options(threads=threads, progress=progress, insecure=insecure, memory_limit=memory_limit)
    secret, server = _native.bgv.keygen(_native.bgv.Params(path_text(params)), settings)
    return SecretKey._wrap(secret), ServerKey._wrap(server)
