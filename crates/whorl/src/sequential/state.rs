//! A design's registers between two runs.

use std::fmt;
use std::sync::Arc;

use whorl_compile::circuit::Bit;
use whorl_tfhe::Lwe;

use crate::circuit::{Circuit, refusal};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyId, KeyIdentity};
use crate::key::ServerKey;

/// The registers of one design after a run, for the next run to start from. Clones are cheap.
///
/// A register that depends only on public inputs is kept in the clear, so it goes on folding away. The others are
/// encrypted.
#[derive(Clone)]
pub struct State {
    identity: KeyIdentity,
    /// A hash of the design's logic.
    design: String,
    cycles: u64,
    registers: Arc<[Bit]>,
    wires: Arc<[Lwe]>,
    /// The file that it came from, for messages.
    name: String,
}

impl State {
    pub(super) fn new(
        identity: &KeyIdentity,
        circuit: &Circuit,
        registers: Vec<Bit>,
        wires: Vec<Lwe>,
        cycles: u64,
    ) -> Result<Self> {
        Ok(Self {
            identity: identity.clone(),
            design: design_hash(circuit)?,
            cycles,
            registers: registers.into(),
            wires: wires.into(),
            name: "the state".into(),
        })
    }

    /// The cycles of all the runs that led to it.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// The bits of the registers that are not encrypted.
    pub fn public_bits(&self) -> usize {
        let is_public = |bit: &&Bit| matches!(bit, Bit::Public(_));
        self.registers.iter().filter(is_public).count()
    }

    /// The identity of the key that it is encrypted under.
    pub fn key_id(&self) -> KeyId {
        self.identity.id
    }

    /// That key's parameters.
    pub fn params(&self) -> &crate::Params {
        &self.identity.params
    }

    pub(super) fn registers(&self) -> &[Bit] {
        &self.registers
    }

    pub(super) fn wires(&self) -> &[Lwe] {
        &self.wires
    }

    /// Refuses another design or key.
    pub(super) fn check(&self, circuit: &Circuit, server: &ServerKey) -> Result<()> {
        let name = &self.name;
        self.identity
            .check(name, server.owner(), "the server key")?;
        if self.design != design_hash(circuit)? || self.registers.len() != circuit.latches() {
            bail!(
                Circuit,
                "{name} holds the registers of another design, or of this one with other sources, parameters or \
                 tools; run the circuit that made it"
            );
        }
        Ok(())
    }
}

fn design_hash(circuit: &Circuit) -> Result<String> {
    let mut hasher = blake3::Hasher::new_derive_key("whorl design 1");
    let step = circuit.inner().step().map_err(refusal)?;
    step.describe(|word| {
        hasher.update(&word.to_le_bytes());
    });
    Ok(hasher.finalize().to_hex()[..32].to_owned())
}

/// The body is a code for each register bit, and then the wires. Codes 0 and 1 are public values, 2 + 2w is
/// wire w, and 3 + 2w its complement.
impl Stored for State {
    const KIND: Kind = Kind::public("register state", 1);

    fn header(&self) -> Header {
        self.identity
            .header(Self::KIND)
            .with("design", &self.design)
            .with("cycles", &self.cycles)
            .with("registers", &self.registers.len())
            .with("encrypted_bits", &self.wires.len())
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        let code = |bit: &Bit| match *bit {
            Bit::Public(value) => u32::from(value),
            Bit::Secret { wire, inverted } => 2 + 2 * wire + u32::from(inverted),
        };
        body.u32s(&self.registers.iter().map(code).collect::<Vec<_>>())?;
        self.wires.iter().try_for_each(|wire| body.lwe(wire))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity: KeyIdentity = KeyIdentity::read(body)?;
        let wire_count: u32 = body.detail("encrypted_bits")?;
        let mut registers = Vec::new();
        for code in body.u32s(body.detail("registers")?)? {
            let is_odd = code & 1 == 1;
            registers.push(match (code / 2).checked_sub(1) {
                None => Bit::Public(is_odd),
                Some(wire) if wire < wire_count => Bit::Secret {
                    wire,
                    inverted: is_odd,
                },
                Some(_) => return Err(body.damaged("a register refers to no wire")),
            });
        }
        let mut wires = Vec::new();
        for _ in 0..wire_count {
            wires.push(body.lwe(identity.literal().wire_dimension())?);
        }
        Ok(Self {
            identity,
            design: body.detail("design")?,
            cycles: body.detail("cycles")?,
            registers: registers.into(),
            wires: wires.into(),
            name: body.name().into(),
        })
    }
}

stored!(State);

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.registers.len();
        let (cycles, key) = (self.cycles, self.key_id());
        write!(f, "State({bits} bits after {cycles} cycles; key {key})")
    }
}
