//! Exact arithmetic on torus polynomials modulo X^N + 1.

use zeroize::Zeroizing;

use crate::fft::{Fft, exact_operand_bits};
use crate::random::nearest_integer;
use crate::simd::{Backend, Buffer};
use crate::torus::Word;

/// Writes X^exponent · polynomial.
pub fn rotate<W: Word>(polynomial: &[W], exponent: usize, rotated: &mut [W]) {
    let size = polynomial.len();
    for (index, &coefficient) in polynomial.iter().enumerate() {
        let target = (index + exponent) & (2 * size - 1);
        rotated[target & (size - 1)] = if target < size {
            coefficient
        } else {
            coefficient.negated()
        };
    }
}

/// Writes polynomial(X^power), for an odd `power`.
pub fn substitute<W: Word>(polynomial: &[W], power: usize, image: &mut [W]) {
    let size = polynomial.len();
    for (index, &coefficient) in polynomial.iter().enumerate() {
        let target = index * power % (2 * size);
        image[target % size] = if target < size {
            coefficient
        } else {
            coefficient.negated()
        };
    }
}

/// The product by its definition, in N² steps: the reference for every faster one.
pub fn schoolbook_product<W: Word>(torus: &[W], integers: &[i64]) -> Vec<W> {
    let size = torus.len();
    let mut product = vec![W::default(); size];
    for (shift, &integer) in integers.iter().enumerate() {
        let (factor, (straight, wrapped)) = (W::from_signed(integer), torus.split_at(size - shift));
        product[shift..]
            .iter_mut()
            .zip(straight)
            .for_each(|(sum, &x)| *sum = sum.plus(x.times(factor)));
        product
            .iter_mut()
            .zip(wrapped)
            .for_each(|(sum, &x)| *sum = sum.minus(x.times(factor)));
    }
    product
}

/// Exact sums of products of torus polynomials with integer polynomials.
///
/// Both are cut into limbs so narrow that every FFT product is exact by Corollary 2.5 of Klemsa's thesis.
pub struct ExactProduct {
    fft: Fft,
    torus: Limbs,
    integer: Limbs,
    terms: usize,
}

#[derive(Clone, Copy)]
struct Limbs {
    bits: u32,
    count: usize,
}

/// The spectra of one polynomial's limbs. It may be a key's, so it is wiped when dropped.
pub struct Spectra(Zeroizing<Buffer>);

impl ExactProduct {
    /// For words of `W`, integers of magnitude at most 2^`integer_bits`, and sums of up to `terms` products.
    pub fn new<W: Word>(size: usize, integer_bits: u32, terms: usize, backend: Backend) -> Self {
        let room = exact_operand_bits(size) - (terms.max(1) as f64).log2();
        let split = |count: u32| {
            // A signed limb of b bits has magnitude at most 2^(b − 1).
            let integer = Limbs {
                bits: (integer_bits + 1).div_ceil(count),
                count: count as usize,
            };
            let bits = ((room - f64::from(integer.bits - 1)) as u32 + 1)
                .min(W::BITS / 2)
                .min(31);
            (bits > 1 && integer.bits <= 31).then(|| {
                (
                    Limbs {
                        bits,
                        count: W::BITS.div_ceil(bits) as usize,
                    },
                    integer,
                )
            })
        };
        let cheapest = (1..=integer_bits + 1)
            .filter_map(split)
            .min_by_key(|(torus, integer)| torus.count * integer.count);
        let (torus, integer) =
            cheapest.expect("a size and a number of terms that leave an FFT some precision");
        Self {
            fft: Fft::new(size, backend),
            torus,
            integer,
            terms,
        }
    }

    pub fn size(&self) -> usize {
        self.fft.size()
    }

    pub fn torus_spectra<W: Word>(&self, polynomial: &[W]) -> Spectra {
        let Limbs { bits, count } = self.torus;
        // With half the base added to every limb, plain bit fields are the balanced limbs plus that half.
        let halves = (1..=count as u32)
            .map(|limb| limb * bits - 1)
            .filter(|&bit| bit < W::BITS);
        let bias = halves.fold(W::default(), |sum, bit| sum.plus(W::from_signed(1) << bit));
        self.spectra(count, 1.0, polynomial, |word, limb| {
            let field = (word.plus(bias) >> (limb * bits)).to_signed() & ((1 << bits) - 1);
            (field - (1 << (bits - 1))) as i32
        })
    }

