//! Wide sums: integers of up to 32 bits that are added without a bootstrap.
//!
//! One sample holds only as many bits as its noise leaves. A wide sum is therefore a sample at every
//! scale: the `k`th is the value over 2^(k+1), modulo 1. Its top bit is bit `k` of the value, and the bits
//! below that are known from the coarser samples. So each sample has one bit to give, and may be as noisy
//! as the input of a gate.
//!
//! A wide sum comes from [fresh inputs](Builder::dense) or from [rows](Builder::wide_row). It goes
//! [to the client](Builder::finish_wide) as it is, or becomes [bits](Builder::exact_bits) at a lookup each.

use super::{Bit, Builder, Control, Expand, Node, OverBudget, Program, Row, Table};
use crate::noise::Noise;
use crate::port::Scales;
use crate::sum::{Sum, Torus, Wire, torus};

/// An integer modulo 2^bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WideSum {
    /// One for each bit, the coarsest first.
    pub scales: Vec<Sum>,
}

/// A value on [fresh](super::WireKind::Fresh) wires, one for each of its scales.
#[derive(Clone, Copy, Debug)]
pub struct WideInput {
    pub first: Wire,
    pub scales: Scales,
}

impl WideInput {
    /// The term that is `weight · value / 2^(scale + 1)`, with the least weight that makes it so.
    fn term(self, weight: i64, scale: u32) -> (Wire, i32) {
        let level = scale / self.scales.base_log;
        let spare_bits = self.scales.base_log * (level + 1) - (scale + 1);
        let centred = at_scale(weight, scale) as i32 >> (31 - scale);
        (Wire(self.first.0 + level), centred << spare_bits)
    }
}

/// `value / 2^(scale + 1)`, modulo 1.
fn at_scale(value: i64, scale: u32) -> Torus {
    torus(value as i32, scale + 1)
}

impl Builder {
    /// `bias + Σ weight·input`, modulo 2^bits. The inputs' finest scale must hold that many bits.
    pub fn dense(&self, inputs: &[WideInput], weights: &[i64], bias: i64, bits: u32) -> WideSum {
        let mut scales = Vec::with_capacity(bits as usize);
        for scale in 0..bits {
            let terms = inputs.iter().zip(weights);
            let terms = terms.map(|(input, &weight)| input.term(weight, scale));
            scales.push(Sum::new(terms, at_scale(bias, scale)));
        }
        WideSum { scales }
    }

    /// The public row that holds each of these values at every scale. Such rows add and are selected as
    /// any others.
    pub fn wide_row(&mut self, values: &[i64], bits: u32) -> Row {
        let mut points = Vec::with_capacity(values.len() * bits as usize);
        for &value in values {
            points.extend((0..bits).map(|scale| at_scale(value, scale)));
        }
        self.row(&points)
    }

    /// The first `count` values of a row that was made from [`Self::wide_row`]s.
    pub fn extract_wide(
        &mut self,
        row: Row,
        count: usize,
        bits: u32,
    ) -> Result<Vec<WideSum>, OverBudget> {
        let places: Vec<_> = (0..count * bits as usize).map(|at| (row, at)).collect();
        let sums = self.extract(&places)?;
        let wide = |scales: &[Sum]| WideSum {
            scales: scales.to_vec(),
        };
        Ok(sums.chunks(bits as usize).map(wide).collect())
    }

    /// Whether [`Self::exact_bits`] and [`Self::finish_wide`] would take this sum with the gadgets as they are.
    pub fn admits_wide(&self, sum: &WideSum) -> bool {
        let budget = self.budget();
        let rest = Noise::gaussian(budget.wire_variance + budget.lookup_variance);
        let noises = sum
            .scales
            .iter()
            .map(|scale| self.account.noise(&self.program, scale));
        let worst = noises.fold(Noise::default(), Noise::max);
        budget.forgives(2, worst.plus_independent(rest))
    }

    /// The value's bits at 1/4, lowest first.
    ///
    /// Sample `k`, less bit `k − 1`, is bit `k` at 1/2 plus under 1/4 of lower bits. That lies between two
    /// slots of a gate's table that have the same entry, so noise has a gate's margin and decides nothing.
    pub fn exact_bits(&mut self, sum: &WideSum) -> Result<Vec<Bit>, OverBudget> {
        let is_upper_half = Table::new(2, |_| torus(-1, 3));
        let mut bits = Vec::with_capacity(sum.scales.len());
        let mut below = Sum::default();
        for scale in &sum.scales {
            below = self
                .lookup(scale - &below, &is_upper_half)?
                .shifted(torus(1, 3));
            bits.push(Bit::new(below.clone(), 2));
        }
        Ok(bits)
    }

