//! The named values of a ciphertext file.

use std::collections::HashSet;
use std::fmt;

use super::{Bits, Ciphertext, Naming, Offer};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::key::Owner;
use crate::port::{Port, StoredPort};

/// Named ciphertexts under one key: some or all inputs of a circuit, or a run's outputs.
#[derive(Clone)]
pub struct Ciphertexts {
    owner: Owner,
    naming: Naming,
    ports: Vec<Port>,
    values: Vec<Ciphertext>,
    /// The file that they came from, for messages.
    source: Option<String>,
}

impl Ciphertexts {
    /// Gathers at least one value, each for the input port of its name.
    pub fn named<'a>(values: impl IntoIterator<Item = (&'a str, &'a Ciphertext)>) -> Result<Self> {
        let (names, values): (Vec<_>, Vec<_>) = values
            .into_iter()
            .map(|(name, value)| (name, value.clone()))
            .unzip();
        let Some(owner) = values.first().map(|first| first.owner().clone()) else {
            bail!(Value, "at least one ciphertext is needed");
        };
        let (mut ports, mut seen, mut first) = (Vec::new(), HashSet::new(), 0u32);
        for (&name, value) in names.iter().zip(&values) {
            value.owner().check(name, &owner, names[0])?;
            if !seen.insert(name) {
                bail!(Value, "{name} is given twice");
            }
            ports.push(Port::lone(name, value.ty(), first));
            first = first.saturating_add(value.ty().width());
        }
        Ok(Self::inputs(&owner, &ports, values))
    }

    pub(crate) fn inputs(owner: &Owner, ports: &[Port], values: Vec<Ciphertext>) -> Self {
        Self {
            owner: owner.clone(),
            naming: Naming::Inputs,
            ports: ports.to_vec(),
            values,
            source: None,
        }
    }

    pub(crate) fn outputs(owner: &Owner, ports: &[Port], values: Vec<Ciphertext>) -> Self {
        Self {
            naming: Naming::Outputs,
            ..Self::inputs(owner, ports, values)
        }
    }

    /// The name and type of each value.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// One for each of [`Self::ports`].
    pub fn values(&self) -> &[Ciphertext] {
        &self.values
    }

    /// The value of that name.
    pub fn get(&self, name: &str) -> Option<&Ciphertext> {
        self.ports
            .iter()
            .position(|port| port.name() == name)
            .map(|index| &self.values[index])
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    pub(crate) fn name(&self) -> &str {
        self.source.as_deref().unwrap_or("the ciphertext")
    }

    pub(crate) fn offer(&self) -> Offer<'_> {
        Offer {
            name: self.name(),
            naming: self.naming,
            ports: &self.ports,
        }
    }
}

/// One unnamed value, which a run gives to the first port that no name has claimed.
impl From<&Ciphertext> for Ciphertexts {
    fn from(value: &Ciphertext) -> Self {
        let named = Self::inputs(
            value.owner(),
            &[Port::lone("value", value.ty(), 0)],
            vec![value.clone()],
        );
        Self {
            naming: Naming::Unnamed,
            ..named
        }
    }
}

impl From<Ciphertext> for Ciphertexts {
    fn from(value: Ciphertext) -> Self {
        Self::from(&value)
    }
}

impl Stored for Ciphertexts {
    const KIND: Kind = Kind::public("ciphertext", 1);

    fn header(&self) -> Header {
        self.owner
            .header(Self::KIND)
            .with("role", &self.naming)
            .with("ports", &StoredPort::list(&self.ports))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.values
            .iter()
            .try_for_each(|value| value.bits().write(body))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let (owner, naming, ports) = (
            Owner::read(body)?,
            body.detail("role")?,
            StoredPort::read(body, "ports")?,
        );
        let read = |port: &Port| {
            let bits = Bits::read(body, owner.literal(), port.ty().width() as usize)?;
            Ok(Ciphertext::new(&owner, port.ty(), bits))
        };
        let values = ports.iter().map(read).collect::<Result<_>>()?;
        Ok(Self {
            owner,
            naming,
            ports,
            values,
            source: Some(body.name().into()),
        })
    }
}

stored!(Ciphertexts);

impl fmt::Debug for Ciphertexts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Ciphertexts({}; key {})",
            Port::list(&self.ports),
            self.owner.id
        )
    }
}
