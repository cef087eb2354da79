"""Keys and ciphertexts: files, pickles, threads, signals and forks."""

import json
import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Keys

import whorl
from whorl import u8, u64

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, forks and file modes")


@whorl.circuit
def product(a: u8, b: u8) -> u8:
    return a * b


def test_keys_and_ciphertexts_pickle(toy: Keys) -> None:
    secret, server = toy
    things = secret, server, secret.public_key(), secret.encrypt(6, u8), product.encrypt(secret, 3, 5)
    secret, server, public, six, both = pickle.loads(pickle.dumps(things))
    assert secret.decrypt(product.run(server, six, public.encrypt(7, u8))) == 42
    assert toy[0].decrypt(product.run(server, both)) == 15
    assert secret.decrypt(both) == {"a": 3, "b": 5}


def test_files_pass_to_and_from_the_command(toy: Keys, python: Callable[..., str]) -> None:
    secret, server = toy
    secret.save("secret.key")
    server.save("server.key")
    secret.public_key().save("public.key")
    product.save("product.circuit")

    python("-m", "whorl", "encrypt", "product.circuit", 6, 7, "--key", "public.key", "-o", "in.ct")
    inputs = whorl.Ciphertexts.load("in.ct")
    product.run(whorl.ServerKey.load("server.key"), inputs).save("out.ct")
    outputs = json.loads(python("-m", "whorl", "decrypt", "out.ct", "--key", "secret.key", "--json"))[
        "outputs"
    ]
    assert int(outputs[0]["value"], 0) == 42

    whorl.Ciphertexts({"b": inputs["a"], "a": secret.encrypt(9, u8)}).save("in.ct")
    python("-m", "whorl", "run", "product.circuit", "in.ct", "--key", "server.key", "-o", "out.ct")
    assert whorl.SecretKey.load("secret.key").decrypt(whorl.Ciphertext.load("out.ct")) == 54


@posix_only
def test_a_secret_key_is_private_and_is_not_replaced_by_accident(toy: Keys, tmp_path: Path) -> None:
    (secret, server), path = toy, tmp_path / "secret.key"
    secret.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    other, _ = whorl.keygen("toy", insecure=True)
    for thing in other, server, product:
        with pytest.raises(whorl.Error, match="secret key"):
            thing.save(path)
    assert whorl.SecretKey.load(path).key_id == secret.key_id
    other.save(path, replace=True)
    assert whorl.SecretKey.load(path).key_id == other.key_id


def test_mistakes_name_their_cure(toy: Keys, gate: Keys) -> None:
    (secret, server), (other_secret, other_server) = toy, whorl.keygen("toy", insecure=True)
    mine, foreign = secret.encrypt(1, u8), other_secret.encrypt(1, u8)

    @whorl.circuit(digits="signed")
    def shallow(a: u8) -> u8:
        return a * a

    both_keys = f"{secret.key_id}.*{other_secret.key_id}|{other_secret.key_id}.*{secret.key_id}"
    for call, cure in [
        (lambda: secret.decrypt(foreign), both_keys),
        (lambda: product.run(other_server, mine, mine), both_keys),
        (lambda: product.run(server, mine, foreign), both_keys),
        (lambda: server.attach(foreign), both_keys),
        (lambda: server.attach(mine) + foreign, both_keys),
        (lambda: shallow.run(gate[1], gate[0].encrypt(1, u8)), "lut5"),
        (lambda: product.run(server, mine), "takes 2 arguments"),
        (lambda: product.run(server, mine, 5), "encrypt it as u8"),
        (lambda: product.run(server, mine, secret.encrypt(1, u64)), "u64"),
        (lambda: product.run(secret, mine, mine), "ServerKey"),
        (lambda: mine + 1, "server.attach"),
        (lambda: bool(server.attach(mine) > 0), "select"),
        (lambda: secret.encrypt(256, u8), "0 to 255"),
        (lambda: secret.encrypt(1.0, u8), "float"),
        (lambda: secret.encrypt(1), "type"),
        (lambda: secret.encrypt(1, int), "whorl.u32"),
        (lambda: secret.decrypt(5), "Ciphertext"),
        (lambda: whorl.keygen("toy"), "insecure"),
        (lambda: whorl.keygen("nothing"), "nothing"),
        (lambda: whorl.keygen(memory_limit=1000), "limit"),
        (lambda: whorl.ServerKey.from_bytes(mine.to_bytes()), "ciphertext.*server key"),
        (lambda: whorl.Ciphertext.from_bytes(mine.to_bytes()[:-9]), "short|truncated|damaged"),
    ]:
        with pytest.raises(whorl.Error, match=cure) as raised:
            call()
        assert pickle.loads(pickle.dumps(raised.value)).kind == raised.value.kind


