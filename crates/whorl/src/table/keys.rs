//! Tables from one key to another: by rotation, from a party's own key to a joint key, and to joint decryption.

use std::sync::Arc;

use super::{Cell, Destination, Row, Table};
use crate::ciphertext::Bits;
use crate::error::Result;
use crate::identity::KeyIdentity;
use crate::key::{ServerKey, as_member};
use crate::options::Options;
use crate::party::ResultRows;
use crate::port::Port;
use crate::rekey::SwitchKey;

/// The ring samples that a rotation fills at once for each thread. The last of a batch is partly empty, so with
/// fewer the table would grow.
const SAMPLES_FOR_EACH_THREAD: usize = 8;

impl SwitchKey {
    /// Like [`Self::apply`], for a table of any size. The destination may be the table's own file.
    pub fn apply_table(&self, table: &Table, to: &Destination, options: &Options) -> Result<Table> {
        self.check_source(&table.shape.owner, &table.name)?;
        to.check()?;
        let set = self.identity().literal();
        let threads = options.thread_count();
        let affordable_bits = (options.memory_bytes() / (2 * set.sizes().wire)) as usize;
        let batch_bits =
            affordable_bits.min(SAMPLES_FOR_EACH_THREAD * threads * set.polynomial_size);
        let batch_rows = (batch_bits / Port::total_width(table.columns())).max(1);

        let switcher = self.switcher();
        let moved = table.with_bits(self.identity(), batch_rows, move |values| {
            switcher.switch(values, threads)
        });
        let moved = moved.spooled(&to.scratch_directory(), options)?;
        to.deliver(moved, options)
    }
}

impl ServerKey {
    /// Like [`Self::admit`], for a table. Nothing is read until its rows are.
    #[doc(hidden)]
    pub fn admit_table(&self, table: &Table) -> Result<Table> {
        let Some(place) = self.member_place(&table.shape.owner, &table.name)? else {
            return Ok(table.clone());
        };
        Ok(table.with_bits(self.identity(), 1, move |values| {
            values.iter().map(|bits| as_member(bits, place)).collect()
        }))
    }
}

impl From<&Table> for ResultRows {
    fn from(table: &Table) -> Self {
        let source = table.clone();
        let open = move || Box::new(source.iter()) as _;
        Self::new(
            &table.shape.owner,
            &table.name,
            table.columns(),
            table.rows(),
            open,
        )
    }
}

impl Table {
    /// A view under another key, whose cells are what `change` makes of these, `batch_rows` rows at a time.
    fn with_bits(
        &self,
        identity: &KeyIdentity,
        batch_rows: usize,
        change: impl Fn(&[Bits]) -> Result<Vec<Bits>> + Send + Sync + 'static,
    ) -> Self {
        let source = self.clone();
        let change = Arc::new(change);
        let mut view = self.clone();
        view.shape.owner = identity.clone();
        view.depth += 1;
        view.open = Arc::new(move || {
            let mut rows = source.stream();
            let change = Arc::clone(&change);
            let name = Arc::clone(&source.name);
            let batches = std::iter::from_fn(move || {
                let batch: Vec<Result<Row>> = rows.by_ref().take(batch_rows).collect();
                let change = |values: &[Bits]| change(values).map_err(|error| error.at(&name));
                (!batch.is_empty()).then(|| changed(batch, change))
            });
            Box::new(batches.flat_map(|batch| match batch {
                Ok(rows) => rows.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }))
        });
        view
    }
}

fn changed(
    batch: Vec<Result<Row>>,
    change: impl Fn(&[Bits]) -> Result<Vec<Bits>>,
) -> Result<Vec<Row>> {
    let mut values = Vec::new();
    let mut lengths = Vec::new();
    for row in batch {
        let row = row?;
        lengths.push(row.len());
        for cell in &row {
            values.push(cell.full()?.into_owned());
        }
    }
    let mut cells = change(&values)?.into_iter().map(Cell::from);
    Ok(lengths
        .into_iter()
        .map(|length| cells.by_ref().take(length).collect())
        .collect())
}
