//! What the parties agree on before they start, and the identities that follow from it.

use whorl_math::random::Seed;
use whorl_params::multikey::Decryption;
use whorl_params::{Literal, Order, presets};
use whorl_program::message::shortened;
use whorl_tfhe::multikey::{PublicShare, RotationShare};

use super::Digest;
use crate::error::{Result, bail};
use crate::identity::{KeyId, KeyIdentity};
use crate::parameter_set::Params;

/// The most parties that a dynamic group may ever hold.
pub(super) const MAX_PARTIES: usize = 1024;
const MAX_NAME_BYTES: usize = 64;

/// The smallest secure preset for that many parties.
pub fn preset_for(parties: usize) -> Result<Params> {
    let sets = presets::all().into_iter().map(|preset| preset.params);
    let mut fitting: Vec<_> = sets.filter(|set| set.parties >= parties.max(2)).collect();
    fitting.sort_by_key(|set| set.parties);
    match fitting.into_iter().find(whorl_params::Params::is_secure) {
        Some(set) => Ok(Params::from_inner(set)),
        None => bail!(
            Params,
            "no secure preset holds {parties} parties; make a set with `whorl params search --parties {parties}`"
        ),
    }
}

/// The parameters, the founding parties and the variant. Every party must start from an equal one.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub(super) params: Params,
    /// Sorted.
    pub(super) founders: Vec<String>,
    pub(super) dynamic: bool,
}

/// Predicted sizes in bytes, when as many founders take part as the parameters allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// One party's key share, which is the only large message of key generation.
    pub key_share: u64,
    /// The joint server key's file.
    pub server_key: u64,
    /// The memory of a server that runs programs with it.
    pub server_memory: u64,
    /// One party's opening, for each bit of a result.
    pub opening_per_bit: u64,
}

impl Setup {
    /// The static variant: these parties, and only all of them together, compute and decrypt.
    ///
    /// A name has 1 to 64 ASCII letters, digits, hyphens and underscores. Their order does not matter.
    pub fn fixed(params: &Params, parties: &[&str]) -> Result<Self> {
        Self::new(params, parties, false)
    }

    /// The dynamic variant: any subset that the parameters can hold computes and decrypts, and others may join
    /// later. Each subset needs a key share from each of its members.
    pub fn dynamic(params: &Params, founders: &[&str]) -> Result<Self> {
        Self::new(params, founders, true)
    }

