//! The files of party keys and messages; docs/files.md gives their layouts.

use std::sync::Arc;

use whorl_params::Literal;
use whorl_params::multikey::Decryption;
use whorl_tfhe::multikey::{PartySecret, PublicShare};
use zeroize::Zeroizing;

use super::Digest;
use super::keygen::Party;
use super::message::{
    Body, DecryptionShare, KeyShare, Message, Opening, SentWord, Subject, Words, round,
};
use super::result::hexadecimal;
use super::setup::{Session, Setup, check_name, sorted_names};
use crate::ciphertext::Ciphertext;
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyId, KeyParams};
use crate::key::joint::{read_member, write_member};
use crate::parameter_set::Params;

impl Session {
    fn header(&self, kind: Kind, party: &str) -> Header {
        let header = Header::new(kind, self.id(), self.setup.literal()).with("party", &party);
        header
            .with("founders", &self.setup.founders)
            .with("dynamic", &self.setup.dynamic)
    }

    /// The session and the party's name. The body starts with the nonces if it is `seeded`.
    fn read(body: &mut Reader<'_>, seeded: bool) -> Result<(Self, String)> {
        let params = <Params as KeyParams>::read(body)?;
        let founders = read_names(body, "founders")?;
        let setup = Setup::new(&params, &founders, body.detail("dynamic")?)
            .map_err(|error| body.damaged(error))?;
        let party: String = body.detail("party")?;
        check_name(&party).map_err(|error| body.damaged(error))?;
        let session = Self {
            setup,
            nonces: read_digests(body, if seeded { founders.len() } else { 0 })?,
        };
        let may_be_late = seeded && session.setup.dynamic;
        require(
            body,
            may_be_late || founders.contains(&party),
            "its party is not one of its group",
        )?;
        require(
            body,
            session.id() == body.key(),
            "its identity does not follow from its contents",
        )?;
        Ok((session, party))
    }
}

impl Stored for Message {
    const KIND: Kind = Kind::public("party message", 2);

    fn header(&self) -> Header {
        let header = self
            .session
            .header(Self::KIND, &self.sender)
            .with("round", &self.round())
            .at_version(self.oldest_version());
        match &*self.body {
            Body::Hello(_) | Body::Commitment(_) | Body::PublicShare(_) => header,
            Body::KeyShare(share) => {
                let header = header.with("members", &share.members);
                match share.own_key {
                    Some(key) => header.with("own_key", &key.to_string()),
                    None => header,
                }
            }
            Body::Opening(opening) => opening.subject.describe(header),
            Body::DecryptionShare(share) => share
                .subject
                .describe(header)
                .with("addressed", &matches!(share.words, Words::Addressed(_))),
        }
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(self.session.nonces.as_flattened())?;
        match &*self.body {
            Body::Hello(bytes) | Body::Commitment(bytes) => body.bytes(bytes),
            Body::PublicShare(share) => write_public(share, body),
            Body::KeyShare(share) => {
                body.bytes(share.commitments.as_flattened())?;
                write_member(&share.member, body)
            }
            Body::Opening(opening) => {
                let tag_leads = self.oldest_version() == 1;
                if tag_leads {
                    body.bytes(&opening.tag)?;
                }
                for term in &opening.terms {
                    body.bytes(term.as_flattened())?;
                }
                if !tag_leads {
                    body.bytes(&opening.tag)?;
                }
                Ok(())
            }
            Body::DecryptionShare(share) => {
                body.bytes(share.openings.as_flattened())?;
                match &share.words {
                    Words::Clear(words) => body.u64s(words),
                    Words::Addressed(words) => words
                        .iter()
                        .try_for_each(|word| body.blob(&word.to_bytes())),
                }
            }
        }
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let head = Self::read_head(body)?;
        let Body::Opening(opening) = &*head.body else {
            return Ok(head);
        };
        let subject = opening.subject.clone();
        let mut tag = opening.tag;
        let terms = (0..subject.bits)
            .map(|_| read_term(body, &head))
            .collect::<Result<_>>()?;
        read_opening_tail(body, &mut tag)?;
        Ok(Self {
            body: Arc::new(Body::Opening(Opening {
                subject,
                terms,
                tag,
            })),
            ..head
        })
    }
}

