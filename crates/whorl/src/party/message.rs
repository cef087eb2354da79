//! What parties publish, and the checks that every round makes on it.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use whorl_math::random::Seed;
use whorl_params::multikey::Decryption;
use whorl_tfhe::multikey::{Member, PublicShare};

use super::Digest;
use super::setup::{Session, Setup};
use crate::ciphertext::Ciphertext;
use crate::error::{Result, bail};
use crate::identity::KeyId;
use crate::options::Options;

/// What one party publishes in one round. Clones are cheap.
///
/// None gives a key away. But whoever has every member's decryption share of a result can read that result, unless
/// the shares were addressed to a recipient.
#[derive(Clone)]
pub struct Message {
    pub(super) session: Session,
    pub(super) sender: String,
    pub(super) body: Arc<Body>,
    /// The file that it came from, for errors.
    pub(super) source: Option<String>,
}

pub(super) enum Body {
    Hello(Seed),
    Commitment(Digest),
    PublicShare(PublicShare),
    KeyShare(KeyShare),
    Opening(Opening),
    DecryptionShare(DecryptionShare),
}

/// The rounds, by the names that files hold.
pub(super) mod round {
    pub const HELLO: &str = "hello";
    pub const COMMITMENT: &str = "commitment";
    pub const PUBLIC_SHARE: &str = "public share";
    pub const KEY_SHARE: &str = "key share";
    pub const OPENING: &str = "opening";
    pub const DECRYPTION_SHARE: &str = "decryption share";
}

pub(super) struct KeyShare {
    pub member: Member,
    /// The parties whose joint key it is for: sorted, and with the sender.
    pub members: Vec<String>,
    /// Those of their public shares.
    pub commitments: Vec<Digest>,
    /// The identity of the sender's own key. Release 0.1 did not send it.
    pub own_key: Option<KeyId>,
}

/// What a decryption is about.
#[derive(Clone, PartialEq)]
pub(super) struct Subject {
    pub result: Digest,
    pub bits: usize,
    /// `None` for all of them.
    pub rows: Option<Range<u64>>,
    /// Sorted.
    pub members: Vec<String>,
}

pub(super) type SentWord = [u8; Decryption::SENT_BYTES];

pub(super) struct Opening {
    pub subject: Subject,
    /// The sender's encrypted term of each bit.
    pub terms: Vec<Vec<SentWord>>,
    /// Only the sender can make or check it, and so knows its own opening again without keeping a record.
    pub tag: Digest,
}

pub(super) struct DecryptionShare {
    pub subject: Subject,
    /// The hash of each member's opening.
    pub openings: Vec<Digest>,
    pub words: Words,
}

/// One for each bit. Addressed ones stand in a row, any whole number of them in each ciphertext.
pub(super) enum Words {
    Clear(Vec<u64>),
    Addressed(Vec<Ciphertext>),
}

impl Message {
    pub(super) fn new(session: &Session, sender: &str, body: Body) -> Self {
        Self {
            session: session.clone(),
            sender: sender.into(),
            body: Arc::new(body),
            source: None,
        }
    }

    /// Loads several files, unless together they would pass the options' memory limit.
    pub fn load_all(paths: &[impl AsRef<Path>], options: &Options) -> Result<Vec<Self>> {
        let sizes = paths
            .iter()
            .filter_map(|path| Some(path.as_ref().metadata().ok()?.len()));
        options.check_memory("the messages", sizes.fold(0, u64::saturating_add))?;
        let load = |(done, path)| {
            options
                .report("messages", done, paths.len() as u64)
                .and_then(|()| Self::load(path))
        };
        (0..).zip(paths).map(load).collect()
    }

    /// The party that the message names as its sender. Nothing in it proves that.
    pub fn sender(&self) -> &str {
        &self.sender
    }

