//! What a server key's header says: enough to plan for the key and to predict its memory without loading it.

use std::path::Path;

use whorl_params::control::{ControlSet, GADGETS};
use whorl_params::packing::Packing;

use crate::ciphertext::Ciphertexts;
use crate::error::Result;
use crate::file::{Reader, Stored};
use crate::identity::{KeyIdentity, identified};
use crate::key::ServerKey;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::Program;

/// The header's room in a ciphertext file, and that of each port in it.
const HEADER_BYTES: u64 = 1 << 18;
const PORT_HEADER_BYTES: u64 = 1 << 10;
/// The scheduler's own note of each bootstrap of a run.
const BYTES_PER_NODE: u64 = 128;

/// A server key without its body.
#[derive(Clone, Debug)]
pub struct KeyOutline {
    identity: KeyIdentity,
    has_circuit_bootstrap: bool,
}

impl KeyOutline {
    /// Reads the header of a server key's file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(Reader::open(path)?)
    }

    /// Like [`Self::read`], for the first bytes of the file. Messages call them `name`.
    pub fn from_start(bytes: &[u8], name: &str) -> Result<Self> {
        Self::of(Reader::named(bytes, name.into())?)
    }

    fn of(reader: Reader<'_>) -> Result<Self> {
        let reader = reader.expect(ServerKey::KIND)?;
        let has_circuit_bootstrap: Option<bool> = reader.detail("circuit_bootstrap")?;
        Ok(Self {
            identity: KeyIdentity::read(&reader)?,
            has_circuit_bootstrap: reader.version() > 1 && has_circuit_bootstrap == Some(true),
        })
    }

    fn identity(&self) -> &KeyIdentity {
        &self.identity
    }

    /// The same key, as one that runs every circuit by gates.
    #[must_use]
    pub fn without_circuit_bootstrap(&self) -> Self {
        Self {
            has_circuit_bootstrap: false,
            ..self.clone()
        }
    }

    /// Whether both keys run the same programs.
    pub fn plans_like(&self, other: &Self) -> bool {
        self.params() == other.params() && self.has_circuit_bootstrap == other.has_circuit_bootstrap
    }

    /// The program that the key will run.
    #[cfg(feature = "compile")]
    pub fn compile(&self, circuit: &crate::circuit::Circuit, options: &Options) -> Result<Program> {
        let program = circuit.compile(self.params(), options)?;
        if self.has_circuit_bootstrap {
            return Ok(program);
        }
        program.by_gates(options).cloned()
    }

    /// Refuses inputs that are another key's. Whether a party is among a joint key's members is left to the run.
    pub fn check_owner(&self, inputs: &[Ciphertexts]) -> Result<()> {
        for input in inputs {
            let identity = input.identity();
            if identity.own_party().is_none() || self.params().parties() == 1 {
                identity.check("the input", &self.identity, "the server key")?;
            }
        }
        Ok(())
    }

    /// Like [`Self::check_owner`], and also refuses inputs that do not supply the ports.
    pub fn check_inputs(&self, ports: &[Port], inputs: &[Ciphertexts]) -> Result<()> {
        self.check_owner(inputs)?;
        Ciphertexts::bind(ports, inputs).map(drop)
    }

    /// More than the files that supply these ports can take, in whatever form.
    pub fn max_input_bytes(&self, ports: &[Port]) -> u64 {
        let sizes = self.params().inner().sizes();
        // A public key's masks are under the ring key, which may be the longer one.
        let per_bit = sizes.wire + sizes.public_key;
        let per_port = PORT_HEADER_BYTES + sizes.public_key;
        HEADER_BYTES + per_port * ports.len() as u64 + per_bit * Port::total_width(ports) as u64
    }

    /// The memory that the key takes beside its file's bytes, once it is prepared for `program`, or for gates alone.
    pub fn prepared_bytes(&self, program: Option<&Program>) -> u64 {
        let set = self.identity.literal();
        let needs_controls = program.is_some_and(|program| program.inner().needs_controls());
        let controls = ControlSet::of(set).filter(|_| needs_controls);
        let stored_packing = Packing::of(set).map_or(0, |packing| packing.stored_bytes());
        set.sizes().prepared_key
            + controls.map_or(0, |set| set.prepared_bytes())
            + stored_packing * (set.glwe_rank as u64 + 1)
    }

    /// About the most memory that the wires of one run take, on the options' threads.
    pub fn run_bytes(&self, program: &Program, options: &Options) -> u64 {
        let set = self.identity.literal();
        let (wire, stats) = (set.sizes().wire, program.stats());
        let largest_control = |set: ControlSet| {
            GADGETS
                .map(|gadget| set.control_bytes(gadget))
                .into_iter()
                .max()
        };
        let control = ControlSet::of(set).and_then(largest_control).unwrap_or(0);
        // A circuit bootstrap makes up to two controls.
        let all_wires =
            wire * stats.bootstraps as u64 + 2 * control * stats.circuit_bootstraps as u64;
        let threads = std::num::NonZeroUsize::new(options.thread_count());
        let live_wires = wire * whorl_program::schedule::Options::new(threads).live_wires as u64;
        // Ports are held as they came, and again as the program takes them.
        let port_bits = Port::total_width(program.inputs()) + Port::total_width(program.outputs());
        all_wires.min(live_wires)
            + 2 * wire * port_bits as u64
            + BYTES_PER_NODE * stats.bootstraps as u64
    }
}

identified!(Params => KeyOutline);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_agrees_with_its_key() {
        for small in [false, true] {
            let options = Options::new().small_key(small);
            let (secret, server) = crate::keygen(&Params::default(), &options).unwrap();
            let outline = KeyOutline::from_start(&server.to_bytes()[..4096], "it").unwrap();
            assert_eq!(outline.key_id(), server.key_id());
            assert_eq!(
                outline.has_circuit_bootstrap,
                server.has_circuit_bootstrap()
            );
            assert!(KeyOutline::from_start(&secret.to_bytes(), "it").is_err());
        }
    }
}
