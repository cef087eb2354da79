"""Saving, loading and pickling, all in the command line's file format."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from . import _native
from ._errors import Error, Misuse, Path, checked, described, path_text, warn

S = TypeVar("S", bound="Stored")
T = TypeVar("T")

Passphrase = str | bytes | None

_SEED_BYTES = 32


class Stored:
    """Wraps a native object that has `save`, `load`, `to_bytes` and `from_bytes`."""

    _native_class: ClassVar[Any]
    _handle: Any

    def __init__(self, *args: object, **kwargs: object) -> None:
        name = type(self).__name__
        raise Misuse(f"a {name} is not made directly: to read a file, use {name}.load(path)")

    @classmethod
    def _wrap(cls: type[S], handle: Any) -> S:
        wrapper = cls.__new__(cls)
        wrapper._handle = handle
        return wrapper

    @checked
    def save(self, path: Path) -> None:
        """Writes a file, atomically, that `load` and the command read. It replaces no other kind of key."""
        self._handle.save(path_text(path))

    @classmethod
    @checked
    def load(cls: type[S], path: Path) -> S:
        """Reads and checks a file."""
        return cls._checked(cls._native_class.load(path_text(path)))

    def to_bytes(self) -> bytes:
        """The bytes that `save` would write."""
        data: bytes = self._handle.to_bytes()
        return data

    @classmethod
    @checked
    def from_bytes(cls: type[S], data: bytes) -> S:
        """The inverse of `to_bytes`, with the checks of `load`."""
        return cls._checked(cls._native_class.from_bytes(_bytes(data)))

    @classmethod
    def _checked(cls: type[S], handle: Any) -> S:
        stored = cls._wrap(handle)
        stored._warn_if_insecure()
        return stored

    def _warn_if_insecure(self) -> None:
        """Only a key has anything to say."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.to_bytes())


def _restore(cls: type[S], data: bytes) -> S:
    """Pickles name this function, so it keeps its name and place."""
    return cls.from_bytes(data)


def _bytes(data: object) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise Misuse(f"from_bytes takes bytes, not {described(data)}")
    return bytes(data)


def _under(passphrase: Passphrase, work: Callable[[], T]) -> T:
    if passphrase is None:
        return work()
    if isinstance(passphrase, str):
        passphrase = passphrase.encode(errors="surrogateescape")
    if not isinstance(passphrase, bytes):
        raise Misuse(f"a passphrase must be a str or bytes, not {described(passphrase)}")
    return _native.with_passphrase(passphrase, work)


def seed_bytes(seed: Any) -> bytes:
    """The seed of a key, checked."""
    if not isinstance(seed, bytes | bytearray | memoryview):
        raise Misuse(f"a seed must be {_SEED_BYTES} random bytes, not {described(seed)}")
    if len(bytes(seed)) != _SEED_BYTES:
        raise Error(f"a seed must be {_SEED_BYTES} random bytes, not {len(bytes(seed))}")
    return bytes(seed)


class Secret(Stored):
    """A secret key of any scheme. Its files are readable by their owner alone."""

    @checked
    def save(self, path: Path, *, replace: bool = False, passphrase: Passphrase = None) -> None:
        """Writes a file, atomically, and under the `passphrase` if there is one.

        It replaces a secret key, and so loses that key's data, only if told to.
        """
        write = self._handle.replace if replace else self._handle.save
        _under(passphrase, lambda: write(path_text(path)))

    @classmethod
    @checked
    def load(cls: type[S], path: Path, *, passphrase: Passphrase = None) -> S:
        """Reads and checks a file. A key that was saved under a passphrase needs it."""
        return cls._checked(_under(passphrase, lambda: cls._native_class.load(path_text(path))))

    @classmethod
    @checked
    def from_bytes(cls: type[S], data: bytes, *, passphrase: Passphrase = None) -> S:
        """The inverse of `to_bytes`, with the checks of `load`."""
        return cls._checked(_under(passphrase, lambda: cls._native_class.from_bytes(_bytes(data))))


class Keyed(Stored):
    """Something that belongs to one secret key."""

    @property
    def key_id(self) -> str:
        """The identity that a secret key shares with all that is made from it."""
        return str(self._handle.key_id())

    @property
    def params(self) -> str:
        """The name of the key's parameter set."""
        return str(self._handle.params().name())

    @property
    def is_secure(self) -> bool:
        """Whether the key's parameters meet the security policy, judged by their numbers."""
        return bool(self._handle.params().is_secure())

    def _warn_if_insecure(self) -> None:
        name = type(self).__name__
        if name.endswith("Key") and not self.is_secure:
            warn(f"the parameters of this {name} ({self.params}) are not secure; use it only for tests")

    def __repr__(self) -> str:
        verdict = "" if self.is_secure else ", NOT SECURE"
        return f"<{type(self).__name__} of key {self.key_id} ({self.params}){verdict}>"
