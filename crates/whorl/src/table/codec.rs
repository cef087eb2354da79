//! Rows of cells as bytes; docs/tables.md gives the layout.

use std::sync::Arc;

use super::cell::sample_bytes;
use super::shared::{Masks, Slice};
use super::{Cell, Row, Shape};
use crate::ciphertext::Bits;
use crate::error::Result;
use crate::file::{Reader, Writer};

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
        (self.latest, self.by_column[column]) = (Some(masks.clone()), Some(masks.clone()));
    }

    pub fn write(&mut self, file: &mut Writer<'_>, row: &[Cell]) -> Result<()> {
        row.iter()
            .enumerate()
            .try_for_each(|(column, cell)| match cell {
                Cell::Full(bits) => file.bytes(&[FULL]).and_then(|()| bits.write(file)),
                Cell::Shrunk(bytes) => file.bytes(&[SHRUNK]).and_then(|()| file.bytes(bytes)),
                Cell::Shared(Slice {
                    masks,
                    first,
                    bodies,
                    ..
                }) => {
                    let is_same = |known: &Option<Masks>| {
                        known
                            .as_ref()
                            .is_some_and(|known| Arc::ptr_eq(known, masks) || known == masks)
                    };
                    if is_same(&self.latest) {
                        file.bytes(&[LATEST_MASK])?;
                    } else if is_same(&self.by_column[column]) {
                        file.bytes(&[COLUMNS_MASK])?;
                    } else {
                        file.bytes(&[NEW_MASK])?;
                        file.u32s(masks)?;
                    }
                    self.remember(column, masks);
                    file.u32s(&[*first as u32]).and_then(|()| file.u32s(bodies))
                }
            })
    }

    pub fn read(&mut self, file: &mut Reader<'_>, shape: &Shape) -> Result<Row> {
        (0..shape.columns.len())
            .map(|column| self.read_cell(file, shape, column))
            .collect()
    }

    fn read_cell(&mut self, file: &mut Reader<'_>, shape: &Shape, column: usize) -> Result<Cell> {
        let (set, width) = (
            shape.owner.literal(),
            shape.columns[column].ty().width() as usize,
        );
        let masks = match file.array()? {
            [FULL] => return Bits::read(file, set, width).map(Cell::from),
            [SHRUNK] if shape.shrunk => {
                return Ok(Cell::Shrunk(
                    file.bytes(width.saturating_mul(sample_bytes(set)))?.into(),
                ));
            }
            [NEW_MASK] => Some(file.u32s(set.glwe_dimension())?.into()),
            [LATEST_MASK] => self.latest.clone(),
            [COLUMNS_MASK] => self.by_column[column].clone(),
            _ => None,
        };
        let (size, first) = (
            set.polynomial_size,
            u32::from_le_bytes(file.array()?) as usize,
        );
        let Some(masks) = masks.filter(|_| first.saturating_add(width) <= size) else {
            return Err(file.damaged("a cell is in no known form"));
        };
        self.remember(column, &masks);
        Ok(Cell::Shared(Slice {
            masks,
            size,
            first,
            bodies: file.u32s(width)?,
        }))
    }
}
