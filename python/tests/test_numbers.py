"""A value means the same everywhere, and clear fractions keep their precision."""

import math
import operator
import pickle
import random
from decimal import Decimal
from fractions import Fraction

import pytest

import whorl
from whorl import fixed, i8, u8, u16


@whorl.circuit
def gt(a: u8, b: u8):
    return a > b


@whorl.circuit
def total(a: u8, b: u8):
    return whorl.sum([a, b])


@whorl.circuit
def sign(a: u8, b: u8):
    return whorl.signum(whorl.exact(a) - whorl.exact(b))


@whorl.circuit
def entry(a: u8, b: u8):
    return whorl.lookup([0, 1, 2, 250], b & 3) + (a > b)


@whorl.circuit
def widened(count: u16):
    return count * 200


def of(type, body):
    def function(x: type):
        return body(x)

    return whorl.circuit(function)


@pytest.mark.parametrize(
    ("inner", "after", "expected"),
    [
        (gt, lambda r: r + r, 2),
        (total, lambda r: r + r, 606),
        (sign, lambda r: r + r + r, 3),
        (entry, lambda r: r * 3, 753),
        (sign, lambda r: whorl.lookup([5, 6, 7], r + 1), 7),
        (total, widened, 60600),
    ],
)
def test_a_result_means_the_same_everywhere(inner, after, expected, toy, tmp_path):
    secret, server = toy

    @whorl.circuit
    def nested(a: u8, b: u8):
        return after(inner(a, b))

    assert after(inner(200, 103)) == nested(200, 103) == expected
    inner.save(tmp_path / "inner.circuit")
    x, y = server.attach(secret.encrypt([200, 103], u8))
    for circuit in inner, whorl.load(tmp_path / "inner.circuit"), pickle.loads(pickle.dumps(inner)):
        result = circuit(x, y)
        result.save(tmp_path / "result.ct")
        for copy in result, whorl.Ciphertext.load(tmp_path / "result.ct"), pickle.loads(pickle.dumps(result)):
            assert secret.decrypt(after(server.attach(copy))) == expected


def test_a_narrower_ciphertext_is_an_argument_as_in_a_nested_call(toy):
    secret, server = toy
    assert secret.decrypt(widened(server.attach(secret.encrypt(200, u8)))) == 40000
    with pytest.raises(whorl.Error, match="count.*u16.*i8"):
        widened(server.attach(secret.encrypt(1, i8)))


def test_a_pickle_that_holds_its_exactness_apart_stays_exact(toy):
    secret, server = toy
    value = secret.encrypt(200, u8)
    value.__setstate__({"_is_exact": True})
    assert secret.decrypt(server.attach(value) * 3) == 600


