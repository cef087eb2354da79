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

/// One row in mid-run. Its numbers are those of [`Program::in_pieces`](crate::program::Program::in_pieces).
#[derive(Clone, Debug)]
pub struct RowSnapshot<W> {
    /// See [`RowInputs::seed`](super::RowInputs::seed).
    pub seed: u64,
    /// For each node, whether it need not run again. One whose controls or rows are still needed must.
    pub done: Vec<bool>,
    /// The samples that an output or such a node still needs, by number.
    pub wires: Vec<(u32, Arc<W>)>,
}
