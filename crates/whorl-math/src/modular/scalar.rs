//! One residue at a time: what tables and plans are made with. Not for secrets.

/// The vector kernels take moduli below 2 to this power.
pub const MODULUS_BITS: u32 = 48;

/// A modulus, which need not be prime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modulus(u64);

impl Modulus {
    pub fn new(value: u64) -> Self {
        assert!(
            (1..1 << MODULUS_BITS).contains(&value),
            "a modulus out of range"
        );
        Self(value)
    }

    #[inline]
    pub fn get(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn mul(self, a: u64, b: u64) -> u64 {
        self.reduce_wide(u128::from(a) * u128::from(b))
    }

    #[inline]
    pub fn reduce_wide(self, x: u128) -> u64 {
        u64::try_from(x).map_or_else(|_| (x % u128::from(self.0)) as u64, |x| x % self.0)
    }

    #[inline]
    pub fn reduce(self, x: i64) -> u64 {
        x.rem_euclid(self.0 as i64) as u64
    }

    #[inline]
    pub fn sub(self, a: u64, b: u64) -> u64 {
        self.reduce(a as i64 - b as i64)
    }

    /// The representative in (−q/2, q/2].
    #[inline]
    pub fn centre(self, x: u64) -> i64 {
        let x = x % self.0;
        x as i64 - i64::from(x > self.0 / 2) * self.0 as i64
    }

    /// The form in which the vector kernels hold a residue.
    #[inline]
    pub fn float(self, x: u64) -> f64 {
        self.centre(x) as f64
    }

    pub fn product(self, factors: impl IntoIterator<Item = u64>) -> u64 {
        factors
            .into_iter()
            .fold(1 % self.0, |product, factor| self.mul(product, factor))
    }

    pub fn pow(self, base: u64, exponent: u64) -> u64 {
        (0..u64::BITS - exponent.leading_zeros())
            .rev()
            .fold(1 % self.0, |power, bit| {
                let square = self.mul(power, power);
                if exponent >> bit & 1 == 1 {
                    self.mul(square, base)
                } else {
                    square
                }
            })
    }

    /// 1, `base`, `base`², ... without end.
    pub fn powers(self, base: u64) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(1 % self.0), move |&power| Some(self.mul(power, base)))
    }

    /// The pairs (r, a) of Euclid's algorithm, with a·`x` ≡ r: r falls to the common divisor as |a| grows.
    pub fn remainders(self, x: u64) -> impl Iterator<Item = (i64, i64)> {
        let start = ((self.0 as i64, 0), ((x % self.0) as i64, 1));
        std::iter::successors(Some(start), |&((r0, a0), (r1, a1))| {
            (r1 != 0).then(|| ((r1, a1), (r0 % r1, a0 - r0 / r1 * a1)))
        })
        .map(|(pair, _)| pair)
    }

    /// The inverse of a unit.
    pub fn invert(self, unit: u64) -> u64 {
        let (divisor, inverse) = self.remainders(unit).last().unwrap_or_default();
        assert_eq!(divisor, 1, "not a unit");
        self.reduce(inverse)
    }

    pub fn divide(self, x: u64, unit: u64) -> u64 {
        self.mul(x, self.invert(unit))
    }

    /// The multiplicative order of a unit, by counting: for small moduli.
    pub fn order(self, unit: u64) -> usize {
        1 + self
            .powers(unit)
            .skip(1)
            .take_while(|&power| power != 1 % self.0)
            .count()
    }

    /// An element of exactly this order modulo a prime. Stored keys depend on which one it is.
    pub fn root_of_unity(self, order: u64) -> u64 {
        assert_eq!((self.0 - 1) % order, 0, "no root of this order");
        let factors = prime_powers(order);
        let primitive = |&root: &u64| {
            factors
                .iter()
                .all(|&(prime, _)| self.pow(root, order / prime) != 1)
        };
        let root = (1..self.0)
            .map(|base| self.pow(base, (self.0 - 1) / order))
            .find(primitive);
        root.expect("the units modulo a prime are cyclic")
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Each prime that divides `n` with its full power, in rising order. By trial division.
pub fn prime_powers(mut n: u64) -> Vec<(u64, u64)> {
    let mut found = Vec::new();
    let mut divisor = 2;
    while n > 1 {
        if divisor * divisor > n {
            divisor = n;
        }
        let mut power = 1;
        while n.is_multiple_of(divisor) {
            (n, power) = (n / divisor, power * divisor);
        }
        if power > 1 {
            found.push((divisor, power));
        }
        divisor += 1;
    }
    found
}

/// Miller and Rabin's test, with bases that leave no error below 2^48.
pub fn is_prime(n: u64) -> bool {
    const BASES: [u64; 7] = [2, 3, 5, 7, 11, 13, 17];
    if n < 2 || BASES.iter().any(|&base| n.is_multiple_of(base)) {
        return BASES.contains(&n);
    }
    let (modulus, twos) = (Modulus::new(n), (n - 1).trailing_zeros());
    BASES.iter().all(|&base| {
        let first = modulus.pow(base, (n - 1) >> twos);
        let squares = std::iter::successors(Some(first), |&x| Some(modulus.mul(x, x)));
        first == 1 || squares.take(twos as usize).any(|x| x == n - 1)
    })
}
