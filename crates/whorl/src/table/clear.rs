//! The owner's side of a table: encryption and decryption.

use whorl_math::random::SecretRng;
use whorl_tfhe::slice::GlweSlice;
use zeroize::Zeroizing;

use super::columns::check_names;
use super::store::Spool;
use super::{Cell, Destination, Shape, Table};
use crate::ciphertext::{Bits, Naming};
use crate::error::Result;
use crate::identity::system_rng;
use crate::key::{EncryptionKey, SecretKey};
use crate::options::Options;
use crate::port::Port;
use crate::program::unit;
use crate::value::Value;

/// Rows are encrypted in groups of this many times N bits, so that few shared masks are partly used.
const SAMPLES_AT_ONCE: usize = 8;

impl Table {
    /// Encrypts rows of one value for each of `columns`, which may be all of a circuit's inputs or only some.
    pub fn encrypt(
        key: &EncryptionKey,
        columns: &[Port],
        rows: impl IntoIterator<Item = Result<Vec<Value>>>,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        check_names(columns)?;
        to.check()?;
        let owner = key.owner();
        let shape = Shape {
            owner: owner.clone(),
            columns: columns.into(),
            naming: Naming::Inputs,
            rows: 0,
            shrunk: false,
        };
        let mut spool = Spool::new(&shape, &to.scratch_directory())?;
        let mut rng = system_rng()?;
        let mut rows = rows.into_iter().fuse();
        let total = rows.size_hint().1.unwrap_or(0) as u64;
        let bits_at_once = SAMPLES_AT_ONCE * owner.literal().polynomial_size;
        let rows_at_once = (bits_at_once / Port::total_width(columns)).max(1);
        loop {
            options.report("rows encrypted", spool.rows(), total)?;
            let mut values = Vec::new();
            for (index, row) in (spool.rows()..).zip(rows.by_ref().take(rows_at_once)) {
                let points = points_of_row(columns, &row?, unit(&owner.params));
                values.extend(points.map_err(|e| e.at(format_args!("the row at index {index}")))?);
            }
            if values.is_empty() {
                break;
            }
            for row in encrypt_cells(key, &values, &mut rng).chunks(columns.len()) {
                spool.push(row)?;
            }
        }
        to.deliver(spool.finish()?, options)
    }

    /// Decrypts the rows one by one, each as one value for each column.
    pub fn decrypt(
        &self,
        key: &SecretKey,
    ) -> Result<impl Iterator<Item = Result<Vec<Value>>> + Send + use<>> {
        self.shape
            .owner
            .check(&self.name, key.owner(), "the secret key")?;
        let key = key.clone();
        let columns = self.shape.columns.clone();
        Ok(self.stream().map(move |row| {
            row?.iter()
                .zip(&*columns)
                .map(|(cell, port)| cell.decrypt(&key, port.ty()))
                .collect()
        }))
    }
}

impl SecretKey {
    /// [`Table::decrypt`], with the key first as for single values.
    pub fn decrypt_table(
        &self,
        table: &Table,
    ) -> Result<impl Iterator<Item = Result<Vec<Value>>> + Send + use<>> {
        table.decrypt(self)
    }
}

/// The points of one value's wires.
type Points = Zeroizing<Vec<u32>>;

fn points_of_row(columns: &[Port], row: &[Value], unit: u32) -> Result<Vec<Points>> {
    Port::check_count(columns, row.len())?;
    let cells = columns.iter().zip(row);
    cells
        .map(|(port, value)| port.points(value, unit))
        .collect()
}

/// One cell for each of `values`. Under a public key, as many as fit share one sample.
fn encrypt_cells(key: &EncryptionKey, mut values: &[Points], rng: &mut SecretRng) -> Vec<Cell> {
    let polynomial_size = key.owner().literal().polynomial_size;
    let mut cells = Vec::with_capacity(values.len());
    while let Some(first) = values.first() {
        let mut count = 1;
        let mut bits = first.len();
        while key.is_public()
            && count < values.len()
            && bits + values[count].len() <= polynomial_size
        {
            bits += values[count].len();
            count += 1;
        }
        let (group, rest) = values.split_at(count);
        let mut points = Zeroizing::new(Vec::with_capacity(bits));
        points.extend(group.iter().flat_map(|value| value.iter()));
        match key.encrypt_points(&points, rng) {
            Bits::Packed(sample) if count > 1 => {
                for slice in GlweSlice::split(sample, group.iter().map(|value| value.len())) {
                    cells.push(Cell::Shared {
                        slice,
                        polynomial_size,
                    });
                }
            }
            bits => cells.push(bits.into()),
        }
        values = rest;
    }
    cells
}
