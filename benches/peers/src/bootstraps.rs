//! Single operations on one thread, and key generation.

use whorl::party::{Group, preset_for};
use whorl::primitives::{Lwe, Table, Threading, bootstrap};
use whorl::search::SearchKey;
use whorl::search::gates::{Data, Gates};
use whorl::{Circuit, Options, Params, Value};

use crate::Result;
use crate::peer::Peer;
use crate::turns::{self, Task, timed, warmed};

const ROUNDS: usize = 21;
const KEYGEN_ROUNDS: usize = 5;
/// Whole batches, whether they hold 16 or 24.
const BATCHED: usize = 48;
/// Odd, since each CMux swaps the two wires.
const CMUX_CHAIN: usize = 1001;
const BOOLEAN_SETS: [&str; 2] = ["DEFAULT_PARAMETERS_KS_PBS", "DEFAULT_PARAMETERS"];

/// One lookup alone, and `BATCHED` together.
fn lookups(preset: &str) -> Result<[Task<'static>; 2]> {
    let params = Params::preset(preset)?;
    let options = Options::new().threads(1);
    let (secret, server) = whorl::keygen(&params, &options)?;
    let table = Table::padded(params.table_bits(), |x| 1 - x)?;
    let input = Lwe::encrypt(&secret, 0, 0..=1, params.table_bits())?;
    let shared = (secret, server, options, table, input);
    Ok([1, BATCHED].map(|count| {
        let (secret, server, options, table, input) = shared.clone();
        timed(count, move || {
            let lookups = vec![(&input, &table); count];
            for result in bootstrap(&server, &lookups, Threading::Batched, &options)? {
                assert_eq!(result.decrypt(&secret)?, 1);
            }
            Ok(())
        })
    }))
}

fn cmux_chain() -> Result<Task<'static>> {
    let key = SearchKey::generate()?;
    let mut gates = Gates::new();
    let one = gates.control(&key, true)?;
    Ok(timed(CMUX_CHAIN, move || {
        let mut low = Data::constant(false);
        let mut high = gates.and(&one, &Data::constant(true))?;
        for _ in 0..CMUX_CHAIN {
            let chosen = gates.cmux(&one, &high, &low)?;
            high = std::mem::replace(&mut low, chosen);
        }
        assert_eq!(key.decrypt_bits(&low.to_answer(key.key_id())?)?, [true]);
        Ok(())
    }))
}

/// A one-gate circuit under a joint key. Opening it is checked once, untimed.
fn two_party_gate() -> Result<Task<'static>> {
    let options = Options::new().threads(1);
    let group = Group::generate(&preset_for(2)?, 2, &Options::new())?;
    let server = group.server_key().clone();
    let nand = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n")?
        .compile(server.params(), &options)?;
    assert_eq!(nand.stats().bootstraps, 1);
    let values = [1.into(), 0.into()];
    let inputs = [group.public_key().encrypt_inputs(nand.inputs(), &values)?];
    let outputs = server.run(&nand, &inputs, &options)?;
    assert_eq!(group.decrypt_all(&outputs, &options)?, [Value::from(1)]);
    Ok(timed(1, move || {
        server.run(&nand, &inputs, &options)?;
        Ok(())
    }))
}

fn compare_gates(peer: &Peer) -> Result {
    let [first, second] = BOOLEAN_SETS.map(|set| peer.task(set));
    let [alone, batched] = lookups("gate")?;
    let [classic, _] = lookups("gate-classic")?;
    let tasks = [first, second, alone, batched, classic, cmux_chain()?];
    let [first, second, alone, batched, classic, cmux] = turns::take(ROUNDS, tasks.map(warmed))?;
    let gate = turns::faster([(BOOLEAN_SETS[0], first), (BOOLEAN_SETS[1], second)]);
    turns::print_row("Gate, alone", &gate, &alone);
    turns::print_row("Gate, batched", &gate, &batched);
    turns::print_row("Gate under a uniform key, alone", &gate, &classic);
    turns::print_row("CMux against a gate", &gate, &cmux);
    Ok(())
}

fn compare_tables(peer: &Peer) -> Result {
    let [alone, batched] = lookups("lut5")?;
    let tasks = [peer.task("table"), alone, batched, two_party_gate()?];
    let [table, alone, batched, joint] = turns::take(ROUNDS, tasks.map(warmed))?;
    turns::print_row("4-bit table, alone", &table, &alone);
    turns::print_row("4-bit table, batched", &table, &batched);
    turns::print_row("Two-party gate against a table", &table, &joint);
    Ok(())
}

fn compare_keygen(peer: &Peer) -> Result {
    let keygen = timed(1, || {
        let (_, server) = whorl::keygen(&Params::default(), &Options::new())?;
        Ok(server.prepare(&Options::new())?)
    });
    let [theirs, ours] = turns::take(KEYGEN_ROUNDS, [peer.task("keygen"), keygen])?;
    turns::print_row("Key generation", &theirs, &ours);
    Ok(())
}

pub fn compare(peer: &Peer) -> Result {
    compare_gates(peer)?;
    compare_tables(peer)?;
    compare_keygen(peer)
}
