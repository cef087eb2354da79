//! Signed binary digits as sums of wires, refreshed only when a lookup could not take their noise.

use std::ops::Neg;

use rustc_hash::FxHashMap;

use crate::arithmetic::Gates;
use crate::arithmetic::carry::{Network, Networks};
use crate::logic::Signal;
use whorl_program::budget::Budget;
use whorl_program::program::{Builder, OverBudget, Program, Table};
use whorl_program::sum::{Sum, Wire, torus};

/// Selectors live in Z_32.
const TABLE_BITS: u32 = 5;
/// The squared weight of signum's selector, which is the largest (Klemsa, section 3.4.1). No lookup is
/// given more, so a saved program runs under any set that the thesis's would.
const LARGEST_WEIGHT: u64 = 85;

/// −1, 0 or 1: a cell of a [`Machine`], or its negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digit {
    cell: usize,
    sign: i32,
}

impl Digit {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: i32) -> Self {
        if value == 0 {
            Self { cell: 0, sign: 1 }
        } else {
            Self {
                cell: 1,
                sign: value,
            }
        }
    }
}

impl Neg for Digit {
    type Output = Self;
    fn neg(self) -> Self {
        if self == Self::ZERO {
            self
        } else {
            Self {
                sign: -self.sign,
                ..self
            }
        }
    }
}

/// Σ factor·digit.
pub type Selector<'a> = &'a [(Digit, i32)];

struct Cell {
    sum: Sum,
    low: i32,
    high: i32,
    arrival: u32,
}

pub struct Machine {
    builder: Builder,
    cells: Vec<Cell>,
    known: FxHashMap<Sum, usize>,
}

impl Machine {
    /// The machine and its input bits.
    pub fn new(budget: Budget, inputs: usize) -> Result<(Self, Vec<Signal>), OverBudget> {
        let allowed = budget.max_weight(TABLE_BITS);
        if allowed < LARGEST_WEIGHT {
            return Err(OverBudget {
                bits: TABLE_BITS,
                weight: LARGEST_WEIGHT,
                allowed,
            });
        }
        let builder = Builder::new(
            Budget {
                unit_bits: TABLE_BITS,
                ..budget
            },
            inputs,
        );
        let constant = |value| Cell {
            sum: Sum::of_constant(torus(value, TABLE_BITS)),
            low: value,
            high: value,
            arrival: 0,
        };
        let cells = vec![constant(0), constant(1)];
        let mut machine = Self {
            builder,
            cells,
            known: FxHashMap::default(),
        };
        let bit = |input| {
            let digit = machine.intern(Cell {
                sum: Wire(input).into(),
                low: 0,
                high: 1,
                arrival: 0,
            });
            machine.signal(digit)
        };
        let bits = (0..inputs as u32).map(bit).collect();
        Ok((machine, bits))
    }

    pub fn finish(mut self, outputs: &[Signal]) -> Result<Program, OverBudget> {
        let digits: Vec<Digit> = outputs.iter().map(|&bit| self.digit(bit)).collect();
        let sums = digits
            .iter()
            .map(|&digit| self.sum(&[(digit, 1)]))
            .collect();
        self.builder.finish(sums)
    }

    /// The least and greatest value of a selector.
    pub fn bounds(&self, selector: Selector) -> (i32, i32) {
        selector
            .iter()
            .fold((0, 0), |(low, high), &(digit, factor)| {
                let cell = &self.cells[digit.cell];
                let ends = [cell.low, cell.high].map(|end| end * digit.sign * factor);
                (low + ends[0].min(ends[1]), high + ends[0].max(ends[1]))
            })
    }

    /// Whether a lookup could take the selector as it is.
    pub fn fits(&self, selector: Selector) -> bool {
        self.sum(selector).squared_weight() <= LARGEST_WEIGHT
    }

    /// Refreshes the selector's noisiest digits until a lookup can take it; false if that is not enough.
    pub fn make_room(&mut self, selector: Selector) -> bool {
        while !self.fits(selector) {
            let excess = |&(digit, factor): &(Digit, i32)| {
                self.cells[digit.cell]
                    .sum
                    .squared_weight()
                    .saturating_sub(1)
                    * (factor * factor) as u64
            };
            match selector
                .iter()
                .copied()
                .filter(|term| excess(term) > 0)
                .max_by_key(excess)
            {
                Some((digit, _)) => self.refresh(digit),
                None => return false,
            }
        }
        true
    }

