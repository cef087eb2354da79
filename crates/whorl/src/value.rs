//! Clear numbers of any size, and their bits under a type.

use std::fmt::{self, Display};
use std::str::FromStr;

use num_bigint::{BigInt, BigUint, Sign};

use crate::error::{Error, ErrorKind, Result, bail};
use crate::types::Type;

/// Decimal conversion takes quadratic time, so longer numbers must be written in hexadecimal.
const MAX_DECIMAL_DIGITS: usize = 100_000;

/// A clear number of any size: an integer, or a decimal fraction for a fixed-point [`Type`].
///
/// ```
/// use whorl::Value;
/// assert_eq!("0x7b".parse::<Value>()?, Value::from(123));
/// assert_eq!(i8::try_from(&"-0b101".parse::<Value>()?)?, -5);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Value {
    /// The number times 10^places. It ends in 0 only if `places` is 0.
    scaled: BigInt,
    places: u32,
}

impl Value {
    /// The integer with these little-endian two's-complement bytes.
    pub fn from_signed_bytes(bytes: &[u8]) -> Self {
        Self::integer(BigInt::from_signed_bytes_le(bytes))
    }

    /// The inverse of [`Self::from_signed_bytes`]; `None` for a fraction.
    pub fn to_signed_bytes(&self) -> Option<Vec<u8>> {
        (self.places == 0).then(|| self.scaled.to_signed_bytes_le())
    }

    /// The nearest floating-point number.
    pub fn to_f64(&self) -> f64 {
        self.to_string()
            .parse()
            .expect("a value prints as a decimal number")
    }

    /// Such as `0x00ff` or `-0x05`, with at least `digits` digits; `None` for a fraction.
    pub fn to_hex(&self, digits: usize) -> Option<String> {
        let text = self.scaled.magnitude().to_str_radix(16);
        let padding = "0".repeat(digits.saturating_sub(text.len()));
        (self.places == 0).then(|| format!("{}0x{padding}{text}", self.sign()))
    }

    pub(crate) fn integer(integer: BigInt) -> Self {
        Self {
            scaled: integer,
            places: 0,
        }
    }

    /// The numerator and the denominator, which is a power of ten.
    pub(crate) fn ratio(&self) -> (BigInt, BigInt) {
        (self.scaled.clone(), BigInt::from(10).pow(self.places))
    }

    /// `units / 2^fraction`.
    pub(crate) fn from_units(units: BigInt, fraction: u32) -> Self {
        let spare = units
            .trailing_zeros()
            .map_or(fraction, |zeros| zeros.min(fraction.into()) as u32);
        let places = fraction - spare;
        Self {
            scaled: (units >> spare) * BigInt::from(5).pow(places),
            places,
        }
    }

    /// The number that `bits`, least significant first, stand for under `ty`.
    pub(crate) fn from_bits(bits: &[bool], ty: Type) -> Self {
        let filler = ty.is_signed() && bits.last() == Some(&true);
        let bit = |index: usize| u8::from(bits.get(index).copied().unwrap_or(filler));
        let byte = |at: usize| (0..8).fold(0, |byte, shift| byte | bit(8 * at + shift) << shift);
        let bytes: Vec<u8> = (0..=bits.len() / 8).map(byte).collect();
        Self::from_units(BigInt::from_signed_bytes_le(&bytes), ty.fraction_bits())
    }

    /// The bits under `ty`, least significant first. A fixed-point type takes the nearest of its numbers.
    pub(crate) fn to_bits(&self, ty: Type) -> Result<Vec<bool>> {
        self.to_bits_or_negative(ty, false)
    }

