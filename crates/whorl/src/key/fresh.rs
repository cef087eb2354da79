//! Inputs in a program's own encodings, which it can take only as they come from an encryption.

use whorl_program::message::shortened;
use whorl_program::port::Encoding;
use whorl_program::program::WireKind;

use crate::ciphertext::Bits;
use crate::error::{Result, bail};
use crate::port::Port;
use crate::program::Program;

/// Refuses values that the program's noise account would take for something else. There is one for each port.
pub(super) fn check_encodings(program: &Program, values: &[Option<&Bits>]) -> Result<()> {
    let ports = program.inputs();
    let is_plain = |port: &Port| port.ty().encoding() == Encoding::Bits;
    if program.inner().is_on_bits() && ports.iter().all(is_plain) {
        return Ok(());
    }
    if program.params().parties() > 1 {
        bail!(
            Params,
            "a model runs under one user's key, and not under a joint key"
        );
    }
    let kinds = Port::from_declared_order(ports, program.inner().input_kinds().to_vec());
    for ((port, kinds), value) in ports.iter().zip(kinds).zip(values) {
        let name = shortened(port.name());
        if kinds
            .iter()
            .any(|&kind| (kind == WireKind::Fresh) == is_plain(port))
        {
            bail!(
                Value,
                "port {name} holds {}, a model's input or score, on which nothing else can compute; decrypt it",
                port.ty()
            );
        }
        if !is_plain(port) && !value.is_some_and(Bits::is_fresh) {
            bail!(
                Value,
                "port {name} takes a value only as it was encrypted, not a result or one that was moved from \
                 another key; encrypt it again"
            );
        }
    }
    Ok(())
}
