//! The least and greatest value that a node can take.

use num_bigint::{BigInt, Sign};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: BigInt,
    pub high: BigInt,
}

pub fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

/// The exponent, if `value` is plus or minus a power of two.
pub fn exact_log2(value: &BigInt) -> Option<u32> {
    value
        .trailing_zeros()
        .filter(|&zeros| zeros + 1 == value.bits())
        .map(|zeros| zeros as u32)
}

pub fn is_negative(value: &BigInt) -> bool {
    value.sign() == Sign::Minus
}

/// `value` modulo 2^width, read as unsigned or in two's complement.
pub fn wrapped(value: &BigInt, width: u32, signed: bool) -> BigInt {
    let low: BigInt = value & (power_of_two(width) - 1);
    if signed && low.bit(u64::from(width) - 1) {
        low - power_of_two(width)
    } else {
        low
    }
}

impl Range {
    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        Self {
            low: low.into(),
            high: high.into(),
        }
    }

    pub fn of_bits(width: u32, signed: bool) -> Self {
        let bound = power_of_two(width - u32::from(signed));
        Self::new(if signed { -&bound } else { BigInt::ZERO }, bound - 1)
    }

    /// The smallest range that holds `values`, of which there is at least one.
    pub fn around<'a>(values: impl IntoIterator<Item = &'a BigInt>) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        let ends = values
            .iter()
            .copied()
            .min()
            .zip(values.iter().copied().max());
        let (low, high) = ends.expect("there is a value");
        Self::new(low.clone(), high.clone())
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self::around([&self.low, &self.high, &other.low, &other.high])
    }

    pub fn is_signed(&self) -> bool {
        is_negative(&self.low)
    }

    /// The fewest bits that hold every value, in two's complement if any is negative.
    pub fn width(&self) -> u32 {
        let magnitude = |end: &BigInt| {
            if is_negative(end) {
                (!end).bits()
            } else {
                end.bits()
            }
        };
        (magnitude(&self.low).max(magnitude(&self.high)) as u32 + u32::from(self.is_signed()))
            .max(1)
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn holds_zero(&self) -> bool {
        self.low <= BigInt::ZERO && BigInt::ZERO <= self.high
    }

    pub fn single_value(&self) -> Option<&BigInt> {
        (self.low == self.high).then_some(&self.low)
    }

    /// The image under a function that never decreases.
    pub fn map(&self, rising: impl Fn(&BigInt) -> BigInt) -> Self {
        Self::new(rising(&self.low), rising(&self.high))
    }

    pub fn absolute(&self) -> Self {
        let ends = [&self.low, &self.high].map(|end| BigInt::from(end.magnitude().clone()));
        let around = Self::around(&ends);
        if self.holds_zero() {
            Self::new(0, around.high)
        } else {
            around
        }
    }
}
