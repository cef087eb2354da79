use std::sync::{Arc, LazyLock};

use whorl_program::program::{self as inner, Bit, Builder, Node};
use whorl_program::sum::{Sum, Wire, torus};

use super::{Pool, find_copies};
use crate::ciphertext::{Ciphertext, Ciphertexts};
use crate::key::{SecretKey, ServerKey, keygen};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::{Program, full_budget};
use crate::types::Type;

static GATE: LazyLock<(SecretKey, ServerKey)> =
    LazyLock::new(|| keygen(&Params::default(), &options()).unwrap());
static TOY: LazyLock<(SecretKey, ServerKey)> =
    LazyLock::new(|| keygen(&Params::preset("toy").unwrap(), &options()).unwrap());

fn options() -> Options {
    Options::new().insecure(true).threads(2)
}

fn scramble(index: usize) -> u64 {
    let word = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
}

fn input_bits(wires: std::ops::Range<u32>) -> Vec<Bit> {
    wires.map(|wire| Bit::new(Wire(wire).into(), 2)).collect()
}

/// A program from one unsigned value to another.
fn program(params: &Params, inputs: u32, build: impl FnOnce(&mut Builder) -> Vec<Sum>) -> Program {
    let mut builder = Builder::new(full_budget(params), inputs as usize);
    let outputs = build(&mut builder);
    let port = |name, width| Arc::from([Port::new(name, Type::unsigned(width)).unwrap()]);
    let (from, to) = (port("x", inputs), port("y", outputs.len() as u32));
    Program::new(builder.finish(outputs).unwrap(), params, from, to)
}

fn scrambling_table(builder: &mut Builder, index: &[Bit]) -> Vec<Sum> {
    let entry = |index, bit| torus((scramble(index) >> bit & 1) as i32, 2);
    builder.table(index, index.len(), entry).unwrap()
}

fn table(params: &Params, bits: u32) -> Program {
    program(params, bits, |builder| {
        scrambling_table(builder, &input_bits(0..bits))
    })
}

fn encrypt(secret: &SecretKey, program: &Program, value: u64) -> Ciphertexts {
    secret
        .encrypt_inputs(program.inputs(), &[value.into()])
        .unwrap()
}

fn decrypt(secret: &SecretKey, result: &Ciphertexts) -> u64 {
    u64::try_from(&secret.decrypt_all(result).unwrap()[0]).unwrap()
}

fn run(server: &ServerKey, program: &Program, input: &Ciphertexts) -> Ciphertexts {
    server
        .run(program, std::slice::from_ref(input), &options())
        .unwrap()
}

#[test]
fn tables_run_under_the_gate_preset_and_their_results_are_the_next_inputs() {
    let (secret, server) = &*GATE;
    for bits in [5, 8, 16] {
        let program = table(server.params(), bits);
        let stats = program.stats();
        assert_eq!(stats.bootstraps, bits.div_ceil(2) as usize);
        assert_eq!(stats.bootstraps, stats.circuit_bootstraps);
        assert!(stats.log2_failure < -124.0);
        let mut expected = 21;
        let mut value = encrypt(secret, &program, expected);
        for _ in 0..3 {
            value = Ciphertexts::from_bytes(&run(server, &program, &value).to_bytes()).unwrap();
            expected = scramble(expected as usize) % (1 << bits);
            assert_eq!(decrypt(secret, &value), expected);
        }
    }
}

#[test]
fn packed_wires_are_selected_rotated_offset_and_added_as_in_the_clear() {
    let (secret, server) = &*GATE;
    let program = program(server.params(), 14, |builder| {
        let digit = builder.digits(&input_bits(0..2)).unwrap()[0];
        let words = [0, 1, 2, 3].map(|word| {
            let sums = [0, 1, 2].map(|bit| Wire(2 + 3 * word + bit).into());
            builder.pack(&sums, 128).unwrap()
        });
        let word = builder.choose(digit, &words);
        let shifted = [0, 1, 2, 3].map(|distance| builder.rotate(word, -128 * distance));
        let row = builder.choose(digit, &shifted);
        let negated = builder.negate(row);
        let complement = builder.offset(negated, torus(1, 2));
        let ones = builder.row(&[torus(1, 2); 3]);
        let ones = builder.rotate(ones, 5);
        let total = builder.add_rows(complement, ones);
        builder
            .extract(&[(total, 0), (row, 128), (row, 256), (total, 7)])
            .unwrap()
    });
    for x in (0..4).map(|index| scramble(index) % (1 << 12) * 4 + index as u64) {
        let word = (x >> (2 + 3 * (x & 3)) & 7) >> (x & 3);
        let result = run(server, &program, &encrypt(secret, &program, x));
        assert_eq!(decrypt(secret, &result), word ^ 1 | 8);
    }
}

