"""SQL on an encrypted table: exact aggregates, under the keys of `whorl.keygen("slots")`.

Data is a CSV or Parquet file's path, a pandas frame, an Arrow table or a dict of columns. A schema is a
dict from each column's name to its type or its settings, as in a schema file.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _cells, _containers, _native, _rows, bgv
from ._errors import Misuse, Path, checked, described, instance, path_text
from ._options import ProgressSetting, options
from ._stored import Keyed
from ._tabular import cluster_of, destination, optional
from .slots import Table

__all__ = [
    "Answer",
    "Response",
    "encrypt",
    "encrypt_parameters",
    "infer_schema",
    "run",
    "schema_of",
    "simulate",
]

_Schema = Mapping[str, Any]


@dataclass(frozen=True)
class Answer:
    """A query's rows. NULL is None, a sum of decimals a `Decimal`, and an average a float."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    _csv: str = field(default="", repr=False, compare=False)

    def to_pandas(self) -> Any:
        """The same as a data frame."""
        return optional("pandas", "pandas").DataFrame(self.rows, columns=self.columns)

    def to_csv(self) -> str:
        """The text that `whorl decrypt` prints."""
        return self._csv


def _answer(names: list[str], rows: list[list[_cells.Spelled]], csv: str) -> Answer:
    return Answer(names, [tuple(map(_cells.value_of, row)) for row in rows], csv)


class Response(Keyed):
    """A query's encrypted result, which holds its totals and nothing else."""

    _native_class = _native.query.Response
    _handle: _native.query.Response

    @property
    def sql(self) -> str:
        """The query that the server says it ran."""
        return self._handle.sql()

    @checked
    def decrypt(self, secret: bgv.SecretKey, *, schema: _Schema | None = None) -> Answer:
        """The query's rows. `schema` is needed only for labels that were withheld from the server."""
        key = instance(secret, bgv.SecretKey, "the key that decrypts")._handle
        known = None if schema is None else _native.query.Schema(_json(schema))
        return _answer(*self._handle.decrypt(key, known))


@checked
def infer_schema(
    data: Any,
    *,
    schema: _Schema | None = None,
    columns: Sequence[str] | None = None,
    withhold: bool = False,
    decimal: str | None = None,
    separator: str | None = None,
) -> dict[str, Any]:
    """The schema in full: what `schema` declares, and the rest from the data.

    With `withhold`, the tables that are encrypted under it show the server no labels and no exact ranges.
    """
    _, inferred = _read(data, schema, columns, decimal, separator, instance(withhold, bool, "withhold"))
    return dict(json.loads(inferred.to_json()))


@checked
def schema_of(table: Table) -> dict[str, Any]:
    """What an encrypted table's header tells the server."""
    return dict(json.loads(_native.query.Schema.of(instance(table, Table, "the table")._handle).to_json()))


@checked
def encrypt(
    key: bgv.SecretKey | bgv.PublicKey,
    data: Any,
    *,
    schema: _Schema | None = None,
    columns: Sequence[str] | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    out: Path | None = None,
    threads: int | None = None,
    progress: ProgressSetting = None,
) -> Table:
    """Encrypts the `columns`, or those that `schema` names, or else all but free text."""
    handle = _encrypting(key)
    if out is not None and _rows.is_path(data):
        _native.check_output(path_text(out), [path_text(data)])
    clear, inferred = _read(data, schema, columns, decimal, separator)
    return Table._wrap(
        clear.encrypt(handle, inferred, destination(out), options(threads=threads, progress=progress))
    )


@checked
def encrypt_parameters(
    key: bgv.SecretKey | bgv.PublicKey, sql: str, schema: _Schema, values: Mapping[str, Any]
) -> Table:
    """Encrypts a value for each `:name` in a query, so that the server does not learn it."""
    query = _native.query.Query(instance(sql, str, "the query"), _native.query.Schema(_json(schema)))
    settings = options(progress=False)
    return Table._wrap(
        query.encrypt_parameters(_encrypting(key), _named(values), destination(None), settings)
    )


@checked
def run(
    sql: str,
    server: bgv.ServerKey,
    table: Table,
    *,
    parameters: Table | None = None,
    client: Any = None,
    out: Path | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 30,
    threads: int | None = None,
    progress: ProgressSetting = None,
    memory_limit: int | None = None,
) -> Response:
    """Runs a query without the secret key. The settings are those of `whorl.table.run`."""
    key = instance(server, bgv.ServerKey, 'the server key, from keygen("slots"),')._handle
    rows = instance(table, Table, "the table")._handle
    query = _native.query.Query(instance(sql, str, "the query"), _native.query.Schema.of(rows))
    constants = (
        None if parameters is None else instance(parameters, Table, "what encrypt_parameters gives")._handle
    )
    to = destination(out, checkpoint, checkpoint_every)
    settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
    with cluster_of(client, server) as cluster:
        return Response._wrap(query.run((rows, constants), key, cluster, to, settings))


@checked
def simulate(
    sql: str,
    data: Any,
    *,
    parameters: Mapping[str, Any] | None = None,
    schema: _Schema | None = None,
    decimal: str | None = None,
    separator: str | None = None,
) -> Answer:
    """The answer that encryption would give, by the same program in the clear."""
    names = _cells.clear_table(data, decimal, separator) if _cells.is_csv(data) else _cells.header(data)
    clear, inferred = _read(
        data, schema, names.columns_in(instance(sql, str, "the query")), decimal, separator
    )
    values = _named({} if parameters is None else parameters)
    return _answer(*_native.query.Query(sql, inferred).simulate(clear, values, options(progress=False)))


def _read(
    data: Any,
    schema: _Schema | None,
    columns: Sequence[str] | None,
    decimal: str | None,
    separator: str | None,
    withhold: bool = False,
) -> tuple[_native.query.Data, _native.query.Schema]:
    declared = None if schema is None else _json(schema)
    names = (
        None
        if columns is None
        else [str(name) for name in _containers.items(columns, "columns", any_order=True)]
    )
    clear = _cells.clear_table(data, decimal, separator, list(schema) if names is None and schema else names)
    return clear, clear.infer(declared, names, withhold, options(progress=False))


def _json(schema: _Schema) -> str:
    if not isinstance(schema, Mapping):
        raise Misuse(
            f'a schema is a dict such as {{"age": "u8", "city": "category"}}, not {described(schema)}'
        )
    # Types, decimals and dates are spelled as they print.
    return json.dumps({str(name): column for name, column in schema.items()}, default=str)


def _named(values: Mapping[str, Any]) -> list[tuple[str, _cells.Spelled]]:
    named = _containers.mapping(values, "the parameters")
    return [(str(name).removeprefix(":"), _cells.spelled(value)) for name, value in named.items()]


def _encrypting(key: object) -> _native.bgv.SecretKey | _native.bgv.PublicKey:
    if not isinstance(key, bgv.SecretKey | bgv.PublicKey):
        raise Misuse(f'a query needs a secret or public key from keygen("slots"), not {described(key)}')
    return key._handle
