//! Rows of cells as bytes; docs/tables.md gives the layout.

use std::sync::Arc;

use whorl_tfhe::rounded;
use whorl_tfhe::slice::GlweSlice;

use super::{Cell, Row, Shape};
use crate::ciphertext::Bits;
use crate::error::Result;
use crate::file::{Reader, Writer};

type Masks = Arc<[u32]>;

const FULL: u8 = 0;
const SHRUNK: u8 = 1;
const NEW_MASK: u8 = 2;
const LATEST_MASK: u8 = 3;
const COLUMNS_MASK: u8 = 4;

/// Writes or reads one file's rows. It remembers the masks that a later cell may refer to: the latest of
/// all, and the latest of each column, which keeps them shared in tables that were joined by columns.
pub(super) struct Codec {
    latest: Option<Masks>,
    by_column: Vec<Option<Masks>>,
}

impl Codec {
    pub fn new(shape: &Shape) -> Self {
        Self {
            latest: None,
            by_column: vec![None; shape.columns.len()],
        }
    }

    fn remember(&mut self, column: usize, masks: &Masks) {
        self.latest = Some(masks.clone());
        self.by_column[column] = Some(masks.clone());
    }

    pub fn write(&mut self, file: &mut Writer<'_>, row: &[Cell]) -> Result<()> {
        for (column, cell) in row.iter().enumerate() {
            match cell {
                Cell::Full(bits) => {
                    file.bytes(&[FULL])?;
                    bits.write(file)?;
                }
                Cell::Shrunk(bytes) => {
                    file.bytes(&[SHRUNK])?;
                    file.bytes(bytes)?;
                }
                Cell::Shared { slice, .. } => self.write_slice(file, slice, column)?,
            }
        }
        Ok(())
    }

    fn write_slice(
        &mut self,
        file: &mut Writer<'_>,
        slice: &GlweSlice,
        column: usize,
    ) -> Result<()> {
        let masks = &slice.masks;
        let is_same = |known: &Masks| Arc::ptr_eq(known, masks) || known == masks;
        if self.latest.as_ref().is_some_and(is_same) {
            file.bytes(&[LATEST_MASK])?;
        } else if self.by_column[column].as_ref().is_some_and(is_same) {
            file.bytes(&[COLUMNS_MASK])?;
        } else {
            file.bytes(&[NEW_MASK])?;
            file.u32s(masks)?;
        }
        self.remember(column, masks);
        file.u32s(&[slice.first as u32])?;
        file.u32s(&slice.bodies)
    }

    pub fn read(&mut self, file: &mut Reader<'_>, shape: &Shape) -> Result<Row> {
        (0..shape.columns.len())
            .map(|column| self.read_cell(file, shape, column))
            .collect()
    }

    fn read_cell(&mut self, file: &mut Reader<'_>, shape: &Shape, column: usize) -> Result<Cell> {
        let set = shape.owner.literal();
        let width = shape.columns[column].ty().width() as usize;
        let masks = match file.array()? {
            [FULL] => return Bits::read(file, set, width).map(Cell::from),
            [SHRUNK] if shape.shrunk => {
                let length = width.saturating_mul(rounded::sample_bytes(set));
                return Ok(Cell::Shrunk(file.bytes(length)?.into()));
            }
            [NEW_MASK] => Some(file.u32s(set.glwe_dimension())?.into()),
            [LATEST_MASK] => self.latest.clone(),
            [COLUMNS_MASK] => self.by_column[column].clone(),
            _ => None,
        };
        let polynomial_size = set.polynomial_size;
        let first = u32::from_le_bytes(file.array()?) as usize;
        let Some(masks) = masks.filter(|_| first.saturating_add(width) <= polynomial_size) else {
            return Err(file.damaged("a cell is in no known form"));
        };
        self.remember(column, &masks);
        let slice = GlweSlice {
            masks,
            first,
            bodies: file.u32s(width)?,
        };
        Ok(Cell::Shared {
            slice,
            polynomial_size,
        })
    }
}
