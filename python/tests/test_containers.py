"""Whatever carries names or an index is matched by them, and whatever is not understood is refused."""

import collections
import dataclasses
import pickle
import sqlite3
import types
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import whorl
from whorl import i16, table, u8

Keys = tuple[whorl.SecretKey, whorl.ServerKey]


class Item(NamedTuple):
    price: i16
    cost: i16


@whorl.circuit
def margin(price: i16, cost: i16) -> i16:
    return price - cost


@whorl.circuit
def item_margin(item: Item) -> i16:
    return item.price - item.cost


@whorl.circuit
def gaps(xs: i16[3], ys: i16[3]):
    return [x - y for x, y in zip(xs, ys, strict=True)]


def query(row_factory: Any = sqlite3.Row) -> sqlite3.Cursor:
    database = sqlite3.connect(":memory:")
    database.row_factory = row_factory
    return database.execute("select 3 as cost, 10 as price")


FRAME = pd.DataFrame({"cost": [3], "price": [10]}, index=[40])
Swapped = collections.namedtuple("Swapped", "cost price")
ROWS = {
    "itertuples": next(FRAME.itertuples()),
    "itertuples without index": next(FRAME.itertuples(index=False)),
    "iterrows": next(FRAME.iterrows())[1],
    "sqlite": query().fetchone(),
    "named tuple": Swapped(3, 10),
    "record": FRAME.to_records()[0],
    "frame of one row": FRAME.iloc[[0]],
    "dict": {"Cost ": 3, "PRICE": 10},
    "dataclass": dataclasses.make_dataclass("Sale", ["cost", "price"])(3, 10),
    "namespace": types.SimpleNamespace(cost=3, note="x", price=10),
    "plain tuple": (10, 3),
}


@pytest.mark.parametrize("form", ROWS)
def test_a_table_reads_named_rows_by_name(form: str) -> None:
    assert table.simulate(margin, [ROWS[form]]) == {"result": [7]}


def test_a_table_reads_whole_sources_by_name() -> None:
    unnamed = pd.DataFrame([[10, 3]])
    for data in FRAME.iterrows(), FRAME.itertuples(), query(), query(None), pa.table(FRAME), unnamed:
        assert table.simulate(margin, data) == {"result": [7]}


@pytest.mark.parametrize("form", [form for form in ROWS if form not in ("dataclass", "namespace")])
def test_a_loaded_circuit_reads_named_rows_by_name(form: str, tmp_path: Path) -> None:
    for circuit in margin, item_margin:
        circuit.save(tmp_path / "f.circuit")
        assert whorl.load(tmp_path / "f.circuit").simulate(ROWS[form]) == 7


def test_names_that_do_not_match_are_refused_or_warned_of() -> None:
    for row in collections.namedtuple("R", "price tax")(10, 3), {"x": 10, "y": 3}, pd.Series({"cost": 3}):
        with pytest.raises(whorl.Error, match="no columns are named"):
            table.simulate(margin, [row])
    with pytest.raises(whorl.Error, match="no columns are named"):
        table.simulate(margin, pd.DataFrame({"unit price": [1]}).itertuples())
    with pytest.warns(whorl.Warning, match="go in their order") as caught:
        assert table.simulate(margin, [collections.namedtuple("R", "x y")(10, 3)]) == {"result": [7]}
    assert caught[0].filename == __file__


@pytest.mark.parametrize("label", ["Credit Score", "credit-score", " CreditScore"])
def test_a_frame_and_its_csv_file_name_ports_alike(label: str, toy: Keys, tmp_path: Path) -> None:
    frame = pd.DataFrame({"age": [30], label: [200]})
    frame.to_csv(tmp_path / "rows.csv")
    for data in frame, frame.to_dict("records"), tmp_path / "rows.csv":
        assert table.encrypt(toy[0], {"credit_score": u8}, data).decrypt(toy[0]) == {"credit_score": [200]}


def test_a_frame_is_encrypted_as_its_values(toy: Keys) -> None:
    secret, _ = toy
    frame = pd.DataFrame([[5, 6], [7, 8]])
    named = frame.rename(columns={0: "a", 1: "b"})
    for data in frame, named, named.to_records(index=False), pa.table(named), np.array([[5, 6], [7, 8]]):
        assert secret.decrypt(secret.encrypt(data, u8)) == [[5, 6], [7, 8]]
    assert secret.decrypt(secret.encrypt(frame.iloc[[1]], u8)) == [[7, 8]]


def test_series_are_aligned_by_their_indexes(toy: Keys) -> None:
    secret, server = toy
    for index in [0, 1, 2], ["x", "y", "z"], pd.date_range("2024-01-01", periods=3):
        price, cost = pd.Series([10, 20, 30], index), pd.Series([1, 2, 3], index).iloc[[2, 0, 1]]
        assert table.simulate(margin, {"price": price, "cost": cost}) == {"result": [9, 18, 27]}
        assert gaps.simulate(price, ys=cost) == [9, 18, 27]
    encrypted = pickle.loads(pickle.dumps([secret.encrypt(series, i16) for series in (price, cost)]))
    assert secret.decrypt(gaps.run(server, *encrypted)) == [9, 18, 27]


def test_series_that_cannot_be_aligned_are_refused() -> None:
    price = pd.Series([10, 20, 30])
    for index in [1, 2, 3], [7, 8, 9], [0, 0, 1]:
        with pytest.raises(whorl.Error, match="different indexes"):
            table.simulate(margin, {"price": price, "cost": pd.Series([1, 2, 3], index)})
    with pytest.raises(whorl.Error, match="different indexes"):
        gaps.simulate(price, pd.Series([1, 2, 3], [1, 2, 3]))
    with pytest.warns(whorl.Warning, match="paired by position"):
        assert gaps.simulate(price, pd.Series([1, 2, 3], list("abc"))) == [9, 18, 27]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({(10, 3), (20, 4)}, "a set has none"),
        ([{10, 3}], "a set has none"),
        ({"price": {10, 20}, "cost": [3, 4]}, "a set has none"),
        ({"price": {1: 10}, "cost": {1: 3}}, "must be a list"),
        ({"price": np.array(["2024-01-01"], "datetime64[ns]"), "cost": [3]}, "dates"),
        ([(np.ma.masked, 3)], "missing"),
        ([(pd.NaT, 3)], "missing"),
        (pa.table({"price": [None, 1], "cost": [3, 4]}), "missing"),
    ],
)
def test_what_has_no_order_or_no_value_is_refused(data: Any, cause: str) -> None:
    with pytest.raises(whorl.Error, match=cause):
        table.simulate(margin, data)
