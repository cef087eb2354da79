//! One party's side of key generation.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use whorl_math::random::Seed;
use whorl_tfhe::multikey::{Member, PartySecret, PublicShare, joint_public_key};

use super::Digest;
use super::message::{Body, KeyShare, Message, one_each, round};
use super::setup::{MAX_PARTIES, Session, Setup, check_name};
use crate::error::{Result, bail};
use crate::identity::{KeyIdentity, system_rng};
use crate::key::PublicKey;
use crate::options::Options;

/// One party's secret keys, and what it has learnt in the rounds so far. It never leaves that party.
///
/// Each step that takes `&mut self` must be saved before its message is sent. A step that fails changes nothing.
#[derive(Clone)]
pub struct Party {
    pub(super) name: String,
    pub(super) secret: PartySecret,
    pub(super) nonce: Seed,
    pub(super) session: Session,
    /// The founders', in order, once this party has revealed its share. A latecomer has none.
    pub(super) commitments: Vec<Digest>,
    /// Its own from the time that it commits, and the others' from the time that it contributes.
    pub(super) shares: BTreeMap<String, PublicShare>,
    pub(super) contributed: bool,
}

impl Party {
    /// Makes the secret keys of the founder `name`.
    ///
    /// It refuses an insecure set unless the options allow one, and keys that would pass their memory limit.
    pub fn new(setup: &Setup, name: &str, options: &Options) -> Result<Self> {
        check_name(name)?;
        if !setup.founders.iter().any(|founder| founder == name) {
            bail!(
                Value,
                "{name} is not one of the parties, which are {}",
                setup.founders.join(", ")
            );
        }
        Self::generate(
            Session {
                setup: setup.clone(),
                nonces: Vec::new(),
            },
            name,
            options,
        )
    }

    /// Joins a dynamic group after its founding, given any of its parties' public shares.
    ///
    /// The message is the latecomer's own public share. It and the parties that are to work with it then each
    /// [`Self::contribute`] for their subset.
    pub fn join_late(name: &str, group: &Message, options: &Options) -> Result<(Self, Message)> {
        check_name(name)?;
        group.check_round(round::PUBLIC_SHARE)?;
        if !group.setup().dynamic {
            bail!(
                Value,
                "{name} cannot join: {group} is from the static variant, whose parties are fixed"
            );
        } else if name == group.sender
            || group.setup().founders.iter().any(|founder| founder == name)
        {
            bail!(Value, "the group has a party named {name} already");
        }
        let mut party = Self::generate(group.session.clone(), name, options)?;
        let share = party
            .secret
            .public_share(&party.session.seed(), &mut system_rng()?);
        party.shares.insert(name.into(), share.clone());
        let message = party.message(Body::PublicShare(share));
        Ok((party, message))
    }

    fn generate(session: Session, name: &str, options: &Options) -> Result<Self> {
        let (setup, mut rng) = (&session.setup, system_rng()?);
        options.check_secure(setup.params.name(), setup.params.is_secure())?;
        options.check_memory(format_args!("{name}'s key share"), setup.sizes().key_share)?;
        Ok(Self {
            name: name.into(),
            secret: PartySecret::generate(setup.literal(), &mut rng),
            nonce: rng.seed(),
            session,
            commitments: Vec::new(),
            shares: BTreeMap::new(),
            contributed: false,
        })
    }

    /// The party's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it agreed to.
    pub fn setup(&self) -> &Setup {
        &self.session.setup
    }

    /// Round 1: this party's part of the common random polynomials.
    pub fn hello(&self) -> Result<Message> {
        self.founder_place()?;
        Ok(Message::new(
            &self.unseeded(),
            &self.name,
            Body::Hello(self.nonce),
        ))
    }

    /// The first message again, if this is the party that [`Self::new`] has just made from these arguments.
    #[doc(hidden)]
    pub fn unsent_hello(&self, setup: &Setup, name: &str) -> Option<Message> {
        let is_untouched = self.name == name && self.setup() == setup && self.shares.is_empty();
        self.hello().ok().filter(|_| is_untouched)
    }

