//! Texts, and their encryptions: one control for each bit, stored last bit first.

use std::fmt;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use whorl_math::random::Seed;

use super::key::{Encryptor, SearchKey};
use super::preset::{Params, SET, with_identity};
use crate::error::{Error, Result, bail};
use crate::file::{Header, Kind, Reader, Replace, Writer, relay};
use crate::identity::KeyIdentity;
use crate::options::Options;

const KIND: Kind = Kind::public("search text", 1);
/// The controls that are encrypted between two reports of progress.
const CONTROLS_AT_ONCE: usize = 32;

/// All that a server learns of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TextShape {
    pub letters: usize,
    pub ascii: bool,
}

impl TextShape {
    pub fn letter_bits(self) -> usize {
        if self.ascii { 7 } else { 8 }
    }

    pub fn bits(self) -> usize {
        self.letters * self.letter_bits()
    }

    /// The letter of all ones, which is no byte of UTF-8, and DEL in ASCII.
    fn padding(self) -> u8 {
        u8::MAX >> (8 - self.letter_bits())
    }

    fn max_letters(self) -> usize {
        SET.max_depth() / self.letter_bits()
    }

    fn check(self) -> Result<Self> {
        let letters = self.letters;
        let limit = self.max_letters();
        if letters > limit {
            bail!(
                Noise,
                "a text of {letters} bytes is longer than the {limit} that the noise allows; split it"
            );
        }
        Ok(self)
    }

    fn header(self, identity: &KeyIdentity<Params>) -> Header {
        identity
            .header(KIND)
            .with("length", &self.letters)
            .with("ascii", &self.ascii)
    }
}

/// A text to encrypt, and how much of it to hide.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    text: &'a str,
    padded_to: Option<usize>,
    ascii: bool,
}

impl<'a> Text<'a> {
    /// The text as it is. The server will learn its length in bytes.
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            padded_to: None,
            ascii: false,
        }
    }

    /// Pads the text, so that the server learns only that it has at most this many bytes.
    /// Padding changes no answer.
    #[must_use]
    pub fn padded_to(self, bytes: usize) -> Self {
        Self {
            padded_to: Some(bytes),
            ..self
        }
    }

    /// Tells the server that the text is ASCII, without DEL. Classes such as `\w` and `\d`, and `\b`,
    /// then take tens of times fewer gates.
    #[must_use]
    pub fn ascii(self, ascii: bool) -> Self {
        Self { ascii, ..self }
    }

    /// The most bytes, padding included, that the noise allows a text of this alphabet.
    pub fn max_len(&self) -> usize {
        TextShape {
            letters: 0,
            ascii: self.ascii,
        }
        .max_letters()
    }

    /// The size of its encryption, without the file's header and checksums, which add little.
    /// It fails if encryption would.
    pub fn encrypted_size(&self) -> Result<u64> {
        Ok(self.shape()?.bits() as u64 * SET.control_bytes() as u64)
    }

    pub(super) fn shape(&self) -> Result<TextShape> {
        let length = self.text.len();
        let shape = TextShape {
            letters: self.padded_to.unwrap_or(length),
            ascii: self.ascii,
        };
        if shape.letters < length {
            bail!(
                Value,
                "the text has {length} bytes, so it cannot be padded to {}",
                shape.letters
            );
        }
        if let Some(at) = self.text.bytes().position(|byte| byte >= shape.padding()) {
            bail!(
                Value,
                "byte {at} of the text is DEL or not ASCII; encrypt it without the ascii option"
            );
        }
        shape.check()
    }

    /// Bit `index` in the order of storage: from the lowest bit of the last letter back.
    pub(super) fn bit(&self, shape: TextShape, index: usize) -> bool {
        let letter = self
            .text
            .as_bytes()
            .get(shape.letters - 1 - index / shape.letter_bits());
        letter.copied().unwrap_or(shape.padding()) >> (index % shape.letter_bits()) & 1 == 1
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Text({} bytes)",
            self.padded_to.unwrap_or(self.text.len())
        )
    }
}

impl SearchKey {
    /// Encrypts a short text in memory. For a long one, use [`Self::encrypt_text_to_file`].
    pub fn encrypt_text(&self, text: &Text<'_>, options: &Options) -> Result<EncryptedText> {
        let size = text.encrypted_size()?;
        options.check_memory("the encrypted text, unless it is written to a file,", size)?;
        let header = text.shape()?.header(self.identity());
        let mut bytes = Vec::with_capacity((size + size / 10_000 + 1024) as usize);
        self.write_text(text, Writer::in_memory(&mut bytes, &header)?, options)?;
        EncryptedText::in_memory(bytes)
    }

    /// Encrypts a text straight to a file, atomically and in little memory.
    pub fn encrypt_text_to_file(
        &self,
        text: &Text<'_>,
        path: impl AsRef<Path>,
        options: &Options,
    ) -> Result<()> {
        let header = text.shape()?.header(self.identity());
        self.write_text(
            text,
            Writer::create(path.as_ref(), &header, Replace::NoSecret)?,
            options,
        )
    }

