"""The type of an array argument or result."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import Error, Misuse, checked, instance, whole
from .._structure import Shaped, leaves
from .._types import MAX_LENGTH, ListType, Type
from .array import Array, Kind

# As many as NumPy 1 allows.
_MAX_DIMENSIONS = 32


@dataclass(frozen=True, repr=False)
class ArrayType(Shaped):
    """Arrays of one shape and one type of item. Calling it casts an array or a list."""

    item: Type
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"array({self.item}, {self.shape})"

    @checked
    def __call__(self, values: Any) -> Array:
        self._check_shape(values, "what is cast")
        return self._with_leaves([item for _, item in leaves(self._as_lists()(values))])  # type: ignore[no-any-return]

    def _as_lists(self) -> ListType:
        return self.item[self.shape]

    def _check_shape(self, value: Any, what: str) -> None:
        """Lists, and frames of one row, are left to the checks of `_as_lists`."""
        shape = getattr(value, "shape", self.shape)
        if shape != self.shape and not hasattr(value, "columns"):
            raise Error(f"{what} must have the shape {self.shape}, not {shape}")

    def _leaves(self) -> Sequence[Any]:
        return [self.item] * math.prod(self.shape)

    def _with_leaves(self, leaves: list[Any]) -> Any:
        if isinstance(leaves[0], Type):
            return self
        return Array._of_leaves(leaves, self.shape, Kind(self.item.fraction_bits))


@checked
def array(type: Any, shape: int | Sequence[int]) -> Any:
    """The type of an array, such as `whorl.array(u8, 16)` or `whorl.array(i8, (4, 16))`. It needs NumPy."""
    item = (
        Type(1) if type is bool else instance(type, Type, "the type of an array's items, such as whorl.u8,")
    )
    if item.is_text:
        raise Misuse(f"an array holds numbers: for texts, take a list such as {item}[4]")
    listed = shape if isinstance(shape, tuple | list) else [shape]
    lengths = tuple(whole(length, "an array's length", 1, MAX_LENGTH) for length in listed)
    if not 1 <= len(lengths) <= _MAX_DIMENSIONS:
        raise Error(f"an array must have 1 to {_MAX_DIMENSIONS} dimensions, not {len(lengths)}")
    if importlib.util.find_spec("numpy") is None:
        raise Error("whorl.array needs NumPy: pip install numpy")
    made = ArrayType(item, lengths)
    # This refuses too many items.
    made._as_lists()
    return made