impl Message {
    /// Version 2 adds a range of rows, and several words in each addressed ciphertext.
    fn oldest_version(&self) -> u32 {
        let has_rows = self.subject().is_some_and(|subject| subject.rows.is_some());
        let has_long_words = match &*self.body {
            Body::DecryptionShare(DecryptionShare {
                subject,
                words: Words::Addressed(words),
                ..
            }) => words.len() != subject.bits,
            _ => false,
        };
        if has_rows || has_long_words { 2 } else { 1 }
    }

    /// All of a message but an opening's terms, and what follows them.
    pub(super) fn read_head(body: &mut Reader<'_>) -> Result<Self> {
        let round: String = body.detail("round")?;
        let (session, sender) = Session::read(body, round != round::HELLO)?;
        let set = session.setup.literal();
        let content = match round.as_str() {
            round::HELLO => Body::Hello(body.array()?),
            round::COMMITMENT => Body::Commitment(body.array()?),
            round::PUBLIC_SHARE => Body::PublicShare(read_public(body, set)?),
            round::KEY_SHARE => {
                let members = read_members(body, &sender)?;
                let commitments = read_digests(body, members.len())?;
                let own_key: Option<String> = body.detail("own_key")?;
                let own_key = own_key.as_deref().and_then(KeyId::parse);
                Body::KeyShare(KeyShare {
                    member: read_member(body, set)?,
                    members,
                    commitments,
                    own_key,
                })
            }
            round::OPENING => Body::Opening(Opening {
                subject: Subject::read(body, &sender)?,
                terms: Vec::new(),
                tag: match body.version() {
                    1 => body.array()?,
                    _ => Digest::default(),
                },
            }),
            round::DECRYPTION_SHARE => {
                let subject = Subject::read(body, &sender)?;
                let openings = read_digests(body, subject.members.len())?;
                let words = if body.detail("addressed")? {
                    Words::Addressed(read_addressed(body, subject.bits)?)
                } else {
                    Words::Clear(body.u64s(subject.bits)?)
                };
                Body::DecryptionShare(DecryptionShare {
                    subject,
                    openings,
                    words,
                })
            }
            _ => return Err(body.damaged("it belongs to no known round")),
        };
        Ok(Self {
            session,
            sender,
            body: Arc::new(content),
            source: Some(body.name().into()),
        })
    }
}

stored!(Message);

/// The next term of the opening whose head has been read.
pub(super) fn read_term(body: &mut Reader<'_>, head: &Message) -> Result<Vec<SentWord>> {
    let members = head.members();
    let place = members.partition_point(|name| *name < head.sender);
    body.words(Decryption::among(members.len()).term_len(place), |word| {
        word
    })
}

/// From version 2 on, the tag follows the terms, so that an opening can be written as it is made.
pub(super) fn read_opening_tail(body: &mut Reader<'_>, tag: &mut Digest) -> Result<()> {
    if body.version() > 1 {
        *tag = body.array()?;
    }
    Ok(())
}

/// Ciphertexts that together hold that many 64-bit words.
fn read_addressed(body: &mut Reader<'_>, words: usize) -> Result<Vec<Ciphertext>> {
    let mut ciphertexts = Vec::new();
    let mut left = words;
    while left > 0 {
        let ciphertext =
            Ciphertext::from_bytes(&body.blob()?).map_err(|error| body.damaged(error))?;
        let width = ciphertext.ty().width() as usize;
        require(
            body,
            width.is_multiple_of(64) && width / 64 <= left,
            "its words do not fit its bits",
        )?;
        left -= width / 64;
        ciphertexts.push(ciphertext);
    }
    Ok(ciphertexts)
}

