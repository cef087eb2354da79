//! The cells of tables and answers, as callers give and get them.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};
use whorl_program::message::quoted;

use crate::error::{Error, Result, refuse};

/// Twice the digits of SQL's widest DECIMAL. It bounds exponents too.
const MAX_DIGITS: usize = 76;

/// One value of a table, of an answer or of a parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// A missing value.
    Null,
    /// True or false.
    Boolean(bool),
    /// An integer or a decimal, exactly.
    Number(Decimal),
    /// In an answer, the float nearest to an average, a variance or a quotient. In a table, the shortest
    /// decimal that gives this float; NaN is NULL.
    Float(f64),
    /// A day.
    Date(Date),
    /// A text, or a category's label.
    Text(String),
}

impl Cell {
    /// The boolean, date or number that a text spells, or else the text itself.
    pub(crate) fn guess(text: &str) -> Self {
        if let Some(truth) = Self::truth(text) {
            return Self::Boolean(truth);
        }
        let date = text.parse().map(Self::Date);
        let number = |_| text.parse().map(Self::Number);
        date.or_else(number).unwrap_or(Self::Text(text.into()))
    }

    /// The value of a word such as `true` or `No`.
    #[doc(hidden)]
    pub fn truth(word: &str) -> Option<bool> {
        let is_any = |words: [&str; 2]| words.iter().any(|one| one.eq_ignore_ascii_case(word));
        match (is_any(["true", "yes"]), is_any(["false", "no"])) {
            (false, false) => None,
            (truth, _) => Some(truth),
        }
    }
}

/// NULL is shown as nothing.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Date(date) => date.fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl From<bool> for Cell {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(Decimal::new(number.into(), 0))
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// An exact number with a fixed count of decimal places. It is parsed from and shown as text: `-12.50`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub(crate) digits: BigInt,
    pub(crate) scale: u32,
}

pub(crate) fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl Decimal {
    pub(crate) fn new(digits: BigInt, scale: u32) -> Self {
        Self { digits, scale }
    }

    /// The number of decimal places; 0 for an integer.
    pub fn scale(&self) -> u32 {
        self.scale
    }

    /// The nearest number with `scale` places. Halves round away from zero.
    pub(crate) fn nearest(number: &BigRational, scale: u32) -> Self {
        Self::new((number * power_of_ten(scale)).round().to_integer(), scale)
    }

    pub(crate) fn to_ratio(&self) -> BigRational {
        BigRational::new(self.digits.clone(), power_of_ten(self.scale))
    }

    /// The same number without zeros at the end of its places.
    pub(crate) fn trimmed(mut self) -> Self {
        while self.scale > 0 && (&self.digits % 10u8).is_zero() {
            self.digits /= 10u8;
            self.scale -= 1;
        }
        self
    }

    /// The number counted in units of its `scale`-th place, if that is whole.
    pub(crate) fn in_places(self, scale: u32) -> Option<BigInt> {
        let short = self.trimmed();
        Some(match scale.checked_sub(short.scale)? {
            0 => short.digits,
            more => short.digits * power_of_ten(more),
        })
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
        let (whole, places) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(places.bytes());
        let is_number = digits().next().is_some() && digits().all(|byte| byte.is_ascii_digit());
        let (true, Ok(exponent)) = (is_number, exponent.parse::<i32>()) else {
            refuse!("{} is not a number", quoted(text));
        };
        if digits().count().max(exponent.unsigned_abs() as usize) > MAX_DIGITS {
            refuse!("{} has more than {MAX_DIGITS} digits", quoted(text));
        }
        let mut value = digits().fold(BigInt::ZERO, |value, digit| value * 10u8 + (digit - b'0'));
        if mantissa.starts_with('-') {
            value = -value;
        }
        Ok(match places.len() as i32 - exponent {
            scale @ 0.. => Self::new(value, scale as u32),
            scale => Self::new(value * power_of_ten(scale.unsigned_abs()), 0),
        })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self.scale as usize;
        let digits = format!("{:0>1$}", self.digits.magnitude().to_string(), scale + 1);
        let (whole, places) = digits.split_at(digits.len() - scale);
        let sign = if self.digits.is_negative() { "-" } else { "" };
        let point = if scale > 0 { "." } else { "" };
        write!(f, "{sign}{whole}{point}{places}")
    }
}

/// A day of the years 1 to 9999. It is parsed from and shown as text: `1998-12-01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub(crate) NaiveDate);

impl Date {
    pub(crate) fn new(date: Option<NaiveDate>) -> Result<Self> {
        match date {
            Some(date) if (1..=9999).contains(&date.year()) => Ok(Self(date)),
            _ => refuse!("a date falls outside the years 1 to 9999"),
        }
    }

    /// Days are counted from the start of the year 1.
    pub(crate) fn from_days(days: &BigInt) -> Result<Self> {
        let days = i32::try_from(days).ok();
        Self::new(days.and_then(NaiveDate::from_num_days_from_ce_opt))
    }

    pub(crate) fn days(self) -> BigInt {
        self.0.num_days_from_ce().into()
    }
}

/// The year comes first, since other orders are in doubt. A time of midnight may follow.
impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
            let mut fields = day.split(['-', '/']);
            let year = fields.next().filter(|year| year.len() == 4)?.parse().ok()?;
            let (month, day) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
            let is_midnight = time.bytes().all(|byte| b"0:.".contains(&byte));
            NaiveDate::from_ymd_opt(year, month, day)
                .filter(|_| is_midnight && fields.next().is_none())
        };
        match read() {
            None => refuse!("{} is not a date; write it as 1998-12-01", quoted(text)),
            date => Self::new(date),
        }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
