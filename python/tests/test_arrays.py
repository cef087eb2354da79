"""Arrays, against NumPy on the same numbers."""

import math
import pickle
import random
import re

import numpy as np
import pytest

import whorl
from whorl import array, bit, fixed, i8, i16, sint, u8, u16, uint


def built(function, *types, result=None):
    names = function.__code__.co_varnames[: len(types)]
    function.__annotations__ = dict(zip(names, types, strict=True))
    if result is not None:
        function.__annotations__["return"] = result
    return whorl.circuit(function)


def sample(type, rng):
    """Numbers of an array type, with its ends more often than by chance."""
    item = type.item
    least = -(1 << item.width - 1) if item.signed else 0
    greatest = least + (1 << item.width) - 1
    choices = [
        rng.choice([least, greatest, 0, *(rng.randint(least, greatest) for _ in "1234")])
        for _ in range(math.prod(type.shape))
    ]
    units = np.array(choices).reshape(type.shape)
    return units / 2**item.fraction_bits if item.fraction_bits else units


def assert_same(found, expected, tolerance=0.0, what=""):
    assert np.shape(found) == np.shape(expected), what
    assert np.all(np.abs(np.asarray(found, float) - np.asarray(expected, float)) <= tolerance), (
        what,
        found,
        expected,
    )
    if np.ndim(expected):
        assert (found.dtype == bool) == (expected.dtype == bool), what


def assert_agree(expressions, types, tolerance=0.0, rounds=6):
    """Each expression in x, y and z gives what it gives on NumPy's arrays."""
    names = ", ".join("xyz"[: len(types)])
    function = eval(f"lambda {names}: [{', '.join(expressions)}]", {"np": np})
    circuit, rng = built(function, *types), random.Random(1)
    for _ in range(rounds):
        arguments = [sample(type, rng) for type in types]
        with np.errstate(all="ignore"):
            wanted = function(*arguments)
        for text, found, expected in zip(expressions, circuit.simulate(*arguments), wanted, strict=True):
            assert_same(found, expected, tolerance, f"{text} on {arguments}")


# Steps of a random program. a and b are earlier results; k is an axis of a, and c a small constant.
ANY_NUMBERS = """
    a + b; a - b; a * b; a * c; c - a; -a; abs(a); np.sign(a); a // c; a % c; a + w; w * a; a ** 2
    np.maximum(a, b); np.minimum(a, c); np.clip(a, -3, 2); np.where(a > b, a, c); np.where(a != c, 1, b)
    (a <= b) * 2; (~(a == b) & (a < c) | (b >= 1)) - 0; np.logical_xor(a, b) + 1; np.floor(a); np.round(a)
    a @ b; a @ b.T; w @ a.T; np.dot(a, b); np.outer(a, w)[:2]; a.sum(); a.sum(axis=k); a.sum(k, keepdims=True)
    a.min(k); np.max(a); a.argmax(k); np.argmin(a); np.sort(a, k); np.argsort(a, k, stable=True)
    np.cumsum(a, k); np.diff(a, axis=k); np.count_nonzero(a, k); np.median(a, k); a.any(k) * 1; np.all(a) * 3
    a.T; a[::-1]; a[..., 1:]; a[0]; a[None]; a[[0, -1]]; a.reshape(-1)[:4]; a.reshape(2, -1); np.roll(a, 1, k)
    np.take(a, [0, -1], k); np.take(a, np.floor(b).astype(int), k, mode="clip"); a.ravel()[np.argmax(a)]
    np.take_along_axis(a, np.argsort(-a, k), k); np.concatenate([a, b], k); np.stack([a, b], k); np.pad(a, 1)
    np.trunc(a); np.ceil(a); np.convolve(a, w[:2], "same"); np.trace(a); np.tril(a); np.ptp(a, k)
"""
INTEGERS = "a & b; a | c; a ^ b; a << 2; a >> 1; a // b; a % b; a.astype(np.uint8).astype(int)"