impl Subject {
    fn describe(&self, header: Header) -> Header {
        let header = header
            .with("result", &hexadecimal(&self.result))
            .with("bits", &self.bits)
            .with("members", &self.members);
        match &self.rows {
            Some(rows) => header.with("rows", &[rows.start, rows.end]),
            None => header,
        }
    }

    fn read(body: &Reader<'_>, sender: &String) -> Result<Self> {
        let result = blake3::Hash::from_hex(body.detail::<String>("result")?)
            .map_err(|error| body.damaged(error))?;
        let rows: Option<[u64; 2]> = body.detail("rows")?;
        Ok(Self {
            result: result.into(),
            bits: body.detail("bits")?,
            rows: rows.map(|[start, end]| start..end),
            members: read_members(body, sender)?,
        })
    }
}

impl Stored for Party {
    const KIND: Kind = Kind::secret("party key", 1);

    fn header(&self) -> Header {
        let header = self
            .session
            .header(Self::KIND, &self.name)
            .with("known", &self.shares.keys().collect::<Vec<_>>());
        header
            .with("revealed", &!self.commitments.is_empty())
            .with("contributed", &self.contributed)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(self.session.nonces.as_flattened())?;
        body.bytes(&self.nonce)?;
        body.bytes(&self.secret.to_bytes())?;
        body.bytes(self.commitments.as_flattened())?;
        self.shares
            .values()
            .try_for_each(|share| write_public(share, body))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let committed = !body.detail::<Vec<String>>("known")?.is_empty();
        let known = if committed {
            read_names(body, "known")?
        } else {
            Vec::new()
        };
        let (revealed, contributed): (bool, bool) =
            (body.detail("revealed")?, body.detail("contributed")?);
        let in_order = if committed {
            known.contains(&body.detail("party")?)
        } else {
            !revealed && !contributed
        };
        require(body, in_order, "its rounds are out of order")?;
        let ((session, name), nonce) = (Session::read(body, committed)?, body.array()?);
        let (setup, set) = (&session.setup, session.setup.literal());
        let secret = PartySecret::from_bytes(
            set,
            &Zeroizing::new(body.bytes(PartySecret::byte_len(set))?),
        );
        let secret = secret.ok_or_else(|| body.damaged("it is no key for its parameters"))?;
        let commitments = read_digests(body, if revealed { setup.founders.len() } else { 0 })?;
        let shares = known
            .into_iter()
            .map(|name| Ok((name, read_public(body, set)?)))
            .collect::<Result<_>>()?;
        Ok(Self {
            name,
            secret,
            nonce,
            session,
            commitments,
            shares,
            contributed,
        })
    }
}

stored!(secret Party);

fn require(body: &Reader<'_>, holds: bool, otherwise: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(body.damaged(otherwise))
    }
}

fn read_names(body: &Reader<'_>, field: &str) -> Result<Vec<String>> {
    let names: Vec<String> = body.detail(field)?;
    require(
        body,
        sorted_names(&names).map_err(|error| body.damaged(error))? == names,
        "its names are out of order",
    )?;
    Ok(names)
}

fn read_members(body: &Reader<'_>, sender: &String) -> Result<Vec<String>> {
    let members = read_names(body, "members")?;
    require(
        body,
        members.contains(sender),
        "its sender is not among its members",
    )?;
    Ok(members)
}

fn read_digests(body: &mut Reader<'_>, count: usize) -> Result<Vec<Digest>> {
    body.words(count, |digest| digest)
}

fn write_public(share: &PublicShare, body: &mut Writer<'_>) -> Result<()> {
    body.u32s(&share.input)?;
    body.u64s(&share.ring)?;
    body.words(&share.wide, u128::to_le_bytes)
}

fn read_public(body: &mut Reader<'_>, set: &Literal) -> Result<PublicShare> {
    let (input, ring) = (
        body.u32s(set.glwe_dimension())?,
        body.u64s(set.glwe_dimension())?,
    );
    Ok(PublicShare {
        input,
        ring,
        wide: body.words(Decryption::SIZE, u128::from_le_bytes)?,
    })
}
