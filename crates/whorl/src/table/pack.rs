//! A run's results on their way to a file, packed a block of rows at a time.

use std::path::Path;

use whorl_tfhe::Lwe;
use whorl_tfhe::packing::PackingKey;

use super::codec::rows_in_block;
use super::store::Spool;
use super::{Cell, Row, Shape, Table};
use crate::ciphertext::Bits;
use crate::error::Result;
use crate::options::Options;

/// A [`Spool`] whose rows share ring samples. The rows must be a run's outputs, which are fit to be packed once.
pub(super) struct PackingSpool<'a> {
    spool: Spool,
    /// Without one, rows are stored as they come.
    key: Option<&'a PackingKey>,
    threads: usize,
    waiting: Vec<Row>,
    rows_in_block: u64,
    /// Its number in the whole result. Packing follows that table's blocks, so none has a half-used sample.
    next_row: u64,
}

impl<'a> PackingSpool<'a> {
    pub fn new(
        shape: &Shape,
        first_row: u64,
        key: Option<&'a PackingKey>,
        directory: &Path,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self {
            spool: Spool::new(shape, directory)?,
            key,
            threads: options.thread_count(),
            waiting: Vec::new(),
            rows_in_block: rows_in_block(shape) as u64,
            next_row: first_row,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.spool.rows() == 0 && self.waiting.is_empty()
    }

    pub fn push(&mut self, row: Row) -> Result<()> {
        self.waiting.push(row);
        self.next_row += 1;
        if self.key.is_none() || self.next_row.is_multiple_of(self.rows_in_block) {
            self.flush()?;
        }
        Ok(())
    }

    /// Gives the rows so far as a table, and goes on in the file of `next`.
    pub fn cut(&mut self, next: Spool) -> Result<Table> {
        self.flush()?;
        std::mem::replace(&mut self.spool, next).finish()
    }

    pub fn finish(mut self) -> Result<Table> {
        self.flush()?;
        self.spool.finish()
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(key) = self.key {
            pack_cells(&mut self.waiting, key, self.threads);
        }
        for row in self.waiting.drain(..) {
            self.spool.push(&row)?;
        }
        Ok(())
    }
}

/// Packs the cells that hold loose wires. A cluster's workers have packed theirs already.
fn pack_cells(rows: &mut [Row], key: &PackingKey, threads: usize) {
    let cells = rows.iter().flatten();
    let wires: Vec<Lwe> = cells.filter_map(Cell::wires).flatten().cloned().collect();
    let packed = key.pack(&wires, threads);
    let mut next = 0;
    for cell in rows.iter_mut().flatten() {
        if let Some(width) = cell.wires().map(<[Lwe]>::len) {
            *cell = Bits::Results(packed.slice(next..next + width)).into();
            next += width;
        }
    }
}

impl Table {
    /// A run's whole result, packed after the run.
    pub(super) fn packed(
        &self,
        key: &PackingKey,
        directory: &Path,
        options: &Options,
    ) -> Result<Self> {
        let mut spool = PackingSpool::new(&self.shape, 0, Some(key), directory, options)?;
        self.each_row("rows packed", options, |row| spool.push(row))?;
        spool.finish()
    }
}
