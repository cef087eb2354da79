//! Round 1 of joint decryption: a member's openings, made and read a few bits at a time.

use std::path::Path;

use whorl_math::parallel;
use whorl_math::random::SecretRng;
use whorl_params::multikey::Decryption;
use whorl_program::message::listed;
use whorl_tfhe::multikey::Decryptors;

use super::Digest;
use super::format::{read_opening_tail, read_term};
use super::keygen::Party;
use super::message::{Body, Message, Opening, SentWord, Subject, round};
use super::result::ResultRows;
use crate::ciphertext::Ciphertexts;
use crate::error::{Result, bail};
use crate::file::{Reader, Replace, Stored, Writer};
use crate::identity::system_rng;
use crate::options::Options;

const UNSENT_BYTES: usize = size_of::<u128>() - Decryption::SENT_BYTES;
/// Enough bits for each thread that starting it costs little beside them.
const BITS_FOR_EACH_THREAD: usize = 4;

impl Party {
    /// Round 1 of decryption: agrees to open `result`. An opening says nothing about the result.
    ///
    /// The `members` default to those that the result names or, in a file of release 0.1, to all the parties that this
    /// one knows. Whatever `result` holds will be revealed, so it must come from a server that is trusted to have run
    /// the agreed program on the agreed inputs.
    pub fn open(
        &self,
        result: &Ciphertexts,
        members: Option<&[&str]>,
        options: &Options,
    ) -> Result<Message> {
        self.open_rows(&result.into(), members, options)
    }

    /// Like [`Self::open`], for the selected rows of a result.
    pub fn open_rows(
        &self,
        result: &ResultRows,
        members: Option<&[&str]>,
        options: &Options,
    ) -> Result<Message> {
        let subject = self.subject(result, members)?;
        let bytes = bytes_for_each_bit(subject.members.len()).saturating_mul(subject.bits as u64);
        options
            .check_memory(format_args!("the openings of {} bits", subject.bits), bytes)
            .map_err(|error| error.at("an opening that is not written straight to a file"))?;
        let mut terms = Vec::new();
        let tag = self.encrypt_terms(result, &subject, options, |term| {
            terms.push(term);
            Ok(())
        })?;
        Ok(self.message(Body::Opening(Opening {
            subject,
            terms,
            tag,
        })))
    }

    /// Like [`Self::open_rows`], but writes the message to a file as it is made, so memory does not grow with the rows.
    pub fn open_to(
        &self,
        result: &ResultRows,
        members: Option<&[&str]>,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<()> {
        let subject = self.subject(result, members)?;
        let empty = self.message(Body::Opening(Opening {
            subject: subject.clone(),
            terms: Vec::new(),
            tag: Digest::default(),
        }));
        let header = empty.header().at_version(Message::KIND.version);
        let mut file = Writer::create(path.as_ref(), &header, Replace::NoSecret)?;
        file.bytes(self.session.nonces.as_flattened())?;
        let tag = self.encrypt_terms(result, &subject, options, |term| {
            file.bytes(term.as_flattened())
        })?;
        file.bytes(&tag)?;
        file.finish()
    }

    fn subject(&self, result: &ResultRows, named: Option<&[&str]>) -> Result<Subject> {
        let recorded: Vec<&str> = result
            .identity
            .members
            .names
            .iter()
            .map(String::as_str)
            .collect();
        if let Some(named) = named {
            let missing: Vec<_> = recorded
                .iter()
                .filter(|name| !named.contains(name))
                .collect();
            if !missing.is_empty() {
                bail!(
                    KeyMismatch,
                    "{} cannot be opened without {}: it is under the joint key of {}",
                    result.name,
                    listed(missing),
                    listed(&recorded)
                );
            }
        }
        let digest = result.digest()?;
        let members = self.members(named.or((!recorded.is_empty()).then_some(&recorded)))?;
        self.place_among(result, &members)?;
        Ok(Subject {
            result: digest,
            bits: result.bit_count(),
            rows: result.selected.clone(),
            members,
        })
    }

    /// Hands `put` this party's encrypted term of each bit, and gives the opening's tag.
    fn encrypt_terms(
        &self,
        result: &ResultRows,
        subject: &Subject,
        options: &Options,
        mut put: impl FnMut(Vec<SentWord>) -> Result<()>,
    ) -> Result<Digest> {
        let (place, decryptors) = self.place_among(result, &subject.members)?;
        let mut hasher = subject.opening_hasher();
        let mut done = 0;
        result.each_batch(batch_size(subject.members.len(), options)?, |wires| {
            options.report("bits", done, subject.bits as u64)?;
            done += wires.len() as u64;
            let terms = with_randomness(wires, options, |wire, rng| {
                let term = decryptors.encrypt_term(&self.secret, place, wire, rng);
                term.into_iter().map(sent).collect::<Vec<_>>()
            })?;
            for term in terms {
                hasher.update(term.as_flattened());
                put(term)?;
            }
            Ok(())
        })?;
        Ok(*self.tag(hasher.finalize().as_bytes()).as_bytes())
    }

    /// This party's place among the members, if the result is theirs.
    pub(super) fn place_among(
        &self,
        result: &ResultRows,
        members: &[String],
    ) -> Result<(usize, Decryptors)> {
        let Ok(place) = members.binary_search(&self.name) else {
            bail!(
                Value,
                "{} is not among the members, which are {}",
                self.name,
                listed(members)
            );
        };
        let (identity, shares) = self.joint(members)?;
        let whose = format!("the key that {} knows for {}", self.name, listed(members));
        result.identity.check(&result.name, &identity, whose)?;
        Ok((place, Decryptors::new(&self.session.seed(), &shares)))
    }

    /// Only this party can make it, and so knows its own opening again. The result compares in constant time.
    pub(super) fn tag(&self, opening: &Digest) -> blake3::Hash {
        let key = zeroize::Zeroizing::new(blake3::derive_key(
            "whorl multi-key opening tag 1",
            &self.secret.to_bytes(),
        ));
        blake3::keyed_hash(&key, opening)
    }
}

impl Subject {
    /// With the terms added in order, it gives the opening's digest.
    fn opening_hasher(&self) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new_derive_key("whorl multi-key opening 1");
        hasher.update(&self.result);
        hasher.update(self.members.join(",").as_bytes());
        if let Some(rows) = &self.rows {
            hasher.update(format!(" {}..{}", rows.start, rows.end).as_bytes());
        }
        hasher.update(b";");
        hasher
    }
}

