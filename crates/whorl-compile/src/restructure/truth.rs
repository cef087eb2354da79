//! Truth tables of any number of variables.

use super::factor::Cube;
use super::network::Network;

/// The tables of the six variables that one word spans.
pub const WORD_VARIABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// Word `index` of a variable's own table.
pub fn variable_word(variable: usize, index: usize) -> u64 {
    match variable.checked_sub(6) {
        None => WORD_VARIABLES[variable],
        Some(bit) if index >> bit & 1 == 1 => u64::MAX,
        Some(_) => 0,
    }
}

/// Bit `row` is the value where variable `i` is bit `i` of `row`. A short table repeats to fill its word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Truth {
    pub variables: usize,
    words: Vec<u64>,
}

impl Truth {
    pub fn from_words(variables: usize, word: impl FnMut(usize) -> u64) -> Self {
        let words = (0..1 << variables.saturating_sub(6)).map(word).collect();
        Self { variables, words }
    }

    pub fn from_fn(variables: usize, bit: impl Fn(usize) -> bool) -> Self {
        let rows = 1 << variables;
        Self::from_words(variables, |index| {
            let mut word = 0;
            for place in 0..rows.min(64) {
                word |= u64::from(bit(64 * index + place)) << place;
            }
            for missing in variables..6 {
                word |= word << (1 << missing);
            }
            word
        })
    }

    pub fn of_cubes(variables: usize, cubes: &[Cube]) -> Self {
        let cube_word = |cube: &Cube, index| {
            cube.iter().fold(u64::MAX, |word, literal| {
                let variable = variable_word(literal.node() - 1, index);
                word & if literal.is_inverted() {
                    !variable
                } else {
                    variable
                }
            })
        };
        Self::from_words(variables, |index| {
            let words = cubes.iter().map(|cube| cube_word(cube, index));
            words.fold(0, |all, word| all | word)
        })
    }

    pub fn bit(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    pub fn as_constant(&self) -> Option<bool> {
        let first = self.bit(0);
        let filled = if first { u64::MAX } else { 0 };
        self.words
            .iter()
            .all(|&word| word == filled)
            .then_some(first)
    }

    pub fn complement(&self) -> Self {
        Self::from_words(self.variables, |index| !self.words[index])
    }

    pub fn zip(&self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self::from_words(self.variables, |index| {
            operation(self.words[index], other.words[index])
        })
    }

    /// The function with one variable fixed. It keeps its place, and no longer matters.
    pub fn cofactor(&self, variable: usize, value: bool) -> Self {
        Self::from_words(self.variables, |index| {
            if let Some(bit) = variable.checked_sub(6) {
                return self.words[index & !(1 << bit) | usize::from(value) << bit];
            }
            let distance = 1 << variable;
            let wanted = self.words[index] >> if value { distance } else { 0 };
            let low = wanted & !WORD_VARIABLES[variable];
            low | low << distance
        })
    }

    pub fn cofactors(&self, variable: usize) -> [Self; 2] {
        [false, true].map(|value| self.cofactor(variable, value))
    }

    /// The function that is `low` where the variable is 0, and `high` where it is 1.
    pub fn joined(variable: usize, low: &Self, high: &Self) -> Self {
        Self::from_words(low.variables, |index| {
            let select = variable_word(variable, index);
            low.words[index] & !select | high.words[index] & select
        })
    }

    pub fn depends_on(&self, variable: usize) -> bool {
        (0..self.words.len()).any(|index| {
            let word = self.words[index];
            match variable.checked_sub(6) {
                Some(bit) => word != self.words[index ^ 1 << bit],
                None => (word ^ word >> (1 << variable)) & !WORD_VARIABLES[variable] != 0,
            }
        })
    }

    /// The variables that matter.
    pub fn support(&self) -> Vec<usize> {
        (0..self.variables)
            .filter(|&v| self.depends_on(v))
            .collect()
    }

    /// The same function of these variables alone, renumbered from 0.
    pub fn over(&self, variables: &[usize]) -> Self {
        Self::from_fn(variables.len(), |row| {
            let places = variables.iter().enumerate();
            self.bit(places.map(|(bit, place)| (row >> bit & 1) << place).sum())
        })
    }

    /// A cover from which no cube and no literal can be dropped.
    pub fn cubes(&self) -> Vec<Cube> {
        irredundant_cover(self, self, self.variables).0
    }
}

/// Minato and Morreale's recursion. The cubes hold all of `least` and nothing outside `most`, use only the
/// variables below `limit`, and come with their own table.
fn irredundant_cover(least: &Truth, most: &Truth, limit: usize) -> (Vec<Cube>, Truth) {
    if least.as_constant() == Some(false) {
        return (Vec::new(), least.clone());
    }
    if most.as_constant() == Some(true) {
        return (vec![Cube::new()], most.clone());
    }
    let matters = |&variable: &usize| least.depends_on(variable) || most.depends_on(variable);
    let variable = (0..limit).rfind(matters).expect("neither is constant");
    let [least_low, least_high] = least.cofactors(variable);
    let [most_low, most_high] = most.cofactors(variable);
    let without = |a: &Truth, b: &Truth| a.zip(b, |a, b| a & !b);
    let either = |a: &Truth, b: &Truth| a.zip(b, |a, b| a | b);

    // First the rows that only a cube with this variable can hold, then all that are left.
    let only_low = without(&least_low, &most_high);
    let only_high = without(&least_high, &most_low);
    let (low_cubes, low) = irredundant_cover(&only_low, &most_low, variable);
    let (high_cubes, high) = irredundant_cover(&only_high, &most_high, variable);
    let left = either(&without(&least_low, &low), &without(&least_high, &high));
    let allowed = most_low.zip(&most_high, |a, b| a & b);
    let (mut cubes, both) = irredundant_cover(&left, &allowed, variable);

    let literal = Network::leaf(variable);
    for (side, literal) in [(low_cubes, !literal), (high_cubes, literal)] {
        for mut cube in side {
            cube.push(literal);
            cubes.push(cube);
        }
    }
    (cubes, either(&Truth::joined(variable, &low, &high), &both))
}
