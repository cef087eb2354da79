//! Key generation and decryption among several parties (Klemsa, chapter 4).
//!
//! The joint ring key is the sum of the parties' ring keys, and the joint LWE key is their LWE keys in a row.
//! Nobody ever holds either. Each party encrypts its own LWE key's bits under the joint public key, and together
//! these make an ordinary [`ServerKey`](crate::ServerKey).

mod decryption;
mod encryptor;
mod joint;
mod multiples;
mod party;
mod rehearsal;
mod rows;
#[cfg(test)]
mod tests;

pub use decryption::{Decryptors, WideSample, combine};
pub use joint::{JointKey, Member};
pub use multiples::{Multiples, MultiplesKey};
pub use party::{PartySecret, PublicShare, SwitchShare, joint_public_key};
pub use rehearsal::{Products, Rehearsal};
pub use rows::{RotationShare, Rows};

use whorl_math::torus::Word;

/// The word-by-word sum of equally long slices.
fn sum<'a, W: Word>(parts: impl IntoIterator<Item = &'a [W]>) -> Vec<W> {
    let mut parts = parts.into_iter();
    let mut total = parts.next().expect("at least one party").to_vec();
    for part in parts {
        assert_eq!(part.len(), total.len());
        total
            .iter_mut()
            .zip(part)
            .for_each(|(total, &word)| *total = total.plus(word));
    }
    total
}
