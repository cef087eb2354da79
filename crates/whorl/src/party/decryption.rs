//! Round 2 of joint decryption: every member shares the opened result, and anyone with all the shares combines them.

use std::path::Path;

use whorl_tfhe::multikey;
use zeroize::Zeroizing;

use super::Digest;
use super::keygen::Party;
use super::message::{Body, DecryptionShare, Message, Subject, Words, one_each, round};
use super::opening::{OpeningReader, batch_size, received, with_randomness};
use super::result::{ResultRows, hexadecimal};
use crate::ciphertext::encode;
use crate::ciphertext::{Ciphertext, Ciphertexts};
use crate::error::{Result, bail};
use crate::identity::system_rng;
use crate::key::{PublicKey, SecretKey};
use crate::options::Options;
use crate::types::Type;
use crate::value::Value;

/// The words in each ciphertext of an addressed share. Their 4,096 bits fill whole ring samples under every preset.
const ADDRESSED_WORDS: usize = 64;

impl Party {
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
        self.share_rows(&result.into(), openings, recipient, options)
    }

    /// Like [`Self::share`], for the rows that this party's own opening names.
    pub fn share_rows(
        &self,
        result: &ResultRows,
        openings: &[Message],
        recipient: Option<&PublicKey>,
        options: &Options,
    ) -> Result<Message> {
        let openings = openings.iter().map(OpeningReader::in_memory);
        self.answer(result, openings.collect::<Result<_>>()?, recipient, options)
    }

    /// Like [`Self::share_rows`], but reads the openings from files or pipes as it goes, once, so memory does not grow
    /// with the rows.
    pub fn share_from(
        &self,
        result: &ResultRows,
        openings: &[impl AsRef<Path>],
        recipient: Option<&PublicKey>,
        options: &Options,
    ) -> Result<Message> {
        let openings = openings
            .iter()
            .map(|path| OpeningReader::open(path.as_ref()));
        self.answer(result, openings.collect::<Result<_>>()?, recipient, options)
    }

    fn answer(
        &self,
        result: &ResultRows,
        mut openings: Vec<OpeningReader>,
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
        let messages: Vec<Message> = openings
            .iter()
            .map(|opening| opening.message.clone())
            .collect();
        for message in &messages {
            message.check_session(&self.session, &self.name)?;
        }
        let Some(own) = messages.iter().find(|message| message.sender == self.name) else {
            bail!(Value, "no opening was given for {}", self.name);
        };
        let (_, subject) = common_subject(result, &messages, own)?;
        one_each(&messages, round::OPENING, &subject.members)?;
        let (place, decryptors) = self.place_among(result, &subject.members)?;
        openings.sort_by(|left, right| left.message.sender.cmp(&right.message.sender));

        let batch_size = batch_size(openings.len(), options)?;
        let mut words = Vec::new();
        while words.len() < subject.bits {
            options.report("bits", words.len() as u64, subject.bits as u64)?;
            let mut batch = Vec::new();
            for _ in 0..batch_size.min(subject.bits - words.len()) {
                let terms = openings.iter_mut().map(OpeningReader::next_term);
                batch.push(terms.collect::<Result<Vec<_>>>()?);
            }
            words.extend(with_randomness(&batch, options, |terms, rng| {
                let terms = terms
                    .iter()
                    .map(|term| term.iter().map(received).collect::<Vec<_>>());
                decryptors.share(&self.secret, place, &decryptors.multiply(terms), rng)
            })?);
        }

        // Nothing has left this call yet, so it is not too late to find that the party's own opening was altered.
        let mut digests: Vec<Digest> = Vec::new();
        for opening in openings {
            let (digest, tag) = opening.finish()?;
            if digests.len() == place && self.tag(&digest) != tag {
                bail!(KeyMismatch, "{own} was not made with this party key");
            }
            digests.push(digest);
        }
        let words = match recipient {
            None => Words::Clear(words),
            Some(key) => Words::Addressed(addressed(&words, key)?),
        };
        Ok(self.message(Body::DecryptionShare(DecryptionShare {
            subject,
            openings: digests,
            words,
        })))
    }
}

fn addressed(words: &[u64], key: &PublicKey) -> Result<Vec<Ciphertext>> {
    let mut rng = system_rng()?;
    let mut ciphertexts = Vec::new();
    for run in words.chunks(ADDRESSED_WORDS) {
        let mut bits = Zeroizing::new(Vec::with_capacity(64 * run.len()));
        for word in run {
            bits.extend((0..64).map(|bit| word >> bit & 1 == 1));
        }
        let ty = Type::unsigned(bits.len() as u32);
        ciphertexts.push(Ciphertext::new(
            key.identity(),
            ty,
            key.encrypt_points(&encode(&bits, key.params()), &mut rng),
        ));
    }
    Ok(ciphertexts)
}

