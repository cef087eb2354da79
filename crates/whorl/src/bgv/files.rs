//! Keys and ciphertexts in the common container; docs/files.md gives their bodies.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use whorl_bgv::{Input, Server, Wear};

use super::ciphertext::{KeyContext, Layout, MAX_PARTS, Part};
use super::{Ciphertext, Definition, Params, PublicKey, SecretKey, ServerKey};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, KeyParams};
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

impl KeyParams for Params {
    fn stored(&self) -> serde_json::Value {
        let named = Named {
            name: self.name().into(),
            definition: self.definition(),
        };
        serde_json::to_value(named).expect("a definition is plain data")
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        Self::new(file.params::<Named>()?.definition).map_err(|error| file.damaged(error))
    }

    fn same_as(&self, other: &Self) -> bool {
        self == other
    }
}

/// For the keys that encrypt, which differ only in their kind.
macro_rules! stored_key {
    ($type:ident, $kind:expr) => {
        impl Stored for $type {
            const KIND: Kind = $kind;

            fn header(&self) -> Header {
                self.identity().header(Self::KIND)
            }

            fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
                self.key
                    .write(&self.context.tables, &mut |bytes| body.bytes(bytes))
            }

            fn read_body(body: &mut Reader<'_>) -> Result<Self> {
                let context = KeyContext::new(KeyIdentity::read(body)?);
                let key = Arc::new(whorl_bgv::$type::read(&context.tables, body)?);
                Ok(Self { context, key })
            }
        }
    };
}
stored_key!(SecretKey, Kind::secret("BGV secret key", 1));
stored_key!(PublicKey, Kind::public("BGV public key", 1));

impl Stored for ServerKey {
    const KIND: Kind = Kind::public("BGV server key", 1);

    fn header(&self) -> Header {
        self.identity().header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.server
            .key
            .write(&self.context.tables, &mut |bytes| body.bytes(bytes))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let context = KeyContext::new(KeyIdentity::read(body)?);
        let key = whorl_bgv::ServerKey::read(&context.tables, body)?;
        let server = Arc::new(Server::new(key));
        Ok(Self { context, server })
    }
}

impl Stored for Ciphertext {
    const KIND: Kind = Kind::public("BGV ciphertext", 2);

    fn header(&self) -> Header {
        self.identity()
            .header(Self::KIND)
            .with("values", &self.layout.len)
            .with("integers", &self.layout.integers)
            .with("zero_padded", &self.layout.zero_padded)
            .with("capacity_bits", &(self.capacity() as u32))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        let tables = &self.context.tables;
        for (index, part) in self.parts.iter().enumerate() {
            let raw = match part.seed {
                Some(_) => self.raw(index),
                None => &tables.compact(self.raw(index)),
            };
            body.u64s(&raw.wear().words())?;
            body.blob(&raw.pack(tables, part.seed.as_ref()))?;
        }
        Ok(())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let context = KeyContext::new(KeyIdentity::read(body)?);
        let layout = Layout {
            len: body.detail("values")?,
            integers: body.detail("integers")?,
            zero_padded: body.detail("zero_padded")?,
        };
        let parts = if body.version() == 1 { 1 } else { MAX_PARTS };
        if !(1..=parts * context.identity.params.slots()).contains(&layout.len) {
            return Err(body.damaged("its count of values does not fit its slots"));
        }
        let tables = &context.tables;
        if body.version() == 1 {
            return Self::computed(&context, layout, |_| {
                whorl_bgv::Ciphertext::read(tables, body)
            });
        }
        Self::from_parts(&context, layout, |_| {
            let wear = Wear::from_words(tables.params(), [body.u64()?, body.u64()?, body.u64()?]);
            let bytes = body.blob()?;
            match wear.and_then(|wear| whorl_bgv::Ciphertext::unpack(tables, wear, &bytes)) {
                Some((raw, seed)) => Ok(Part::new(raw, seed, layout)),
                None => Err(body.damaged("it holds an impossible ciphertext")),
            }
        })
    }
}

stored!(secret SecretKey);
stored!(PublicKey);
stored!(ServerKey);
stored!(Ciphertext);
