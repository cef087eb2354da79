"""Private search without bootstrapping: patterns in encrypted text, and tables at an encrypted index."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from . import _native
from ._ciphertext import Ciphertexts
from ._circuit import Circuit, _by_port, _texts
from ._containers import by_index, items, scalar
from ._errors import Error, Misuse, Path, checked, instance, path_text, whole
from ._keys import SecretKey, ServerKey
from ._options import ProgressSetting, options
from ._stored import Keyed, Secret, Stored
from ._types import Type

__all__ = [
    "Answer",
    "Diagram",
    "EncryptedInputs",
    "EncryptedText",
    "Matcher",
    "SearchKey",
    "SwitchKey",
    "encrypted_size",
    "keygen",
]

_LARGE = 1 << 31
_MAX_ENTRIES = 1 << 26
_B = TypeVar("_B", bound="_Built")


def _string(value: object, what: str) -> str:
    string = instance(value, str, what)
    try:
        string.encode()
    except UnicodeEncodeError as failure:
        raise Error(f"character {failure.start} of {what} is a surrogate, which UTF-8 cannot hold") from None
    return string


def _text(text: str, pad: int | None, ascii: bool) -> tuple[str, int | None, bool]:
    length = None if pad is None else whole(pad, "pad", 0, 1 << 62)
    return _string(text, "the text"), length, instance(ascii, bool, "ascii")


def _limits(
    max_states: int | None, max_width: int | None, memory_limit: int | None
) -> tuple[int | None, ...]:
    return (
        None if max_states is None else whole(max_states, "max_states", 1, _LARGE),
        None if max_width is None else whole(max_width, "max_width", 1, _LARGE),
        None if memory_limit is None else whole(memory_limit, "memory_limit", 1, 1 << 62),
    )


def _automaton(transitions: Any, accepting: Any) -> tuple[list[list[int]], list[int]]:
    def states(values: list[Any]) -> list[int]:
        return [whole(scalar(state, "a state"), "a state", 0, _LARGE) for state in values]

    rows = by_index(transitions, "the transitions", limit=_MAX_ENTRIES)
    table = [states(by_index(row, "a state's transitions")) for row in rows]
    return table, states(items(accepting, "the accepting states", limit=_MAX_ENTRIES, any_order=True))


def _table(values: Any, bits: int | None) -> tuple[list[int], int]:
    entries = []
    for index, value in enumerate(by_index(values, "the table", limit=_MAX_ENTRIES)):
        what = f"entry {index} of the table"
        entries.append(whole(scalar(value, what), what, 0, (1 << 64) - 1))
    if bits is None:
        return entries, max([1, *entries]).bit_length()
    return entries, whole(bits, "bits", 1, 64)


def _one_or_tuple(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def _numbers(ports: Sequence[tuple[str, Any]], texts: Sequence[str]) -> Any:
    return _one_or_tuple([Type(*type)._number(text) for (_, type), text in zip(ports, texts, strict=True)])


class EncryptedText(Keyed):
    """An encrypted text. `load` reads only a file's header; each run streams and checks the rest."""

    _native_class = _native.search.EncryptedText
    _handle: _native.search.EncryptedText

    @property
    def length(self) -> int:
        """The text's length in bytes of UTF-8, padding included."""
        return int(self._handle.padded_len())


class EncryptedInputs(Keyed):
    """An index or other values, encrypted for a `Diagram`."""

    _native_class = _native.search.EncryptedInputs
    _handle: _native.search.EncryptedInputs


class Answer(Keyed):
    """The encrypted outputs of a `Matcher` or a `Diagram`."""

    _native_class = _native.search.Answer
    _handle: _native.search.Answer

    @property
    def cmux(self) -> int:
        """The CMux gates that computed it."""
        return int(self._handle.cmux())

    @property
    def public_bits(self) -> int:
        """How many bits are not encrypted, because every input of this size gives them one value."""
        return int(self._handle.public_bits())


