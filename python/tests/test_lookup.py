"""Tables, lists and dicts at an encrypted index or key."""

import random
from typing import NamedTuple

import pytest

import whorl
from whorl import i8, u8, u64, uint


def of(type, body, digits="binary"):
    def function(x: type):
        return body(x)

    return whorl.circuit(function, digits=digits)


def test_a_series_goes_by_its_labels():
    pd = pytest.importorskip("pandas")
    shuffled = pd.Series([10, 20, 30, 40], index=[3, 1, 0, 2])
    assert [of(uint(2), lambda i: whorl.lookup(shuffled, i))(i) for i in range(4)] == [30, 20, 40, 10]
    assert whorl.lookup(shuffled, 0) == 30
    sparse = pd.Series([10, 20, 30, 40], index=[7, 1, 0, 2])
    with pytest.raises(whorl.Error, match="index"):
        of(uint(2), lambda i: whorl.lookup(sparse, i))
    by_label = of(u8, lambda i: whorl.lookup(sparse, i, default=-1))
    assert [by_label(i) for i in (0, 3, 7)] == [30, -1, 10]
    with pytest.raises(whorl.Error, match="twice"):
        of(u8, lambda i: whorl.lookup(pd.Series([1, 2], index=[0, 0]), i, default=0))


@pytest.mark.parametrize("keys", [{10, 2, 30, 40}, frozenset({2, -1, 300}), {2: "a"}.keys(), set()])
def test_a_set_gives_membership_and_never_an_entry(keys):
    is_in = of(u8, lambda x: whorl.lookup(keys, x))
    assert [x for x in range(256) if is_in(x)] == sorted(key for key in keys if 0 <= key < 256)


@pytest.mark.parametrize("digits", ["binary", "signed"])
@pytest.mark.parametrize("count", [1, 2, 5, 40, 300])
def test_a_dict_has_no_false_positive(count, digits):
    generator = random.Random(count)
    table = {key: generator.randrange(-50, 50) for key in generator.sample(range(-512, 512), count)}
    find = of(whorl.sint(10), lambda x: whorl.lookup(table, x, default=77), digits)
    assert [find(x) for x in range(-512, 512)] == [table.get(x, 77) for x in range(-512, 512)]


@pytest.mark.parametrize(
    "keys",
    [range(600), range(0, 600 << 200, 1 << 200), [a << 250 | b << 90 for a in range(32) for b in range(16)]],
)
def test_wide_and_regular_keys_are_found(keys):
    table = {key: place + 1 for place, key in enumerate(keys)}
    find = of(uint(256), lambda x: whorl.lookup(table, x))
    for key in random.Random(1).sample(list(keys), 4):
        assert [find(x) for x in (key, key ^ 1 << 180, key ^ 1 << 20)] == [table[key], 0, 0]


class Account(NamedTuple):
    balance: int
    flags: list


def test_records_keep_their_shape(toy):
    secret, server = toy
    accounts = {2**63: Account(-5, [1, 0]), 17: Account(2**200, [0, 1])}
    find = of(u64, lambda x: whorl.lookup(accounts, x))
    assert [find(key) for key in (2**63, 17, 18)] == [*accounts.values(), Account(0, [0, 0])]

    rows = {1: {"a": 1, "b": 2}, 9: {"b": 4, "a": 3}}
    x = server.attach(secret.encrypt(9, u8))
    assert secret.decrypt(whorl.lookup(rows, x)) == {"a": 3, "b": 4}
    assert secret.decrypt(whorl.lookup(rows, x + 1, default=x)) == {"a": 9, "b": 9}
    assert of(whorl.bit, lambda i: whorl.lookup([(1, -2), (3, 4)], i))(0) == (1, -2)
    prices = of(u8, lambda x: whorl.lookup({3: 1.25}, x, whorl.fixed(8, 2), default=-0.5))
    assert (prices(3), prices(4)) == (1.25, -0.5)


@pytest.mark.parametrize("digits", ["binary", "signed"])
@pytest.mark.parametrize("length", [1, 2, 5, 16])
def test_a_list_is_read_and_written_at_an_encrypted_index(length, digits):
    @whorl.circuit(digits=digits)
    def swap(values: i8[length], index: u8, new: i8):
        index = whorl.minimum(index, length - 1)
        old, copy = values[index], whorl.updated(values, index, -1)
        values[index] = new
        return old, values, copy

    values = random.Random(length).sample(range(-128, 128), length)
    for index in range(length):
        changed = [[*values[:index], new, *values[index + 1 :]] for new in (99, -1)]
        assert swap(values, index, 99) == (values[index], *changed)


def test_a_matrix_is_read_by_row_and_column_and_a_lost_write_is_refused():
    @whorl.circuit
    def read(matrix: u8[2, 2], row: whorl.bit, column: whorl.bit):
        return matrix[row][column]

    assert [read([[1, 2], [3, 4]], row, column) for row in (0, 1) for column in (0, 1)] == [1, 2, 3, 4]

    def write(matrix: u8[2, 2], row: whorl.bit):
        matrix[row][0] = 7
        return matrix

    with pytest.raises(whorl.Error, match="is a copy"):
        whorl.circuit(write)


@pytest.mark.parametrize(
    ("body", "cure"),
    [
        (lambda x: whorl.lookup([x, x], x), "0 to 255, but the table has 2"),
        (lambda x: whorl.updated([x, x], x, 1), "0 to 255, but the table has 2"),
        (lambda x: whorl.lookup([], x), "empty"),
        (lambda x: whorl.lookup({1: x}, x), "must be clear"),
        (lambda x: whorl.lookup({1: (1, 2), 2: (1,)}, x), "same shape"),
        (lambda x: whorl.lookup({1: 1, 2: (1, 2)}, x), "number is needed"),
        (lambda x: whorl.lookup({"a": 1}, x), "text and a number"),
        (lambda x: whorl.lookup({1.5: 1}, x), "float"),
        (lambda x: whorl.lookup({1: 1.5}, x), "float"),
        (lambda x: whorl.lookup({1}, x, default=3), "a set"),
        (lambda x: whorl.lookup({0.5: 1, 0.51: 2}, whorl.fixed(12, 2)(x)), "values differ"),
    ],
)
def test_mistakes_name_their_cure(body, cure):
    with pytest.raises(whorl.Error, match=cure):
        of(u8, body)
