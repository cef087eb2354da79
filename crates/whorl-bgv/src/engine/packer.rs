//! The sums of the slots of many ciphertexts, in one ciphertext that holds nothing else.
//!
//! In a ring of degree N = 2^n, the sum of a plaintext's slots is its trace: N times its constant coefficient. The trace
//! is n steps x + σ(x), of which step l doubles the coefficients at multiples of N/2^(l−1) and clears those halfway
//! between. So step l can take a second ciphertext into the places that it clears, for the same one automorphism. This
//! is the packing of Chen, Dai, Kim and Song. After all n steps, every coefficient is a sum or zero.
//!
//! The steps that merge are taken for each chunk, as its ciphertexts come. The rest wait until the chunks are added up.

use crate::params::noise::log2;
use crate::{Ciphertext, Context, Error, Evaluator, Params, SecretKey};

/// Each of up to three key switches in a step adds noise that costs under 0.05 bits.
const LOSS_IN_A_STEP: f64 = 0.15;

/// Packs a known number of ciphertexts with equal primes and factors. The parameters must [have totals](Params::has_totals).
pub struct Packer<'a> {
    evaluator: Evaluator<'a>,
    /// The steps that merge.
    merging: u32,
    /// Packs that await a partner, each with the steps that it has taken.
    waiting: Vec<(u32, Ciphertext)>,
    packs: Vec<Ciphertext>,
}

fn merging_steps(params: &Params, count: usize) -> u32 {
    count.min(params.degree()).next_power_of_two().ilog2()
}

impl<'a> Packer<'a> {
    pub fn new(evaluator: Evaluator<'a>, count: usize) -> Self {
        Self {
            evaluator,
            merging: merging_steps(&evaluator.context.params, count),
            waiting: Vec::new(),
            packs: Vec::new(),
        }
    }

    /// The ciphertexts that `count` sums take.
    pub fn packs(params: &Params, count: usize) -> usize {
        count.div_ceil(params.degree())
    }

    /// The bits of capacity that packing takes. A step that merges has four terms, and any other two.
    pub(super) fn growth(params: &Params, count: usize, chunks: usize) -> f64 {
        let steps = f64::from(params.degree().ilog2());
        let merging = f64::from(merging_steps(params, count));
        steps * (1.0 + LOSS_IN_A_STEP) + merging + log2(chunks.max(1) as u64)
    }

    pub fn push(&mut self, x: Ciphertext) {
        self.carry(0, x);
    }

    /// The packs, which may be added to those of other chunks before [`Self::close`].
    pub fn finish(mut self) -> Vec<Ciphertext> {
        while let Some((steps, lone)) = self.waiting.pop() {
            let stepped = step(self.evaluator, steps + 1, &lone, None);
            self.carry(steps + 1, stepped);
        }
        self.packs
    }

    fn carry(&mut self, mut steps: u32, mut pack: Ciphertext) {
        while let Some((_, earlier)) = self.waiting.pop_if(|(own, _)| *own == steps) {
            steps += 1;
            pack = step(self.evaluator, steps, &earlier, Some(&pack));
        }
        if steps == self.merging {
            self.packs.push(self.evaluator.context.compact(&pack));
        } else {
            self.waiting.push((steps, pack));
        }
    }

    /// Clears all but the sums from a pack, and cuts it to the primes that decryption needs.
    pub fn close(evaluator: Evaluator, pack: &Ciphertext, count: usize) -> Ciphertext {
        let params = &evaluator.context.params;
        let remaining = merging_steps(params, count) + 1..=params.degree().ilog2();
        let traced = remaining.fold(pack.clone(), |x, level| step(evaluator, level, &x, None));
        evaluator.context.shrink(&traced)
    }

    /// Every coefficient of closed packs: the sums in the order in which they were pushed, and then zeros.
    pub fn open(
        context: &Context,
        secret: &SecretKey,
        packs: &[Ciphertext],
    ) -> Result<Vec<u64>, Error> {
        let degree = context.params.degree();
        let mut sums = Vec::new();
        for pack in packs {
            let coefficients = secret.decrypt_coefficients(context, pack)?;
            let place = |index: usize| index.reverse_bits() >> (usize::BITS - degree.ilog2());
            sums.extend((0..degree).map(|index| u64::from(coefficients[place(index)])));
        }
        Ok(sums)
    }
}

/// Step `level` of the trace of `first`, with that of `second` moved up by N/2^level.
fn step(
    evaluator: Evaluator,
    level: u32,
    first: &Ciphertext,
    second: Option<&Ciphertext>,
) -> Ciphertext {
    let moved = second.map(|second| {
        let mut monomial = vec![0.0; evaluator.context.params.degree() >> level];
        monomial.push(1.0);
        evaluator.multiply_coefficients(second, &monomial, 0.0)
    });
    let with_sign = |sign: i64| {
        let mut terms = vec![(1, first)];
        terms.extend(moved.iter().map(|moved| (sign, moved)));
        terms
    };
    let difference = evaluator.weighted_sum(&with_sign(-1), 0);
    // Any of these units negates X^(N/2^level), and fixes its square.
    let negates = |unit: u64| unit % (2 << level) == 1 + (1 << level);
    let image = evaluator.any_automorphism(&difference, negates);
    evaluator.weighted_sum(&[with_sign(1), vec![(1, &*image)]].concat(), 0)
}
