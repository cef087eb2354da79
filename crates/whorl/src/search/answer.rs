//! What a search gives: a few encrypted bits.

use std::fmt;
use std::sync::Arc;

use whorl_tfhe::Lwe;

use super::SearchKey;
use super::evaluate::Outcome;
use super::preset::{self, Params, SET, with_identity};
use crate::error::{Error, ErrorKind, Result};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyId, KeyIdentity};
use crate::port::{Port, StoredPort};
use crate::value::Value;

/// The encrypted outputs of a [`Matcher`](super::Matcher) or a [`Diagram`](super::Diagram).
/// Clones are cheap.
#[derive(Clone)]
pub struct Answer {
    identity: KeyIdentity<Params>,
    ports: Vec<Port>,
    /// Port after port, lowest bit first.
    samples: Arc<[Lwe]>,
    cmux: u64,
}

with_identity!(Answer);

impl Answer {
    pub(super) fn new(key: KeyId, ports: Vec<Port>, outcome: Outcome) -> Self {
        Self {
            identity: preset::identity(key),
            ports,
            samples: outcome.samples.into(),
            cmux: outcome.gates,
        }
    }

    /// The name and type of each value.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// The CMux gates that computed it.
    pub fn cmux(&self) -> u64 {
        self.cmux
    }

    /// How many of its bits are not encrypted, because every input of this size gives them one value.
    pub fn public_bits(&self) -> usize {
        self.samples
            .iter()
            .filter(|sample| sample.is_trivial())
            .count()
    }

    pub(super) fn samples(&self) -> &[Lwe] {
        &self.samples
    }
}

impl SearchKey {
    /// Decrypts one value for each of [`Answer::ports`].
    pub fn decrypt(&self, answer: &Answer) -> Result<Vec<Value>> {
        let bits = self.decrypt_bits(answer)?;
        let mut rest = &bits[..];
        let value = |port: &Port| {
            let own;
            (own, rest) = rest.split_at(port.ty().width() as usize);
            Value::from_bits(own, port.ty())
        };
        Ok(answer.ports.iter().map(value).collect())
    }

    /// Decrypts the bits of each port in turn, lowest first: for a matcher, one bit for each pattern.
    pub fn decrypt_bits(&self, answer: &Answer) -> Result<Vec<bool>> {
        answer
            .identity
            .check("the answer", self.identity(), "the search key")?;
        let bits: Option<_> = answer
            .samples()
            .iter()
            .map(|sample| self.inner().decrypt(sample))
            .collect();
        bits.ok_or_else(|| {
            Error::new(
                ErrorKind::Noise,
                "the answer has more noise than any search leaves",
            )
        })
    }
}

impl Stored for Answer {
    const KIND: Kind = Kind::public("search answer", 1);

    fn header(&self) -> Header {
        self.identity
            .header(Self::KIND)
            .with("ports", &StoredPort::list(&self.ports))
            .with("cmux", &self.cmux)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        for sample in self.samples.iter() {
            body.lwe(sample)?;
        }
        Ok(())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let ports = StoredPort::read(body, "ports")?;
        let mut samples = Vec::new();
        for _ in 0..Port::total_width(&ports) {
            samples.push(body.lwe(SET.dimension())?);
        }
        Ok(Self {
            identity,
            ports,
            samples: samples.into(),
            cmux: body.detail("cmux")?,
        })
    }
}

stored!(Answer);

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Answer({}; key {})",
            Port::list(&self.ports),
            self.key_id()
        )
    }
}