class SwitchKey(Stored):
    """Lets a server turn a search key's answers into ordinary ciphertexts."""

    _native_class = _native.search.SwitchKey
    _handle: _native.search.SwitchKey

    @checked
    def convert(
        self,
        answer: Answer,
        server: ServerKey,
        *,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Any:
        """A `Ciphertext`, or a tuple of them, with the server key attached. Each bit takes a bootstrap."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        source = instance(answer, Answer, "the answer")._handle
        converted = self._handle.convert(source, instance(server, ServerKey, "the key")._handle, settings)
        named = Ciphertexts._wrap(converted)
        return server.attach(_one_or_tuple(list(named.values())))


class SearchKey(Keyed, Secret):
    """Encrypts texts and indices, and decrypts answers. A pickle holds it in the clear."""

    _native_class = _native.search.SearchKey
    _handle: _native.search.SearchKey

    @classmethod
    @checked
    def from_seed(cls, seed: bytes) -> "SearchKey":
        """The key that 32 secret random bytes stand for, the same on every machine and in every release."""
        if len(instance(seed, bytes, "the seed")) != 32:
            raise Error(f"the seed must have 32 bytes, not {len(seed)}")
        return cls._wrap(_native.search.SearchKey.from_seed(seed))

    @checked
    def encrypt(
        self,
        text: str,
        *,
        pad: int | None = None,
        ascii: bool = False,
        path: Path | None = None,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> EncryptedText:
        """Encrypts a text in memory or, given a `path`, straight to that file.

        `pad` hides its length behind that many bytes. `ascii` tells the server that it is ASCII, which
        makes Unicode classes far cheaper.
        """
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        place = None if path is None else path_text(path)
        return EncryptedText._wrap(self._handle.encrypt_text(_text(text, pad, ascii), place, settings))

    @checked
    def encrypt_index(self, index: int, bits: int) -> EncryptedInputs:
        """Encrypts an index into any table of 2**bits entries."""
        bits = whole(bits, "bits", 1, 32)
        index = whole(scalar(index, "the index"), "the index", 0, (1 << bits) - 1)
        return EncryptedInputs._wrap(self._handle.encrypt_index(index, bits, options()))

    @checked
    def decrypt(self, answer: Answer) -> Any:
        """The answer's number, or a tuple of several. A matcher gives 1 or 0 for each pattern."""
        handle = instance(answer, Answer, "what is decrypted")._handle
        return _numbers(handle.ports(), self._handle.decrypt(handle))

    @checked
    def switch_key(self, target: SecretKey, *, insecure: bool = False) -> SwitchKey:
        """The key that switches answers to `target`, which can then also uncover this key."""
        handle = instance(target, SecretKey, "the target")._handle
        return SwitchKey._wrap(self._handle.switch_key(handle, options(insecure=insecure)))


@checked
def keygen() -> SearchKey:
    """Makes a search key. The server needs no key."""
    return SearchKey._wrap(_native.search.SearchKey())


@checked
def encrypted_size(text: str, *, pad: int | None = None, ascii: bool = False) -> int:
    """The bytes that `SearchKey.encrypt` would make of a text."""
    return int(_native.search.encrypted_size(_text(text, pad, ascii)))


class _Built:
    """A native object with the recipe that made it, which is what a pickle holds."""

    _native_class: ClassVar[Any]
    _handle: Any

    def __setstate__(self, recipe: tuple[str, tuple[Any, ...]]) -> None:
        self._recipe = recipe
        maker, (*arguments, limits) = recipe
        native = [item._native_circuit() if isinstance(item, Circuit) else item for item in arguments]
        # A pickle from release 0.1 has no limit of memory.
        self._handle = getattr(self._native_class, maker)(*native, (*limits, None)[:3])

    def __getstate__(self) -> tuple[str, tuple[Any, ...]]:
        return self._recipe

    @classmethod
    def _build(cls: type[_B], maker: str, *arguments: Any) -> _B:
        built = cls.__new__(cls)
        built.__setstate__((maker, arguments))
        return built


class Matcher(_Built):
    """Regular expressions in the syntax of Rust's `regex` crate. Each may match anywhere in a text."""

    _native_class = _native.search.Matcher
    _handle: _native.search.Matcher

    @checked
    def __init__(
        self,
        *patterns: str,
        max_states: int | None = None,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        sources = [_string(pattern, "a pattern") for pattern in patterns]
        self.__setstate__(("from_patterns", (sources, _limits(max_states, max_width, memory_limit))))

    @classmethod
    @checked
    def from_automaton(
        cls,
        transitions: Sequence[Sequence[int]],
        accepting: Iterable[int],
        *,
        max_states: int | None = None,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> "Matcher":
        """The automaton that starts in state 0 and goes to `transitions[state][byte]` at each byte."""
        return cls._build(
            "from_automaton",
            *_automaton(transitions, accepting),
            _limits(max_states, max_width, memory_limit),
        )

    @checked
    def simulate(self, text: str, *, pad: int | None = None, ascii: bool = False) -> Any:
        """Runs the very gates that encryption would, in the clear."""
        return _one_or_tuple([int(bit) for bit in self._handle.simulate(_text(text, pad, ascii), options())])

    @checked
    def cmux(self, length: int, *, ascii: bool = False) -> int:
        """The CMux gates that a run takes on a text of that many bytes."""
        return int(self._handle.cmux(_text("", whole(length, "length", 0, 1 << 62), ascii), options()))

    @checked
    def run(
        self,
        text: EncryptedText,
        *,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Answer:
        """The server's step."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return Answer._wrap(self._handle.run(instance(text, EncryptedText, "the text")._handle, settings))


class Diagram(_Built):
    """A table, a truth table, a small circuit or an automaton, as layers of CMux gates."""

    _native_class = _native.search.Diagram
    _handle: _native.search.Diagram

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise Misuse("a Diagram is made by Diagram.from_table, Diagram.from_circuit and the like")

    @classmethod
    @checked
    def from_table(
        cls,
        values: Iterable[int],
        bits: int | None = None,
        *,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> "Diagram":
        """`values[index]`, for a power of two of values. `bits` defaults to the largest value's."""
        return cls._build("from_table", *_table(values, bits), _limits(None, max_width, memory_limit))

    @classmethod
    @checked
    def from_truth_table(
        cls,
        values: Iterable[int],
        bits: int | None = None,
        *,
        max_states: int | None = None,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> "Diagram":
        """The same function as `from_table`, as a reduced decision diagram of each output bit."""
        return cls._build(
            "from_truth_table", *_table(values, bits), _limits(max_states, max_width, memory_limit)
        )

    @classmethod
    @checked
    def from_circuit(
        cls,
        circuit: Circuit,
        *,
        max_states: int | None = None,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> "Diagram":
        """The reduced decision diagram of a circuit. Adders and comparisons have small ones."""
        return cls._build(
            "from_circuit",
            instance(circuit, Circuit, "circuit"),
            _limits(max_states, max_width, memory_limit),
        )

    @classmethod
    @checked
    def from_automaton(
        cls,
        transitions: Sequence[Sequence[int]],
        accepting: Iterable[int],
        letters: int,
        *,
        max_states: int | None = None,
        max_width: int | None = None,
        memory_limit: int | None = None,
    ) -> "Diagram":
        """Whether an automaton over 2, 4, ... or 256 letters accepts a word of `letters` of them."""
        length, limits = whole(letters, "letters", 0, _LARGE), _limits(max_states, max_width, memory_limit)
        return cls._build("from_automaton", *_automaton(transitions, accepting), length, limits)

    @classmethod
    @checked
    def product_bit(
        cls, p: int, *, max_states: int | None = None, memory_limit: int | None = None
    ) -> "Diagram":
        """Bit `p` of a * b, counting from 0, for factors of `p` + 1 bits."""
        return cls._build("product_bit", whole(p, "p", 0, _LARGE), _limits(max_states, None, memory_limit))

    @property
    def inputs(self) -> dict[str, Type]:
        """The type of each input port, in order."""
        return {name: Type(*type) for name, type in self._handle.inputs()}

    @property
    def cmux(self) -> int:
        """The CMux gates in one run."""
        return int(self._handle.cmux())

    def simulate(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the very gates that encryption would, on clear numbers."""
        return _numbers(
            self._handle.outputs(), self._handle.simulate(_texts(_by_port(self.inputs, args, kwargs)))
        )

    @checked
    def encrypt(self, key: SearchKey, /, *args: Any, **kwargs: Any) -> EncryptedInputs:
        """Encrypts one value for each input port."""
        handle = instance(key, SearchKey, "the key")._handle
        texts = _texts(_by_port(self.inputs, args, kwargs))
        return EncryptedInputs._wrap(handle.encrypt_inputs(self._handle, texts, options()))

    @checked
    def run(
        self,
        inputs: EncryptedInputs,
        *,
        threads: int | None = None,
        progress: ProgressSetting = None,
        memory_limit: int | None = None,
    ) -> Answer:
        """The server's step."""
        settings = options(threads=threads, progress=progress, memory_limit=memory_limit)
        return Answer._wrap(
            self._handle.run(instance(inputs, EncryptedInputs, "the input")._handle, settings)
        )
