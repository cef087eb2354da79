"""Faults that users of FHE libraries have met, tried on queries, models, clocked runs and key rotation."""

import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import whorl
from whorl import bgv, ml, query, rekey, sequential, slots, table

pytestmark = pytest.mark.filterwarnings("ignore:.*not secure")

SAMPLES = Path(__file__).parents[2] / "crates/whorl/samples/0.2"
STORED = {
    "tfhe/switch.key": rekey.SwitchKey,
    "tfhe/state.ct": sequential.State,
    "tfhe/packed.ct": whorl.Ciphertexts,
    "table/packed-rows.ct": table.Table,
    "bgv/switch.key": bgv.SwitchKey,
    "slots/orders.ct": slots.Table,
    "slots/answer.ct": query.Response,
    "slots/count.ct": slots.Folded,
    "model/tree-client.model": ml.ClientPart,
}
SQL = "SELECT SUM(items) FROM t WHERE city = 'Oslo'"


def stored(name):
    return STORED[name].load(SAMPLES / name)


def slot_keys():
    return bgv.SecretKey.load(SAMPLES / "slots/secret.key"), bgv.ServerKey.load(SAMPLES / "slots/server.key")


@pytest.mark.parametrize("name", STORED)
def test_each_kind_pickles_and_refuses_every_other_kind_and_a_cut_file(name, tmp_path):
    kind, data = STORED[name], stored(name).to_bytes()
    assert pickle.loads(pickle.dumps(stored(name))).to_bytes() == data
    # A ciphertext may stand for a table of one row.
    for other in STORED.keys() - {name, "tfhe/packed.ct" if kind is table.Table else name}:
        given = shutil.copy(SAMPLES / other, tmp_path / "given")
        with pytest.raises(whorl.Error, match="given.* needed"):
            kind.load(given)
    for length in (0, 20, len(data) // 2, len(data) - 1):
        with pytest.raises(whorl.Error):
            kind.from_bytes(data[:length]).to_bytes()


def test_a_foreign_key_is_named_beside_the_right_one(toy, gate):
    secret, server = bgv.keygen("slots-toy", insecure=True)
    toggle, state = whorl.load(SAMPLES / "tfhe/toggle.circuit"), stored("tfhe/state.ct")
    orders, answer, count = (stored(f"slots/{name}.ct") for name in ("orders", "answer", "count"))
    switch, bgv_switch = stored("tfhe/switch.key"), stored("bgv/switch.key")
    predictions = table.Table.load(SAMPLES / "model/tree-out.ct")
    vector = bgv.keygen("bgv-toy", insecure=True)[0].encrypt([1])
    for attempt, first, second in [
        (lambda: query.run(SQL, server, orders), server.key_id, orders.key_id),
        (lambda: answer.decrypt(secret), secret.key_id, answer.key_id),
        (lambda: count.decrypt(secret), secret.key_id, count.key_id),
        (lambda: switch.apply(toy[0].encrypt(1, whorl.bit)), toy[0].key_id, switch.old_key_id),
        (lambda: bgv_switch.apply(vector), vector.key_id, bgv_switch.old_key_id),
        (
            lambda: sequential.run(
                toggle, toy[1], held={"go": 1, "a": 1}, public=["go", "a"], cycles=1, state=state
            ),
            toy[1].key_id,
            state.key_id,
        ),
        (
            lambda: stored("model/tree-client.model").decrypt(gate[0], predictions),
            gate[0].key_id,
            predictions.key_id,
        ),
    ]:
        with pytest.raises(whorl.Error) as refusal:
            attempt()
        assert refusal.value.kind == "KeyMismatch"
        assert first in str(refusal.value) and second in str(refusal.value)


def test_threads_share_a_slot_key_and_a_switch_key():
    (secret, server), orders = slot_keys(), stored("slots/orders.ct")
    switch, packed = stored("tfhe/switch.key"), stored("tfhe/packed.ct")
    new = whorl.SecretKey.load(SAMPLES / "tfhe/new-secret.key")

    def both(_):
        return query.run(SQL, server, orders).decrypt(secret).rows, new.decrypt(switch.apply(packed))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, range(12))) == [([(10,)], {"sum": 299})] * 12


def test_sizes_are_refused_before_they_are_allocated(gate):
    with pytest.raises(whorl.Error, match="limit"):
        whorl.keygen("slots", memory_limit=50 << 20)
    with pytest.raises(whorl.Error, match="limit"):
        gate[0].server_key(memory_limit=1 << 20)
    with pytest.raises(whorl.Error, match="limit"):
        query.run(SQL, slot_keys()[1], stored("slots/orders.ct"), memory_limit=1000)


@pytest.mark.skipif(os.name != "posix", reason="needs forks")
def test_forked_children_draw_their_own_randomness_and_finish(python):
    script = """
import hashlib, multiprocessing, whorl
from whorl import query, rekey
secret, server = whorl.keygen("slots-toy", insecure=True)
old, new = (whorl.SecretKey.from_seed(bytes([n]) * 32, "toy", insecure=True) for n in (1, 2))
public = new.public_key()

def report():
    rows = query.encrypt(secret, {"x": [1, 2, 3]})
    assert query.run("SELECT SUM(x) FROM t", server, rows, threads=3).decrypt(secret).rows == [(6,)]
    fresh = [rows, rekey.SwitchKey(old, public), old.server_key(), old.encrypt(1, whorl.bit)]
    print(*(hashlib.sha256(thing.to_bytes()).hexdigest() for thing in fresh), flush=True)

report()
for _ in range(2):
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    child.join()
report()
"""
    assert len(set(python("-c", script).split())) == 4 * 4
