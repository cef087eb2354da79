//! The saved form of circuits.

use whorl_compile::circuit::{Circuit, Error};
use whorl_program::budget::Budget;
use whorl_program::program::{Bit, Builder};
use whorl_program::sum::{Wire, torus};

use crate::support::*;

const COUNTER: &str = ".inputs step clk\n.outputs n[0] n[1]\n.latch d0 n[0] re clk 1\n.latch d1 n[1] re clk 0\n\
    .names step n[0] d0\n01 1\n10 1\n.names step n[0] n[1] d1\n110 1\n0-1 1\n-01 1\n";

fn precompiled_counter() -> Circuit {
    let mut circuit = parse(COUNTER);
    circuit.precompile(&gate(), 2, 3).unwrap();
    circuit
}

fn lowered_adder() -> Circuit {
    let circuit = parse(
        "INPUT(a)\nINPUT(b)\nOUTPUT(s[0])\nOUTPUT(s[1])\ns[0] = XOR(a, b)\ns[1] = AND(a, b)\n",
    );
    let program = circuit.compile_unmapped(&gate(), 1).unwrap();
    Circuit::from_program(
        circuit.inputs().to_vec(),
        circuit.outputs().to_vec(),
        program,
    )
}

/// Every kind of node: a table of two bits, one of whose outputs selects an input.
fn lowered_with_controls() -> Circuit {
    let mut builder = Builder::new(Budget::EXAMPLE, 2);
    let index = [0, 1].map(|input| Bit::new(Wire(input).into(), 2));
    let entry = |x: usize, bit: usize| torus([1, 3, 0, 2][x] >> bit & 1, 2);
    let mut outputs = builder.table(&index, 2, entry).unwrap();
    let control = builder.promote(&Bit::new(outputs[1].clone(), 2)).unwrap();
    let packed = builder.pack(&[Wire(0).into()], 1024).unwrap();
    let zero = builder.row(&[]);
    let row = builder.select(control, zero, packed);
    outputs[1] = builder.extract(&[(row, 0)]).unwrap().remove(0);
    let ports = lowered_adder();
    Circuit::from_program(
        ports.inputs().to_vec(),
        ports.outputs().to_vec(),
        builder.finish(outputs).unwrap(),
    )
}

#[test]
fn a_program_with_controls_is_saved_whole() {
    let saved = lowered_with_controls();
    let loaded = Circuit::from_bytes(&saved.to_bytes()).unwrap();
    let program = loaded.compile(&Budget::EXAMPLE, 1, 1).unwrap();
    assert_eq!(program, saved.compile(&Budget::EXAMPLE, 1, 1).unwrap());
    for (x, expected) in [(0, 1), (1, 3), (2, 0), (3, 2)] {
        assert_eq!(run_program(&loaded, &program, &[x & 1, x >> 1]), [expected]);
    }
    assert!(loaded.compile(&gate(), 1, 1).is_err());
}

#[test]
fn a_saved_circuit_runs_under_other_parameters_and_cycles() {
    let saved = precompiled_counter();
    let loaded = Circuit::from_bytes(&saved.to_bytes()).unwrap();
    assert_eq!(
        (loaded.to_bytes(), loaded.clock(), loaded.gates()),
        (saved.to_bytes(), Some(1), 2)
    );
    assert_eq!(loaded.memory_to_compile(&gate(), 2, 3), 0);
    assert!(loaded.memory_to_compile(&gate(), 2, 1000) > 1 << 20);
    for (budget, cycles) in [
        (gate(), 3),
        (gate(), 6),
        (budget(5, 5, 30), 3),
        (budget(2, 2, 2), 3),
    ] {
        let program = loaded.compile(&budget, 2, cycles).unwrap();
        assert!(program.fits(&budget));
        assert_eq!(run_program(&loaded, &program, &[1, 0]), [cycles as u64 % 4]);
    }
}

#[test]
fn a_lowered_program_is_adapted_or_refused() {
    let loaded = Circuit::from_bytes(&lowered_adder().to_bytes()).unwrap();
    for budget in [gate(), budget(1, 2, 8), budget(4, 4, 3)] {
        let program = loaded.compile(&budget, 1, 1).unwrap();
        assert!(program.fits(&budget));
        (0..4).for_each(|x| {
            assert_eq!(
                run_program(&loaded, &program, &[x & 1, x >> 1]),
                [(x & 1) + (x >> 1)]
            )
        });
    }
    assert!(matches!(
        loaded.compile(&budget(2, 2, 1), 1, 1),
        Err(Error::OtherParameters(_))
    ));
}

#[test]
fn any_bytes_load_or_fail_without_a_panic() {
    let mut random = Random(3);
    for (circuit, budget) in [
        (precompiled_counter(), gate()),
        (lowered_adder(), gate()),
        (lowered_with_controls(), Budget::EXAMPLE),
    ] {
        let bytes = circuit.to_bytes();
        (0..bytes.len()).for_each(|end| assert!(Circuit::from_bytes(&bytes[..end]).is_err()));
        for _ in 0..4000 {
            let mut damaged = bytes.clone();
            damaged[random.below(bytes.len())] = random.word() as u8 >> random.below(8);
            if let Ok(Ok(program)) =
                Circuit::from_bytes(&damaged).map(|circuit| circuit.compile(&budget, 2, 3))
            {
                assert!(program.fits(&budget));
            }
        }
    }
    assert_eq!(
        Circuit::from_bytes(&[3]).unwrap_err(),
        Error::NewerFormat(3)
    );
}
