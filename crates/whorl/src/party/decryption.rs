//! Joint decryption: every member opens a result, then shares it, and anyone with all the shares combines them.

use whorl_math::random::SecretRng;
use whorl_params::multikey::Decryption;
use whorl_tfhe::multikey::{self, Decryptors};
use whorl_tfhe::{Lwe, parallel};

use super::Digest;
use super::keygen::Party;
use super::message::{
    Body, DecryptionShare, Message, Opening, SentWord, Subject, Words, one_each, round,
};
use crate::ciphertext::{Bits, Ciphertexts};
use crate::error::{Result, bail};
use crate::key::{PublicKey, SecretKey, system_rng};
use crate::options::Options;
use crate::port::{Port, Type};
use crate::value::Value;

const UNSENT_BYTES: usize = size_of::<u128>() - Decryption::SENT_BYTES;

/// A hash of a result's key, names, types and contents, in hexadecimal. Members compare it to be sure that they
/// open the same thing.
pub fn fingerprint(result: &Ciphertexts) -> Result<String> {
    Ok(hexadecimal(&digest(result, &wires(result)?)))
}

pub(super) fn hexadecimal(digest: &Digest) -> String {
    blake3::Hash::from_bytes(*digest).to_string()
}

impl Party {
    /// Round 1 of decryption: agrees to open `result`, which was computed for `members` or by default for all the
    /// parties that this one knows. An opening says nothing about the result.
    ///
    /// Whatever `result` holds will be revealed, so it must come from a server that is trusted to have run the
    /// agreed program on the agreed inputs.
    pub fn open(
        &self,
        result: &Ciphertexts,
        members: Option<&[&str]>,
        options: &Options,
    ) -> Result<Message> {
        let (members, wires) = (self.members(members)?, wires(result)?);
        let (place, decryptors) = self.seat(result, &members)?;
        let plan = Decryption::among(members.len());
        let words: usize = (0..members.len()).map(|place| plan.term_len(place)).sum();
        let bytes = (words * Decryption::SENT_BYTES) as u64 * wires.len() as u64;
        options.check_memory(format_args!("the openings of {} bits", wires.len()), bytes)?;

        let terms = each_bit(wires.len(), options, |bit, rng| {
            let term = decryptors.encrypt_term(&self.secret, place, wires[bit], rng);
            term.iter()
                .map(|word| std::array::from_fn(|byte| word.to_le_bytes()[UNSENT_BYTES + byte]))
                .collect()
        })?;
        let subject = Subject {
            result: digest(result, &wires),
            bits: wires.len(),
            members,
        };
        let mut opening = Opening {
            subject,
            terms,
            tag: [0; 32],
        };
        opening.tag = *self.tag(&opening.digest()).as_bytes();
        Ok(self.message(Body::Opening(opening)))
    }

    /// Round 2 of decryption: from every member's opening of `result`, this party's decryption share.
    ///
    /// With a `recipient`, which is the public key of any single-key pair, only that pair's secret key can use it.
    pub fn share(
        &self,
        result: &Ciphertexts,
        openings: &[Message],
        recipient: Option<&PublicKey>,
        options: &Options,
    ) -> Result<Message> {
        if let Some(params) = recipient.map(PublicKey::params) {
            if params.parties() > 1 {
                bail!(
                    Params,
                    "a recipient needs a key pair of its own, from `whorl keygen`, and not a joint key"
                );
            }
            options.check_secure(params.name(), params.is_secure())?;
        }
        for message in openings {
            message.check_round(round::OPENING)?;
            message.check_session(&self.session, &self.name)?;
        }
        let Some(own) = openings.iter().find(|message| message.sender == self.name) else {
            bail!(Value, "no opening was given for {}", self.name);
        };
        let (subject, messages) = about(result, openings, own, round::OPENING)?;
        let (place, decryptors) = self.seat(result, &subject.members)?;
        let openings: Vec<&Opening> = messages
            .iter()
            .filter_map(|message| message.opening())
            .collect();
        let digests: Vec<Digest> = openings.iter().map(|opening| opening.digest()).collect();
        if self.tag(&digests[place]) != openings[place].tag {
            bail!(KeyMismatch, "{own} was not made with this party key");
        }

        let words = each_bit(subject.bits, options, |bit, rng| {
            let terms = openings
                .iter()
                .map(|opening| opening.terms[bit].iter().map(received).collect::<Vec<_>>());
            decryptors.share(&self.secret, place, &decryptors.multiply(terms), rng)
        })?;
        let words = match recipient {
            None => Words::Clear(words),
            Some(key) => Words::Addressed(
                words
                    .into_iter()
                    .map(|word| key.encrypt(word, Type::unsigned(64)))
                    .collect::<Result<_>>()?,
            ),
        };
        Ok(self.message(Body::DecryptionShare(DecryptionShare {
            subject,
            openings: digests,
            words,
        })))
    }

