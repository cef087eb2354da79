"""A circuit of fixed shape, with the programs that were planned for it."""

from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error
from ._options import options, thread_count
from ._structure import filled, leaves
from ._wraps import Wrap, wraps_on

if TYPE_CHECKING:
    from ._native.integer import Trace


class Lowering:
    """Threads may share one. At worst, two of them plan the same program."""

    def __init__(self, source: "_native.Circuit | Trace", result: Any, signed_digits: bool) -> None:
        if isinstance(source, _native.Circuit):
            signed_digits = _native.integer.has_signed_digits(source)
        self._source, self.result, self.signed_digits = source, result, signed_digits
        self._circuits: dict[int, _native.Circuit] = {}
        self._programs: dict[tuple[str | None, int], _native.Program] = {}

    def circuit(self, threads: int | None) -> _native.Circuit:
        """With the adders that suit this many threads."""
        if isinstance(self._source, _native.Circuit):
            return self._source
        count = 0 if self.signed_digits else thread_count(threads)
        if count not in self._circuits:
            self._circuits[count] = self._source.finish(self.signed_digits, options(threads=threads))
        return self._circuits[count]

    def program(self, params: _native.Params | None, threads: int | None) -> _native.Program:
        """Without `params`, for the preset that the circuit is meant for."""
        key = (params.to_json() if params else None, thread_count(threads))
        if key not in self._programs:
            self._programs[key] = self._compile(params, threads) if params else self._default_program(threads)
        return self._programs[key]

    def simulate(self, texts: list[str]) -> Any:
        results = self.program(None, None).simulate(texts)
        types = [type for _, type in leaves(self.result)]
        return filled(self.result, [type._number(text) for type, text in zip(types, results, strict=True)])

    def wraps_on(self, texts: list[str]) -> list[Wrap]:
        if isinstance(self._source, _native.Circuit):
            raise Error("a loaded or unpickled circuit has no lines to check: check its function", "Circuit")
        return wraps_on(self._source, texts)

    def _compile(self, params: _native.Params, threads: int | None) -> _native.Program:
        try:
            return self.circuit(threads).compile(params, options(threads=threads))
        except Error as failure:
            if failure.kind != "Params" or not self.signed_digits:
                raise
            cure = 'make the keys with whorl.keygen("lut5"), or drop digits="signed"'
            raise Error(f"{params.name()} keys are too small for signed digits: {cure}", "Params") from None

    def _default_program(self, threads: int | None) -> _native.Program:
        return self.program(_native.Params("lut5" if self.signed_digits else "gate"), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.circuit(None).to_bytes(), self.result, self.signed_digits)


def _restore(data: bytes, result: Any, signed_digits: bool) -> Lowering:
    """Pickles name this function, so it keeps its name and place."""
    return Lowering(_native.Circuit.from_bytes(data), result, signed_digits)
