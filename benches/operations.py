"""Times whole operations under encryption on one thread, in g: the time of one batched gate.

Usage: operations.py [--gates] [WORK | NETLIST]...

Without arguments it runs all of WORKS. Each result is checked against plain Python, and a
netlist's against its simulation. With `--gates` they run under a small server key, and the large ones take
minutes.
"""

import random
import re
import runpy
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unit import in_gates, secret, server, small

import whorl
from whorl import u8, u32, u64

TABLES_IN_A_RUN = 8
PATTERN = r"[a-z0-9._]+@[a-z0-9]+\.(com|org|net)"
TEXT_BYTES = 400

numbers = random.Random(1)


@dataclass
class Work:
    circuit: whorl.Circuit
    arguments: list[Any]
    expected: Any
    # The figures are for one of this many like operations.
    count: int = 1


def draw(bits: int, count: int) -> list[int]:
    return [numbers.getrandbits(bits) for _ in range(count)]


def tables(bits: int) -> Work:
    word = whorl.uint(bits)
    table, indices = draw(bits, 1 << bits), draw(bits, TABLES_IN_A_RUN)

    def look_up(xs: word[TABLES_IN_A_RUN]):
        return [whorl.lookup(table, x) for x in xs]

    return Work(whorl.circuit(look_up), [indices], [table[x] for x in indices], TABLES_IN_A_RUN)


def read() -> Work:
    def entry(values: u32[256], index: u8):
        return values[index]

    values = draw(32, 256)
    return Work(whorl.circuit(entry), [values, 173], values[173])


def write() -> Work:
    def changed(values: u32[16], index: whorl.uint(4), value: u32):
        return whorl.updated(values, index, value)

    values = draw(32, 16)
    return Work(whorl.circuit(changed), [values, 11, 12345], [*values[:11], 12345, *values[12:]])


def arithmetic(operation: Callable[[Any, Any], Any], a: int, b: int) -> Work:
    def apply(a: u32, b: u32):
        return operation(a, b)

    return Work(whorl.circuit(apply), [a, b], operation(a, b) % 2**32)


def dictionary() -> Work:
    records = dict(zip(draw(64, 100_000), draw(32, 100_000), strict=True))

    def find(key: u64):
        return whorl.lookup(records, key, default=0)

    key = list(records)[77_777]
    return Work(whorl.circuit(find), [key], records[key])


def pattern() -> Work:
    def search(text: whorl.text(TEXT_BYTES)):
        return whorl.matches(PATTERN, text)

    text = ("no address @ all. " * 20 + "write to ada.l@lab7.org").ljust(TEXT_BYTES, "!")
    return Work(whorl.circuit(search), [text], int(bool(re.search(PATTERN, text))), TEXT_BYTES)


def aes() -> Work:
    """The example of FIPS-197, appendix C.1."""
    circuit = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "aes.py"))["aes"]
    block = list(bytes.fromhex("00112233445566778899aabbccddeeff"))
    return Work(circuit, [list(range(16)), block], list(bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")))


WORKS: dict[str, Callable[[], Work]] = {
    "table8": lambda: tables(8),
    "table12": lambda: tables(12),
    "table16": lambda: tables(16),
    "read": read,
    "write": write,
    "shift": lambda: arithmetic(lambda a, b: a >> b, 0x9E3779B9, 13),
    "multiply": lambda: arithmetic(lambda a, b: a * b, 0x9E3779B9, 0x7F4A7C15),
    "divide": lambda: arithmetic(lambda a, b: a // b, 0x9E3779B9, 0x7C15),
    "dictionary": dictionary,
    "pattern": pattern,
    "aes": aes,
}


def netlist(path: str) -> Work:
    circuit = whorl.load(path)
    arguments = [numbers.getrandbits(type.width) for type in circuit.inputs.values()]
    return Work(circuit, arguments, circuit.simulate(*arguments))


def timed(work: Work, key: whorl.ServerKey) -> tuple[float, float]:
    """The seconds and the gates' times that one operation takes."""
    inputs = work.circuit.encrypt(secret, *work.arguments)

    def run(_: int) -> float:
        start = time.perf_counter()
        outputs = work.circuit.run(key, inputs, threads=1, progress=False)
        seconds = time.perf_counter() - start
        assert secret.decrypt(outputs) == work.expected
        return seconds

    # The first run plans, and prepares the key.
    run(0)
    seconds, gates = in_gates(run)
    return seconds / work.count, gates / work.count


def main(names: list[str], key: whorl.ServerKey) -> None:
    print("| Work | ms | g |\n|---|---|---|")
    for name in names:
        seconds, gates = timed(WORKS[name]() if name in WORKS else netlist(name), key)
        print(f"| {Path(name).name} | {seconds * 1e3:,.1f} | {gates:,.1f} |", flush=True)


if __name__ == "__main__":
    main(
        [name for name in sys.argv[1:] if name != "--gates"] or list(WORKS),
        small if "--gates" in sys.argv else server,
    )