/// Two results of different branches that come from one row carry one noise. The account must not take them
/// for independent, and a measurement must stay below its bound.
#[test]
fn the_planned_noise_covers_results_that_are_fully_correlated() {
    let (secret, server) = &*GATE;
    let budget = full_budget(server.params());
    let mut builder = Builder::new(budget, 2);
    let control = builder.promote(&input_bits(0..1)[0]).unwrap();
    let last = builder.promote(&input_bits(1..2)[0]).unwrap();
    let mut row = builder.row(&[torus(1, 2); 1024]);
    for _ in 0..30 {
        let moved = builder.rotate(row, 1);
        row = builder.select(control, row, moved);
    }
    let mut twins = Vec::new();
    for other in [1, 2] {
        let other = builder.row(&[torus(other, 2)]);
        let twin = builder.select(last, row, other);
        let places: Vec<_> = (0..1024).map(|coefficient| (twin, coefficient)).collect();
        twins.push(builder.extract(&places).unwrap());
    }
    let sums: Vec<Sum> = twins[0].iter().zip(&twins[1]).map(|(a, b)| a + b).collect();
    let as_independent = 2.0 * builder.weight(&twins[0][0]) * budget.wire_variance;
    let planned = builder.weight(&sums[0]) * budget.wire_variance;

    // The sums leave as they are, which no finished program would let them.
    let built = builder.program();
    let raw = inner::Program::from_parts(inner::Parts {
        unit_bits: 2,
        row_len: built.row_len(),
        inputs: built.input_kinds().to_vec(),
        tables: Vec::new(),
        nodes: built.nodes().to_vec(),
        outputs: sums,
        has_wide_outputs: false,
    });
    let port = |name, width| Arc::from([Port::new(name, Type::unsigned(width)).unwrap()]);
    let raw = Program::new(raw.unwrap(), server.params(), port("x", 2), port("y", 1024));
    assert!(!raw.inner().fits(&budget));
    let (options, trace) = (options(), raw.inner().trace(&[true, false]));
    let mut squares = Vec::new();
    for _ in 0..8 {
        let input = encrypt(secret, &raw, 0b01);
        let run = server.start(&raw, &options).unwrap();
        let wires = run
            .one_row(&[Some(input.values()[0].bits())])
            .unwrap()
            .remove(0);
        for (wire, sum) in wires.iter().zip(raw.inner().outputs()) {
            let error = secret
                .inner()
                .phase(wire)
                .wrapping_sub(sum.evaluate(&trace));
            squares.push((f64::from(error as i32) / 2f64.powi(32)).powi(2));
        }
    }
    let measured = squares.iter().sum::<f64>() / squares.len() as f64;
    println!("measured {measured:.3e}, planned {planned:.3e}, if independent {as_independent:.3e}");
    assert!(1.3 * as_independent < measured && measured < 1.25 * planned);
}

#[test]
fn a_key_without_controls_runs_the_same_program_by_gates() {
    let (secret, full) = &*TOY;
    let small = secret.server_key(&options().small_key(true)).unwrap();
    let budget = small.budget();
    let and = program(full.params(), 2, |builder| {
        let entry = |index, _| torus((index == 3).into(), 2);
        builder.table(&input_bits(0..2), 1, entry).unwrap()
    });
    let and = and.with_fallback(move |_| {
        let mut builder = Builder::new(budget, 2);
        let sum = Sum::new([(Wire(0), 1), (Wire(1), 1)], torus(1, 1));
        let step = inner::Table::new(2, |_| torus(1, 3));
        let output = builder.lookup(sum, &step).unwrap().shifted(torus(1, 3));
        Ok(builder.finish(vec![output]).unwrap())
    });
    for (server, has_controls) in [(full, true), (&small, false)] {
        let server = ServerKey::from_bytes(&server.to_bytes()).unwrap();
        assert_eq!(server.has_circuit_bootstrap(), has_controls);
        let planned = server.prepare_for(&and, &options()).unwrap();
        assert_eq!(
            matches!(planned.inner().nodes()[0], Node::Promote(_)),
            has_controls
        );
        for x in 0..4 {
            let result = run(&server, &and, &encrypt(secret, &and, x));
            assert_eq!(decrypt(secret, &result), u64::from(x == 3));
        }
    }
}

