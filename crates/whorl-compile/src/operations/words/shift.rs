//! A shift by an encrypted amount.
//!
//! By gates it is a barrel shifter. By CMux the word is packed into the low half of a row, with the
//! filling above it, and each digit of the amount rotates the row.

use std::ops::Range;

use super::{MAX_WORD_BITS, SavedWords, WordOperation, count_unknown};
use crate::arithmetic::{Gates, Word};
use crate::logic::{Logic, Operation, Signal};
use whorl_program::program::{Bit, Builder, OverBudget, Row};

/// Below this many multiplexers, gates cost less than the controls do.
const LEAST_MULTIPLEXERS: usize = 8;

/// Moves `bits` toward position 0. An amount that is negative or past the top leaves only `fill`.
pub fn shift_down(
    gates: &mut dyn Gates,
    bits: &[Signal],
    amount: &Word,
    fill: Signal,
) -> Vec<Signal> {
    let magnitude_bits = amount.bits.len() - usize::from(amount.signed);
    let stages = magnitude_bits.min(stages_for(bits.len()));
    let (steps, excess) = amount.bits.split_at(stages);
    let too_far = gates.any(excess);
    let operation = Shift {
        stages,
        width: bits.len(),
    };
    operation.build(gates, &[steps, &[too_far], bits, &[fill]].concat())
}

fn stages_for(width: usize) -> usize {
    width.next_power_of_two().ilog2() as usize
}

/// Its operands are the amount's low bits, whether the amount is past those, the word, and the filling.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    stages: usize,
    width: usize,
}

/// A shift's operands by name.
struct ShiftOperands<'a, T> {
    steps: &'a [T],
    too_far: &'a T,
    bits: &'a [T],
    fill: &'a T,
}

impl Shift {
    pub const KIND: &'static str = "shift";

    pub fn load(saved: &mut SavedWords) -> Option<Self> {
        let width = saved.size(MAX_WORD_BITS).filter(|&width| width > 0)?;
        let stages = saved.size(stages_for(width))?;
        Some(Self { stages, width })
    }

    fn named<'a, T>(&self, operands: &'a [T]) -> ShiftOperands<'a, T> {
        ShiftOperands {
            steps: &operands[..self.stages],
            too_far: &operands[self.stages],
            bits: &operands[self.stages + 1..][..self.width],
            fill: &operands[self.stages + 1 + self.width],
        }
    }

    fn by_cmux(&self, builder: &mut Builder, operands: &[Bit]) -> Result<Vec<Bit>, OverBudget> {
        let operands = self.named(operands);
        let half = self.width.next_power_of_two();
        let stride = builder.row_len() / (2 * half);
        let mut sums: Vec<_> = operands.bits.iter().map(|bit| bit.sum.clone()).collect();
        sums.resize(2 * half, operands.fill.sum.clone());
        let packed = builder.pack(&sums, stride)?;

        let mut row = packed;
        let mut distance = stride as i32;
        for digit in builder.digits(operands.steps)? {
            let values = 0..1 << digit.bits();
            let moved: Vec<Row> = values
                .map(|value| builder.rotate(row, -value * distance))
                .collect();
            row = builder.choose(digit, &moved);
            distance <<= digit.bits();
        }
        let too_far = builder.promote(operands.too_far)?;
        let only_fill = builder.rotate(packed, -((half * stride) as i32));
        row = builder.select(too_far, row, only_fill);

        let places: Vec<_> = (0..self.width)
            .map(|position| (row, position * stride))
            .collect();
        let sums = builder.extract(&places)?;
        Ok(sums.into_iter().map(|sum| Bit::new(sum, 2)).collect())
    }
}

impl WordOperation for Shift {
    fn by_gates(&self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal> {
        let operands = self.named(operands);
        let fill = *operands.fill;
        let mut bits = operands.bits.to_vec();
        for (stage, &step) in operands.steps.iter().enumerate() {
            // Each position is written after the last time that it is read.
            for position in 0..bits.len() {
                let moved = bits.get(position + (1 << stage)).copied().unwrap_or(fill);
                bits[position] = gates.mux(step, moved, bits[position]);
            }
        }
        for bit in &mut bits {
            *bit = gates.mux(*operands.too_far, fill, *bit);
        }
        bits
    }

    fn may_gain(&self, operands: &[Signal]) -> bool {
        let multiplexers = count_unknown(self.named(operands).steps) * self.width;
        multiplexers >= LEAST_MULTIPLEXERS && self.width <= MAX_WORD_BITS
    }
}

impl Operation for Shift {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        self.stages + self.width + 2
    }

    fn outputs(&self) -> usize {
        self.width
    }

    fn evaluate(&self, operands: &[bool]) -> Vec<bool> {
        let operands = self.named(operands);
        let mut amount = if *operands.too_far { self.width } else { 0 };
        for (stage, &step) in operands.steps.iter().enumerate() {
            amount += usize::from(step) << stage;
        }
        let bit = |position: usize| {
            *operands
                .bits
                .get(position + amount)
                .unwrap_or(operands.fill)
        };
        (0..self.width).map(bit).collect()
    }

    fn fold(&self, logic: &mut Logic, operands: &[Signal]) -> Option<Vec<Signal>> {
        self.spell_out_unless_it_may_gain(logic, operands)
    }

    fn gates(&self, logic: &mut Logic, operands: &[Signal], _threads: usize) -> Vec<Signal> {
        self.spell_out(logic, operands)
    }

    fn cmux(
        &self,
        builder: &mut Builder,
        operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        let fits_a_row = 2 * self.width.next_power_of_two() <= builder.row_len();
        fits_a_row.then(|| self.by_cmux(builder, operands))
    }

    fn data_operands(&self) -> Range<usize> {
        self.stages + 1..self.inputs()
    }

    fn save(&self) -> Vec<u64> {
        vec![self.width as u64, self.stages as u64]
    }
}
