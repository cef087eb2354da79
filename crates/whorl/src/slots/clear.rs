//! The owner's side of a table: encryption, decryption and a change of key.

use whorl_math::parallel;
use zeroize::Zeroizing;

use super::store::Packed;
use super::table::{Chunk, Layout, Table};
use crate::bgv::{EncryptionKey, SecretKey, SwitchKey, refusal};
use crate::binding::Naming;
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::table::Destination;
use crate::table::columns::check_names;
use crate::value::Value;

/// Each thread makes this many ciphertexts before they are written.
const PARTS_FOR_EACH_THREAD: usize = 4;

/// Encrypts `rows` rows. For each in turn, `next_row` appends its digits: one for each ciphertext of a chunk.
pub(crate) fn encrypt_chunks(
    key: &EncryptionKey,
    (layout, rows): (&Layout, u64),
    mut next_row: impl FnMut(&mut Vec<u32>) -> Result<()>,
    to: &Destination,
    options: &Options,
) -> Result<Table> {
    let (slots, threads) = (key.params().slots(), options.thread_count());
    let parts: usize = layout.parts().iter().sum();
    options.check_memory(
        "a chunk of clear rows",
        (size_of::<u32>() * parts * slots) as u64,
    )?;
    Table::write(key.identity(), (layout, rows), to, |table| {
        for first in (0..rows).step_by(slots) {
            let count = (rows - first).min(slots as u64) as usize;
            let mut digits = Zeroizing::new(Vec::with_capacity(count * parts));
            for _ in 0..count {
                next_row(&mut digits)?;
            }
            let encrypt = |&part: &usize| {
                let values = Zeroizing::new(
                    digits[part..]
                        .iter()
                        .step_by(parts)
                        .copied()
                        .collect::<Vec<_>>(),
                );
                let (ciphertext, seed) = key.encrypt_integers(&values)?;
                Ok(Packed::of(
                    &key.context().tables,
                    &ciphertext,
                    seed.as_ref(),
                ))
            };
            table.start_chunk(count)?;
            for group in Vec::from_iter(0..parts).chunks(PARTS_FOR_EACH_THREAD * threads) {
                options.report(
                    "rows encrypted",
                    first + (count * group[0] / parts) as u64,
                    rows,
                )?;
                for packed in parallel::map(threads, group, encrypt) {
                    let packed: Result<Packed> = packed;
                    table.push(&packed?)?;
                }
            }
        }
        options.report("rows encrypted", rows, rows)
    })
}

impl Table {
    /// Encrypts rows of one value for each of `columns`, which may be all of a circuit's inputs or only some.
    pub fn encrypt(
        key: &EncryptionKey,
        columns: &[Port],
        rows: impl ExactSizeIterator<Item = Result<Vec<Value>>>,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        check_names(columns)?;
        if let Some(port) = columns.iter().find(|port| port.ty() != port.ty().plain()) {
            bail!(
                Params,
                "{port} is a model's port, and a model runs under the preset gate"
            );
        }
        let count = rows.len() as u64;
        let mut rows = rows.enumerate();
        let next_row = |digits: &mut Vec<u32>| {
            let Some((index, row)) = rows.next() else {
                bail!(
                    Value,
                    "there are fewer rows than the {count} that were announced"
                );
            };
            let (row, at_row) = (row?, |error: crate::Error| {
                error.at(format_args!("the row at index {index}"))
            });
            Port::check_count(columns, row.len()).map_err(at_row)?;
            for (port, value) in columns.iter().zip(&row) {
                digits.extend(port.bits(value).map_err(at_row)?.into_iter().map(u32::from));
            }
            Ok(())
        };
        let layout = Layout::Ports(columns.into(), Naming::Inputs);
        encrypt_chunks(key, (&layout, count), next_row, to, options)
    }

    /// Decrypts the rows a chunk at a time, each as one value for each column.
    pub fn decrypt(
        &self,
        key: &SecretKey,
    ) -> Result<impl Iterator<Item = Result<Vec<Value>>> + Send + use<>> {
        self.identity
            .check(&self.name, key.identity(), "the secret key")?;
        self.columns()?;
        let (table, key) = (self.clone(), key.clone());
        Ok((0..self.chunks.len()).flat_map(move |index| {
            match table.decrypt_chunk(&table.chunks[index], &key) {
                Ok(rows) => rows.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        }))
    }

    fn decrypt_chunk(&self, chunk: &Chunk, key: &SecretKey) -> Result<Vec<Vec<Value>>> {
        let tables = &key.context.tables;
        let mut rows = vec![Vec::new(); chunk.rows];
        for (port, records) in self.columns()?.iter().zip(&chunk.columns) {
            let mut bits = vec![Vec::with_capacity(records.len()); chunk.rows];
            for record in records {
                let ciphertext = record.read()?.unpack(tables, &self.name)?;
                let slots = key.key.decrypt(tables, &ciphertext).map_err(refusal)?;
                if slots[..chunk.rows].iter().any(|slot| slot[0] > 1) {
                    bail!(
                        Noise,
                        "{} does not decrypt to bits: it was altered, or a key or the server was not what it claimed",
                        self.name
                    );
                }
                for (bits, slot) in bits.iter_mut().zip(&slots) {
                    bits.push(slot[0] == 1);
                }
            }
            for (row, bits) in rows.iter_mut().zip(&bits) {
                row.push(Value::from_bits(bits, port.ty()));
            }
        }
        Ok(rows)
    }
}

impl SwitchKey {
    /// Moves a table with a row in each slot to the new key.
    pub fn apply_table(&self, table: &Table, to: &Destination, options: &Options) -> Result<Table> {
        self.check_source(&table.name, &table.identity)?;
        let (tables, rows) = (&self.context.tables, table.rows());
        Table::write(self.identity(), (&table.layout, rows), to, |moved| {
            for (index, chunk) in table.chunks.iter().enumerate() {
                moved.start_chunk(chunk.rows)?;
                for record in chunk.columns.iter().flatten() {
                    options.report("chunks", index as u64, table.chunks.len() as u64)?;
                    let old = record.read()?.unpack(tables, &table.name)?;
                    let new = self
                        .key
                        .apply(tables, &old, options.thread_count())
                        .map_err(refusal)?;
                    moved.push(&Packed::of(tables, &tables.compact(&new), None))?;
                }
            }
            Ok(())
        })
    }
}
