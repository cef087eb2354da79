//! The keys of circuit bootstrapping as they are made and stored.

use whorl_math::parallel;
use whorl_math::polynomial::{rotate, schoolbook_product};
use whorl_math::random::{MaskRng, SecretRng, Seed};
use whorl_math::torus::Word;
use whorl_params::Literal;
use whorl_params::control::ControlSet;
use zeroize::Zeroizing;

use super::Row;
use crate::ggsw;
use crate::glwe::RingKey;
use crate::ring_switch::{SwitchWriter, Target, negated_words, store_bodies};
use crate::rotation::Plan;
use crate::secret::SecretKey;
use crate::trace::Automorphisms;

/// The key that controls and rows are under. Only a measurement of their noise needs to keep it.
pub struct ControlSecret {
    set: ControlSet,
    coefficients: Zeroizing<Vec<i8>>,
    target: Target,
}

impl ControlSecret {
    pub fn generate(set: &ControlSet, rng: &mut SecretRng) -> Self {
        let coefficients = rng.fixed_weight_ternary(set.glwe_dimension(), set.key_weight);
        Self {
            set: set.clone(),
            target: Target {
                key: RingKey::new(&coefficients, set.polynomial_size),
                log2_sigma: set.log2_sigma,
            },
            coefficients,
        }
    }

    /// Each coefficient's message with its noise.
    pub fn phases(&self, row: &Row) -> Zeroizing<Vec<u64>> {
        let to_word = |fraction: &f64| (fraction * 2f64.powi(64)) as i128 as u64;
        let words: Vec<u64> = row.fractions.iter().map(to_word).collect();
        self.target.key.phase(&words)
    }

    fn polynomials(&self) -> impl Iterator<Item = &[i8]> {
        self.coefficients.chunks_exact(self.set.polynomial_size)
    }

    /// For the scheme switch: one polynomial of the key times each of them.
    fn products_with(&self, polynomial: &[i8]) -> Zeroizing<Vec<u64>> {
        let negated = negated_words(polynomial);
        let mut products = Zeroizing::new(Vec::with_capacity(self.coefficients.len()));
        for other in self.polynomials() {
            let other: Zeroizing<Vec<i64>> =
                Zeroizing::new(other.iter().map(|&entry| -i64::from(entry)).collect());
            products.extend_from_slice(&Zeroizing::new(schoolbook_product(&negated, &other)));
        }
        products
    }

    /// For the bridge: the negated key of the coefficients at multiples of r, as a sample in Y = X^r.
    ///
    /// A polynomial is Σ X^c·p_c(Y) over c < r. Those coefficients of a·s are a_0·s_0 + Σ a_c·Y·s_(r−c).
    fn in_smaller_ring(&self) -> Zeroizing<Vec<u64>> {
        let small_size = self.set.base.polynomial_size;
        let ratio = self.set.polynomial_size / small_size;
        let mut parts = Zeroizing::new(vec![0; self.coefficients.len()]);
        let mut places = parts.chunks_exact_mut(small_size);
        for polynomial in self.polynomials() {
            let negated = negated_words(polynomial);
            for (class, place) in (0..ratio).zip(&mut places) {
                let part = negated[(ratio - class) % ratio..].iter().step_by(ratio);
                let part: Zeroizing<Vec<u64>> = Zeroizing::new(part.copied().collect());
                rotate(&part, usize::from(class > 0), place);
            }
        }
        parts
    }
}

/// For the lift: the negated ring key, with X^ratio in place of X.
fn in_larger_ring(ring_key: &[i8], ratio: usize) -> Zeroizing<Vec<u64>> {
    let mut spread = Zeroizing::new(vec![0; ring_key.len() * ratio]);
    for (word, &coefficient) in spread.iter_mut().step_by(ratio).zip(ring_key) {
        *word = u64::from_signed(-i64::from(coefficient));
    }
    spread
}

/// The further part of a server key that circuit bootstrapping needs.
///
/// The bodies are those of the rotation key, whose GGSW `i` takes its masks from stream `i` of the seed, and then of
/// these switches: the trace, the scheme switch, the bridge, the automorphisms of the ordinary ring, and the lift.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredControlKey {
    pub seed: Seed,
    pub bodies: Vec<u8>,
}

impl StoredControlKey {
    /// The length of `bodies`; `None` for a set that has no control ring.
    pub fn byte_len(set: &Literal) -> Option<usize> {
        Some(ControlSet::of(set)?.stored_bytes() as usize)
    }

    /// Makes the keys with a new control secret, which is wiped. `None` for a set that has no control ring.
    pub fn generate(secret: &SecretKey, rng: &mut SecretRng, threads: usize) -> Option<Self> {
        let control = ControlSecret::generate(&ControlSet::of(secret.literal())?, rng);
        Some(Self::generate_under(secret, &control, rng, threads))
    }

    pub fn generate_under(
        secret: &SecretKey,
        control: &ControlSecret,
        rng: &mut SecretRng,
        threads: usize,
    ) -> Self {
        let set = &control.set;
        let seed = rng.seed();
        let mut bodies = Vec::with_capacity(set.stored_bytes() as usize);
        bodies.resize(set.rotation_words() * set.body_bytes, 0);
        write_rotation_key(secret, control, &seed, rng, threads, &mut bodies);

        let (up, ring_key) = (&control.target, secret.ring_key());
        let down = &Target {
            key: RingKey::new(ring_key, set.base.polynomial_size),
            log2_sigma: set.base.glwe_log2_sigma,
        };
        let mut writer = SwitchWriter::new(&seed, set.body_bytes, &mut bodies, rng);
        Automorphisms::write(&mut writer, up, &control.coefficients, set.trace_gadget);
        for polynomial in control.polynomials() {
            writer.write(
                up,
                set.scheme_switch_gadget,
                &control.products_with(polynomial),
            );
        }
        writer.write(down, set.bridge_gadget, &control.in_smaller_ring());
        Automorphisms::write(&mut writer, down, ring_key, set.packing.gadget);
        let ratio = set.polynomial_size / set.base.polynomial_size;
        writer.write(up, set.lift_gadget, &in_larger_ring(ring_key, ratio));
        Self { seed, bodies }
    }
}

/// Encrypts the LWE key once more, as GGSWs under the control key.
fn write_rotation_key(
    secret: &SecretKey,
    control: &ControlSecret,
    seed: &Seed,
    rng: &mut SecretRng,
    threads: usize,
    bodies: &mut [u8],
) {
    let set = &control.set;
    let messages = Plan::new(&set.base, 1).messages(secret.lwe_key());
    let ggsws = bodies.chunks_exact_mut(bodies.len() / messages.len());
    parallel::for_each(
        ggsws.enumerate().map(|ggsw| (ggsw, rng.split())),
        threads,
        |words: &mut Vec<u64>, ((index, bytes), mut rng)| {
            words.resize(bytes.len() / set.body_bytes, 0);
            ggsw::encrypt_seeded(
                &control.target.key,
                messages[index],
                set.rotation_gadget,
                set.log2_sigma,
                MaskRng::new(seed, index as u64),
                &mut rng,
                words,
            );
            store_bodies(words, set.body_bytes, bytes);
        },
    );
}