    /// Leaves the digit with one bootstrap's noise, wherever it is used from now on.
    pub fn refresh(&mut self, digit: Digit) {
        if self.cells[digit.cell].sum.squared_weight() > 1 {
            let identity = Table::new(TABLE_BITS, |slot| {
                torus(i32::from(slot == 1 || slot == 15), TABLE_BITS)
            });
            let fresh = self
                .builder
                .lookup(self.cells[digit.cell].sum.clone(), &identity);
            let cell = &mut self.cells[digit.cell];
            cell.sum = fresh.expect("no digit is made too noisy to refresh");
            cell.arrival += 1;
            self.known.insert(cell.sum.clone(), digit.cell);
        }
    }

    /// A selector that is known to be a digit, without a bootstrap.
    pub fn linear(&mut self, selector: Selector) -> Digit {
        let mut live = selector
            .iter()
            .filter(|&&(digit, factor)| digit != Digit::ZERO && factor != 0);
        if let (Some(&(digit, factor @ (-1 | 1))), None) = (live.next(), live.next()) {
            return if factor == 1 { digit } else { -digit };
        }
        self.make_room(selector);
        let (low, high) = self.bounds(selector);
        let (sum, arrival) = (self.sum(selector), self.latest(selector));
        self.intern(Cell {
            sum,
            low: low.max(-1),
            high: high.min(1),
            arrival,
        })
    }

    /// `function(selector)`, by one bootstrap unless what is known of the digits decides it. The function
    /// gives digits, and is negacyclic on the selector's values once 0 or ±1/2 is taken from it.
    pub fn lookup(&mut self, selector: Selector, function: impl Fn(i32) -> i32) -> Digit {
        let (offset, unknown) = self.unknown_part(selector);
        let mut values = vec![offset];
        for &(digit, factor) in &unknown {
            let Cell { low, high, .. } = self.cells[digit.cell];
            values = values
                .iter()
                .flat_map(|base| (low..=high).map(move |value| base + value * factor))
                .collect();
            values.sort_unstable();
            values.dedup();
        }
        let graph: Vec<(i32, i32)> = values
            .into_iter()
            .map(|value| (value, function(value)))
            .collect();
        let (low, high) = graph.iter().fold((1, -1), |(low, high), &(_, out)| {
            (out.min(low), out.max(high))
        });
        if low == high {
            return Digit::constant(low);
        }
        if let [(digit, factor)] = unknown[..] {
            let (at_zero, input) = (function(offset), |value: i32| (value - offset) / factor);
            let is_line = |slope: &i32| {
                graph
                    .iter()
                    .all(|&(value, out)| out == at_zero + slope * input(value))
            };
            if let Some(slope) = [1, -1].into_iter().find(is_line) {
                return self.linear(&[(digit, slope), (Digit::constant(at_zero), 1)]);
            }
        }
        let tables = [0, 1, -1]
            .into_iter()
            .find_map(|halves| Some((negacyclic(&graph, halves)?, halves)));
        let (table, halves) = tables.expect("the function is negacyclic");
        self.make_room(selector);
        let result = self
            .builder
            .lookup(self.sum(selector), &table)
            .expect("fresh digits keep the budget");
        let sum = result.shifted(torus(halves, TABLE_BITS + 1));
        self.intern(Cell {
            sum,
            low,
            high,
            arrival: self.latest(selector) + 1,
        })
    }

    pub fn digit(&mut self, bit: Signal) -> Digit {
        let plain = Digit {
            cell: bit.node(),
            sign: 1,
        };
        if bit.is_inverted() {
            self.linear(&[(Digit::constant(1), 1), (plain, -1)])
        } else {
            plain
        }
    }

    /// A digit that is known to be 0 or 1.
    pub fn signal(&mut self, digit: Digit) -> Signal {
        match digit {
            Digit {
                cell: cell @ (0 | 1),
                ..
            } => Signal::constant(cell == 1),
            Digit { cell, sign: 1 } => Signal::new(cell, false),
            _ => {
                let (low, high) = self.bounds(&[(digit, 1)]);
                let (sum, arrival) = (self.sum(&[(digit, 1)]), self.cells[digit.cell].arrival);
                let plain = self.intern(Cell {
                    sum,
                    low,
                    high,
                    arrival,
                });
                self.signal(plain)
            }
        }
    }

