//! Circuit bootstraps of real gate outputs, and CMux chains on their controls.

use whorl_math::parallel;
use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::Word;
use whorl_params::Gadget;
use whorl_params::control::{ControlSet, exponent_step};

use super::{Moments, noiseless_zero, rounded_phase};
use crate::control::{Control, ControlKey, ControlSecret, Digit, Promotion, Row, StoredControlKey};
use crate::{Lwe, SecretKey, ServerKey, Workspace};

/// The rotations of one batch. They take the four digits in turn, so as many controls are set as there are rotations.
pub const BATCH: usize = 8;

const QUARTER: u32 = 1 << 30;

/// The errors of the controls of one gadget.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    /// All that the rotation sees, when two gate outputs enter it as one digit.
    pub at_rotation: Moments,
    /// The one error of each level of each control.
    pub level: Moments,
    /// What a CMux adds if its control is 0: the control's errors times the digits.
    pub cmux_of_zero: Moments,
    /// What it adds if its control is 1: that, and the gadget's rounding.
    pub cmux_of_one: Moments,
    /// The noise of a row at the end of the chain.
    pub chain: Moments,
}

/// Server keys with all the secrets under them.
pub struct Subject<'a> {
    secret: &'a SecretKey,
    server: &'a ServerKey,
    control_secret: ControlSecret,
    key: ControlKey,
    /// A row of zeros with uniform masks and next to no noise.
    zeros: Row,
}

impl<'a> Subject<'a> {
    /// Makes the keys of circuit bootstrapping. `None` for a set that has no control ring.
    pub fn new(
        secret: &'a SecretKey,
        server: &'a ServerKey,
        rng: &mut SecretRng,
        threads: usize,
    ) -> Option<Self> {
        let set = ControlSet::of(secret.literal())?;
        let control_secret = ControlSecret::generate(&set, rng);
        let stored = StoredControlKey::generate_under(secret, &control_secret, rng, threads);
        let key = ControlKey::prepare_for(server.backend(), &set.base, &stored, threads);
        let wires: Vec<_> = (0..set.polynomial_size)
            .map(|_| noiseless_zero(secret.wire_key(), rng))
            .collect();
        let placed: Vec<_> = wires.iter().enumerate().collect();
        Some(Self {
            zeros: key.lift(&mut server.workspace(), &placed),
            secret,
            server,
            control_secret,
            key,
        })
    }

    pub fn set(&self) -> &ControlSet {
        self.key.set()
    }

    /// What a lift adds to each coefficient.
    pub fn lift(&self) -> Moments {
        self.change(&self.key.clear_row(&[]), &self.zeros)
    }

    /// What the bridge adds to each coefficient.
    pub fn bridge(&self) -> Moments {
        let before = self.control_secret.phases(&self.zeros);
        let all: Vec<usize> = (0..before.len()).collect();
        let wires = self
            .key
            .lower(&mut self.server.workspace(), &self.zeros, &all);
        let mut errors = Moments::default();
        for (wire, before) in wires.iter().zip(before.iter()) {
            errors.add(self.secret.phase(wire).to_fraction() - before.to_fraction());
        }
        errors
    }

