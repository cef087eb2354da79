"""Keys."""

from typing import Any

from . import _native
from ._ciphertext import Ciphertext
from ._errors import Error, Path, checked, instance, path_text
from ._function import matched
from ._options import options
from ._stored import Keyed
from ._structure import mapped
from ._types import ListType, Type


class EncryptionKey(Keyed):
    """A secret key or a public key."""

    @checked
    def encrypt(self, value: Any, type: Type | ListType) -> Any:
        """A `Ciphertext` of a number that fits `type`; for a list, array or dict, one for each number."""

        def encrypted(_: str, type: Type, item: Any) -> Ciphertext:
            return Ciphertext._wrap(self._handle.encrypt(type._text(item), type._tuple))

        if isinstance(type, ListType):
            return matched(type, value, "the value", encrypted)
        each = instance(type, Type, "the type, such as whorl.u32,")
        return mapped(lambda name, item: encrypted(name, each, item), value)


class PublicKey(EncryptionKey):
    """Lets anyone encrypt for a secret key."""

    _native_class = _native.PublicKey


class ServerKey(Keyed):
    """Lets a server run circuits on ciphertexts that it cannot read. Threads may share it."""

    _native_class = _native.ServerKey

    @checked
    def attach(self, *values: Any) -> Any:
        """Copies of ciphertexts, or of lists of them, on which operators run at once under this key."""

        def attached(_: str, value: Any) -> Ciphertext:
            ciphertext = instance(value, Ciphertext, "what is attached")
            if ciphertext.key_id != self.key_id:
                owners = f"belongs to key {ciphertext.key_id}, and the server key to {self.key_id}"
                raise Error(f"the ciphertext {owners}: use keys from one keygen", "KeyMismatch")
            return ciphertext._attached(self)

        return mapped(attached, values[0] if len(values) == 1 else values)


class SecretKey(EncryptionKey):
    """Encrypts and decrypts. Its files are readable by their owner alone; a pickle holds it in the clear."""

    _native_class = _native.SecretKey

    @checked
    def decrypt(self, value: Any) -> Any:
        """The number in a `Ciphertext`; for a list, tuple, dict or `Ciphertexts`, the number in each."""

        def number(_: str, item: Any) -> Any:
            ciphertext = instance(item, Ciphertext, "what is decrypted")
            return ciphertext.type._number(self._handle.decrypt(ciphertext._handle))

        return mapped(number, value)

    def public_key(self) -> PublicKey:
        """Makes a public key."""
        return PublicKey._wrap(self._handle.public_key())

    @checked
    def server_key(self, *, threads: int | None = None) -> ServerKey:
        """Makes another server key, as good as the one from `keygen`."""
        return ServerKey._wrap(self._handle.server_key(options(threads=threads, insecure=True)))

    @checked
    def save(self, path: Path, *, replace: bool = False) -> None:
        """Writes a file, atomically. It replaces a secret key, and so loses its data, only if told to."""
        (self._handle.replace if replace else self._handle.save)(path_text(path))


def find_params(params: Path) -> _native.Params:
    return _native.Params(path_text(params))


@checked
def keygen(
    params: Path = "gate",
    *,
    insecure: bool = False,
    threads: int | None = None,
    memory_limit: int | None = None,
) -> tuple[SecretKey, ServerKey]:
    """Makes a secret key and its server key, for a preset's name or a parameter file."""
    settings = options(threads=threads, insecure=insecure, memory_limit=memory_limit)
    secret, server = _native.keygen(find_params(params), settings)
    return SecretKey._wrap(secret), ServerKey._wrap(server)
