"""Computing on the data of several parties, each with a key of its own.

Each `Party` publishes four messages, in rounds, and anyone can then `aggregate` an ordinary server key.
Opening a result takes two more messages from every member, and `combine`. `Group` plays all the parties in
one process. A *result* is a `Ciphertext` from `run`, a list, tuple or dict of them, `Ciphertexts`,
or a table.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _containers, _native
from ._errors import Error, Misuse, Path, checked, instance, path_text, warn, whole
from ._keys import EncryptionKey, PublicKey, SecretKey, ServerKey, find_params, gathered
from ._options import ProgressSetting, options
from ._stored import Secret, Stored
from ._structure import filled, leaves
from .table import Table

__all__ = ["Group", "Message", "Party", "Sizes", "aggregate", "combine", "fingerprint", "sizes"]


class Message(Stored):
    """What one party publishes in one round."""

    _native_class = _native.party.Message

    @property
    def sender(self) -> str:
        """The party that the message names as its sender. Nothing in it proves that."""
        return str(self._handle.sender())

    @property
    def round(self) -> str:
        """Such as "commitment" or "key share"."""
        return str(self._handle.round())

    def __repr__(self) -> str:
        return f"<Message: {self.sender}'s {self.round}>"


@dataclass(frozen=True)
class Sizes:
    """Bytes: one party's key share, the server key's file and memory, and one opening for each bit."""

    key_share: int
    server_key: int
    server_memory: int
    opening_per_bit: int


@checked
def sizes(parties: Iterable[str], params: Path | None = None, *, dynamic: bool = False) -> Sizes:
    """What key generation and decryption among these parties will take."""
    return Sizes(*_setup(parties, params, dynamic).sizes())


class _OwnKey(EncryptionKey):
    """Encrypts under one party's own key. It is saved only as part of that party."""

    def save(self, path: Path) -> None:
        raise Misuse("a party's own key is saved with the party: use Party.save")

    def to_bytes(self) -> bytes:
        raise Misuse("a party's own key is saved with the party: use Party.to_bytes")


