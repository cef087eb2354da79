//! The state of a run, from which another run can carry on.

use std::sync::Arc;

/// The rows that were read and not yet written, oldest first. The default is a fresh start.
#[derive(Clone, Debug)]
pub struct Snapshot<W> {
    /// The rows written before these. A resumed run goes on reading at `written + rows.len()`.
    pub written: u64,
    pub rows: Vec<RowSnapshot<W>>,
}

impl<W> Default for Snapshot<W> {
    fn default() -> Self {
        Self {
            written: 0,
            rows: Vec::new(),
        }
    }
}

/// One row in mid-run.
#[derive(Clone, Debug)]
pub struct RowSnapshot<W> {
    /// For each lookup, whether it has finished.
    pub done: Vec<bool>,
    /// The wires that an output or an unfinished lookup still needs, by number.
    pub wires: Vec<(u32, Arc<W>)>,
}