    /// With `either_sign`, an unsigned type also takes the two's complement of a negative number.
    pub(crate) fn to_bits_or_negative(&self, ty: Type, either_sign: bool) -> Result<Vec<bool>> {
        ty.check()?;
        let ty = ty.plain();
        if self.places > 0 && ty.fraction_bits() == 0 {
            bail!(
                Value,
                "{} is not an integer, which {ty} needs",
                self.brief()
            );
        }
        let divisor = BigUint::from(10u8).pow(self.places);
        let nearest =
            ((self.scaled.magnitude() << ty.fraction_bits()) + (&divisor >> 1u8)) / divisor;
        let units = BigInt::from_biguint(self.scaled.sign(), nearest);
        let power = |exponent: u32| BigInt::from(1) << exponent;
        let least = if ty.is_signed() || either_sign {
            -power(ty.width() - 1)
        } else {
            BigInt::ZERO
        };
        let top_bits = ty.width() - u32::from(ty.is_signed());
        let greatest: BigInt = power(top_bits) - 1;
        if units < least || units > greatest {
            let range = if ty.width() <= 128 || ty.fraction_bits() > 0 {
                let [least, greatest] =
                    [least, greatest].map(|end| Self::from_units(end, ty.fraction_bits()));
                format!("{} to {}", least.brief(), greatest.brief())
            } else if least == BigInt::ZERO {
                format!("0 to 2^{top_bits} - 1")
            } else {
                format!("-2^{} to 2^{top_bits} - 1", ty.width() - 1)
            };
            bail!(
                Value,
                "{} does not fit {ty}, whose range is {range}",
                self.brief()
            );
        }
        let (bytes, negative) = (units.to_signed_bytes_le(), units.sign() == Sign::Minus);
        let bit = |index: usize| {
            bytes
                .get(index / 8)
                .map_or(negative, |byte| byte >> (index % 8) & 1 == 1)
        };
        Ok((0..ty.width() as usize).map(bit).collect())
    }

    fn sign(&self) -> &'static str {
        if self.scaled.sign() == Sign::Minus {
            "-"
        } else {
            ""
        }
    }

    /// For messages.
    fn brief(&self) -> String {
        let hex = self.to_hex(0).filter(|_| self.scaled.bits() > 130);
        shortened(&hex.unwrap_or_else(|| self.to_string()))
    }
}

pub(crate) use whorl_program::message::shortened;

/// Reads `123`, `-5`, `0x7b`, `0b1111011`, `0o173` and `2.75`, with `_` allowed between digits.
impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            let text = shortened(text);
            Error::new(
                ErrorKind::Value,
                format!("{text:?} is not a number such as 123, -5, 0x7b or 0b1111011"),
            )
        };
        let trimmed = text.trim();
        let sign = if trimmed.starts_with('-') {
            Sign::Minus
        } else {
            Sign::Plus
        };
        let unsigned = trimmed.strip_prefix(['-', '+']).unwrap_or(trimmed);
        let (radix, digits) = match unsigned.get(..2) {
            Some("0x" | "0X") => (16, &unsigned[2..]),
            Some("0o" | "0O") => (8, &unsigned[2..]),
            Some("0b" | "0B") => (2, &unsigned[2..]),
            _ => (10, unsigned),
        };
        let (whole, fraction) = digits
            .split_once('.')
            .filter(|_| radix == 10)
            .unwrap_or((digits, ""));
        let well_formed = |part: &str| {
            part.is_empty()
                || part
                    .split('_')
                    .all(|group| !group.is_empty() && group.chars().all(|c| c.is_digit(radix)))
        };
        if whole.len() + fraction.len() == 0 || !well_formed(whole) || !well_formed(fraction) {
            return Err(malformed());
        } else if radix == 10 && digits.len() > MAX_DECIMAL_DIGITS {
            bail!(
                Limit,
                "a decimal number may have {MAX_DECIMAL_DIGITS} digits; write this one in hexadecimal"
            );
        }
        let fraction = fraction.replace('_', "");
        let fraction = fraction.trim_end_matches('0');
        let magnitude = BigUint::parse_bytes(format!("0{whole}{fraction}").as_bytes(), radix);
        let scaled = BigInt::from_biguint(sign, magnitude.ok_or_else(malformed)?);
        Ok(Self {
            scaled,
            places: fraction.len() as u32,
        })
    }
}

/// Exact, in decimal.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut digits, places) = (self.scaled.magnitude().to_string(), self.places as usize);
        if places > 0 {
            digits.insert_str(0, &"0".repeat((places + 1).saturating_sub(digits.len())));
            digits.insert(digits.len() - places, '.');
        }
        f.pad_integral(self.sign().is_empty(), "", &digits)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl From<bool> for Value {
    fn from(bit: bool) -> Self {
        u8::from(bit).into()
    }
}

