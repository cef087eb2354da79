//! What one slot holds: the Galois ring Z[Y]/(p^k, f), with f irreducible modulo p.

use whorl_math::modular::{Modulus, prime_powers};

/// Coefficients of 1, Y, ..., Y^(d−1).
pub type Element = Vec<u32>;

#[derive(Clone, Debug)]
pub struct GaloisRing {
    pub modulus: Modulus,
    prime: u64,
    /// f without its leading term Y^d.
    pub polynomial: Vec<u32>,
}

fn digits(mut number: u64, base: u64, count: usize) -> Element {
    let next = |_| {
        let digit = number % base;
        number /= base;
        digit as u32
    };
    (0..count).map(next).collect()
}

impl GaloisRing {
    /// f is the first irreducible polynomial among those with the smallest coefficients.
    pub fn new(prime: u64, modulus: u64, degree: usize) -> Self {
        let with_bound = |bound: u64| {
            (0..bound.saturating_pow(degree as u32)).map(move |n| digits(n, bound, degree))
        };
        let field = (2..=prime)
            .flat_map(with_bound)
            .map(|polynomial| Self {
                modulus: Modulus::new(prime),
                prime,
                polynomial,
            })
            .find(Self::is_field);
        Self {
            modulus: Modulus::new(modulus),
            ..field.expect("there are irreducible polynomials of every degree")
        }
    }

    pub fn degree(&self) -> usize {
        self.polynomial.len()
    }

    pub fn scalar(&self, value: u64) -> Element {
        digits(
            value % self.modulus.get(),
            self.modulus.get(),
            self.degree(),
        )
    }

    /// Y^power, for a power below the degree.
    pub fn monomial(&self, power: usize) -> Element {
        (0..self.degree())
            .map(|at| u32::from(at == power))
            .collect()
    }

    /// Adds `factor` times `values` to sums of up to 2^24 terms, reducing only if they could overflow.
    #[inline]
    pub fn accumulate(&self, sums: &mut [u64], factor: u32, values: &[u32]) {
        let products = sums.iter_mut().zip(
            values
                .iter()
                .map(|&value| u64::from(value) * u64::from(factor)),
        );
        match self.modulus.get() {
            ..=0xf_ffff => products.for_each(|(sum, product)| *sum = sum.wrapping_add(product)),
            modulus => products.for_each(|(sum, product)| *sum += product % modulus),
        }
    }

    pub fn finish(&self, sums: &[u64]) -> Vec<u32> {
        sums.iter()
            .map(|sum| (sum % self.modulus.get()) as u32)
            .collect()
    }

    pub fn sum_of_products<'a>(
        &self,
        pairs: impl IntoIterator<Item = (&'a Element, &'a Element)>,
    ) -> Element {
        let degree = self.degree();
        let t = self.modulus.get();
        let mut sums = vec![0; 2 * degree - 1];
        for (left, right) in pairs {
            for (shift, &factor) in left.iter().enumerate() {
                self.accumulate(&mut sums[shift..], factor, right);
            }
        }
        for top in (degree..sums.len()).rev() {
            let negated = (t - sums[top] % t) as u32;
            self.accumulate(&mut sums[top - degree..], negated, &self.polynomial);
        }
        self.finish(&sums[..degree])
    }

    pub fn mul(&self, a: &Element, b: &Element) -> Element {
        self.sum_of_products([(a, b)])
    }

    pub fn pow(&self, base: &Element, exponent: u64) -> Element {
        (0..u64::BITS - exponent.leading_zeros())
            .rev()
            .fold(self.scalar(1), |power, bit| {
                let square = self.mul(&power, &power);
                if exponent >> bit & 1 == 1 {
                    self.mul(&square, base)
                } else {
                    square
                }
            })
    }

    pub fn powers(&self, base: &Element, count: usize) -> Vec<Element> {
        std::iter::successors(Some(self.scalar(1)), |power| Some(self.mul(power, base)))
            .take(count)
            .collect()
    }

    /// (x − 1)·scale.
    pub fn less_one(&self, x: &Element, scale: u64) -> Element {
        self.sum_of_products([
            (x, &self.scalar(scale)),
            (&self.scalar(self.modulus.sub(0, scale)), &self.scalar(1)),
        ])
    }

    /// The trace of multiplication by x.
    pub fn trace(&self, x: &Element) -> u64 {
        (0..self.degree())
            .map(|i| u64::from(self.mul(x, &self.monomial(i))[i]))
            .sum::<u64>()
            % self.modulus.get()
    }

    /// An element of exactly this order, which must divide p^d − 1. Stored slots depend on which.
    pub fn root_of_unity(&self, order: u64) -> Element {
        let p = self.prime;
        let degree = self.degree();
        let field = Self {
            modulus: Modulus::new(p),
            ..self.clone()
        };
        // The power (p^d − 1)/order, by long division in base p.
        let into_subgroup = |base: Element| {
            let step = |(power, remainder): (Element, u64), _| {
                let dividend = remainder * p + (p - 1);
                (
                    field.mul(&field.pow(&power, p), &field.pow(&base, dividend / order)),
                    dividend % order,
                )
            };
            (0..degree).fold((field.scalar(1), 0), step).0
        };
        let primes = prime_powers(order);
        let primitive = |root: &Element| {
            primes
                .iter()
                .all(|&(prime, _)| field.pow(root, order / prime) != field.scalar(1))
        };
        let candidates =
            (if degree > 1 { p } else { 1 }..).map(|n| into_subgroup(digits(n, p, degree)));
        let mut root = candidates
            .into_iter()
            .find(primitive)
            .expect("a finite field's units are cyclic");
        // Each of Newton's steps doubles the power of p modulo which the root is exact.
        let minus_reciprocal = self.modulus.sub(0, self.modulus.invert(order));
        for _ in 0..5 {
            let correction = self.less_one(&self.pow(&root, order), minus_reciprocal);
            root = self.sum_of_products([(&root, &self.scalar(1)), (&root, &correction)]);
        }
        root
    }

    /// Ben-Or's test: f shares no factor with Y^(p^i) − Y for any i up to half its degree.
    fn is_field(&self) -> bool {
        let mut power = self.monomial(1);
        (0..self.degree() / 2).all(|_| {
            power = self.pow(&power, self.prime);
            let mut difference: Vec<_> = power.iter().map(|&c| u64::from(c)).collect();
            difference[1] = self.modulus.sub(difference[1], 1);
            coprime(
                self.modulus,
                self.polynomial
                    .iter()
                    .map(|&c| u64::from(c))
                    .chain([1])
                    .collect(),
                difference,
            )
        })
    }
}

/// Euclid's algorithm on polynomials modulo a prime; `a` has no leading zero.
fn coprime(p: Modulus, mut a: Vec<u64>, mut b: Vec<u64>) -> bool {
    b.truncate(b.iter().rposition(|&c| c != 0).map_or(0, |top| top + 1));
    let Some(&leading) = b.last() else {
        return a.len() == 1;
    };
    let reciprocal = p.invert(leading);
    while a.len() >= b.len() {
        let shift = a.len() - b.len();
        let quotient = p.mul(a[a.len() - 1], reciprocal);
        for (a, &b) in a[shift..].iter_mut().zip(&b) {
            *a = p.sub(*a, p.mul(b, quotient));
        }
        a.pop();
    }
    coprime(p, b, a)
}
