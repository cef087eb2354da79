"""Carries chunks of rows to Dask workers and back. Order, folds and checkpoints are the core's."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, WorkerPlugin, get_worker
from distributed import TimeoutError as NotYet
from distributed.scheduler import heartbeat_interval

from . import _native, bgv
from ._errors import Error, Misuse, described
from ._stored import Keyed

_POLL_SECONDS = 0.25
_CENSUS_SECONDS = 1.0
# Dask waits five minutes before it gives up on a silent worker. One that misses this many heartbeats is
# only passed over, until it is heard again, so a false alarm costs little.
_MISSED_HEARTBEATS = 8
# How long a chunk waits on a worker for a key or a circuit that is still on its way there.
_ARRIVAL_SECONDS = 20.0

# The keys that each client has sent. The scheduler keeps them for workers that join later.
_sent_keys: weakref.WeakKeyDictionary[Client, set[str]] = weakref.WeakKeyDictionary()


class _Shared(WorkerPlugin):  # type: ignore[misc]
    """A server key or a circuit, sent to each worker once and unpacked once for all its threads."""

    idempotent = True

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data

    def setup(self, worker: Any) -> None:
        # Unpacking waits for a task's thread: here it would stall the worker's event loop.
        self.lock = threading.Lock()
        self.unpacked: Any = None


def _shared(name: str) -> _Shared | None:
    deadline = time.monotonic() + _ARRIVAL_SECONDS
    while not hasattr(plugin := get_worker().plugins.get(name), "unpacked"):
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL_SECONDS)
    return plugin if isinstance(plugin, _Shared) else None


def _run_chunk(key_name: str, circuit_name: str, in_slots: bool, chunk: bytes) -> bytes | str:
    """The chunk's results, or else the address of this worker, which lacks what it needs."""
    key, circuit = _shared(key_name), _shared(circuit_name)
    if key is None or circuit is None:
        return str(get_worker().address)
    key_class = _native.bgv.ServerKey if in_slots else _native.ServerKey
    worker_class = _native.slots.Worker if in_slots else _native.table.Worker
    with key.lock:
        if key.unpacked is None:
            key.unpacked = key_class.from_bytes(key.data)
        if circuit.unpacked is None:
            circuit.unpacked = worker_class(key.unpacked, circuit.data)
    result: bytes = circuit.unpacked.run(chunk)
    return result


def _census(dask_scheduler: Any) -> dict[str, int]:
    """Runs on the scheduler, and gives each worker's threads: none for one that has fallen silent."""
    workers = dask_scheduler.workers
    since = time.time() - _MISSED_HEARTBEATS * heartbeat_interval(len(workers))
    return {address: state.nthreads if state.last_seen >= since else 0 for address, state in workers.items()}


def _key_name(key_id: str) -> str:
    return f"whorl-key-{key_id}"


@dataclass
class _Task:
    chunk: bytes
    future: Future