    /// The first message again, if this is the party that [`Self::join_late`] has just made from these arguments.
    #[doc(hidden)]
    pub fn unsent_public_share(&self, name: &str, group: &Message) -> Option<Message> {
        let is_untouched = self.name == name
            && self.session == group.session
            && self.founder_place().is_err()
            && !self.contributed;
        let share = self.shares.get(name).filter(|_| is_untouched)?;
        Some(self.message(Body::PublicShare(share.clone())))
    }

    /// Round 2: from every founder's hello, a commitment to this party's public share.
    pub fn commit(&mut self, hellos: &[Message]) -> Result<Message> {
        let (place, mut session) = (self.founder_place()?, self.unseeded());
        let hellos = self.founders_messages(hellos, round::HELLO, &session)?;
        let nonce = |hello: &&Message| {
            if let Body::Hello(nonce) = *hello.body {
                Some(nonce)
            } else {
                None
            }
        };
        session.nonces = hellos.iter().filter_map(nonce).collect();
        if session.nonces[place] != self.nonce {
            bail!(
                KeyMismatch,
                "{} was not made with this party key",
                hellos[place]
            );
        }
        if let Some(changed) = first_difference(&self.session.nonces, &session.nonces) {
            bail!(
                KeyMismatch,
                "{} is not the one that {} has answered; to start again, all need new party keys",
                hellos[changed],
                self.name
            );
        }
        if self.shares.is_empty() {
            self.shares.insert(
                self.name.clone(),
                self.secret
                    .public_share(&session.seed(), &mut system_rng()?),
            );
            self.session = session;
        }
        Ok(self.message(Body::Commitment(self.commitment(&self.name))))
    }

    /// Round 3: once every founder has committed, this party's public share.
    pub fn reveal(&mut self, commitments: &[Message]) -> Result<Message> {
        let place = self.founder_place()?;
        self.check_done(!self.shares.is_empty(), "commit")?;
        let messages = self.founders_messages(commitments, round::COMMITMENT, &self.session)?;
        let digest = |message: &&Message| {
            if let Body::Commitment(digest) = *message.body {
                Some(digest)
            } else {
                None
            }
        };
        let commitments: Vec<Digest> = messages.iter().filter_map(digest).collect();
        if commitments[place] != self.commitment(&self.name) {
            bail!(
                KeyMismatch,
                "{} was not made with this party key",
                messages[place]
            );
        }
        if let Some(changed) = first_difference(&self.commitments, &commitments) {
            bail!(
                KeyMismatch,
                "{} has changed since {} revealed its share",
                messages[changed],
                self.name
            );
        }
        self.commitments = commitments;
        Ok(self.message(Body::PublicShare(self.shares[&self.name].clone())))
    }

    /// Round 4: from the members' public shares, this party's share of their server key.
    ///
    /// In the dynamic variant the members are those whose shares are given, which may be any that include this party.
    /// Call it again for each subset: the secret keys stay as they are.
    pub fn contribute(&mut self, public_shares: &[Message], options: &Options) -> Result<Message> {
        self.check_done(
            self.founder_place().is_err() || !self.commitments.is_empty(),
            "reveal",
        )?;
        let mut senders = BTreeSet::from([self.name.as_str()]);
        senders.extend(public_shares.iter().map(Message::sender));
        self.check_messages(public_shares, round::PUBLIC_SHARE, &self.session)?;
        let members = self.setup().members(None, &Vec::from_iter(senders))?;
        let known = self.with_shares(&one_each(public_shares, round::PUBLIC_SHARE, &members)?)?;
        options.check_memory(
            format_args!("{}'s key share", self.name),
            self.setup().key_share_bytes(),
        )?;
        options.report("key shares", 0, 1)?;

        let (shares, mut rng) = (
            members.iter().map(|name| &known[name]).collect::<Vec<_>>(),
            system_rng()?,
        );
        let rotation = self.secret.rotation_share(
            &self.session.seed(),
            &shares,
            &mut rng,
            options.thread_count(),
        );
        let member = Member {
            rotation,
            switch: self.secret.switch_share(&mut rng),
        };
        (self.shares, self.contributed) = (known, true);
        let commitments = members.iter().map(|name| self.commitment(name)).collect();
        Ok(self.message(Body::KeyShare(KeyShare {
            member,
            members,
            commitments,
            own_key: Some(self.own_key_id()),
        })))
    }

