//! Packed wires, and their stored form.
//!
//! That form is a string of bits, each field from its lowest bit up, padded with zeros to a whole byte:
//!
//! | Field | Bits |
//! |---|---|
//! | w, the bits of a word | 8 |
//! | s, the number of samples | 32 |
//! | each word of each sample's masks | w |
//! | for each wire: 0 for a constant, or else 1 + 2N·sample + exponent | as many as 2N·s has |
//! | and its body | w |

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use whorl_math::torus::Word;
use whorl_params::Literal;

use crate::lwe::Lwe;

const WORD_BITS_FIELD: u32 = 8;
const SAMPLES_FIELD: u32 = 32;

/// Where a wire's mask comes from: the constant term of X^-exponent times a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub masks: Arc<[u32]>,
    /// Below 2N.
    pub exponent: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PackedWire {
    /// `None` for a constant.
    pub place: Option<Place>,
    pub body: u32,
}

/// Wires that share the masks of ring samples. Unpacking one needs no key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedWires {
    size: usize,
    dimension: usize,
    word_bits: u32,
    pub(super) wires: Vec<PackedWire>,
}

impl PackedWires {
    pub(super) fn new(set: &Literal, word_bits: u32, wires: Vec<PackedWire>) -> Self {
        Self {
            size: set.polynomial_size,
            dimension: set.glwe_dimension(),
            word_bits,
            wires,
        }
    }

    pub fn len(&self) -> usize {
        self.wires.len()
    }

    pub fn is_empty(&self) -> bool {
        self.wires.is_empty()
    }

    /// Whether the wire is a constant, which anyone can read.
    pub fn is_public(&self, index: usize) -> bool {
        self.wires[index].place.is_none()
    }

    pub fn wire(&self, index: usize) -> Lwe {
        let PackedWire { place, body } = &self.wires[index];
        let Some(Place { masks, exponent }) = place else {
            return Lwe::trivial(self.dimension, *body);
        };
        let mut wire = Lwe::extract(masks, self.size, exponent % self.size, *body);
        if *exponent >= self.size {
            for word in &mut wire.mask {
                *word = word.negated();
            }
        }
        wire
    }

    pub fn wires(&self) -> Vec<Lwe> {
        (0..self.len()).map(|index| self.wire(index)).collect()
    }

    /// Some of the wires. They share their masks with these.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            wires: self.wires[range].to_vec(),
            ..*self
        }
    }

    /// The wires of `parts` in a row, which must all be of one parameter set. Those that shared masks still do.
    /// `None` if there are no parts.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut parts = parts.into_iter();
        let mut all = parts.next()?.clone();
        for part in parts {
            all.word_bits = all.word_bits.max(part.word_bits);
            all.wires.extend_from_slice(&part.wires);
        }
        Some(all)
    }

    /// The stored form, with only the samples that these wires use.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut samples: Vec<&[u32]> = Vec::new();
        // Most wires are told by their masks' address. A sample that was read twice has two.
        let mut by_address = HashMap::new();
        let mut by_words = HashMap::new();
        let mut places = Vec::with_capacity(self.len());
        for wire in &self.wires {
            places.push(wire.place.as_ref().map_or(0, |place| {
                let number = *by_address.entry(place.masks.as_ptr()).or_insert_with(|| {
                    *by_words.entry(&place.masks[..]).or_insert_with(|| {
                        samples.push(&place.masks);
                        samples.len() - 1
                    })
                });
                (1 + 2 * self.size * number + place.exponent) as u64
            }));
        }

        let mut bits = BitWriter::default();
        let top = |word: u32| u64::from(word >> (32 - self.word_bits));
        bits.write(self.word_bits.into(), WORD_BITS_FIELD);
        bits.write(samples.len() as u64, SAMPLES_FIELD);
        for &word in samples.iter().copied().flatten() {
            bits.write(top(word), self.word_bits);
        }
        for (wire, place) in self.wires.iter().zip(places) {
            bits.write(place, place_bits(self.size, samples.len() as u64));
            bits.write(top(wire.body), self.word_bits);
        }
        bits.finish()
    }

    /// `None` unless the bytes are the stored form of `count` wires of this set.
    pub fn from_bytes(set: &Literal, count: usize, bytes: &[u8]) -> Option<Self> {
        let size = set.polynomial_size;
        let mut bits = BitReader::new(bytes);
        let word_bits = bits.read(WORD_BITS_FIELD)? as u32;
        let sample_count = bits.read(SAMPLES_FIELD)?;
        let fits = (1..=32).contains(&word_bits)
            && sample_count <= count as u64
            && byte_len(set, word_bits, sample_count, count) == bytes.len() as u128
            && set.wire_dimension() == set.glwe_dimension();
        if !fits {
            return None;
        }
        let read_word =
            |bits: &mut BitReader| Some((bits.read(word_bits)? as u32) << (32 - word_bits));

        let mut samples: Vec<Arc<[u32]>> = Vec::new();
        for _ in 0..sample_count {
            let masks = (0..set.glwe_dimension()).map(|_| read_word(&mut bits));
            samples.push(masks.collect::<Option<_>>()?);
        }
        let mut wires = Vec::with_capacity(count);
        for _ in 0..count {
            let place = match bits.read(place_bits(size, sample_count))?.checked_sub(1) {
                None => None,
                Some(place) => Some(Place {
                    masks: samples.get((place / (2 * size as u64)) as usize)?.clone(),
                    exponent: (place % (2 * size as u64)) as usize,
                }),
            };
            let body = read_word(&mut bits)?;
            wires.push(PackedWire { place, body });
        }
        Some(Self::new(set, word_bits, wires))
    }

    /// No stored form of `count` wires is longer.
    pub fn max_byte_len(set: &Literal, count: usize) -> usize {
        usize::try_from(byte_len(set, 32, count as u64, count)).unwrap_or(usize::MAX)
    }
}

fn place_bits(size: usize, samples: u64) -> u32 {
    u64::BITS - (2 * size as u64).saturating_mul(samples).leading_zeros()
}

fn byte_len(set: &Literal, word_bits: u32, samples: u64, wires: usize) -> u128 {
    let masks = u128::from(samples) * set.glwe_dimension() as u128 * u128::from(word_bits);
    let wires = wires as u128 * u128::from(place_bits(set.polynomial_size, samples) + word_bits);
    (u128::from(WORD_BITS_FIELD + SAMPLES_FIELD) + masks + wires).div_ceil(8)
}

/// Fields have at most 56 bits, so that one fits beside the bits of an unfinished byte.
#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    fn write(&mut self, field: u64, bits: u32) {
        self.pending |= field << self.pending_bits;
        self.pending_bits += bits;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.write(0, 7);
        self.bytes
    }
}

struct BitReader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitReader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: bytes.iter(),
            pending: 0,
            pending_bits: 0,
        }
    }

    fn read(&mut self, bits: u32) -> Option<u64> {
        while self.pending_bits < bits {
            self.pending |= u64::from(*self.bytes.next()?) << self.pending_bits;
            self.pending_bits += 8;
        }
        let field = self.pending & ((1 << bits) - 1);
        self.pending >>= bits;
        self.pending_bits -= bits;
        Some(field)
    }
}
