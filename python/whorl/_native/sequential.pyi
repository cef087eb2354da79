from collections.abc import Sequence
from typing import Any

from . import Ciphertexts, Circuit, Options, Params, ServerKey, _Keyed
from .table import Table

class State(_Keyed):
    def cycles(self) -> int: ...

class Stimulus:
    def __init__(self, circuit: Circuit, clear: Any) -> None: ...
    def simulate(self, params: Params, options: Options) -> list[list[str]]: ...
    def run(
        self,
        server: ServerKey,
        tables: Sequence[Table],
        held: Sequence[Ciphertexts],
        state: State | None,
        keeps_state: bool,
        options: Options,
    ) -> tuple[Table, State | None, tuple[int, int, float]]: ...
