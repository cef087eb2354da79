//! Turns a draft into a program, through the builder that checks each node against the budget.
//!
//! The draft took each output of a wide operation for a gate's. Most are far quieter, but they are
//! correlated, and some are noisier. So they are used as they come, and refreshed only when the builder's
//! exact account refuses a sum. Once all in a sum are refreshed, the draft's own count holds.

use super::Error;
use super::draft::{Draft, DraftCall, DraftLookup, WireSource};
use crate::operations::TruthTable;
use whorl_program::cancel::Cancel;
use whorl_program::program::{Bit, Builder, OverBudget, Program};
use whorl_program::sum::{Sum, Wire, torus};

/// Data that pass through one wide operation after another gather noise. Past this many gates' worth
/// they are refreshed first, which leaves the operation as much again before a refresh would fail.
const MAX_DATA_WEIGHT: f64 = 8.0;

pub fn assemble(draft: &Draft, cancel: Cancel) -> Result<Program, Error> {
    // Merging equal lookups can double a weight that the draft took for two independent ones.
    match Assembler::new(draft, true).run(cancel) {
        Err(Error::OverBudget(_)) => Assembler::new(draft, false).run(cancel),
        outcome => outcome,
    }
}

struct Assembler<'a> {
    draft: &'a Draft<'a>,
    builder: Builder,
    merges_equal_lookups: bool,
    /// What each wire of the draft is in the program.
    values: Vec<Sum>,
    /// Whether each wire is a wide operation's output that has not been refreshed.
    is_raw: Vec<bool>,
}

impl<'a> Assembler<'a> {
    fn new(draft: &'a Draft, merges_equal_lookups: bool) -> Self {
        Self {
            draft,
            builder: Builder::new(*draft.budget, draft.inputs),
            merges_equal_lookups,
            values: vec![Sum::default(); draft.wires.len()],
            is_raw: vec![false; draft.wires.len()],
        }
    }

    fn run(mut self, cancel: Cancel) -> Result<Program, Error> {
        let draft = self.draft;
        let port_bits = draft.budget.unit_bits;
        let mut calls = draft.calls.iter().peekable();
        for (index, wire) in draft.wires.iter().enumerate() {
            cancel.check()?;
            while let Some(call) = calls.next_if(|call| call.position == index) {
                self.add_call(call)?;
            }
            match &wire.source {
                WireSource::Input => {
                    let input = Wire(index as u32).into();
                    self.values[index] = self.builder.recode(&input, port_bits, wire.unit_bits)?;
                }
                WireSource::Lookup(lookup) => {
                    self.values[index] = self.add_lookup(lookup, wire.unit_bits)?;
                }
                WireSource::Wide | WireSource::Dropped => {}
            }
        }
        let mut outputs = Vec::with_capacity(draft.outputs.len());
        for output in &draft.outputs {
            let bit = self.admitted(output, draft.finest_bits)?;
            outputs.push(self.builder.recode(&bit, draft.finest_bits, port_bits)?);
        }
        Ok(self.builder.finish(outputs)?)
    }

    fn add_lookup(&mut self, lookup: &DraftLookup, unit_bits: u32) -> Result<Sum, OverBudget> {
        let shape = &self.draft.shapes[lookup.shape];
        let sum = self.admitted(&lookup.sum, shape.bits)?;
        let table = shape.table(unit_bits);
        let result = if self.merges_equal_lookups {
            self.builder.lookup(sum, &table)?
        } else {
            self.builder.lookup_apart(sum, &table)?
        };
        Ok(result.shifted(shape.offset(unit_bits)))
    }

    fn add_call(&mut self, call: &DraftCall) -> Result<(), OverBudget> {
        let used: Vec<(usize, Wire)> = (call.outputs.iter().enumerate())
            .filter_map(|(output, wire)| Some((output, (*wire)?)))
            .collect();
        if used.is_empty() {
            return Ok(());
        }
        let operands = self.operands_of(call)?;
        let unit_bits = |wire: Wire| self.draft.wires[wire.index()].unit_bits;
        let mut results = Vec::with_capacity(used.len());
        if let Some(table) = call.call.operation_as::<TruthTable>() {
            results = self.builder.table(&operands, used.len(), |row, place| {
                let (output, wire) = used[place];
                torus(table.get(row, output).into(), unit_bits(wire))
            })?;
        } else {
            let bits = call.call.operation.cmux(&mut self.builder, &operands);
            let bits = bits.ok_or(NO_CMUX_FORM)??;
            for &(output, wire) in &used {
                let Bit { sum, bits } = &bits[output];
                results.push(self.builder.recode(sum, *bits, unit_bits(wire))?);
            }
        }
        for ((_, wire), result) in used.into_iter().zip(results) {
            self.values[wire.index()] = result;
            self.is_raw[wire.index()] = true;
        }
        Ok(())
    }

    fn operands_of(&mut self, call: &DraftCall) -> Result<Vec<Bit>, OverBudget> {
        let data_operands = call.call.operation.data_operands();
        let mut operands = Vec::with_capacity(call.operands.len());
        for (position, Bit { sum, bits }) in call.operands.iter().enumerate() {
            let value = if data_operands.contains(&position) {
                self.quiet_enough(sum, |builder, sum| builder.weight(sum) <= MAX_DATA_WEIGHT)?
            } else {
                // The builder refreshes a control's bit if it must, from its multiple at 1/2.
                let to_half = 1 << (bits - 1);
                self.quiet_enough(sum, |builder, sum| builder.admits(&(sum * to_half), 1))?
            };
            operands.push(Bit::new(value, *bits));
        }
        Ok(operands)
    }

    /// A sum of the draft as one of the program that a table of `bits` bits may read.
    fn admitted(&mut self, sum: &Sum, bits: u32) -> Result<Sum, OverBudget> {
        self.quiet_enough(sum, |builder, sum| builder.admits(sum, bits))
    }

    /// A sum of the draft as one of the program, with raw wires refreshed, the noisiest first, until it
    /// `passes` or none is left.
    fn quiet_enough(
        &mut self,
        sum: &Sum,
        passes: impl Fn(&mut Builder, &Sum) -> bool,
    ) -> Result<Sum, OverBudget> {
        loop {
            let value = sum.substituted(&self.values);
            let is_raw = |&&(wire, _): &&(Wire, i32)| self.is_raw[wire.index()];
            let raw_terms = sum.terms().iter().filter(is_raw);
            if raw_terms.clone().next().is_none() || passes(&mut self.builder, &value) {
                return Ok(value);
            }
            let noise = |&(wire, weight): &(Wire, i32)| {
                self.builder.weight(&self.values[wire.index()]) * f64::from(weight).powi(2)
            };
            if let Some(&(wire, _)) = raw_terms.max_by(|a, b| noise(a).total_cmp(&noise(b))) {
                self.refresh(wire.index())?;
            }
        }
    }

    fn refresh(&mut self, wire: usize) -> Result<(), OverBudget> {
        let unit_bits = self.draft.wires[wire].unit_bits;
        // At 1/2 the margin has doubled with the noise, and the lookup's own noise takes less of it.
        let at_half = &self.values[wire] * (1 << (unit_bits - 1));
        self.values[wire] = self.builder.refresh(&at_half, 1, unit_bits)?;
        self.is_raw[wire] = false;
        Ok(())
    }
}

/// An operation that declines these operands loses to its gates, like one that is too noisy.
const NO_CMUX_FORM: OverBudget = OverBudget {
    bits: 1,
    weight: 1,
    allowed: 0,
};
