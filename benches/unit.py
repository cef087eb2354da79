"""The unit g: the time of one batched gate on one thread, taken in turns with the work that it measures."""

import statistics
import time
from collections.abc import Callable

import whorl

# Four full batches.
GATES = 96

secret, server = whorl.keygen()
# Its results are not packed, so a run under it is nothing but gates.
small = secret.server_key(small=True)


@whorl.circuit
def _gates(a: whorl.uint(GATES), b: whorl.uint(GATES)):
    return a & b


assert _gates.plan(threads=1).bootstraps == GATES
_inputs = _gates.encrypt(secret, 0, 0)


def _gate_seconds() -> float:
    start = time.perf_counter()
    _gates.run(small, _inputs, threads=1, progress=False)
    return (time.perf_counter() - start) / GATES


_gate_seconds()


def in_gates(
    work: Callable[[int], float], most_turns: int = 9, enough_seconds: float = 3
) -> tuple[float, float]:
    """The median of the seconds that `work` gives for each turn, and that of their ratios to a gate's."""
    times: list[float] = []
    gates = [_gate_seconds()]
    while len(times) < most_turns and sum(times) < enough_seconds:
        times.append(work(len(times)))
        gates.append(_gate_seconds())
    ratios = [
        2 * seconds / (before + after)
        for seconds, before, after in zip(times, gates, gates[1:], strict=False)
    ]
    return statistics.median(times), statistics.median(ratios)
