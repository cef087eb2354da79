import operator
import os
import pickle
import stat

import numpy as np
import pandas as pd
import pytest

import whorl
from whorl import bgv


@pytest.fixture(scope="module")
def keys():
    return bgv.keygen("bgv-toy", insecure=True)


def test_operators_match_numpy(keys):
    secret, server = keys
    a, b = np.random.default_rng(1).integers(0, 65537, (2, 100))
    x, y = server.attach(secret.encrypt(a), secret.public_key().encrypt(b.tolist()))
    cases = [
        (x * y - 3 * x + 7, a * b - 3 * a + 7),
        (b - x**3, b - a**3),
        (5 - x * b + np.int64(2), 7 - a * b),
        (secret.encrypt(b) - x, b - a),
        (x.rotate(-3) + (y + 1).sum(), np.roll(a, -3) + (b + 1).sum()),
        (sum([x, y, -x]), b),
    ]
    for found, expected in cases:
        assert secret.decrypt(found) == (expected % 65537).tolist()
    grid = np.arange(server.slots).reshape(server.slot_shape)
    rotated = server.attach(secret.encrypt(grid.ravel())).rotate(5, dimension=0)
    assert secret.decrypt(rotated) == np.roll(grid, 5, axis=0).ravel().tolist()


def test_deep_work_recrypts_by_itself():
    secret, server = bgv.keygen("bgv-toy-bytes", insecure=True)
    values = np.arange(3, 19)
    x = server.attach(secret.encrypt(values))
    for _ in range(60):
        x, values = x * x + 3 * x + 1, (values * values + 3 * values + 1) % 256
    assert secret.decrypt(x) == values.tolist()
    y = server.attach(secret.encrypt([[0, 1], [2]]))
    assert secret.decrypt((y * y).recrypt()) == [[0, 0, 1, 0, 0, 0, 0, 0], [4, 0, 0, 0, 0, 0, 0, 0]]


def test_files_and_pickles(keys, tmp_path):
    secret, server = keys
    secret.save(tmp_path / "secret.key")
    assert stat.S_IMODE((tmp_path / "secret.key").stat().st_mode) == 0o600
    server, x = pickle.loads(pickle.dumps((server, secret.encrypt([4, 5]))))
    assert bgv.SecretKey.load(tmp_path / "secret.key").decrypt(server.attach(x) ** 2) == [16, 25]
    with pytest.raises(whorl.Error, match="BGV secret key"):
        whorl.SecretKey.load(tmp_path / "secret.key")


def test_forked_children_draw_their_own_randomness(keys, tmp_path):
    secret, server = keys
    for name in "ab":
        if (child := os.fork()) == 0:
            try:
                (server.attach(secret.encrypt([1, 2])) ** 2).save(tmp_path / name)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert (tmp_path / "a").read_bytes() != (tmp_path / "b").read_bytes()
    assert secret.decrypt(bgv.Ciphertext.load(tmp_path / "a")) == [1, 4]


