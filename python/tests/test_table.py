"""Tables from NumPy, pandas and CSV, locally and on a real Dask cluster."""

import functools
import io
import os
import pickle
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import whorl
from whorl import table, u8

A, B = [3, 200, 0, 255, 17], [5, 100, 0, 255, 1]
Keys = tuple[whorl.SecretKey, whorl.ServerKey]


@whorl.circuit
def difference(a: u8, b: u8) -> u8:
    return a - b


(RESULT,) = difference.outputs


def differences(a: Any, b: Any) -> dict[str, list[int]]:
    return {RESULT: [(int(x) - int(y)) % 256 for x, y in zip(a, b, strict=True)]}


def test_every_form_of_data_gives_the_same_rows(toy: Keys, tmp_path: Path) -> None:
    secret, _ = toy
    frame = pd.DataFrame({"note": list("vwxyz"), " B": B, "a": A}, index=[9, 7, 5, 3, 1])
    frame.to_csv(tmp_path / "rows.csv", sep=";", encoding="utf-16")
    forms = [
        frame,
        frame.astype({"a": float, " B": "Int64"}),
        frame.to_records(),
        frame.to_dict("records"),
        {"b": np.array(B, dtype=np.uint8), "a": A},
        np.column_stack([A, B]),
        zip(A, B, strict=True),
        tmp_path / "rows.csv",
    ]
    for data in forms:
        assert table.encrypt(secret, difference, data).decrypt(secret) == {"a": A, "b": B}
    assert table.simulate(difference, frame) == differences(A, B)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pd.DataFrame({"a": [1, None], "b": [1, 2]}), "index 1, column 'a': the value is missing"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1, 2]}), "missing"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), "column 'b': the value is missing"),
        ({"a": [1.5], "b": [1]}, "float"),
        ({"a": ["1"], "b": [1]}, "clear number"),
        ({"a": [1, 256], "b": [1, 1]}, "index 1: port a"),
        ({"a": [1, 2], "b": [1]}, "has 1 rows"),
        ({"a": [1]}, "no columns are named 'b'"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "b", "a"]), "2 columns are named 'a'"),
        (np.zeros((2, 3), dtype=int), "has 3 values"),
        (7, "must be"),
    ],
)
def test_bad_data_names_its_place(toy: Keys, data: Any, cause: str, tmp_path: Path) -> None:
    with pytest.raises(whorl.Error, match=cause):
        table.encrypt(toy[0], difference, data, out=tmp_path / "in.ct")
    assert not list(tmp_path.iterdir())


def test_owners_columns_are_run_folded_and_read_back(toy: Keys, tmp_path: Path) -> None:
    secret, server = toy
    public = secret.public_key()
    left = table.encrypt(public, difference, A, columns=["a"])
    right = table.encrypt(public, {"b": u8}, pd.Series(B))
    table.run(difference, server, right, left, out=tmp_path / "out.ct")
    result = pickle.loads(pickle.dumps(table.Table.load(tmp_path / "out.ct")))
    values = differences(A, B)[RESULT]
    assert result.to_pandas(secret)[RESULT].tolist() == values
    assert [secret.decrypt(row[RESULT]) for row in result] == values
    assert table.join_rows(result, result).fold("sum", server).decrypt(secret) == {RESULT: [2 * sum(values)]}
    in_order = functools.reduce(lambda a, b: (a - b) % 256, A)
    assert left.fold(difference, server, shrink=True).to_numpy(secret)["a"].tolist() == [in_order]
    one = whorl.Ciphertexts({"b": secret.encrypt(1, u8)})
    assert table.run(difference, server, left, one).decrypt(secret) == differences(A, [1] * 5)
    text = io.StringIO()
    table.join_columns(left, right).rename({"a": "=cmd"}).select("=cmd").to_csv(secret, text)
    assert text.getvalue().split() == ["'=cmd", *map(str, A)]


def test_fixed_point_and_wide_columns_keep_their_values(toy: Keys) -> None:
    secret, server = toy
    data = {"price": [-1.25, 7.5], "id": [2**70, 1], "big": [2**64 - 1, 0]}
    rows = table.encrypt(secret, {"price": whorl.fixed(8, 2), "id": whorl.uint(72), "big": whorl.u64}, data)
    assert rows.to_pandas(secret).to_dict("list") == data
    assert rows.select("price").fold("sum", server).decrypt(secret) == {"price": [6.25]}


class Sale(NamedTuple):
    amount: u8
    id: u8


def test_a_fold_matches_fields_and_keys_to_columns_by_name(toy: Keys) -> None:
    def keyed(a_id: u8, a_amount: u8, b_id: u8, b_amount: u8):
        wins = b_amount > a_amount
        return {"amount": whorl.select(wins, b_amount, a_amount), "id": whorl.select(wins, b_id, a_id)}

    def by_fields(a: Sale, b: Sale) -> Sale:
        return whorl.select(b.amount > a.amount, b, a)

    def unnamed_result(amount1: u8, id1: u8, id2: u8, amount2: u8):
        return whorl.select(amount2 > amount1, (amount2, id2), (amount1, id1))

    secret, server = toy
    rows = table.encrypt(secret, {"id": u8, "amount": u8}, [(1, 40), (2, 90), (3, 70)])
    for function in keyed, by_fields, unnamed_result:
        for associative in False, True:
            best = rows.fold(whorl.circuit(function), server, associative=associative)
            assert best.decrypt(secret) == {"id": [2], "amount": [90]}

    @whorl.circuit
    def half_named(a: u8, b: u8, c: u8, d: u8):
        return {"amount": a, "other": b}

    with pytest.warns(whorl.Warning, match="names suggest"):
        rows.fold(half_named, server)


