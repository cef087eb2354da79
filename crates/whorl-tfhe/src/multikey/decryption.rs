//! Joint decryption.
//!
//! A wire's phase is a sum with one term for each party. A term gives that party's key away, and a wire has no room
//! for noise that would hide it. So the parties round the sum inside the two-round protocol of Asharov et al.
//! (Eurocrypt 2012). First each encrypts X^term under the joint wide key. The product of these is a blind rotation
//! with one step a party, which leaves the bit alone on a 128-bit torus. Then each decrypts its part of that, under
//! noise more than 2^40 times the product's.

use whorl_math::random::{SecretRng, Seed, Source};
use whorl_math::torus::Word;
use whorl_params::Order;
use whorl_params::multikey::Decryption;
use zeroize::Zeroizing;

use super::encryptor::Encryptor;
use super::party::{PartySecret, PublicShare, wide_masks};
use super::sum;
use crate::ggsw::ExactGgswProduct;
use crate::lwe::{Lwe, inner_product};

const SIZE: usize = Decryption::SIZE;
const UNSENT_BITS: u32 = 128 - 8 * Decryption::SENT_BYTES as u32;

/// What is public about the parties that decrypt together. They have places in the order of their LWE keys.
pub struct Decryptors {
    plan: Decryption,
    encryptor: Encryptor<u128>,
    product: ExactGgswProduct,
}

/// A GLWE sample under the joint wide key, whose constant term is 1/4 for a 1 and −1/4 for a 0.
pub struct WideSample(Vec<u128>);

impl Decryptors {
    pub fn new(common: &Seed, members: &[&PublicShare]) -> Self {
        let (plan, mut public) = (
            Decryption::among(members.len()),
            wide_masks(common).columns(),
        );
        public.push(sum(members.iter().map(|share| &share.wide[..])));
        let encryptor = Encryptor::new(&public, 1, SIZE, Decryption::LOG2_SIGMA);
        Self {
            plan,
            encryptor,
            product: ExactGgswProduct::new::<u128>(1, SIZE, plan.gadget),
        }
    }

    /// Round one: a party's term of the wire's phase, encrypted. It has [`Decryption::term_len`] words, of which
    /// only the top [`Decryption::SENT_BYTES`] bytes are not zero.
    pub fn encrypt_term(
        &self,
        secret: &PartySecret,
        place: usize,
        wire: &Lwe,
        rng: &mut SecretRng,
    ) -> Vec<u128> {
        let (exponent, gadget) = (exponent(secret, place, wire), self.plan.gadget);
        let mut rows = vec![0; self.plan.term_len(place)];
        for (index, row) in rows.chunks_exact_mut(2 * SIZE).enumerate() {
            // Every coefficient is written, so that the exponent steers no index.
            if place == 0 {
                for (power, word) in (exponent..).zip(&mut row[SIZE..]) {
                    *word = u128::power(2).plus((power as u128 / SIZE as u128) << 127);
                }
            } else {
                let weight = u128::power((index % gadget.levels + 1) as u32 * gadget.base_log);
                for (power, word) in
                    (exponent..).zip(&mut row[index / gadget.levels * SIZE..][..SIZE])
                {
                    let sign =
                        i64::from(power % (2 * SIZE) == 0) - i64::from(power % (2 * SIZE) == SIZE);
                    *word = weight.times(u128::from_signed(sign));
                }
            }
            let temporary = Zeroizing::new(
                (0..SIZE)
                    .map(|_| rng.ternary(1.0 / 3.0))
                    .collect::<Vec<_>>(),
            );
            self.encryptor
                .add_zero(&temporary, rng, row.chunks_exact_mut(SIZE));
        }
        rows.iter_mut().for_each(|word| {
            *word = word.plus(1 << (UNSENT_BITS - 1)) >> UNSENT_BITS << UNSENT_BITS
        });
        rows
    }

    /// The product of every party's term, in order. It is exact, so all who compute it get the same words.
    pub fn multiply(&self, terms: impl IntoIterator<Item = impl AsRef<[u128]>>) -> WideSample {
        let mut terms = terms.into_iter();
        let first = terms.next().expect("at least one party").as_ref().to_vec();
        WideSample(terms.fold(first, |sample, ggsw| {
            self.product.product(ggsw.as_ref(), &sample)
        }))
    }

    /// Round two: a party's part of the sample's phase, under fresh noise.
    pub fn share(
        &self,
        secret: &PartySecret,
        place: usize,
        sample: &WideSample,
        rng: &mut SecretRng,
    ) -> u64 {
        let (mut draw, depth) = (Zeroizing::new([0u128]), self.plan.flood_depth);
        rng.fill_uniform(&mut *draw);
        let flood = (draw[0] >> (depth - 1)).minus(u128::power(depth));
        (sample.part(secret, place).plus(flood) >> 64) as u64
    }
}

impl WideSample {
    /// The mask, then the body.
    pub fn words(&self) -> &[u128] {
        &self.0
    }

    /// What a share must hide.
    pub(super) fn part(&self, secret: &PartySecret, place: usize) -> u128 {
        let (mask, body) = self.0.split_at(SIZE);
        let extracted = [mask[0].negated()]
            .into_iter()
            .chain(mask[1..].iter().rev().copied());
        let products = extracted
            .zip(secret.wide.iter())
            .map(|(word, &key)| word.times(u128::from_signed(key.into())));
        products.fold(if place == 0 { body[0] } else { 0 }, u128::plus)
    }
}

/// The bit, from every party's share.
pub fn combine(shares: impl IntoIterator<Item = u64>) -> bool {
    shares.into_iter().fold(0, u64::plus) >> 63 == 0
}

/// A party's term in units of 1/2N. The terms of a 1 add up to less than N, and those of a 0 do not.
fn exponent(secret: &PartySecret, place: usize, wire: &Lwe) -> usize {
    let (set, key) = (secret.key.literal(), secret.key.wire_key());
    let mask = match set.order {
        Order::SwitchThenRotate => &wire.mask[..],
        Order::RotateThenSwitch => &wire.mask[place * key.len()..][..key.len()],
    };
    let public = if place == 0 {
        wire.body.minus(u32::power(set.table_bits + 1))
    } else {
        0
    };
    let dropped = 31 - SIZE.ilog2();
    (public
        .minus(inner_product(mask, key))
        .plus(1 << (dropped - 1))
        >> dropped) as usize
}
