"""What programs for release 0.2 rely on. Never change these tests to suit later code: add new ones."""

from pathlib import Path

import numpy as np
import pytest
import test_release_0_1

import whorl
from whorl import bgv, ml, query, rekey, sequential, slots, table, u8

SURFACE = Path(__file__).with_name("release_0_2_surface.txt").read_text().splitlines()
SAMPLES = Path(__file__).parents[2] / "crates/whorl/samples/0.2"


@pytest.mark.parametrize("line", SURFACE)
def test_names_and_arguments_are_kept(line):
    test_release_0_1.test_names_and_arguments_are_kept(line)


@whorl.circuit
def mixed(x: whorl.array(u8, 3), at: whorl.uint(2), name: whorl.text(4)):
    return {
        "dot": x @ np.array([1, 2, 3]),
        "item": whorl.lookup([*x, u8(0)], at),
        "code": whorl.lookup({"ada": 7}, name, default=0),
        "has_d": whorl.matches("d", name),
    }


def test_arrays_lookups_and_text():
    expected = {"dot": 1220, "item": 200, "code": 7, "has_d": 1}
    assert mixed.simulate([70, 200, 250], 1, "ada") == expected


def test_stored_keys_a_rotation_and_a_state():
    with pytest.warns(whorl.Warning, match="not secure"):
        secret = whorl.SecretKey.load(SAMPLES / "tfhe/locked.key", passphrase="correct horse")
        new = whorl.SecretKey.load(SAMPLES / "tfhe/new-secret.key")
        server = whorl.ServerKey.load(SAMPLES / "tfhe/server.key")
        switch = rekey.SwitchKey.load(SAMPLES / "tfhe/switch.key")
    moved = switch.apply(table.Table.load(SAMPLES / "table/packed-rows.ct"))
    assert moved.decrypt(new) == {"sum": [300, 15]}

    design, state = (
        whorl.load(SAMPLES / "tfhe/toggle.circuit"),
        sequential.State.load(SAMPLES / "tfhe/state.ct"),
    )
    held = {"go": 1, "a": secret.encrypt(1, whorl.bit)}
    result = sequential.run(design, server, held=held, public=["go"], cycles=2, outputs="all", state=state)
    assert [secret.decrypt(row["q"]) for row in result.outputs] == [1, 0]


def test_a_query_and_stored_slot_tables():
    with pytest.warns(whorl.Warning, match="not secure"):
        secret = bgv.SecretKey.load(SAMPLES / "slots/secret.key")
        server = bgv.ServerKey.load(SAMPLES / "slots/server.key")
    orders = slots.Table.load(SAMPLES / "slots/orders.ct")
    response = query.run("SELECT COUNT(*), SUM(items) FROM t WHERE city = 'Oslo'", server, orders)
    assert response.decrypt(secret).rows == [(3, 10)]
    assert slots.Folded.load(SAMPLES / "slots/count.ct").decrypt(secret) == {"both": [2]}


def test_a_stored_models_client_part():
    client = ml.ClientPart.load(SAMPLES / "model/tree-client.model")
    secret = whorl.SecretKey.load(SAMPLES / "model/gate-secret.key")
    assert list(client.decrypt(secret, table.Table.load(SAMPLES / "model/tree-out.ct"))) == ["long", "wide"]
