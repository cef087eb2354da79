//! Between rows and wires.
//!
//! The control ring is r times as long as the ordinary one. With Y = X^r, the coefficients of a row that lie in one
//! class modulo r are a sample in the ordinary ring, under another key. So each way is one key switch in a ring.

use whorl_math::ring::Scratch;
use whorl_math::simd::Buffer;
use whorl_math::torus::nearest_u32;

use super::{ControlKey, Row};
use crate::lwe::Lwe;
use crate::rotator::Workspace;

impl ControlKey {
    fn ratio(&self) -> usize {
        self.set.polynomial_size / self.set.base.polynomial_size
    }

    /// These coefficients of the row as wires, with the same points of the torus.
    pub fn lower(&self, workspace: &mut Workspace, row: &Row, coefficients: &[usize]) -> Vec<Lwe> {
        let base = &self.set.base;
        let mut classes = vec![None; self.ratio()];
        let mut wires = Vec::with_capacity(coefficients.len());
        for &coefficient in coefficients {
            let (index, class) = (coefficient / self.ratio(), coefficient % self.ratio());
            let words = classes[class]
                .get_or_insert_with(|| self.lower_class(row, class, &mut workspace.scratch));
            let (masks, body) = words.split_at(base.glwe_dimension());
            wires.push(Lwe::extract(
                masks,
                base.polynomial_size,
                index,
                body[index],
            ));
        }
        wires
    }

    /// One class of the row's coefficients, as a GLWE sample under the ordinary ring key.
    fn lower_class(&self, row: &Row, class: usize, scratch: &mut Scratch) -> Vec<u32> {
        let (size, small_size) = (self.set.polynomial_size, self.set.base.polynomial_size);
        let moved_down = row.rotated(-(class as i64));
        let (masks, body) = moved_down.fractions.split_at(self.set.glwe_dimension());

        let mut parts = Buffer::zeroed(masks.len());
        for (mask, parts) in masks.chunks_exact(size).zip(parts.chunks_exact_mut(size)) {
            for (first, part) in parts.chunks_exact_mut(small_size).enumerate() {
                copy_spaced(&mask[first..], self.ratio(), part);
            }
        }
        let mut sample = Buffer::zeroed(self.bridge.ring.glwe_len());
        copy_spaced(
            body,
            self.ratio(),
            &mut sample[self.set.base.glwe_dimension()..],
        );
        self.bridge
            .ring
            .add_switched(&self.bridge.key, &parts, &mut sample, scratch);
        sample
            .iter()
            .map(|&fraction| nearest_u32(fraction))
            .collect()
    }

    /// The row that holds each wire at its coefficient, and zero in all others.
    ///
    /// m wires that lie N/m apart take about m automorphisms. Neighbours take log2(N/m) each.
    pub fn lift(&self, workspace: &mut Workspace, wires: &[(usize, &Lwe)]) -> Row {
        let (ratio, scratch) = (self.ratio(), &mut workspace.scratch);
        let mut classes = vec![Vec::new(); ratio];
        for &(coefficient, wire) in wires {
            assert!(coefficient < self.set.polynomial_size);
            classes[coefficient % ratio].push((coefficient / ratio, wire));
        }
        // Interleaved, the classes are one sample under the ring key with X^r in place of X.
        let mut interleaved = Buffer::zeroed(self.merging.ring.glwe_len() * ratio);
        for (class, wires) in classes.iter().enumerate() {
            if let Some(merged) = self.merging.merge(self.merging.steps(), wires, scratch) {
                let places = interleaved[class..].iter_mut().step_by(ratio);
                for (place, &fraction) in places.zip(merged.iter()) {
                    *place = fraction;
                }
            }
        }
        self.switch_up(&interleaved, scratch)
    }

    /// The row whose constant term is the wire, with next to no added noise. Its other terms are arbitrary.
    pub(super) fn lift_alone(&self, wire: &Lwe, scratch: &mut Scratch) -> Row {
        let embedded = self.merging.embed(wire);
        let mut spread = Buffer::zeroed(embedded.len() * self.ratio());
        for (place, &fraction) in spread.iter_mut().step_by(self.ratio()).zip(embedded.iter()) {
            *place = fraction;
        }
        self.switch_up(&spread, scratch)
    }

    /// From a sample under the ring key with X^r in place of X, to the control key.
    fn switch_up(&self, interleaved: &[f64], scratch: &mut Scratch) -> Row {
        let (masks, body) = interleaved.split_at(interleaved.len() - self.set.polynomial_size);
        let mut row = Row::zero(&self.lift.ring);
        row.clear_bits = None;
        row.fractions[self.set.glwe_dimension()..].copy_from_slice(body);
        self.lift
            .ring
            .add_switched(&self.lift.key, masks, &mut row.fractions, scratch);
        row
    }
}

/// Fills `to` with every `step`th number of `from`.
fn copy_spaced(from: &[f64], step: usize, to: &mut [f64]) {
    for (to, &from) in to.iter_mut().zip(from.iter().step_by(step)) {
        *to = from;
    }
}
