//! Results made small for the trip back.

use whorl_tfhe::{Lwe, rounded};

use super::cell::check_shrinkable;
use super::store::Spool;
use super::{Cell, Destination, Row, Shape, Table};
use crate::error::Result;
use crate::key::ServerKey;
use crate::options::Options;
use crate::port::Port;

/// Each thread gets this many batches at a time, so that threads seldom wait for the last one.
const BATCHES_FOR_EACH_THREAD: usize = 8;

impl Table {
    /// A table for the trip back, which can be joined and decrypted, but not computed on.
    ///
    /// Results that are not packed, such as those of a small server key, get several times smaller. Packed
    /// ones are smaller than that already, and stay as they are.
    pub fn shrink(&self, server: &ServerKey, to: &Destination, options: &Options) -> Result<Self> {
        let owner = &self.shape.owner;
        owner.check(&self.name, server.owner(), "the server key")?;
        check_shrinkable(server)?;
        to.check()?;
        let shape = Shape {
            shrunk: true,
            ..self.shape.clone()
        };
        let mut spool = Spool::new(&shape, &to.scratch_directory())?;
        let wires_at_once = BATCHES_FOR_EACH_THREAD * rounded::BATCH * options.thread_count();
        let rows_at_once = wires_at_once.div_ceil(Port::total_width(self.columns()));
        let mut stream = self.stream();
        loop {
            options.report("rows shrunk", spool.rows(), self.rows())?;
            let mut rows = stream
                .by_ref()
                .take(rows_at_once)
                .collect::<Result<Vec<_>>>()?;
            if rows.is_empty() {
                return to.deliver(spool.finish()?, options);
            }
            // A model's scores are not bits, and have no noise to spare for rounding.
            if self
                .columns()
                .iter()
                .all(|port| port.ty() == port.ty().plain())
            {
                round_cells(&mut rows, server, options)?;
            }
            for row in &rows {
                spool.push(row)?;
            }
        }
    }

    /// Hands over the result of a run or a fold, in the form that `to` asks for.
    pub(super) fn delivered(
        &self,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        if to.shrunk {
            return self.shrink(server, to, options);
        }
        to.deliver(self.clone(), options)
    }
}

/// Rounds the cells that hold wires. Those that are fresh, packed or shrunk are small already.
fn round_cells(rows: &mut [Row], server: &ServerKey, options: &Options) -> Result<()> {
    let set = server.owner().literal();
    let cells = rows.iter().flatten();
    let wires: Vec<Lwe> = cells.filter_map(Cell::wires).flatten().cloned().collect();
    if wires.is_empty() {
        return Ok(());
    }
    let key = server.engine(options)?.key;
    let bytes = rounded::round(key, set, &wires, options.thread_count());
    let mut rest = &bytes[..];
    for cell in rows.iter_mut().flatten() {
        if let Some(wires) = cell.wires() {
            let (own, later) = rest.split_at(wires.len() * rounded::sample_bytes(set));
            *cell = Cell::Shrunk(own.into());
            rest = later;
        }
    }
    Ok(())
}
