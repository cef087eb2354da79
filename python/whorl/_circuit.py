"""Circuits: from Python functions or from files."""

import contextlib
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from . import _native
from ._array import Array, ArrayType
from ._ciphertext import Ciphertext, Ciphertexts, attached_key
from ._containers import aligned, names_of
from ._errors import Error, Misuse, Path, checked, described, instance, path_text
from ._expression import current_trace
from ._function import Function, Signature
from ._keys import EncryptionKey, ServerKey, find_params
from ._lowering import Lowering
from ._options import ProgressSetting, options
from ._ports import by_port
from ._structure import filled, leaves
from ._types import ListType, Type
from ._wraps import CheckedResult


@dataclass(frozen=True)
class Stats:
    """What one run costs. `depth` counts the bootstraps on the longest path."""

    bootstraps: int
    depth: int
    log2_failure: float
    params: str
    _program: Callable[[int | None], _native.Program] = field(repr=False, compare=False)

    @checked
    def seconds(self, threads: int | None = None) -> float:
        """The estimated time of the circuit as it would be planned for that many threads."""
        return self._program(threads).seconds(options(threads=threads))


class Circuit:
    """A function on encrypted values. `whorl.circuit` and `whorl.load` make one.

    Calling it inlines it in another circuit function, runs it on attached ciphertexts, or simulates it.
    """

    _function: Function | None = None
    _signature: Signature | None = None
    _signed_digits = False
    _lowerings: dict[str, Lowering]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise Misuse("a Circuit is made by @whorl.circuit or whorl.load(path)")

    @property
    def inputs(self) -> dict[str, Type]:
        """The type of each input port, in order."""
        return {name: Type(*type) for name, type in self._native_circuit().inputs()}

    @property
    def outputs(self) -> dict[str, Type]:
        """The type of each output port, in order."""
        return {name: Type(*type) for name, type in self._native_circuit().outputs()}

    @property
    def stats(self) -> Stats:
        """The cost on this machine's cores, under `gate` or, for signed digits, `lut5`."""
        return self.plan()

    @checked
    def plan(self, params: Path | None = None, *, threads: int | None = None) -> Stats:
        """The cost under other parameters or on another number of threads."""
        planner = functools.partial(self._fixed().program, None if params is None else find_params(params))
        program = planner(threads)
        return Stats(*program.stats(), program.params().name(), planner)

    def simulate(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs, on clear numbers, the very program that encryption would run."""
        lowering, values = self._bind(args, kwargs)
        return lowering.simulate(_texts(values))

    def simulate_checked(self, /, *args: Any, **kwargs: Any) -> CheckedResult:
        """The result of `simulate`, and each wrap that happens on the way to it, with its line."""
        lowering, values = self._bind(args, kwargs)
        texts = _texts(values)
        return CheckedResult(lowering.simulate(texts), lowering.wraps_on(texts))

    @checked
    def encrypt(self, key: EncryptionKey, /, *args: Any, **kwargs: Any) -> Ciphertexts:
        """Encrypts all the arguments, each under its type, with a secret or public key."""
        if not isinstance(key, EncryptionKey):
            raise Misuse(
                f"the first argument of encrypt must be a secret or public key, not {described(key)}"
            )
        lowering, values = self._bind(args, kwargs)
        return Ciphertexts._wrap(key._handle.encrypt_inputs(lowering.circuit(None), _texts(values)))

    @checked
    def run(
        self,
        server: ServerKey,
        /,
        *args: Any,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
        repeatable: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Runs on ciphertexts: one for each argument, or `Ciphertexts` that name them all.

        The results have the function's shape, and the server key attached. A `repeatable` run gives the same
        bytes for the same inputs and key, on any number of threads.
        """
        instance(server, ServerKey, "the first argument of run")
        settings = options(
            threads=threads, progress=progress, memory_limit=memory_limit, repeatable=repeatable
        )
        if repeatable:
            # The plan must not depend on the machine. The settings keep the threads that run it.
            threads = 1
        if args and not kwargs and all(isinstance(argument, Ciphertexts) for argument in args):
            lowering, inputs = self._for_names(args), [argument._handle for argument in args]
        else:
            lowering, values = self._bind(args, kwargs)
            named = [
                (name, server._admitted(_ciphertext(name, type, value))._as_argument(server, type)._handle)
                for name, type, value in values
            ]
            inputs = [_native.Ciphertexts(named)] if named else []
        server._handle.check_inputs(lowering.circuit(threads), inputs)
        outputs = server._handle.run(lowering.program(server._handle.params(), threads), inputs, settings)
        return server.attach(filled(lowering.result, list(map(Ciphertext._wrap, outputs.values()))))

    @checked
    def save(self, path: Path, *, threads: int | None = None) -> None:
        """Writes a file for `whorl.load` and the command line, with adders that suit that many threads."""
        self._native_circuit(threads).save(path_text(path))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        trace = current_trace.get()
        if trace is not None:
            if self._function is None:
                raise Error(
                    "a loaded or unpickled circuit cannot be called by another: run it apart", "Circuit"
                )
            return self._function.inline(trace, args, kwargs)
        ciphertexts = [value for _, value in leaves([args, kwargs]) if isinstance(value, Ciphertext)]
        if ciphertexts:
            return self.run(attached_key(ciphertexts), *args, **kwargs)
        return self.simulate(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the lowered circuit, so it loads without the function's source."""
        return {"_signature": self._signature, "_lowerings": {"": self._fixed()}}

    def __repr__(self) -> str:
        if self._signature:
            return f"<Circuit {self._signature.name}({', '.join(self._signature.shapes)})>"
        return f"<Circuit of {len(self.inputs)} inputs and {len(self.outputs)} outputs>"

    def _native_circuit(self, threads: int | None = None) -> _native.Circuit:
        return self._fixed().circuit(threads)

    def _fixed(self) -> Lowering:
        if self._function is None:
            return self._lowerings[""]
        types = self._function.signature.fixed_types()
        if types is None:
            name = self._function.signature.name
            raise Error(
                f"this needs the length of each list that {name} takes: write u8[4] for list[u8]", "Circuit"
            )
        return self._lowering(types)

    def _lowering(self, types: dict[str, Any]) -> Lowering:
        if self._function is None:
            return self._fixed()
        key = repr(types)
        if key not in self._lowerings:
            trace, result = self._function.trace(types)
            self._lowerings[key] = Lowering(trace, result, self._signed_digits)
        return self._lowerings[key]

    def _for_names(self, offers: Sequence[Ciphertexts]) -> Lowering:
        """The lengths of open lists are read from the names, such as `bids[3]`."""
        if self._function is None or self._function.signature.fixed_types() is not None:
            return self._fixed()
        return self._lowering(
            self._function.signature.types_for({name for offer in offers for name in offer})
        )

    def _bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Lowering, list[tuple[str, Type, Any]]]:
        """The circuit for these arguments, and each port's name, type and value."""
        args, kwargs = self._aligned(args, kwargs)
        if self._signature is None:
            return self._fixed(), _by_port(self.inputs, args, kwargs)
        values = []

        def note(_: str, type: Type, value: Any) -> Type:
            values.append(value)
            return type

        types = self._signature.bind(args, kwargs, note)
        return self._lowering(types), [
            (*port, value) for port, value in zip(leaves(types), values, strict=True)
        ]

    def _aligned(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """The arguments, with the Series among those that are lists in the order of one index."""
        shapes = self._signature.shapes if self._signature else {}
        names = [*shapes, *(f"argument {place + 1}" for place in range(len(shapes), len(args)))][: len(args)]
        given = {**dict(zip(names, args, strict=True)), **kwargs}
        if self._signature:
            lists = {
                name: given[name] for name in given if isinstance(shapes.get(name), ListType | ArrayType)
            }
        else:
            lists = {name: value for name, value in given.items() if names_of(value) is None}
        given.update(aligned(lists, strict=False))
        return [given[name] for name in names], {name: given[name] for name in kwargs}


def _by_port(
    ports: dict[str, Type], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[tuple[str, Type, Any]]:
    given = by_port(list(ports), args, kwargs)
    return [(name, type, given[name]) for name, type in ports.items()]


def _texts(values: list[tuple[str, Type, Any]]) -> list[str]:
    texts = []
    for name, type, value in values:
        try:
            texts.append(type._text(value))
        except Error as failure:
            raise Error(f"{name}: {failure}", failure.kind) from None
    return texts


def _ciphertext(name: str, type: Type, value: Any) -> Ciphertext:
    value = value._as_number(type, name) if isinstance(value, Array) else value
    if not isinstance(value, Ciphertext):
        raise Misuse(
            f"{name} must be a Ciphertext, not {described(value)}: encrypt it as {type}, or use simulate"
        )
    return value


@overload
def circuit(function: Callable[..., Any], /, *, digits: Literal["binary", "signed"] = ...) -> Circuit: ...


@overload
def circuit(*, digits: Literal["binary", "signed"] = ...) -> Callable[[Callable[..., Any]], Circuit]: ...


def circuit(function: Any = None, /, *, digits: str = "binary", **unknown: Any) -> Any:
    """Turns a function whose arguments have whorl's types into a `Circuit`.

    `digits="signed"` gives the shallow form, which needs keys from `keygen("lut5")`.
    """
    if digits not in ("binary", "signed") or unknown:
        raise Misuse('the one setting of whorl.circuit is digits="binary" or digits="signed"')
    # Postponed annotations may name the caller's local variables.
    local_names = dict(sys._getframe(1).f_locals)

    def decorate(body: Any) -> Circuit:
        if not callable(body):
            raise Misuse(f"whorl.circuit takes a function, not {described(body)}")
        made = Circuit.__new__(Circuit)
        functools.update_wrapper(made, body, updated=())
        made._function = Function(body, local_names)
        made._signature, made._signed_digits, made._lowerings = (
            made._function.signature,
            digits == "signed",
            {},
        )
        if made._signature.fixed_types() is not None:
            # Mistakes show at the definition, but a helper may still be defined further down.
            with contextlib.suppress(NameError):
                made._fixed()
        return made

    return decorate if function is None else decorate(function)
