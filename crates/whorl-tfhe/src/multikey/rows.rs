//! One party's share of the rotation key (the thesis's BlindRotKeyGen), stored column by column.
//!
//! A share is always for one set of members. The thesis's dynamic form, with a column of bodies for each party
//! under the same masks, lets each of those parties decrypt the rows alone; a test shows how.

use std::sync::{Arc, Mutex, PoisonError};

use whorl_math::parallel;
use whorl_math::random::{SecretRng, Seed};
use whorl_math::torus::Word;
use whorl_params::{Literal, RingSecret};
use zeroize::Zeroizing;

use super::encryptor::Encryptor;
use super::party::{PartySecret, PublicShare, ring_masks};
use super::sum;
use crate::rotation::Plan;

/// One polynomial for each row of each of a party's GGSWs. Keys share these rather than copy them.
pub type Rows = Arc<Vec<u64>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RotationShare {
    /// k columns.
    pub masks: Vec<Rows>,
    pub bodies: Rows,
}

impl RotationShare {
    /// The words in one column.
    pub fn column_len(set: &Literal) -> usize {
        set.rotation_keys() / set.parties * ggsw_rows(set) * set.polynomial_size
    }
}

pub(super) fn ggsw_rows(set: &Literal) -> usize {
    (set.glwe_rank + 1) * set.rotation_gadget.levels
}

/// The column in which a GGSW's row holds its message, and the message's weight there.
pub(super) fn message_place(set: &Literal, row: usize) -> (usize, u64) {
    let gadget = set.rotation_gadget;
    (
        row / gadget.levels,
        u64::power((row % gadget.levels + 1) as u32 * gadget.base_log),
    )
}

/// The temporary key of one row, distributed as a ring key is.
pub(super) fn temporary_key(set: &Literal, seed: &Seed, row: usize) -> Zeroizing<Vec<i8>> {
    let RingSecret::Ternary(probability) = set.ring_secret else {
        panic!("joint keys are ternary")
    };
    let mut draws = Zeroizing::new(vec![[0; 4]; set.glwe_dimension()]);
    let mut stream = blake3::Hasher::new_keyed(seed)
        .update(&(row as u64).to_le_bytes())
        .finalize_xof();
    stream.fill(draws.as_flattened_mut());
    let share = (probability * (1u64 << 32) as f64) as u64;
    let ternary = |draw: u64| i8::from(draw < 2 * share) - 2 * i8::from(draw < share);
    Zeroizing::new(
        draws
            .iter()
            .map(|&draw| ternary(u32::from_le_bytes(draw).into()))
            .collect(),
    )
}

impl PartySecret {
    /// Encrypts this party's LWE key under the sum of `members`' public shares, which must include its own.
    pub fn rotation_share(
        &self,
        common: &Seed,
        members: &[&PublicShare],
        rng: &mut SecretRng,
        threads: usize,
    ) -> RotationShare {
        self.rotation_share_with(&Zeroizing::new(rng.seed()), common, members, rng, threads)
    }

    /// `temporary` is a secret seed that no other call may have had.
    pub(super) fn rotation_share_with(
        &self,
        temporary: &Seed,
        common: &Seed,
        members: &[&PublicShare],
        rng: &mut SecretRng,
        threads: usize,
    ) -> RotationShare {
        let set = self.key.literal();
        let mut public = ring_masks(set, common).columns();
        public.push(sum(members.iter().map(|share| &share.ring[..])));
        let mut columns = zeros(set, &public, temporary, rng, threads);
        for (ggsw, &message) in Plan::new(set, 1)
            .messages(self.key.lwe_key())
            .iter()
            .enumerate()
        {
            for row in 0..ggsw_rows(set) {
                let (column, weight) = message_place(set, row);
                let word =
                    &mut columns[column][(ggsw * ggsw_rows(set) + row) * set.polynomial_size];
                *word = word.plus(weight.times(u64::from_signed(message.into())));
            }
        }
        let bodies = Arc::new(columns.remove(set.glwe_rank));
        RotationShare {
            masks: columns.into_iter().map(Arc::new).collect(),
            bodies,
        }
    }
}

/// Encryptions of zero for every row, under these columns of a public key.
pub(super) fn zeros(
    set: &Literal,
    public: &[Vec<u64>],
    temporary: &Seed,
    rng: &mut SecretRng,
    threads: usize,
) -> Vec<Vec<u64>> {
    let size = set.polynomial_size;
    let encryptor = Encryptor::new(public, set.glwe_rank, size, set.glwe_log2_sigma);
    let mut columns: Vec<_> = public
        .iter()
        .map(|_| vec![0; RotationShare::column_len(set)])
        .collect();
    let mut polynomials: Vec<_> = columns
        .iter_mut()
        .map(|column| column.chunks_exact_mut(size))
        .collect();
    let rows = std::iter::from_fn(|| {
        polynomials
            .iter_mut()
            .map(Iterator::next)
            .collect::<Option<Vec<_>>>()
    });
    let rows = rows
        .enumerate()
        .map(|(index, row)| (index, row, rng.split()));
    parallel::for_each(rows, threads, |(), (index, row, mut rng)| {
        encryptor.add_zero(
            &temporary_key(set, temporary, index),
            &mut rng,
            row.into_iter(),
        );
    });
    columns
}

/// A generator for one task, from one that threads share.
pub(super) fn split(rng: &Mutex<&mut SecretRng>) -> SecretRng {
    rng.lock().unwrap_or_else(PoisonError::into_inner).split()
}