#[test]
fn keys_and_results_have_their_promised_sizes() {
    let (secret, server) = &*GATE;
    assert!((38_000_000..39_000_000).contains(&server.to_bytes().len()));
    let small = secret.server_key(&options().small_key(true)).unwrap();
    assert!((11_500_000..11_650_000).contains(&small.to_bytes().len()));
    let identity = program(server.params(), 64, |_| {
        (0..64).map(|bit| Wire(bit).into()).collect()
    });
    let result = run(server, &identity, &encrypt(secret, &identity, u64::MAX - 5));
    assert!(result.to_bytes().len() <= 4500);
    assert_eq!(decrypt(secret, &result), u64::MAX - 5);
}

#[test]
fn a_result_that_only_passes_through_is_bootstrapped_before_it_is_packed_again() {
    let (secret, server) = &*TOY;
    let identity = program(server.params(), 3, |_| {
        (0..3).map(|bit| Wire(bit).into()).collect()
    });
    let bootstraps = |input: &Ciphertexts| {
        let most = Arc::new(std::sync::atomic::AtomicU64::new(0));
        let seen = most.clone();
        let options = options().on_progress(move |progress| {
            seen.fetch_max(progress.done, std::sync::atomic::Ordering::SeqCst);
            std::ops::ControlFlow::Continue(())
        });
        let result = server
            .run(&identity, std::slice::from_ref(input), &options)
            .unwrap();
        (most.load(std::sync::atomic::Ordering::SeqCst), result)
    };
    let (for_fresh, result) = bootstraps(&encrypt(secret, &identity, 5));
    let (for_packed, result) = bootstraps(&result);
    assert_eq!((for_fresh, for_packed, decrypt(secret, &result)), (0, 3, 5));
}

#[test]
fn a_repeatable_run_gives_the_same_bytes_on_any_threads_and_copies_their_own_noise() {
    let (secret, server) = &*TOY;
    let program = program(server.params(), 12, |builder| {
        let mut outputs = scrambling_table(builder, &input_bits(0..12));
        let step = inner::Table::new(2, |_| torus(1, 3));
        for _ in 0..30 {
            let copy = builder.lookup_apart(Sum::from(Wire(0)).shifted(torus(-1, 2)), &step);
            outputs.push(copy.unwrap().shifted(torus(1, 3)));
        }
        outputs
    });
    let input = [encrypt(secret, &program, 0x9a5)];
    let bytes = |options: Options| server.run(&program, &input, &options).unwrap().to_bytes();
    let first = bytes(options().repeatable(true).threads(1));
    for threads in [2, 5] {
        assert!(first == bytes(options().repeatable(true).threads(threads)));
    }
    assert!(bytes(options()) != bytes(options()));

    let result = Ciphertexts::from_bytes(&first).unwrap();
    assert_eq!(
        decrypt(secret, &result),
        scramble(0x9a5) % 4096 + (((1 << 30) - 1) << 12)
    );
    let wires = |value: &Ciphertext| server.engine(&options()).unwrap().wires(value.bits());
    assert_eq!(find_copies(&wires(&result.values()[0])), [0usize; 0]);
}

#[test]
fn one_pool_serves_runs_from_many_threads() {
    let (secret, server) = &*TOY;
    let program = table(server.params(), 6);
    let server = server.with_pool(&Pool::new(&options()));
    std::thread::scope(|scope| {
        for x in 0..6 {
            let (server, program) = (&server, &program);
            scope.spawn(move || {
                let result = run(server, program, &encrypt(secret, program, x));
                assert_eq!(decrypt(secret, &result), scramble(x as usize) % 64);
            });
        }
    });
}