    /// This party's place among the members, if the result is theirs.
    fn seat(&self, result: &Ciphertexts, members: &[String]) -> Result<(usize, Decryptors)> {
        let Ok(place) = members.binary_search(&self.name) else {
            bail!(
                Value,
                "{} is not among the members, which are {}",
                self.name,
                members.join(", ")
            );
        };
        let (owner, shares) = self.joint(members)?;
        result.owner().check(
            result.name(),
            &owner,
            format!("the joint key of {}", members.join(", ")),
        )?;
        Ok((place, Decryptors::new(&self.session.seed(), &shares)))
    }

    /// The result compares in constant time.
    fn tag(&self, opening: &Digest) -> blake3::Hash {
        let key = zeroize::Zeroizing::new(blake3::derive_key(
            "whorl multi-key opening tag 1",
            &self.secret.to_bytes(),
        ));
        blake3::keyed_hash(&key, opening)
    }
}

/// One value for each of the result's ports, from every member's decryption share.
///
/// Shares that were addressed to a recipient need its secret key.
pub fn combine(
    result: &Ciphertexts,
    shares: &[Message],
    recipient: Option<&SecretKey>,
) -> Result<Vec<Value>> {
    let Some(first) = shares.first() else {
        bail!(Value, "no decryption share was given")
    };
    for message in shares {
        message.check_round(round::DECRYPTION_SHARE)?;
    }
    let (subject, messages) = about(result, shares, first, round::DECRYPTION_SHARE)?;
    let (mut columns, mut openings) = (Vec::new(), None);
    for message in &messages {
        let Body::DecryptionShare(share) = &*message.body else {
            continue;
        };
        let agreed: &Vec<Digest> = openings.get_or_insert(&share.openings);
        if let Some(place) = agreed
            .iter()
            .zip(&share.openings)
            .position(|(agreed, own)| agreed != own)
        {
            let opener = &subject.members[place];
            bail!(
                KeyMismatch,
                "{message} and {} answer different openings of {opener}",
                messages[0]
            );
        }
        columns.push(match (&share.words, recipient) {
            (Words::Clear(words), _) => words.clone(),
            (Words::Addressed(words), Some(key)) => {
                let word = |word| u64::try_from(&key.decrypt(word)?);
                words
                    .iter()
                    .map(word)
                    .collect::<Result<_>>()
                    .map_err(|error| error.at(message))?
            }
            (Words::Addressed(_), None) => {
                bail!(
                    KeyMismatch,
                    "{message} is addressed to a recipient, whose secret key is needed"
                )
            }
        });
    }
    let bits =
        (0..subject.bits).map(|bit| multikey::combine(columns.iter().map(|words| words[bit])));
    Ok(values(result.ports(), &bits.collect::<Vec<_>>()))
}

/// What `leader` is about, and one message about the same from each of its members.
fn about<'a>(
    result: &Ciphertexts,
    messages: &'a [Message],
    leader: &Message,
    round: &str,
) -> Result<(Subject, Vec<&'a Message>)> {
    let wires = wires(result)?;
    let members = leader.members().to_vec();
    let expected = Subject {
        result: digest(result, &wires),
        bits: wires.len(),
        members,
    };
    for message in messages {
        match message.subject() {
            Some(subject) if *subject == expected => {}
            Some(subject) if subject.result != expected.result => {
                let (theirs, ours) = (hexadecimal(&subject.result), hexadecimal(&expected.result));
                bail!(
                    KeyMismatch,
                    "{message} is for another result ({theirs:.16}) than {} ({ours:.16})",
                    result.name()
                );
            }
            _ => {
                bail!(
                    KeyMismatch,
                    "{message} disagrees with {leader} about the members or the result's size"
                )
            }
        }
    }
    let messages = one_each(messages, round, &expected.members)?;
    Ok((expected, messages))
}

