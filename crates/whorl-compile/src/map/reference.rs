//! The unmapped lowering: one bootstrap for each gate (Chillotti et al., TFHE, §5.3).

use crate::logic::{Logic, Node, Signal};
use whorl_program::budget::Budget;
use whorl_program::program::{Builder, OverBudget, Program, Table};
use whorl_program::sum::{Sum, Wire, torus};

/// One lookup for each AND and XOR that an output needs. NOT and constants are free.
pub fn gate_by_gate(
    logic: &Logic,
    outputs: &[Signal],
    budget: &Budget,
) -> Result<Program, OverBudget> {
    if !logic.calls().is_empty() {
        let (logic, outputs) = logic.in_gates(outputs, 1);
        return gate_by_gate(&logic, &outputs, budget);
    }
    let mut builder = Builder::new(*budget, logic.inputs());
    // An AND needs its operands at 1/4 or finer.
    let unit_bits = budget.unit_bits.max(2);
    let (unit, half_unit) = (torus(1, unit_bits), torus(1, unit_bits + 1));
    let read = |bits: &[Sum], signal: Signal| match &bits[signal.node()] {
        bit if signal.is_inverted() => (-bit).shifted(unit),
        bit => bit.clone(),
    };
    let mut bits: Vec<Sum> = Vec::with_capacity(logic.nodes().len());
    for (node, used) in logic.nodes().iter().zip(logic.nodes_in_use(outputs)) {
        bits.push(match *node {
            Node::Input(index) if used => {
                builder.recode(&Wire(index).into(), budget.unit_bits, unit_bits)?
            }
            Node::And(a, b) if used => {
                let quarters = &(&read(&bits, a) + &read(&bits, b)) * (1 << (unit_bits - 2));
                builder
                    .lookup(quarters, &Table::new(2, |_| half_unit.wrapping_neg()))?
                    .shifted(half_unit)
            }
            Node::Xor(a, b) if used => {
                let halves = &(&read(&bits, a) + &read(&bits, b)) * (1 << (unit_bits - 1));
                builder.refresh(&halves, 1, unit_bits)?
            }
            _ => Sum::default(),
        });
    }
    let outputs = outputs
        .iter()
        .map(|&signal| builder.recode(&read(&bits, signal), unit_bits, budget.unit_bits));
    let outputs = outputs.collect::<Result<_, _>>()?;
    builder.finish(outputs)
}