def test_refusals(keys):
    secret, server = keys
    other, _ = bgv.keygen("bgv-toy", insecure=True)
    x = server.attach(secret.encrypt([1, 2]))
    for call, cause in [
        (lambda: bgv.keygen("bgv-toy"), "not secure"),
        (lambda: bgv.keygen("bgv-bits", memory_limit=1 << 20), "MiB"),
        (lambda: secret.encrypt([1, -65537]), "index 1 must be from -65536 to 65536"),
        (lambda: secret.encrypt([1.5]), "integer"),
        (lambda: secret.encrypt(7), "list"),
        (lambda: secret.encrypt(range(10**12)), "which is the limit"),
        (lambda: secret.encrypt([1]) + 1, "attach"),
        (lambda: server.attach(other.encrypt([1])), "key mismatch"),
        (lambda: x * other.encrypt([1, 2]), "key mismatch"),
        (lambda: other.decrypt(x), "key mismatch"),
        (lambda: x + [1, 2, 3], "equally long"),
        (lambda: x ** (1 << 20), "noise is exhausted"),
        (lambda: x // 2, "only"),
        (lambda: x == x, "compared"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            call()


def test_numpy_functions_give_their_own_result_or_an_error(keys):
    secret, server = keys
    a, b = np.array([1, 2, 3]), np.array([4, 5, 6])
    x, y = server.attach(secret.encrypt(a), secret.encrypt(b))
    for call in [
        np.dot,
        np.inner,
        operator.matmul,
        np.subtract,
        lambda u, _: np.dot(b, u),
        lambda u, _: b @ u,
        lambda u, _: np.dot(u, 2),
        lambda u, _: np.sum(u, axis=0),
        lambda u, _: np.roll(u, shift=1),
        lambda u, _: np.square(np.negative(u)),
        lambda u, _: np.subtract(b, np.power(u, 3)),
        lambda u, v: np.sum([u, v, u], axis=0),
        lambda u, v: np.dot([2, -3], np.array([u, v])),
    ]:
        assert secret.decrypt(call(x, y), signed=True) == np.broadcast_to(call(a, b), 3).tolist()
    assert secret.decrypt(pow(x, 5, 65537)) == [1, 32, 243]
    for call in [
        lambda: np.cumsum(x),
        lambda: np.mean(x),
        lambda: np.prod(x),
        lambda: np.flip(x),
        lambda: np.sqrt(x),
        lambda: np.add.reduce(x),
        lambda: np.concatenate([x, y]),
        lambda: np.sum(x, axis=1),
        lambda: np.add(a, x, out=a),
        lambda: x[0],
        lambda: list(x),
        lambda: pow(x, 5, 13),
        lambda: 2**x,
        lambda: 1 / x,
        lambda: abs(x),
        lambda: int(x),
    ]:
        with pytest.raises(whorl.Error):
            call()


def test_arithmetic_called_from_numpy_raises_no_floating_point_flag(keys):
    secret, server = keys
    vectors = np.array(server.attach(secret.encrypt([1, 2]), secret.encrypt([3, 4])))
    plus_zeros = np.frompyfunc(lambda vector: (vector + [0, 0]) * [0, 1], 1, 1)
    with np.errstate(all="raise"):
        results = [*(vectors * vectors - vectors), *(vectors * 0), *plus_zeros(vectors)]
    assert list(map(secret.decrypt, results)) == [[0, 2], [6, 12], [0, 0], [0, 0], [0, 2], [0, 4]]


def test_negative_and_boolean_inputs(keys):
    secret, server = keys
    x = server.attach(secret.encrypt([3, -5]))
    assert secret.decrypt(x) == [3, 65532]
    for found, expected in [
        (x * [-4, -4], [-12, 20]),
        (x + np.array([-4, 1], np.int8), [-1, -4]),
        (x * np.array([True, False]), [3, 0]),
        (x * np.True_ + secret.encrypt(pd.Series([False, True])), [3, -4]),
    ]:
        assert secret.decrypt(found, signed=True) == expected


def test_containers_give_their_values_and_never_their_labels(keys):
    secret, _ = keys
    frame = pd.DataFrame([[5, 6], [7, 8]])
    for values, expected in [(frame.iloc[[1]], [7, 8]), (frame[[1]], [6, 8]), (frame[0], [5, 7])]:
        assert secret.decrypt(secret.encrypt(values)) == expected
    for values, cause in [
        (frame, "one column at a time"),
        ({5, 6}, "set"),
        ({0: 5}, "list"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing"),
        (pd.Series([1, None], dtype="Int64"), "missing"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            secret.encrypt(values)


def test_a_key_from_a_seed_takes_over_from_an_old_one(keys):
    old, _ = keys
    new = bgv.SecretKey.from_seed(bytes(range(32)), "bgv-toy", insecure=True)
    switch = bgv.SwitchKey(old, new.public_key(), insecure=True)
    assert (switch.old_key_id, switch.key_id) == (old.key_id, new.key_id)
    moved = new.server_key().attach(switch.apply(old.encrypt([3, 4])))
    again = bgv.SecretKey.from_seed(bytes(range(32)), "bgv-toy", insecure=True)
    assert again.decrypt(moved * moved) == [9, 16]
    for call in (lambda: old.decrypt(moved), lambda: switch.apply(moved)):
        with pytest.raises(whorl.Error, match="key mismatch"):
            call()


def test_long_vectors_and_clear_matrices_follow_numpy():
    import numpy as np

    secret, server = bgv.keygen("bgv-toy", insecure=True)
    rng = np.random.default_rng(0)
    values, matrix = rng.integers(-9, 9, 200), rng.integers(-9, 9, (7, 200))
    x = server.attach(secret.encrypt(values))
    for work in [
        lambda x: matrix @ x,
        lambda x: x @ matrix.T,
        lambda x: np.inner(x, matrix),
        lambda x: np.dot(matrix.T, matrix @ x * 0 + 1),
        lambda x: np.roll(x * x, 131),
    ]:
        assert secret.decrypt(work(x), signed=True) == list(work(values))
    with pytest.raises(whorl.Error, match="7 rows"):
        x @ matrix
