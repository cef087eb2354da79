"""Circuits from files, and their public inputs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _containers, _native
from ._circuit import Circuit
from ._errors import Error, Misuse, Path, checked, described, instance, path_text, whole
from ._lowering import Lowering
from ._options import options
from ._types import Type


@dataclass(frozen=True)
class _Settings:
    """How to read a netlist, as the native half takes it."""

    top: str | None
    cycles: int | None
    sources: list[str]
    includes: list[str]
    parameters: list[tuple[str, str]]
    defines: list[tuple[str, str]]
    yosys: bool


@checked
def load(
    path: Path,
    *,
    top: str | None = None,
    cycles: int | None = None,
    sources: Path | Iterable[Path] = (),
    includes: Path | Iterable[Path] = (),
    parameters: Mapping[str, int | float | str] | None = None,
    defines: Mapping[str, int | str] | None = None,
    yosys: bool = True,
) -> Circuit:
    """Reads a saved circuit or a netlist. It takes one value for each port, and gives one or a tuple.

    `top` chooses among a netlist's modules, and `cycles` is how long its latches are clocked.
    Verilog may have further `sources`, folders of `includes`, `parameters` of its top, and `defines`.
    With `yosys=False` no other program is ever started, and Verilog is refused.
    """
    settings = _Settings(
        top=None if top is None else instance(top, str, "top"),
        cycles=None if cycles is None else whole(cycles, "cycles", 1, 1 << 32),
        sources=_paths(sources, "sources"),
        includes=_paths(includes, "includes"),
        parameters=_texts(parameters, "parameters"),
        defines=_texts(defines, "defines"),
        yosys=instance(yosys, bool, "yosys"),
    )
    native = _native.Circuit.read(path_text(path), settings, options())
    types = tuple(Type(*type) for _, type in native.outputs())
    return _circuit_of(native, types[0] if len(types) == 1 else types)


@checked
def with_public(circuit: Circuit, values: Mapping[str, Any] | None = None, /, **more: Any) -> Circuit:
    """The circuit without these inputs, whose values the server knows. They fold away.

    It takes one value for each port that is left, and its results have the same shape as before.
    """
    instance(circuit, Circuit, "the first argument of with_public")
    given = dict(named(values, "the public values"), **more)
    native = circuit._native_circuit().with_public(value_texts(circuit, given))
    return _circuit_of(native, circuit._fixed().result)


def named(values: Any, what: str) -> dict[str, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise Misuse(f"{what} must be a dict by name, not {described(values)}")
    return {instance(name, str, f"a name in {what}"): value for name, value in values.items()}


def port_names(circuit: Circuit, labels: Iterable[str]) -> list[str]:
    """The input that each label stands for, by the rule for a CSV file's header."""
    names, listed = list(circuit.inputs), list(labels)
    found = _native.match_names(listed, names)
    for label, places in zip(listed, found, strict=True):
        if len(places) != 1:
            raise Error(f"no one input is called {label!r}; there are {', '.join(names)}")
    return [names[places[0]] for places in found]


def value_texts(circuit: Circuit, values: Mapping[str, Any]) -> list[tuple[str, str]]:
    types, texts = circuit.inputs, []
    for name, value in zip(port_names(circuit, values), values.values(), strict=True):
        try:
            texts.append((name, types[name]._text(value)))
        except Error as failure:
            raise Error(f"{name}: {failure}", failure.kind) from None
    return texts


def _circuit_of(native: _native.Circuit, result: Any) -> Circuit:
    made = Circuit.__new__(Circuit)
    made._lowerings = {"": Lowering(native, result, False)}
    return made


def _paths(paths: Any, what: str) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        return [path_text(paths)]
    return [path_text(path) for path in _containers.items(paths, what, any_order=True)]


def _texts(values: Any, what: str) -> list[tuple[str, str]]:
    texts = []
    for name, value in named(values, what).items():
        value = _containers.scalar(value)
        if not isinstance(value, int | float | str):
            raise Misuse(f"{name} in {what} must be a number or text, not {described(value)}")
        texts.append((name, str(int(value) if isinstance(value, bool) else value)))
    return texts
