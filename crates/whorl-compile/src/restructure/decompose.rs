//! Gates for a truth table.
//!
//! A function is first taken apart into functions of disjoint variables, as `a ^ b ^ majority(c, d, e)` is.
//! That never costs a gate. What has no such parts is *prime*: it is factored, and expanded on one variable,
//! and the cheaper form is kept.

use rustc_hash::FxHashMap;

use super::factor::factored;
use super::network::{Gate, Network, mux, or};
use super::truth::Truth;
use crate::logic::Signal;

/// A wider prime function can have too many cubes to list.
const MAX_PRIME_VARIABLES: usize = 10;
/// Up to here, expansion tries every variable.
const MAX_SEARCHED_VARIABLES: usize = 4;
/// Up to here, the XOR of the cofactors is built even if it looks no simpler than they do.
const MAX_DAVIO_VARIABLES: usize = 6;

/// Builds functions in a network whose leaves are their variables, and remembers them.
pub struct Decomposer {
    pub network: Network,
    max_expanded: usize,
    known: FxHashMap<Truth, Option<Signal>>,
}

impl Decomposer {
    /// Prime functions of up to `max_expanded` variables are expanded as well as factored.
    pub fn new(variables: usize, max_expanded: usize) -> Self {
        Self {
            network: Network::new(variables),
            max_expanded,
            known: FxHashMap::default(),
        }
    }

    /// `None` if it has a prime part of more than ten variables.
    pub fn function(&mut self, truth: &Truth) -> Option<Signal> {
        if truth.bit(0) {
            return self.function(&truth.complement()).map(|signal| !signal);
        }
        if let Some(&known) = self.known.get(truth) {
            return known;
        }
        let support = truth.support();
        let signal = match support[..] {
            [] => Some(Signal::FALSE),
            [only] => Some(Network::leaf(only)),
            _ if support.len() < truth.variables => {
                self.function_of(&truth.over(&support), &support)
            }
            _ => self.decomposed(truth),
        };
        self.known.insert(truth.clone(), signal);
        signal
    }

    /// A function whose variables stand for these leaves.
    fn function_of(&mut self, truth: &Truth, variables: &[usize]) -> Option<Signal> {
        let leaves: Vec<Signal> = variables.iter().map(|&v| Network::leaf(v)).collect();
        let function = self.function(truth)?;
        Some(self.network.substituted(function, &leaves))
    }

    /// Every variable of `truth` matters.
    fn decomposed(&mut self, truth: &Truth) -> Option<Signal> {
        let count = truth.variables;
        for variable in (0..count).rev() {
            let [low, high] = truth.cofactors(variable);
            let is_constant = low.as_constant().is_some() || high.as_constant().is_some();
            if is_constant || low == high.complement() {
                return self.expanded(variable, &low, &high);
            }
        }
        // The sets of four are too many to try in a wide function.
        let largest_part = if count <= 8 { 4 } else { 3 };
        for size in 2..=largest_part.min(count - 1) {
            for set in (0..1u32 << count).filter(|set| set.count_ones() as usize == size) {
                let part: Vec<usize> = (0..count).filter(|v| set >> v & 1 == 1).collect();
                if let Some((inner, outer)) = split(truth, &part) {
                    let mut leaves: Vec<Signal> = (0..count).map(Network::leaf).collect();
                    leaves[part[0]] = self.function_of(&inner, &part)?;
                    let outer = self.function(&outer)?;
                    return Some(self.network.substituted(outer, &leaves));
                }
            }
        }
        self.prime(truth)
    }

    fn prime(&mut self, truth: &Truth) -> Option<Signal> {
        if let Some(operands) = majority_operands(truth) {
            return Some(self.network.add(Gate::Majority(operands)));
        }
        if truth.variables > MAX_PRIME_VARIABLES {
            return None;
        }
        let mut candidates = vec![
            factored(&mut self.network, truth.cubes()),
            !factored(&mut self.network, truth.complement().cubes()),
        ];
        if truth.variables <= self.max_expanded {
            for variable in variables_to_expand(truth) {
                let [low, high] = truth.cofactors(variable);
                candidates.push(self.expanded(variable, &low, &high)?);
            }
        }
        Some(self.network.cheapest(candidates))
    }

    /// The cheapest way to choose between two cofactors by a variable.
    fn expanded(&mut self, variable: usize, low: &Truth, high: &Truth) -> Option<Signal> {
        let select = Network::leaf(variable);
        let if_low = self.function(low)?;
        let if_high = self.function(high)?;
        let mut candidates = vec![mux(&mut self.network, select, if_high, if_low)];
        let sides = [
            (select, low, high, if_low, if_high),
            (!select, high, low, if_high, if_low),
        ];
        let difference = low.zip(high, |a, b| a ^ b);
        let is_simpler = difference.support().len() < low.support().len().min(high.support().len());
        for (select, unselected, selected, if_unselected, if_selected) in sides {
            // Where selecting can only raise the value, the other cofactor needs no gating.
            if unselected.zip(selected, |a, b| a & !b).as_constant() == Some(false) {
                let raised = self.network.add(Gate::And([select, if_selected]));
                candidates.push(or(&mut self.network, if_unselected, raised));
                let operands = [select, if_unselected, if_selected];
                candidates.push(self.network.add(Gate::Majority(operands)));
            }
            // Davio's expansion.
            if low.variables <= MAX_DAVIO_VARIABLES || is_simpler {
                let difference = self.function(&difference)?;
                let change = self.network.add(Gate::And([select, difference]));
                candidates.push(self.network.add(Gate::Xor([if_unselected, change])));
            }
        }
        Some(self.network.cheapest(candidates))
    }
}

/// If `truth` sees the variables of `part` only through one function of them: that function, and the rest,
/// in which the first of those variables stands for it.
fn split(truth: &Truth, part: &[usize]) -> Option<(Truth, Truth)> {
    let cofactor = |row: usize| {
        let mut fixed = truth.cofactor(part[0], row & 1 == 1);
        for (bit, &variable) in part.iter().enumerate().skip(1) {
            fixed = fixed.cofactor(variable, row >> bit & 1 == 1);
        }
        fixed
    };
    let low = cofactor(0);
    let mut high = None;
    let mut inner = 0u32;
    for row in 1..1 << part.len() {
        let fixed = cofactor(row);
        if fixed != low {
            if *high.get_or_insert_with(|| fixed.clone()) != fixed {
                return None;
            }
            inner |= 1 << row;
        }
    }
    let inner = Truth::from_fn(part.len(), |row| inner >> row & 1 == 1);
    Some((inner, Truth::joined(part[0], &low, &high?)))
}

/// The literals, if it is a majority of three.
fn majority_operands(truth: &Truth) -> Option<[Signal; 3]> {
    if truth.variables != 3 {
        return None;
    }
    let fits =
        |inverted: &usize| (0..8).all(|row| truth.bit(row) == ((row ^ inverted).count_ones() > 1));
    let inverted = (0..8).find(fits)?;
    Some([0, 1, 2].map(|v| Network::leaf(v).inverted_if(inverted >> v & 1 == 1)))
}

/// All of a few variables, or else the one whose cofactors depend on the fewest others.
fn variables_to_expand(truth: &Truth) -> Vec<usize> {
    let all = 0..truth.variables;
    if truth.variables <= MAX_SEARCHED_VARIABLES {
        return all.collect();
    }
    let remaining = |&variable: &usize| {
        let [low, high] = truth.cofactors(variable);
        low.support().len() + high.support().len()
    };
    all.rev().min_by_key(remaining).into_iter().collect()
}
