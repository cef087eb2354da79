//! The least and greatest value that a node can take.

use std::ops::RangeInclusive;

use num_bigint::{BigInt, Sign};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

/// The quotient, rounded down. The divisor is not 0.
pub fn floor_divide(dividend: &BigInt, divisor: &BigInt) -> BigInt {
    let toward_zero = dividend / divisor;
    let is_exact = &toward_zero * divisor == *dividend;
    if is_exact || is_negative(dividend) == is_negative(divisor) {
        toward_zero
    } else {
        toward_zero - 1
    }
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
        let mut values = values.into_iter();
        let mut low = values.next().expect("there is a value");
        let mut high = low;
        for value in values {
            low = low.min(value);
            high = high.max(value);
        }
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

    /// Whether a type of this width and sign holds every value.
    pub fn fits(&self, width: u32, signed: bool) -> bool {
        match (signed, self.is_signed()) {
            (false, true) => false,
            (true, false) => self.high.bits() < width.into(),
            _ => self.width() <= width,
        }
    }

    /// The places in a list that an index of this range can name.
    pub fn positions(&self) -> RangeInclusive<usize> {
        let position = |end: &BigInt| usize::try_from(end).expect("the index lies within the list");
        position(&self.low)..=position(&self.high)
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
