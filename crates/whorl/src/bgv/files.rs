//! Keys and ciphertexts in the common container; docs/bgv.md gives their bodies.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use whorl_bgv::Input;

use super::ciphertext::{Layout, Space};
use super::{Ciphertext, Definition, Params, PublicKey, SecretKey, ServerKey};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Named {
    name: String,
    definition: Definition,
}

impl Input for Reader<'_> {
    type Error = Error;

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        Reader::fill(self, bytes)
    }

    fn damaged(&self, reason: &str) -> Error {
        Reader::damaged(self, reason)
    }
}

impl Space {
    fn header(&self, kind: Kind) -> Header {
        Header::new(
            kind,
            self.id,
            &Named {
                name: self.params.name().into(),
                definition: self.params.definition(),
            },
        )
    }

    fn read(reader: &Reader) -> Result<Arc<Self>> {
        let params = Params::new(reader.params::<Named>()?.definition)
            .map_err(|error| reader.damaged(error))?;
        Ok(Self::new(reader.key(), &params))
    }
}

macro_rules! stored_keys {
    ($($type:ident: $kind:expr, |$space:ident, $key:ident| $value:expr;)+) => {$(
        impl Stored for $type {
            const KIND: Kind = $kind;

            fn header(&self) -> Header {
                self.space.header(Self::KIND)
            }

            fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
                self.key.write(&self.space.context, &mut |bytes| body.bytes(bytes))
            }

            fn read_body(body: &mut Reader<'_>) -> Result<Self> {
                let $space = Space::read(body)?;
                let $key = whorl_bgv::$type::read(&$space.context, body)?;
                Ok($value)
            }
        }
    )+};
}
stored_keys! {
    SecretKey: Kind::secret("BGV secret key", 1), |space, key| Self { space, key };
    PublicKey: Kind::public("BGV public key", 1), |space, key| Self { space, key };
    ServerKey: Kind::public("BGV server key", 1), |space, key| Self { space, key: Arc::new(key), recryptors: Arc::default() };
}

impl Stored for Ciphertext {
    const KIND: Kind = Kind::public("BGV ciphertext", 1);

    fn header(&self) -> Header {
        let Layout {
            len,
            integers,
            zero_padded,
        } = self.layout;
        let header = self
            .space
            .header(Self::KIND)
            .with("values", &len)
            .with("integers", &integers);
        header
            .with("zero_padded", &zero_padded)
            .with("capacity_bits", &(self.capacity() as u32))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.raw()
            .write(&self.space.context, &mut |bytes| body.bytes(bytes))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let space = Space::read(body)?;
        let (len, integers, zero_padded) = (
            body.detail("values")?,
            body.detail("integers")?,
            body.detail("zero_padded")?,
        );
        if !(1..=space.params.slots()).contains(&len) {
            return Err(body.damaged("its count of values does not fit its slots"));
        }
        Ok(Self::new(
            &space,
            Layout {
                len,
                integers,
                zero_padded,
            },
            whorl_bgv::Ciphertext::read(&space.context, body)?,
        ))
    }
}

stored!(secret SecretKey);
stored!(PublicKey);
stored!(ServerKey);
stored!(Ciphertext);
