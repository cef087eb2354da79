"""The package's one exception, its warnings' base class, and checks of arguments."""

import functools
import inspect
import operator
import os
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

Path = str | os.PathLike[str]


class Error(Exception):
    """Anything that whorl refuses. The text names the cause and, where there is one, the cure.

    `kind` is one of "Io", "File", "Circuit", "Value", "Params", "Insecure", "KeyMismatch", "Noise" and
    "Limit"; later releases may add more.
    """

    __module__ = "whorl"

    def __init__(self, message: str, kind: str = "Value") -> None:
        super().__init__(message)
        self.kind = kind


class Warning(UserWarning):
    """Something that whorl does as documented, but that is unlikely to be what was meant."""

    __module__ = "whorl"


def warn(message: str, category: type[Warning] = Warning) -> None:
    """Warns at the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


class Misuse(Error, TypeError):
    """A wrong call. Libraries that probe an object's abilities expect a TypeError."""


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Makes missing or surplus arguments a `whorl.Error`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except TypeError:
            try:
                signature.bind(*args, **kwargs)
            except TypeError as failure:
                names = ", ".join(name for name in signature.parameters if name not in ("self", "cls"))
                raise Misuse(f"{function.__name__}({names}): {failure}") from None
            raise

    return call


def described(value: object) -> str:
    """The kind of a value, for messages. It never shows the value, which may be secret."""
    return "None" if value is None else f"a value of type {type(value).__name__}"


def instance(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise Misuse(f"{what} must be a {kind.__name__}, not {described(value)}")
    return value


def whole(value: Any, what: str, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise Misuse(f"{what} must be a clear integer, not {described(value)}") from None
    if not least <= number <= most:
        raise Error(f"{what} must be from {least} to {most}, not {number}")
    return number


def path_text(path: Any) -> str:
    try:
        return os.fsdecode(path)
    except TypeError:
        raise Misuse(f"a path must be a str or a Path, not {described(path)}") from None
