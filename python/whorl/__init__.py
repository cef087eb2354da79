"""Fully homomorphic encryption: run functions on data that the server cannot read."""

from . import bgv, party, query, search, sequential, slots, table
from ._array import Array, apply, array
from ._ciphertext import Ciphertext, Ciphertexts
from ._circuit import Circuit, Stats, circuit
from ._errors import Error, Warning
from ._expression import Encrypted
from ._functions import (
    exact,
    maximum,
    minimum,
    overflowing_add,
    overflowing_mul,
    overflowing_sub,
    round,
    select,
    signum,
    square,
    sum,
    wrapping,
)
from ._keys import PublicKey, SecretKey, ServerKey, keygen
from ._lookup import lookup, updated
from ._native import __version__
from ._netlist import load, with_public
from ._options import Progress
from ._text import casefold, matches, text
from ._types import Type, bit, fixed, i8, i16, i32, i64, sint, u8, u16, u32, u64, uint
from ._wraps import CheckedResult, Wrap, WrapWarning
from .client import Client

__all__ = [
    "Array",
    "CheckedResult",
    "Ciphertext",
    "Ciphertexts",
    "Circuit",
    "Client",
    "Encrypted",
    "Error",
    "Progress",
    "PublicKey",
    "SecretKey",
    "ServerKey",
    "Stats",
    "Type",
    "Warning",
    "Wrap",
    "WrapWarning",
    "__version__",
    "apply",
    "array",
    "bgv",
    "bit",
    "casefold",
    "circuit",
    "exact",
    "fixed",
    "i8",
    "i16",
    "i32",
    "i64",
    "keygen",
    "load",
    "lookup",
    "matches",
    "maximum",
    "minimum",
    "overflowing_add",
    "overflowing_mul",
    "overflowing_sub",
    "party",
    "query",
    "round",
    "search",
    "select",
    "sequential",
    "signum",
    "sint",
    "slots",
    "square",
    "sum",
    "table",
    "text",
    "u8",
    "u16",
    "u32",
    "u64",
    "uint",
    "with_public",
    "updated",
    "wrapping",
]
