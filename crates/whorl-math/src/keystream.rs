//! The ChaCha20 stream of public masks, sixteen blocks at a time.
//!
//! Reading a seeded key or ciphertext is largely this. `rand_chacha` gives the same words, and makes the secret ones,
//! but its four blocks at a time leave most of a wide core idle.

use rand_chacha::rand_core::block::Generator;

use crate::random::Seed;
use crate::simd::{Backend, Kernel, Simd, transpose};

const BLOCKS: usize = 16;
const WORDS: usize = 16;
const PAIRS: usize = WORDS / 2;
const DOUBLE_ROUNDS: usize = 10;
/// The state is four constant words, eight of the key, two of the block's number and two of the stream's.
const COUNTER: usize = 12;

pub struct Keystream {
    backend: Backend,
    /// The blocks' first states. Each word's values are neighbours, so the compiler gives each block a lane.
    start: [[u32; BLOCKS]; WORDS],
    next_block: u64,
}

/// Even words come before odd ones, so that pairing them up is one straight loop.
const fn row_of(word: usize) -> usize {
    word % 2 * PAIRS + word / 2
}

impl Keystream {
    pub fn new(backend: Backend, seed: &Seed, stream: u64) -> Self {
        let mut bytes = [0; 4 * WORDS];
        bytes[..16].copy_from_slice(b"expand 32-byte k");
        bytes[16..48].copy_from_slice(seed);
        bytes[56..].copy_from_slice(&stream.to_le_bytes());
        let mut start = [[0; BLOCKS]; WORDS];
        for (word, &bytes) in bytes.as_chunks().0.iter().enumerate() {
            start[row_of(word)] = [u32::from_le_bytes(bytes); BLOCKS];
        }
        Self {
            backend,
            start,
            next_block: 0,
        }
    }
}

impl Generator for Keystream {
    type Output = [u32; BLOCKS * WORDS];

    fn generate(&mut self, output: &mut Self::Output) {
        self.backend.run(Blocks(self, output));
        self.next_block += BLOCKS as u64;
    }
}

struct Blocks<'a>(&'a mut Keystream, &'a mut [u32; BLOCKS * WORDS]);

impl Kernel for Blocks<'_> {
    type Output = ();

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "`block` is the inner index")]
    fn run<S: Simd>(self, simd: S) {
        let Self(stream, output) = self;
        let start = &mut stream.start;
        for block in 0..BLOCKS {
            let number = stream.next_block + block as u64;
            start[row_of(COUNTER)][block] = number as u32;
            start[row_of(COUNTER + 1)][block] = (number >> 32) as u32;
        }
        let mut mixed = *start;
        for _ in 0..DOUBLE_ROUNDS {
            for block in 0..BLOCKS {
                let mut state = [0; WORDS];
                for word in 0..WORDS {
                    state[word] = mixed[row_of(word)][block];
                }
                double_round(&mut state);
                for word in 0..WORDS {
                    mixed[row_of(word)][block] = state[word];
                }
            }
        }
        let (words, first) = (mixed.as_flattened_mut(), start.as_flattened());
        for (word, &first) in words.iter_mut().zip(first) {
            *word = word.wrapping_add(first);
        }

        // Two words travel as the bits of one `f64`, so that the vector transposition can put them in their blocks.
        let mut pairs = [[0.0; BLOCKS]; PAIRS];
        let (even, odd) = words.split_at(PAIRS * BLOCKS);
        for (at, pair) in pairs.as_flattened_mut().iter_mut().enumerate() {
            *pair = f64::from_bits(u64::from(even[at]) | u64::from(odd[at]) << 32);
        }
        let mut blocks = [[0.0; PAIRS]; BLOCKS];
        for block in (0..BLOCKS).step_by(S::LANES) {
            for pair in (0..PAIRS).step_by(S::LANES) {
                let mut square = [simd.splat(0.0); PAIRS];
                for row in 0..S::LANES {
                    square[row] = simd.load(&pairs[pair + row][block..]);
                }
                let square = transpose(simd, square);
                for row in 0..S::LANES {
                    simd.store(&mut blocks[block + row][pair..], square[row]);
                }
            }
        }
        let (words, _) = output.as_chunks_mut();
        for (words, pair) in words.iter_mut().zip(blocks.as_flattened()) {
            *words = [pair.to_bits() as u32, (pair.to_bits() >> 32) as u32];
        }
    }
}

/// The four columns, and then the four diagonals.
#[inline(always)]
fn double_round(state: &mut [u32; WORDS]) {
    quarter_round(state, [0, 4, 8, 12]);
    quarter_round(state, [1, 5, 9, 13]);
    quarter_round(state, [2, 6, 10, 14]);
    quarter_round(state, [3, 7, 11, 15]);
    quarter_round(state, [0, 5, 10, 15]);
    quarter_round(state, [1, 6, 11, 12]);
    quarter_round(state, [2, 7, 8, 13]);
    quarter_round(state, [3, 4, 9, 14]);
}

#[inline(always)]
fn quarter_round(state: &mut [u32; WORDS], [a, b, c, d]: [usize; 4]) {
    for (sum, term, mixed, bits) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
        state[sum] = state[sum].wrapping_add(state[term]);
        state[mixed] = (state[mixed] ^ state[sum]).rotate_left(bits);
    }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha20Rng;
    use rand_chacha::rand_core::block::BlockRng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn every_backend_gives_the_words_of_rand_chacha() {
        let seed = std::array::from_fn(|at| (37 * at + 5) as u8);
        // The second start carries into the counter's high word.
        let cases = [(0, 0), (0x0123_4567_89ab_cdef, (1 << 32) - 5)];
        for backend in Backend::available() {
            for (stream, next_block) in cases {
                let mut ours = BlockRng::new(Keystream {
                    next_block,
                    ..Keystream::new(backend, &seed, stream)
                });
                let mut theirs = ChaCha20Rng::from_seed(seed);
                theirs.set_stream(stream);
                theirs.set_word_pos(u128::from(next_block) * WORDS as u128);
                for len in (0..3000).step_by(7).chain(0..600) {
                    let [mut found, mut expected] = [vec![0; len], vec![0; len]];
                    ours.fill_bytes(&mut found);
                    theirs.fill_bytes(&mut expected);
                    assert_eq!(found, expected, "{}", backend.name());
                    assert_eq!(ours.next_u64_from_u32(), theirs.next_u64());
                }
            }
        }
    }
}
