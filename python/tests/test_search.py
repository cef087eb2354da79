import os
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whorl
from whorl import i8, search


@pytest.fixture(scope="module")
def key() -> search.SearchKey:
    return search.keygen()


@pytest.mark.parametrize("text", ["", "Köln 42", "x@y.de"])
def test_matches_agree_with_re(key: search.SearchKey, text: str) -> None:
    patterns = ["^$", "(?i)KÖ", "[0-9]+$", "[a-z]@[a-z]"]
    matcher, expected = search.Matcher(*patterns), tuple(bool(re.search(each, text)) for each in patterns)
    answer = matcher.run(key.encrypt(text, pad=9))
    assert key.decrypt(answer) == matcher.simulate(text) == expected
    assert answer.cmux == matcher.cmux(9)


def test_everything_survives_files_and_pickles(key: search.SearchKey, tmp_path: Path) -> None:
    def copy(value: object) -> object:
        return pickle.loads(pickle.dumps(value))

    key.save(tmp_path / "search.key")
    assert (tmp_path / "search.key").stat().st_mode & 0o777 == 0o600
    text = copy(key).encrypt("ab", ascii=True, path=tmp_path / "text.ct")
    assert 0 < (tmp_path / "text.ct").stat().st_size - search.encrypted_size("ab", ascii=True) < 1024
    for each in (text, copy(text), search.EncryptedText.load(tmp_path / "text.ct")):
        answer = copy(search.Matcher(r"\w{2}")).run(each)
        assert search.SearchKey.load(tmp_path / "search.key").decrypt(copy(answer)) == 1
    table = copy(search.Diagram.from_table(range(100, 108)))
    assert key.decrypt(table.run(copy(key.encrypt_index(5, 3)))) == 105


def test_every_kind_of_diagram(key: search.SearchKey) -> None:
    @whorl.circuit
    def larger_and_sum(a: i8, b: i8) -> tuple[i8, i8]:
        return whorl.maximum(a, b), a + b

    odd_ones = [[0, 1], [1, 0]]
    for diagram, arguments, expected in [
        (pickle.loads(pickle.dumps(search.Diagram.from_circuit(larger_and_sum))), (-7, -3), (-3, -10)),
        (search.Diagram.from_truth_table([n.bit_count() for n in range(64)]), (0b101101,), 4),
        (search.Diagram.from_automaton(odd_ones, [1], 4), ([1, 0, 1, 1],), 1),
        (search.Diagram.product_bit(4), (7, 3), 1),
    ]:
        assert diagram.simulate(*arguments) == expected
        assert key.decrypt(diagram.run(diagram.encrypt(key, *arguments))) == expected
    ends_in_a = search.Matcher.from_automaton([[int(byte == 97) for byte in range(256)]] * 2, {1})
    assert [ends_in_a.simulate(text, pad=3) for text in ("ba", "ab")] == [1, 0]


def test_an_answer_enters_a_circuit(key: search.SearchKey) -> None:
    secret, server = whorl.keygen("toy", insecure=True)
    with pytest.raises(whorl.Error, match="not secure"):
        key.switch_key(secret)
    answer = search.Diagram.from_table([10, 20], bits=8).run(key.encrypt_index(1, 1))
    value = pickle.loads(pickle.dumps(key.switch_key(secret, insecure=True))).convert(answer, server)
    assert secret.decrypt(value + 1) == 21


def test_a_forked_child_encrypts_afresh(key: search.SearchKey, tmp_path: Path) -> None:
    search.Matcher("a").run(key.encrypt("a"))
    child = os.fork()
    if child == 0:
        try:
            search.Matcher("a").run(key.encrypt("a", path=tmp_path / "child.ct"))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert (tmp_path / "child.ct").read_bytes()[-1000:-900] != key.encrypt("a").to_bytes()[-1000:-900]


def test_an_exception_from_the_progress_callback_stops_a_run(key: search.SearchKey) -> None:
    def stop(_: whorl.Progress) -> None:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.Matcher(r"\w+").run(key.encrypt("", pad=100), progress=stop)


def test_mistakes_are_whorl_errors(key: search.SearchKey) -> None:
    answer = search.Matcher("a").run(key.encrypt("a"))
    for mistake, cause in [
        (lambda: search.Matcher("("), "unclosed group"),
        (lambda: search.Matcher(), "at least one pattern"),
        (lambda: search.Matcher(re.compile("a")), "must be a str"),
        (lambda: search.Matcher("a.{20}b", max_states=5000).cmux(1), "5000 states"),
        (lambda: search.Matcher("a{5000}", memory_limit=20 << 20).simulate("abc"), "memory_limit"),
        (lambda: search.Diagram.from_table({1, 2}), "set"),
        (lambda: search.Diagram.from_table(pd.Series([1, 2], index=[5, 6])), "index"),
        (lambda: search.Diagram.from_table(np.ma.array([1, 2], mask=[0, 1])), "missing"),
        (lambda: search.Diagram.from_table([1, 1 << 64]), "entry 1"),
        (lambda: search.Matcher("a").run("a"), "EncryptedText"),
        (lambda: search.Matcher.from_automaton([[0] * 256], [-1]), "a state"),
        (lambda: key.encrypt(b"a"), "must be a str"),
        (lambda: key.encrypt("\ud800"), "surrogate"),
        (lambda: key.encrypt("", pad=10**6), "noise allows"),
        (lambda: key.encrypt_index(8, 3), "from 0 to 7"),
        (lambda: search.keygen().decrypt(answer), "key mismatch"),
        (lambda: search.Diagram.from_table([1, 2, 3]), "fill it up to 4"),
        (lambda: search.Diagram.from_table([1, -2]), "entry 1"),
        (lambda: search.Diagram.product_bit(2).encrypt(key, 8, 1), "a: "),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            mistake()


def test_tables_are_read_by_their_index() -> None:
    for table in (pd.Series([20, 10], index=[1, 0]), {1: 20, 0: 10}, np.array([10, 20])):
        assert search.Diagram.from_table(table).simulate(1) == 20
    transitions = pd.DataFrame({1: [0, 1], 0: [1, 0]}, index=[1, 0])
    odd_ones = search.Diagram.from_automaton(transitions, {1}, 2)
    assert [odd_ones.simulate([a, b]) for a in (0, 1) for b in (0, 1)] == [0, 1, 1, 0]


def test_a_key_from_a_seed_is_always_the_same() -> None:
    first, second = (search.SearchKey.from_seed(bytes(range(32))) for _ in range(2))
    assert second.decrypt(search.Matcher("b").run(first.encrypt("ab"))) == 1
    assert first.params == "search"
