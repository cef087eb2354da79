//! Dense networks. A linear model is one with no hidden layer.

use serde::Deserialize;
use whorl_program::budget::Budget;
use whorl_program::port::{Encoding, Scales, Type};
use whorl_program::program::{Builder, WideInput, WideSum, WireKind};
use whorl_program::sum::Wire;

use super::chain::{Chain, MAX_CMUX, TableTerm, Term};
use super::{Error, Lowered, MAX_SUM_BITS, Range, require};

/// An input's scales lie at most this many bits apart. Fewer scales make a smaller request, and noisier sums.
const MAX_BASE_LOG: u32 = 4;
const MAX_TABLE_BITS: u32 = 20;

/// `bias + Σ weight·input`.
#[derive(Clone, Debug, Deserialize)]
pub struct Neuron {
    pub weights: Vec<i64>,
    pub bias: i64,
}

/// It gives `table[sum >> shift]`. The table's length is a power of two, and it must have an entry for any
/// sum that the neuron can have.
#[derive(Clone, Debug, Deserialize)]
pub struct Hidden {
    pub neuron: Neuron,
    pub shift: u32,
    pub table: Vec<u32>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Network {
    /// The inputs are unsigned, and all have this width.
    pub input_bits: u32,
    pub hidden: Vec<Vec<Hidden>>,
    pub outputs: Vec<Neuron>,
}

/// A layer's neurons, and the bits of each one's sum.
type Layer<'a> = Vec<(&'a Neuron, u32)>;

impl Neuron {
    /// Each input lies between 0 and its greatest value.
    fn range(&self, greatest_inputs: &[u32]) -> Result<Range, Error> {
        let has_weights = self.weights.len() == greatest_inputs.len() && !self.weights.is_empty();
        require(has_weights, "a neuron lacks a weight for each input")?;
        let mut range = Range::of(self.bias);
        for (&weight, &greatest) in self.weights.iter().zip(greatest_inputs) {
            if weight.unsigned_abs() >> MAX_SUM_BITS != 0 {
                return Err(Error::TooWide);
            }
            range.add([0, i128::from(weight) * i128::from(greatest)].into_iter());
        }
        Ok(range)
    }
}

impl Hidden {
    /// The bits of its sum, once it is proved that the table has an entry for every one.
    fn bits(&self, greatest_inputs: &[u32]) -> Result<u32, Error> {
        let is_table = self.table.len().is_power_of_two() && self.table.len() > 1;
        require(is_table, "a table's length is no power of two")?;
        let bits = self.shift.saturating_add(self.table.len().ilog2());
        if bits > MAX_SUM_BITS || self.table.len().ilog2() > MAX_TABLE_BITS {
            return Err(Error::TooWide);
        }
        let range = self.neuron.range(greatest_inputs)?;
        let is_covered = range.least >= 0 && range.greatest >> bits == 0;
        require(is_covered, "a neuron's sum can leave its table")?;
        Ok(bits)
    }

    fn greatest(&self) -> u32 {
        self.table.iter().copied().max().unwrap_or(0)
    }

    /// What it adds to the next layer, where it has these weights: a term for each two bits of its value.
    /// So each term has four leaves, and those of a ReLU read only a few of the sum's digits.
    fn terms(
        &self,
        builder: &mut Builder,
        sum: &WideSum,
        weights: &[i64],
    ) -> Result<Vec<TableTerm>, Error> {
        let bits = builder.exact_bits(sum)?;
        let top_bits = &bits[self.shift as usize..][..self.table.len().ilog2() as usize];
        let digits = builder.digits(top_bits)?;
        let mut terms = Vec::new();
        for place in (0..u32::BITS - self.greatest().leading_zeros()).step_by(2) {
            let choices = self.table.iter().map(|value| (value >> place & 3) as u8);
            // Only the low 32 bits of a total count, so a wrap loses nothing.
            let leaf = |digit: i64| {
                weights
                    .iter()
                    .map(|w| w.wrapping_mul(digit << place))
                    .collect()
            };
            let leaves = (0..4).map(leaf).collect();
            terms.push(TableTerm::new(builder, &digits, choices.collect(), leaves));
        }
        Ok(terms)
    }
}