    /// Controls of `count` bits, by no rotation. From `first` on, each bit has a fresh wire for every level
    /// of the gadget.
    pub fn fresh_controls(
        &mut self,
        first: Wire,
        count: usize,
        gadget: u8,
    ) -> Result<Vec<Control>, OverBudget> {
        let controls = self.budget().controls.ok_or(OverBudget::NO_CONTROLS)?;
        let levels = controls.gadgets[usize::from(gadget)].levels as usize;
        let wires = (first.0..).take(count * levels).map(Wire);
        let wires: Vec<Sum> = wires.map(Sum::from).collect();
        let mut made = Vec::with_capacity(count);
        for sums in wires.chunks(2 * levels) {
            self.program.push(Node::Expand(Expand {
                sums: sums.to_vec(),
                pair: sums.len() > levels,
                gadget,
            }));
            let outputs = self.program.outputs_of(self.program.nodes.len() - 1);
            made.extend(outputs.map(|wire| Control::Wire {
                wire,
                inverted: false,
            }));
        }
        Ok(made)
    }

    /// Ends the program with these sums as they are, for the client to read. No run can take them further.
    pub fn finish_wide(mut self, sums: &[WideSum]) -> Result<Program, OverBudget> {
        let outputs: Vec<Sum> = sums.iter().flat_map(|sum| sum.scales.clone()).collect();
        for sum in &outputs {
            self.require(sum, f64::INFINITY, |account, program| {
                account.check_wide_output(program, sum)
            })?;
        }
        self.program.outputs = outputs;
        self.program.has_wide_outputs = true;
        self.pruned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;
    use crate::port::Encoding;
    use crate::program::WireKind;

    const SCALES: Scales = Scales {
        base_log: 3,
        levels: 5,
    };

    fn two_inputs() -> (Builder, [WideInput; 2]) {
        let builder = Builder::with_inputs(Budget::EXAMPLE, &[WireKind::Fresh; 10]);
        let input = |first| WideInput {
            first: Wire(first),
            scales: SCALES,
        };
        (builder, [input(0), input(5)])
    }

    fn points(values: [u32; 2]) -> Vec<Torus> {
        let each = values.map(|value| [0, 1, 2, 3, 4].map(|level| SCALES.point(value, level)));
        each.concat()
    }

    #[test]
    fn a_linear_layer_takes_no_bootstrap_and_its_top_bits_feed_a_table() {
        let (builder, inputs) = two_inputs();
        let sum = builder.dense(&inputs, &[301, -77], 2400, 14);
        let mut for_table = builder.clone();
        let wide = builder.finish_wide(std::slice::from_ref(&sum)).unwrap();
        assert_eq!(wide.mix().bootstraps(), 0);

        let bits = for_table.exact_bits(&sum).unwrap();
        let cube = |top: usize, bit: usize| torus((top.pow(3) >> bit & 1) as i32, 2);
        let cubes = for_table.table(&bits[10..], 12, cube).unwrap();
        let tabled = for_table.finish(cubes).unwrap();
        assert!(wide.fits(&Budget::EXAMPLE) && tabled.fits(&Budget::EXAMPLE));

        let scales = Scales {
            base_log: 1,
            levels: 14,
        };
        let output = Encoding::Wide { bits: 14, scales };
        let number = |bits: Vec<bool>| bits.iter().rev().fold(0, |n, &bit| n << 1 | u32::from(bit));
        for (x, y) in (0..32).flat_map(|x| (0..32).map(move |y| (x, y))) {
            let expected = 2400 + 301 * x - 77 * y;
            let found = wide.evaluate_points(&points([x, y])).unwrap();
            assert_eq!(number(output.decode(&found).unwrap()), expected);
            let found = tabled.evaluate_points(&points([x, y])).unwrap();
            let found = found.iter().map(|&point| point != 0).collect();
            assert_eq!(number(found), (expected >> 10).pow(3));
        }
    }

    #[test]
    fn the_noise_of_fresh_inputs_adds_before_it_is_squared_and_has_a_limit() {
        let (builder, inputs) = two_inputs();
        let sum = builder.dense(&inputs, &[300, -100], 0, 15);
        let variance = builder.weight(&sum.scales[14]) * Budget::EXAMPLE.wire_variance;
        let ratio = variance / (400.0 * 400.0 * Budget::EXAMPLE.fresh_variance);
        assert!((ratio - 1.0).abs() < 1e-9);

        let noisy = Budget {
            fresh_variance: 1e-9,
            ..Budget::EXAMPLE
        };
        let program = builder.finish_wide(std::slice::from_ref(&sum)).unwrap();
        assert!(program.adapted(&noisy).is_err());
        let mut builder = Builder::with_inputs(noisy, &[WireKind::Fresh; 10]);
        assert!(builder.exact_bits(&sum).is_err());
        assert!(builder.finish_wide(&[sum]).is_err());
    }
}