/// Exact; refuses infinities and NaN.
impl TryFrom<f64> for Value {
    type Error = Error;

    fn try_from(number: f64) -> Result<Self> {
        // No finite `f64` has more decimal places than this.
        format!("{number:.1074}").parse()
    }
}

macro_rules! integer_conversions {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Value {
            fn from(integer: $integer) -> Self {
                Self::integer(integer.into())
            }
        }

        impl TryFrom<&Value> for $integer {
            type Error = Error;

            fn try_from(value: &Value) -> Result<Self> {
                match Self::try_from(&value.scaled) {
                    Ok(integer) if value.places == 0 => Ok(integer),
                    _ => bail!(Value, "{} does not fit {}", value.brief(), stringify!($integer)),
                }
            }
        }
    )+};
}

integer_conversions!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        text.parse().unwrap()
    }

    #[test]
    fn numbers_are_read_in_every_base_and_nothing_else_is() {
        for text in [
            "123",
            "+123",
            "0x7b",
            "0X7B",
            "0b111_1011",
            "0o173",
            " 0123 ",
            "123.00",
            "123.",
        ] {
            assert_eq!(value(text), Value::from(123), "{text}");
        }
        assert_eq!(
            [value("-0x5"), value("-0"), value(".0")],
            [Value::from(-5), 0.into(), 0.into()]
        );
        for text in [
            "", "-", "0x", "--5", "0x-5", "1e3", "7b", "0b2", "1_", "_1", ".", "1.2.3", "0x1.8",
            "٣", "1 2",
        ] {
            assert_eq!(
                text.parse::<Value>().unwrap_err().kind(),
                ErrorKind::Value,
                "{text}"
            );
        }
    }

    #[test]
    fn each_type_takes_exactly_its_range() {
        for width in [1, 2, 7, 8, 9, 63, 64, 65, 126] {
            let half = 1i128 << (width - 1);
            for (ty, range) in [
                (Type::unsigned(width), 0..2 * half),
                (Type::signed(width), -half..half),
            ] {
                for number in [
                    -half - 1,
                    -half,
                    -1,
                    0,
                    1,
                    half - 1,
                    half,
                    2 * half - 1,
                    2 * half,
                ] {
                    let bits = Value::from(number).to_bits(ty);
                    assert_eq!(bits.is_ok(), range.contains(&number), "{number} as {ty}");
                    if let Ok(bits) = bits {
                        assert!(
                            (0..width)
                                .all(|index| bits[index as usize] == (number >> index & 1 == 1))
                        );
                        assert_eq!(Value::from_bits(&bits, ty), number.into());
                    }
                }
            }
        }
    }

    #[test]
    fn a_misfit_names_the_value_and_the_range() {
        let message = |text, ty| value(text).to_bits(ty).unwrap_err().to_string();
        assert_eq!(
            message("256", Type::unsigned(8)),
            "256 does not fit u8, whose range is 0 to 255"
        );
        assert_eq!(
            message("-1", Type::unsigned(512)),
            "-1 does not fit u512, whose range is 0 to 2^512 - 1"
        );
        assert_eq!(
            message("1.5", Type::signed(8)),
            "1.5 is not an integer, which i8 needs"
        );
    }

    #[test]
    fn fixed_point_rounds_to_the_nearest_and_prints_exactly() {
        let ty = Type::signed(8).with_fraction_bits(4);
        for (given, kept) in [
            ("2.75", "2.75"),
            ("0.1", "0.125"),
            ("-0.05", "-0.0625"),
            ("-8", "-8"),
            ("0.01", "0"),
        ] {
            assert_eq!(
                Value::from_bits(&value(given).to_bits(ty).unwrap(), ty),
                value(kept)
            );
            assert_eq!(value(kept).to_string(), kept);
        }
        assert!(value("7.99").to_bits(ty).is_err());
        assert_eq!(Value::try_from(-0.1).unwrap().to_f64(), -0.1);
        assert!(Value::try_from(f64::NAN).is_err());
    }
}
