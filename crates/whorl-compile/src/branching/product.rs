//! One bit of a product, by Algorithm 4 of Chillotti et al.

use super::layers::Wire;
use super::program::{Branching, Machine, Reads};
use super::{Error, Limits, MAX_INPUTS, Numbering};

impl Branching {
    /// Bit `p` of a·b, counting from 0. The inputs are bits 0 to `p` of a, then those of b.
    pub fn product_bit(p: usize, limits: &Limits) -> Result<Self, Error> {
        if p >= MAX_INPUTS / 2 {
            return Err(Error::Invalid(format!(
                "bit {p} of a product needs more than {MAX_INPUTS} inputs"
            )));
        }
        // Column k adds each a_i·b_(k−i) to the carry y, which is halved between columns.
        let terms: Vec<(usize, usize)> = (0..=p)
            .flat_map(|k| (0..=k).map(move |i| (i, k - i)))
            .collect();
        let reads: Vec<usize> = terms.iter().flat_map(|&(i, j)| [i, p + 1 + j]).collect();
        let mut states = Numbering::new();
        let mut machine = Machine {
            starts: vec![states.number((0, false, 0u32))],
            ..Machine::default()
        };
        while let Some(&(step, x, y)) = states.values.get(machine.next.len()) {
            limits.check_states(states.values.len())?;
            machine.answers.push(Wire::of_bit(y % 2 == 1));
            machine.next.push([false, true].map(|bit| {
                states.number(match terms.get(step / 2) {
                    None => (step, x, y),
                    Some(_) if step % 2 == 0 => (step + 1, bit, y),
                    Some(&(i, j)) => (
                        step + 1,
                        false,
                        (y + u32::from(x && bit)) >> u32::from(j == 0 && i < p),
                    ),
                })
            }));
        }
        Self::new(machine, 2 * (p + 1), Reads::Listed(reads), limits)
    }
}
