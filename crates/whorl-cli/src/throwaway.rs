//! The keys that `eval`, `bench` and `inspect --measure` make for one process.

use whorl::party::{Group, preset_for};
use whorl::{Ciphertexts, EncryptionKey, Options, Params, SecretKey, ServerKey, Value};

use crate::failure::{Failure, Outcome};
use crate::source::ParamsArg;

#[derive(clap::Args)]
pub struct KeyArgs {
    #[command(flatten)]
    params: ParamsArg,
    /// Play K parties, each with its own key; the default set is then the smallest secure one that holds them
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..))]
    parties: Option<u16>,
}

impl KeyArgs {
    /// The parameters, if they are the slot engine's.
    pub fn for_slots(&self) -> Outcome<Option<whorl::bgv::Params>> {
        match (self.params.for_slots(), self.parties) {
            (Some(_), Some(_)) => Err(Failure::usage(
                "slots have no joint keys; leave out --params or --parties",
            )),
            (params, _) => Ok(params),
        }
    }

    /// The parameters, and the number of parties unless there is one ordinary key.
    pub fn resolve(&self) -> Outcome<(Params, Option<usize>)> {
        let asked = self.parties.map(usize::from);
        let params = match (self.params.given()?, asked) {
            (Some(params), _) => params,
            (None, Some(parties @ 2..)) => preset_for(parties)?,
            (None, _) => Params::default(),
        };
        let parties = asked.unwrap_or(params.parties());
        let joint = parties > 1 || params.parties() > 1;
        Ok((params, joint.then_some(parties)))
    }
}

pub enum Keys {
    Single(Box<(SecretKey, ServerKey)>),
    Joint(Box<Group>),
}

impl Keys {
    pub fn generate(params: &Params, parties: Option<usize>, options: &Options) -> Outcome<Self> {
        Ok(match parties {
            None => Self::Single(whorl::keygen(params, options)?.into()),
            Some(parties) => Self::Joint(Group::generate(params, parties, options)?.into()),
        })
    }

    pub fn server(&self) -> &ServerKey {
        match self {
            Self::Single(keys) => &keys.1,
            Self::Joint(group) => group.server_key(),
        }
    }

    /// Whichever party an input belongs to, it is encrypted under the joint public key.
    pub fn encrypting(&self) -> EncryptionKey {
        match self {
            Self::Single(keys) => (&keys.0).into(),
            Self::Joint(group) => group.public_key().into(),
        }
    }

    pub fn decrypt_all(
        &self,
        outputs: &Ciphertexts,
        options: &Options,
    ) -> whorl::Result<Vec<Value>> {
        match self {
            Self::Single(keys) => keys.0.decrypt_all(outputs),
            Self::Joint(group) => group.decrypt_all(outputs, options),
        }
    }
}
