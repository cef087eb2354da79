from collections.abc import Sequence
from typing import TypeAlias

from . import Options
from .bgv import PublicKey, SecretKey, ServerKey, _Keyed
from .slots import Table
from .table import Destination, _Cluster

_Spelled: TypeAlias = tuple[str, str] | None
_Answer: TypeAlias = tuple[list[str], list[list[_Spelled]], str]

class Data:
    def __init__(self, columns: Sequence[tuple[str, Sequence[_Spelled]]]) -> None: ...
    @staticmethod
    def csv(path: str, comma: bool | None, separator: str | None) -> Data: ...
    def columns_in(self, sql: str) -> list[str]: ...
    def infer(
        self, declared: str | None, columns: Sequence[str] | None, withhold: bool, options: Options
    ) -> Schema: ...
    def encrypt(
        self, key: SecretKey | PublicKey, schema: Schema, to: Destination, options: Options
    ) -> Table: ...

class Schema:
    def __init__(self, json: str) -> None: ...
    @staticmethod
    def of(table: Table) -> Schema: ...
    def to_json(self) -> str: ...

class Query:
    def __init__(self, sql: str, schema: Schema) -> None: ...
    def encrypt_parameters(
        self,
        key: SecretKey | PublicKey,
        values: Sequence[tuple[str, _Spelled]],
        to: Destination,
        options: Options,
    ) -> Table: ...
    def run(
        self,
        tables: tuple[Table, Table | None],
        server: ServerKey,
        remote: _Cluster | None,
        to: Destination,
        options: Options,
    ) -> Response: ...
    def simulate(self, data: Data, values: Sequence[tuple[str, _Spelled]], options: Options) -> _Answer: ...

class Response(_Keyed):
    def sql(self) -> str: ...
    def decrypt(self, key: SecretKey, schema: Schema | None) -> _Answer: ...