    /// The selector's known part, and its unknown cells, each once.
    fn unknown_part(&self, selector: Selector) -> (i32, Vec<(Digit, i32)>) {
        let (mut offset, mut unknown) = (0, Vec::<(Digit, i32)>::new());
        for &(Digit { cell, sign }, factor) in selector {
            match unknown.iter_mut().find(|(digit, _)| digit.cell == cell) {
                _ if cell < 2 => offset += cell as i32 * sign * factor,
                Some((_, total)) => *total += sign * factor,
                None => unknown.push((Digit { cell, sign: 1 }, sign * factor)),
            }
        }
        unknown.retain(|&(_, factor)| factor != 0);
        (offset, unknown)
    }

    fn sum(&self, selector: Selector) -> Sum {
        Sum::combination(
            selector
                .iter()
                .map(|&(digit, factor)| (&self.cells[digit.cell].sum, digit.sign * factor)),
        )
    }

    fn latest(&self, selector: Selector) -> u32 {
        selector
            .iter()
            .map(|(digit, _)| self.cells[digit.cell].arrival)
            .max()
            .unwrap_or(0)
    }

    fn intern(&mut self, cell: Cell) -> Digit {
        if cell.sum.terms().is_empty() {
            return Digit::constant(cell.sum.constant() as i32 >> (32 - TABLE_BITS));
        } else if cell.low == cell.high {
            return Digit::constant(cell.low);
        }
        let next = self.cells.len();
        let index = *self.known.entry(cell.sum.clone()).or_insert(next);
        match self.cells.get_mut(index) {
            Some(known) => {
                (known.low, known.high) = (known.low.max(cell.low), known.high.min(cell.high))
            }
            None => self.cells.push(cell),
        }
        Digit {
            cell: index,
            sign: 1,
        }
    }

    fn bit_lookup(&mut self, bits: &[(Signal, i32)], function: impl Fn(i32) -> bool) -> Signal {
        let selector: Vec<_> = bits
            .iter()
            .map(|&(bit, factor)| (self.digit(bit), factor))
            .collect();
        let digit = self.lookup(&selector, |value| function(value).into());
        self.signal(digit)
    }
}

/// The table of these points less `halves / 2`, if it is negacyclic.
fn negacyclic(graph: &[(i32, i32)], halves: i32) -> Option<Table> {
    const HALF: i32 = 1 << (TABLE_BITS - 1);
    let mut entries = [None; HALF as usize];
    for &(value, out) in graph {
        let entry = (2 * out - halves)
            * if value.rem_euclid(2 * HALF) < HALF {
                1
            } else {
                -1
            };
        if *entries[value.rem_euclid(HALF) as usize].get_or_insert(entry) != entry {
            return None;
        }
    }
    Some(Table::new(TABLE_BITS, |slot| {
        torus(entries[slot as usize].unwrap_or(0), TABLE_BITS + 1)
    }))
}

/// The operations that the thesis leaves to two's complement run on digits that are 0 or 1.
impl Gates for Machine {
    fn new_majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal {
        self.bit_lookup(&[(a, 1), (b, 1), (c, 1)], |count| count >= 2)
    }

    fn new_parity(&mut self, bits: &[Signal]) -> Signal {
        // Nine copies of one wire would still keep the budget.
        let mut of_few = |few: &[Signal]| {
            self.bit_lookup(
                &few.iter().map(|&bit| (bit, 1)).collect::<Vec<_>>(),
                |count| count & 1 == 1,
            )
        };
        let partial: Vec<Signal> = bits.chunks(9).map(&mut of_few).collect();
        self.parity(&partial)
    }

    fn new_mux(&mut self, select: Signal, if_true: Signal, if_false: Signal) -> Signal {
        self.bit_lookup(&[(select, 4), (if_true, 2), (if_false, 1)], |bits| {
            bits >> (bits >> 2 & 1) & 1 == 1
        })
    }

    fn flip_if(&mut self, bit: Signal, a: Signal, b: Signal) -> Signal {
        match (a.node(), b.node()) {
            (0, _) | (_, 0) => {
                let both = self.and(a, b);
                self.parity(&[bit, both])
            }
            _ => self.bit_lookup(&[(bit, 2), (a, 1), (b, 1)], |total| total & 2 != 0),
        }
    }

    fn arrival(&self, bit: Signal) -> u32 {
        self.cells[bit.node()].arrival
    }

    fn networks(&self) -> Networks {
        Networks {
            adder: Network::Divided,
            comparator: Network::Divided,
        }
    }
}
