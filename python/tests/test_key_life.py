"""Keys over the years: what saves may replace, passphrases, seeds, rotation, and each party's own key."""

import json
import pickle
import subprocess
import sys

import pytest

import whorl
from whorl import bgv, party, rekey, search, table, u8

pytestmark = pytest.mark.filterwarnings("ignore:.*not secure")


@whorl.circuit
def add(a: u8, b: u8) -> u8:
    return a + b


def test_no_save_replaces_a_key_or_its_own_source(toy, tmp_path):
    secret, server = toy
    rows = tmp_path / "rows.csv"
    rows.write_text("a,b\n1,2\n")
    with pytest.raises(whorl.Error, match="will not write over"):
        table.encrypt(secret, add, rows, out=rows)
    assert rows.read_text() == "a,b\n1,2\n"
    for key in (server, secret.public_key()):
        path = tmp_path / type(key).__name__
        key.save(path)
        key.save(path)
        for other in (secret.encrypt(1, u8), add, table.encrypt(secret, add, rows)):
            with pytest.raises(whorl.Error, match="will not write over"):
                other.save(path)
        assert path.read_bytes() == key.to_bytes()


@pytest.mark.parametrize("name", ["gate", "lut5", "multikey2"])
def test_a_toy_set_under_a_presets_name_is_not_taken_for_it(name, tmp_path):
    path = tmp_path / "set.json"
    subprocess.run([sys.executable, "-m", "whorl", "params", "show", "toy", "-o", path], check=True)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"name": name}))
    secret, server = whorl.keygen(path, insecure=True, small=True)
    for key in (secret, server, secret.public_key()):
        with pytest.warns(whorl.Warning, match="not secure"):
            loaded = pickle.loads(pickle.dumps(key))
        assert loaded.params != name and not loaded.is_secure and "NOT SECURE" in repr(loaded)


@pytest.mark.filterwarnings("error")
def test_a_secure_key_loads_without_a_warning(gate):
    assert whorl.SecretKey.from_bytes(gate[0].to_bytes()).is_secure


@pytest.mark.parametrize(
    "make",
    [
        lambda: whorl.SecretKey.from_seed(bytes(32)),
        search.keygen,
        lambda: bgv.keygen("bgv-toy", insecure=True)[0],
        lambda: party.Party("a", ["a"], "toy-multikey", insecure=True),
    ],
)
def test_any_secret_key_can_be_kept_under_a_passphrase(make, tmp_path):
    key, path = make(), tmp_path / "key"
    key.save(path, passphrase="sésame")
    locked = path.read_bytes()
    assert key.to_bytes()[-200:-100] not in locked
    assert type(key).load(path, passphrase="sésame".encode()).to_bytes() == key.to_bytes()
    with pytest.raises(whorl.Error, match="is locked"):
        type(key).load(path)
    with pytest.raises(whorl.Error, match="give a passphrase"):
        key.save(path, replace=True)
    with pytest.raises(whorl.Error, match="cannot be empty"):
        key.save(path, replace=True, passphrase="")
    assert path.read_bytes() == locked


def test_a_seed_gives_the_pinned_key():
    assert whorl.SecretKey.from_seed(bytes(range(32))).key_id == "2c036bf1be162719"
    for seed in ("0" * 32, bytes(31), None):
        with pytest.raises(whorl.Error, match="32 random bytes"):
            whorl.SecretKey.from_seed(seed)


def test_keygen_reports_its_progress():
    seen = []
    whorl.keygen("toy", insecure=True, progress=seen.append)
    assert seen[-1].stage == "making keys" and seen[-1].done == seen[-1].total


def test_values_results_and_tables_move_to_a_new_key(toy, tmp_path):
    old, old_server = toy
    new, server = whorl.keygen("toy", insecure=True)
    switch = pickle.loads(pickle.dumps(rekey.SwitchKey(old, new.public_key())))
    a, b = old.encrypt(20, u8), old.public_key().encrypt(1, u8)
    moved = switch.apply({"a": a, "sum": add.run(old_server, a, b)})
    assert new.decrypt(add.run(server, moved["a"], moved["sum"])) == 41

    rows = table.encrypt(old, add, {"a": [1, 2], "b": [30, 40]}, out=tmp_path / "t")
    rows = switch.apply(rows, out=tmp_path / "t")
    assert list(table.run(add, server, rows).decrypt(new).values()) == [[31, 42]]
    with pytest.raises(whorl.Error, match="under the new key"):
        switch.apply(moved)


def test_a_repeatable_run_gives_the_same_bytes_on_any_threads(toy):
    secret, server = toy
    a, b = secret.encrypt([200, 99], u8)
    rows = table.encrypt(secret, add, {"a": [1, 2, 3], "b": [4, 5, 6]})
    for run in (
        lambda **settings: add.run(server, a, b, **settings),
        lambda **settings: table.run(add, server, rows, **settings),
        lambda **settings: rows.fold("sum", server, **settings),
        lambda **settings: rows.select("a").fold(add, server, **settings),
    ):
        assert len({run(repeatable=True, threads=threads).to_bytes() for threads in (1, 2, 16)}) == 1
        assert run().to_bytes() != run().to_bytes()
    assert secret.decrypt(add.run(server, a, b, repeatable=True)) == 43


def test_parties_encrypt_under_their_own_keys_and_open_some_rows(tmp_path):
    parties = [party.Party(name, ["a", "b"], "toy-multikey", insecure=True) for name in "ab"]
    values = [each.encryption_key().encrypt(value, u8) for each, value in zip(parties, [20, 22], strict=True)]
    columns = [table.encrypt(each.encryption_key(), {each.name: u8}, [1, 2, 3]) for each in parties]
    assert parties[0].decrypt_own(values[0]) == 20

    hellos = [each.hello() for each in parties]
    commitments = [each.commit(hellos) for each in parties]
    public_shares = [each.reveal(commitments) for each in parties]
    server = party.aggregate([each.contribute(public_shares) for each in parties])
    a, b = server.attach(values)
    result = [add.run(server, *values), a - b]
    openings = [each.open(result) for each in parties]
    assert party.combine(result, [each.share(result, openings) for each in parties]) == [42, 254]

    sums = table.run(add, server, *columns)
    paths = [tmp_path / each.name for each in parties]
    for each, path in zip(parties, paths, strict=True):
        each.open_to(sums, path, rows=range(1, 3))
    shares = [parties[0].share(sums, paths), parties[1].share(sums, map(party.Message.load, paths))]
    assert list(party.combine(sums, shares).values()) == [[4, 6]]

    stranger = party.Party("c", ["c"], "toy-multikey", insecure=True).encryption_key().encrypt(1, u8)
    with pytest.raises(whorl.Error, match="c is not among"):
        add.run(server, values[0], stranger)
