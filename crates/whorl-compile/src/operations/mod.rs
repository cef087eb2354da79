//! The kinds of wide [`Operation`]. Each has a file here, and a row in [`load`].

mod diagram;
mod table;
pub mod words;

use std::sync::Arc;

pub use self::diagram::{DecisionDiagram, DiagramBuilder, NodeId};
pub(crate) use self::table::TruthColumn;
pub use self::table::TruthTable;
use crate::logic::Operation;

/// The operation that was saved as these words, or `None` if they are not one of that kind.
pub fn load(kind: &str, words: &[u64]) -> Option<Arc<dyn Operation>> {
    match kind {
        TruthTable::KIND => Some(TruthTable::load(words)?.shared()),
        DecisionDiagram::KIND => Some(DecisionDiagram::load(words)?.shared()),
        _ => words::load(kind, words),
    }
}
