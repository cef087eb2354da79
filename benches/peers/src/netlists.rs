//! A whole Bristol Fashion netlist on all cores.
//!
//! TFHE-rs runs it once, in parts. Between the parts whorl runs all of it, and its mean time counts.

use std::path::Path;
use std::time::Instant;

use whorl::{Circuit, Options, Params, Port, Value};

use crate::peer::Peer;
use crate::{Result, turns};

const PARTS: usize = 3;

fn value(bits: &[bool]) -> Value {
    let bytes = bits.chunks(8).map(|byte| {
        byte.iter()
            .rev()
            .fold(0, |byte, &bit| byte << 1 | u8::from(bit))
    });
    Value::from_signed_bytes(&bytes.chain([0]).collect::<Vec<u8>>())
}

pub fn compare(peer: &Peer, path: &str) -> Result {
    let params = Params::default();
    let options = Options::new();
    let program = Circuit::load(path)?.compile(&params, &options)?;
    let width = |ports: &[Port]| ports.iter().map(|port| port.ty().width()).sum::<u32>();
    let bits: Vec<bool> = (0..width(program.inputs()))
        .map(|index| index.wrapping_mul(0x9e37_79b9) >> 31 == 1)
        .collect();
    let (secret, server) = whorl::keygen(&params, &options)?;
    let values = Port::unpack(program.inputs(), &value(&bits))?;
    let inputs = [secret.encrypt_inputs(program.inputs(), &values)?];
    // The first run prepares the parts of the key that the program needs.
    let mut results = vec![server.run(&program, &inputs, &options)?];

    let digits: String = bits
        .iter()
        .map(|&bit| if bit { '1' } else { '0' })
        .collect();
    let whole_path = std::fs::canonicalize(path)?;
    let request = format!("netlist {digits} {}", whole_path.display());
    let levels: usize = peer.ask(&request)?.parse()?;
    let peer_seconds = |first: usize, end: usize| -> Result<f64> {
        Ok(peer.ask(&format!("levels {first} {end}"))?.parse()?)
    };
    let mut theirs = 0.0;
    let mut ours = 0.0;
    for part in 0..PARTS {
        let [first, middle, end] = [0, 1, 2].map(|half| (2 * part + half) * levels / (2 * PARTS));
        theirs += peer_seconds(first, middle)?;
        let start = Instant::now();
        results.push(server.run(&program, &inputs, &options)?);
        ours += start.elapsed().as_secs_f64() / PARTS as f64;
        theirs += peer_seconds(middle, end)?;
    }

    let digits = peer.ask(&format!("outputs {}", width(program.outputs())))?;
    let bits: Vec<bool> = digits.bytes().map(|digit| digit == b'1').collect();
    let expected = Port::unpack(program.outputs(), &value(&bits))?;
    for result in results {
        assert_eq!(secret.decrypt_all(&result)?, expected);
    }
    let name = Path::new(path).file_stem().unwrap_or_default();
    turns::print_row(&name.to_string_lossy(), &[theirs], &[ours]);
    Ok(())
}
