"""What is reported of results that do not fit their types."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._errors import Warning
from ._types import Type


class WrapWarning(Warning):
    """An operation of a circuit function can wrap, and that looks unintended."""

    __module__ = "whorl"


@dataclass(frozen=True)
class Wrap:
    """A result that did not fit its type: `exact` became `wrapped`."""

    file: str
    line: int
    operation: str
    type: Type
    exact: Any
    wrapped: Any

    def __str__(self) -> str:
        misfit = f"the {self.operation} {self.exact} does not fit {self.type}"
        return f"{self.file}:{self.line}: {misfit}, and wraps to {self.wrapped}"


class CheckedResult(NamedTuple):
    """What `simulate` gives, and the wraps on the way to it."""

    result: Any
    wraps: list[Wrap]


def warn_of_wraps(trace: "_native.integer.Trace") -> None:
    for file, line, message in trace.warnings():
        in_python = re.sub(r"`(\w+)`", r"whorl.\1", message)
        warnings.warn_explicit(f"line {line}: {in_python}", WrapWarning, file, line)


def wraps_on(trace: "_native.integer.Trace", texts: list[str]) -> list[Wrap]:
    wraps = []
    for file, line, operation, native_type, exact, wrapped in trace.wraps_on(texts):
        type = Type(*native_type)
        wraps.append(Wrap(file, line, operation, type, type._number(exact), type._number(wrapped)))
    return wraps
