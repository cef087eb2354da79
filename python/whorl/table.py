"""Whole tables: one circuit on every row, folds over the rows, checkpoints and Dask clusters."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from . import _containers, _native, _rows, bgv, slots
from ._ciphertext import Ciphertexts
from ._circuit import Circuit
from ._errors import Error, Misuse, Path, checked, described, instance, path_text, whole
from ._keys import EncryptionKey, SecretKey, ServerKey
from ._options import ProgressSetting, options
from ._tabular import Tabular, by_column, cluster_of, dask, destination
from ._types import Type

__all__ = ["Table", "encrypt", "forget_key", "join_columns", "join_rows", "run", "simulate"]

_DecimalMark = Literal[".", ",", "point", "comma"]


class Table(Tabular):
    """Encrypted rows in named columns. They stay in a file, so a table may be larger than memory.

    Iterating gives each row as `Ciphertexts`.
    """

    _native_class = _native.table.Table
    _secret_class = SecretKey
    _handle: _native.table.Table

    def __iter__(self) -> Iterator[Ciphertexts]:
        return map(Ciphertexts._wrap, iter(self._handle.iter().next, None))

    def __repr__(self) -> str:
        columns = ", ".join(f"{name}: {type}" for name, type in self.columns.items())
        return f"<Table of {len(self)} rows ({columns}) of key {self.key_id} ({self.params})>"

    def select(self, *names: str) -> "Table":
        """The columns of these names, in this order."""
        return Table._wrap(self._handle.select([instance(name, str, "a column's name") for name in names]))

    @checked
    def slice(self, start: int, stop: int) -> "Table":
        """The rows from `start` up to `stop`, counted from 0."""
        first = whole(start, "start", 0, len(self))
        return Table._wrap(self._handle.slice(first, whole(stop, "stop", first, len(self))))

    @checked
    def rename(self, names: Mapping[str, str]) -> "Table":
        """The same table with some columns renamed: `{old: new}`."""
        if not isinstance(names, Mapping) or not all(
            isinstance(name, str) for name in [*names, *names.values()]
        ):
            raise Misuse("rename takes a dict from old names to new ones")
        return Table._wrap(self._handle.rename(list(names.items())))

    @checked
    def fold(
        self,
        how: Literal["sum", "count", "min", "max"] | Circuit,
        server: ServerKey,
        *,
        associative: bool = False,
        client: Any = None,
        out: Path | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: float = 30,
        shrink: bool = False,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
        repeatable: bool = False,
    ) -> "Table":
        """Folds every column into one row. The other settings are those of `run`.

        A sum is widened so that it cannot overflow, and a count is of the values that are not zero. A
        circuit turns two rows into one, and is applied as by `functools.reduce`; if it is `associative`,
        rows are combined as a tree, in parallel. Its fields and keys are matched to the columns by name.
        """
        instance(server, ServerKey, "the second argument of fold")
        fold: tuple[str, _native.Circuit | None]
        if not isinstance(how, Circuit):
            fold = instance(how, str, "a fold that is not a circuit"), None
        elif associative:
            fold = "associative", how._native_circuit(1)
        else:
            fold = "in order", how._native_circuit(1 if repeatable else threads)
        to = destination(out, checkpoint, checkpoint_every, shrink)
        settings = options(
            threads=threads, progress=progress, memory_limit=memory_limit, repeatable=repeatable
        )
        with cluster_of(client, server) as cluster:
            return Table._wrap(self._handle.fold(fold, server._handle, cluster, to, settings))

    @checked
    def shrink(
        self,
        server: ServerKey,
        *,
        out: Path | None = None,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> "Table":
        """A table that can only be joined and decrypted: several times smaller, unless it was packed."""
        key = instance(server, ServerKey, "the argument of shrink")._handle
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return Table._wrap(self._handle.shrink(key, destination(out), settings))


@checked
def encrypt(
    key: EncryptionKey | bgv.SecretKey | bgv.PublicKey,
    types: Circuit | Mapping[str, Type],
    data: Any,
    *,
    columns: Sequence[str] | None = None,
    decimal: _DecimalMark | None = None,
    separator: str | None = None,
    out: Path | None = None,
    progress: ProgressSetting = None,
) -> Any:
    """Encrypts one column for each of a circuit's inputs, or for each entry of `{name: type}`.

    `data` is a CSV file's path, a pandas frame, a dict of columns, a NumPy array or any iterable of rows.
    Named columns are matched by name, and others in order. `columns` leaves the rest to other owners.
    It gives a `Table` or, under a BGV key, a `whorl.slots.Table`.
    """
    if not isinstance(key, EncryptionKey | bgv.SecretKey | bgv.PublicKey):
        raise Misuse(f"the first argument of encrypt must be a secret or public key, not {described(key)}")
    every = _columns(types, None)
    wanted = every if columns is None else _only(every, columns)
    if out is not None and _rows.is_path(data):
        _native.check_output(path_text(out), [path_text(data)])
    to = destination(out)
    settings = options(progress=progress)
    paired = len(wanted.ports()) < len(every.ports())
    batches = _rows.batches(data, wanted, decimal, settings, separator=separator, paired=paired)
    if not isinstance(key, EncryptionKey):
        return slots.Table._wrap(_native.slots.Table.encrypt(key._handle, wanted, batches, to, settings))
    return Table._wrap(_native.table.Table.encrypt(key._handle, wanted, batches, to, settings))


@checked
def run(
    circuit: Circuit,
    server: ServerKey | bgv.ServerKey,
    *inputs: Table | Ciphertexts | slots.Table,
    client: Any = None,
    out: Path | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 30,
    shrink: bool = False,
    threads: int | None = None,
    progress: ProgressSetting = None,
    memory_limit: int | None = None,
    repeatable: bool = False,
) -> Any:
    """Runs a circuit on every row: on this machine's threads, or on the workers of a Dask `client`.

    Tables with the same columns follow one another, and others stand side by side. `Ciphertexts` are the
    same in every row. The result is in the file `out`, or in a temporary one. With a `checkpoint`
    directory, the same call on the same encrypted inputs resumes after a kill. A `repeatable` run gives the
    same bytes for the same inputs and key, on any number of threads.
    """
    instance(circuit, Circuit, "the first argument of run")
    to = destination(out, checkpoint, checkpoint_every, shrink)
    settings = options(threads=threads, progress=progress, memory_limit=memory_limit, repeatable=repeatable)
    if isinstance(server, bgv.ServerKey):
        native, handles = circuit._fixed().circuit(1), slots._handles(inputs)
        with cluster_of(client, server) as cluster:
            return slots.Table._wrap(
                _native.slots.Table.run(native, handles, server._handle, cluster, to, settings)
            )
    instance(server, ServerKey, "the second argument of run")
    tables = _tables(inputs)
    rows = max(table.rows() for table in tables)
    share = 1 if client is not None or repeatable else _native.table.threads_for_each_row(rows, settings)
    program = circuit._fixed().program(server._handle.params(), share)
    with cluster_of(client, server) as cluster:
        return Table._wrap(_native.table.Table.run(program, tables, server._handle, cluster, to, settings))


@checked
def simulate(
    circuit: Circuit, data: Any, *, decimal: _DecimalMark | None = None, separator: str | None = None
) -> dict[str, list[Any]]:
    """The columns that `encrypt`, `run` and `decrypt` would give, by the same program in the clear."""
    columns = _columns(instance(circuit, Circuit, "the first argument of simulate"), None)
    program = circuit._fixed().program(None, 1)
    batches = _rows.batches(data, columns, decimal, options(progress=False), separator=separator)

    def results() -> Iterator[list[list[str]]]:
        for index, row in enumerate(row for batch in iter(batches, []) for row in batch):
            try:
                yield [_native.table.Table.simulate_row(program, row)]
            except Error as failure:
                raise Error(f"the row at index {index}: {failure}", failure.kind) from None

    return by_column(circuit.outputs, results())


def join_rows(*tables: Table | slots.Table) -> Any:
    """The rows of each table in turn. All must have the same columns: in any order, except in slots."""
    if tables and isinstance(tables[0], slots.Table):
        return slots.Table._wrap(_native.slots.Table.join(slots._handles(tables)))
    return Table._wrap(_native.table.Table.join(_tables(tables), True))


def join_columns(*tables: Table | Ciphertexts) -> Table:
    """The columns of each table side by side. Rows are paired by position."""
    return Table._wrap(_native.table.Table.join(_tables(tables), False))


@checked
def forget_key(client: Any, server: ServerKey | bgv.ServerKey) -> None:
    """Frees a server key on a Dask cluster, which otherwise keeps it for later calls."""
    if not isinstance(server, bgv.ServerKey):
        instance(server, ServerKey, "the second argument of forget_key")
    dask().forget(client, server)


def _tables(inputs: Sequence[object]) -> list[_native.table.Table]:
    if not inputs:
        raise Misuse("at least one table is needed")
    return [
        _native.table.Table.repeating(item._handle)
        if isinstance(item, Ciphertexts)
        else instance(item, Table, "an input, as whorl.table.encrypt gives it,")._handle
        for item in inputs
    ]


def _columns(types: Circuit | Mapping[str, Type], only: Sequence[str] | None) -> _native.table.Columns:
    if isinstance(types, Circuit):
        columns = _native.table.Columns.of(types._native_circuit(1))
    elif isinstance(types, Mapping):
        named = [
            (instance(name, str, "a name"), instance(type, Type, name)._tuple) for name, type in types.items()
        ]
        columns = _native.table.Columns(named)
    else:
        raise Misuse(f"the columns' types come from a circuit or a dict, not {described(types)}")
    return columns if only is None else _only(columns, only)


def _only(columns: _native.table.Columns, labels: Sequence[str]) -> _native.table.Columns:
    names = [name for name, _ in columns.ports()]
    listed = [str(label) for label in _containers.items(labels, "columns", any_order=True)]
    found = _native.match_names(listed, names)
    if any(len(places) != 1 for places in found):
        raise Error(f"columns must be a list of some of these names: {', '.join(names)}")
    return columns.only([places[0] for places in found])