class Cluster:
    """One call's use of a client."""

    def __init__(self, client: Client, server: Keyed) -> None:
        self._client = client
        self._server = server
        self._key_name = _key_name(server.key_id)
        self._circuit_name: str | None = None
        self._tasks: deque[_Task] = deque()
        self._threads: dict[str, int] = {}
        self._counted = -_CENSUS_SECONDS
        # Workers that were out of reach when the key or the circuit was sent.
        self._lacking: set[str] = set()
        # The workers that chunks may go to; None while all are well, which leaves Dask free to choose.
        self._allowed: list[str] | None = None

    def start(self, circuit: bytes) -> None:
        self.close()
        self._circuit_name = f"whorl-circuit-{uuid.uuid4().hex}"
        with self._guarded():
            sent = _sent_keys.setdefault(self._client, set())
            if self._key_name not in sent:
                key = _Shared(self._key_name, self._server.to_bytes())
                self._tell_workers(self._client.register_plugin, key)
                sent.add(self._key_name)
            self._tell_workers(self._client.register_plugin, _Shared(self._circuit_name, circuit))

    def threads(self) -> int:
        if time.monotonic() - self._counted >= _CENSUS_SECONDS:
            with self._guarded():
                self._take_census()
        return sum(self._threads.values())

    def submit(self, chunk: bytes) -> None:
        with self._guarded():
            self._tasks.append(_Task(chunk, self._submitted(chunk)))

    def oldest(self) -> bytes | None:
        with self._guarded():
            task = self._tasks[0]
            try:
                task.future.exception(timeout=_POLL_SECONDS)
            except NotYet:
                return None
            result: bytes | str = task.future.result()
            if isinstance(result, bytes):
                self._tasks.popleft().future.release()
                return result
            self._lacking.add(result)
            self._take_census()
            if self._lacking >= self._threads.keys():
                raise Error("the workers do not hold the key and the circuit; start the run again", "Io")
            task.future = self._submitted(task.chunk)
            return None

    def _submitted(self, chunk: bytes) -> Future:
        # The chunk is part of the task, so the scheduler can give it out again if its worker dies.
        task = _run_chunk, self._key_name, self._circuit_name, isinstance(self._server, bgv.ServerKey), chunk
        return self._client.submit(*task, key=f"whorl-{uuid.uuid4().hex}", workers=self._allowed)

    def _take_census(self) -> None:
        """Counts the workers' threads. Chunks that may be stuck on a silent worker are given out again."""
        threads = self._client.run_on_scheduler(_census)
        self._threads = {worker: 0 if worker in self._lacking else threads[worker] for worker in threads}
        self._counted = time.monotonic()
        well = sorted(worker for worker, count in self._threads.items() if count)
        allowed = well if 0 < len(well) < len(threads) else None
        if allowed == self._allowed:
            return
        self._allowed = allowed
        for task in self._tasks:
            if not task.future.done():
                task.future.cancel()
                task.future = self._submitted(task.chunk)

    def _tell_workers(self, call: Callable[[Any], Any], argument: Any) -> None:
        """Makes a call that Dask passes on to every worker, without waiting for one that does not answer."""
        failures: list[BaseException] = []

        def tell() -> None:
            try:
                call(argument)
            except BaseException as failure:
                failures.append(failure)

        thread = threading.Thread(target=tell, daemon=True)
        thread.start()
        thread.join(_POLL_SECONDS)
        while thread.is_alive() and all(self._client.run_on_scheduler(_census).values()):
            thread.join(_POLL_SECONDS)
        # A broken connection is one worker's. The others have been told, and the scheduler tells newcomers.
        if failures and not isinstance(failures[0], OSError):
            raise failures[0]

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (Exception, asyncio.CancelledError) as failure:
            # Another client may have made the workers forget the key.
            _sent_keys.get(self._client, set()).discard(self._key_name)
            if isinstance(failure, Error):
                raise
            raise Error(f"the Dask cluster failed: {type(failure).__name__}: {failure}", "Io") from failure

    def forget_key(self) -> None:
        _sent_keys.get(self._client, set()).discard(self._key_name)
        with self._guarded(), contextlib.suppress(ValueError):
            self._tell_workers(self._client.unregister_worker_plugin, self._key_name)

    def close(self) -> None:
        # The cluster may be gone, and then holds nothing.
        with contextlib.suppress(Exception):
            if self._tasks:
                self._client.cancel([task.future for task in self._tasks])
            if self._circuit_name is not None:
                self._tell_workers(self._client.unregister_worker_plugin, self._circuit_name)
        self._tasks.clear()
        self._circuit_name = None


def _check(client: Client) -> None:
    if not isinstance(client, Client) or client.asynchronous:
        raise Misuse(f"client must be a synchronous dask.distributed.Client, not {described(client)}")
    if client.status != "running":
        raise Error(f"the Dask client is {client.status}; connect a new one", "Io")


def connect(client: Client, server: Keyed) -> contextlib.closing[Cluster]:
    _check(client)
    return contextlib.closing(Cluster(client, server))


def forget(client: Client, server: Keyed) -> None:
    _check(client)
    Cluster(client, server).forget_key()
