//! The files of party keys and messages; docs/multikey.md gives their layouts.

use std::sync::Arc;

use whorl_params::Literal;
use whorl_params::multikey::Decryption;
use whorl_tfhe::multikey::{Member, PartySecret, PublicShare, RotationShare, Rows, SwitchShare};
use whorl_tfhe::switch::Shape;
use zeroize::Zeroizing;

use super::Digest;
use super::decryption::hexadecimal;
use super::keygen::Party;
use super::message::{Body, DecryptionShare, KeyShare, Message, Opening, Subject, Words, round};
use super::setup::{Session, Setup, check_name, sorted_names};
use crate::ciphertext::Ciphertext;
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::key::Owner;

impl Session {
    fn header(&self, kind: Kind, party: &str) -> Header {
        let header = Header::new(kind, self.id(), self.setup.literal()).with("party", &party);
        header
            .with("founders", &self.setup.founders)
            .with("dynamic", &self.setup.dynamic)
    }

    /// The session and the party's name. The body starts with the nonces if it is `seeded`.
    fn read(body: &mut Reader<'_>, seeded: bool) -> Result<(Self, String)> {
        let (params, founders) = (Owner::read(body)?.params, read_names(body, "founders")?);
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
    const KIND: Kind = Kind::public("party message", 1);

    fn header(&self) -> Header {
        let header = self
            .session
            .header(Self::KIND, &self.sender)
            .with("round", &self.round());
        match &*self.body {
            Body::Hello(_) | Body::Commitment(_) | Body::PublicShare(_) => header,
            Body::KeyShare(share) => header.with("members", &share.members),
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
                body.bytes(&opening.tag)?;
                opening
                    .terms
                    .iter()
                    .try_for_each(|term| body.bytes(term.as_flattened()))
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
        let round: String = body.detail("round")?;
        let (session, sender) = Session::read(body, round != round::HELLO)?;
        let set = session.setup.literal();
        let content = match round.as_str() {
            round::HELLO => Body::Hello(body.array()?),
            round::COMMITMENT => Body::Commitment(body.array()?),
            round::PUBLIC_SHARE => Body::PublicShare(read_public(body, set)?),
            round::KEY_SHARE => {
                let (members, _) = read_members(body, &sender)?;
                let commitments = read_digests(body, members.len())?;
                Body::KeyShare(KeyShare {
                    member: read_member(body, set)?,
                    members,
                    commitments,
                })
            }
            round::OPENING => {
                let ((subject, place), tag) = (Subject::read(body, &sender)?, body.array()?);
                let words = Decryption::among(subject.members.len()).term_len(place);
                let terms = (0..subject.bits)
                    .map(|_| body.words(words, |word| word))
                    .collect::<Result<_>>()?;
                Body::Opening(Opening {
                    subject,
                    terms,
                    tag,
                })
            }
            round::DECRYPTION_SHARE => {
                let (subject, _) = Subject::read(body, &sender)?;
                let openings = read_digests(body, subject.members.len())?;
                let words = if body.detail("addressed")? {
                    let word = |_| {
                        Ciphertext::from_bytes(&body.blob()?).map_err(|error| body.damaged(error))
                    };
                    Words::Addressed((0..subject.bits).map(word).collect::<Result<_>>()?)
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

impl Subject {
    fn describe(&self, header: Header) -> Header {
        header
            .with("result", &hexadecimal(&self.result))
            .with("bits", &self.bits)
            .with("members", &self.members)
    }

    /// With the sender's place among the members.
    fn read(body: &Reader<'_>, sender: &String) -> Result<(Self, usize)> {
        let result = blake3::Hash::from_hex(body.detail::<String>("result")?)
            .map_err(|error| body.damaged(error))?;
        let (members, place) = read_members(body, sender)?;
        Ok((
            Self {
                result: result.into(),
                bits: body.detail("bits")?,
                members,
            },
            place,
        ))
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

/// With the sender's place among them.
fn read_members(body: &Reader<'_>, sender: &String) -> Result<(Vec<String>, usize)> {
    let members = read_names(body, "members")?;
    let place = members
        .binary_search(sender)
        .map_err(|_| body.damaged("its sender is not among its members"))?;
    Ok((members, place))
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

fn read_column(body: &mut Reader<'_>, set: &Literal) -> Result<Rows> {
    body.u64s(RotationShare::column_len(set)).map(Arc::new)
}

pub(super) fn write_member(
    Member { rotation, switch }: &Member,
    body: &mut Writer<'_>,
) -> Result<()> {
    rotation
        .masks
        .iter()
        .chain([&rotation.bodies])
        .try_for_each(|column| body.u64s(column))?;
    body.bytes(&switch.seed)?;
    body.u32s(&switch.bodies)
}

pub(super) fn read_member(body: &mut Reader<'_>, set: &Literal) -> Result<Member> {
    let masks = (0..set.glwe_rank)
        .map(|_| read_column(body, set))
        .collect::<Result<_>>()?;
    let rotation = RotationShare {
        masks,
        bodies: read_column(body, set)?,
    };
    Ok(Member {
        rotation,
        switch: SwitchShare {
            seed: body.array()?,
            bodies: body.u32s(Shape::of(set).rows())?,
        },
    })
}