def random_program(seed):
    """Its types and its text, whose every step is tried on NumPy's arrays first."""
    rng = random.Random(seed)
    has_fractions = seed % 3 == 0
    items = [fixed(4, 2), fixed(4, 1, signed=False), sint(3)] if has_fractions else [uint(3), sint(4), bit]
    types = [array(rng.choice(items), rng.choice([(3,), (2, 3), (3, 1), (2, 2), (1, 2, 3)])) for _ in "xy"]
    steps = re.split(r"[;\n]", (ANY_NUMBERS + ("" if has_fractions else INTEGERS)).strip())
    values = {name: sample(type, rng) for name, type in zip("xy", types, strict=True)}
    lines = []
    while len(lines) < 5:
        a, b = list(values)[-1] if rng.random() < 0.7 else rng.choice(list(values)), rng.choice(list(values))
        weights = [rng.randint(-3, 3) / 2 if has_fractions else rng.randint(-3, 3) for _ in range(3)]
        names = {"a": a, "b": b, "c": rng.choice([-2, 1, 3]), "w": f"np.array({weights})"}
        names["k"] = rng.randrange(-1, max(np.ndim(values[a]), 1))
        text = re.sub(
            r"\b[abcwk]\b", lambda found, names=names: str(names[found[0]]), rng.choice(steps).strip()
        )
        try:
            with np.errstate(all="ignore"):
                value = eval(text, {"np": np}, values) if np.ndim(values[a]) else None
        except (ValueError, IndexError):
            continue
        if value is not None and 0 < np.size(value) <= 12:
            values[f"v{len(lines)}"] = value
            lines.append(f"(v{len(lines)} := {text})")
    return types, lines


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_agree_with_numpy(seed):
    types, lines = random_program(seed)
    assert_agree(lines, types)


def test_sums_and_products_do_not_wrap_unless_cast():
    def totals(x, y):
        return x + y, x * y, x @ y, sum(x), x[0] + x[1], u8(x + y), (x * y).astype(i8), ~x, ~(x & y)

    x, y = np.array([255, 200]), np.array([255, 100])
    found = built(totals, array(u8, 2), array(u8, 2)).simulate(x, y)
    wanted = [510, 300], [65025, 20000], 85025, 455, 455, [254, 44], [1, 32], [0, 55], [0, 191]
    assert [np.asarray(each).tolist() for each in found] == list(wanted)


def test_rounded_results_are_within_their_last_bit():
    weights = np.random.default_rng(0).normal(size=(2, 3)).tolist()
    expressions = f"""x.mean(); y.mean(axis=0); x / 3; x * 1.19; x * 0.0001234; y + 0.3
        np.array({weights}) @ x
        x / (y + 0.0625)[0]; 1 / (x + 1); y.var(); y.std(1, ddof=1); np.linalg.norm(x); (y - y.mean()) * 0.5
        x > 2.5; x <= 0.001; x == 0.5; y % 0.75; y // 0.75; np.clip(y, 0.1, np.inf)
        (x + 1.0) ** -1; x ** 0.5"""
    types = array(uint(5), 3), array(fixed(5, 3), (2, 3))
    assert_agree([each.strip() for each in re.split("[;\n]", expressions)], types, tolerance=2**-8)


@pytest.mark.parametrize(
    ("expression", "type"),
    [
        ("np.tanh(x)", fixed(8, 4)),
        ("np.exp(x)", fixed(8, 4)),
        ("np.log1p(x) + np.sqrt(x)", u8),
        ("np.sin(x) - np.cos(x)", fixed(7, 4)),
        # These have too many values for one table.
        ("np.tanh(x)", fixed(32, 16)),
        ("np.exp(np.clip(x, -30, 1))", fixed(24, 16)),
        ("np.log(x + 1)", fixed(28, 12, signed=False)),
        ("np.log2(x + 1)", uint(20)),
        ("np.sqrt(x)", fixed(24, 12, signed=False)),
    ],
)
def test_functions_of_fixed_point_values(expression, type):
    function = eval(f"lambda x: {expression}")
    circuit, rng = built(function, array(type, 1)), random.Random(2)
    for _ in range(60):
        # Small values are as likely as large ones.
        x = sample(array(whorl.Type(rng.randint(2, type.width), type.signed, type.fraction_bits), 1), rng)
        expected = function(x)
        assert_same(
            circuit.simulate(x), expected, 2.0 ** -max(type.fraction_bits, 8) * max(1, abs(expected[0]))
        )


