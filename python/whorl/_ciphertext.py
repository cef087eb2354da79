"""Encrypted values, alone or named."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from . import _native
from ._errors import Error, checked, instance
from ._expression import Encrypted, clear_operand, operation
from ._options import options
from ._stored import Keyed
from ._types import Type

if TYPE_CHECKING:
    from ._keys import ServerKey
    from ._native.integer import Evaluator, Operation

# Each keeps the programs that were planned for one key's operators.
_evaluators: "WeakKeyDictionary[ServerKey, Evaluator]" = WeakKeyDictionary()


class Ciphertext(Encrypted, Keyed):
    """One encrypted number. After `ServerKey.attach`, each operator on it runs at once."""

    _native_class = _native.Ciphertext
    _server: "ServerKey | None" = None

    @property
    def type(self) -> Type:
        return Type(*self._handle.type())

    @property
    def public_bits(self) -> int:
        """How many bits are not encrypted, because the circuit that made them sets them to a constant."""
        return int(self._handle.public_bits())

    def _attached(self, server: "ServerKey") -> "Ciphertext":
        copy = Ciphertext._wrap(self._handle)
        copy._server = server
        return copy

    def _apply(self, operation: "Operation", operands: Sequence[Any]) -> list["Ciphertext"]:
        server = attached_key([value for value in operands if isinstance(value, Ciphertext)])
        natives = [each._handle if isinstance(each, Ciphertext) else clear_operand(each) for each in operands]
        if server not in _evaluators:
            _evaluators[server] = _native.integer.Evaluator(server._handle)
        results = _evaluators[server].apply(operation, natives, options())
        return [Ciphertext._wrap(result)._attached(server) for result in results]

    def _as_argument(self, server: "ServerKey", type: Type) -> "Ciphertext":
        """Converts it as a call inside a circuit would. If it may not fit, the run refuses it by name."""
        if self.type == type:
            return self
        attached = self._attached(server)
        try:
            return attached._apply(operation("convert", type), [attached])[0]
        except Error:
            return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1 kept exactness in the pickle, and not in the ciphertext."""
        if state.get("_is_exact"):
            self._handle = _native.integer.made_exact(self._handle)

    def __repr__(self) -> str:
        return f"<Ciphertext {self.type} of key {self.key_id} ({self.params})>"


def attached_key(ciphertexts: Sequence[Ciphertext]) -> "ServerKey":
    for ciphertext in ciphertexts:
        if ciphertext._server is not None:
            return ciphertext._server
    raise Error(
        "computing on ciphertexts needs a server key: a, b = server.attach(a, b), or f.run(server, a, b)"
    )


class Ciphertexts(Keyed, Mapping[str, Ciphertext]):
    """Ciphertexts by name: the files that `whorl encrypt` and `whorl run` write."""

    _native_class = _native.Ciphertexts

    @checked
    def __init__(self, values: Mapping[str, Ciphertext]) -> None:
        """Gathers ciphertexts, each for the input of its name."""
        named = dict(instance(values, Mapping, "the values"))  # type: ignore[type-abstract]
        self._handle = _native.Ciphertexts(
            [
                (instance(name, str, "a name"), instance(value, Ciphertext, name)._handle)
                for name, value in named.items()
            ]
        )

    @cached_property
    def _values(self) -> dict[str, Ciphertext]:
        pairs = zip(self._handle.ports(), self._handle.values(), strict=True)
        return {name: Ciphertext._wrap(value) for (name, _), value in pairs}

    def __getitem__(self, name: str) -> Ciphertext:
        if name not in self._values:
            raise _NoSuchName(f"no value is called {name!r}: there are {', '.join(self._values)}")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class _NoSuchName(Error, KeyError):
    pass
