//! How much memory planning takes.

use super::calls::calls_in_use;
use crate::logic::{Call, Logic, Operation, Signal};
use crate::operations::TruthTable;
use whorl_program::budget::Budget;

// The peak for each gate, most of it the mapper's recipes. Wider tables have more cuts to match.
const BYTES_PER_GATE: u64 = 800;
const BYTES_PER_GATE_WITH_WIDE_TABLES: u64 = 1900;

/// A table by CMux holds a torus word for each of its bits, in the builder and in two programs.
const BYTES_PER_TABLE_BIT: u64 = 16;

/// As a polynomial, a table has a gate for about one bit in this many.
const TABLE_BITS_PER_GATE: u64 = 2;

/// The gates of other operations, for each bootstrap: a full adder's five, or a multiplexer's three.
const GATES_PER_BOOTSTRAP: f64 = 4.0;

/// About the most bytes that [`plan`](super::plan) takes for this logic. It grows in proportion, so
/// several cycles take as many times that of one.
pub fn memory_to_plan(logic: &Logic, outputs: &[Signal], budget: &Budget) -> u64 {
    let per_gate = match budget.unit_bits {
        ..=2 => BYTES_PER_GATE,
        _ => BYTES_PER_GATE_WITH_WIDE_TABLES,
    };
    let mut bytes = logic.gates_in_use(outputs) as u64 * per_gate;
    for call in calls_in_use(logic, outputs) {
        bytes = bytes.saturating_add(bytes_for_call(call, budget, per_gate));
    }
    bytes
}

fn bytes_for_call(call: &Call, budget: &Budget, per_gate: u64) -> u64 {
    let operation = &call.operation;
    let has_controls = budget.controls.is_some();
    let ends = (operation.inputs() + operation.outputs()) as u64;
    let gates = match (
        call.operation_as::<TruthTable>(),
        operation.estimated_bootstraps(),
    ) {
        (Some(table), _) => {
            let bits = (table.rows() * table.outputs()) as u64;
            if has_controls {
                return bits * BYTES_PER_TABLE_BIT + ends * per_gate;
            }
            bits / TABLE_BITS_PER_GATE
        }
        // By CMux, a step costs about what one gate of the bootstrap that it replaces would.
        (None, Some(bootstraps)) if has_controls => bootstraps as u64,
        (None, Some(bootstraps)) => (bootstraps * GATES_PER_BOOTSTRAP) as u64,
        (None, None) => 0,
    };
    gates.saturating_add(ends).saturating_mul(per_gate)
}
