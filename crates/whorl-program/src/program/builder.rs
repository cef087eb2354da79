//! Building a program that keeps its budget: lookups, and the program's end.

use rustc_hash::FxHashMap;

use super::account::Account;
use super::controls::Promotions;
use super::rows::Network;
use super::{Lookup, Node, Program, Table, WireKind};
use crate::budget::Budget;
use crate::sum::{Sum, Wire, torus};

/// A bootstrap that would break the failure bound. Weights count gate outputs, or their worth of noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a {bits}-bit table with squared weight {weight} is past these parameters, which allow {allowed}"
)]
pub struct OverBudget {
    pub bits: u32,
    pub weight: u64,
    pub allowed: u64,
}

/// A sum whose value is `bit / 2^bits`. At 1/2 (one bit), sums are XORs; at 1/4 they can feed gates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bit {
    pub sum: Sum,
    pub bits: u32,
}

impl Bit {
    pub fn new(sum: Sum, bits: u32) -> Self {
        Self { sum, bits }
    }

    /// The same bit at `1 / 2^bits`, which is no finer than it is now.
    pub(super) fn coarsened(&self, bits: u32) -> Sum {
        &self.sum * (1 << (self.bits - bits))
    }
}

/// Builds a program that keeps its budget. It folds constants and never does one bootstrap twice.
///
/// Controls start with the cheapest gadget. When something later needs their results quieter, the builder
/// goes back and gives them a better one.
#[derive(Clone)]
pub struct Builder {
    pub(super) program: Program,
    pub(super) account: Account,
    pub(super) promotions: Promotions,
    pub(super) network: Network,
    known_tables: FxHashMap<Table, u32>,
    known_lookups: FxHashMap<Lookup, Wire>,
}

impl Builder {
    /// Input `i` is `Wire(i)`, and is encrypted.
    pub fn new(budget: Budget, inputs: usize) -> Self {
        Self::with_inputs(budget, &vec![WireKind::Sample; inputs])
    }

    /// The same with inputs that are samples, fresh or public.
    pub fn with_inputs(budget: Budget, inputs: &[WireKind]) -> Self {
        assert!(
            inputs.iter().all(|kind| kind.is_point()),
            "inputs are points"
        );
        let row_len = budget.controls.map_or(0, |controls| controls.row_len);
        Self {
            program: Program::empty(budget.unit_bits, row_len, inputs.to_vec()),
            account: Account::new(budget),
            promotions: Promotions::default(),
            network: Network::default(),
            known_tables: FxHashMap::default(),
            known_lookups: FxHashMap::default(),
        }
    }

    pub fn budget(&self) -> &Budget {
        &self.account.budget
    }

    /// The nodes so far, unused ones too, with no outputs yet.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A sum's variance, in gate outputs.
    pub fn weight(&self, sum: &Sum) -> f64 {
        self.account.noise(&self.program, sum).variance() / self.budget().wire_variance
    }

    /// Whether [`Self::lookup`] would take this sum for a table of `bits` bits. It changes nothing.
    pub fn admits(&mut self, sum: &Sum, bits: u32) -> bool {
        self.could_quieten(sum, |account, program| {
            account.check_lookup(program, sum, bits).is_ok()
        })
    }

    /// `table(sum)`, by one bootstrap at most.
    pub fn lookup(&mut self, sum: Sum, table: &Table) -> Result<Sum, OverBudget> {
        self.add_lookup(sum, table, true)
    }

    /// The same on a wire of its own, whose noise is independent of an equal lookup's.
    pub fn lookup_apart(&mut self, sum: Sum, table: &Table) -> Result<Sum, OverBudget> {
        self.add_lookup(sum, table, false)
    }

    fn add_lookup(&mut self, sum: Sum, table: &Table, reuse: bool) -> Result<Sum, OverBudget> {
        if sum.terms().is_empty() {
            return Ok(Sum::of_constant(table.evaluate(sum.constant())));
        }
        self.require(&sum, f64::INFINITY, |account, program| {
            account.check_lookup(program, &sum, table.bits())
        })?;
        let lookup = Lookup {
            sum,
            table: self.table_index(table),
        };
        if !reuse {
            return Ok(self.program.push(Node::Lookup(lookup)).into());
        }
        let entry = self.known_lookups.entry(lookup);
        let wire =
            entry.or_insert_with_key(|lookup| self.program.push(Node::Lookup(lookup.clone())));
        Ok((*wire).into())
    }

    fn table_index(&mut self, table: &Table) -> u32 {
        if let Some(&index) = self.known_tables.get(table) {
            return index;
        }
        let index = self.program.tables.len() as u32;
        self.program.tables.push(table.clone());
        self.known_tables.insert(table.clone(), index);
        index
    }

    /// A bit at `1 / 2^from_bits` as a fresh wire's worth of noise at `1 / 2^to_bits`, by one lookup.
    pub fn refresh(&mut self, bit: &Sum, from_bits: u32, to_bits: u32) -> Result<Sum, OverBudget> {
        let half_unit = torus(1, to_bits + 1);
        // A constant table is −half just below zero and +half from zero on.
        let step = Table::new(from_bits, |_| half_unit);
        Ok(self
            .lookup(bit.clone().shifted(torus(-1, from_bits)), &step)?
            .shifted(half_unit))
    }