class Party(Secret):
    """One party's secret keys, and what it has learnt in the rounds so far. A pickle holds it in the clear.

    `commit`, `reveal` and `contribute` change it: save it before sending their messages.
    """

    _native_class = _native.party.Party
    _handle: _native.party.Party

    @checked
    def __init__(
        self,
        name: str,
        parties: Iterable[str],
        params: Path | None = None,
        *,
        dynamic: bool = False,
        insecure: bool = False,
        memory_limit: int | None = None,
    ) -> None:
        """Makes the keys of `name`, one of `parties`, by default with the smallest secure preset.

        With `dynamic`, any subset can work alone and others can join later.
        """
        settings = options(insecure=insecure, memory_limit=memory_limit)
        self._handle = _native.party.Party(_setup(parties, params, dynamic), _name(name), settings)

    @classmethod
    @checked
    def join_late(
        cls, name: str, group: Message, *, insecure: bool = False, memory_limit: int | None = None
    ) -> tuple["Party", Message]:
        """A latecomer and its public share, given any public share of a dynamic group.

        It and the parties that are to work with it then each `contribute` for their subset.
        """
        settings = options(insecure=insecure, memory_limit=memory_limit)
        party, share = cls._native_class.join_late(_name(name), _handles([group])[0], settings)
        return cls._wrap(party), Message._wrap(share)

    @property
    def name(self) -> str:
        """The name that the others know this party by."""
        return str(self._handle.name())

    @property
    def is_secure(self) -> bool:
        """Whether the parameters meet the security policy, judged by their numbers."""
        return self._handle.own_key().params().is_secure()

    def encryption_key(self) -> EncryptionKey:
        """This party's own key, for `encrypt` and `table.encrypt`, from the moment that the party exists.

        The server key of any subset that includes the party takes what it encrypts.
        """
        return _OwnKey._wrap(self._handle.own_key())

    @checked
    def decrypt_own(self, value: Any) -> Any:
        """What `encryption_key` has encrypted. A run's result needs every member instead."""
        key = SecretKey._wrap(self._handle.own_key())
        return value.decrypt(key) if isinstance(value, Table) else key.decrypt(value)

    def hello(self) -> Message:
        """Round 1: this party's part of the common random polynomials."""
        return Message._wrap(self._handle.hello())

    @checked
    def commit(self, hellos: Iterable[Message]) -> Message:
        """Round 2: from every founder's hello, a commitment to this party's public share."""
        return self._step(self._handle.commit, hellos, options())

    @checked
    def reveal(self, commitments: Iterable[Message]) -> Message:
        """Round 3: once every founder has committed, this party's public share."""
        return self._step(self._handle.reveal, commitments, options())

    @checked
    def contribute(
        self,
        public_shares: Iterable[Message],
        *,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Message:
        """Round 4: from the members' public shares, this party's share of their server key.

        In the dynamic variant the members are those whose shares are given. Call it once for each subset.
        """
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return self._step(self._handle.contribute, public_shares, settings)

    @checked
    def public_key(self, members: Iterable[str] | None = None) -> PublicKey:
        """The key that encrypts inputs for `members`, by default all the parties that this one knows."""
        return PublicKey._wrap(self._handle.public_key(_members(members)))

    @checked
    def open(
        self,
        result: Any,
        members: Iterable[str] | None = None,
        *,
        rows: range | None = None,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Message:
        """Round 1 of decryption: agrees to reveal whatever `result` holds, but reveals nothing yet.

        `rows` opens only that range of a table.
        """
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return Message._wrap(self._handle.open(_rows(result, rows), _members(members), settings))

    @checked
    def open_to(
        self,
        result: Any,
        path: Path,
        members: Iterable[str] | None = None,
        *,
        rows: range | None = None,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> None:
        """Like `open`, but writes the message to a file as it is made, in the same memory for any rows."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        self._handle.open_to(_rows(result, rows), _members(members), path_text(path), settings)

    @checked
    def share(
        self,
        result: Any,
        openings: Iterable[Message] | Iterable[Path],
        *,
        to: PublicKey | None = None,
        insecure: bool = False,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Message:
        """Round 2 of decryption: a share, from every member's opening. `to` addresses it to one reader.

        Openings that are given as paths are read as it goes, so memory does not grow with the rows.
        """
        recipient = None if to is None else instance(to, PublicKey, "the recipient's key")._handle
        settings = options(threads=threads, progress=progress, insecure=insecure, memory_limit=memory_limit)
        given = _containers.items(openings, "messages", any_order=True)
        if given and all(isinstance(opening, str | os.PathLike) for opening in given):
            paths = list(map(path_text, given))
            return Message._wrap(self._handle.share_from(_rows(result), paths, recipient, settings))
        return Message._wrap(self._handle.share(_rows(result), _handles(given), recipient, settings))

    def _warn_if_insecure(self) -> None:
        if not self.is_secure:
            warn(f"the parameters of {self.name}'s key are not secure; use it only for tests")

    def _step(
        self, step: Callable[..., Any], messages: Iterable[Message], settings: _native.Options
    ) -> Message:
        self._handle, message = step(_handles(messages), settings)
        return Message._wrap(message)

    def __repr__(self) -> str:
        return f"<Party {self.name}>"


@checked
def aggregate(key_shares: Iterable[Message], *, memory_limit: int | None = None) -> ServerKey:
    """Joins every member's key share into an ordinary server key. It needs no secret."""
    return ServerKey._wrap(_native.party.aggregate(_handles(key_shares), options(memory_limit=memory_limit)))


@checked
def combine(result: Any, shares: Iterable[Message], key: SecretKey | None = None) -> Any:
    """The numbers in `result`, from every member's share. Addressed shares need their recipient's `key`.

    A table gives a dict of columns, with the rows that were opened.
    """
    recipient = None if key is None else instance(key, SecretKey, "the recipient's key")._handle
    return _numbers(result, _native.party.combine(_rows(result), _handles(shares), recipient))


@checked
def fingerprint(result: Any) -> str:
    """A hash of a result, which members compare to be sure that they open the same thing."""
    return _rows(result).fingerprint()


class Group:
    """Several parties that run the whole protocol in one process. Whoever holds it can decrypt."""

    @checked
    def __init__(
        self,
        parties: int,
        params: Path | None = None,
        *,
        insecure: bool = False,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> None:
        count = whole(parties, "the number of parties", 1, 1024)
        settings = options(threads=threads, progress=progress, insecure=insecure, memory_limit=memory_limit)
        self._handle = _native.party.Group(_params(params, count), count, settings)
        self.server_key = ServerKey._wrap(self._handle.server_key())
        self.public_key = PublicKey._wrap(self._handle.public_key())

    @checked
    def decrypt(
        self,
        result: Any,
        *,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Any:
        """The numbers in `result`, by both rounds of joint decryption."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return _numbers(result, self._handle.decrypt(_rows(result), settings))

    def __reduce__(self) -> tuple[Any, ...]:
        raise Misuse("a Group cannot be pickled; its server_key and public_key can")


def _params(params: Path | None, parties: int) -> _native.Params:
    return _native.party.preset_for(parties) if params is None else find_params(params)


def _setup(parties: Iterable[str], params: Path | None, dynamic: bool) -> _native.party.Setup:
    names = _names(parties, "the parties' names")
    return _native.party.Setup(_params(params, len(names)), names, instance(dynamic, bool, "dynamic"))


def _name(name: Any) -> str:
    return instance(name, str, "a party's name").encode(errors="replace").decode()


def _names(names: Iterable[str], what: str) -> list[str]:
    return [_name(name) for name in _unordered(names, what)]


def _members(members: Iterable[str] | None) -> list[str] | None:
    return None if members is None else _names(members, "the members' names")


def _unordered(items: Any, what: str) -> list[Any]:
    """A dict stands for its keys, as it does in a loop."""
    return list(items) if isinstance(items, Mapping) else _containers.items(items, what, any_order=True)


def _handles(messages: Iterable[Message]) -> list[_native.party.Message]:
    return [instance(message, Message, "a message")._handle for message in _unordered(messages, "messages")]


def _rows(result: Any, rows: range | None = None) -> _native.party.ResultRows:
    if isinstance(result, Table):
        whole_result = _native.party.ResultRows.of_table(result._handle)
    else:
        whole_result = _native.party.ResultRows.of_values(gathered(result, "a result"))
    if rows is None:
        return whole_result
    if instance(rows, range, "rows").step != 1:
        raise Error("rows must be a range with a step of 1")
    return whole_result.select(
        whole(rows.start, "the first row", 0, 1 << 62), whole(rows.stop, "the end", 0, 1 << 62)
    )


def _numbers(result: Any, rows: list[list[str]]) -> Any:
    if isinstance(result, Table):
        columns = enumerate(result.columns.items())
        return {name: [type._number(row[index]) for row in rows] for index, (name, type) in columns}
    pairs = zip(leaves(result), rows[0], strict=True)
    return filled(result, [leaf.type._number(text) for (_, leaf), text in pairs])
