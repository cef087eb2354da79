"""Arguments to ports, for a loaded circuit, which has only its ports' names to go by."""

import itertools
import re
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from . import _containers
from ._errors import Misuse
from ._structure import is_sequence, leaves

_FIELD = re.compile(r"[^.\[]*")


def by_port(ports: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each port. Keywords name theirs, and the other arguments fill the rest in order."""
    given = dict(leaves(kwargs))
    by_name = ", ".join(given)
    left = deque(port for port in ports if port not in given)
    surplus: list[Any] = []
    for argument in args:
        _place(argument, left, given, surplus)
    if surplus or given.keys() != set(ports):
        count = f"{len(leaves(args))} in order" + (f" and {by_name} by name" if by_name else "")
        raise Misuse(f"the circuit takes {len(ports)} values ({', '.join(ports)}), and was given {count}")
    return given


def _place(value: Any, left: deque[str], given: dict[str, Any], surplus: list[Any]) -> None:
    """Gives the leaves of `value` to the first ports of `left`."""
    if not left:
        surplus += leaves(value)
        return
    value = _containers.only_row(value)
    if not isinstance(value, Mapping) and not is_sequence(value):
        given[left.popleft()] = value
        return
    labels = _containers.names_of(value)
    groups = _ports_by_field(labels, left) if labels else None
    if groups:
        items = _containers.fields(value, list(groups), "an argument")
        for ports, item in zip(groups.values(), items, strict=True):
            for _ in ports:
                left.popleft()
            _place(item, ports, given, surplus)
        return
    # Names on the items of a list, as a Series has them, say nothing about its ports.
    if labels and not left[0].endswith("]"):
        _containers.warn_of_order(labels, list(itertools.islice(left, len(labels))))
    for item in value.values() if isinstance(value, Mapping) else _containers.stream(value, "an argument"):
        _place(item, left, given, surplus)


def _ports_by_field(labels: Sequence[Any], left: deque[str]) -> dict[str, deque[str]] | None:
    """The next ports, grouped by the fields that a record with these labels would fill, if it names any.

    For the port `order.item.price`, the record may be `order.item`, `order`, or all the arguments.
    """
    first, spelled = left[0], set(map(str, labels))
    dots = [at for at, letter in enumerate(first) if letter == "."]
    for prefix in [first[: at + 1] for at in reversed(dots)] + [""]:
        groups: dict[str, deque[str]] = {}
        previous = None
        for port in left:
            if not port.startswith(prefix):
                break
            rest = port[len(prefix) :]
            field = rest if rest in spelled else _FIELD.findall(rest)[0]
            if field != previous and (field in groups or (not prefix and len(groups) == len(labels))):
                break
            groups.setdefault(field, deque()).append(port)
            previous = field
        if _containers.names_any(labels, list(groups)):
            return groups
    return None