def test_threads_share_a_key(toy: Keys) -> None:
    secret, server = toy
    with ThreadPoolExecutor(4) as pool:
        squares = pool.map(lambda value: product.run(server, value, value), secret.encrypt(range(12), u8))
    assert secret.decrypt(list(squares)) == [value * value for value in range(12)]


@whorl.circuit
def slow(a: u64) -> u64:
    return a * a


def test_a_run_releases_the_gil(gate: Keys) -> None:
    secret, server = gate
    inputs, program = [product.encrypt(secret, 3, 4)._handle], product._fixed().program(None, 1)
    # With no callback, the run executes no Python code that could hand the GIL over.
    options = whorl._native.Options(1, None, False, None, False, False)
    thread = threading.Thread(target=server._handle.run, args=(program, inputs, options))
    thread.start()
    turns = 0
    while thread.is_alive():
        thread.join(0.0001)
        turns += 1
    assert turns > 5


def test_progress_is_reported_and_its_exception_stops_the_run(
    gate: Keys, capsys: pytest.CaptureFixture[str]
) -> None:
    secret, server = gate
    reports: list[whorl.Progress] = []

    def stop(progress: whorl.Progress) -> None:
        reports.append(progress)
        if progress.stage == "bootstraps" and progress.done > 0:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        slow.run(server, secret.encrypt(3, u64), progress=stop)
    assert 0 < reports[-1].done < reports[-1].total == slow.stats.bootstraps
    product.run(server, product.encrypt(secret, 3, 4), progress=True)
    assert "(100%)\n" in capsys.readouterr().err


@posix_only
def test_ctrl_c_stops_a_run(python: Callable[..., str]) -> None:
    script = """
import os, signal, threading, whorl
signal.signal(signal.SIGINT, signal.default_int_handler)
secret, server = whorl.keygen()

@whorl.circuit
def power(a: whorl.u64) -> whorl.u64:
    return a**5

def interrupt_once(progress, sent=[]):
    reports.append(progress)
    if progress.stage == "bootstraps" and not sent:
        sent.append(threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start())

reports = []
try:
    power.run(server, secret.encrypt(3, whorl.u64), progress=interrupt_once, threads=1)
except KeyboardInterrupt:
    print("stopped early:", reports[-1].done < reports[-1].total / 2)
print(secret.decrypt(server.attach(secret.encrypt(3, whorl.u8)) + 1))
"""
    assert python("-c", script).split() == ["stopped", "early:", "True", "4"]


@posix_only
def test_after_a_fork_keys_and_masks_differ_and_runs_finish(python: Callable[..., str]) -> None:
    script = """
import hashlib, multiprocessing, whorl
secret, server = whorl.keygen("toy", insecure=True)
public = secret.public_key()

@whorl.circuit
def triple(a: whorl.u8) -> whorl.u8:
    return a * 3

def report():
    fresh = [whorl.keygen("toy", insecure=True)[0], secret.encrypt(5, whorl.u8), public.encrypt(5, whorl.u8)]
    assert secret.decrypt(triple.run(server, fresh[1], threads=3)) == 15
    print(*(hashlib.sha256(thing.to_bytes()).hexdigest() for thing in fresh), flush=True)

report()
for _ in range(2):
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    child.join()
report()
"""
    assert len(set(python("-c", script).split())) == 4 * 3