    /// "hello", "commitment", "public share", "key share", "opening" or "decryption share".
    pub fn round(&self) -> &'static str {
        match *self.body {
            Body::Hello(_) => round::HELLO,
            Body::Commitment(_) => round::COMMITMENT,
            Body::PublicShare(_) => round::PUBLIC_SHARE,
            Body::KeyShare(_) => round::KEY_SHARE,
            Body::Opening(_) => round::OPENING,
            Body::DecryptionShare(_) => round::DECRYPTION_SHARE,
        }
    }

    /// The parties that a key share, an opening or a decryption share is for, sorted; none in other rounds.
    pub fn members(&self) -> &[String] {
        match &*self.body {
            Body::KeyShare(share) => &share.members,
            _ => self.subject().map_or(&[], |subject| &subject.members),
        }
    }

    /// The setup that its sender works under.
    pub fn setup(&self) -> &Setup {
        &self.session.setup
    }

    pub(super) fn subject(&self) -> Option<&Subject> {
        match &*self.body {
            Body::Opening(Opening { subject, .. })
            | Body::DecryptionShare(DecryptionShare { subject, .. }) => Some(subject),
            _ => None,
        }
    }

    /// For a message whose round has been checked.
    pub(super) fn opening(&self) -> &Opening {
        let Body::Opening(opening) = &*self.body else {
            unreachable!("the round was checked")
        };
        opening
    }

    /// For a message whose round has been checked.
    pub(super) fn decryption_share(&self) -> &DecryptionShare {
        let Body::DecryptionShare(share) = &*self.body else {
            unreachable!("the round was checked")
        };
        share
    }

    /// Refuses a message of another round.
    pub(super) fn check_round(&self, wanted: &str) -> Result<()> {
        if self.round() != wanted {
            bail!(
                File,
                "{self} is out of round: this step takes each party's {wanted}"
            );
        }
        Ok(())
    }

    /// Refuses a message from another run of the protocol. After it, all sizes agree.
    pub(super) fn check_session(&self, session: &Session, whose: impl fmt::Display) -> Result<()> {
        let (theirs, ours) = (self.setup(), &session.setup);
        let difference = if theirs.params != ours.params {
            format!(
                "other parameters ({:?}, not {:?})",
                theirs.params.name(),
                ours.params.name()
            )
        } else if theirs.founders != ours.founders {
            format!(
                "other parties ({}, not {})",
                theirs.founders.join(", "),
                ours.founders.join(", ")
            )
        } else if theirs.dynamic != ours.dynamic {
            format!(
                "the {} variant",
                if theirs.dynamic { "dynamic" } else { "static" }
            )
        } else if self.session.nonces != session.nonces {
            format!(
                "another key generation ({}, not {})",
                self.session.id(),
                session.id()
            )
        } else {
            return Ok(());
        };
        bail!(
            KeyMismatch,
            "{self} is foreign to {whose}: it was made for {difference}"
        )
    }
}

/// Exactly one of `messages` from each of `names`, in that order.
pub(super) fn one_each<'a>(
    messages: impl IntoIterator<Item = &'a Message>,
    round: &str,
    names: &[String],
) -> Result<Vec<&'a Message>> {
    let mut found: Vec<Option<&Message>> = vec![None; names.len()];
    for message in messages {
        message.check_round(round)?;
        let Some(place) = names.iter().position(|name| *name == message.sender) else {
            bail!(
                Value,
                "{message} does not belong here: this step is among {}",
                names.join(", ")
            );
        };
        if let Some(earlier) = found[place].replace(message) {
            bail!(Value, "{message} is repeated: {earlier} was given already");
        }
    }
    let absent: Vec<&str> = names
        .iter()
        .zip(&found)
        .filter(|(_, found)| found.is_none())
        .map(|(name, _)| &name[..])
        .collect();
    if !absent.is_empty() {
        bail!(Value, "no {round} was given for {}", absent.join(", "));
    }
    Ok(found.into_iter().flatten().collect())
}

/// Such as "bob's commitment (board/bob.2)".
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}'s {}", self.sender, self.round())?;
        self.source
            .iter()
            .try_for_each(|source| write!(f, " ({source})"))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Message({self})")
    }
}
