"""Circuits with registers, run for many cycles with a new input on each.

A stimulus has a row for each cycle: a CSV file's path, a frame, a dict of columns or a list of rows.
`held` gives other inputs one value for all cycles. The inputs named in `public` are known to the server,
and fold away. Outputs are taken before each cycle's clock edge, on the cycles that `outputs` chooses:
"all", "last", or cycle numbers counted from 1. The default is all of a stimulus, and else the last.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _containers, _native, _rows, table
from ._ciphertext import Ciphertext, Ciphertexts
from ._circuit import Circuit
from ._errors import Error, Misuse, Path, checked, described, instance, whole
from ._keys import EncryptionKey, ServerKey, find_params
from ._netlist import named, port_names, value_texts
from ._options import ProgressSetting, options
from ._stored import Keyed
from .table import Table

__all__ = ["Result", "State", "encrypt", "run", "simulate"]

_Names = str | Iterable[str]
_Cycles = str | Iterable[int] | None
_MAX_CYCLES = 1 << 62


class State(Keyed):
    """A design's registers after a run, for the next run to start from."""

    _native_class = _native.sequential.State
    _handle: _native.sequential.State

    @property
    def cycles(self) -> int:
        """The cycles of all the runs that led to it."""
        return self._handle.cycles()


@dataclass(frozen=True)
class Result:
    """A row of `outputs` for each chosen cycle, and the registers if they were kept."""

    outputs: Table
    state: State | None
    cycles: int
    bootstraps: int
    seconds: float


@dataclass(frozen=True)
class _ClearInputs:
    """The clear part of a stimulus, as the native half takes it."""

    held: list[tuple[str, str]]
    columns: list[int]
    rows: list[list[str]]
    public: list[str]
    cycles: int | None
    outputs: str | None


@checked
def simulate(
    circuit: Circuit,
    stimulus: Any = None,
    *,
    held: Mapping[str, Any] | None = None,
    public: _Names = (),
    cycles: int | None = None,
    outputs: _Cycles = None,
    params: Path = "gate",
    progress: ProgressSetting = None,
) -> list[dict[str, Any]]:
    """Runs, on clear numbers, the very programs that encryption would run. Gives a dict for each cycle."""
    instance(circuit, Circuit, "the first argument of simulate")
    values = value_texts(circuit, named(held, "held"))
    columns = _inputs_but(circuit, [name for name, _ in values])
    native = _stimulus(circuit, stimulus, columns, values, _names(circuit, public), cycles, outputs)
    types = circuit.outputs
    return [
        {name: type._number(text) for (name, type), text in zip(types.items(), row, strict=True)}
        for row in native.simulate(find_params(params), options(progress=progress))
    ]


@checked
def encrypt(
    key: EncryptionKey, circuit: Circuit, stimulus: Any, *, public: _Names = (), held: _Names = ()
) -> Table:
    """Encrypts a stimulus's column for each input, but the clock and those named in `public` or `held`."""
    instance(circuit, Circuit, "the second argument of encrypt")
    columns = _inputs_but(circuit, _names(circuit, public) + _names(circuit, held))
    if not columns:
        raise Error("every input is public or held, so there is no column to encrypt")
    encrypted: Table = table.encrypt(key, circuit, stimulus, columns=columns)
    return encrypted


@checked
def run(
    circuit: Circuit,
    server: ServerKey,
    *encrypted: Table | Ciphertexts,
    stimulus: Any = None,
    held: Mapping[str, Any] | None = None,
    public: _Names = (),
    cycles: int | None = None,
    outputs: _Cycles = None,
    state: State | None = None,
    keep_state: bool = False,
    threads: int | None = None,
    progress: ProgressSetting = None,
    memory_limit: int | None = None,
) -> Result:
    """Runs on ciphertexts. Of `encrypted`, a `Table` gives a row for each cycle, and `Ciphertexts` are held.

    Only the `public` columns of `stimulus` are read. A value in `held` is a `Ciphertext`, or a public number.
    The run starts from `state` if one is given, and with `keep_state` it gives the next.
    """
    instance(circuit, Circuit, "the first argument of run")
    instance(server, ServerKey, "the second argument of run")
    for argument in encrypted:
        if not isinstance(argument, Table | Ciphertexts):
            raise Misuse(
                f"an encrypted input is a Table or Ciphertexts, not {described(argument)}: "
                "give clear rows as stimulus=, and single values in held="
            )
    given = named(held, "held")
    secret = {name: value for name, value in given.items() if isinstance(value, Ciphertext)}
    values = value_texts(circuit, {name: value for name, value in given.items() if name not in secret})
    names = _names(circuit, public)
    columns = [name for name in _inputs_but(circuit, [name for name, _ in values]) if name in names]
    native = _stimulus(circuit, stimulus, columns, values, names, cycles, outputs)

    sets = [argument._handle for argument in encrypted if isinstance(argument, Ciphertexts)]
    if secret:
        handles = [value._handle for value in secret.values()]
        sets.append(_native.Ciphertexts(list(zip(port_names(circuit, secret), handles, strict=True))))
    rows, kept, cost = native.run(
        server._handle,
        [argument._handle for argument in encrypted if isinstance(argument, Table)],
        sets,
        None if state is None else instance(state, State, "state")._handle,
        instance(keep_state, bool, "keep_state"),
        options(threads=threads, progress=progress, memory_limit=memory_limit),
    )
    return Result(Table._wrap(rows), None if kept is None else State._wrap(kept), *cost)


def _names(circuit: Circuit, names: Any) -> list[str]:
    listed = [names] if isinstance(names, str) else _containers.items(names, "the names", any_order=True)
    return port_names(circuit, [instance(name, str, "an input's name") for name in listed])


def _inputs_but(circuit: Circuit, others: list[str]) -> list[str]:
    """The inputs that need a value, in order, without `others`."""
    needed = _native.table.Columns.of(circuit._native_circuit()).ports()
    return [name for name, _ in needed if name not in others]


def _stimulus(
    circuit: Circuit,
    data: Any,
    columns: list[str],
    held: list[tuple[str, str]],
    public: list[str],
    cycles: int | None,
    outputs: _Cycles,
) -> _native.sequential.Stimulus:
    rows: list[list[str]] = []
    if data is None:
        columns = []
    elif not columns:
        raise Error("no input is left for the stimulus to give: name its public columns, or give cycles=")
    else:
        batches = _rows.batches(data, table._columns(circuit, columns), None, options())
        while batch := batches():
            rows += batch
    if outputs is not None and not isinstance(outputs, str):
        numbers = _containers.items(outputs, "outputs", any_order=True)
        outputs = ",".join(str(whole(number, "a cycle of outputs", 1, _MAX_CYCLES)) for number in numbers)
    places = {name: place for place, name in enumerate(circuit.inputs)}
    clear = _ClearInputs(
        held=held,
        columns=[places[name] for name in columns],
        rows=rows,
        public=public,
        cycles=None if cycles is None else whole(cycles, "cycles", 1, _MAX_CYCLES),
        outputs=outputs,
    )
    return _native.sequential.Stimulus(circuit._native_circuit(), clear)
