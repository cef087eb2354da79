//! Rows of cells as bytes; docs/files.md gives the layout.
//!
//! Rows are stored in blocks, so that packed results share their ring samples. In version 1 each cell stood
//! by itself.

use std::collections::VecDeque;
use std::sync::Arc;

use whorl_tfhe::rounded;
use whorl_tfhe::slice::GlweSlice;

use super::{Cell, Row, Shape};
use crate::ciphertext::Bits;
use crate::error::Result;
use crate::file::{Reader, Writer};
use crate::port::Port;

type Masks = Arc<[u32]>;

const FULL: u8 = 0;
const SHRUNK: u8 = 1;
const NEW_MASK: u8 = 2;
const LATEST_MASK: u8 = 3;
const COLUMNS_MASK: u8 = 4;

/// A block's last ring sample is partly empty, so it should have several. Packing holds them all as wires.
const SAMPLES_IN_BLOCK: usize = 8;
/// A wire that is not packed takes kilobytes and shares nothing, so a block of those ends early.
const MAX_UNPACKED_WIRES: usize = 256;

/// The most rows in a block: those that fill its samples.
pub(super) fn rows_in_block(shape: &Shape) -> usize {
    let bits = SAMPLES_IN_BLOCK * shape.owner.literal().polynomial_size;
    (bits / Port::total_width(&shape.columns).max(1)).max(1)
}

/// The public key's masks that a later cell may refer to: the latest of all, and the latest of each column,
/// which keeps them shared in tables that were joined by columns.
struct RecentMasks {
    latest: Option<Masks>,
    by_column: Vec<Option<Masks>>,
}

impl RecentMasks {
    fn new(shape: &Shape) -> Self {
        Self {
            latest: None,
            by_column: vec![None; shape.columns.len()],
        }
    }

    fn remember(&mut self, column: usize, masks: &Masks) {
        self.latest = Some(masks.clone());
        self.by_column[column] = Some(masks.clone());
    }
}

/// Writes one file's rows.
pub(super) struct RowWriter<'a> {
    file: Writer<'a>,
    recent: RecentMasks,
    block: Vec<Row>,
    max_rows: usize,
    unpacked_wires: usize,
}

impl<'a> RowWriter<'a> {
    pub fn new(file: Writer<'a>, shape: &Shape) -> Self {
        Self {
            file,
            recent: RecentMasks::new(shape),
            block: Vec::new(),
            max_rows: rows_in_block(shape),
            unpacked_wires: 0,
        }
    }

    pub fn push(&mut self, row: Row) -> Result<()> {
        self.unpacked_wires += row.iter().filter_map(Cell::wires).flatten().count();
        self.block.push(row);
        if self.block.len() == self.max_rows || self.unpacked_wires >= MAX_UNPACKED_WIRES {
            self.write_block()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.block.is_empty() {
            self.write_block()?;
        }
        self.file.finish()
    }

    fn write_block(&mut self) -> Result<()> {
        let block = std::mem::take(&mut self.block);
        self.unpacked_wires = 0;
        self.file.u32s(&[block.len() as u32])?;
        let mut values = Vec::new();
        for (column, cell) in block.iter().flat_map(|row| row.iter().enumerate()) {
            match cell {
                Cell::Full(bits) => {
                    self.file.bytes(&[FULL])?;
                    values.push(&**bits);
                }
                Cell::Shrunk(bytes) => {
                    self.file.bytes(&[SHRUNK])?;
                    self.file.bytes(bytes)?;
                }
                Cell::Shared { slice, .. } => self.write_slice(slice, column)?,
            }
        }
        Bits::write_all(values, &mut self.file)
    }

    fn write_slice(&mut self, slice: &GlweSlice, column: usize) -> Result<()> {
        let masks = &slice.masks;
        let is_same = |known: &Masks| Arc::ptr_eq(known, masks) || known == masks;
        if self.recent.latest.as_ref().is_some_and(is_same) {
            self.file.bytes(&[LATEST_MASK])?;
        } else if self.recent.by_column[column].as_ref().is_some_and(is_same) {
            self.file.bytes(&[COLUMNS_MASK])?;
        } else {
            self.file.bytes(&[NEW_MASK])?;
            self.file.u32s(masks)?;
        }
        self.recent.remember(column, masks);
        self.file.u32s(&[slice.first as u32])?;
        self.file.u32s(&slice.bodies)
    }
}

/// Reads one file's rows.
pub(super) struct RowReader {
    /// `None` once its end has been checked, or after an error.
    file: Option<Reader<'static>>,
    /// Its rows are those that are left in the file.
    shape: Shape,
    recent: RecentMasks,
    block: VecDeque<Row>,
}

impl RowReader {
    pub fn new(file: Reader<'static>, shape: &Shape) -> Self {
        Self {
            file: Some(file),
            shape: shape.clone(),
            recent: RecentMasks::new(shape),
            block: VecDeque::new(),
        }
    }

