//! Single operations on one thread, and key generation.

use tfhe_rs::Task;
use whorl::party::{Group, preset_for};
use whorl::primitives::{Lwe, Table, Threading, bootstrap};
use whorl::search::SearchKey;
use whorl::search::gates::{Data, Gates};
use whorl::{Circuit, Options, Params, Value};

use crate::{Result, turns};

const ROUNDS: usize = 21;
/// Whole batches, whether they hold 16 or 24.
const BATCHED: usize = 48;
/// Odd, since each CMux swaps the two wires.
const CMUX_CHAIN: usize = 1001;

/// One lookup alone, and `BATCHED` together.
fn lookups(preset: &str) -> Result<[Task; 2]> {
    let (params, options) = (Params::preset(preset)?, Options::new().threads(1));
    let (secret, server) = whorl::keygen(&params, &options)?;
    let table = Table::padded(params.table_bits(), |x| 1 - x)?;
    let input = Lwe::encrypt(&secret, 0, 0..=1, params.table_bits())?;
    Ok([1, BATCHED].map(|count| {
        let (secret, server, options, table, input) = (
            secret.clone(),
            server.clone(),
            options.clone(),
            table.clone(),
            input.clone(),
        );
        Box::new(move || {
            let results = bootstrap(
                &server,
                &vec![(&input, &table); count],
                Threading::Batched,
                &options,
            )
            .unwrap();
            assert!(
                results
                    .iter()
                    .all(|result| result.decrypt(&secret).unwrap() == 1)
            );
        }) as Task
    }))
}

fn cmux_chain() -> Result<Task> {
    let (key, mut gates) = (SearchKey::generate()?, Gates::new());
    let one = gates.control(&key, true)?;
    Ok(Box::new(move || {
        let (mut low, mut high) = (
            Data::constant(false),
            gates.and(&one, &Data::constant(true)).unwrap(),
        );
        for _ in 0..CMUX_CHAIN {
            let chosen = gates.cmux(&one, &high, &low).unwrap();
            high = std::mem::replace(&mut low, chosen);
        }
        assert_eq!(
            key.decrypt_bits(&low.to_answer(key.key_id()).unwrap())
                .unwrap(),
            [true]
        );
    }))
}

/// A one-gate circuit under a joint key. Opening it is checked once, untimed.
fn two_party_gates() -> Result<Task> {
    let options = Options::new().threads(1);
    let group = Group::generate(&preset_for(2)?, 2, &Options::new())?;
    let nand = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n")?
        .compile(group.server_key().params(), &options)?;
    let inputs = [group
        .public_key()
        .encrypt_inputs(nand.inputs(), &[1.into(), 0.into()])?];
    assert_eq!(nand.stats().bootstraps, 1);
    assert_eq!(
        group.decrypt_all(&group.server_key().run(&nand, &inputs, &options)?, &options)?,
        [Value::from(1)]
    );
    Ok(Box::new(move || {
        drop(group.server_key().run(&nand, &inputs, &options).unwrap())
    }))
}

pub fn compare() -> Result {
    let [mut first, mut second] = [0, 1].map(tfhe_rs::boolean_gate);
    let ([mut alone, mut batched], [mut classic, _], mut cmux) =
        (lookups("gate")?, lookups("gate-classic")?, cmux_chain()?);
    let tasks = [
        (&mut first, 1),
        (&mut second, 1),
        (&mut alone, 1),
        (&mut batched, BATCHED),
        (&mut classic, 1),
        (&mut cmux, CMUX_CHAIN),
    ];
    let [first, second, ours @ ..] = turns::take(ROUNDS, true, tasks);
    let (set, gate) = if turns::median(&first) < turns::median(&second) {
        (0, first)
    } else {
        (1, second)
    };
    eprintln!("The faster Boolean set is {}.", tfhe_rs::BOOLEAN_SETS[set]);
    for (work, ours) in [
        "Gate, alone",
        "Gate, batched",
        "Gate under a uniform key, alone",
        "CMux against a gate",
    ]
    .iter()
    .zip(ours)
    {
        turns::print_row(work, &gate, &ours);
    }

    let (mut theirs, [mut alone, mut batched], mut joint) = (
        tfhe_rs::table_lookup(),
        lookups("lut5")?,
        two_party_gates()?,
    );
    let [theirs, ours @ ..] = turns::take(
        ROUNDS,
        true,
        [
            (&mut theirs, 1),
            (&mut alone, 1),
            (&mut batched, BATCHED),
            (&mut joint, 1),
        ],
    );
    for (work, ours) in [
        "4-bit table, alone",
        "4-bit table, batched",
        "Two-party gate against a table",
    ]
    .iter()
    .zip(ours)
    {
        turns::print_row(work, &theirs, &ours);
    }

    let mut keygen: Task = Box::new(|| {
        whorl::keygen(&Params::default(), &Options::new())
            .unwrap()
            .1
            .prepare(&Options::new())
            .unwrap()
    });
    let [theirs, ours] = turns::take(
        5,
        false,
        [(&mut tfhe_rs::boolean_keygen(), 1), (&mut keygen, 1)],
    );
    turns::print_row("Key generation", &theirs, &ours);
    Ok(())
}
