//! A whole Bristol Fashion netlist on all cores.
//!
//! TFHE-rs runs it once, in parts. Between the parts whorl runs all of it, and its mean time counts.

use std::path::Path;

use whorl::{Circuit, Options, Params, Port, Value};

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

pub fn compare(path: &str) -> Result {
    let (params, options) = (Params::default(), Options::new());
    let program = Circuit::load(path)?.compile(&params, &options)?;
    let width = |ports: &[Port]| ports.iter().map(|port| port.ty().width()).sum::<u32>();
    let bits: Vec<bool> = (0..width(program.inputs()))
        .map(|index| index.wrapping_mul(0x9e37_79b9) >> 31 == 1)
        .collect();
    let (secret, server) = whorl::keygen(&params, &options)?;
    let inputs = [secret.encrypt_inputs(
        program.inputs(),
        &Port::unpack(program.inputs(), &value(&bits))?,
    )?];
    server.prepare(&options)?;

    let mut netlist = tfhe_rs::Netlist::new(&std::fs::read_to_string(path)?, &bits);
    let (levels, mut theirs, mut ours, mut results) = (netlist.levels(), 0.0, 0.0, Vec::new());
    for part in 0..PARTS {
        let (start, end) = (part * levels / PARTS, (part + 1) * levels / PARTS);
        theirs += turns::seconds(|| netlist.run(start..(start + end) / 2));
        ours +=
            turns::seconds(|| results.push(server.run(&program, &inputs, &options))) / PARTS as f64;
        theirs += turns::seconds(|| netlist.run((start + end) / 2..end));
    }
    let expected = Port::unpack(
        program.outputs(),
        &value(&netlist.outputs(width(program.outputs()) as usize)),
    )?;
    for result in results {
        assert_eq!(secret.decrypt_all(&result?)?, expected);
    }
    turns::print_row(
        &Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy(),
        &[theirs],
        &[ours],
    );
    Ok(())
}
