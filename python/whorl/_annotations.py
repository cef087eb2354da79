"""A function's annotations as shapes: a Type, a ListType, an ArrayType, a DictType, or a tuple of shapes."""

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

from ._array import ArrayType
from ._errors import Misuse, warn
from ._types import ListType, Type


@dataclass(frozen=True)
class DictType:
    """The keys are the value's own."""

    item: Any


class Scope:
    """Reads postponed annotations with the names of the place where they were written.

    `callers` holds the local names of whoever made the circuit. They count only where that place has none.
    """

    def __init__(
        self,
        owner: str,
        module: dict[str, Any],
        local: Mapping[str, Any],
        callers: Mapping[str, Any],
        lost: frozenset[str] = frozenset(),
    ) -> None:
        self._owner, self._module, self._local, self._callers = owner, module, local, callers
        self._lost = lost

    @classmethod
    def of_function(cls, body: Callable[..., Any], name: str, callers: Mapping[str, Any]) -> "Scope":
        function = _written_function(body)
        if not inspect.isfunction(function):
            return cls(name, {}, {}, callers)
        local = _closure(function)
        code = function.__code__
        # A frame that holds the code among its constants is running the statements around its definition.
        frame = inspect.currentframe()
        while frame is not None:
            is_around = any(constant is code for constant in frame.f_code.co_consts)
            if is_around and frame.f_globals is function.__globals__:
                local = {**frame.f_locals, **local} if frame.f_locals is not frame.f_globals else local
                code = frame.f_code
            frame = frame.f_back
        lost = _locals_around(function, code).difference(local)
        return cls(name, function.__globals__, local, callers, lost)

    def of_class(self, owner: type) -> "Scope":
        """The scope of a class that one of these annotations names."""
        module = sys.modules.get(owner.__module__)
        if owner.__module__ != self._module.get("__name__") and module is not None:
            return Scope(owner.__name__, vars(module), {}, self._callers)
        if "<locals>" in owner.__qualname__:
            return self
        return Scope(owner.__name__, self._module, {}, {**self._callers, **self._local})

    def evaluate(self, annotation: str) -> Any:
        try:
            code = compile(annotation, "<annotation>", "eval")
            names = {name: self._value(name) for name in code.co_names if self._has(name)}
            return eval(code, {}, names)
        except (NameError, AttributeError, SyntaxError) as failure:
            message = f"the annotation {annotation} of {self._owner} cannot be read: {failure}"
            raise Misuse(message, "Circuit") from None

    def _has(self, name: str) -> bool:
        is_callers = name in self._callers and not hasattr(sys.modules["builtins"], name)
        return name in self._local or name in self._module or is_callers

    def _value(self, name: str) -> Any:
        if name in self._local:
            return self._local[name]
        if name not in self._lost:
            return self._module[name] if name in self._module else self._callers[name]
        value = self._callers[name] if name in self._callers else self._module[name]
        warn(
            f"an annotation of {self._owner} names {name}, a variable of a function that has returned, so "
            f"{value} is taken from outside it: call whorl.circuit inside that function"
        )
        return value


def shape_of(annotation: Any, what: str, scope: Scope) -> Any:
    if annotation is bool:
        return Type(1)
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return shape_of(scope.evaluate(annotation), what, scope)
    if isinstance(annotation, Type | ListType | ArrayType):
        return annotation
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if arguments and (origin in (list, Sequence) or (origin is tuple and arguments[1:] == (...,))):
        return ListType(shape_of(arguments[0], what, scope), None)
    if arguments and origin in (dict, Mapping):
        return DictType(shape_of(arguments[-1], what, scope))
    if origin is tuple:
        return tuple(shape_of(item, what, scope) for item in arguments)
    if isinstance(annotation, tuple):
        return tuple(shape_of(item, what, scope) for item in annotation)
    if isinstance(annotation, type) and issubclass(annotation, tuple) and hasattr(annotation, "_fields"):
        fields = [_field_shape(annotation, field, scope) for field in annotation._fields]
        # A subclass may have a constructor of its own.
        return tuple.__new__(annotation, fields)
    examples = "whorl.u32, whorl.sint(13), list[u8], u8[4] or whorl.array(u8, 4)"
    raise Misuse(f"{what} needs a type such as {examples}", "Circuit")


def _field_shape(named_tuple: type, field: str, scope: Scope) -> Any:
    """A subclass inherits its fields' annotations."""
    what = f"field {field} of {named_tuple.__name__}"
    for base in named_tuple.__mro__:
        annotations = inspect.get_annotations(base)
        if field in annotations:
            return shape_of(annotations[field], what, scope.of_class(base))
    return shape_of(None, what, scope)


def _written_function(body: Any) -> Any:
    """The function whose annotations `inspect.signature` gives."""
    body = inspect.unwrap(body)
    if isinstance(body, functools.partial):
        return _written_function(body.func)
    if inspect.ismethod(body):
        return _written_function(body.__func__)
    if not inspect.isfunction(body) and inspect.isfunction(type(body).__call__):
        return _written_function(type(body).__call__)
    return body


def _closure(function: Any) -> dict[str, Any]:
    names = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        # A helper that is defined further down has no value yet.
        with contextlib.suppress(ValueError):
            names[name] = cell.cell_contents
    return names


def _locals_around(function: Any, code: CodeType) -> frozenset[str]:
    """The variables of the functions that `code` was written in, whose frames are gone."""
    path, is_local, _ = function.__qualname__.partition(".<locals>")
    outermost, *attributes = path.split(".")
    found = function.__globals__.get(outermost)
    for attribute in attributes:
        found = getattr(found, attribute, None)
    found = _written_function(found) if callable(found) else None
    if not is_local or not inspect.isfunction(found):
        return frozenset()
    around = _enclosing(found.__code__, code)
    return frozenset(name for each in around for name in (*each.co_varnames, *each.co_cellvars))


def _enclosing(outer: CodeType, code: CodeType) -> Iterator[CodeType]:
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            inner = list(_enclosing(constant, code))
            if constant is code or inner:
                yield from (outer, *inner)
