//! Ring automorphisms on GLWE samples: the trace, which clears coefficients, and the merging of wires.
//!
//! Step j, from 1 to log2 N, substitutes X^(2^j + 1) for X. That keeps the coefficients at the multiples of 2N/2^j and
//! negates those halfway between. So half a sample plus the image of that half keeps the first kind and clears the
//! second, and after steps 1 to j every multiple of N/2^j but the constant term is clear.
//!
//! A half on the torus is only known up to 1/2. That doubt cancels at just those coefficients, which is why each step
//! halves anew and why the steps must come in rising order. The noise then does not grow with N.

use whorl_math::fractions::{self, Term, combine};
use whorl_math::polynomial;
use whorl_math::ring::{Ring, Scratch};
use whorl_math::simd::Buffer;
use whorl_math::torus::Word;
use whorl_params::Gadget;
use zeroize::Zeroizing;

use crate::lwe::Lwe;
use crate::ring_switch::{SwitchReader, SwitchWriter, Target, negated_words};

fn power_of_step(step: u32) -> usize {
    (1 << step) + 1
}

/// For each step, the switch from the key's image back to the key.
pub(crate) struct Automorphisms {
    pub ring: Ring,
    keys: Buffer,
}

impl Automorphisms {
    /// `key` is the target's own.
    pub fn write(writer: &mut SwitchWriter, target: &Target, key: &[i8], gadget: Gadget) {
        let size = target.key.size();
        let negated = negated_words(key);
        let mut images = Zeroizing::new(vec![0; key.len()]);
        for step in 1..=size.ilog2() {
            for (source, image) in negated
                .chunks_exact(size)
                .zip(images.chunks_exact_mut(size))
            {
                polynomial::substitute(source, power_of_step(step), image);
            }
            writer.write(target, gadget, &images);
        }
    }

    pub fn read(reader: &mut SwitchReader, ring: Ring) -> Self {
        let keys = reader.read(&ring, ring.rank(), ring.size().ilog2() as usize);
        Self { ring, keys }
    }

    pub fn steps(&self) -> u32 {
        self.ring.size().ilog2()
    }

    /// `sum = keep·sum + term`.
    fn combine(&self, keep: f64, sum: &mut [f64], term: Term) {
        combine(self.ring.backend(), self.ring.size(), keep, sum, term);
    }

    /// Adds the image of `sample` under one step to it. `spare` is as long as a sample.
    fn add_own_image(
        &self,
        step: u32,
        sample: &mut [f64],
        spare: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let size = self.ring.size();
        for (polynomial, image) in sample.chunks_exact(size).zip(spare.chunks_exact_mut(size)) {
            fractions::substitute(polynomial, power_of_step(step), image);
        }
        let body = sample.len() - size;
        self.combine(1.0, &mut sample[body..], Term::new(&spare[body..], 1.0, 0));
        let key_len = self.keys.len() / self.steps() as usize;
        let key = &self.keys[(step as usize - 1) * key_len..][..key_len];
        self.ring.add_switched(key, &spare[..body], sample, scratch);
    }

    /// Leaves in `first` only its constant term, and writes its term at N/2 as the constant term of `second`.
    ///
    /// Steps 2 and up keep both terms, so the two share every automorphism: step 1 comes last, and parts them.
    pub fn trace_pair(&self, first: &mut [f64], second: &mut [f64], scratch: &mut Scratch) {
        let mut spare = Buffer::zeroed(first.len());
        halve(first);
        for step in 2..=self.steps() {
            halve(first);
            self.add_own_image(step, first, &mut spare, scratch);
        }
        // With u the sample so far, the results are u + image and X^(−N/2)·(u − image).
        let down = -(self.ring.size() as i64 / 2);
        self.combine(0.0, second, Term::new(first, 2.0, down));
        self.add_own_image(1, first, &mut spare, scratch);
        self.combine(1.0, second, Term::new(first, -1.0, down));
    }

    /// Replaces the term at N/2 of `first` by the constant term of `second`, ready for [`Self::trace_pair`].
    pub fn merge_pair(&self, first: &mut [f64], second: &[f64], scratch: &mut Scratch) {
        let mut spare = Buffer::zeroed(first.len());
        let up = self.ring.size() as i64 / 2;
        self.combine(0.5, first, Term::new(second, -0.5, up));
        self.add_own_image(1, first, &mut spare, scratch);
        self.combine(1.0, first, Term::new(second, 1.0, up));
    }

    /// A sample that holds each wire at the coefficient slot·N/2^`steps`, and zero in the slots that have none. The
    /// coefficients between slots are arbitrary. `None` if there are no wires.
    pub fn merge(
        &self,
        steps: u32,
        wires: &[(usize, &Lwe)],
        scratch: &mut Scratch,
    ) -> Option<Buffer> {
        let mut spare = Buffer::zeroed(self.ring.glwe_len());
        self.merge_with(steps, wires, &mut spare, scratch)
    }

    fn merge_with(
        &self,
        step: u32,
        wires: &[(usize, &Lwe)],
        spare: &mut [f64],
        scratch: &mut Scratch,
    ) -> Option<Buffer> {
        let ((_, first), others) = wires.split_first()?;
        if step == 0 {
            let mut sum = Lwe::clone(first);
            for (_, wire) in others {
                sum.add_scaled(wire, 1);
            }
            return Some(self.embed(&sum));
        }
        let mut by_parity = [Vec::new(), Vec::new()];
        for &(slot, wire) in wires {
            by_parity[slot % 2].push((slot / 2, wire));
        }
        let even = self.merge_with(step - 1, &by_parity[0], spare, scratch);
        let odd = self.merge_with(step - 1, &by_parity[1], spare, scratch);

        // With the odd slots moved into place, the result is odd + h + image(h), where h is half of even − odd.
        let mut sample = even.unwrap_or_else(|| Buffer::zeroed(self.ring.glwe_len()));
        let shift = (self.ring.size() >> step) as i64;
        match &odd {
            Some(odd) => self.combine(0.5, &mut sample, Term::new(odd, -0.5, shift)),
            None => halve(&mut sample),
        }
        self.add_own_image(step, &mut sample, spare, scratch);
        if let Some(odd) = &odd {
            self.combine(1.0, &mut sample, Term::new(odd, 1.0, shift));
        }
        Some(sample)
    }

    /// The GLWE sample whose constant term extracts to `wire`.
    pub fn embed(&self, wire: &Lwe) -> Buffer {
        let size = self.ring.size();
        let mut sample = Buffer::zeroed(self.ring.glwe_len());
        for (polynomial, mask) in sample
            .chunks_exact_mut(size)
            .zip(wire.mask.chunks_exact(size))
        {
            polynomial[0] = mask[0].to_fraction();
            for (fraction, word) in polynomial[1..].iter_mut().zip(mask.iter().rev()) {
                *fraction = -word.to_fraction();
            }
        }
        sample[wire.mask.len()] = wire.body.to_fraction();
        sample
    }
}

fn halve(sample: &mut [f64]) {
    for fraction in sample {
        *fraction *= 0.5;
    }
}