def test_inputs_that_a_function_has_no_value_for_get_a_warning():
    with pytest.warns(whorl.Warning, match="np.log may be given -8 to 7.9375") as caught:
        circuit = built(lambda x: np.log(x), array(fixed(8, 4), 2))
    assert len(caught) == 1 and caught[0].filename == __file__
    assert_same(circuit.simulate([-1, 2]), np.log([1 / 16, 2]), 2**-9)
    with pytest.warns(whorl.Warning, match="log has no value for 1 of"):
        assert built(lambda x: whorl.apply(math.log, x), uint(3)).simulate(0) == 0


def test_apply_takes_any_function():
    def several(x, y, z):
        ones = whorl.apply(lambda value: bin(value).count("1"), x)
        return ones, whorl.apply(math.tanh, y), whorl.apply(math.atan, z), whorl.apply(abs, [z, -3], u8)

    circuit = built(several, array(u8, (1, 2)), fixed(8, 4), i8)
    ones, tanh, atan, both = circuit.simulate([[255, 5]], -0.5, -128)
    assert (ones.tolist(), tanh, both) == ([[8, 2]], -0.4375, [128, 3])
    assert abs(atan - math.atan(-128)) <= 2**-9


def test_writing_and_views():
    def written(x, y):
        x = x.copy()
        row = x[0]
        row += y[:3] * 2
        x[1, ::2] = -1
        x[x > 6] = 6
        x[y[0] & 1] = y[1:]
        total = np.zeros_like(y)
        for row in x:
            total[1:] += row
        total.sort()
        return x, total, x[y[1] & 1, y[2] % 3], x[:, y[:2] % 3], x[-(y & 1)]

    types, rng = (array(sint(4), (2, 3)), array(uint(3), 4)), random.Random(3)
    circuit = built(written, *types)
    for _ in range(10):
        arguments = [sample(type, rng) for type in types]
        for found, expected in zip(circuit.simulate(*arguments), written(*arguments), strict=True):
            assert_same(found, expected)


def test_arrays_mix_with_single_values_and_whorl_s_functions():
    @whorl.circuit
    def halved(x: array(u16, 2)) -> array(fixed(20, 1), 2):
        return x * 0.5

    def mixed(x, gain, xs):
        return [
            gain * x,
            np.array([2, 3]) * gain,
            whorl.select(gain > 9, x, 0),
            whorl.lookup([5, 6, 7, 8], x & 3),
            whorl.maximum(x, gain),
            halved(x + array(u8, 2)(xs)),
            np.stack([whorl.sum(x), whorl.maximum(x), xs[x.argmin()], x.mean() / 5]),
            ~((x > 150) & (gain > 9)),
        ]

    found = built(mixed, array(u8, 2), u8, u8[2]).simulate([200, 101], 150, [255, 4])
    wanted = (
        [30000, 15150],
        [300, 450],
        [200, 101],
        [5, 6],
        [200, 150],
        [227.5, 52.5],
        [301, 200, 4, 30.1],
        [0, 1],
    )
    for each, expected in zip(found, wanted, strict=True):
        assert np.allclose(each, expected, rtol=0, atol=2**-9)


@whorl.circuit
def scores(x: array(uint(3), 3), m: array(sint(3), (2, 3))):
    totals = m @ x
    return {"totals": totals, "is_positive": totals > 0, "best": totals.argmax()}


X, M = np.array([7, 0, 5]), np.array([[-4, 1, 2], [3, 3, 3]])


def assert_scores(found):
    assert (found["totals"].tolist(), found["best"]) == ([-18, 36], 1)
    assert found["is_positive"].dtype == bool and found["is_positive"].tolist() == [False, True]


