//! What the scheduler needs from a way of computing.

use crate::program::Table;
use crate::sum::Torus;

/// The two operations of a program, on some kind of wire.
pub trait Backend: Sync {
    type Wire: Send + Sync;
    /// One worker's buffers, made on its thread when it gets its first batch.
    type Scratch;

    fn scratch(&self) -> Self::Scratch;

    /// The most lookups that [`Backend::lookups`] is given at once.
    fn batch_size(&self) -> usize;

    /// How many further threads one lone lookup can put to use.
    fn max_helpers(&self) -> usize {
        0
    }

    /// `constant + Σ weight·wire`. There may be no terms.
    fn sum(&self, terms: &[(&Self::Wire, i32)], constant: Torus) -> Self::Wire;

    /// `tables[i]` at `points[i]`, for each `i`. When there is one point, `helpers` threads may have
    /// been left idle so that this call can start as many of its own.
    fn lookups(
        &self,
        scratch: &mut Self::Scratch,
        points: Vec<Self::Wire>,
        tables: &[&Table],
        helpers: usize,
    ) -> Result<Vec<Self::Wire>, String>;
}

/// Computes on plain points of the torus.
#[derive(Clone, Copy, Debug)]
pub struct Clear;

impl Backend for Clear {
    type Wire = Torus;
    type Scratch = ();

    fn scratch(&self) {}

    fn batch_size(&self) -> usize {
        64
    }

    fn sum(&self, terms: &[(&Torus, i32)], constant: Torus) -> Torus {
        let products = terms
            .iter()
            .map(|&(wire, weight)| wire.wrapping_mul(weight as u32));
        products.fold(constant, Torus::wrapping_add)
    }

    fn lookups(
        &self,
        _: &mut (),
        points: Vec<Torus>,
        tables: &[&Table],
        _: usize,
    ) -> Result<Vec<Torus>, String> {
        Ok(points
            .into_iter()
            .zip(tables)
            .map(|(point, table)| table.evaluate(point))
            .collect())
    }
}
