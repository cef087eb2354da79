//! A fixed permutation of an element's values, done in an order that suits the cache.

use whorl_math::modular::WIDTH;
use whorl_math::simd::Buffer;

/// The transform's order is close to a reversal of digits. Followed from start to end, it would fetch each cache line
/// once for every value in it.
pub struct Reorder {
    /// Each cache line of the result, with the sources of its values. Lines that read the same lines are neighbours.
    lines: Vec<(u32, [u32; WIDTH])>,
}

impl Reorder {
    /// Value i of the result is value `sources[i]`. Padding stays where it is.
    pub fn new(sources: &[u32]) -> Self {
        let padding = sources.len() as u32..sources.len().next_multiple_of(WIDTH) as u32;
        let padded: Vec<u32> = sources.iter().copied().chain(padding).collect();
        let mut lines: Vec<_> = (0..).zip(padded.as_chunks().0.iter().copied()).collect();
        lines.sort_by_key(|(_, sources): &(u32, [u32; WIDTH])| sources[0]);
        Self { lines }
    }

    /// The permutation that undoes that of `sources`.
    pub fn inverse_of(sources: &[u32]) -> Self {
        let mut inverse = vec![0; sources.len()];
        for (at, &source) in (0..).zip(sources) {
            inverse[source as usize] = at;
        }
        Self::new(&inverse)
    }

    pub fn apply(&self, values: &[f64]) -> Buffer {
        let mut result = Buffer::zeroed(values.len());
        let (lines, _) = result.as_chunks_mut::<WIDTH>();
        for (line, sources) in &self.lines {
            lines[*line as usize] = sources.map(|source| values[source as usize]);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_from_their_sources_and_go_back() {
        for len in [1, 8, 30, 64] {
            let sources: Vec<u32> = (0..len).map(|at| (7 * at + 3) % len).collect();
            let padded = (len as usize).next_multiple_of(WIDTH);
            let values: Vec<f64> = (0..padded).map(|at| at as f64).collect();
            let moved = Reorder::new(&sources).apply(&values);
            for (&value, &source) in moved.iter().zip(&sources) {
                assert_eq!(value, f64::from(source));
            }
            assert_eq!(*Reorder::inverse_of(&sources).apply(&moved), values);
        }
    }
}
