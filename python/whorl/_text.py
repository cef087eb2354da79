"""Encrypted text under the ordinary key."""

from typing import Any

from ._errors import checked, instance, whole
from ._expression import Encrypted, apply
from ._types import Type

_MAX_BYTES = 4096


@checked
def text(max_bytes: int) -> Type:
    """Texts of up to `max_bytes` bytes of UTF-8, which are given and come back as `str`."""
    return Type(8 * whole(max_bytes, "a text's length in bytes", 1, _MAX_BYTES), is_text=True)


@checked
def matches(pattern: str, text: Any) -> Encrypted:
    """1 if the regular expression matches anywhere in the text, as with `re.search`.

    The syntax is that of Rust's `regex` crate, which has no backreferences or lookaround.
    """
    return apply("matches", [instance(pattern, str, "the pattern, which comes first,"), text])


@checked
def casefold(text: Any, *, ascii: bool = False) -> Encrypted:
    """The text with every letter in one case, to be compared with another that is folded.

    Letters whose folded form has another length, such as ß, stay as they are. With `ascii` only A to Z are
    folded, which takes far less work.
    """
    return apply("casefold_ascii" if instance(ascii, bool, "ascii") else "casefold", [text])
