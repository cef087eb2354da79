"""The shapes of circuit functions, and what they refuse."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from conftest import Keys

import whorl
from whorl import i8, u8, u32


@whorl.circuit
def larger_triple(a: u32, b: u32) -> u32:
    return whorl.maximum(a, b) * 3


@whorl.circuit
def uses_a_later_helper(a: u8) -> u8:
    return helper(a)


def helper(value: Any) -> Any:
    return value + 1


class Extremes(NamedTuple):
    least: u8
    greatest: u8


@whorl.circuit
def extremes(values: list[u8]) -> Extremes:
    return Extremes(whorl.minimum(values), whorl.maximum(values))


def test_lists_outputs_and_calls(toy: Keys) -> None:
    secret, server = toy

    @whorl.circuit
    def spreads(rows: u8[2, 3], *, scale: u32) -> tuple[list[u8], u32]:
        widths = [extremes(row).greatest - extremes(row).least for row in rows]
        return widths, larger_triple(*widths) * scale

    rows = np.array([[5, 200, 9], [7, 7, 8]], np.uint8)
    assert spreads.simulate(rows, scale=np.int64(2)) == ([195, 1], 1170)
    assert list(spreads.inputs)[-2:] == ["rows[1][2]", "scale"]
    assert spreads.outputs == {"result[0][0]": u8, "result[0][1]": u8, "result[1]": u32}
    result = spreads.run(server, secret.encrypt(rows, u8[2, 3]), scale=secret.encrypt(2, u32))
    assert secret.decrypt(result) == ([195, 1], 1170)
    assert secret.decrypt(extremes.run(server, extremes.encrypt(secret, [4, 2, 9]))) == Extremes(2, 9)
    assert (extremes([3]), uses_a_later_helper(255)) == ((3, 3), 0)


def test_dicts_name_the_ports() -> None:
    @whorl.circuit
    def summary(a: u8, keep: bool) -> dict[str, u32]:
        return {"kept": whorl.select(keep, a, 0), "large": a > 100}

    assert summary.outputs == {"kept": u32, "large": u32}
    assert summary(200, np.False_) == {"kept": 0, "large": 1}


def test_numpy_constants_and_local_types() -> None:
    narrow = whorl.sint(13)

    @whorl.circuit
    def layer(x: narrow[2]) -> narrow[2]:
        return np.array([[1, -2], [3, 4]]) @ np.array(x) + np.array([np.int8(2) * x[0], np.int64(3) < x[1]])

    assert layer.simulate([10, 20]) == [-10, 111]


def test_a_constant_output_is_reported_as_public(toy: Keys) -> None:
    secret, server = toy

    @whorl.circuit
    def nothing(a: u8) -> u8:
        return a - a + 7

    result = nothing.run(server, secret.encrypt(9, u8))
    assert (secret.decrypt(result), result.public_bits, nothing.stats.bootstraps) == (7, 8, 0)


@pytest.mark.parametrize("digits", ["binary", "signed"])
def test_circuits_save_load_and_pickle(digits: Any, tmp_path: Path) -> None:
    @whorl.circuit(digits=digits)
    def both(a: i8, b: i8) -> tuple[i8, i8]:
        return divmod(a, b)

    both.save(tmp_path / "both.circuit")
    for copy in whorl.load(tmp_path / "both.circuit"), pickle.loads(pickle.dumps(both)):
        assert copy.simulate(-7, b=2) == (-4, 1)
        assert copy.stats == both.stats


def test_netlists_load(root: Path, toy: Keys) -> None:
    secret, server = toy
    adder = whorl.load(root / "examples/add8.blif")
    assert (
        secret.decrypt(adder.run(server, *secret.encrypt([200, 100], u8))) == adder.simulate(200, 100) == 300
    )


def traced(body: Callable[[Any], Any]) -> Callable[[], object]:
    def function(a: u8) -> u8:
        return body(a)

    return lambda: whorl.circuit(function)


def leaked() -> object:
    found: list[Any] = []
    traced(lambda a: found.append(a) or a)()
    return traced(lambda a: a + found[0])()


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (traced(lambda a: 1 if a > 3 else 2), "whorl.select"),
        (traced(lambda a: max(a, 3)), "whorl.maximum"),
        (traced(lambda a: [1, 2][a]), "whorl.lookup"),
        (traced(lambda a: a in {1, 2}), "use =="),
        (traced(lambda a: float(a)), "decrypt"),
        (traced(lambda a: round(a)), "whorl.round"),
        (traced(lambda a: a + 256), "256 does not fit u8, whose range is 0 to 255"),
        (traced(lambda a: a * 0.5), "float"),
        (traced(lambda a: a / 2), "//"),
        (traced(lambda a: a + "1"), "type str"),
        (traced(lambda a: a + i8(a)), "cast"),
        (traced(lambda a: u32(a) + 1), "result of function.*may not fit u8: cast"),
        (traced(lambda a: whorl.lookup(range(200), a)), "0 to 255, but the table has 200"),
        (traced(lambda a: whorl.lookup(range(2**40), a)), "which is the limit"),
        (traced(lambda a: whorl.select(a, a, 0)), "x != 0"),
        (traced(lambda a: whorl.select(a > 0, a)), "if_false"),
        (traced(lambda a: None), "returns nothing"),
        (leaked, "make it an argument"),
        (lambda: whorl.circuit(lambda a: a), "argument a .* needs a type"),
        (lambda: whorl.circuit(digits="ternary"), "signed"),
        (lambda: whorl.uint(257), "from 1 to 256"),
        (lambda: whorl.sint(0), "from 1 to 256"),
        (lambda: larger_triple.simulate(1), r"takes 2 arguments \(a, b\)"),
        (lambda: larger_triple.simulate(1, -1), "-1 does not fit u32"),
        (lambda: larger_triple.simulate(1, 10**5000), "does not fit u32"),
        (lambda: larger_triple.simulate(1, 2.0), "b: 2.0 is a float"),
        (lambda: larger_triple.simulate(1, np.float32(2)), "is a float"),
        (lambda: larger_triple.simulate(1, "2"), "clear number"),
        (lambda: larger_triple.plan(threads=0), "threads"),
        (lambda: extremes.stats, r"u8\[4\]"),
        (lambda: extremes.simulate(5), "must be a list"),
        (lambda: whorl.load("no such file"), "no such file"),
        (lambda: whorl.load(5), "path"),
    ],
)
def test_mistakes_name_their_cure(call: Callable[[], object], cure: str) -> None:
    with pytest.raises(whorl.Error, match=cure):
        call()