    /// Like [`Self::refresh`], but free where the encodings are the same.
    pub fn recode(&mut self, bit: &Sum, from_bits: u32, to_bits: u32) -> Result<Sum, OverBudget> {
        if from_bits == to_bits {
            Ok(bit.clone())
        } else {
            self.refresh(bit, from_bits, to_bits)
        }
    }

    /// The same bits, each as good as a gate's output and independent of the others: by quieter controls
    /// where that is enough and costs less, and otherwise by a refresh.
    pub fn settle(&mut self, bits: &[Bit]) -> Result<Vec<Sum>, OverBudget> {
        let mut sums: Vec<Sum> = bits.iter().map(|bit| bit.sum.clone()).collect();
        let mut noisy = Vec::new();
        for family in self.account.doubtful_families(&self.program, &sums) {
            let members: Vec<&Sum> = family.iter().map(|&bit| &sums[bit]).collect();
            let refreshes = family.len() as f64 * self.budget().costs.lookup.batched;
            let passes = self.quieten(&members, refreshes, |account, program| {
                account.pass_as_inputs(program, &members)
            });
            if !passes {
                noisy.extend(family);
            }
        }
        noisy.sort_unstable();
        for index in noisy {
            let Bit { sum, bits } = &bits[index];
            sums[index] = self.refresh(sum, *bits, *bits)?;
        }
        Ok(sums)
    }

    /// Ends the program with these bits, settling them and dropping unused nodes.
    pub fn finish(mut self, output_bits: Vec<Sum>) -> Result<Program, OverBudget> {
        let budget = *self.budget();
        let as_bit = |sum| Bit::new(sum, budget.unit_bits);
        let bits: Vec<Bit> = output_bits.into_iter().map(as_bit).collect();
        self.program.outputs = self.settle(&bits)?;
        self.pruned()
    }

    /// The outputs of a program of lookups alone, in this budget's encoding, on these bits.
    pub fn inline(&mut self, program: &Program, inputs: &[Bit]) -> Result<Vec<Sum>, OverBudget> {
        if program.needs_controls() || !program.is_on_bits() {
            return Err(OverBudget::NO_CONTROLS);
        }
        let mut wires = Vec::with_capacity(program.wires());
        for input in inputs {
            wires.push(self.recode(&input.sum, input.bits, program.unit_bits)?);
        }
        for lookup in program.lookups() {
            let table = &program.tables[lookup.table as usize];
            wires.push(self.lookup(lookup.sum.substituted(&wires), table)?);
        }
        let mut outputs = Vec::new();
        for sum in &program.outputs {
            let bit = sum.substituted(&wires);
            outputs.push(self.recode(&bit, program.unit_bits, self.budget().unit_bits)?);
        }
        Ok(outputs)
    }

    /// The program without the nodes that its outputs do not need.
    pub(super) fn pruned(self) -> Result<Program, OverBudget> {
        let budget = *self.budget();
        let used = used_nodes(&self.program);
        let program = self.program.reordered(used);
        // Gadgets have changed since the nodes were checked, so the account is drawn up afresh.
        if program.needs_controls() {
            let account = Account::of(&program, &budget).expect("a builder's program is whole");
            account.check(&program)?;
        }
        Ok(program)
    }
}

/// The nodes that the outputs depend on, in order.
fn used_nodes(program: &Program) -> Vec<usize> {
    let mut is_used = vec![false; program.wires()];
    for wire in program.outputs.iter().flat_map(Sum::wires) {
        is_used[wire.index()] = true;
    }
    let mut used = Vec::new();
    for (index, node) in program.nodes.iter().enumerate().rev() {
        if program.outputs_of(index).any(|wire| is_used[wire.index()]) {
            used.push(index);
            for wire in node.operands() {
                is_used[wire.index()] = true;
            }
        }
    }
    used.reverse();
    used
}

impl Program {
    /// The same function under another budget, its inputs and outputs recoded if they must be.
    /// Only lookups can be carried over: a program with controls or wide sums must fit as it is.
    pub fn adapted(&self, budget: &Budget) -> Result<Self, OverBudget> {
        if self.fits(budget) {
            return Ok(self.clone());
        }
        let mut builder = Builder::with_inputs(*budget, self.input_kinds());
        let as_bit = |input| Bit::new(Wire(input).into(), budget.unit_bits);
        let inputs: Vec<Bit> = (0..self.inputs as u32).map(as_bit).collect();
        let outputs = builder.inline(self, &inputs)?;
        builder.finish(outputs)
    }
}

impl OverBudget {
    /// A budget without controls allows a circuit bootstrap no weight at all.
    pub(super) const NO_CONTROLS: Self = Self {
        bits: 1,
        weight: 1,
        allowed: 0,
    };
}
