"""What the tables of both engines share: decryption, destinations and clusters."""

import contextlib
import importlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, ClassVar, TextIO

from . import _native, _rows
from ._errors import Error, Misuse, Path, checked, described, instance, path_text
from ._stored import Keyed
from ._types import Type

_MAX_SECONDS = 1e9
# Earlier releases install a plugin afresh each time it is registered, or cannot register one at all.
_LEAST_DASK = [2024, 2]


class Tabular(Keyed):
    """Encrypted rows in named columns."""

    _secret_class: ClassVar[type[Keyed]]

    def __len__(self) -> int:
        return int(self._handle.rows())

    @property
    def columns(self) -> dict[str, Type]:
        """The type of each column, in order."""
        return dict(_rows.typed(self._handle.columns()))

    @checked
    def decrypt(self, secret: Any) -> dict[str, list[Any]]:
        """The numbers in each column."""
        rows = self._clear_rows(secret)
        return by_column(self.columns, iter(lambda: rows.take(_rows.BATCH_ROWS), []))

    @checked
    def to_numpy(self, secret: Any) -> Any:
        """Decrypts to a structured array. Numbers too wide for NumPy's types stay Python's."""
        numpy, types = optional("numpy", "numpy"), self.columns
        array = numpy.empty(len(self), dtype=[(name, _dtype(type)) for name, type in types.items()])
        for name, values in self.decrypt(secret).items():
            array[name] = values
        return array

    @checked
    def to_pandas(self, secret: Any) -> Any:
        """Decrypts to a data frame."""
        return optional("pandas", "pandas").DataFrame(self.to_numpy(secret))

    @checked
    def to_csv(self, secret: Any, file: TextIO) -> None:
        """Decrypts to an open text file, a few rows at a time."""
        if not hasattr(file, "write"):
            raise Misuse(f'to_csv writes to an open file, as from open(path, "w"), not {described(file)}')
        rows = self._clear_rows(secret)
        columns = _native.table.Columns(self._handle.columns())
        file.write(columns.csv_header())
        file.writelines(iter(lambda: rows.take_csv(columns, _rows.BATCH_ROWS), ""))

    def _clear_rows(self, secret: Any) -> _native.table.Rows:
        key = instance(secret, self._secret_class, "the key that decrypts")
        rows: _native.table.Rows = self._handle.decrypt(key._handle)
        return rows


def destination(
    out: Path | None, checkpoint: Path | None = None, seconds: float = 30, shrink: bool = False
) -> _native.table.Destination:
    if not isinstance(seconds, int | float) or not 0 <= seconds <= _MAX_SECONDS:
        raise Misuse("checkpoint_every must be a number of seconds")

    def text(path: Path | None) -> str | None:
        return None if path is None else path_text(path)

    milliseconds = round(seconds * 1000)
    return _native.table.Destination(text(out), text(checkpoint), milliseconds, bool(shrink))


def by_column(types: dict[str, Type], batches: Iterator[list[list[str]]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in types}
    for batch in batches:
        for place, (name, type) in enumerate(types.items()):
            columns[name].extend(type._number(row[place]) for row in batch)
    return columns


def _dtype(type: Type) -> str:
    """Narrow integers are widened, so that arithmetic on the results does not wrap."""
    if type.fraction_bits:
        return "float64" if isinstance(type._number("0"), float) else "object"
    if type.width > 64 or isinstance(type._number("0"), str):
        return "object"
    return "uint64" if type.width == 64 and not type.signed else "int64"


def optional(module: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Error(f"this needs {module}: pip install '{package}'", "Io") from None


def dask() -> Any:
    version = optional("distributed", "whorl-fhe[dask]").__version__
    if [int(number) for number in re.findall(r"\d+", version)[:2]] < _LEAST_DASK:
        least = ".".join(map(str, _LEAST_DASK))
        raise Error(
            f"this needs Dask {least} or later, not {version}: pip install -U 'whorl-fhe[dask]'", "Io"
        )
    return importlib.import_module("._dask", __package__)


def cluster_of(client: Any, server: Keyed) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if client is None else dask().connect(client, server)
