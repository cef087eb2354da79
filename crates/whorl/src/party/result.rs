//! What the parties open: a run's values, or the rows of a table, read as a stream.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use whorl_tfhe::Lwe;

use super::Digest;
use crate::ciphertext::Ciphertexts;
use crate::error::{Result, bail};
use crate::identity::KeyIdentity;
use crate::port::Port;
use crate::value::Value;

type RowStream = Box<dyn Iterator<Item = Result<Ciphertexts>>>;

/// A result for joint decryption, made from [`Ciphertexts`] (one row) or from a table. Clones are cheap.
#[derive(Clone)]
pub struct ResultRows {
    pub(super) identity: KeyIdentity,
    pub(super) name: String,
    columns: Arc<[Port]>,
    row_count: u64,
    /// `None` for all the rows.
    pub(super) selected: Option<Range<u64>>,
    open: Arc<dyn Fn() -> RowStream + Send + Sync>,
}

/// A hash of a result's key, names, types and contents, in hexadecimal. Members compare it to be sure that they
/// open the same thing.
pub fn fingerprint(result: &Ciphertexts) -> Result<String> {
    ResultRows::from(result).fingerprint()
}

pub(super) fn hexadecimal(digest: &Digest) -> String {
    blake3::Hash::from_bytes(*digest).to_string()
}

impl From<&Ciphertexts> for ResultRows {
    fn from(values: &Ciphertexts) -> Self {
        let row = values.clone();
        let open = move || Box::new(std::iter::once(Ok(row.clone()))) as _;
        Self::new(values.identity(), values.name(), values.ports(), 1, open)
    }
}

impl ResultRows {
    pub(crate) fn new(
        identity: &KeyIdentity,
        name: &str,
        columns: &[Port],
        row_count: u64,
        open: impl Fn() -> RowStream + Send + Sync + 'static,
    ) -> Self {
        Self {
            identity: identity.clone(),
            name: name.into(),
            columns: columns.into(),
            row_count,
            selected: None,
            open: Arc::new(open),
        }
    }

    /// The same result, of which only these rows are to be opened. They count from 0.
    pub fn select(&self, rows: Range<u64>) -> Result<Self> {
        if rows.is_empty() || rows.end > self.row_count {
            bail!(
                Value,
                "cannot open rows {}..{} of {}, whose rows are 0..{}",
                rows.start,
                rows.end,
                self.name,
                self.row_count
            );
        }
        Ok(Self {
            selected: (rows != (0..self.row_count)).then_some(rows),
            ..self.clone()
        })
    }

    /// The rows that are to be opened.
    pub fn rows(&self) -> Range<u64> {
        self.selected.clone().unwrap_or(0..self.row_count)
    }

    /// The name and type of each value in a row.
    pub fn columns(&self) -> &[Port] {
        &self.columns
    }

    /// Like [`fingerprint`]. It covers every row, whichever are selected.
    pub fn fingerprint(&self) -> Result<String> {
        Ok(hexadecimal(&self.digest()?))
    }

    /// A cell's name: its column's, with the row in brackets unless there is only one.
    #[doc(hidden)]
    pub fn cell_name(&self, column: &Port, row: u64) -> String {
        if self.row_count > 1 {
            format!("{}[{row}]", column.name())
        } else {
            column.name().into()
        }
    }

    /// The bits in the selected rows.
    pub(super) fn bit_count(&self) -> usize {
        let rows = self.rows();
        Port::total_width(&self.columns).saturating_mul((rows.end - rows.start) as usize)
    }

    pub(super) fn digest(&self) -> Result<Digest> {
        let mut hasher = blake3::Hasher::new_derive_key("whorl multi-key result 1");
        let cells = self.row_count.saturating_mul(self.columns.len() as u64);
        hasher.update(&self.identity.id.to_bytes());
        hasher.update(&cells.to_le_bytes());
        for row in 0..self.row_count {
            for column in self.columns.iter() {
                let name = self.cell_name(column, row);
                let ty = column.ty();
                let label = format!(
                    "{}:{name} {} {} {};",
                    name.len(),
                    ty.width(),
                    ty.is_signed(),
                    ty.fraction_bits()
                );
                hasher.update(label.as_bytes());
            }
        }
        self.each_wire(0..self.row_count, |wire| {
            hasher.update(&wire.to_bytes());
            Ok(())
        })?;
        Ok(*hasher.finalize().as_bytes())
    }

    /// Hands `take` the bits of the selected rows, up to `size` at a time.
    pub(super) fn each_batch(
        &self,
        size: usize,
        mut take: impl FnMut(&[Lwe]) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Vec::new();
        self.each_wire(self.rows(), |wire| {
            batch.push(wire.clone());
            if batch.len() == size {
                take(&batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        if batch.is_empty() {
            Ok(())
        } else {
            take(&batch)
        }
    }

    fn each_wire(&self, rows: Range<u64>, mut take: impl FnMut(&Lwe) -> Result<()>) -> Result<()> {
        for (number, row) in (0..rows.end).zip((self.open)()) {
            let row = row?;
            if number < rows.start {
                continue;
            }
            for (port, value) in row.ports().iter().zip(row.values()) {
                let Some(wires) = value.bits().result_wires() else {
                    bail!(
                        Value,
                        "{} in {} is somebody's input and not a run's result, so it is not opened",
                        self.cell_name(port, number),
                        self.name
                    );
                };
                wires.iter().try_for_each(&mut take)?;
            }
        }
        Ok(())
    }

    /// The values of the selected rows, from all their bits in order.
    pub(super) fn values(&self, mut bits: &[bool]) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        for _ in self.rows() {
            let mut row = Vec::with_capacity(self.columns.len());
            for column in self.columns.iter() {
                let (own, rest) = bits.split_at(column.ty().width() as usize);
                row.push(Value::from_bits(own, column.ty()));
                bits = rest;
            }
            rows.push(row);
        }
        rows
    }
}

impl fmt::Debug for ResultRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ResultRows({:?} of {})",
            self.rows(),
            Port::list(self.columns())
        )
    }
}