    fn write_text(&self, text: &Text<'_>, mut file: Writer<'_>, options: &Options) -> Result<()> {
        let shape = text.shape()?;
        let mut encryptor = Encryptor::new(self)?;
        file.bytes(&encryptor.seed)?;
        let mut stored = Vec::new();
        for done in (0..shape.bits()).step_by(CONTROLS_AT_ONCE) {
            options.report("encrypted bits", done as u64, shape.bits() as u64)?;
            stored.resize(
                CONTROLS_AT_ONCE.min(shape.bits() - done) * SET.control_bytes(),
                0,
            );
            encryptor.fill(
                &mut stored,
                |index| text.bit(shape, index),
                options.thread_count(),
            );
            file.bytes(&stored)?;
        }
        file.finish().map(drop)
    }
}

/// An encrypted text, in memory or in a file that each run streams. Clones are cheap.
#[derive(Clone)]
pub struct EncryptedText {
    identity: KeyIdentity<Params>,
    shape: TextShape,
    place: Arc<Place>,
}

enum Place {
    Memory(Vec<u8>),
    /// The reader that saw the header serves the first run, so the file may be a pipe.
    File(PathBuf, Box<Mutex<Option<Reader<'static>>>>),
}

with_identity!(EncryptedText);

impl EncryptedText {
    /// Reads only the header of a file from [`SearchKey::encrypt_text_to_file`] or [`Self::save`].
    /// The rest is read and checked by each run.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, identity, shape) = describe(Reader::open(path)?)?;
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Ok(Self {
            identity,
            shape,
            place: Arc::new(Place::File(path, Box::new(Mutex::new(Some(file))))),
        })
    }

    /// The same as [`Self::open`], under the name that other files have.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path)
    }

    /// The inverse of [`Self::write_to`]. It takes the whole text into memory, and stops at its end.
    pub fn read_from(source: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        relay(source, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Self::in_memory(bytes)
    }

    /// Writes the bytes of [`Self::to_bytes`] to any sink.
    pub fn write_to(&self, mut sink: impl Write) -> Result<()> {
        sink.write_all(&self.to_bytes()?)
            .and_then(|()| sink.flush())
            .map_err(|error| Error::io("write", Path::new("the data"), error))
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::in_memory(bytes.to_vec())
    }

    fn in_memory(bytes: Vec<u8>) -> Result<Self> {
        let (_, identity, shape) = describe(Reader::in_memory(&bytes)?)?;
        Ok(Self {
            identity,
            shape,
            place: Arc::new(Place::Memory(bytes)),
        })
    }

    /// Writes a file atomically. It replaces no key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.copy_to(Writer::create(
            path.as_ref(),
            &self.shape.header(&self.identity),
            Replace::NoSecret,
        )?)
    }

    /// The bytes that [`Self::save`] would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(Writer::in_memory(
            &mut bytes,
            &self.shape.header(&self.identity),
        )?)?;
        Ok(bytes)
    }

    fn copy_to(&self, mut copy: Writer<'_>) -> Result<()> {
        let (mut file, seed) = self.controls()?;
        copy.bytes(&seed)?;
        for _ in 0..self.shape.bits() {
            copy.bytes(&file.bytes(SET.control_bytes())?)?;
        }
        file.finish()?;
        copy.finish().map(drop)
    }

    /// The text's length in bytes, padding included.
    pub fn padded_len(&self) -> usize {
        self.shape.letters
    }

    /// Whether the text was declared to be ASCII.
    pub fn is_ascii(&self) -> bool {
        self.shape.ascii
    }

    pub(super) fn shape(&self) -> TextShape {
        self.shape
    }

    /// A reader at the first control, and the seed of the masks.
    pub(super) fn controls(&self) -> Result<(Reader<'_>, Seed)> {
        let (mut file, identity, shape) = describe(match &*self.place {
            Place::Memory(bytes) => Reader::in_memory(bytes)?,
            Place::File(path, unused) => {
                let unused = unused.lock().unwrap_or_else(PoisonError::into_inner).take();
                unused.map_or_else(|| Reader::open(path), Ok)?
            }
        })?;
        if identity != self.identity || shape != self.shape {
            bail!(
                File,
                "{} was replaced after it was opened; open it again",
                file.name()
            );
        }
        let seed = file.array()?;
        Ok((file, seed))
    }
}

fn describe(file: Reader<'_>) -> Result<(Reader<'_>, KeyIdentity<Params>, TextShape)> {
    let file = file.expect(KIND)?;
    let identity = KeyIdentity::read(&file)?;
    let shape = TextShape {
        letters: file.detail("length")?,
        ascii: file.detail("ascii")?,
    };
    shape.check().map_err(|error| error.at(file.name()))?;
    Ok((file, identity, shape))
}

impl fmt::Debug for EncryptedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "EncryptedText({} bytes, key {})",
            self.shape.letters,
            self.key_id()
        )
    }
}
