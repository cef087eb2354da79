"""Tables with a row in each BGV slot. `whorl.table` and `whorl.query` make them under the preset `slots`."""

from collections.abc import Sequence
from typing import Any, Literal

from . import _native, bgv
from ._errors import Path, checked, instance
from ._options import ProgressSetting, options
from ._tabular import Tabular, cluster_of, destination

__all__ = ["Folded", "Table"]


class Folded(Tabular):
    """The one row that a fold has made. It can only be decrypted."""

    _native_class = _native.slots.Folded
    _secret_class = bgv.SecretKey


class Table(Tabular):
    """Encrypted rows, which stay in a file. A run reads only the columns that it needs."""

    _native_class = _native.slots.Table
    _secret_class = bgv.SecretKey
    _handle: _native.slots.Table

    def select(self, *names: str) -> "Table":
        """The columns of these names, in this order."""
        return Table._wrap(self._handle.select([instance(name, str, "a column's name") for name in names]))

    @checked
    def fold(
        self,
        how: Literal["sum", "count", "min", "max"],
        server: bgv.ServerKey,
        *,
        client: Any = None,
        out: Path | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: float = 30,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Folded:
        """Folds every column into one row. The settings are those of `whorl.table.run`."""
        instance(how, str, "a fold in slots")
        key = instance(server, bgv.ServerKey, "the second argument of fold")._handle
        to = destination(out, checkpoint, checkpoint_every)
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        with cluster_of(client, server) as cluster:
            return Folded._wrap(self._handle.fold(how, key, cluster, to, settings))

    def _switched(self, key: bgv.SwitchKey, out: Path | None, settings: _native.Options) -> "Table":
        return Table._wrap(self._handle.switched(key._handle, destination(out), settings))


def _handles(tables: Sequence[object]) -> list[_native.slots.Table]:
    return [instance(table, Table, "a table that was encrypted under a BGV key")._handle for table in tables]
