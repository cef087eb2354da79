"""Verilog designs, sequential runs and public inputs."""

import os
import pickle
import shutil
from pathlib import Path

import pytest

import whorl
from whorl import sequential, u8

NETLISTS = Path(__file__).parents[2] / "crates/whorl-cli/tests/netlists"
needs_yosys = pytest.mark.skipif(
    not shutil.which("yosys") and "CI" not in os.environ, reason="Yosys is missing"
)

A = [1, 0, 1, 1, 0, 0, 1, 1]
B = [1, 1, 0, 1, 1, 1, 0, 1]


def seq_model(a, b):
    q, p, rows = 0, 0, []
    for x, y in zip(a, b, strict=True):
        rows.append(q)
        q, p = q ^ x ^ (p & y), q
    return rows


@pytest.fixture(scope="module")
def toy_keys():
    return whorl.keygen("toy", insecure=True)


@needs_yosys
def test_a_design_has_sources_parameters_and_defines(tmp_path):
    assert whorl.load(NETLISTS / "top.v", sources=[NETLISTS / "half.v"]).simulate(1, 0) == 1
    assert whorl.load(NETLISTS / "recursive.v", parameters={"N": 9}).simulate(0b110000001) == 1
    design = tmp_path / "sum.v"
    design.write_text('`include "half.v"\nmodule sum(input a, output s); half h(a, `B, s); endmodule')
    assert whorl.load(design, includes=NETLISTS, defines={"B": "1'b1"}).simulate(1) == 0
    with pytest.raises(whorl.Error, match="no parameter `M`"):
        whorl.load(NETLISTS / "recursive.v", parameters={"M": 9})
    with pytest.raises(whorl.Error, match="may not be started"):
        whorl.load(NETLISTS / "half.v", yosys=False)


@needs_yosys
def test_the_warnings_of_yosys_and_the_readers_are_warnings():
    with pytest.warns(whorl.Warning, match="`total' is implicitly declared"):
        assert whorl.load(NETLISTS / "implicit.v").simulate(5, 6) == 1
    with pytest.warns(whorl.Warning, match="cut short"):
        whorl.load(NETLISTS / "cut.blif")


def test_a_stimulus_is_any_container():
    seq = whorl.load(NETLISTS / "seq.bench")
    expected = [{"q": q} for q in seq_model(A, B)]
    assert sequential.simulate(seq, {"B": B, "a": A}) == expected
    assert sequential.simulate(seq, zip(A, B, strict=True), public="b") == expected
    assert sequential.simulate(seq, {"a": A, "b": B}, outputs=[8, 2]) == [expected[1], expected[7]]
    assert sequential.simulate(seq, held={"a": 1, "b": 0}, cycles=4) == [{"q": 1}]
    for arguments, cause in [
        ({"stimulus": {"a": A}}, "b"),
        ({"stimulus": {"a": A}, "held": {"b": 2}}, "b: "),
        ({"stimulus": {"a": A, "b": B}, "public": ["c"]}, "'c'"),
        ({"stimulus": {"a": A, "b": B}, "outputs": [9]}, "no cycle 9"),
        ({"held": {"a": 1}}, "no value was given for b"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            sequential.simulate(seq, **arguments)


def test_state_is_carried_from_run_to_run(toy_keys):
    secret, server = toy_keys
    seq = whorl.load(NETLISTS / "seq.bench")
    state, outputs = None, []
    for part in (slice(0, 3), slice(3, 8)):
        rows = {"a": A[part], "b": B[part]}
        encrypted = sequential.encrypt(secret, seq, rows, public=["b"])
        result = sequential.run(
            seq, server, encrypted, stimulus={"b": B[part]}, public=["b"], state=state, keep_state=True
        )
        outputs += [secret.decrypt(row["q"]) for row in result.outputs]
        state = pickle.loads(pickle.dumps(result.state))
    assert outputs == seq_model(A, B)
    assert state.cycles == 8

    held = {"a": secret.encrypt(1, whorl.bit), "b": 1}
    result = sequential.run(seq, server, held=held, public=["b"], cycles=3, state=state)
    assert [secret.decrypt(row["q"]) for row in result.outputs] == seq_model(A + [1] * 3, B + [1] * 3)[-1:]
    with pytest.raises(whorl.Error, match="b is given in the clear"):
        sequential.run(seq, server, held=held)


def test_public_inputs_fold_away(toy_keys):
    secret, server = toy_keys

    @whorl.circuit
    def either(mode: whorl.bit, x: u8, y: u8):
        return {"value": whorl.select(mode, x ^ y, x & y)}

    masked = whorl.with_public(either, mode=0, y=0x0F)
    assert list(masked.inputs) == ["x"]
    assert masked.stats.bootstraps == 0
    assert masked.simulate(0x5A) == {"value": 0x0A}
    assert secret.decrypt(masked.run(server, x=secret.encrypt(0x5A, u8))["value"]) == 0x0A
