//! Single external products and multiplexers.

use super::multiply::{Multiplication, NoFactors};
use super::step::Step;
use super::{Ring, Scratch};
use crate::fft::passes::NoPrefetch;
use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Kernel, Simd, cast, cast_mut};

/// output += Σ ggsw ⊡ (input − output), with one inverse transform for all terms.
struct Select<'a> {
    ring: &'a Ring,
    terms: &'a [(&'a [f64], &'a [f64])],
    output: &'a mut [f64],
    scratch: &'a mut [f64],
}

impl Kernel for Select<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let step = Step::new(s, self.ring);
        let (difference, spectra) = self.scratch.split_at_mut(self.ring.size());
        let (sums, later) =
            cast_mut::<Complex<S>>(spectra).split_at_mut(self.ring.columns * step.column_stride);
        let difference = cast_mut::<S::V>(difference);
        let output = cast_mut::<S::V>(self.output);
        for (index, &(ggsw, input)) in self.terms.iter().enumerate() {
            let spectra = if index == 0 { &mut *sums } else { &mut *later };
            let operands = cast::<S::V>(input)
                .chunks_exact(difference.len())
                .zip(output.chunks_exact(difference.len()));
            for ((input, base), rows) in operands.zip(spectra.chunks_exact_mut(step.column_stride))
            {
                for (difference, (&input, &base)) in
                    difference.iter_mut().zip(input.iter().zip(base))
                {
                    *difference = s.modulo_one(s.sub(input, base));
                }
                step.decompose(difference, rows, &mut NoPrefetch);
            }
            let multiplication = Multiplication {
                step,
                ggsws: ggsw,
                factors: NoFactors,
                vectors: 0..step.vectors,
            };
            multiplication.run(spectra, &mut NoPrefetch);
            if index > 0 {
                for (sums, products) in sums
                    .chunks_exact_mut(step.column_stride)
                    .zip(later.chunks_exact(step.column_stride))
                {
                    for (sum, &product) in sums.iter_mut().zip(&products[..step.vectors]) {
                        *sum = s.c_add(*sum, product);
                    }
                }
            }
        }
        for (polynomial, rows) in output
            .chunks_exact_mut(difference.len())
            .zip(sums.chunks_exact_mut(step.column_stride))
        {
            step.recompose(rows, true, polynomial, &mut NoPrefetch);
        }
    }
}

impl Ring {
    /// The many-way multiplexer of Lee et al. §4.1. `output` holds the default, and becomes the input
    /// whose GGSW encrypts 1, if one does. With one term it is the CMux.
    pub fn select(&self, terms: &[(&[f64], &[f64])], output: &mut [f64], scratch: &mut Scratch) {
        assert!(
            terms.iter().all(
                |(ggsw, input)| ggsw.len() == self.ggsw_len() && input.len() == self.glwe_len()
            )
        );
        assert_eq!(output.len(), self.glwe_len());
        if !terms.is_empty() {
            let scratch = scratch.take(self.size() + 2 * self.spectra_len());
            self.backend().run(Select {
                ring: self,
                terms,
                output,
                scratch,
            });
        }
    }

    /// Writes ggsw ⊡ input.
    pub fn external_product(
        &self,
        ggsw: &[f64],
        input: &[f64],
        output: &mut [f64],
        scratch: &mut Scratch,
    ) {
        output.fill(0.0);
        self.select(&[(ggsw, input)], output, scratch);
    }
}