    pub fn integer_spectra<I: Copy + Into<i64>>(&self, polynomial: &[I]) -> Spectra {
        let Limbs { bits, count } = self.integer;
        let bias: i64 = (1..count as u32).map(|limb| 1 << (limb * bits - 1)).sum();
        self.spectra(
            count,
            self.fft.normalisation(),
            polynomial,
            |integer, limb| {
                let upper = (integer.into() + bias) >> (limb * bits);
                (if limb as usize + 1 == count {
                    upper
                } else {
                    (upper & ((1 << bits) - 1)) - (1 << (bits - 1))
                }) as i32
            },
        )
    }

    fn spectra<T: Copy>(
        &self,
        count: usize,
        scale: f64,
        polynomial: &[T],
        limb_of: impl Fn(T, u32) -> i32,
    ) -> Spectra {
        let size = self.size();
        assert_eq!(polynomial.len(), size);
        let mut storage = Zeroizing::new(Buffer::zeroed((count + 1) * size));
        let (spectra, limbs) = storage.split_at_mut(count * size);
        for (limb, spectrum) in (0..).zip(spectra.chunks_exact_mut(size)) {
            limbs
                .iter_mut()
                .zip(polynomial)
                .for_each(|(to, &from)| *to = limb_of(from, limb).into());
            self.fft.forward(limbs, scale, spectrum);
        }
        Spectra(storage)
    }

    /// Adds Σ torus·integer to `sum`.
    pub fn add_products<'a, W: Word>(
        &self,
        terms: impl Iterator<Item = (&'a Spectra, &'a Spectra)> + Clone,
        sum: &mut [W],
    ) {
        assert!(
            terms.clone().count() <= self.terms,
            "more terms than stay exact"
        );
        let size = self.size();
        let mut scratch = Zeroizing::new(Buffer::zeroed(2 * size));
        let (spectrum, product) = scratch.split_at_mut(size);
        for (torus_limb, integer_limb) in
            (0..self.torus.count).flat_map(|t| (0..self.integer.count).map(move |i| (t, i)))
        {
            let shift =
                torus_limb as u32 * self.torus.bits + integer_limb as u32 * self.integer.bits;
            if shift < W::BITS {
                spectrum.fill(0.0);
                for (torus, integer) in terms.clone() {
                    self.fft.multiply_add(
                        &torus.0[torus_limb * size..],
                        &integer.0[integer_limb * size..],
                        spectrum,
                    );
                }
                self.fft.inverse(spectrum, product);
                for (sum, &limb) in sum.iter_mut().zip(&*product) {
                    *sum = sum.plus(W::from_signed(nearest_integer(limb)) << shift);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{MaskRng, Source};

    fn check<W: Word>(size: usize, integer_bits: u32) {
        let mut rng = MaskRng::new(&[3; 32], 0);
        let mut random = vec![W::default(); size];
        rng.fill_uniform(&mut random);
        let bound = 1i64 << integer_bits;
        let integers: Vec<i64> = (0..size)
            .map(|_| rng.below(2 * bound as u64 + 1) as i64 - bound)
            .collect();
        let extreme = W::power(1).minus(W::from_signed(1));
        let terms = [
            (random, integers),
            (vec![extreme; size], vec![bound; size]),
            (vec![W::power(1); size], vec![-bound; size]),
        ];
        let mut expected = vec![W::default(); size];
        for (torus, integers) in &terms {
            expected
                .iter_mut()
                .zip(schoolbook_product(torus, integers))
                .for_each(|(sum, x)| *sum = sum.plus(x));
        }
        for backend in Backend::available() {
            let exact = ExactProduct::new::<W>(size, integer_bits, terms.len(), backend);
            let spectra: Vec<_> = terms
                .iter()
                .map(|(t, i)| (exact.torus_spectra(t), exact.integer_spectra(i)))
                .collect();
            let mut found = vec![W::default(); size];
            exact.add_products(
                spectra.iter().map(|(torus, integers)| (torus, integers)),
                &mut found,
            );
            assert!(
                found == expected,
                "{} bits by {integer_bits} at size {size}",
                W::BITS
            );
        }
    }

    #[test]
    fn products_are_exact_for_every_word_and_at_the_extremes() {
        for (size, integer_bits) in [(64, 0), (512, 0), (512, 9), (2048, 30), (4096, 0)] {
            check::<u32>(size, integer_bits);
            check::<u64>(size, integer_bits);
            check::<u128>(size, integer_bits);
        }
    }

    #[test]
    fn rotation_is_a_product_with_a_monomial() {
        let polynomial: Vec<u32> = (1..=8).collect();
        for exponent in 0..16 {
            let (mut monomial, mut rotated) = ([0; 8], [0; 8]);
            monomial[exponent % 8] = if exponent < 8 { 1 } else { -1 };
            rotate(&polynomial, exponent, &mut rotated);
            assert_eq!(rotated[..], schoolbook_product(&polynomial, &monomial));
        }
    }
}
