"""Keys."""

from typing import Any, Literal, overload

from . import _native, bgv
from ._array import ArrayType
from ._ciphertext import Ciphertext, Ciphertexts
from ._errors import Misuse, Path, checked, instance, path_text
from ._function import matched
from ._options import ProgressSetting, options
from ._stored import Keyed, Secret, seed_bytes
from ._structure import leaves, mapped
from ._types import ListType, Type


class EncryptionKey(Keyed):
    """A secret key or a public key."""

    @checked
    def encrypt(self, value: Any, type: Type | ListType | ArrayType) -> Any:
        """A `Ciphertext` of a number that fits `type`; for a list, array or dict, one for each number.

        A type from `whorl.array` gives an `Array`.
        """

        def encrypted(_: str, type: Type, item: Any) -> Ciphertext:
            return Ciphertext._wrap(self._handle.encrypt(type._text(item), type._tuple))

        if isinstance(type, ListType | ArrayType):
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
            return self._admitted(instance(value, Ciphertext, "what is attached"))._attached(self)

        return mapped(attached, values[0] if len(values) == 1 else values)

    def _admitted(self, ciphertext: Ciphertext) -> Ciphertext:
        """It must be under this key or, if this is a joint key, under a member's own."""
        if ciphertext.key_id == self.key_id:
            return ciphertext
        return Ciphertext._wrap(self._handle.admit(ciphertext._handle))


class SecretKey(EncryptionKey, Secret):
    """Encrypts and decrypts. Its files are readable by their owner alone; a pickle holds it in the clear."""

    _native_class = _native.SecretKey

    @checked
    def decrypt(self, value: Any) -> Any:
        """The number in a `Ciphertext`; for a list, tuple, dict or `Ciphertexts`, the number in each.

        An `Array` gives one of NumPy's.
        """

        def number(_: str, item: Any) -> Any:
            ciphertext = instance(item, Ciphertext, "what is decrypted")
            return ciphertext.type._number(self._handle.decrypt(ciphertext._handle))

        return mapped(number, value)

    def public_key(self) -> PublicKey:
        """Makes a public key."""
        return PublicKey._wrap(self._handle.public_key())

    @checked
    def server_key(
        self,
        *,
        small: bool = False,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> ServerKey:
        """Makes another server key, as good as that from `keygen`, also for an earlier release's key."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit, small_key=small)
        return ServerKey._wrap(self._handle.server_key(settings))

    @classmethod
    @checked
    def from_seed(cls, seed: bytes, params: Path = "gate", *, insecure: bool = False) -> "SecretKey":
        """The key that 32 secret random bytes stand for, the same on every machine and in every release."""
        settings = options(insecure=insecure)
        return cls._wrap(_native.SecretKey.from_seed(find_params(params), seed_bytes(seed), settings))


def find_params(params: Path) -> _native.Params:
    return _native.Params(path_text(params))


def gathered(values: Any, what: str) -> _native.Ciphertexts:
    """All the ciphertexts in a structure. A lone one takes the name that it has in a file."""
    if isinstance(values, Ciphertexts):
        handle: _native.Ciphertexts = values._handle
        return handle
    named = leaves(values, "value")
    return _native.Ciphertexts([(name, instance(leaf, Ciphertext, what)._handle) for name, leaf in named])


@overload
def keygen(
    params: Literal["gate"] = ...,
    *,
    small: bool = ...,
    insecure: bool = ...,
    threads: int | None = ...,
    progress: ProgressSetting = ...,
    memory_limit: int | None = ...,
) -> tuple[SecretKey, ServerKey]: ...


# Any other name may be a BGV preset's, which only the call can tell.
@overload
def keygen(
    params: Path,
    *,
    small: bool = ...,
    insecure: bool = ...,
    threads: int | None = ...,
    progress: ProgressSetting = ...,
    memory_limit: int | None = ...,
) -> tuple[Any, Any]: ...


@checked
def keygen(
    params: Path = "gate",
    *,
    small: bool = False,
    insecure: bool = False,
    threads: int | None = None,
    progress: ProgressSetting = None,
    memory_limit: int | None = None,
) -> tuple[Any, Any]:
    """Makes a secret key and its server key, for a preset's name or a parameter file.

    A `small` server key runs every circuit by gates alone, and does not pack results. The name of a BGV
    preset, such as "slots", gives the keys of `whorl.bgv`.
    """
    if _native.bgv.is_preset(path_text(params)):
        if small:
            raise Misuse("a BGV server key has one size, so small does not apply")
        return bgv.keygen(
            params, insecure=insecure, threads=threads, progress=progress, memory_limit=memory_limit
        )
    settings = options(
        threads=threads, progress=progress, insecure=insecure, memory_limit=memory_limit, small_key=small
    )
    secret, server = _native.keygen(find_params(params), settings)
    return SecretKey._wrap(secret), ServerKey._wrap(server)
