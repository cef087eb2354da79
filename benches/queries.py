"""Times TPC-H queries and a comparison in slots on one thread, in g: the time of one batched gate.

Usage: queries.py [ROWS]...    100,000 rows by default. It needs tpchgen-cli, and DuckDB to check the answers.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import duckdb
from unit import in_gates, secret, server

import whorl
from whorl import u32

QUERIES = Path(__file__).parents[1] / "examples" / "tpch"
ROWS_AT_SCALE_ONE = 5_900_000
CHUNK_ROWS = 32_768
# Rows by gates are independent, so a few batches give the time of each.
GATE_ROWS = 96
# The most turns, and the seconds after which no other starts. A single turn may meet the disk or cold memory.
TURNS = (5, 25)


def command(*words: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of the whole process, which loads its key too."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "whorl", *map(str, words), "--threads", "1", "--quiet"]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def query(name: str, rows: int) -> None:
    sql, path = (QUERIES / f"{name}.sql").read_text(), Path("rows.csv")
    items = duckdb.read_parquet("lineitem.parquet").limit(rows)
    lineitem = items.select(*[column for column in items.columns if column in sql])
    lineitem.to_csv(str(path))
    peaks = []

    def timed(*words: object) -> float:
        seconds, megabytes = command(*words)
        peaks.append(megabytes)
        return seconds

    encryption = in_gates(lambda _: timed("query", "encrypt", path, "-k", "secret.key", "-o", "t.ct"), *TURNS)
    run = in_gates(lambda _: timed("query", "run", "-k", "server.key", "-o", "out.ct", sql, "t.ct"), *TURNS)
    answer = whorl.query.Response.load("out.ct").decrypt(whorl.bgv.SecretKey.load("secret.key"))
    for ours, theirs in zip(answer.rows, duckdb.sql(sql).fetchall(), strict=True):
        for a, b in zip(ours, theirs, strict=True):
            assert abs(Decimal(a) / Decimal(b) - 1) < 1e-12 if isinstance(b, float) else a == b
    times = " | ".join(f"{seconds:.1f} s, {gates:,.0f} g" for seconds, gates in (encryption, run))
    sizes = f"{os.path.getsize('t.ct') / 1e6:,.0f} MB | {os.path.getsize('out.ct') / 1e3:,.0f} kB"
    print(f"| {name} | {rows:,} | {times} | {sizes} | {max(peaks):,.0f} MB |", flush=True)


@whorl.circuit
def is_less(a: u32, b: u32):
    return a < b


def comparison() -> None:
    numbers = random.Random(1)
    rows = [(numbers.getrandbits(32), numbers.getrandbits(32)) for _ in range(CHUNK_ROWS)]

    def for_each_row(keys, count: int) -> float:
        table = whorl.table.encrypt(keys[0], is_less, rows[:count])

        def work(_: int) -> float:
            start = time.perf_counter()
            result = whorl.table.run(is_less, keys[1], table, threads=1, progress=False)
            seconds = time.perf_counter() - start
            assert list(result.decrypt(keys[0]).values()) == [[a < b for a, b in rows[:count]]]
            return seconds

        # The first run plans, and prepares the key.
        work(0)
        return in_gates(work, *TURNS)[1] / count

    in_slots = for_each_row(whorl.keygen("slots"), CHUNK_ROWS)
    by_gates = for_each_row((secret, server), GATE_ROWS)
    ratio = by_gates / in_slots
    print(f"u32 comparison: {in_slots:.4f} g a row in slots, {by_gates:.1f} by gates: {ratio:,.0f} times")


if __name__ == "__main__":
    counts = [int(word) for word in sys.argv[1:]] or [100_000]
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        scale = f"{max(counts) / ROWS_AT_SCALE_ONE:.3f}"
        subprocess.run(["tpchgen-cli", "parquet", "-s", scale, "--tables", "lineitem"], check=True)
        command("keygen", "--params", "slots", "--out", ".")
        print("| Query | Rows | Encryption | Run | Table | Result | Memory |\n" + "|---" * 7 + "|")
        for count in counts:
            query("q6", count)
        query("q1", counts[0])
        comparison()
