//! The circuit bootstrap: from a wire to one or two controls. Fresh inputs take only its second half.

use std::time::Instant;

use whorl_math::fractions::{Term, combine, modulo_one};
use whorl_math::ring::Scratch;
use whorl_math::simd::Buffer;
use whorl_math::torus::Word;
use whorl_params::Gadget;
use whorl_params::control::exponent_step;

use super::{Control, ControlKey};
use crate::lwe::Lwe;
use crate::pace::Threading;
use crate::rotator::{Job, Workspace};
use crate::server::ServerKey;

/// The bits that a point holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Digit {
    /// x/2, with a margin of 1/4. It gives a control of x.
    One,
    /// x/2 + y/4, with a margin of 1/8. It gives controls of x and of x ⊕ y, because adding 1/2 must flip them both.
    Two,
}

impl Digit {
    pub fn bits(self) -> usize {
        match self {
            Self::One => 1,
            Self::Two => 2,
        }
    }
}

/// One rotation of a batch of circuit bootstraps.
#[derive(Clone, Copy)]
pub struct Promotion<'a> {
    /// A sum of wires.
    pub point: &'a Lwe,
    pub digit: Digit,
    /// One of [`GADGETS`](whorl_params::control::GADGETS).
    pub gadget: Gadget,
}

/// Half of the weight 1/B^(level + 1).
fn half_weight(gadget: Gadget, level: usize) -> u64 {
    u64::power((level as u32 + 1) * gadget.base_log + 1)
}

impl ControlKey {
    /// The controls of each point. A lone rotation uses one of `helpers` idle threads, while that pays.
    pub fn promote(
        &self,
        server: &ServerKey,
        workspace: &mut Workspace,
        promotions: &[Promotion],
        helpers: usize,
    ) -> Vec<Vec<Control>> {
        let switched = server.switch_key(promotions.iter().map(|promotion| promotion.point));
        let mut jobs = Vec::new();
        for (promotion, sample) in promotions.iter().zip(switched) {
            jobs.push(self.job(promotion, sample));
        }
        if helpers > 0 && jobs.len() == 1 {
            let (threading, start) = (workspace.promotion_pace.choose(), Instant::now());
            self.rotator.rotate(workspace, &jobs, threading);
            workspace.promotion_pace.record(threading, start.elapsed());
        } else {
            self.rotator.rotate(workspace, &jobs, Threading::One);
        }
        let accumulators = workspace
            .accumulators
            .chunks_exact(self.rotator.ring.glwe_len());
        let mut controls = Vec::new();
        for (promotion, accumulator) in promotions.iter().zip(accumulators) {
            controls.push(self.controls(promotion, accumulator, &mut workspace.scratch));
        }
        controls
    }

    /// A rotation after which coefficient l is level l's weight times x, less half that weight. Coefficient N/2 + l is
    /// the same for the point a quarter turn further, and so for x ⊕ y.
    ///
    /// The table repeats its levels, so the rotation may stop only at multiples of their period.
    fn job(&self, promotion: &Promotion, mut sample: Lwe) -> Job<'static> {
        let (size, gadget) = (self.set.polynomial_size, promotion.gadget);
        let period = exponent_step(gadget);
        let margin = u32::power(promotion.digit.bits() as u32 + 1);
        sample.body = sample.body.plus(margin);
        let mut switched = self.rotator.plan.switch_modulus(&sample, size / period);
        for exponent in switched.mask.iter_mut().chain([&mut switched.body]) {
            *exponent *= period as u32;
        }
        let entry = |index| half_weight(gadget, index % period).negated();
        Job {
            switched,
            table: (0..size).map(entry).collect(),
        }
    }

    fn controls(
        &self,
        promotion: &Promotion,
        accumulator: &[f64],
        scratch: &mut Scratch,
    ) -> Vec<Control> {
        let (gadget, ring) = (promotion.gadget, &self.rotator.ring);
        let count = promotion.digit.bits();
        self.assemble(gadget, count, scratch, |level, [first, second], scratch| {
            let moved_down = Term::new(accumulator, 1.0, -(level as i64));
            combine(ring.backend(), ring.size(), 0.0, first, moved_down);
            self.trace.trace_pair(first, second, scratch);
            for body_row in [first, second] {
                let constant = &mut body_row[ring.glwe_len() - ring.size()];
                *constant = modulo_one(*constant + half_weight(gadget, level).to_fraction());
            }
        })
    }

    /// Controls of one bit or two by no rotation. Each bit comes as one fresh wire for each level of the gadget,
    /// which holds the bit times that level's weight. So a lift and a trace make each body row.
    pub fn expand(
        &self,
        workspace: &mut Workspace,
        bits: &[&[Lwe]],
        gadget: Gadget,
    ) -> Vec<Control> {
        let scratch = &mut workspace.scratch;
        self.assemble(
            gadget,
            bits.len(),
            scratch,
            |level, [first, second], scratch| {
                first.copy_from_slice(&self.lift_alone(&bits[0][level], scratch).fractions);
                if let Some(other) = bits.get(1) {
                    let lifted = self.lift_alone(&other[level], scratch);
                    self.trace.merge_pair(first, &lifted.fractions, scratch);
                }
                self.trace.trace_pair(first, second, scratch);
            },
        )
    }

    /// One control or two, from the body rows that `write_body_rows` gives for each level.
    fn assemble(
        &self,
        gadget: Gadget,
        count: usize,
        scratch: &mut Scratch,
        mut write_body_rows: impl FnMut(usize, [&mut [f64]; 2], &mut Scratch),
    ) -> Vec<Control> {
        let ring = self.control_ring(gadget);
        let glwe_len = ring.glwe_len();
        let mut ggsws = vec![Buffer::zeroed(ring.ggsw_len()); count];
        let [mut first, mut second] = [(); 2].map(|()| Buffer::zeroed(glwe_len));
        for level in 0..gadget.levels {
            write_body_rows(level, [&mut first, &mut second], scratch);
            for (ggsw, body_row) in ggsws.iter_mut().zip([&first, &second]) {
                let mask_rows = self.mask_rows(body_row, scratch);
                let rows = mask_rows.chunks_exact(glwe_len).chain([&body_row[..]]);
                for (column, row) in rows.enumerate() {
                    let index = column * gadget.levels + level;
                    ggsw[index * glwe_len..][..glwe_len].copy_from_slice(row);
                }
            }
        }
        let mut controls = Vec::new();
        for ggsw in ggsws {
            let mut spectra = Buffer::zeroed(ggsw.len());
            ring.transform_fractions(&ggsw, &mut spectra, scratch);
            controls.push(Control { spectra, gadget });
        }
        controls
    }

    /// The scheme switch: for each polynomial s_i of the key, a sample of −s_i times the phase of `body_row`.
    ///
    /// That is −s_i·b + Σ a_j·s_i·s_j. The first term is b in the place of mask i, and the others are a key switch.
    fn mask_rows(&self, body_row: &[f64], scratch: &mut Scratch) -> Buffer {
        let size = self.set.polynomial_size;
        let (masks, body) = body_row.split_at(self.set.glwe_dimension());
        let mut rows = Buffer::zeroed(self.set.glwe_rank * body_row.len());
        for (column, row) in rows.chunks_exact_mut(body_row.len()).enumerate() {
            row[column * size..][..size].copy_from_slice(body);
        }
        let switch = &self.scheme_switch;
        switch
            .ring
            .add_switched(&switch.key, masks, &mut rows, scratch);
        rows
    }
}
