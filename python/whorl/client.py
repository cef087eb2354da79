"""A client for `whorl serve`. It uploads a server key only when the server lacks it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from . import _native
from ._ciphertext import Ciphertexts
from ._errors import Error, Misuse, Path, checked, described, instance, path_text
from ._keys import EncryptionKey, SecretKey, ServerKey
from ._options import ProgressSetting, options
from ._ports import by_port
from ._types import Type

if TYPE_CHECKING:
    from ._native import client as native

__all__ = ["Client", "Job", "ServedCircuit", "Status"]

# Each key is hashed once.
_uploads: "WeakKeyDictionary[ServerKey, native.Upload]" = WeakKeyDictionary()


class Client:
    """One server. Threads and forked processes may share it. A pickle of it holds the token."""

    @checked
    def __init__(
        self, url: str, *, token: str | None = None, ca: Path | None = None, allow_http: bool = False
    ) -> None:
        """`ca` is a PEM file of the certificates to trust. `allow_http` lets a token travel without TLS."""
        self.__setstate__(
            (
                instance(url, str, "the URL"),
                None if token is None else instance(token, str, "token"),
                None if ca is None else path_text(ca),
                instance(allow_http, bool, "allow_http"),
            )
        )

    def circuits(self) -> dict[str, "ServedCircuit"]:
        """All that the server runs, by name."""
        return {each.name(): ServedCircuit(self, each) for each in self._handle.circuits(options())}

    @checked
    def circuit(self, name: str) -> "ServedCircuit":
        """The circuit whose file has this stem."""
        return ServedCircuit(self, self._handle.circuit(instance(name, str, "the name"), options()))

    @checked
    def job(self, id: str) -> "Job":
        """A job that was submitted earlier, perhaps by another process."""
        return Job(self, instance(id, str, "a job's id"))

    @checked
    def upload(self, server: ServerKey, *, progress: ProgressSetting = None) -> bool:
        """Sends the key unless the server has it, and tells whether it did. Runs do this by themselves."""
        return self._handle.upload(_upload(server), options(progress=progress))

    @checked
    def delete_key(self, server: ServerKey) -> None:
        """Removes the key from the server."""
        self._handle.delete_key(_upload(server), options())

    def __getstate__(self) -> tuple[str, str | None, str | None, bool]:
        return self._settings

    def __setstate__(self, settings: tuple[str, str | None, str | None, bool]) -> None:
        self._settings = settings
        self._handle = _native.client.Client(*settings)

    def __repr__(self) -> str:
        return f"<Client of {self._settings[0]}>"


class ServedCircuit:
    """A circuit on a server. Like a loaded one, it takes a value for each port, in order or by name."""

    def __init__(self, client: Client, handle: "native.Circuit") -> None:
        self._client, self._handle = client, handle

    @property
    def name(self) -> str:
        return self._handle.name()

    @property
    def inputs(self) -> dict[str, Type]:
        """The type of each input port but the clock, in order."""
        return {name: Type(*type) for name, type in self._handle.inputs()}

    @property
    def outputs(self) -> dict[str, Type]:
        """The type of each output port, in order."""
        return {name: Type(*type) for name, type in self._handle.outputs()}

    @checked
    def call(
        self,
        secret: SecretKey,
        server: ServerKey,
        /,
        *args: Any,
        progress: ProgressSetting = None,
        **kwargs: Any,
    ) -> Any:
        """Encrypts, runs on the server and decrypts. It gives one number, or a tuple of them."""
        instance(secret, SecretKey, "the first argument of call")
        outputs = self.run(server, self.encrypt(secret, *args, **kwargs), progress=progress)
        values = tuple(secret.decrypt(outputs).values())
        return values[0] if len(values) == 1 else values

    @checked
    def encrypt(self, key: EncryptionKey, /, *args: Any, **kwargs: Any) -> Ciphertexts:
        """Encrypts all the arguments, each under its type, with a secret or public key."""
        if not isinstance(key, EncryptionKey):
            raise Misuse(
                f"the first argument of encrypt must be a secret or public key, not {described(key)}"
            )
        types = self.inputs
        given = by_port(list(types), args, kwargs)
        texts = []
        for name, type in types.items():
            try:
                texts.append(type._text(given[name]))
            except Error as failure:
                raise Error(f"{name}: {failure}", failure.kind) from None
        return Ciphertexts._wrap(self._handle.encrypt(key._handle, texts))

    @checked
    def run(
        self, server: ServerKey, /, *inputs: Ciphertexts, progress: ProgressSetting = None
    ) -> Ciphertexts:
        """Runs on inputs that together supply the ports. Ctrl-C stops the run on the server too."""
        settings = options(progress=progress)
        return Ciphertexts._wrap(
            self._client._handle.run(self.name, _handles(inputs), _upload(server), settings)
        )

    @checked
    def submit(self, server: ServerKey, /, *inputs: Ciphertexts, progress: ProgressSetting = None) -> "Job":
        """Like `run`, but returns once the server has the job, which goes on without this process."""
        settings = options(progress=progress)
        return self._client.job(
            self._client._handle.submit(self.name, _handles(inputs), _upload(server), settings)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._client.circuit, (self.name,)

    def __repr__(self) -> str:
        return f"<ServedCircuit {self.name}({', '.join(self.inputs)})>"


@dataclass(frozen=True)
class Status:
    """Where a job stands. `state` is "queued", "running", "done" or "failed"; `total` is 0 if not known."""

    state: str
    stage: str
    done: int
    total: int
    predicted_seconds: float
    seconds: float
    error: str | None


@dataclass(frozen=True)
class Job:
    """A run on a server. `Client.job` finds it again by its `id`."""

    client: Client
    id: str

    def status(self) -> Status:
        return Status(*self.client._handle.status(self.id, options()))

    @checked
    def result(self, *, progress: ProgressSetting = None) -> Ciphertexts:
        """Waits for the outputs. Ctrl-C ends the wait, and not the job."""
        return Ciphertexts._wrap(self.client._handle.wait(self.id, options(progress=progress)))

    def cancel(self) -> None:
        """Stops it if it is not over, and has the server forget it and its result."""
        self.client._handle.cancel(self.id, options())


def _upload(server: ServerKey) -> "native.Upload":
    instance(server, ServerKey, "the key for the server")
    if server not in _uploads:
        _uploads[server] = _native.client.Upload(server._handle)
    return _uploads[server]


def _handles(inputs: tuple[Ciphertexts, ...]) -> list[_native.Ciphertexts]:
    return [instance(each, Ciphertexts, "each input")._handle for each in inputs]
