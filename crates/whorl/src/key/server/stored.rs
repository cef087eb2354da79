//! A server key's file.
//!
//! Version 1 holds the main part alone, and a key in the small form is still written so. Version 2 goes on
//! with the part that packs results and the part for circuit bootstraps, each if its header says so.

use whorl_params::Literal;
use whorl_tfhe::control::StoredControlKey;
use whorl_tfhe::packing::StoredPackingKey;
use whorl_tfhe::{self as tfhe, Seed, StoredServerKey};

use super::{Material, ServerKey};
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyIdentity;
use crate::key::joint::read_joint;

const PACKING: &str = "packing";
const CONTROLS: &str = "circuit_bootstrap";

impl Material for StoredServerKey {
    fn write(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.seed)?;
        body.u64s(&self.rotation_bodies)?;
        body.u32s(&self.switch_bodies)
    }

    fn prepare(&self, set: &Literal, threads: usize) -> tfhe::ServerKey {
        tfhe::ServerKey::prepare(set, self, threads)
    }
}

fn read_main(body: &mut Reader<'_>, set: &Literal) -> Result<Box<dyn Material>> {
    if set.parties > 1 {
        return Ok(Box::new(read_joint(body, set)?));
    }
    let (rotation_len, switch_len) = StoredServerKey::lengths(set);
    Ok(Box::new(StoredServerKey {
        seed: body.array()?,
        rotation_bodies: body.u64s(rotation_len)?,
        switch_bodies: body.u32s(switch_len)?,
    }))
}

/// A further part's seed and bodies, if the file has it. `byte_len` is `None` if the set has no such part.
fn read_part(
    body: &mut Reader<'_>,
    name: &str,
    byte_len: Option<usize>,
) -> Result<Option<(Seed, Vec<u8>)>> {
    if body.version() == 1 || !body.detail::<bool>(name)? {
        return Ok(None);
    }
    let Some(byte_len) = byte_len else {
        return Err(body.damaged("it has a part that its parameters do not"));
    };
    Ok(Some((body.array()?, body.bytes(byte_len)?)))
}

impl Stored for ServerKey {
    const KIND: Kind = Kind::public("server key", 2);

    fn header(&self) -> Header {
        let header = self.identity.header(Self::KIND);
        match (self.parts.packing.is_some(), self.parts.controls.is_some()) {
            (false, false) => header.at_version(1),
            (packing, controls) => header.with(PACKING, &packing).with(CONTROLS, &controls),
        }
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.parts.main.write(body)?;
        if let Some(packing) = &self.parts.packing {
            body.bytes(&packing.seed)?;
            body.bytes(&packing.bodies)?;
        }
        if let Some(controls) = &self.parts.controls {
            body.bytes(&controls.seed)?;
            body.bytes(&controls.bodies)?;
        }
        Ok(())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let set = identity.literal();
        let main = read_main(body, set)?;
        let packing = read_part(body, PACKING, StoredPackingKey::byte_len(set))?;
        let controls = read_part(body, CONTROLS, StoredControlKey::byte_len(set))?;
        Ok(Self::of_parts(
            &identity,
            main,
            packing.map(|(seed, bodies)| StoredPackingKey { seed, bodies }),
            controls.map(|(seed, bodies)| StoredControlKey { seed, bodies }),
        ))
    }
}

stored!(ServerKey);
