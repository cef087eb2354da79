//! The program graph that everything lowers to: table lookups of weighted sums.

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::sum::{Sum, Torus, Wire, torus};

/// A negacyclic function on the `2^bits` points `slot / 2^bits`: f(x + 1/2) = −f(x).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    entries: Vec<Torus>,
}

impl Table {
    /// The table with these values on the lower half of the torus. `bits` is at least 1.
    pub fn new(bits: u32, lower_half: impl FnMut(u32) -> Torus) -> Self {
        Self {
            entries: (0..1 << (bits - 1)).map(lower_half).collect(),
        }
    }

    pub fn bits(&self) -> u32 {
        self.entries.len().ilog2() + 1
    }

    /// The values on the lower half of the torus.
    pub fn entries(&self) -> &[Torus] {
        &self.entries
    }

    /// The value at the slot nearest to `point`.
    pub fn evaluate(&self, point: Torus) -> Torus {
        let bits = self.bits();
        let slot = (point.wrapping_add(torus(1, bits + 1)) >> (32 - bits)) as usize;
        match slot.checked_sub(self.entries.len()) {
            None => self.entries[slot],
            Some(mirrored) => self.entries[mirrored].wrapping_neg(),
        }
    }
}

/// One bootstrap. The sum always lies exactly on a slot of the table, noise aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub sum: Sum,
    /// An index into [`Program::tables`].
    pub table: u32,
}

/// Lookups in dependency order; lookup `i` drives wire `inputs + i`.
///
/// Inputs and outputs are bits in the budget's encoding. An output has squared weight 1, or 0 if it
/// is a public constant, so it is fit to be another run's input.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    unit_bits: u32,
    inputs: usize,
    tables: Vec<Table>,
    lookups: Vec<Lookup>,
    outputs: Vec<Sum>,
}

impl Program {
    /// A stored program, or `None` if it reads a wire too early, lacks a table, has a noisy output,
    /// or leaves its slots on a few trial inputs.
    pub fn from_parts(
        unit_bits: u32,
        inputs: usize,
        tables: Vec<Table>,
        lookups: Vec<Lookup>,
        outputs: Vec<Sum>,
    ) -> Option<Self> {
        let reads_below =
            |sum: &Sum, end| sum.terms().iter().all(|&(wire, _)| (wire.0 as usize) < end);
        let well_formed = (1..=12).contains(&unit_bits)
            && lookups
                .iter()
                .enumerate()
                .all(|(index, Lookup { sum, table })| {
                    (*table as usize) < tables.len()
                        && !sum.terms().is_empty()
                        && reads_below(sum, inputs + index)
                })
            && outputs
                .iter()
                .all(|sum| sum.squared_weight() <= 1 && reads_below(sum, inputs + lookups.len()));
        let program = Self {
            unit_bits,
            inputs,
            tables,
            lookups,
            outputs,
        };
        let trial = |period: usize| {
            (0..inputs)
                .map(|index| index % period == 1)
                .collect::<Vec<_>>()
        };
        (well_formed && (1..=3).all(|period| program.is_exact_on(&trial(period))))
            .then_some(program)
    }

    /// An input or output bit is encoded as `bit / 2^unit_bits`.
    pub fn unit_bits(&self) -> u32 {
        self.unit_bits
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn lookups(&self) -> &[Lookup] {
        &self.lookups
    }

    pub fn outputs(&self) -> &[Sum] {
        &self.outputs
    }

    /// The number of lookups on the longest path.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.inputs];
        for lookup in &self.lookups {
            let deepest = lookup
                .sum
                .terms()
                .iter()
                .map(|&(wire, _)| depths[wire.0 as usize])
                .max();
            depths.push(deepest.unwrap_or(0) + 1);
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// Whether the encoding is the budget's and every lookup keeps its failure bound.
    pub fn fits(&self, budget: &Budget) -> bool {
        self.unit_bits == budget.unit_bits
            && self.lookups.iter().all(|lookup| {
                lookup.sum.squared_weight()
                    <= budget.max_weight(self.tables[lookup.table as usize].bits())
            })
    }

    /// A bound on the probability that any lookup of one run fails, as a base-2 logarithm.
    pub fn log2_failure(&self, budget: &Budget) -> f64 {
        let each = self.lookups.iter().map(|lookup| {
            budget.failure(
                self.tables[lookup.table as usize].bits(),
                lookup.sum.squared_weight(),
            )
        });
        each.sum::<f64>().clamp(f64::MIN_POSITIVE, 1.0).log2()
    }

    /// Every wire's value in the clear.
    pub fn trace(&self, inputs: &[bool]) -> Vec<Torus> {
        assert_eq!(inputs.len(), self.inputs, "one bit for each input");
        let mut wires: Vec<Torus> = inputs
            .iter()
            .map(|&bit| torus(bit.into(), self.unit_bits))
            .collect();
        for lookup in &self.lookups {
            let (point, table) = (
                lookup.sum.evaluate(&wires),
                &self.tables[lookup.table as usize],
            );
            wires.push(table.evaluate(point));
        }
        wires
    }

    /// Runs the program in the clear.
    pub fn evaluate(&self, inputs: &[bool]) -> Vec<bool> {
        let wires = self.trace(inputs);
        debug_assert!(
            self.is_exact(&wires),
            "a sum is off its table's slots, or an output is not a bit"
        );
        self.outputs
            .iter()
            .map(|sum| sum.evaluate(&wires) != 0)
            .collect()
    }

    /// Whether, on these inputs, every sum lies on a slot of its table and every output is a bit.
    /// A sum off its slots would have less margin than the noise account gives it.
    pub fn is_exact_on(&self, inputs: &[bool]) -> bool {
        self.is_exact(&self.trace(inputs))
    }

    fn is_exact(&self, wires: &[Torus]) -> bool {
        let on_slot = |lookup: &Lookup| {
            lookup.sum.evaluate(wires) << self.tables[lookup.table as usize].bits() == 0
        };
        let is_bit = |sum: &Sum| sum.evaluate(wires) & !torus(1, self.unit_bits) == 0;
        self.lookups.iter().all(on_slot) && self.outputs.iter().all(is_bit)
    }

    /// The same function under another budget, its inputs and outputs recoded if they must be.
    pub fn adapted(&self, budget: &Budget) -> Result<Self, OverBudget> {
        if self.fits(budget) {
            return Ok(self.clone());
        }
        let mut builder = Builder::new(*budget, self.inputs);
        let inputs = (0..self.inputs as u32)
            .map(|i| builder.recode(&Wire(i).into(), budget.unit_bits, self.unit_bits));
        let mut wires = inputs.collect::<Result<Vec<_>, _>>()?;
        for lookup in &self.lookups {
            wires.push(builder.lookup(
                lookup.sum.substituted(&wires),
                &self.tables[lookup.table as usize],
            )?);
        }
        let outputs = self
            .outputs
            .iter()
            .map(|sum| builder.recode(&sum.substituted(&wires), self.unit_bits, budget.unit_bits));
        let outputs = outputs.collect::<Result<_, _>>()?;
        builder.finish(outputs)
    }
}

/// A lookup that would break the failure bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a {bits}-bit table with squared weight {weight} is past these parameters, which allow {allowed}"
)]
pub struct OverBudget {
    pub bits: u32,
    pub weight: u64,
    pub allowed: u64,
}

