"""Key rotation: stored ciphertexts move to a new key without being decrypted."""

from typing import Any

from . import _native
from ._ciphertext import Ciphertext, Ciphertexts
from ._errors import Misuse, Path, checked, instance, path_text
from ._keys import PublicKey, SecretKey, gathered
from ._options import ProgressSetting, options
from ._stored import Keyed
from ._structure import filled
from .table import Table

__all__ = ["SwitchKey"]


class SwitchKey(Keyed):
    """Lets a server move ciphertexts from an old key to a new one. Its `key_id` is the new key's.

    Whoever has both it and the new secret key can read all that the old key ever encrypted.
    """

    _native_class = _native.SwitchKey
    _handle: _native.SwitchKey

    @checked
    def __init__(self, old: SecretKey, new: PublicKey) -> None:
        """Both keys must have one parameter set."""
        source = instance(old, SecretKey, "the old key")._handle
        target = instance(new, PublicKey, "the new key")._handle
        self._handle = _native.SwitchKey(source, target, options())

    @property
    def old_key_id(self) -> str:
        """The key that it moves ciphertexts from."""
        return self._handle.old_key_id()

    @checked
    def apply(
        self,
        data: Any,
        *,
        out: Path | None = None,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Any:
        """A `Ciphertext`, a list or dict of them, `Ciphertexts` or a table, under the new key.

        A table goes to the file `out`, which may be its own, or else to a temporary one.
        """
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        if isinstance(data, Table):
            path = None if out is None else path_text(out)
            return Table._wrap(self._handle.apply_table(data._handle, path, settings))
        if out is not None:
            raise Misuse("out is for a table; save any other result with its own save")
        moved = self._handle.apply(gathered(data, "what is rotated"), settings)
        if isinstance(data, Ciphertexts):
            return Ciphertexts._wrap(moved)
        return filled(data, list(map(Ciphertext._wrap, moved.values())))
