//! A column's type and range, from its cells.
//!
//! A range is rounded outwards, so that the header tells its size and not the least or the greatest value.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate};
use num_bigint::BigInt;
use num_traits::Signed;
use whorl_program::message::quoted;

use super::declared::{Declared, Family, in_column};
use super::{
    Column, MAX_LABEL_BYTES, MAX_LABELS, MAX_PRECISION, MAX_TEXT_BYTES, Reading, Type, number_in,
    width,
};
use crate::cell::{Cell, Date, power_of_ten};
use crate::error::{Result, refuse};

/// Short texts with more different values than this are not listed in the header unless that is declared.
const MAX_INFERRED_LABELS: usize = 256;
/// The years that a withheld range of dates covers at least. Their days fit 16 bits.
const WIDE_YEARS: (i32, i32) = (1900, 2078);

/// What the cells of one column have shown so far.
pub struct Survey {
    declared: Declared,
    reading: Option<Reading>,
    has_null: bool,
    scale: u32,
    /// In days, or in units of the last decimal place.
    range: Option<(BigInt, BigInt)>,
    /// No more are kept once there are too many.
    labels: BTreeSet<String>,
    longest: usize,
}

impl Survey {
    pub fn new(declared: Declared) -> Self {
        let scale = match declared.family {
            Some(Family::Number { scale, .. }) => scale.unwrap_or(0),
            _ => 0,
        };
        Self {
            reading: declared.reading(),
            declared,
            has_null: false,
            scale,
            range: None,
            labels: BTreeSet::new(),
            longest: 0,
        }
    }

    pub fn observe(&mut self, cell: &Cell) -> Result<()> {
        let shown = match cell {
            Cell::Float(number) if !number.is_nan() => Reading::Number,
            Cell::Null | Cell::Float(_) => {
                self.has_null = true;
                return Ok(());
            }
            Cell::Number(_) => Reading::Number,
            Cell::Date(_) => Reading::Date,
            Cell::Boolean(_) => Reading::Boolean,
            Cell::Text(_) => Reading::Text,
        };
        let reading = *self.reading.get_or_insert(shown);
        if reading != shown && self.declared.family.is_none() {
            refuse!(
                "{} is of another type than the cells above it; declare the column's type",
                quoted(&cell.to_string())
            );
        }
        match reading {
            Reading::Number => self.observe_number(cell)?,
            Reading::Date => self.widen(Type::Date.code(cell)?),
            Reading::Boolean => drop(Type::Boolean.code(cell)?),
            Reading::Text => {
                let text = cell.to_string();
                self.longest = self.longest.max(text.len());
                if self.labels.len() <= MAX_LABELS && self.longest <= MAX_LABEL_BYTES {
                    self.labels.insert(text);
                }
            }
        }
        Ok(())
    }

    fn observe_number(&mut self, cell: &Cell) -> Result<()> {
        let places = number_in(cell)?.trimmed().scale;
        let is_fixed = matches!(
            self.declared.family,
            Some(Family::Number { scale: Some(_), .. })
        );
        if places > self.scale && !is_fixed {
            if places > MAX_PRECISION {
                refuse!("{cell} has more than {MAX_PRECISION} decimal places; round the column");
            }
            let factor = power_of_ten(places - self.scale);
            self.range = self
                .range
                .take()
                .map(|(min, max)| (min * &factor, max * &factor));
            self.scale = places;
        }
        self.widen(Type::Number(self.scale).code(cell)?);
        Ok(())
    }

    fn widen(&mut self, code: Option<BigInt>) {
        match (&mut self.range, code) {
            (Some((min, _)), Some(code)) if code < *min => *min = code,
            (Some((_, max)), Some(code)) if code > *max => *max = code,
            (None, Some(code)) => self.range = Some((code.clone(), code)),
            _ => {}
        }
    }

    /// Whether it holds free text, which is neither short nor one of a few labels, and was not declared.
    pub fn is_long_text(&self) -> bool {
        self.declared.family.is_none() && self.longest > MAX_TEXT_BYTES && !self.can_be_listed()
    }