impl Network {
    /// Every layer, the outputs' too, with the proof of its ranges.
    fn layers(&self) -> Result<Vec<Layer<'_>>, Error> {
        let has_width = (1..MAX_SUM_BITS).contains(&self.input_bits);
        require(has_width, "its inputs have an impossible width")?;
        let has_neurons = !self.outputs.is_empty() && !self.hidden.iter().any(Vec::is_empty);
        require(has_neurons, "a layer has no neurons")?;
        let first = self
            .hidden
            .first()
            .map_or(&self.outputs[0], |layer| &layer[0].neuron);
        let mut greatest_inputs = vec![(1 << self.input_bits) - 1; first.weights.len()];
        let mut layers = Vec::new();
        for hidden in &self.hidden {
            let mut layer = Vec::with_capacity(hidden.len());
            for unit in hidden {
                layer.push((&unit.neuron, unit.bits(&greatest_inputs)?));
            }
            layers.push(layer);
            greatest_inputs = hidden.iter().map(Hidden::greatest).collect();
        }
        let ranges = self
            .outputs
            .iter()
            .map(|neuron| neuron.range(&greatest_inputs));
        let bits = Range::signed_bits(&ranges.collect::<Result<Vec<_>, _>>()?)?;
        layers.push(self.outputs.iter().map(|neuron| (neuron, bits)).collect());
        Ok(layers)
    }

    pub(super) fn lower(&self, budget: &Budget, share_of_noise: f64) -> Result<Lowered, Error> {
        let layers = self.layers()?;
        let mut lowered = self.first_layer(budget, &layers[0])?;
        let Lowered {
            builder, scores, ..
        } = &mut lowered;
        let mut gates = 0;
        for (hidden, next) in self.hidden.iter().zip(&layers[1..]) {
            let row_len = budget.controls.ok_or(Error::TooNoisy)?.row_len;
            let chain = Chain {
                bits: widest(next),
                share_of_noise,
            };
            let rows = next.len().div_ceil(row_len / chain.bits as usize);
            // A smooth table has about a gate for each entry.
            gates += rows * hidden.iter().map(|unit| unit.table.len()).sum::<usize>();
            if gates > MAX_CMUX {
                return Err(Error::TooLarge(gates));
            }
            let mut terms = Vec::new();
            for (index, (unit, sum)) in hidden.iter().zip(&*scores).enumerate() {
                let weights: Vec<i64> = next.iter().map(|(to, _)| to.weights[index]).collect();
                terms.extend(unit.terms(builder, sum, &weights)?);
            }
            let terms: Vec<&dyn Term> = terms.iter().map(|term| term as _).collect();
            let biases: Vec<i64> = next.iter().map(|(neuron, _)| neuron.bias).collect();
            *scores = chain.sum(builder, &biases, &terms)?;
        }
        Ok(lowered)
    }

    /// The first layer's sums, from the fewest scales that keep them quiet enough.
    fn first_layer(&self, budget: &Budget, layer: &Layer) -> Result<Lowered, Error> {
        let bits = widest(layer).max(self.input_bits);
        let count = layer[0].0.weights.len() as u32;
        for base_log in (1..=MAX_BASE_LOG).rev() {
            let levels = bits.div_ceil(base_log);
            let scales = Scales { base_log, levels };
            if scales.bits() > MAX_SUM_BITS {
                continue;
            }
            let kinds = vec![WireKind::Fresh; (count * levels) as usize];
            let builder = Builder::with_inputs(*budget, &kinds);
            let input = |index| WideInput {
                first: Wire(index * levels),
                scales,
            };
            let inputs: Vec<WideInput> = (0..count).map(input).collect();
            let sum = |&(neuron, bits): &(&Neuron, u32)| {
                builder.dense(&inputs, &neuron.weights, neuron.bias, bits)
            };
            let scores: Vec<WideSum> = layer.iter().map(sum).collect();
            if !scores.iter().all(|sum| builder.admits_wide(sum)) {
                continue;
            }
            let ty = Type {
                encoding: Encoding::Wide {
                    bits: self.input_bits,
                    scales,
                },
                ..Type::unsigned(levels)
            };
            let inputs = vec![ty; count as usize];
            return Ok(Lowered {
                builder,
                inputs,
                scores,
            });
        }
        Err(Error::TooNoisy)
    }
}

fn widest(layer: &Layer) -> u32 {
    layer.iter().map(|&(_, bits)| bits).max().unwrap_or(1)
}
