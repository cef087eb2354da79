//! All the parties in one process, for trying a circuit and for timing.

use std::fmt;

use whorl_math::random::SecretRng;
use whorl_tfhe::Lwe;
use whorl_tfhe::multikey::{self, Decryptors};

use super::aggregate::aggregate;
use super::keygen::Party;
use super::message::Message;
use super::opening::{batch_size, with_randomness};
use super::result::ResultRows;
use super::setup::Setup;
use crate::ciphertext::Ciphertexts;
use crate::error::{Result, bail};
use crate::key::{PublicKey, ServerKey};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::value::Value;

/// Several parties that run the static protocol in one process, each with its own keys.
///
/// Whoever holds it can decrypt, so it protects the parties from a server but not from each other.
pub struct Group {
    parties: Vec<Party>,
    server: ServerKey,
    public: PublicKey,
    decryptors: Decryptors,
}

impl Group {
    /// Runs all four rounds and the aggregation.
    ///
    /// It refuses an insecure set unless the options allow one, and keys that would pass their memory limit.
    pub fn generate(params: &Params, parties: usize, options: &Options) -> Result<Self> {
        let names: Vec<_> = (1..=parties.min(params.parties()))
            .map(|number| format!("party{number}"))
            .collect();
        let setup = Setup::new(params, &names, false)?;
        if parties > params.parties() {
            let (name, room) = (params.name(), params.parties());
            bail!(
                Params,
                "{name:?} holds {room} parties, not {parties}: there is no room for party {}",
                room + 1
            );
        }
        options.check_secure(params.name(), params.is_secure())?;
        options.check_memory(
            format_args!("a server key for {parties} parties"),
            setup.sizes().server_memory,
        )?;

        let checked = options.silent().insecure(true);
        let party = |name: &String| Party::new(&setup, name, &checked);
        let mut parties = setup
            .founders
            .iter()
            .map(party)
            .collect::<Result<Vec<_>>>()?;
        let hellos = round(&mut parties, |_, party| party.hello())?;
        let commitments = round(&mut parties, |_, party| party.commit(&hellos))?;
        let public_shares = round(&mut parties, |_, party| party.reveal(&commitments))?;
        let key_shares = round(&mut parties, |done, party| {
            options.report("key shares", done as u64, names.len() as u64)?;
            party.contribute(&public_shares, &checked)
        })?;
        let (server, public) = (
            aggregate(&key_shares, &checked)?,
            parties[0].public_key(None)?,
        );
        let decryptors = Decryptors::new(
            &parties[0].session.seed(),
            &parties[0].joint(&setup.founders)?.1,
        );
        Ok(Self {
            parties,
            server,
            public,
            decryptors,
        })
    }

    /// The joint server key. Compile circuits for its parameters.
    pub fn server_key(&self) -> &ServerKey {
        &self.server
    }

    /// The joint public key, under which every party encrypts its inputs.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// Both rounds of joint decryption, for each of the result's ports.
    pub fn decrypt_all(&self, result: &Ciphertexts, options: &Options) -> Result<Vec<Value>> {
        let rows = self.decrypt_rows(&result.into(), options)?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// Like [`Self::decrypt_all`], for the selected rows of a result.
    pub fn decrypt_rows(&self, result: &ResultRows, options: &Options) -> Result<Vec<Vec<Value>>> {
        result
            .identity
            .check(&result.name, self.public.identity(), "the group")?;
        let mut bits = Vec::new();
        result.each_batch(batch_size(self.parties.len(), options)?, |wires| {
            options.report("bits", bits.len() as u64, result.bit_count() as u64)?;
            bits.extend(with_randomness(wires, options, |wire, rng| {
                self.decrypt_bit(wire, rng)
            })?);
            Ok(())
        })?;
        Ok(result.values(&bits))
    }

    /// Both rounds for one bit. The product that every party would compute is computed once.
    fn decrypt_bit(&self, wire: &Lwe, rng: &mut SecretRng) -> bool {
        let secrets = self.parties.iter().map(|party| &party.secret).enumerate();
        let terms = secrets
            .clone()
            .map(|(place, secret)| self.decryptors.encrypt_term(secret, place, wire, rng));
        let sample = self.decryptors.multiply(terms);
        multikey::combine(
            secrets.map(|(place, secret)| self.decryptors.share(secret, place, &sample, rng)),
        )
    }
}

fn round(
    parties: &mut [Party],
    step: impl Fn(usize, &mut Party) -> Result<Message>,
) -> Result<Vec<Message>> {
    parties
        .iter_mut()
        .enumerate()
        .map(|(place, party)| step(place, party))
        .collect()
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Group({} parties, key {})",
            self.parties.len(),
            self.server.key_id()
        )
    }
}
