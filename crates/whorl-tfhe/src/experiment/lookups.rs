//! Bootstraps under a known key, with the phase read after every stage (Klemsa's thesis, §4.5).

use whorl_math::parallel;
use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::Word;
use whorl_params::Order;

use super::{noiseless_zero, rounded_phase};
use crate::{Lwe, ServerKey, Table, Threading, Workspace};

/// The wires of one chain: two groups of four.
const BATCH: usize = 8;

/// A server key with the secrets under it. For several parties they are the joint keys.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub server: &'a ServerKey,
    pub lwe_key: &'a [i8],
    pub ring_key: &'a [i8],
}

/// The errors of one bootstrap, on a torus of length 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub key_switch: f32,
    pub modulus_switch: f32,
    /// All that the rotation sees: the weighted sum's error and the lookup's own.
    pub at_rotation: f32,
    pub rotation: f32,
    /// The error of the resulting wire, against the entry that was read.
    pub result: f32,
}

/// Runs `count` bootstraps, each on a sum of earlier results with the largest squared weight that the set allows.
///
/// `progress` is told how many are done, and may end the experiment.
pub fn run<E>(
    subject: Subject,
    count: usize,
    rng: &mut SecretRng,
    threads: usize,
    mut progress: impl FnMut(usize) -> Result<(), E>,
) -> Result<Vec<Sample>, E> {
    // A chain's first batch is spent on getting bootstrapped wires, so a short run takes few chains.
    let threads = threads.min(count.div_ceil(4 * BATCH));
    let mut chains: Vec<Chain> = (0..threads)
        .map(|_| Chain::new(subject, rng.split()))
        .collect();
    let advance = |chains: &mut [Chain]| {
        parallel::for_each(chains.iter_mut(), threads, |(), chain| chain.advance());
    };
    progress(0)?;
    advance(&mut chains);
    let mut samples = Vec::with_capacity(count + threads * BATCH);
    while samples.len() < count {
        advance(&mut chains);
        samples.extend(chains.iter().flat_map(|chain| chain.samples));
        samples.truncate(count);
        progress(samples.len())?;
    }
    Ok(samples)
}

struct Chain<'a> {
    subject: Subject<'a>,
    weights: [[i32; 4]; 4],
    table: Vec<u32>,
    wires: Vec<Lwe>,
    messages: [u32; BATCH],
    samples: [Sample; BATCH],
    workspace: Workspace,
    rng: SecretRng,
}

impl<'a> Chain<'a> {
    fn new(subject: Subject<'a>, mut rng: SecretRng) -> Self {
        let set = subject.server.literal();
        let wire_key = if set.order == Order::SwitchThenRotate {
            subject.ring_key
        } else {
            subject.lwe_key
        };
        Self {
            subject,
            weights: orthogonal_weights(set.max_squared_weight),
            wires: (0..BATCH)
                .map(|_| noiseless_zero(wire_key, &mut rng))
                .collect(),
            table: (0..1 << (set.table_bits - 1))
                .map(|_| random_slot(set.table_bits, &mut rng))
                .collect(),
            messages: [0; BATCH],
            samples: Default::default(),
            workspace: Workspace::with_salt(rng.next_u64()),
            rng,
        }
    }

    /// Replaces the wires by lookups of their sums.
    fn advance(&mut self) {
        let Subject {
            server, lwe_key, ..
        } = self.subject;
        let set = server.literal();
        let (mut inputs, expected): (Vec<Lwe>, Vec<u32>) =
            (0..BATCH).map(|index| self.sum(index)).unzip();
        if set.order == Order::SwitchThenRotate {
            inputs = self.switch_key(&inputs);
        }
        for (index, input) in inputs.iter().enumerate() {
            let switched = server.plan().switch_modulus(input, set.polynomial_size);
            let rounded = rounded_phase(&switched, lwe_key, set.polynomial_size);
            self.samples[index].modulus_switch = difference(rounded, input.phase(lwe_key));
            self.samples[index].at_rotation = difference(rounded, expected[index]);
            self.messages[index] = self.entry_at(rounded);
        }
        let lookups: Vec<_> = inputs
            .iter()
            .map(|input| (input, Table::Clear(&self.table)))
            .collect();
        self.wires = server.rotate(&mut self.workspace, &lookups, Threading::One);
        for ((sample, wire), message) in self.samples.iter_mut().zip(&self.wires).zip(self.messages)
        {
            sample.rotation = difference(wire.phase(self.subject.ring_key), message);
            sample.result = sample.rotation;
        }
        if set.order == Order::RotateThenSwitch {
            let rotated = std::mem::take(&mut self.wires);
            self.wires = self.switch_key(&rotated);
            for sample in &mut self.samples {
                sample.result += sample.key_switch;
            }
        }
    }

