"""The lists that a circuit function is given."""

from typing import Any, NoReturn

from ._errors import Misuse, warn
from ._expression import Encrypted
from ._lookup import lookup, updated

_ARRAYS = "for arithmetic on each value, take a whorl.array, or use NumPy's arrays"


class EncryptedList(list[Any]):
    """A list that also takes an encrypted index, and warns where it seems to be mistaken for an array."""

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, Encrypted):
            return super().__getitem__(index)
        return with_encrypted_lists(lookup(list(self), index), _ReadRow)

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, Encrypted):
            return super().__setitem__(index, value)
        self[:] = with_encrypted_lists(updated(list(self), index, value))

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, list):
            return self._leave_to_an_array(other, "+")
        self._warn_of_joining(other)
        return [*self, *other]

    def __radd__(self, other: Any) -> Any:
        if not isinstance(other, list):
            return self._leave_to_an_array(other, "+")
        self._warn_of_joining(other)
        return [*other, *self]

    def __iadd__(self, other: Any) -> Any:
        if isinstance(other, Encrypted | int | float):
            self._refuse("+")
        items = list(other)
        self._warn_of_joining(items)
        self.extend(items)
        return self

    def __mul__(self, count: Any) -> Any:
        if (
            isinstance(count, Encrypted)
            or not hasattr(count, "__index__")
            or getattr(count, "shape", ()) != ()
        ):
            return self._leave_to_an_array(count, "*")
        warn(f"* repeats a list: {_ARRAYS}, as in np.array(a) * 2. To repeat it, write list(a) * 2")
        return list(self) * int(count)

    __rmul__ = __mul__

    def __imul__(self, count: Any) -> Any:
        self[:] = self * count
        return self

    def __sub__(self, other: Any) -> Any:
        return self._leave_to_an_array(other, "-")

    __rsub__ = __sub__

    def _warn_of_joining(self, other: list[Any]) -> None:
        if len(other) == len(self):
            warn(
                f"+ joins two lists: {_ARRAYS}, as in np.array(a) + np.array(b). To join them, write [*a, *b]"
            )

    def _leave_to_an_array(self, other: Any, symbol: str) -> Any:
        return NotImplemented if hasattr(other, "ndim") else self._refuse(symbol)

    def _refuse(self, symbol: str) -> NoReturn:
        raise Misuse(f"{symbol} does not act on a list's values: {_ARRAYS}, as in np.array(a)", "Circuit")


class _ReadRow(EncryptedList):
    """A row that was read at an encrypted index. It is a copy, so writing to it would be lost."""

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise Misuse(
            "a row that was read at an encrypted index is a copy: write row = list(m[i]), change that "
            "(with whorl.updated, at an encrypted index), and then m[i] = row",
            "Circuit",
        )


def with_encrypted_lists(value: Any, kind: type[EncryptedList] = EncryptedList) -> Any:
    """The same structure, with a list of this kind in place of each list."""
    if type(value) is list or isinstance(value, EncryptedList):
        return kind(with_encrypted_lists(item, kind) for item in value)
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return tuple.__new__(type(value), [with_encrypted_lists(item, kind) for item in value])
    if type(value) is dict:
        return {key: with_encrypted_lists(item, kind) for key, item in value.items()}
    return value
