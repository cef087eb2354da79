//! Turning answers into ordinary ciphertexts, which any circuit takes.

use std::fmt;

use whorl_math::parallel;
use whorl_tfhe::leveled::Conversion;

use super::preset::{self, SET};
use super::{Answer, SearchKey};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyId;
use crate::key::{Owner, SecretKey, ServerKey, system_rng};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;

/// Lets a server turn the answers of one [`SearchKey`] into ciphertexts of one [`SecretKey`].
///
/// It holds the search key encrypted under that secret key. So it is safe with the server, but whoever
/// has both it and the secret key can read all that the search key has encrypted.
#[derive(Clone)]
pub struct SwitchKey {
    source: KeyId,
    target: Owner,
    inner: Conversion,
}

impl SearchKey {
    /// Makes the key that switches this key's answers to `target`.
    ///
    /// If the target's parameters are not secure, then neither is this key any more, so the options
    /// must allow that.
    pub fn switch_key(&self, target: &SecretKey, options: &Options) -> Result<SwitchKey> {
        let params = target.params();
        options.check_secure(params.name(), params.is_secure())?;
        let Some(inner) = Conversion::generate(
            self.inner(),
            target.inner(),
            params.inner(),
            &mut system_rng()?,
        ) else {
            bail!(
                Params,
                "the parameters {:?} are too noisy to take a search's answer; use gate or lut5",
                params.name()
            );
        };
        Ok(SwitchKey {
            source: self.key_id(),
            target: target.owner().clone(),
            inner,
        })
    }
}

impl SwitchKey {
    /// The answer's values as ordinary ciphertexts, named as its ports. Each bit takes one bootstrap.
    pub fn convert(
        &self,
        answer: &Answer,
        server: &ServerKey,
        options: &Options,
    ) -> Result<Ciphertexts> {
        answer
            .key_id()
            .check("the answer", self.source, "the switch key's search key")?;
        self.target
            .check("the switch key", server.owner(), "the server key")?;
        let switch = self.inner.prepare(&SET, self.target.params.inner());
        let server = server.engine(options)?.key;
        let threads = options.thread_count();
        let samples = answer.samples();
        let mut wires = Vec::with_capacity(samples.len());
        for round in samples.chunks(server.batch_size() * threads) {
            options.report("bootstraps", wires.len() as u64, samples.len() as u64)?;
            let batches: Vec<_> = round.chunks(round.len().div_ceil(threads)).collect();
            let converted = parallel::map(threads, &batches, |batch| {
                Conversion::apply(&switch, server, &mut server.workspace(), batch)
            });
            wires.extend(converted.into_iter().flatten());
        }
        let mut wires = wires.into_iter();
        let value = |port: &Port| {
            let bits = Bits::Wires(wires.by_ref().take(port.ty().width() as usize).collect());
            Ciphertext::new(&self.target, port.ty(), bits)
        };
        Ok(Ciphertexts::outputs(
            &self.target,
            answer.ports(),
            answer.ports().iter().map(value).collect(),
        ))
    }
}

impl Stored for SwitchKey {
    const KIND: Kind = Kind::public("search switch key", 1);

    fn header(&self) -> Header {
        let header = self
            .target
            .header(Self::KIND)
            .with("search_key", &self.source.to_string());
        header
            .with("search_params", &preset::stored_form())
            .with("gadget", &self.inner.gadget)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.inner.seed)?;
        body.u32s(&self.inner.bodies)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        preset::check_known(&body.detail("search_params")?, body)?;
        let (target, gadget) = (Owner::read(body)?, body.detail("gadget")?);
        let source = KeyId::parse(&body.detail::<String>("search_key")?);
        let source = source.ok_or_else(|| body.damaged("it names no search key"))?;
        if !fits(&target.params, gadget) {
            return Err(body.damaged("its gadget is too noisy for its parameters"));
        }
        let inner = Conversion {
            gadget,
            seed: body.array()?,
            bodies: body.u32s(SET.dimension() * gadget.levels)?,
        };
        Ok(Self {
            source,
            target,
            inner,
        })
    }
}

fn fits(params: &Params, gadget: whorl_params::Gadget) -> bool {
    params.parties() == 1 && Conversion::gadgets(&SET, params.inner()).contains(&gadget)
}

stored!(SwitchKey);

impl fmt::Debug for SwitchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SwitchKey({} -> {})", self.source, self.target.id)
    }
}