/// One member's opening, whose terms come from memory or straight from its file.
pub(super) struct OpeningReader {
    /// With no terms, if they are still in the file.
    pub message: Message,
    file: Option<Reader<'static>>,
    next: usize,
    hasher: blake3::Hasher,
}

impl OpeningReader {
    pub fn in_memory(message: &Message) -> Result<Self> {
        message.check_round(round::OPENING)?;
        Ok(Self {
            hasher: message.opening().subject.opening_hasher(),
            message: message.clone(),
            file: None,
            next: 0,
        })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut file = Reader::open(path)?.expect(Message::KIND)?;
        let head = Self::in_memory(&Message::read_head(&mut file)?)?;
        Ok(Self {
            file: Some(file),
            ..head
        })
    }

    pub fn next_term(&mut self) -> Result<Vec<SentWord>> {
        let term = match &mut self.file {
            Some(file) => read_term(file, &self.message)?,
            None => self.message.opening().terms[self.next].clone(),
        };
        self.next += 1;
        self.hasher.update(term.as_flattened());
        Ok(term)
    }

    /// The opening's digest and its tag, once every term has been read.
    pub fn finish(self) -> Result<(Digest, Digest)> {
        let mut tag = self.message.opening().tag;
        if let Some(mut file) = self.file {
            read_opening_tail(&mut file, &mut tag)?;
            file.finish()?;
        }
        Ok((*self.hasher.finalize().as_bytes(), tag))
    }
}

fn sent(word: u128) -> SentWord {
    let bytes = word.to_le_bytes();
    std::array::from_fn(|index| bytes[UNSENT_BYTES + index])
}

pub(super) fn received(sent: &SentWord) -> u128 {
    let mut bytes = [0; size_of::<u128>()];
    bytes[UNSENT_BYTES..].copy_from_slice(sent);
    u128::from_le_bytes(bytes)
}

/// Of all the members' openings together.
fn bytes_for_each_bit(members: usize) -> u64 {
    let plan = Decryption::among(members);
    let words: usize = (0..members).map(|place| plan.term_len(place)).sum();
    (words * Decryption::SENT_BYTES) as u64
}

/// The bits to work on at once.
pub(super) fn batch_size(members: usize, options: &Options) -> Result<usize> {
    // Terms are held both as they are sent and as whole words.
    let bytes = 3 * bytes_for_each_bit(members);
    options.check_memory("opening one bit", bytes)?;
    let affordable = usize::try_from(options.memory_bytes() / bytes).unwrap_or(usize::MAX);
    Ok(affordable.min(BITS_FOR_EACH_THREAD * options.thread_count()))
}

/// Works on all threads, with a fresh generator for each item.
pub(super) fn with_randomness<T: Sync, R: Default + Send>(
    items: &[T],
    options: &Options,
    work: impl Fn(&T, &mut SecretRng) -> R + Sync,
) -> Result<Vec<R>> {
    let mut rng = system_rng()?;
    let mut results: Vec<R> = items.iter().map(|_| R::default()).collect();
    let mut rngs: Vec<SecretRng> = items.iter().map(|_| rng.split()).collect();
    let tasks = items.iter().zip(&mut rngs).zip(&mut results);
    parallel::for_each(
        tasks,
        options.thread_count(),
        |(), ((item, rng), result)| {
            *result = work(item, rng);
        },
    );
    Ok(results)
}
