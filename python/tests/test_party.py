"""Several parties, through the Python calls."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import whorl
from whorl import i8, party

NAMES = ["north", "south", "west"]


@whorl.circuit
def statistics(a: i8, b: i8) -> tuple[i8, i8]:
    return a + b, whorl.minimum(a, b)


def found(dynamic: bool = False) -> tuple[list[party.Party], list[party.Message], list[party.Message]]:
    """The parties, their public shares and their key shares."""
    parties = [party.Party(name, NAMES, "toy-multikey", dynamic=dynamic, insecure=True) for name in NAMES]
    hellos = [member.hello() for member in parties]
    commitments = [member.commit(hellos) for member in parties]
    parties = pickle.loads(pickle.dumps(parties))
    shares = [member.reveal(commitments) for member in parties]
    return parties, shares, pickle.loads(pickle.dumps([member.contribute(shares) for member in parties]))


def test_three_parties_compute_for_a_recipient(tmp_path: Path) -> None:
    parties, _, key_shares = found()
    assert 0 < len(key_shares[0].to_bytes()) - party.sizes(NAMES, "toy-multikey").key_share < 2000
    inputs = [
        member.public_key().encrypt(value, i8) for member, value in zip(parties, (-50, 7), strict=False)
    ]
    result = statistics.run(party.aggregate(key_shares), *inputs)
    result[0].save(tmp_path / "sum.ct")
    assert party.fingerprint(whorl.Ciphertexts.load(tmp_path / "sum.ct")) == party.fingerprint(result[0])

    analyst, _ = whorl.keygen("toy", insecure=True)
    openings = [member.open(result) for member in parties]
    shares = [member.share(result, openings, to=analyst.public_key(), insecure=True) for member in parties]
    assert party.combine(result, shares, analyst) == (-43, -50)
    with pytest.raises(whorl.Error, match="no decryption share was given for west"):
        party.combine(result, shares[:2], analyst)


def test_a_latecomer_works_with_one_founder(tmp_path: Path) -> None:
    parties, public_shares, _ = found(dynamic=True)
    east, share = party.Party.join_late("east", public_shares[0], insecure=True)
    west, members = parties[2], ["east", "west"]
    server = party.aggregate([member.contribute([share, public_shares[2]]) for member in (east, west)])
    west.save(tmp_path / "west.key")
    pair = [east, party.Party.load(tmp_path / "west.key")]
    total, _ = statistics.run(server, *(member.public_key(members).encrypt(21, i8) for member in pair))
    openings = [member.open(total, members) for member in pair]
    assert party.combine(total, [member.share(total, openings) for member in pair]) == 42


def test_a_group_plays_all_the_parties() -> None:
    group = party.Group(4, "toy-multikey", insecure=True)
    result = statistics.run(group.server_key, *group.public_key.encrypt([3, -4], i8))
    assert group.decrypt({"both": result}) == {"both": (-1, -4)}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: party.Party("north", NAMES, "toy-multikey"), "not secure"),
        (lambda: party.Party("north", "north"), "must be a list"),
        (lambda: party.Party("\ud800", NAMES), "cannot name a party"),
        (lambda: party.Party("north", NAMES, "multikey2"), "no room for west"),
        (lambda: party.Party("north", NAMES).commit([b"hello"]), "must be a Message"),
        (lambda: party.Group(2, memory_limit=1 << 20), "memory"),
        (lambda: party.fingerprint([7]), "must be a Ciphertext"),
        (lambda: party.aggregate(), "aggregate"),
    ],
)
def test_a_wrong_call_is_a_whorl_error(call: Callable[[], Any], cause: str) -> None:
    with pytest.raises(whorl.Error, match=cause):
        call()


@pytest.mark.skipif(os.name != "posix", reason="needs a fork")
def test_a_forked_party_floods_its_share_afresh(tmp_path: Path) -> None:
    parties, _, key_shares = found()
    result = statistics.run(party.aggregate(key_shares), *parties[0].public_key().encrypt([1, 2], i8))[0]
    openings = [member.open(result) for member in parties]
    child = os.fork()
    if child == 0:
        try:
            parties[0].share(result, openings).save(tmp_path / "child.share")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    ours, *others = (member.share(result, openings) for member in parties)
    forked = party.Message.load(tmp_path / "child.share")
    assert forked.to_bytes() != ours.to_bytes()
    assert party.combine(result, [forked, *others]) == 3
