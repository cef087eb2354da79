import datetime
import os
import pickle
import random
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import random_sql

import whorl
from whorl import query

pytestmark = pytest.mark.filterwarnings("ignore:the parameters of this")
LONG = bool(os.environ.get("WHORL_LONG"))
PEOPLE = {"name": ["Ada", "=1+1", None, "Ada"], "age": [36, 7, 51, None], "pay": [Decimal("10.50"), 2, 3, 4]}


@pytest.fixture(scope="module")
def keys():
    return whorl.keygen("slots-toy", insecure=True)


@pytest.mark.parametrize("seed", range(200 if LONG else 40))
def test_random_queries_equal_duckdb_in_the_clear(seed):
    rng = random.Random(seed)
    columns = random_sql.table(rng, rng.choice([1, 5, 40]))
    database = random_sql.database(columns)
    for _ in range(50):
        sql = random_sql.query(rng)
        assert random_sql.agree(query.simulate(sql, columns).rows, database.sql(sql).fetchall()), sql


def test_random_queries_equal_duckdb_under_encryption(keys):
    secret, server = keys
    rng = random.Random(1)
    columns = random_sql.table(rng, 150)
    database, table, refused = random_sql.database(columns), query.encrypt(secret, columns), 0
    for _ in range(40):
        sql = random_sql.query(rng)
        try:
            answer = query.run(sql, server, table).decrypt(secret)
        except whorl.Error as failure:
            assert "too deep" in str(failure)
            refused += 1
            continue
        assert random_sql.agree(answer.rows, database.sql(sql).fetchall()), sql
    assert refused <= 2


@pytest.mark.parametrize("name", ["q1", "q6", "modes"])
def test_tpch_queries_equal_duckdb(name, keys, root, lineitem):
    secret, server = whorl.keygen("slots") if LONG else keys
    sql = (root / "examples" / "tpch" / f"{name}.sql").read_text()
    database = duckdb.connect()
    database.execute("create table lineitem as from read_parquet(?)", [str(lineitem)])
    named = [column for column in database.table("lineitem").columns if column in sql]
    answer = query.run(sql, server, query.encrypt(secret, lineitem, columns=named)).decrypt(secret)
    assert answer.rows[0][-1] and random_sql.agree(answer.rows, database.sql(sql).fetchall())


@pytest.fixture(scope="module")
def lineitem(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tpch")
    tool = shutil.which("tpchgen-cli", path=Path(sys.executable).parent)
    scale = "0.01" if LONG else "0.0001"
    subprocess.run(
        [tool, "parquet", "-s", scale, "--tables", "lineitem", "--output-dir", directory], check=True
    )
    return directory / "lineitem.parquet"


def test_a_frame_a_csv_file_and_a_parquet_file_give_one_answer(tmp_path):
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-05", None, "2024-03-01"]),
            "kind": pd.Categorical(["x", "y", None]),
            "n": pd.array([1, None, 2**40], dtype="Int64"),
            "f": np.array([0.1, np.nan, 0.2], dtype="float32"),
            "ok": [True, False, True],
        }
    )
    frame.to_csv(tmp_path / "t.csv")
    frame.to_csv(tmp_path / "de.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    sql = "select max(day), count(kind), sum(n), sum(f) from t where ok"
    for data in [frame, *tmp_path.iterdir()]:
        assert query.simulate(sql, data).rows == [
            (datetime.date(2024, 3, 1), 1, 2**40 + 1, Decimal("0.3"))
        ], data


def test_owners_add_rows_under_one_public_key_and_a_withheld_schema(keys):
    secret, server = keys
    schema = query.infer_schema(
        PEOPLE, schema={"name": "category", "age": "u8", "pay": {"sums_only": True}}, withhold=True
    )
    others = {"name": ["Ada"], "age": [200], "pay": [1]}
    tables = [query.encrypt(secret.public_key(), data, schema=schema) for data in (PEOPLE, others)]
    table = pickle.loads(pickle.dumps(whorl.table.join_rows(*tables)))
    assert b"Ada" not in table.to_bytes()[:4096] and "10.5" not in str(query.schema_of(table))
    response = query.run("select name, sum(pay) from t group by name", server, table)
    answer = query.Response.from_bytes(response.to_bytes()).decrypt(secret, schema=schema)
    assert answer.rows == [("=1+1", 2), ("Ada", Decimal("15.50")), (None, 3)]
    assert "\n'=1+1,2.0\n" in answer.to_csv()
    with pytest.raises(whorl.Error, match="schema"):
        response.decrypt(secret)


@pytest.mark.parametrize("least", [-5, 7, 8, 36, 52, 10**9, 35.5])
def test_an_encrypted_parameter_acts_as_its_constant(keys, least):
    secret, server = keys
    table, sql = query.encrypt(secret, PEOPLE), "select count(*) from t where age >= :least or name = :name"
    parameters = query.encrypt_parameters(
        secret, sql, query.schema_of(table), {"least": least, "name": "nobody"}
    )
    expected = sum(age is not None and age >= least for age in PEOPLE["age"])
    assert query.run(sql, server, table, parameters=parameters).decrypt(secret).rows == [(expected,)]


@pytest.mark.parametrize(
    "sql, cause",
    [
        ("select count(*) from t join u on t.age = u.age", "(?i)join"),
        ("select count(*) from t where age > (select 1)", "subquery"),
        ("select sum(agee) from t", "agee"),
        ("select count(*) from t where name > 5", "name"),
        ("select name from t", "GROUP BY|aggregate"),
        ("select count(*) from t group by age, pay", "groups"),
        ("select count(*) from t where " + "(" * 500 + "age > 1" + ")" * 500, "nest"),
        ("select count(*) from t where age in (" + "1," * 50_000 + "1)", "bytes|long"),
        ("drop table t", "SELECT"),
        ("select count(*) from t where age > :x", '"x" has no value'),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_query_is_refused_with_its_cause(sql, cause):
    with pytest.raises(whorl.Error, match=cause):
        query.simulate(sql, PEOPLE)


def test_circuits_run_in_slots_through_the_calls_for_any_table(keys):
    secret, server = keys

    @whorl.circuit
    def is_less(a: whorl.u32, b: whorl.u32):
        return a < b

    a, b = np.random.default_rng(0).integers(2**32, size=(2, 300))
    b[::3] = a[::3]
    halves = [whorl.table.encrypt(secret, is_less, {"a": a, "b": b}, columns=[name]) for name in "ba"]
    result = whorl.table.run(is_less, server, *halves)
    assert list(result.decrypt(secret).values()) == [list(a < b)]
    assert result.fold("count", server).to_pandas(secret).iloc[0, 0] == (a < b).sum()


def test_chunks_go_to_a_dask_cluster(keys):
    from distributed import Client

    secret, server = keys
    table = query.encrypt(secret, {"x": range(700)})
    with Client(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None) as client:
        response = query.run("select sum(x), count(*) from t where x >= 100", server, table, client=client)
    assert response.decrypt(secret).rows == [(sum(range(100, 700)), 600)]
