//! What a table's columns hold, and how each cell becomes a whole number.

mod declared;
mod infer;

use std::sync::Arc;

use num_bigint::{BigInt, BigUint, Sign};
use serde_json::Value as Json;
use whorl_program::message::{listed, quoted};

pub use self::declared::Declared;
pub use self::infer::Survey;
use crate::cell::{Cell, Date, Decimal};
use crate::error::{Result, refuse};
use crate::value::Kind;

const MAX_COLUMNS: usize = 1024;
/// Equality of two such texts already takes nine products in a row.
const MAX_TEXT_BYTES: usize = 32;
const MAX_LABELS: usize = 1024;
const MAX_LABEL_BYTES: usize = 256;
/// As in SQL's DECIMAL.
const MAX_PRECISION: u32 = 38;
/// The limbs of a column for sums. With six bits, their squares can be added up over a million rows.
const LIMB_BITS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// With so many decimal places.
    Number(u32),
    Date,
    Boolean,
    /// The labels are sorted.
    Category(Arc<[String]>),
    /// A category as the server knows it when its labels are withheld: by a keyed hash of them.
    Withheld(String),
    /// Of up to so many bytes.
    Text(usize),
}

/// How a file's text is to be read for a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Number,
    Date,
    Boolean,
    Text,
}

/// One column of a [`Schema`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) ty: Type,
    /// The least and the greatest code.
    pub(crate) min: BigInt,
    pub(crate) max: BigInt,
    pub(crate) nullable: bool,
    pub(crate) sums_only: bool,
    /// Keys the hash that stands for the labels in a header.
    pub(crate) secret: Option<String>,
}

/// An unsigned number that is encrypted for every row: a code less the least one, or a flag for "not NULL".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub name: String,
    pub width: usize,
    /// `None` if it is stored bit by bit.
    pub limb_bits: Option<usize>,
}

impl Stored {
    pub(crate) fn flag(name: &str) -> Self {
        Self::bits(format!("{name} is not null"), 1)
    }

    pub(crate) fn bits(name: String, width: usize) -> Self {
        Self {
            name,
            width,
            limb_bits: None,
        }
    }

    /// Its bits or limbs, each of which takes a ciphertext.
    pub fn parts(&self) -> usize {
        self.width.div_ceil(self.limb_bits.unwrap_or(1))
    }

    /// One of the bits or limbs of `number`, lowest first.
    pub fn part(&self, number: &BigUint, part: usize) -> u32 {
        let size = self.limb_bits.unwrap_or(1);
        let bit = |place: usize| u32::from(number.bit((part * size + place) as u64)) << place;
        (0..size).map(bit).sum()
    }
}

/// The bits that the codes from `min` to `max` take; at least one.
pub(crate) fn width(min: &BigInt, max: &BigInt) -> usize {
    ((max - min).bits() as usize).max(1)
}

/// The first `bytes` of a text, padded with zeros, as a big-endian number. That keeps texts in order.
pub(crate) fn text_code(text: &str, bytes: usize) -> BigInt {
    let mut padded = text.as_bytes().to_vec();
    padded.resize(bytes, 0);
    BigInt::from_bytes_be(Sign::Plus, &padded)
}