/// The inverse of [`addressed`].
fn unaddressed(ciphertexts: &[Ciphertext], key: &SecretKey) -> Result<Vec<u64>> {
    let mut words = Vec::new();
    for ciphertext in ciphertexts {
        ciphertext
            .identity()
            .check("the ciphertext", key.identity(), "the secret key")?;
        for bits in key.decrypt_bits(ciphertext.bits())?.chunks(64) {
            words.push(
                bits.iter()
                    .rev()
                    .fold(0, |word, &bit| word << 1 | u64::from(bit)),
            );
        }
    }
    Ok(words)
}

/// One value for each of the result's ports, from every member's decryption share.
///
/// Shares that were addressed to a recipient need its secret key.
pub fn combine(
    result: &Ciphertexts,
    shares: &[Message],
    recipient: Option<&SecretKey>,
) -> Result<Vec<Value>> {
    let (_, rows) = combine_rows(&result.into(), shares, recipient)?;
    Ok(rows.into_iter().flatten().collect())
}

/// Like [`combine`], for the rows that the shares name. It gives the number of the first, and their values.
pub fn combine_rows(
    result: &ResultRows,
    shares: &[Message],
    recipient: Option<&SecretKey>,
) -> Result<(u64, Vec<Vec<Value>>)> {
    let Some(first) = shares.first() else {
        bail!(Value, "no decryption share was given")
    };
    for message in shares {
        message.check_round(round::DECRYPTION_SHARE)?;
    }
    let (result, subject) = common_subject(result, shares, first)?;
    let messages = one_each(shares, round::DECRYPTION_SHARE, &subject.members)?;
    let leader = messages[0];

    let mut columns = Vec::new();
    for message in messages {
        let share = message.decryption_share();
        let agreed = &leader.decryption_share().openings;
        if let Some(place) = (0..agreed.len()).find(|&place| agreed[place] != share.openings[place])
        {
            bail!(
                KeyMismatch,
                "{message} and {leader} answer different openings of {}",
                subject.members[place]
            );
        }
        columns.push(match (&share.words, recipient) {
            (Words::Clear(words), _) => words.clone(),
            (Words::Addressed(words), Some(key)) => {
                unaddressed(words, key).map_err(|error| error.at(message))?
            }
            (Words::Addressed(_), None) => bail!(
                KeyMismatch,
                "{message} is addressed to a recipient, whose secret key is needed"
            ),
        });
    }
    let bits: Vec<bool> = (0..subject.bits)
        .map(|bit| multikey::combine(columns.iter().map(|words| words[bit])))
        .collect();
    Ok((result.rows().start, result.values(&bits)))
}

/// What `leader` is about, if that is `result` and all the messages agree, with the result narrowed to its rows.
fn common_subject(
    result: &ResultRows,
    messages: &[Message],
    leader: &Message,
) -> Result<(ResultRows, Subject)> {
    let digest = result.digest()?;
    for message in messages {
        if let Some(subject) = message.subject().filter(|subject| subject.result != digest) {
            bail!(
                KeyMismatch,
                "{message} is for another result ({:.16}) than {} ({:.16})",
                hexadecimal(&subject.result),
                result.name,
                hexadecimal(&digest)
            );
        }
    }
    let mut narrowed = result.clone();
    narrowed.selected = None;
    if let Some(rows) = leader.subject().and_then(|subject| subject.rows.clone()) {
        narrowed = narrowed.select(rows).map_err(|error| error.at(leader))?;
    }
    // The result's own word on its members counts, so that shares from only some of them name the rest as missing.
    let members = match &*result.identity.members.names {
        [] => leader.members(),
        recorded => recorded,
    };
    let expected = Subject {
        result: digest,
        bits: narrowed.bit_count(),
        rows: narrowed.selected.clone(),
        members: members.to_vec(),
    };
    for message in messages {
        match message.subject() {
            Some(subject) if *subject == expected => {}
            Some(subject) if subject.rows != expected.rows => {
                bail!(KeyMismatch, "{message} and {leader} are for different rows")
            }
            _ => bail!(
                KeyMismatch,
                "{message} disagrees with {leader} about the members or the result's size"
            ),
        }
    }
    Ok((narrowed, expected))
}
