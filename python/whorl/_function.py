"""A Python function with whorl's types in its annotations, and its tracing."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _containers, _native
from ._annotations import DictType, Scope, shape_of
from ._array import Array, ArrayType
from ._errors import Error, Misuse, described
from ._expression import Expression, current_trace, operation, record, traced_operand
from ._lists import with_encrypted_lists
from ._structure import filled, is_sequence, leaves, mapped
from ._types import MAX_LENGTH, ListType, Type
from ._wraps import warn_of_wraps

if TYPE_CHECKING:
    from ._native.integer import Trace

OUTPUT_NAME = "result"
# As many as the operations on bits that a traced function may have.
_MAX_BITS = 1 << 23

Leaf = Callable[[str, Type, Any], Any]

# Pickles of release 0.1 look for it here.
_DictType = DictType


def matched(shape: Any, value: Any, name: str, leaf: Leaf) -> Any:
    """`value` with `leaf(name, type, item)` for each item; refused unless it has the shape."""
    if isinstance(shape, Type):
        return leaf(name, shape, value._as_number(shape, name) if isinstance(value, Array) else value)
    if isinstance(shape, ArrayType):
        shape._check_shape(value, name)
        return shape._with_leaves([item for _, item in leaves(matched(shape._as_lists(), value, name, leaf))])
    if isinstance(shape, DictType):
        entries = _containers.mapping(value, name).items()
        return {key: matched(shape.item, item, f"{name}.{key}", leaf) for key, item in entries}
    values = (
        _containers.fields(value, shape._fields, name)
        if hasattr(shape, "_fields")
        else _items(shape, value, name)
    )
    shapes = [shape.item] * len(values) if isinstance(shape, ListType) else shape
    items = []
    for index, (inner, item) in enumerate(zip(shapes, values, strict=True)):
        items.append(matched(inner, item, f"{name}[{index}]", leaf))
    return items if isinstance(shape, ListType) else tuple.__new__(type(shape), items)


def _items(shape: Any, value: Any, name: str) -> list[Any]:
    """The items for a list or a plain tuple."""
    if not is_sequence(value):
        raise Misuse(f"{name} must be a list or tuple, not {described(value)}")
    inner = [shape.item] if isinstance(shape, ListType) else shape
    items = _containers.items(value, name, flat=all(isinstance(each, Type) for each in inner))
    length = shape.length if isinstance(shape, ListType) else len(shape)
    if length not in (None, len(items)):
        raise Error(f"{name} must have {length} values, not {len(items)}")
    return items


def _expanded(shape: Any) -> Any:
    """The structure of a shape, with types for leaves; None if a length is left open."""
    if isinstance(shape, Type | ArrayType):
        return shape
    if isinstance(shape, DictType):
        return None
    if isinstance(shape, ListType):
        item = _expanded(shape.item)
        return None if item is None or shape.length is None else [item] * shape.length
    items = [_expanded(item) for item in shape]
    return None if None in items else tuple.__new__(type(shape), items)


def _size(shape: Any, of_type: Callable[[Type], int]) -> int:
    """The sum of `of_type` over a shape's values, where an open list has one item."""
    if isinstance(shape, Type):
        return of_type(shape)
    if isinstance(shape, ArrayType):
        return _size(shape._as_lists(), of_type)
    if isinstance(shape, DictType | ListType):
        return (getattr(shape, "length", None) or 1) * _size(shape.item, of_type)
    return sum(_size(item, of_type) for item in shape)


def _check_size(shape: Any, what: str) -> None:
    values, bits = _size(shape, lambda _: 1), _size(shape, lambda type: type.width)
    if values > MAX_LENGTH or bits >= _MAX_BITS:
        limits = f"the limits are {MAX_LENGTH:,} values and under {_MAX_BITS:,} bits"
        cure = "run a smaller circuit over the rows of a table"
        raise Error(f"{what} come to {values:,} values of {bits:,} bits, and {limits}: {cure}", "Limit")


