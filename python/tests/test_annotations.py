"""Annotations mean what they meant where they were written."""

from __future__ import annotations

import collections
import functools
import sys
import types
from typing import NamedTuple

import pytest

import whorl
from whorl import u8, u16

word = u8

LIBRARY = """
from __future__ import annotations
from typing import NamedTuple
from whorl import u16

word = u16

def add(a: word, b: word) -> word:
    return a + b

class Pair(NamedTuple):
    a: word
    b: word

class Adder:
    def __call__(self, a: word, b: word):
        return a + b
"""


@pytest.fixture
def library(monkeypatch):
    module = types.ModuleType("library")
    monkeypatch.setitem(sys.modules, "library", module)
    exec(LIBRARY, vars(module))
    return module


def test_postponed_annotations_use_their_own_modules_names(library):
    word = u8  # noqa: F841
    Pair = library.Pair

    def add_pair(pair: Pair):
        return pair.a + pair.b

    for body in library.add, functools.partial(library.add), library.Adder():
        assert whorl.circuit(body)(200, 100) == 300
    assert whorl.circuit(add_pair)((200, 100)) == 300


def test_postponed_annotations_use_the_function_around_them():
    word = u16  # noqa: F841

    def wrap(body):
        word = u8  # noqa: F841
        return whorl.circuit(body)

    def add(a: word, b: word):
        return a + b

    assert wrap(add)(200, 100) == 300


def make_add(word):
    def add(a: word, b: word):
        return a + b

    return add


def test_a_name_that_is_lost_is_not_replaced_in_silence():
    with pytest.warns(whorl.Warning, match="word, a variable of a function that has returned"):
        whorl.circuit(make_add(u16))


class Point(NamedTuple):
    x: u8
    y: u8


class Place(Point):
    def distance(self):
        return whorl.sum(self)


class Mirrored(Place):
    def __new__(cls, x):
        return super().__new__(cls, x, x)


@pytest.mark.parametrize("kind", [Place, Mirrored])
def test_a_subclass_of_a_named_tuple_keeps_its_fields_and_methods(kind):
    @whorl.circuit
    def distance(place: kind):
        return place.distance()

    assert list(distance.inputs) == ["place.x", "place.y"]
    assert distance(Point(200, 100)) == distance({"y": 100, "x": 200}) == 300


def test_a_named_tuple_goes_by_its_names_and_needs_types():
    @whorl.circuit
    def first(point: Point):
        return point.x

    assert first(collections.namedtuple("Swapped", "y x")(1, 2)) == 2
    Untyped = collections.namedtuple("Untyped", "a")

    def untyped(value: Untyped):
        return value.a

    with pytest.raises(whorl.Error, match="field a of Untyped needs a type"):
        whorl.circuit(untyped)


@pytest.mark.parametrize("shape", [u8[2], u8[2, 2], whorl.fixed(8, 2)[3]])
def test_a_list_type_may_be_a_field(shape):
    # Python 3.10 asks this of a field's type.
    assert callable(shape)
    Row = NamedTuple("Row", [("values", shape)])  # noqa: UP014

    @whorl.circuit
    def same(row: Row):
        return shape(row.values)

    assert len(same.inputs) == len(same.outputs) > 1


def too_many_bits(values: whorl.uint(256)[1024, 1024]):
    return values[0][0]


def too_many_lists(a: u8[600_000], b: u8[600_000]):
    return a[0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: u8[16384, 16384],
        lambda: whorl.bit[128, 128, 128],
        lambda: whorl.circuit(too_many_bits),
        lambda: whorl.circuit(too_many_lists),
    ],
)
def test_huge_shapes_are_refused_before_they_are_built(call):
    with pytest.raises(whorl.Error, match="limit") as raised:
        call()
    assert raised.value.kind == "Limit"