    /// The key that encrypts inputs for `members`, or by default for all the parties that this one knows.
    ///
    /// Take it from here and not from the server, which could hand out a key of its own.
    pub fn public_key(&self, members: Option<&[&str]>) -> Result<PublicKey> {
        let (identity, shares) = self.joint(&self.members(members)?)?;
        Ok(PublicKey::new(
            &identity,
            joint_public_key(&self.session.seed(), &shares),
        ))
    }

    pub(super) fn members(&self, named: Option<&[&str]>) -> Result<Vec<String>> {
        self.check_done(self.contributed, "contribute")?;
        self.setup().members(
            named,
            &self.shares.keys().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    /// The joint key of these members, and their public shares.
    pub(super) fn joint(&self, members: &[String]) -> Result<(KeyIdentity, Vec<&PublicShare>)> {
        if let Some(stranger) = members.iter().find(|name| !self.shares.contains_key(*name)) {
            bail!(
                Value,
                "{} has made no key share with a party named {stranger}",
                self.name
            );
        }
        let commitments: Vec<_> = members.iter().map(|name| self.commitment(name)).collect();
        Ok((
            self.session.joint_identity(members, &commitments)?,
            members.iter().map(|name| &self.shares[name]).collect(),
        ))
    }

    pub(super) fn message(&self, body: Body) -> Message {
        Message::new(&self.session, &self.name, body)
    }

    fn unseeded(&self) -> Session {
        Session {
            setup: self.setup().clone(),
            nonces: Vec::new(),
        }
    }

    fn commitment(&self, name: &str) -> Digest {
        self.session.commitment(name, &self.shares[name])
    }

    pub(super) fn founder_place(&self) -> Result<usize> {
        match self.setup().founders.binary_search(&self.name) {
            Ok(place) => Ok(place),
            Err(_) => bail!(
                Value,
                "{} joined late, so its first step is to contribute",
                self.name
            ),
        }
    }

    fn check_done(&self, done: bool, step: &str) -> Result<()> {
        if !done {
            bail!(Value, "{} is out of round: it must {step} first", self.name);
        }
        Ok(())
    }

    fn check_messages(&self, messages: &[Message], round: &str, session: &Session) -> Result<()> {
        let check = |message: &Message| {
            message
                .check_round(round)
                .and_then(|()| message.check_session(session, &self.name))
        };
        messages.iter().try_for_each(check)
    }

    fn founders_messages<'a>(
        &self,
        messages: &'a [Message],
        round: &str,
        session: &Session,
    ) -> Result<Vec<&'a Message>> {
        self.check_messages(messages, round, session)?;
        one_each(messages, round, &session.setup.founders)
    }

    /// The known public shares and these, which must keep to the commitments and to what is known.
    fn with_shares(&self, messages: &[&Message]) -> Result<BTreeMap<String, PublicShare>> {
        let mut shares = self.shares.clone();
        for message in messages {
            let (name, Body::PublicShare(share)) = (&message.sender, &*message.body) else {
                continue;
            };
            let promised = self
                .setup()
                .founders
                .binary_search(name)
                .ok()
                .and_then(|place| self.commitments.get(place));
            if promised.is_some_and(|promised| *promised != self.session.commitment(name, share)) {
                bail!(KeyMismatch, "{message} breaks {name}'s commitment");
            } else if shares.entry(name.clone()).or_insert_with(|| share.clone()) != share {
                bail!(
                    KeyMismatch,
                    "{message} is not the one that {} knows under that name",
                    self.name
                );
            } else if shares.len() > MAX_PARTIES {
                bail!(
                    Limit,
                    "a group holds {MAX_PARTIES} parties: there is no room for {name}"
                );
            }
        }
        Ok(shares)
    }
}

/// Where what is `given` departs from what is `known`, which may be nothing yet.
fn first_difference(known: &[Digest], given: &[Digest]) -> Option<usize> {
    known
        .iter()
        .zip(given)
        .position(|(known, given)| known != given)
}

impl fmt::Debug for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Party({}, {})", self.name, self.setup().params.name())
    }
}
