//! The named values of a ciphertext file.

use std::collections::HashSet;
use std::fmt;

use whorl_tfhe::packing::PackedWires;

use super::{Bits, Ciphertext, Naming, Offer};
use crate::binding::place_offers;
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, identified};
use crate::parameter_set::Params;
use crate::port::{Port, StoredPort};

/// Named ciphertexts under one key: some or all inputs of a circuit, or a run's outputs.
#[derive(Clone)]
pub struct Ciphertexts {
    identity: KeyIdentity,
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
        let Some(identity) = values.first().map(|first| first.identity().clone()) else {
            bail!(Value, "at least one ciphertext is needed");
        };
        let mut ports = Vec::new();
        let mut seen = HashSet::new();
        let mut first = 0u32;
        for (&name, value) in names.iter().zip(&values) {
            value.identity().check(name, &identity, names[0])?;
            if !seen.insert(name) {
                bail!(Value, "{name} is given twice");
            }
            ports.push(Port::lone(name, value.ty(), first).with_bounds(value.bounds().clone()));
            first = first.saturating_add(value.ty().width());
        }
        Ok(Self::inputs(&identity, &ports, values))
    }

    pub(crate) fn inputs(identity: &KeyIdentity, ports: &[Port], values: Vec<Ciphertext>) -> Self {
        Self {
            identity: identity.clone(),
            naming: Naming::Inputs,
            ports: ports.to_vec(),
            values,
            source: None,
        }
    }

    /// A run's results. Each takes the bounds of its port.
    pub(crate) fn outputs(identity: &KeyIdentity, ports: &[Port], values: Vec<Ciphertext>) -> Self {
        let values = values
            .into_iter()
            .zip(ports)
            .map(|(value, port)| value.with_bounds(port.bounds().clone()))
            .collect();
        Self {
            naming: Naming::Outputs,
            ..Self::inputs(identity, ports, values)
        }
    }

    /// A run's results, from the bits of all `ports` in a row.
    #[allow(dead_code)]
    pub(crate) fn packed_outputs(
        identity: &KeyIdentity,
        ports: &[Port],
        packed: &PackedWires,
    ) -> Self {
        let mut values = Vec::with_capacity(ports.len());
        let mut next = 0;
        for port in ports {
            let width = port.ty().width() as usize;
            let bits = Bits::Results(packed.slice(next..next + width));
            values.push(Ciphertext::new(identity, port.ty(), bits));
            next += width;
        }
        Self::outputs(identity, ports, values)
    }

    /// The same names, types and bounds, with other bits under another key.
    pub(crate) fn with_bits(&self, identity: &KeyIdentity, bits: Vec<Bits>) -> Self {
        let value = |(old, bits): (&Ciphertext, Bits)| {
            Ciphertext::new(identity, old.ty(), bits).with_bounds(old.bounds().clone())
        };
        Self {
            identity: identity.clone(),
            naming: self.naming,
            ports: self.ports.clone(),
            values: self.values.iter().zip(bits).map(value).collect(),
            source: self.source.clone(),
        }
    }

    /// The value for each of a circuit's `ports`, in the port's type. Only a clock may have none.
    #[allow(dead_code)]
    pub(crate) fn bind(ports: &[Port], inputs: &[Self]) -> Result<Vec<Option<Ciphertext>>> {
        let offers: Vec<_> = inputs.iter().map(Self::offer).collect();
        let mut values = Vec::with_capacity(ports.len());
        for (port, place) in ports.iter().zip(place_offers(ports, &offers)?) {
            let Some((source, index)) = place else {
                values.push(None);
                continue;
            };
            let input = &inputs[source];
            let value = input.values[index].fitted(port);
            values.push(Some(value.map_err(|error| error.at(input.name()))?));
        }
        Ok(values)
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

    #[allow(dead_code)]
    pub(crate) fn owner(&self) -> &KeyIdentity {
        &self.identity
    }

    pub(crate) fn identity(&self) -> &KeyIdentity {
        &self.identity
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
            value.identity(),
            &[Port::lone("value", value.ty(), 0).with_bounds(value.bounds().clone())],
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
    const KIND: Kind = Kind::public("ciphertext", 2);

    fn header(&self) -> Header {
        let is_old = self
            .values
            .iter()
            .all(|value| value.bits().fits_version_1());
        self.identity
            .header(Self::KIND)
            .at_version(if is_old { 1 } else { Self::KIND.version })
            .with("role", &self.naming)
            .with("ports", &StoredPort::list(&self.ports))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        Bits::write_all(self.values.iter().map(Ciphertext::bits), body)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity: KeyIdentity = KeyIdentity::read(body)?;
        let naming = body.detail("role")?;
        let ports = StoredPort::read(body, "ports")?;
        let widths: Vec<usize> = ports
            .iter()
            .map(|port| port.ty().width() as usize)
            .collect();
        let mut values = Vec::with_capacity(ports.len());
        for (port, bits) in ports
            .iter()
            .zip(Bits::read_all(body, identity.literal(), &widths)?)
        {
            values.push(
                Ciphertext::new(&identity, port.ty(), bits).with_bounds(port.bounds().clone()),
            );
        }
        Ok(Self {
            identity,
            naming,
            ports,
            values,
            source: Some(body.name().into()),
        })
    }
}

stored!(Ciphertexts);
identified!(Params => Ciphertexts);

impl fmt::Debug for Ciphertexts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Ciphertexts({}; key {})",
            Port::list(&self.ports),
            self.identity.id
        )
    }
}
