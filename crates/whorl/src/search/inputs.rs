//! The encrypted inputs of a diagram.

use std::fmt;
use std::sync::Arc;

use whorl_compile::branching::MAX_INPUTS;
use whorl_math::random::Seed;
use zeroize::Zeroizing;

use super::key::{Encryptor, SearchKey};
use super::preset::{Params, SET, with_identity};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyIdentity;
use crate::options::Options;
use crate::port::{Port, StoredPort};
use crate::types::Type;
use crate::value::Value;

/// The port of a table or a truth table.
pub(super) fn index_port(bits: u32) -> Port {
    Port::lone("index", Type::unsigned(bits), 0)
}

pub(super) fn check_width(bits: usize) -> Result<usize> {
    if bits > MAX_INPUTS {
        bail!(
            Limit,
            "a diagram takes at most {MAX_INPUTS} input bits, not {bits}"
        );
    }
    Ok(bits)
}

/// Values encrypted for a [`Diagram`](super::Diagram), one control for each bit. Clones are cheap.
#[derive(Clone)]
pub struct EncryptedInputs {
    identity: KeyIdentity<Params>,
    ports: Vec<Port>,
    pub(super) seed: Seed,
    /// Port after port, lowest bit first.
    pub(super) controls: Arc<Vec<u8>>,
}

with_identity!(EncryptedInputs);

impl EncryptedInputs {
    /// The name and type of each value.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }
}

impl SearchKey {
    /// Encrypts one value for each of a diagram's input ports.
    pub fn encrypt_inputs(
        &self,
        ports: &[Port],
        values: &[Value],
        options: &Options,
    ) -> Result<EncryptedInputs> {
        Port::check_count(ports, values.len())?;
        let mut bits = Zeroizing::new(Vec::with_capacity(check_width(Port::total_width(ports))?));
        for (port, value) in ports.iter().zip(values) {
            bits.extend(Zeroizing::new(port.bits(value)?).iter());
        }
        let mut encryptor = Encryptor::new(self)?;
        let mut controls = vec![0; bits.len() * SET.control_bytes()];
        encryptor.fill(&mut controls, |index| bits[index], options.thread_count());
        Ok(EncryptedInputs {
            identity: self.identity().clone(),
            ports: ports.to_vec(),
            seed: encryptor.seed,
            controls: controls.into(),
        })
    }

    /// Encrypts an index into any table or truth table of 2^`bits` entries.
    pub fn encrypt_index(
        &self,
        index: impl Into<Value>,
        bits: u32,
        options: &Options,
    ) -> Result<EncryptedInputs> {
        self.encrypt_inputs(&[index_port(bits)], &[index.into()], options)
    }
}

impl Stored for EncryptedInputs {
    const KIND: Kind = Kind::public("search input", 1);

    fn header(&self) -> Header {
        self.identity
            .header(Self::KIND)
            .with("ports", &StoredPort::list(&self.ports))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.seed)?;
        body.bytes(&self.controls)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let ports = StoredPort::read(body, "ports")?;
        let bits = check_width(Port::total_width(&ports)).map_err(|error| body.damaged(error))?;
        Ok(Self {
            identity,
            ports,
            seed: body.array()?,
            controls: body.bytes(bits * SET.control_bytes())?.into(),
        })
    }
}

stored!(EncryptedInputs);

impl fmt::Debug for EncryptedInputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "EncryptedInputs({}; key {})",
            Port::list(&self.ports),
            self.key_id()
        )
    }
}