    /// One weighted sum of the wires, moved to a random slot, and its message.
    fn sum(&mut self, index: usize) -> (Lwe, u32) {
        let mut message = random_slot(self.subject.server.literal().table_bits, &mut self.rng);
        let mut sum = Lwe::trivial(self.subject.server.wire_dimension(), message);
        for (wire, weight) in (index / 4 * 4..).zip(self.weights[index % 4]) {
            sum.add_scaled(&self.wires[wire], weight);
            message = message.plus(self.messages[wire].times(weight as u32));
        }
        (sum, message)
    }

    fn switch_key(&mut self, before: &[Lwe]) -> Vec<Lwe> {
        let Subject {
            server,
            lwe_key,
            ring_key,
        } = self.subject;
        let after = server.switch_key(before.iter());
        for ((sample, before), after) in self.samples.iter_mut().zip(before).zip(&after) {
            sample.key_switch = difference(after.phase(lwe_key), before.phase(ring_key));
        }
        after
    }

    fn entry_at(&self, phase: u32) -> u32 {
        let bits = self.subject.server.literal().table_bits;
        let slot = (phase.plus(u32::power(bits + 1)) >> (32 - bits)) as usize;
        let entry = self.table[slot % self.table.len()];
        if slot < self.table.len() {
            entry
        } else {
            entry.negated()
        }
    }
}

fn random_slot(bits: u32, rng: &mut SecretRng) -> u32 {
    (rng.below(1 << bits) as u32) << (32 - bits)
}

fn difference(phase: u32, from: u32) -> f32 {
    phase.minus(from).to_fraction() as f32
}

/// Four orthogonal rows of that squared length: the matrix of a quaternion. They turn four independent wires into
/// four uncorrelated sums, so each sample costs one bootstrap.
fn orthogonal_weights(squared_weight: u64) -> [[i32; 4]; 4] {
    // Without its factors of 4, a number has so many ways to be four squares that a greedy search is quick.
    let doublings = squared_weight.trailing_zeros() / 2;
    let roots = squares(squared_weight >> (2 * doublings), 4)
        .expect("every number is a sum of four squares");
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| (roots[index] << doublings) as i32);
    [[a, b, c, d], [-b, a, -d, c], [-c, d, a, -b], [-d, -c, b, a]]
}

/// `count` numbers whose squares add up to `sum`.
fn squares(sum: u64, count: u64) -> Option<Vec<u64>> {
    if count == 0 {
        return (sum == 0).then(Vec::new);
    }
    let mut largest = (0..=sum.isqrt())
        .rev()
        .take_while(|root| count * root * root >= sum);
    largest.find_map(|root| {
        squares(sum - root * root, count - 1).map(|rest| [rest, vec![root]].concat())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn weights_are_orthogonal_and_as_large_as_asked() {
        for squared_weight in (1..300).chain([7 << 36, 1 << 39, (1 << 40) - 1, 1 << 40]) {
            let rows = super::orthogonal_weights(squared_weight);
            for (left, right) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                let product: i64 = (0..4)
                    .map(|at| i64::from(rows[left][at]) * i64::from(rows[right][at]))
                    .sum();
                assert_eq!(
                    product as u64,
                    if left == right { squared_weight } else { 0 }
                );
            }
        }
    }
}
