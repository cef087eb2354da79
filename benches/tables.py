"""Measures tables: their rate, their growth with the rows, and Dask. Usage: tables.py local|dask [WHORL]"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

BITS = 32


def chain() -> str:
    """a < b as one chain of majorities, so that a row alone can fill no batch."""
    ports = " ".join(f"{name}[{bit}]" for name in "ab" for bit in range(BITS))
    links = "".join(f".names a[{i}] b[{i}] c{i} c{i + 1}\n01- 1\n0-1 1\n-11 1\n" for i in range(BITS))
    return f".model less\n.inputs {ports}\n.outputs c{BITS}\n.names c0\n{links}.end\n"


def pairs(rows: int) -> list[tuple[int, int]]:
    numbers = random.Random(rows)
    return [(numbers.getrandbits(BITS), numbers.getrandbits(BITS)) for _ in range(rows)]


def local(command: str) -> None:
    def whorl(line: str) -> tuple[Any, float]:
        """The command's result and its peak memory in MB."""
        child = subprocess.Popen([command, *line.split(), "--json", "--quiet"], stdout=subprocess.PIPE)
        assert child.stdout
        result = json.load(child.stdout)
        return result, os.wait4(child.pid, 0)[2].ru_maxrss * 1024 / 1e6

    whorl("keygen --out keys")
    for rows, threads in [(100, 1), (100, 2), (1000, 2)]:
        Path("rows.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in pairs(rows)))
        whorl("encrypt less.blif --csv rows.csv --key keys/secret.key -o in.ct")
        kernel = 1000 / whorl("bench")[0]["batched_ms"]
        run, memory = whorl(f"run less.blif in.ct --key keys/server.key -o out.ct --threads {threads}")
        outputs = whorl("decrypt out.ct --key keys/secret.key")[0]["outputs"]
        assert [int(output["value"]) for output in outputs] == [a < b for a, b in pairs(rows)]
        rate = run["bootstraps"] / run["seconds"]
        print(
            f"{rows} rows, {threads} threads, {run['bootstraps']} bootstraps, {run['depth']} deep: "
            f"{run['seconds']:.2f} s, {rate:.0f}/s, {rate / threads / kernel:.0%} of "
            f"{threads} x {kernel:.0f}/s, {memory:.0f} MB"
        )


def dask() -> None:
    from distributed import Client, LocalCluster

    import whorl
    from whorl import table

    circuit, (secret, server), data = whorl.load("less.blif"), whorl.keygen(), pairs(600)
    bootstraps = len(data) * circuit.plan(threads=1).bootstraps
    rows, warm_up = table.encrypt(secret, circuit, data), table.encrypt(secret, circuit, data[:32])
    here = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, **here) as cluster, Client(cluster) as client:
        for workers in [1, 2]:
            cluster.scale(workers)
            client.wait_for_workers(workers)
            table.run(circuit, server, warm_up, client=client)
            start, cpu = time.perf_counter(), time.process_time()
            result = table.run(circuit, server, rows, client=client)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            assert list(result.decrypt(secret).values()) == [[a < b for a, b in data]]
            print(
                f"{workers} workers: {bootstraps / seconds:.0f}/s; client and scheduler: {cpu:.2f} s of CPU"
            )
    public = table.encrypt(secret.public_key(), circuit, data)
    for name, moved in [("in", rows), ("in, by public key", public), ("out", result)]:
        print(f"bytes a bootstrap {name}: {len(moved.to_bytes()) / bootstraps:.0f}")
    print(f"{bootstraps} bootstraps; server key: {len(server.to_bytes()) / 1e6:.1f} MB")


if __name__ == "__main__":
    executable = os.path.abspath(sys.argv[2] if len(sys.argv) > 2 else "target/release/whorl")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        Path("less.blif").write_text(chain())
        dask() if sys.argv[1:2] == ["dask"] else local(executable)