    fn can_be_listed(&self) -> bool {
        self.labels.len() <= MAX_INFERRED_LABELS && self.longest <= MAX_LABEL_BYTES
    }

    /// With a `secret`, the column tells little of its cells: its labels are withheld, it may be NULL, and its
    /// range is a standard one.
    pub fn finish(self, secret: Option<&str>) -> Result<Column> {
        let withhold = secret.is_some();
        let infer = || {
            let (ty, range) = match self.reading.unwrap_or(Reading::Number) {
                Reading::Number => (Type::Number(self.scale), Some(self.numbers(withhold))),
                Reading::Date => (Type::Date, Some(self.days(withhold)?)),
                Reading::Boolean => (Type::Boolean, None),
                Reading::Text => (self.text_type(withhold)?, None),
            };
            let nullable = self.declared.settings.nullable;
            self.declared
                .column(ty, range, nullable.unwrap_or(self.has_null || withhold))
        };
        let mut column = infer().map_err(in_column(&self.declared.name))?;
        if matches!(column.ty, Type::Category(_)) && column.secret.is_none() {
            column.secret = secret.map(String::from);
        }
        Ok(column)
    }

    fn numbers(&self, withhold: bool) -> (BigInt, BigInt) {
        let (min, max) = self.range.clone().unwrap_or_default();
        let power = |bits: usize| BigInt::from(1) << bits;
        let (min, bits) = if withhold {
            let magnitude = min.magnitude().max(max.magnitude()).bits() as usize;
            let bits = (magnitude + usize::from(min.is_negative()))
                .next_power_of_two()
                .max(8);
            let least = if min.is_negative() {
                -power(bits - 1)
            } else {
                BigInt::ZERO
            };
            (least, bits)
        } else {
            // Down to a multiple of half the range's size, or to 0 where that takes no more bits.
            let grain = width(&min, &max).max(2) - 1;
            let rounded = &min >> grain << grain;
            let from_zero = !min.is_negative() && max.bits() as usize <= width(&rounded, &max);
            let least = if from_zero { BigInt::ZERO } else { rounded };
            let bits = width(&least, &max);
            (least, bits)
        };
        (min.clone(), min + power(bits) - 1)
    }

    /// Whole years.
    fn days(&self, withhold: bool) -> Result<(BigInt, BigInt)> {
        let year = |days| Date::from_days(days).map(|date| date.0.year());
        let (mut first, mut last) = match &self.range {
            Some((min, max)) => (year(min)?, year(max)?),
            None => WIDE_YEARS,
        };
        if withhold {
            (first, last) = (first.min(WIDE_YEARS.0), last.max(WIDE_YEARS.1));
        }
        let day = |year, month, day| Date::new(NaiveDate::from_ymd_opt(year, month, day));
        Ok((day(first, 1, 1)?.days(), day(last, 12, 31)?.days()))
    }

    fn text_type(&self, withhold: bool) -> Result<Type> {
        let listed = || Type::Category(self.labels.iter().cloned().collect());
        Ok(
            match (&self.declared.family, &self.declared.settings.labels) {
                (_, Some(labels)) => Type::Category(labels[..].into()),
                (Some(Family::Text(Some(bytes))), _) => Type::Text(*bytes),
                (Some(Family::Category), _) if self.longest <= MAX_LABEL_BYTES => listed(),
                (None, _) if self.can_be_listed() => listed(),
                _ if self.longest > MAX_TEXT_BYTES => refuse!(
                    "it has texts of up to {} bytes, and text holds {MAX_TEXT_BYTES}; shorten them, or leave \
                 the column out. Up to {MAX_LABELS} different texts of {MAX_LABEL_BYTES} bytes can be \
                 declared a category",
                    self.longest
                ),
                _ if withhold => Type::Text(self.longest.next_power_of_two().max(8)),
                _ => Type::Text(self.longest.max(1)),
            },
        )
    }
}
