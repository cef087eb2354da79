//! Programs of sums and products modulo t, as the slot engine runs them on every row at once.
//!
//! A sum is nearly free. A product takes time, and each product in a row uses up some of the ciphertext modulus, so a
//! program's *depth* decides whether it can run at all.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

/// One value of each row. Operands are indexes of earlier steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Input(usize),
    /// 1 in a slot that holds a row, and 0 in a spare one. It is public.
    Present,
    /// `constant` + Σ weight·step, as (step, weight).
    Sum {
        terms: Vec<(usize, i64)>,
        constant: i64,
    },
    Product(usize, usize),
}

impl Step {
    pub fn operands(&self) -> Vec<usize> {
        match self {
            Self::Input(_) | Self::Present => Vec::new(),
            Self::Sum { terms, .. } => terms.iter().map(|&(step, _)| step).collect(),
            Self::Product(a, b) => vec![*a, *b],
        }
    }

    fn renumbered(&self, numbers: &[usize]) -> Self {
        match self {
            Self::Input(_) | Self::Present => self.clone(),
            Self::Sum { terms, constant } => Self::Sum {
                terms: terms.iter().map(|&(at, by)| (numbers[at], by)).collect(),
                constant: *constant,
            },
            Self::Product(a, b) => Self::Product(numbers[*a], numbers[*b]),
        }
    }

    /// The most products on a path to this step, given those of the earlier ones.
    pub fn depth(&self, depths: &[usize]) -> usize {
        let deepest = self.operands().iter().map(|&step| depths[step]).max();
        deepest.unwrap_or(0) + usize::from(matches!(self, Self::Product(..)))
    }
}

/// Steps in the order in which they run. Every one is needed by an output.
#[derive(Clone, Debug)]
pub struct Arithmetic {
    modulus: u64,
    steps: Vec<Step>,
    depths: Vec<usize>,
    outputs: Vec<usize>,
}

impl Arithmetic {
    /// Keeps the steps that `outputs` need. They are put in depth-first order, so that few values are alive at once.
    pub fn new(modulus: u64, steps: &[Step], outputs: &[usize]) -> Self {
        const UNSEEN: usize = usize::MAX;
        let mut numbers = vec![UNSEEN; steps.len()];
        let mut kept = Vec::new();
        let mut depths = Vec::new();
        let mut stack: Vec<_> = outputs.iter().rev().map(|&step| (step, false)).collect();
        while let Some((step, is_ready)) = stack.pop() {
            if numbers[step] != UNSEEN {
                continue;
            }
            if is_ready {
                numbers[step] = kept.len();
                let renumbered = steps[step].renumbered(&numbers);
                depths.push(renumbered.depth(&depths));
                kept.push(renumbered);
            } else {
                stack.push((step, true));
                let mut operands = steps[step].operands();
                // The latest operand tends to need the earlier ones, so it goes first.
                operands.sort_unstable();
                stack.extend(operands.into_iter().map(|operand| (operand, false)));
            }
        }
        Self {
            modulus,
            steps: kept,
            depths,
            outputs: outputs.iter().map(|&step| numbers[step]).collect(),
        }
    }

    pub fn modulus(&self) -> u64 {
        self.modulus
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The depth of each step.
    pub fn depths(&self) -> &[usize] {
        &self.depths
    }

    /// The step that gives each output.
    pub fn outputs(&self) -> &[usize] {
        &self.outputs
    }

    /// The most products in a row.
    pub fn depth(&self) -> usize {
        self.depths.iter().copied().max().unwrap_or(0)
    }

    pub fn products(&self) -> usize {
        let is_product = |step: &&Step| matches!(step, Step::Product(..));
        self.steps.iter().filter(is_product).count()
    }

    /// Runs `compute` on each step's index and operands, and hands the outputs to `emit` in their order.
    /// A value is dropped after its last use.
    pub fn evaluate<V, E>(
        &self,
        mut compute: impl FnMut(usize, &[&V]) -> Result<V, E>,
        mut emit: impl FnMut(usize, &V) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut uses = vec![0; self.steps.len()];
        let operands = self.steps.iter().flat_map(Step::operands);
        for step in operands.chain(self.outputs.iter().copied()) {
            uses[step] += 1;
        }
        let mut values: Vec<Option<V>> = Vec::with_capacity(self.steps.len());
        let mut release = |values: &mut [Option<V>], step: usize| {
            uses[step] -= 1;
            if uses[step] == 0 {
                values[step] = None;
            }
        };
        const ALIVE: &str = "a value is kept until its last use";
        for (index, &output) in self.outputs.iter().enumerate() {
            for step in values.len()..=output {
                let operands = self.steps[step].operands();
                let read = |&operand: &usize| values[operand].as_ref().expect(ALIVE);
                let value = compute(step, &operands.iter().map(read).collect::<Vec<_>>())?;
                values.push(Some(value));
                for operand in operands {
                    release(&mut values, operand);
                }
            }
            emit(index, values[output].as_ref().expect(ALIVE))?;
            release(&mut values, output);
        }
        Ok(())
    }

    /// The largest total of `size` over the values that are alive at once.
    pub fn peak(&self, size: impl Fn(usize) -> u64) -> u64 {
        struct Held<'a>(u64, &'a std::cell::Cell<u64>);
        impl Drop for Held<'_> {
            fn drop(&mut self) {
                self.1.set(self.1.get() - self.0);
            }
        }
        let alive = std::cell::Cell::new(0);
        let mut peak = 0;
        let hold = |step, _: &[&Held]| {
            alive.set(alive.get() + size(step));
            peak = alive.get().max(peak);
            Ok::<_, Infallible>(Held(size(step), &alive))
        };
        let Ok(()) = self.evaluate(hold, |_, _| Ok(()));
        peak
    }

    /// Each output on each of `rows` rows, in the clear. `input` takes an input's number and a row.
    pub fn simulate(&self, rows: usize, input: impl Fn(usize, usize) -> u32) -> Vec<Vec<u32>> {
        let t = self.modulus;
        let residue = |x: i64| x.rem_euclid(t as i64) as u64;
        let compute = |step: usize, operands: &[&Vec<u32>]| {
            let at = |operand: usize, row: usize| u64::from(operands[operand][row]);
            let value = |row: usize| match &self.steps[step] {
                Step::Input(index) => input(*index, row).into(),
                Step::Present => 1,
                Step::Sum { terms, constant } => {
                    let mut sum = residue(*constant);
                    for (operand, &(_, weight)) in terms.iter().enumerate() {
                        sum += residue(weight) * at(operand, row) % t;
                    }
                    sum
                }
                Step::Product(..) => at(0, row) * at(1, row),
            };
            Ok::<_, Infallible>((0..rows).map(|row| (value(row) % t) as u32).collect())
        };
        let mut outputs = Vec::new();
        let Ok(()) = self.evaluate(compute, |_, values| {
            outputs.push(values.clone());
            Ok(())
        });
        outputs
    }
}