def test_encryption_gives_what_simulate_gives(toy, tmp_path):
    secret, server = toy
    assert_scores(scores.simulate(X, M))
    assert_scores(secret.decrypt(scores.run(server, scores.encrypt(secret, X, m=M.tolist()))))
    x, m = secret.encrypt(X, array(uint(3), 3)), secret.public_key().encrypt(M, array(sint(3), (2, 3)))
    m.save(tmp_path / "m.ct")
    result = pickle.loads(pickle.dumps(scores)).run(
        server, pickle.loads(pickle.dumps(x)), whorl.Array.load(tmp_path / "m.ct")
    )
    assert_scores(secret.decrypt(result))
    assert secret.decrypt(m.T[::-1]).tolist() == M.T[::-1].tolist() and secret.decrypt(m[1, 0]) == 3

    scores.save(tmp_path / "scores.circuit")
    loaded = whorl.load(tmp_path / "scores.circuit")
    assert loaded.simulate(X, m=M) == secret.decrypt(loaded.run(server, x, m)) == (-18, 36, 0, 1, 1)

    # With a key attached, each call runs at once.
    x, totals = server.attach(x), result["totals"]
    x[0] = 1
    assert secret.decrypt(np.where(x > 0, x, -1) + totals[0] / 4).tolist() == [-3.5, -5.5, 0.5]
    assert secret.decrypt(x[x.argmax()]) == 5 and secret.decrypt(whorl.apply(math.factorial, x[2])) == 120
    assert secret.decrypt(np.concatenate([u8(totals), [9]])).tolist() == [238, 36, 9]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("np.fft.fft(x)", "np.fft.fft: it is not available"),
        ("np.arctan2(x, x)", "np.arctan2: it is not available"),
        ("np.add.outer(x, x)", "np.add.outer"),
        ("np.unique(x)", "np.unique"),
        ("x.tolist()", "no tolist"),
        ("np.sum(x, where=x > 0)", "np.sum: where="),
        ("np.asarray(x)", "np.asarray"),
        ("np.arange(256)[x]", "whorl.lookup"),
        ("np.take(np.arange(256), x)", "whorl.lookup"),
        ("x[x > 0]", "np.where"),
        ("np.where(x)", "both sides"),
        ("x[x]", "range -128 to 127, and the axis has 3"),
        ("x[3]", "out of bounds"),
        ("x + np.ones(2)", "np.add: .*broadcast"),
        ("x @ np.ones(2)", r"np.matmul: the shapes \(3,\) and \(2,\)"),
        ("x.sum(axis=1)", "np.sum: .*axis 1"),
        ("x.reshape(2, 2)", "np.reshape"),
        ("x[:0].max()", "np.max: the array is empty"),
        ("x / 0", "divisor is 0"),
        ("x + np.nan", "nan does not fit"),
        ("x + np.ma.masked_equal([1, 2, 3], 2)", "missing"),
        ("x + 'a'", "numbers are needed"),
        ("(x / 2) & 1", "takes integers"),
        ("x ** 0.3", "whorl.apply"),
        ("np.zeros(3).__iadd__(x)", "np.zeros_like"),
        ("1 if x.any() else 0", "`if`"),
        ("np.broadcast_to(x, (1 << 20, 3))", "limit"),
        ("whorl.apply(math.sin, x * x * x)", "clip the value"),
        ("whorl.apply(str, x)", "str must give a clear number"),
    ],
)
def test_anything_else_is_refused_by_name(call, cause):
    with pytest.raises(whorl.Error, match=cause):
        built(eval(f"lambda x: {call}"), array(i8, 3))


def test_wrong_shapes_and_types_are_refused():
    for call, cause in [
        (lambda: scores.simulate(X, M.T), r"m must have the shape \(2, 3\), not \(3, 2\)"),
        (lambda: scores.simulate([1, 2], M), "x must have 3 values, not 2"),
        (lambda: scores.simulate([1, 2, 8], M), r"x\[2\]"),
        (lambda: built(lambda x: x + x, array(i16, 2), result=array(i16, 2)), "may not fit i16"),
        (lambda: built(lambda x: x, array(u8, 2), result=u8), r"not an array of shape \(2,\)"),
        (lambda: array(int, 3), "whorl.u8"),
        (lambda: array(u8, (2, 0)), "length"),
        (lambda: array(u8, (16384, 16384)), "limit"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            call()


def test_only_arrays_need_numpy(python):
    script = """
import math, sys
sys.modules["numpy"] = None
import whorl
def root(x: whorl.u8): return whorl.apply(math.isqrt, x)
print(whorl.circuit(root).simulate(200))
try: whorl.array(whorl.u8, 2)
except whorl.Error as error: print(error)
"""
    assert python("-c", script) == "14\nwhorl.array needs NumPy: pip install numpy\n"