class Signature:
    """The parameters of a circuit, with a shape for each."""

    def __init__(self, name: str, signature: inspect.Signature, shapes: dict[str, Any]) -> None:
        self.name, self._signature, self.shapes = name, signature, shapes

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any], leaf: Leaf) -> dict[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as failure:
            count = len(self.shapes)
            wanted = f"{count} argument{'' if count == 1 else 's'} ({', '.join(self.shapes)})"
            raise Misuse(
                f"{self.name} takes {wanted}, and was given {len(args) + len(kwargs)}: {failure}"
            ) from None
        bound.apply_defaults()
        return {
            name: matched(shape, bound.arguments[name], name, leaf) for name, shape in self.shapes.items()
        }

    def split(self, arguments: dict[str, Any]) -> tuple[Sequence[Any], Mapping[str, Any]]:
        bound = inspect.BoundArguments(self._signature, arguments)
        return bound.args, bound.kwargs

    def fixed_types(self) -> dict[str, Any] | None:
        """Each argument's types, unless the length of a list is left to the calls."""
        types = {name: _expanded(shape) for name, shape in self.shapes.items()}
        return None if None in types.values() else types

    def types_for(self, ports: set[str]) -> dict[str, Any]:
        """Each argument's types, with as many items in an open list as `ports` has names for."""
        known = {port[:end] for port in ports for end in range(len(port) + 1) if port[end - 1 : end] == "]"}

        def sized(shape: Any, name: str) -> Any:
            if not isinstance(shape, ListType) or shape.length is not None:
                return _expanded(shape)
            items: list[Any] = []
            while f"{name}[{len(items)}]" in known:
                items.append(sized(shape.item, f"{name}[{len(items)}]"))
            return items

        types = {name: sized(shape, name) for name, shape in self.shapes.items()}
        if any(type is None for _, type in leaves(types)):
            raise Error(f"the lengths of the lists that {self.name} takes are not clear: pass the lists")
        return types


class Function:
    def __init__(self, body: Callable[..., Any], callers_names: Mapping[str, Any]) -> None:
        name = getattr(body, "__name__", "the function")
        scope = Scope.of_function(body, name, callers_names)
        signature = inspect.signature(body)
        shapes, parameters = {}, []
        for parameter in signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise Misuse(f"{name} cannot take {parameter}: take a list, such as list[u8]", "Circuit")
            what = f"argument {parameter.name} of {name}"
            shapes[parameter.name] = shape_of(parameter.annotation, what, scope)
            parameters.append(parameter.replace(annotation=parameter.empty))
        _check_size(tuple(shapes.values()), f"the arguments of {name}")
        self._body = body
        self.signature = Signature(name, inspect.Signature(parameters), shapes)

        result = signature.return_annotation
        result = scope.evaluate(result) if isinstance(result, str) else result
        is_open = any(result is plain for plain in (signature.empty, Any, dict, list, tuple))
        self._result = None if is_open else shape_of(result, f"the result of {name}", scope)

    def inline(self, trace: "Trace", args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Calls the function within a trace, converting its arguments and result to their types."""

        def converted(name: str, type: Type, value: Any) -> Expression:
            try:
                return record(trace, operation("convert", type), [value])[0]
            except Error as failure:
                raise Error(f"{name} of {self.signature.name}: {failure}", failure.kind) from None

        arguments = with_encrypted_lists(self.signature.bind(args, kwargs, converted))
        args, kwargs = self.signature.split(arguments)
        result = self._body(*args, **kwargs)
        if result is None:
            raise Error(f"{self.signature.name} returns nothing: return its result", "Circuit")
        if self._result is not None:
            result = matched(self._result, result, OUTPUT_NAME, converted)
        return with_encrypted_lists(result)

    def trace(self, types: dict[str, Any]) -> tuple["Trace", Any]:
        """The trace for arguments of these types, and the structure of its outputs' types."""
        trace = _native.integer.Trace()
        arguments = mapped(lambda name, type: Expression(trace, trace.input(name, type._tuple)), types)
        token = current_trace.set(trace)
        try:
            result = self.inline(trace, *self.signature.split(arguments))
        finally:
            current_trace.reset(token)
        output_types = []
        for name, value in leaves(result, OUTPUT_NAME):
            output_types.append(Type(*trace.output(name, traced_operand(trace, value))))
        warn_of_wraps(trace)
        return trace, filled(result, output_types)