impl Message {
    fn opening(&self) -> Option<&Opening> {
        if let Body::Opening(opening) = &*self.body {
            Some(opening)
        } else {
            None
        }
    }

    pub(super) fn subject(&self) -> Option<&Subject> {
        match &*self.body {
            Body::Opening(Opening { subject, .. })
            | Body::DecryptionShare(DecryptionShare { subject, .. }) => Some(subject),
            _ => None,
        }
    }
}

impl Opening {
    fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new_derive_key("whorl multi-key opening 1");
        hasher
            .update(&self.subject.result)
            .update(format!("{};", self.subject.members.join(",")).as_bytes());
        for term in &self.terms {
            hasher.update(term.as_flattened());
        }
        *hasher.finalize().as_bytes()
    }
}

fn received(sent: &SentWord) -> u128 {
    let mut bytes = [0; size_of::<u128>()];
    bytes[UNSENT_BYTES..].copy_from_slice(sent);
    u128::from_le_bytes(bytes)
}

/// Every bit of every value in turn.
pub(super) fn wires(result: &Ciphertexts) -> Result<Vec<&Lwe>> {
    let mut wires = Vec::new();
    for (port, value) in result.ports().iter().zip(result.values()) {
        let Bits::Wires(bits) = value.bits() else {
            bail!(
                Value,
                "{} in {} is somebody's input and not a run's result, so it is not opened",
                port.name(),
                result.name()
            );
        };
        wires.extend(bits);
    }
    Ok(wires)
}

/// The inverse of [`wires`], after decryption.
pub(super) fn values(ports: &[Port], mut bits: &[bool]) -> Vec<Value> {
    let value = |port: &Port| {
        Some(Value::from_bits(
            bits.split_off(..port.ty().width() as usize)?,
            port.ty(),
        ))
    };
    ports.iter().filter_map(value).collect()
}

fn digest(result: &Ciphertexts, wires: &[&Lwe]) -> Digest {
    let mut hasher = blake3::Hasher::new_derive_key("whorl multi-key result 1");
    hasher
        .update(&result.owner().id.to_bytes())
        .update(&(result.ports().len() as u64).to_le_bytes());
    for port in result.ports() {
        let (name, ty) = (port.name(), port.ty());
        let label = format!(
            "{}:{name} {} {} {};",
            name.len(),
            ty.width(),
            ty.is_signed(),
            ty.fraction_bits()
        );
        hasher.update(label.as_bytes());
    }
    for wire in wires {
        hasher.update(
            &wire
                .mask
                .iter()
                .chain([&wire.body])
                .flat_map(|word| word.to_le_bytes())
                .collect::<Vec<_>>(),
        );
    }
    *hasher.finalize().as_bytes()
}

/// Works on each bit with fresh randomness, on all threads, and reports from the calling one.
pub(super) fn each_bit<T: Default + Send>(
    bits: usize,
    options: &Options,
    work: impl Fn(usize, &mut SecretRng) -> T + Sync,
) -> Result<Vec<T>> {
    let (mut done, mut rng, threads) = (Vec::new(), system_rng()?, options.thread_count());
    while done.len() < bits {
        let start = done.len();
        options.report("bits", start as u64, bits as u64)?;
        done.resize_with(bits.min(start + 4 * threads), T::default);
        let tasks = done
            .iter_mut()
            .enumerate()
            .skip(start)
            .map(|(bit, slot)| (bit, slot, rng.split()));
        parallel::for_each(tasks, threads, |(), (bit, slot, mut rng)| {
            *slot = work(bit, &mut rng)
        });
    }
    Ok(done)
}
