//! Any netlist is refused, or gives the same answers under two mappings and after it is saved.
#![no_main]

use std::sync::LazyLock;

use whorl::{Circuit, Params, Port, Result, Value};
use whorl_fuzz::options;

const SMALL: usize = 500;
static SETS: LazyLock<[Params; 2]> =
    LazyLock::new(|| ["gate", "lut4"].map(|name| Params::preset(name).unwrap()));

fn check(text: &[u8]) -> Result<()> {
    let circuit = Circuit::from_bytes(text)?.with_cycles(2);
    let width: usize = circuit
        .inputs()
        .iter()
        .map(|port| port.ty().width() as usize)
        .sum();
    if circuit.gates() + width > SMALL {
        return Ok(());
    }
    let saved = Circuit::from_bytes(&circuit.to_bytes()).unwrap();
    let mut bits = blake3::hash(text).as_bytes().repeat(2)[..width / 8].to_vec();
    bits.extend([text.len() as u8 & ((1 << (width % 8)) - 1), 0]);
    let inputs = Port::unpack(circuit.inputs(), &Value::from_signed_bytes(&bits))?;
    let [first, second] = [
        circuit.compile(&SETS[0], &options())?,
        saved.compile(&SETS[1], &options())?,
    ];
    assert_eq!(
        first.simulate(&inputs).unwrap(),
        second.simulate(&inputs).unwrap()
    );
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| drop(check(text)));