    /// Runs `batches` batches of rotations. One row passes `depth` CMux, shared evenly among the controls that are set.
    ///
    /// `progress` is told how many batches are done, and may end the experiment.
    pub fn run<E>(
        &self,
        gadget: Gadget,
        batches: usize,
        depth: usize,
        rng: &mut SecretRng,
        threads: usize,
        mut progress: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Errors, E> {
        let mut errors = Errors::default();
        let mut workspace = self.server.workspace();
        let other = self.key.clear_row(&[]);
        let mut row = self.zeros.clone();
        let mut next = row.clone();
        let mut controls_used = 0;
        let mut passed = 0;
        for done in (0..batches).step_by(threads) {
            progress(done)?;
            let mut results = vec![None; threads.min(batches - done)];
            let tasks = results.iter_mut().map(|result| (result, rng.split()));
            parallel::for_each(tasks, threads, |(), (result, mut rng)| {
                *result = Some(self.batch(gadget, &mut rng));
            });
            for (found, set_controls) in results.into_iter().flatten() {
                errors.at_rotation.merge(&found.at_rotation);
                errors.level.merge(&found.level);
                errors.cmux_of_zero.merge(&found.cmux_of_zero);
                errors.cmux_of_one.merge(&found.cmux_of_one);
                for control in set_controls {
                    controls_used += 1;
                    while passed < depth * controls_used / (batches * BATCH) {
                        self.key
                            .cmux(&mut workspace, &control, &row, &other, &mut next);
                        std::mem::swap(&mut row, &mut next);
                        passed += 1;
                    }
                }
            }
        }
        errors.chain = self.change(&self.zeros, &row);
        Ok(errors)
    }

    /// The errors of one batch, and those of its controls that are set.
    fn batch(&self, gadget: Gadget, rng: &mut SecretRng) -> (Errors, Vec<Control>) {
        let workspace = &mut Workspace::with_salt(rng.next_u64());
        let points = self.digits_of_gate_outputs(workspace, rng);
        let mut errors = Errors::default();
        let steps = self.set().polynomial_size / exponent_step(gadget);
        for (digit, sample) in (0..).zip(self.server.switch_key(points.iter())) {
            let switched = self.server.plan().switch_modulus(&sample, steps);
            let phase = rounded_phase(&switched, self.secret.lwe_key(), steps);
            errors
                .at_rotation
                .add(phase.minus(QUARTER.times(digit)).to_fraction());
        }

        let promotion = |point| Promotion {
            point,
            digit: Digit::Two,
            gadget,
        };
        let promotions: Vec<_> = points.iter().map(promotion).collect();
        let pairs = self.key.promote(self.server, workspace, &promotions, 0);
        let clear_zeros = self.key.clear_row(&[]);
        let mut output = clear_zeros.clone();
        let mut set_controls = Vec::new();
        for (digit, pair) in pairs.into_iter().enumerate() {
            let [x, y] = [digit & 2 != 0, digit & 1 != 0];
            for (control, is_set) in pair.into_iter().zip([x, x ^ y]) {
                for level in 1..=gadget.levels as u32 {
                    // This row has the one digit 1, so the CMux gives the control's own body row.
                    let weight = u32::power(level * gadget.base_log);
                    let unit = self.key.clear_row(&[weight]);
                    self.key
                        .cmux(workspace, &control, &unit, &clear_zeros, &mut output);
                    let phase = self.control_secret.phases(&output)[0].to_fraction();
                    errors
                        .level
                        .add(phase - f64::from(is_set) * weight.to_fraction());
                }
                self.key
                    .cmux(workspace, &control, &self.zeros, &clear_zeros, &mut output);
                if is_set {
                    errors.cmux_of_one.merge(&self.change(&self.zeros, &output));
                    set_controls.push(control);
                } else {
                    errors
                        .cmux_of_zero
                        .merge(&self.change(&clear_zeros, &output));
                }
            }
        }
        (errors, set_controls)
    }

    /// The points 0, 1/4, 1/2, 3/4, 0 and so on, each as twice one bootstrapped bit plus another.
    fn digits_of_gate_outputs(&self, workspace: &mut Workspace, rng: &mut SecretRng) -> Vec<Lwe> {
        let zero = noiseless_zero(self.secret.wire_key(), rng);
        let tables = [[0, 0], [QUARTER, QUARTER]];
        let mut lookups = Vec::new();
        for digit in 0..BATCH {
            lookups.extend([digit >> 1 & 1, digit & 1].map(|bit| (&zero, &tables[bit][..])));
        }
        let mut points = Vec::new();
        for bits in self.server.bootstrap(workspace, &lookups, 0).chunks(2) {
            let mut point = bits[1].clone();
            point.add_scaled(&bits[0], 2);
            points.push(point);
        }
        points
    }

    fn change(&self, before: &Row, after: &Row) -> Moments {
        let [before, after] = [before, after].map(|row| self.control_secret.phases(row));
        let mut errors = Moments::default();
        for (after, &before) in after.iter().zip(before.iter()) {
            errors.add(after.minus(before).to_fraction());
        }
        errors
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use whorl_params::control::GADGETS;
    use whorl_params::presets;

    use super::*;
    use crate::StoredServerKey;

    /// The short LWE key of `toy` makes many controls cheaply. Their errors are those of `gate`, but smaller.
    #[test]
    fn a_controls_errors_are_gaussian_and_a_cmux_makes_them_heavy_tailed() {
        let set = presets::get("toy").unwrap();
        let rng = &mut SecretRng::insecure_for_tests(1);
        let secret = SecretKey::generate(&set, rng);
        let server = ServerKey::prepare(&set, &StoredServerKey::generate(&secret, rng, 2), 2);
        let subject = Subject::new(&secret, &server, rng, 2).unwrap();
        let Ok(errors) = subject.run(GADGETS[0], 64, 0, rng, 2, |_| Ok::<_, Infallible>(()));
        assert!((2.7..3.3).contains(&errors.level.kurtosis()), "{errors:?}");
        let model = subject.set().noise();
        let predicted = model.cmux(GADGETS[0]).control;
        let excess = 3.0 * (model.heavy_part(GADGETS[0]) / predicted).powi(2);
        let ratio = (errors.cmux_of_zero.kurtosis() - 3.0) / excess;
        assert!(excess > 0.4 && (0.6..1.5).contains(&ratio), "{errors:?}");
        let ratio = errors.cmux_of_zero.variance() / predicted;
        assert!((0.8..1.2).contains(&ratio), "{ratio}");
    }
}