    fn refill(&mut self, mut file: Reader<'static>) -> Result<()> {
        let rows = match file.version() {
            _ if self.shape.rows == 0 => Vec::new(),
            1 => vec![self.read_old_row(&mut file)?],
            _ => self.read_block(&mut file)?,
        };
        self.shape.rows -= rows.len() as u64;
        // The file's end is checked with its last row, after which a join asks for no more.
        if self.shape.rows == 0 {
            file.finish()?;
        } else {
            self.file = Some(file);
        }
        self.block = rows.into();
        Ok(())
    }

    fn read_old_row(&mut self, file: &mut Reader<'_>) -> Result<Row> {
        let mut row = Vec::new();
        for column in 0..self.shape.columns.len() {
            row.push(match self.read_cell(file, column)? {
                Some(cell) => cell,
                None => Bits::read(file, self.shape.owner.literal(), self.width(column))?.into(),
            });
        }
        Ok(row)
    }

    fn read_block(&mut self, file: &mut Reader<'_>) -> Result<Vec<Row>> {
        let count = u32::from_le_bytes(file.array()?) as usize;
        if count == 0 || count as u64 > self.shape.rows || count > rows_in_block(&self.shape) {
            return Err(file.damaged("a block has an impossible number of rows"));
        }
        let columns = self.shape.columns.len();
        let mut cells = Vec::new();
        let mut widths = Vec::new();
        for column in (0..columns).cycle().take(count * columns) {
            let cell = self.read_cell(file, column)?;
            if cell.is_none() {
                widths.push(self.width(column));
            }
            cells.push(cell);
        }
        let values = Bits::read_all(file, self.shape.owner.literal(), &widths)?;
        let mut values = values.into_iter().map(Cell::from);
        let mut cells = cells
            .into_iter()
            .filter_map(|cell| cell.or_else(|| values.next()));
        Ok((0..count)
            .map(|_| cells.by_ref().take(columns).collect())
            .collect())
    }

    fn width(&self, column: usize) -> usize {
        self.shape.columns[column].ty().width() as usize
    }

    /// `None` for an ordinary value, whose bits come later.
    fn read_cell(&mut self, file: &mut Reader<'_>, column: usize) -> Result<Option<Cell>> {
        let set = self.shape.owner.literal();
        let width = self.width(column);
        let masks = match file.array()? {
            [FULL] => return Ok(None),
            [SHRUNK] if self.shape.shrunk => {
                let length = width.saturating_mul(rounded::sample_bytes(set));
                return Ok(Some(Cell::Shrunk(file.bytes(length)?.into())));
            }
            [NEW_MASK] => Some(file.u32s(set.glwe_dimension())?.into()),
            [LATEST_MASK] => self.recent.latest.clone(),
            [COLUMNS_MASK] => self.recent.by_column[column].clone(),
            _ => None,
        };
        let polynomial_size = set.polynomial_size;
        let first = u32::from_le_bytes(file.array()?) as usize;
        let Some(masks) = masks.filter(|_| first.saturating_add(width) <= polynomial_size) else {
            return Err(file.damaged("a cell is in no known form"));
        };
        self.recent.remember(column, &masks);
        let slice = GlweSlice {
            masks,
            first,
            bodies: file.u32s(width)?,
        };
        Ok(Some(Cell::Shared {
            slice,
            polynomial_size,
        }))
    }
}

impl Iterator for RowReader {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        if self.block.is_empty() {
            let file = self.file.take()?;
            if let Err(error) = self.refill(file) {
                return Some(Err(error));
            }
        }
        self.block.pop_front().map(Ok)
    }
}