impl Column {
    pub(crate) fn kind(&self) -> Kind {
        match self.ty {
            Type::Number(scale) => Kind::Exact(scale),
            Type::Date => Kind::Date,
            Type::Boolean => Kind::Boolean,
            Type::Category(_) | Type::Withheld(_) | Type::Text(_) => Kind::Text,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How a file's text is to be read for it.
    pub fn reading(&self) -> Reading {
        match self.ty {
            Type::Number(_) => Reading::Number,
            Type::Date => Reading::Date,
            Type::Boolean => Reading::Boolean,
            Type::Category(_) | Type::Withheld(_) | Type::Text(_) => Reading::Text,
        }
    }

    /// The code, and after it the flag if the column may be NULL.
    pub fn stored(&self) -> Vec<Stored> {
        let mut stored = vec![Stored {
            name: self.name.clone(),
            width: width(&self.min, &self.max),
            limb_bits: self.sums_only.then_some(LIMB_BITS),
        }];
        stored.extend(self.nullable.then(|| Stored::flag(&self.name)));
        stored
    }

    /// Appends a cell's numbers to `numbers`, one for each of [`Self::stored`].
    pub fn encode(&self, cell: &Cell, numbers: &mut Vec<BigUint>) -> Result<()> {
        let code = self.ty.code(cell)?;
        match &code {
            None if self.nullable => numbers.push(BigUint::ZERO),
            None => refuse!("the cell is empty; fill it in, or declare the column \"nullable\""),
            Some(code) if *code < self.min || *code > self.max => refuse!(
                "{cell} is outside the declared range, {} to {}; widen \"min\" and \"max\"",
                self.ty.shown(&self.min),
                self.ty.shown(&self.max)
            ),
            Some(code) => numbers.push((code - &self.min).into_parts().1),
        }
        numbers.extend(self.nullable.then(|| u8::from(code.is_some()).into()));
        Ok(())
    }

    fn public(&self) -> Self {
        let (Type::Category(labels), Some(secret)) = (&self.ty, &self.secret) else {
            return self.clone();
        };
        let key = blake3::derive_key("whorl withheld labels", secret.as_bytes());
        let tag = blake3::keyed_hash(&key, Json::from(&labels[..]).to_string().as_bytes());
        Self {
            ty: Type::Withheld(tag.to_hex()[..32].into()),
            secret: None,
            ..self.clone()
        }
    }
}

impl Type {
    /// `None` for NULL.
    fn code(&self, cell: &Cell) -> Result<Option<BigInt>> {
        let text = || quoted(&cell.to_string());
        Ok(Some(match (self, cell) {
            (_, Cell::Null) => return Ok(None),
            (_, Cell::Float(number)) if number.is_nan() => return Ok(None),
            (Self::Number(scale), _) => match number_in(cell)?.in_places(*scale) {
                Some(code) => code,
                None => refuse!(
                    "{} has more than {scale} decimal places; round it, or declare more places",
                    text()
                ),
            },
            (Self::Date, Cell::Date(date)) => date.days(),
            (Self::Date, _) => cell.to_string().parse::<Date>()?.days(),
            (Self::Boolean, _) => match &*cell.to_string().to_lowercase() {
                "true" | "yes" | "t" | "y" | "1" | "1.0" => 1.into(),
                "false" | "no" | "f" | "n" | "0" | "0.0" => 0.into(),
                _ => refuse!("{} is neither true nor false", text()),
            },
            (Self::Category(labels), _) => match labels.binary_search(&cell.to_string()) {
                Ok(rank) => rank.into(),
                Err(_) => refuse!(
                    "{} is not among the labels {}; add it to the schema",
                    text(),
                    listed(labels.iter().map(|label| quoted(label)))
                ),
            },
            (Self::Withheld(_), _) => {
                refuse!("its labels are withheld; give the schema that has them")
            }
            (Self::Text(bytes), _) => match cell.to_string() {
                long if long.len() > *bytes => refuse!(
                    "{} has {} bytes of UTF-8, and the column is declared as text({bytes})",
                    text(),
                    long.len()
                ),
                cut if cut.contains('\0') => refuse!("{} holds a zero byte; remove it", text()),
                text => text_code(&text, *bytes),
            },
        }))
    }

    /// A bound of a range, as it is written.
    fn shown(&self, code: &BigInt) -> String {
        match (self, Date::from_days(code)) {
            (Self::Number(scale), _) => Decimal::new(code.clone(), *scale).to_string(),
            (Self::Date, Ok(date)) => date.to_string(),
            _ => code.to_string(),
        }
    }
}

fn number_in(cell: &Cell) -> Result<Decimal> {
    match cell {
        Cell::Number(number) => Ok(number.clone()),
        other => other.to_string().parse(),
    }
}

/// The columns of a table, with nothing left to infer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    columns: Vec<Column>,
}

impl Schema {
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        if columns.len() > MAX_COLUMNS {
            refuse!("a table has at most {MAX_COLUMNS} columns; choose those that are needed");
        }
        Ok(Self { columns })
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(json: &Json) -> Result<Self> {
        let declared = Declared::all(json)?;
        let columns = declared.iter().map(Declared::complete);
        Self::new(columns.collect::<Result<_>>()?)
    }

    pub fn to_json(&self) -> Json {
        let entry = |column: &Column| (column.name.clone(), declared::to_json(column));
        Json::Object(self.columns.iter().map(entry).collect())
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn stored(&self) -> Vec<Stored> {
        self.columns.iter().flat_map(Column::stored).collect()
    }

    /// What the server is told: all but the withheld labels.
    pub fn public(&self) -> Self {
        Self {
            columns: self.columns.iter().map(Column::public).collect(),
        }
    }

    /// The labels of `column`, a public column that withholds them.
    pub(crate) fn labels_of(&self, column: &Column) -> Result<Arc<[String]>> {
        let name = quoted(&column.name);
        let own = self.columns.iter().find(|own| own.name == column.name);
        match own.map(|own| (&own.ty, own.public().ty == column.ty)) {
            Some((Type::Category(labels), true)) => Ok(labels.clone()),
            Some((Type::Category(_), false)) => refuse!(
                "the schema has other labels or another secret for {name} than the table was encrypted with"
            ),
            _ => refuse!(
                "the labels of {name} are withheld; give the schema that the table was encrypted with (--schema)"
            ),
        }
    }
}
