//! Blind rotation under a key in Fourier form, for bootstraps and for circuit bootstraps.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::OnceLock;

use whorl_math::fractions::{Term, combine};
use whorl_math::parallel;
use whorl_math::random::{MaskRng, Source};
use whorl_math::ring::{Ring, RotationKey, Scratch};
use whorl_math::simd::Buffer;
use whorl_math::torus::Word;
use whorl_params::Gadget;

use crate::lwe::Lwe;
use crate::pace::{Pace, Threading};
use crate::rotation::Plan;

/// One thread's working memory.
pub struct Workspace {
    pub(crate) scratch: Scratch,
    /// Where a rotation leaves its results, one after another.
    pub(crate) accumulators: Buffer,
    pub(crate) lookup_pace: Pace,
    pub(crate) promotion_pace: Pace,
    exponents: Vec<u32>,
    dither: MaskRng,
    given_dithers: VecDeque<u64>,
}

impl Workspace {
    /// Two workspaces with one salt give the same results, whose noises are then not independent.
    pub fn with_salt(salt: u64) -> Self {
        Self {
            scratch: Scratch::default(),
            accumulators: Buffer::zeroed(0),
            lookup_pace: Pace::default(),
            promotion_pace: Pace::default(),
            exponents: Vec::new(),
            dither: MaskRng::new(&[0; 32], salt),
            given_dithers: VecDeque::new(),
        }
    }

    /// Gives the next rotations these dithers, one each, in place of the salt's. A result then depends on its input and
    /// its dither alone, and not on its batch, so a run can be repeated bit for bit. Rotations that share a dither may
    /// have related noise.
    pub fn set_dithers(&mut self, dithers: impl IntoIterator<Item = u64>) {
        self.given_dithers.clear();
        self.given_dithers.extend(dithers);
    }
}

/// One rotation of a batch: it leaves X^-phase times the table.
pub(crate) struct Job<'a> {
    /// A sample modulo 2N.
    pub switched: Lwe,
    /// A polynomial, or a whole GLWE sample.
    pub table: Cow<'a, [u64]>,
}

pub(crate) struct Rotator {
    pub plan: Plan,
    pub ring: Ring,
    gadget: Gadget,
    spectra: Buffer,
    /// A GLWE sample of zero, from which every rotation starts.
    zero: Vec<u64>,
}

impl Rotator {
    /// `fill_ggsw` writes each GGSW of the plan; on one thread it is called in order.
    pub fn new(
        plan: Plan,
        ring: Ring,
        gadget: Gadget,
        threads: usize,
        fill_ggsw: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Self {
        let mut spectra = Buffer::zeroed(plan.ggsws() * ring.ggsw_len());
        let mut steps = Vec::new();
        let mut rest = &mut spectra[..];
        for ggsws in plan.steps() {
            let of_step;
            (of_step, rest) = rest.split_at_mut(ggsws.len() * ring.ggsw_len());
            steps.push((ggsws.clone(), of_step));
        }
        let zero = OnceLock::new();
        parallel::for_each(
            steps.into_iter(),
            threads,
            |(words, scratch): &mut (Vec<u64>, Scratch), (ggsws, spectra)| {
                words.resize(spectra.len(), 0);
                for (index, words) in ggsws.clone().zip(words.chunks_exact_mut(ring.ggsw_len())) {
                    fill_ggsw(index, words);
                }
                if ggsws.start == 0 {
                    // The first row's message is a multiple of 1/B, so B times that row encrypts zero.
                    let first_row = words[..ring.glwe_len()].iter();
                    zero.get_or_init(|| first_row.map(|word| word << gadget.base_log).collect());
                }
                ring.transform(words, spectra, scratch);
            },
        );
        Self {
            plan,
            ring,
            gadget,
            spectra,
            zero: zero.into_inner().unwrap_or_default(),
        }
    }

    /// Leaves the results at the start of the workspace's accumulators.
    pub fn rotate(&self, workspace: &mut Workspace, jobs: &[Job], threading: Threading) {
        let glwe_len = self.ring.glwe_len();
        if workspace.accumulators.len() < jobs.len() * glwe_len {
            workspace.accumulators = Buffer::zeroed(jobs.len() * glwe_len);
        }
        let accumulators = &mut workspace.accumulators[..jobs.len() * glwe_len];
        let exponents = &mut workspace.exponents;
        exponents.clear();
        for (job, accumulator) in jobs.iter().zip(accumulators.chunks_exact_mut(glwe_len)) {
            exponents.extend(self.plan.exponents(&job.switched));
            let given = workspace.given_dithers.pop_front();
            let dither = given.unwrap_or_else(|| workspace.dither.next_u64());
            self.start(job, dither, accumulator);
        }
        let key = RotationKey {
            steps: self.plan.steps(),
            spectra: &self.spectra,
            update: self.plan.update(),
        };
        let rotate = match (threading, jobs.len()) {
            (Threading::Halves, 1) => Ring::rotate_in_halves,
            (Threading::Bundles, 1) => Ring::rotate_with_bundles,
            _ => Ring::rotate,
        };
        rotate(
            &self.ring,
            key,
            exponents,
            accumulators,
            &mut workspace.scratch,
        );
    }

    /// Sets the accumulator to an encryption of X^-body times the table.
    ///
    /// A bare table has its spectrum at the lowest frequencies, as a binary key has, and the FFT's error
    /// there would depend on the table. Adding a sample of zero makes the digits uniform from the start.
    ///
    /// The dither moves 64 coefficients by one unit of the gadget's last digit, up or down. That is far
    /// below the rotation's noise, but it changes every later mask. So no two results have related noise,
    /// as the planner assumes, even if their inputs and tables are equal or opposite.
    fn start(&self, job: &Job, dither: u64, accumulator: &mut [f64]) {
        let (masks, overlaid) = self.zero.split_at(self.zero.len() - job.table.len());
        let mut sample: Vec<f64> = Vec::with_capacity(self.zero.len());
        sample.extend(masks.iter().map(|word| word.to_fraction()));
        for (zero, &word) in overlaid.iter().zip(job.table.iter()) {
            sample.push(zero.plus(word).to_fraction());
        }
        let rotated = Term::new(&sample, 1.0, -i64::from(job.switched.body));
        combine(
            self.ring.backend(),
            self.ring.size(),
            0.0,
            accumulator,
            rotated,
        );

        let last_digit = 0.5f64.powi(self.gadget.bits() as i32);
        for (bit, coefficient) in accumulator.iter_mut().rev().take(64).enumerate() {
            *coefficient += last_digit * ((dither >> bit & 1) as f64 * 2.0 - 1.0);
        }
    }
}
