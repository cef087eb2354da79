"""Arithmetic wraps as documented, and the user is told where that looks unintended."""

import functools
import inspect
import operator

import numpy as np
import pytest

import whorl
from whorl import bit, i8, i16, u8, u16, u32

pytestmark = pytest.mark.filterwarnings("error::whorl.Warning")


def built(body, argument, result=inspect.Signature.empty):
    def function(a: argument, b: argument) -> result:
        return body(a, b)

    return whorl.circuit(function)


@pytest.mark.parametrize(
    ("body", "argument", "result", "inputs", "wrapped", "cure"),
    [
        (lambda a, b: a * b, i8, i16, (100, 3), 44, "cast an operand to i16"),
        (lambda a, b: u16(a + b), u8, u16, (200, 100), 44, "cast an operand to u16"),
        (lambda a, b: (a << 4) + u16(b), u8, u16, (17, 0), 16, "cast an operand to u16"),
        (lambda a, b: (a + b) // 2, u8, u16, (200, 100), 22, "whorl.exact"),
        (lambda a, b: np.array([2, 3]) @ a, u8[2], u32, ([100, 100], [0, 0]), 244, "to u32"),
        (lambda a, b: np.sum(np.array(a)), u8[2], u32, ([200, 100], [0, 0]), 44, "to u32"),
        (lambda a, b: whorl.sum([a * b, 1]), u8, u32, (20, 20), 145, "whorl.exact"),
        (lambda a, b: sum(a), bit[3], bit, ([1, 1, 0], [0] * 3), 0, "whorl.sum"),
        (lambda a, b: a + b >= 2, bit, bit, (1, 1), 0, "whorl.sum"),
        (lambda a, b: functools.reduce(operator.add, a), bit[2], u8, ([1, 1], [0, 0]), 0, "whorl.sum"),
        (lambda a, b: whorl.exact(a) + b < 256, u8, bit, (200, 100), 1, "same answer"),
        (lambda a, b: a - b < 0, u8, bit, (1, 2), 0, "same answer"),
        (lambda a, b: a * b > 1000, u8, bit, (100, 100), 0, "same answer"),
        (lambda a, b: abs(a - b), u8, u8, (1, 2), 255, "not the distance"),
    ],
)
def test_an_unintended_wrap_names_its_line_and_cure(body, argument, result, inputs, wrapped, cure):
    with pytest.warns(whorl.WrapWarning, match=cure) as caught:
        circuit = built(body, argument, result)
    place = (__file__, body.__code__.co_firstlineno)
    assert [(warning.filename, warning.lineno) for warning in caught] == [place]
    found, wraps = circuit.simulate_checked(*inputs)
    assert found == circuit.simulate(*inputs) == wrapped
    assert {(wrap.file, wrap.line) for wrap in wraps} == {place}


@pytest.mark.parametrize(
    "body",
    [
        lambda a, b: whorl.wrapping(a * 31 + b),
        lambda a, b: u8(a + b),
        lambda a, b: (a * 31 + b) & 0x7F,
        lambda a, b: ((a ^ b) * 167) ^ (a << 3 | a >> 5),
        lambda a, b: (a * 5 + 1) % 64,
        lambda a, b: u16(a) * b,
        lambda a, b: whorl.maximum(a, b, 7) - whorl.minimum(a, b, 7),
        lambda a, b: a - a % 10,
        lambda a, b: whorl.select(a > b, a - b, b - a),
        lambda a, b: whorl.select((a < 255) & (b > 0), a + 1, a),
        lambda a, b: a + b < a,
        lambda a, b: a // b,
        lambda a, b: whorl.overflowing_mul(a, b)[0],
        lambda a, b: sum([a > 1, a > 2, b > 3]),
    ],
)
def test_deliberate_or_impossible_wraps_are_quiet(body):
    built(body, u8, u32)


def test_a_checked_run_reports_what_happened_and_nothing_else():
    @whorl.circuit
    def several(a: u8, b: u8):
        total = a + b
        gap = whorl.select(a > b, a - b, b - a)
        return total, gap, i8(a), a << (b & 7), whorl.wrapping(a * 77)

    assert several.simulate_checked(5, 3) == ((8, 2, 5, 40, 129), [])
    wraps = several.simulate_checked(200, 105).wraps
    first = several.__wrapped__.__code__.co_firstlineno
    found = [(wrap.line - first, wrap.operation, wrap.type, wrap.exact, wrap.wrapped) for wrap in wraps]
    assert found == [(2, "sum", u8, 305, 49), (4, "cast", i8, 200, -56), (4, "shift", u8, 400, 144)]
    assert str(wraps[0]) == f"{__file__}:{first + 2}: the sum 305 does not fit u8, and wraps to 49"


def test_a_fixed_point_wrap_is_reported_in_its_own_units():
    square = built(lambda a, b: a * b, whorl.fixed(8, 4))
    (wrap,) = square.simulate_checked(3.5, 3.5).wraps
    assert (wrap.exact, wrap.wrapped) == (12.25, -3.75)


@pytest.mark.parametrize("type", [whorl.uint(3), whorl.sint(3)], ids=str)
def test_overflow_is_reported(type, toy):
    functions = [whorl.overflowing_add, whorl.overflowing_sub, whorl.overflowing_mul]
    circuit = built(lambda a, b: [function(a, b) for function in functions], type)
    values = range(-4, 4) if type.signed else range(8)

    def expected(a, b):
        return [((exact - values[0]) % 8 + values[0], exact not in values) for exact in (a + b, a - b, a * b)]

    for a in values:
        assert [circuit(a, b) for b in values] == [expected(a, b) for b in values]
    secret, server = toy
    x, y = server.attach(secret.encrypt([2, 3], type))
    assert secret.decrypt([function(x, y) for function in functions]) == expected(2, 3)


def appended(a, b):
    a += b
    return a


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda a, b: a + b, [1, 2, 3, 4, 5, 6]),
        (lambda a, b: a * 2, [1, 2, 3, 1, 2, 3]),
        (lambda a, b: 2 * b, [4, 5, 6, 4, 5, 6]),
        (lambda a, b: [7, 8, 9] + a, [7, 8, 9, 1, 2, 3]),
        (appended, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_lists_join_and_repeat_with_a_pointer_to_arrays(body, expected):
    with pytest.warns(whorl.Warning, match="np.array") as caught:
        assert built(body, u8[3])([1, 2, 3], [4, 5, 6]) == expected
    assert [warning.filename for warning in caught] == [__file__]


def test_lists_are_otherwise_quiet_or_refuse():
    circuit = built(lambda a, b: ([*a, *b], a + [0], a[1:] + a[:1], a + np.array([1, 1])), u8[2])
    assert circuit([1, 2], [3, 4]) == ([1, 2, 3, 4], [1, 2, 0], [2, 1], [2, 3])
    for body in lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a + 1, lambda a, b: a * 0.5:
        with pytest.raises(whorl.Error, match="np.array"):
            built(body, u8[2])