def test_encrypting_never_replaces_the_file_that_it_reads(toy: Keys, tmp_path: Path) -> None:
    source = tmp_path / "r.csv"
    source.write_text("a,b\n1,2\n")
    os.link(source, tmp_path / "hard.csv")
    (tmp_path / "soft.csv").symlink_to(source)
    for out in "r.csv", "hard.csv", "soft.csv":
        with pytest.raises(whorl.Error, match="will not write over"):
            table.encrypt(toy[0], difference, source, out=tmp_path / out)
        assert (tmp_path / out).read_text() == "a,b\n1,2\n"


def test_csv_settings_warnings_and_gaps_reach_python(toy: Keys, tmp_path: Path) -> None:
    source = tmp_path / "r.csv"
    source.write_text("a:b\n3.000:2\n:\n5:1\n")
    with pytest.warns(whorl.Warning, match="row 3: skipped"):
        assert table.simulate(difference, source, separator=":", decimal="point") == {RESULT: [1, 4]}
        with pytest.raises(whorl.Error, match='decimal=","'):
            table.simulate(difference, source, separator=":")
    with pytest.raises(whorl.Error, match="paired by position"):
        table.encrypt(toy[0], difference, source, separator=":", columns=["b"])


def test_an_old_dask_is_refused(toy: Keys, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("distributed.__version__", "2023.12.1")
    with pytest.raises(whorl.Error, match="Dask 2024.2 or later"):
        table.forget_key(object(), toy[1])


def many_rows(count: int) -> Any:
    return np.random.default_rng(6).integers(0, 256, (count, 2))


def test_an_interrupted_run_resumes(toy: Keys, tmp_path: Path) -> None:
    (secret, server), data, seen = toy, many_rows(800), []
    rows = table.encrypt(secret, difference, data)
    run = functools.partial(table.run, difference, server, rows, checkpoint=tmp_path / "kept", threads=1)

    def interrupt(at: whorl.Progress) -> None:
        if at.stage == "bootstraps" and at.done:
            seen.append(at.done)
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(progress=interrupt)
    assert seen[0] <= seen[1] and (tmp_path / "kept" / "state").exists()
    assert run().decrypt(secret) == differences(*data.T)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    scratch = str(tmp_path_factory.mktemp("dask"))
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=scratch, **local) as cluster:
        with Client(cluster) as connected:
            yield connected


def held_by_workers(client: Client) -> dict[str, dict[str, tuple[int, bytes]]]:
    def held(dask_worker: Any) -> dict[str, tuple[int, bytes]]:
        plugins = dask_worker.plugins.items()
        return {name: (id(plugin), plugin.data) for name, plugin in plugins if name.startswith("whorl")}

    return dict(client.run(held))


def test_workers_get_only_the_server_key_and_only_once(toy: Keys, client: Client) -> None:
    (secret, server), data = toy, many_rows(70)
    result = table.run(difference, server, table.encrypt(secret, difference, data), client=client)
    assert result.decrypt(secret) == differences(*data.T)
    before = held_by_workers(client)
    assert [[data for _, data in held.values()] for held in before.values()] == [[server.to_bytes()]] * 2
    total = result.fold("sum", server, client=client, shrink=True)
    assert total.decrypt(secret) == {RESULT: [sum(differences(*data.T)[RESULT])]}
    assert held_by_workers(client) == before
    table.forget_key(client, server)
    assert not any(held_by_workers(client).values())
    with pytest.raises(whorl.Error, match="Client"):
        table.run(difference, server, result, result, client="127.0.0.1:1")


def test_a_stopped_worker_leaves_its_rows_to_the_others(toy: Keys, client: Client) -> None:
    (secret, server), data = toy, many_rows(70)
    stopped = min(client.run(os.getpid).values())
    os.kill(stopped, signal.SIGSTOP)
    try:
        result = table.run(difference, server, table.encrypt(secret, difference, data), client=client)
        total = result.fold("sum", server, client=client)
        table.forget_key(client, server)
    finally:
        os.kill(stopped, signal.SIGCONT)
    assert result.decrypt(secret) == differences(*data.T)
    assert total.decrypt(secret) == {RESULT: [sum(differences(*data.T)[RESULT])]}


def test_a_killed_worker_loses_no_row_and_its_successor_gets_the_key(toy: Keys, client: Client) -> None:
    (secret, server), data = toy, many_rows(900)
    workers, killed = client.run(os.getpid), []

    def kill_one(at: whorl.Progress) -> None:
        if at.stage == "bootstraps" and 0 < at.done < at.total and not killed:
            killed.append(min(workers))
            os.kill(workers[killed[0]], signal.SIGKILL)

    rows = table.encrypt(secret, difference, data)
    result = table.run(difference, server, rows, client=client, progress=kill_one)
    assert killed and result.decrypt(secret) == differences(*data.T)
    client.wait_for_workers(2)
    (successor,) = client.run(os.getpid).keys() - workers.keys()
    client.retire_workers([address for address in workers if address != killed[0]])
    assert list(client.nthreads()) == [successor]
    late = table.run(difference, server, table.encrypt(secret, difference, data[:20]), client=client)
    assert late.decrypt(secret) == differences(*data[:20].T)
