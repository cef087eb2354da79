//! The modulus q = u·p^e + v that recryption decrypts at, and the digits that it must remove.
//!
//! Write the inner product as z = z0 + k·q. If −p^e/2 ≤ z0 + k·v < p^e/2, then
//! z0 ≡ z − v/u · round(z/p^e) modulo p^r. This is Theorem 5 of the load-capacity paper with its range
//! centred on zero, as real noise is; the printed range is right for floor(z/p^e) only.

use whorl_math::modular::prime_powers;

use super::hypercube::totient;

/// How many standard deviations of the inner product the exponents leave room for.
pub const DEVIATIONS: f64 = 15.0;

/// The coefficients' variances differ a little with the sparse key; this covers the largest.
const VARIANCE_HEADROOM: f64 = 1.1;

/// Which range of inner products the exponents are chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    /// Theorem 5: the capacity is shared between z0 and z as the noise needs.
    LoadCapacity,
    /// Corollary 4, for u = v = 1: |z0| ≤ q/4 and |z| ≤ (q² − q)/4.
    EvenSplit,
    /// Lemma 1, Halevi and Shoup's, for u = v = 1: |z0| ≤ q/4 and |z| ≤ q²/4 − q.
    HaleviShoup,
}

/// What recryption is asked to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recryption {
    /// The number of coefficients of the sparse key that are not zero.
    pub weight: usize,
    pub u: u64,
    pub v: i64,
    pub range: Range,
}

impl Recryption {
    pub const USUAL: Self = Self {
        weight: 120,
        u: 1,
        v: 1,
        range: Range::LoadCapacity,
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exponents {
    pub e: u32,
    /// The ciphertext is made divisible by p to this power, which spares as many digits.
    pub e_prime: u32,
    pub q: u64,
    /// How large the ciphertext's own noise may be in any coefficient, once scaled to q.
    pub allowance: f64,
    /// The chance that some coefficient falls outside the theorem's range.
    pub log2_failure: f64,
}

/// The variance of a coefficient of the sparse key times an element uniform over a unit interval.
/// Each odd prime ℓ in m doubles the terms, but for one in ℓ − 1 of the first half.
pub fn variance(m: u64, weight: usize) -> f64 {
    let growth: f64 = prime_powers(m)
        .iter()
        .map(|&(prime, _)| 2.0 - 1.0 / (prime - 1) as f64)
        .product();
    weight as f64 * growth / 12.0
}

impl Exponents {
    /// The fewest digits to remove, and then the smallest modulus.
    pub fn choose(m: u64, p: u64, r: u32, wanted: Recryption, deviations: f64) -> Option<Self> {
        let Recryption {
            weight,
            u,
            v,
            range,
        } = wanted;
        let deviation = variance(m, weight).sqrt();
        let bound = 0.5 + deviations * deviation;
        let t = p.pow(r) as f64;
        let allowance = bound * (t + 2.0);
        let fit = |e: u32, e_prime: u32| {
            let power = p.checked_pow(e)?;
            let q = power
                .checked_mul(u)?
                .checked_add_signed(v)
                .filter(|q| (power / 2..1 << 40).contains(q))?;
            let power = power as f64;
            let spared = p.pow(e_prime) as f64;
            let size = q as f64;
            let v = v.unsigned_abs() as f64;
            let z0 = bound * t + allowance;
            let z = size * bound * spared;
            let fits = z0 + v * (z + z0) / size < power / 2.0
                && match range {
                    Range::LoadCapacity => true,
                    Range::EvenSplit => z0 <= size / 4.0 && z <= (size * size - size) / 4.0,
                    Range::HaleviShoup => z0 <= size / 4.0 && z <= size * size / 4.0 - size,
                };
            // Sums of uniform numbers have lighter tails than the normal law of the same variance.
            let room = ((power / 2.0 - allowance - v) / (t + v * spared) - 0.5) / deviation;
            let exponent = room * room / (2.0 * VARIANCE_HEADROOM) * std::f64::consts::LOG2_E;
            fits.then_some(Self {
                e,
                e_prime,
                q,
                allowance,
                log2_failure: (2.0 * totient(m) as f64).log2() - exponent,
            })
        };
        (1..40).find_map(|digits| (digits.max(r + 2)..40).find_map(|e| fit(e, e - digits)))
    }

    pub fn digits(&self) -> u32 {
        self.e - self.e_prime
    }
}

#[cfg(test)]
mod tests {
    use whorl_math::modular::Modulus;

    use super::*;

    #[test]
    fn the_corrected_theorem_holds_on_its_whole_range_and_not_beyond() {
        let mut cases = 0;
        for (p, largest_e) in [(2i64, 5), (3, 3), (5, 2), (7, 2)] {
            for (e, r) in (1..=largest_e).flat_map(|e| (1..=e).map(move |r| (e, r))) {
                let power = p.pow(e);
                let t = Modulus::new(p.pow(r) as u64);
                let units = |range: std::ops::Range<i64>| range.filter(|x| x % p != 0);
                for (u, v) in units(1..8).flat_map(|u| units(1 - power..power).map(move |v| (u, v)))
                {
                    let q = u * power + v;
                    let ratio = t.divide(t.reduce(v), u as u64) as i64;
                    for z0 in -(q - 1) / 2..=q / 2 {
                        let reach = (q + 3 * power) / 2 / v.abs() + 1;
                        for k in -reach..=reach {
                            let z = z0 + k * q;
                            let right = t.reduce(z - ratio * (2 * z + power).div_euclid(2 * power))
                                == t.reduce(z0);
                            let overflow = (2 * (z0 + k * v) + power).div_euclid(2 * power);
                            assert!(
                                overflow.abs() > 1 || right == (overflow == 0),
                                "{p} {e} {r} {u} {v} {z}"
                            );
                            cases += usize::from(overflow == 0);
                        }
                    }
                }
            }
        }
        assert!(cases > 500_000, "{cases}");
    }

    #[test]
    fn ten_deviations_give_the_exponents_of_halevi_and_shoups_later_rule() {
        for (m, p, digits) in [
            (1023, 2, 8),
            (1271, 2, 7),
            (21845, 2, 8),
            (18631, 2, 7),
            (45551, 17, 2),
            (51319, 127, 2),
            (42799, 2, 7),
        ] {
            assert_eq!(
                Exponents::choose(m, p, 1, Recryption::USUAL, 10.0)
                    .unwrap()
                    .digits(),
                digits,
                "m = {m}"
            );
        }
    }

    #[test]
    fn a_wider_range_never_needs_more_digits() {
        for (m, p) in [
            (21845, 2),
            (18631, 2),
            (45551, 17),
            (51319, 127),
            (42799, 2),
            (1573, 3),
        ] {
            let [fitted, even, original] =
                [Range::LoadCapacity, Range::EvenSplit, Range::HaleviShoup].map(|range| {
                    Exponents::choose(
                        m,
                        p,
                        1,
                        Recryption {
                            range,
                            ..Recryption::USUAL
                        },
                        DEVIATIONS,
                    )
                    .unwrap()
                });
            assert!(fitted.digits() <= even.digits() && even.digits() <= original.digits());
            assert!(fitted.log2_failure < -130.0, "m = {m}: {fitted:?}");
        }
    }
}