    pub(super) fn new(
        params: &Params,
        founders: &[impl AsRef<str>],
        dynamic: bool,
    ) -> Result<Self> {
        if params.parties() < 2 {
            bail!(
                Params,
                "{:?} is a set for one key; take a multi-key one, such as multikey4",
                params.name()
            );
        }
        let founders = sorted_names(founders)?;
        if !dynamic {
            check_room(params, &founders)?;
        }
        Ok(Self {
            params: params.clone(),
            founders,
            dynamic,
        })
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The founding parties, sorted by name.
    pub fn founders(&self) -> &[String] {
        &self.founders
    }

    /// Whether this is the dynamic variant.
    pub fn is_dynamic(&self) -> bool {
        self.dynamic
    }

    /// What key generation and decryption will take.
    pub fn sizes(&self) -> Sizes {
        let members = self.founders.len().min(self.params.parties());
        let server_key = members as u64 * self.key_share_bytes();
        let prepared = Literal {
            parties: members,
            ..self.literal().clone()
        }
        .sizes()
        .prepared_key;
        Sizes {
            key_share: self.key_share_bytes(),
            server_key,
            server_memory: server_key + prepared,
            opening_per_bit: (Decryption::among(members).term_len(members - 1)
                * Decryption::SENT_BYTES) as u64,
        }
    }

    pub(super) fn literal(&self) -> &Literal {
        self.params.inner().literal()
    }

    pub(super) fn key_share_bytes(&self) -> u64 {
        let set = self.literal();
        let switch = 4 * (set.glwe_dimension() * set.key_switch.gadget.levels) as u64;
        8 * ((set.glwe_rank + 1) * RotationShare::column_len(set)) as u64 + switch
    }

    /// The parties that work together, sorted: those `named`, or else all the `known`.
    pub(super) fn members(&self, named: Option<&[&str]>, known: &[&str]) -> Result<Vec<String>> {
        let members = match named {
            None if !self.dynamic => return Ok(self.founders.clone()),
            named => sorted_names(named.unwrap_or(known))?,
        };
        if !self.dynamic {
            if let Some(stranger) = members.iter().find(|name| !self.founders.contains(name)) {
                bail!(
                    Value,
                    "{stranger} is not one of the parties, which are {}",
                    self.founders.join(", ")
                );
            } else if let Some(absent) = self.founders.iter().find(|name| !members.contains(name)) {
                bail!(
                    Value,
                    "{absent} cannot be left out: only the dynamic variant works with a subset"
                );
            }
        }
        check_room(&self.params, &members)?;
        Ok(members)
    }
}

fn check_room(params: &Params, names: &[String]) -> Result<()> {
    if let Some(extra) = names.get(params.parties()) {
        let (name, room, count) = (params.name(), params.parties(), names.len());
        bail!(
            Params,
            "{name:?} holds {room} parties, and {count} are named: there is no room for {extra}"
        );
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !plain || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        let name = shortened(name);
        bail!(
            Value,
            "{name:?} cannot name a party: use 1 to 64 ASCII letters, digits, hyphens and underscores"
        );
    }
    Ok(())
}

pub(super) fn sorted_names(names: &[impl AsRef<str>]) -> Result<Vec<String>> {
    if !(1..=MAX_PARTIES).contains(&names.len()) {
        bail!(
            Value,
            "from 1 to {MAX_PARTIES} parties are needed, not {}",
            names.len()
        );
    }
    names
        .iter()
        .try_for_each(|name| check_name(name.as_ref()))?;
    let mut names: Vec<String> = names.iter().map(|name| name.as_ref().into()).collect();
    names.sort();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        bail!(Value, "{} is named twice", pair[0]);
    }
    Ok(names)
}

/// One run of the protocol.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Session {
    pub setup: Setup,
    /// One from each founder; none before the hellos are in.
    pub nonces: Vec<Seed>,
}

impl Session {
    /// The seed of the common random polynomials. It is a hash, so no party can choose it, and one party's fresh
    /// nonce makes it new.
    pub fn seed(&self) -> Seed {
        let mut hasher = blake3::Hasher::new_derive_key("whorl multi-key session 1");
        hasher.update(
            format!("{} {};", self.setup.dynamic, self.setup.founders.join(",")).as_bytes(),
        );
        *hasher
            .update(self.nonces.as_flattened())
            .finalize()
            .as_bytes()
    }

    pub fn id(&self) -> KeyId {
        KeyId::derive("whorl multi-key session identity 1", &self.seed())
    }

    /// A public share's commitment, which also identifies it. The share is random enough to need no salt.
    pub fn commitment(&self, name: &str, share: &PublicShare) -> Digest {
        let mut bytes = format!("{name};").into_bytes();
        bytes.extend(share.input.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(share.ring.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(share.wide.iter().flat_map(|word| word.to_le_bytes()));
        *blake3::keyed_hash(&self.seed(), &bytes).as_bytes()
    }

    /// The joint key of the members with these commitments, in order.
    pub fn joint_identity(&self, names: &[String], commitments: &[Digest]) -> Result<KeyIdentity> {
        let id = KeyId::derive(
            "whorl multi-key joint identity 1",
            commitments.as_flattened(),
        );
        let (set, parties) = (self.setup.literal(), commitments.len());
        let params = match set.order {
            Order::SwitchThenRotate => self.setup.params.clone(),
            // A wire's length then follows the number of members, and readers take it from the parameters.
            Order::RotateThenSwitch if parties > 1 => Params::from_literal(Literal {
                parties,
                ..set.clone()
            })?,
            Order::RotateThenSwitch => bail!(Params, "{:?} needs at least 2 members", set.name),
        };
        let mut identity = KeyIdentity::new(id, params);
        identity.members.names = names.into();
        Ok(identity)
    }
}
