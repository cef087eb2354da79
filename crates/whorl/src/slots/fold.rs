//! Folding a table's rows into one.

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};
use whorl_compile::logic::Signal;
use whorl_compile::slots::Aggregation;

use super::store::damaged;
use super::table::Table;
use super::totals::{Sums, add_up};
use crate::bgv::{Params, SecretKey, ServerKey};
use crate::error::{Result, bail};
use crate::file::{FileInfo, Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, identified};
use crate::options::Options;
use crate::port::{Port, StoredPort};
use crate::table::cluster::Cluster;
use crate::table::{Destination, Fold};
use crate::types::Type;
use crate::value::Value;

/// An extreme takes a total for each value of its column's type.
const MAX_EXTREME_BITS: u32 = 10;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Sum,
    Count,
    Min,
    Max,
}

/// One encrypted row that a fold has made. It can only be decrypted. Clones are cheap.
#[derive(Clone)]
pub struct Folded {
    measure: Measure,
    columns: Vec<Port>,
    sums: Arc<Sums>,
}

identified!(Params => Folded);

impl Table {
    /// Folds each column: to its sum, its count of values that are not zero, or its least or greatest value.
    pub fn fold(
        &self,
        fold: &Fold,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Folded> {
        self.fold_on(None, fold, server, to, options)
    }

    /// The same on a cluster of [`Worker`](super::Worker)s, if there is one.
    #[doc(hidden)]
    pub fn fold_on(
        &self,
        cluster: Option<&mut dyn Cluster>,
        fold: &Fold,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Folded> {
        let measure = match fold {
            Fold::Sum => Measure::Sum,
            Fold::Count => Measure::Count,
            Fold::Min => Measure::Min,
            Fold::Max => Measure::Max,
            _ => bail!(
                Params,
                "in slots a fold is sum, count, min or max; fold by a circuit under the preset gate"
            ),
        };
        let (mut aggregation, mut columns) = (Aggregation::default(), Vec::new());
        for (column, port) in self.columns()?.iter().enumerate() {
            measure.check(port, self.rows())?;
            let bits = aggregation.bits(column, port.ty().width());
            measure.ask(&mut aggregation, &bits, port.ty());
            columns.push(Port::new(
                port.name(),
                measure.result_type(port.ty(), self.rows()),
            )?);
        }
        add_up(
            ("the fold", &aggregation),
            (self, None),
            (server, cluster),
            (to, options),
            |sums| {
                let folded = Folded {
                    measure,
                    columns,
                    sums: Arc::new(sums),
                };
                to.path
                    .as_ref()
                    .map_or(Ok(()), |path| folded.save(path))
                    .map(|()| folded)
            },
        )
    }
}

impl Measure {
    fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max)
    }

    fn check(self, port: &Port, rows: u64) -> Result<()> {
        if port.ty().text_bytes().is_some() && self != Self::Count {
            bail!(
                Value,
                "the column {port} is text, which can only be counted; select the other columns"
            );
        } else if self.is_extreme() && rows == 0 {
            bail!(
                Value,
                "the table has no rows, and this fold needs at least one"
            );
        } else if self.is_extreme() && port.ty().width() > MAX_EXTREME_BITS {
            bail!(
                Limit,
                "in slots min and max test each possible value, so they take up to {MAX_EXTREME_BITS} bits, and not \
                 the column {port}; use the preset gate"
            );
        }
        Ok(())
    }

    fn result_type(self, ty: Type, rows: u64) -> Type {
        let count_bits = (u64::BITS - rows.leading_zeros()).max(1);
        match self {
            Self::Count => Type::unsigned(count_bits),
            Self::Sum => Type(whorl_program::port::Type {
                width: ty.width() + count_bits,
                ..ty.0
            }),
            Self::Min | Self::Max => ty,
        }
    }

    /// An extreme asks, for each value from the most extreme on, whether any row reaches it. That tells nothing else.
    fn ask(self, aggregation: &mut Aggregation, bits: &[Signal], ty: Type) {
        if self == Self::Sum {
            let word = aggregation.word(bits, ty.is_signed());
            aggregation.sum(Signal::TRUE, word);
        } else if self == Self::Count {
            let is_set = bits
                .iter()
                .fold(Signal::FALSE, |any, &bit| aggregation.logic().or(any, bit));
            aggregation.count(is_set);
        } else {
            for rank in 0..1u32 << bits.len() {
                // From the lowest bit up: whether the value's rank, in the bits so far, is at most `rank`.
                let mut reaches = Signal::TRUE;
                for (place, bit) in bits.iter().enumerate() {
                    let is_sign = ty.is_signed() && place + 1 == bits.len();
                    let is_low = bit.inverted_if(is_sign == (self == Self::Max));
                    reaches = match rank >> place & 1 {
                        1 => aggregation.logic().or(is_low, reaches),
                        _ => aggregation.logic().and(is_low, reaches),
                    };
                }
                aggregation.any(reaches);
            }
        }
    }

    /// Takes one column's totals from the front, and gives its value in units of its last bit.
    fn read(self, totals: &mut &[BigInt], ty: Type) -> Option<BigInt> {
        if !self.is_extreme() {
            return totals.split_off_first().cloned();
        }
        let values = 1usize << ty.width().min(MAX_EXTREME_BITS);
        let rank = totals
            .split_off(..values)?
            .iter()
            .position(|any| *any != BigInt::ZERO)?;
        let above_least = if self == Self::Min {
            rank
        } else {
            values - 1 - rank
        };
        Some(BigInt::from(above_least) - usize::from(ty.is_signed()) * values / 2)
    }
}

impl Folded {
    fn identity(&self) -> &KeyIdentity<Params> {
        &self.sums.identity
    }

    /// The name and type of each column.
    pub fn columns(&self) -> &[Port] {
        &self.columns
    }

    /// One value for each column.
    pub fn decrypt(&self, key: &SecretKey) -> Result<Vec<Value>> {
        let totals = self.sums.decrypt(key)?;
        let mut rest = &totals[..];
        let value = |port: &Port| {
            let units = self
                .measure
                .read(&mut rest, port.ty())
                .ok_or_else(|| damaged("the result"))?;
            Ok(Value::from_units(units, port.ty().fraction_bits()))
        };
        self.columns.iter().map(value).collect()
    }

    /// Whether a file with this header is such a row.
    #[doc(hidden)]
    pub fn is_kind_of(info: &FileInfo) -> bool {
        info.kind() == Self::KIND.name
    }
}

impl Stored for Folded {
    const KIND: Kind = Kind::public("folded slot table", 1);

    fn header(&self) -> Header {
        let header = self.sums.header(Self::KIND).with("fold", &self.measure);
        header.with("ports", &StoredPort::list(&self.columns))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.sums.write(body)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            measure: body.detail("fold")?,
            columns: StoredPort::read(body, "ports")?,
            sums: Arc::new(Sums::read(body)?),
        })
    }
}

stored!(Folded);

impl fmt::Debug for Folded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "slots::Folded({}; key {})",
            Port::list(&self.columns),
            self.key_id()
        )
    }
}