/// Builds a program that keeps its budget. It folds constants and never does one lookup twice.
pub struct Builder {
    budget: Budget,
    program: Program,
    known_tables: FxHashMap<Table, u32>,
    known_lookups: FxHashMap<Lookup, Wire>,
}

impl Builder {
    /// Input `i` is `Wire(i)`.
    pub fn new(budget: Budget, inputs: usize) -> Self {
        let unit_bits = budget.unit_bits;
        let program = Program {
            unit_bits,
            inputs,
            tables: vec![],
            lookups: vec![],
            outputs: vec![],
        };
        Self {
            budget,
            program,
            known_tables: FxHashMap::default(),
            known_lookups: FxHashMap::default(),
        }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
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
        let (bits, weight) = (table.bits(), sum.squared_weight());
        let allowed = self.budget.max_weight(bits);
        if weight > allowed {
            return Err(OverBudget {
                bits,
                weight,
                allowed,
            });
        }
        let program = &mut self.program;
        let table = self.known_tables.get(table).copied().unwrap_or_else(|| {
            let index = program.tables.len() as u32;
            program.tables.push(table.clone());
            self.known_tables.insert(table.clone(), index);
            index
        });
        let mut push = |lookup: &Lookup| {
            program.lookups.push(lookup.clone());
            Wire((program.inputs + program.lookups.len() - 1) as u32)
        };
        let lookup = Lookup { sum, table };
        let wire = if reuse {
            *self.known_lookups.entry(lookup).or_insert_with_key(push)
        } else {
            push(&lookup)
        };
        Ok(wire.into())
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

    /// Ends the program with these bits, refreshing the noisy ones and dropping unused lookups.
    pub fn finish(mut self, output_bits: Vec<Sum>) -> Result<Program, OverBudget> {
        let unit_bits = self.budget.unit_bits;
        for mut bit in output_bits {
            if bit.squared_weight() > 1 {
                bit = self.refresh(&bit, unit_bits, unit_bits)?;
            }
            self.program.outputs.push(bit);
        }
        Ok(without_unused_lookups(self.program))
    }
}

fn without_unused_lookups(mut program: Program) -> Program {
    let inputs = program.inputs;
    let mut used = vec![false; inputs + program.lookups.len()];
    used[..inputs].fill(true);
    let mark = |sum: &Sum, used: &mut [bool]| {
        sum.terms()
            .iter()
            .for_each(|&(wire, _)| used[wire.0 as usize] = true);
    };
    program.outputs.iter().for_each(|sum| mark(sum, &mut used));
    for (index, lookup) in program.lookups.iter().enumerate().rev() {
        if used[inputs + index] {
            mark(&lookup.sum, &mut used);
        }
    }
    let renumbered: Vec<Wire> = used
        .iter()
        .scan(0, |next, &used| {
            Some(Wire(std::mem::replace(next, *next + u32::from(used))))
        })
        .collect();
    let mut lookup_is_used = used[inputs..].iter();
    program
        .lookups
        .retain(|_| lookup_is_used.next() == Some(&true));
    for sum in program
        .lookups
        .iter_mut()
        .map(|lookup| &mut lookup.sum)
        .chain(&mut program.outputs)
    {
        let terms = sum
            .terms()
            .iter()
            .map(|&(wire, weight)| (renumbered[wire.0 as usize], weight));
        *sum = Sum::new(terms, sum.constant());
    }
    program
}
