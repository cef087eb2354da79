//! The slot engine: a program of sums and products on a *chunk* of rows, one in each slot.
//!
//! Without recryption, a [`Ladder`] fixes the primes of every product beforehand, and knows whether the noise will
//! last. With it, each step recrypts its operands when they need it. A [`Packer`] adds up the slots of many ciphertexts.

mod ladder;
mod leveled;
mod packer;
mod recrypting;

use whorl_math::modular::Modulus;

pub use ladder::{Goal, Ladder};
pub use packer::Packer;

use crate::algebra::ring::Poly;
use crate::params::chain::PrimeSet;
use crate::{Ciphertext, Context, Error, Wear};

/// Where a program's inputs come from, and where its outputs go.
pub trait Chunk {
    type Error;

    /// How many slots, from the first, hold a row.
    fn rows(&self) -> usize;

    /// An input's wear, and the bytes of [`Ciphertext::pack`].
    fn read(&mut self, input: usize) -> Result<(Wear, Vec<u8>), Self::Error>;

    /// The error for an input whose bytes are no ciphertext's.
    fn damaged(&self, input: usize) -> Self::Error;

    /// Takes the outputs in their order.
    fn write(&mut self, output: usize, value: Ciphertext) -> Result<(), Self::Error>;

    fn refused(&self, error: Error) -> Self::Error;
}

fn load<C: Chunk>(
    context: &Context,
    chunk: &mut C,
    input: usize,
    primes: PrimeSet,
) -> Result<Ciphertext, C::Error> {
    let (wear, bytes) = chunk.read(input)?;
    let unpacked = Ciphertext::unpack_on(context, wear, primes, &bytes);
    Ok(unpacked.ok_or_else(|| chunk.damaged(input))?.0)
}

/// 1 in the first `rows` slots and 0 in the rest, as a ciphertext with no mask.
fn present(context: &Context, rows: usize, primes: PrimeSet) -> Ciphertext {
    let ring = &context.ring;
    let body = ring.evaluate(&context.encode_integers(&vec![1; rows]), primes, 1);
    let mask = Poly::build(primes, 1, |_| ring.zero());
    Wear::fresh(&context.params, false).on(context, [body, mask])
}

fn plaintext_modulus(params: &crate::Params) -> Modulus {
    Modulus::new(params.plaintext_modulus())
}