@pytest.mark.parametrize(
    ("type", "body", "x", "expected"),
    [
        (fixed(24, 8), lambda x: x * 1.19, 1000, 1190),
        (fixed(16, 4), lambda x: x * (1 / 6), 360, 60),
        (fixed(24, 8), lambda x: Decimal("1.0825") * x, -4000, -4330),
        (fixed(32, 4), lambda x: x * 1e-6, 50_000_000, 50),
        (fixed(16, 4), lambda x: x / 0.3, 300, 1000),
        (fixed(12, 4), lambda x: x / 1000, 125, 0.125),
        (fixed(16, 4), lambda x: x // 0.1, 7, 70),
        (fixed(16, 4), lambda x: x % 0.3, 3.25, 0.25),
        (fixed(16, 4), lambda x: 0.1 / x, 0.0625, 1.625),
        (fixed(16, 4), lambda x: whorl.exact(x) * Fraction(1, 6), 360, 60),
    ],
)
def test_a_clear_factor_or_divisor_keeps_its_precision(type, body, x, expected):
    assert of(type, body).simulate(x) == expected


@pytest.mark.parametrize("signed", [True, False])
def test_only_the_result_of_scaling_is_rounded(signed):
    type, generator = fixed(7, 3, signed=signed), random.Random(1)
    inputs = range(-64, 64) if signed else range(128)
    simple = [Fraction(generator.randrange(1, 100), generator.randrange(100, 1000)) for _ in range(6)]
    simple += [-factor for factor in simple[:3]] if signed else []
    arbitrary = [generator.random() for _ in range(6)]
    products = of(type, lambda x: [x * float(factor) for factor in simple + arbitrary])
    quotients = of(type, lambda x: [x / (1 / factor) for factor in simple])
    for units in inputs:
        found = [8 * Fraction(value) for value in products(units / 8)]
        floors = [math.floor(units * factor) for factor in simple]
        assert found[: len(simple)] == [8 * value for value in quotients(units / 8)] == floors
        for value, factor in zip(found[len(simple) :], arbitrary, strict=True):
            assert abs(value - units * Fraction(factor)) < 1


@pytest.mark.parametrize(
    ("type", "constant"),
    [
        (fixed(128, 64), Decimal("0.1")),
        (fixed(128, 100), Fraction(-1, 3)),
        (fixed(128, 64), Decimal("12345678901234567.89")),
        (fixed(53, 52), 0.1 + 0.7 + 2**-52),
        (fixed(53, 52), 1 - 2**-53 - 2**-51),
        (fixed(8, 2), Fraction(3, 8) - Fraction(1, 10**30)),
        (fixed(8, 2), -0.375),
    ],
)
def test_a_constant_is_rounded_as_an_input_is(type, constant):
    assert of(type, lambda x: (x == constant, x - constant)).simulate(constant) == (1, 0)
    units = abs(Fraction(constant)) * 2**type.fraction_bits
    nearest = Fraction(math.floor(units + Fraction(1, 2)), 2**type.fraction_bits)
    assert abs(of(type, lambda x: x).simulate(constant)) == nearest


def test_no_decimal_or_fraction_passes_through_a_float():
    large = 2**60 + 1
    assert of(fixed(128, 64), lambda x: x + Fraction(large)).simulate(0) == large
    assert of(fixed(128, 64), lambda x: x * Decimal(large)).simulate(1) == large
    table = of(whorl.bit, lambda x: whorl.lookup([0, Decimal(large) / 2], x, fixed(128, 64)))
    assert table.simulate(1) == Fraction(large, 2)
    assert whorl.maximum(Fraction(large), Decimal(2**60)) == large
    for hopeless in Decimal("1e999999999"), Decimal("NaN"), Decimal("Infinity"):
        with pytest.raises(whorl.Error):
            of(fixed(16, 4), lambda x: x).simulate(hopeless)


@pytest.mark.parametrize(
    ("type", "exponent", "modulus"), [(u8, 5, 13), (u8, 200, 251), (i8, 3, -7), (u8, 0, 1)]
)
def test_pow_takes_a_modulus(type, exponent, modulus):
    power = of(type, lambda a: pow(a, exponent, modulus))
    for a in 0, 1, 77, -100 if type.signed else 255:
        assert power(a) == pow(a, exponent, modulus)


@pytest.mark.parametrize(
    "body", [lambda a: pow(a, a, 13), lambda a: pow(a, 2, 0), lambda a: a @ a, math.trunc]
)
def test_what_has_no_meaning_is_refused(body):
    with pytest.raises(whorl.Error):
        of(u8, body)


STEPS = [
    *(getattr(operator, name) for name in "add sub mul and_ xor lt ge eq floordiv mod".split()),
    whorl.maximum,
    lambda a, b: whorl.sum([a, b, 3]),
    lambda a, b: whorl.select(a > b, a, b),
    lambda a, b: whorl.overflowing_sub(a, b)[1],
    lambda a, b: whorl.exact(a),
    lambda a, b: whorl.signum(a),
    lambda a, b: whorl.sint(4)(a),
    lambda a, b: whorl.lookup([9, -4, 0], whorl.uint(2)(a) // 2 + (b > 0)),
    lambda a, b: whorl.lookup([a, b], a < 1),
    lambda a, b: whorl.lookup({1: 20, 3: -7}, a, default=2),
    lambda a, b: a * 0.7,
    lambda a, b: a >> 1,
    lambda a, b: 5 - a,
]


def with_steps(type, steps):
    def function(a: type, b: type):
        return extended([a, b], steps)

    return whorl.circuit(function)


def extended(values, steps):
    values = list(values)
    for step, left, right in steps:
        values.append(step(values[left], values[right]))
    return values


@pytest.mark.filterwarnings("ignore::whorl.WrapWarning")
@pytest.mark.parametrize("seed", range(24))
def test_random_functions_agree_everywhere(seed, toy, tmp_path):
    secret, server = toy
    generator = random.Random(seed)
    type = generator.choice([whorl.uint(3), whorl.sint(4), fixed(5, 2)])
    steps = []
    while len(steps) < 8:
        count = len(steps) + 2
        step = generator.choice(STEPS), count - 1 - generator.randrange(2), generator.randrange(count)
        try:
            if with_steps(type, [*steps, step]).outputs[f"result[{count}]"].width <= 10:
                steps.append(step)
        except whorl.Error:
            continue
    whole, first_half = with_steps(type, steps), with_steps(type, steps[:4])

    @whorl.circuit
    def nested(a: type, b: type):
        return extended(first_half(a, b), steps[4:])

    inputs = [generator.randrange(-4 if type.signed else 0, 4) for _ in range(2)]
    expected = whole.simulate(*inputs)
    assert nested.simulate(*inputs) == whole.simulate_checked(*inputs).result == expected

    encrypted = server.attach(secret.encrypt(inputs, type))
    assert secret.decrypt(whole(*encrypted)) == secret.decrypt(extended(encrypted, steps)) == expected

    first_half.save(tmp_path / "half.circuit")
    half = whorl.load(tmp_path / "half.circuit")(*encrypted)
    reloaded = [whorl.Ciphertext.from_bytes(value.to_bytes()) for value in half]
    results = extended(server.attach(reloaded), steps[4:])
    assert secret.decrypt(results) == expected
    assert [value.type for value in results] == list(whole.outputs.values())
