//! Transforms along one axis of an array. As many lines as a vector has lanes are copied into a tile
//! that stays in the first cache, so each lane runs the scalar algorithm and no pass shuffles.

use super::lanes::Lanes;
use super::{Modulus, WIDTH, prime_powers};
use crate::simd::{Simd, transpose};

/// The largest prime that has a butterfly.
pub const LARGEST_RADIX: u64 = 11;

/// Values may grow to this multiple of the modulus before they must be reduced.
const HEADROOM: f64 = 16.0;

/// The same work on every line along one axis.
pub struct Lines {
    len: usize,
    /// The distance between a line's neighbours.
    stride: usize,
    /// The lines' length once padded with zeros.
    pub tile_len: usize,
    /// Each pass, and whether its inputs must be reduced.
    passes: Vec<(Pass, bool)>,
}

pub enum Pass {
    Butterflies(Butterflies),
    Scale(Vec<f64>),
}

/// One level of a Cooley–Tukey transform.
pub struct Butterflies {
    radix: usize,
    /// How many neighbours share their twiddles.
    run: usize,
    /// For each run, one twiddle for each of a butterfly's values.
    twiddles: Vec<f64>,
    /// (ω^k + ω^−k)/2 and (ω^k − ω^−k)/2 for the butterfly's own root ω.
    halves: Vec<[f64; 2]>,
    twiddle_first: bool,
}

/// The radices of a transform whose length is a power of a prime.
fn radices(len: usize) -> Vec<usize> {
    match prime_powers(len as u64)[..] {
        [(2, _)] => [
            vec![4; len.ilog2() as usize / 2],
            vec![2; len.ilog2() as usize % 2],
        ]
        .concat(),
        [(prime, _)] => vec![prime as usize; len.ilog(prime as usize) as usize],
        _ => Vec::new(),
    }
}

/// The frequency that [`cyclic_passes`] leaves at each position.
pub fn frequencies(len: usize) -> Vec<usize> {
    radices(len).iter().rev().fold(vec![0], |inner, &radix| {
        (0..radix)
            .flat_map(|digit| inner.iter().map(move |rest| digit + radix * rest))
            .collect()
    })
}

/// The transform of prime-power length `len` at `root` over values `run` apart, or else `len` times
/// its inverse.
pub fn cyclic_passes(q: Modulus, len: usize, root: u64, run: usize, inverse: bool) -> Vec<Pass> {
    let powers: Vec<_> = q
        .powers(if inverse { q.invert(root) } else { root })
        .take(len)
        .collect();
    let half = q.invert(2);
    let mut span = len;
    let level = |radix: usize| {
        let (step, runs) = (len / span, span / radix);
        span = runs;
        let twiddles = (0..runs * radix)
            .map(|i| q.float(powers[step * (i / radix) * (i % radix)]))
            .collect();
        let halves = (0..radix).map(|k| {
            let [up, down] = [k, (radix - k) % radix].map(|k| powers[k * len / radix]);
            [up + down, q.sub(up, down)].map(|x| q.float(q.mul(x, half)))
        });
        Pass::Butterflies(Butterflies {
            radix,
            run,
            twiddles,
            halves: halves.collect(),
            twiddle_first: inverse,
        })
    };
    let mut passes: Vec<_> = radices(len).into_iter().map(level).collect();
    if inverse {
        passes.reverse();
    }
    passes
}

impl Lines {
    pub fn new(len: usize, stride: usize, tile_len: usize, passes: Vec<Pass>) -> Self {
        let after_product = |bound: f64| 0.501 + bound / 20.0;
        let mut bound = 0.501;
        let plan = |pass: Pass| {
            let Pass::Butterflies(Butterflies { radix, .. }) = pass else {
                bound = after_product(bound);
                return (pass, false);
            };
            if radix as u64 > LARGEST_RADIX {
                bound = after_product(1.0);
                return (pass, false);
            }
            // A butterfly multiplies sums of two inputs.
            let grown = |bound: f64| radix as f64 * bound.max(after_product(2.0 * bound + 1.0));
            let reduce = grown(bound) > HEADROOM;
            bound = grown(if reduce { 0.501 } else { bound });
            (pass, reduce)
        };
        Self {
            len,
            stride,
            tile_len,
            passes: passes.into_iter().map(plan).collect(),
        }
    }

    #[inline(always)]
    pub fn run<S: Simd>(&self, lanes: Lanes<S>, data: &mut [f64], tile: &mut [S::V]) {
        let (s, tile) = (lanes.simd, &mut tile[..self.tile_len]);
        let (count, mut first) = (data.len() / self.len, 0);
        while first < count {
            let mut group = Group {
                starts: [0; WIDTH],
                lines: S::LANES.min(count - first),
            };
            if self.stride >= S::LANES {
                group.lines = group.lines.min(self.stride - first % self.stride);
            }
            for (line, start) in (first..).zip(&mut group.starts[..group.lines]) {
                *start = line / self.stride * self.stride * self.len + line % self.stride;
            }
            first += group.lines;
            self.gather(s, data, &group, &mut tile[..self.len]);
            tile[self.len..].fill(s.splat(0.0));
            for (pass, reduce) in &self.passes {
                pass.run(lanes, *reduce, tile);
            }
            self.scatter(lanes, data, &group, &tile[..self.len]);
        }
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, s: S, data: &[f64], group: &Group, tile: &mut [S::V]) {
        let mut done = 0;
        if group.lines == S::LANES && self.stride >= S::LANES {
            for (i, vector) in tile.iter_mut().enumerate() {
                *vector = s.load(&data[group.starts[0] + i * self.stride..]);
            }
            return;
        } else if self.stride == 1 {
            for block in tile.chunks_exact_mut(S::LANES) {
                let mut square = [s.splat(0.0); WIDTH];
                for (row, start) in square.iter_mut().zip(group.starts).take(S::LANES) {
                    *row = s.load(&data[start + done..]);
                }
                block.copy_from_slice(&transpose(s, square)[..S::LANES]);
                done += S::LANES;
            }
        }
        for (i, vector) in tile.iter_mut().enumerate().skip(done) {
            let mut values = [0.0; WIDTH];
            for (value, start) in values.iter_mut().zip(&group.starts[..group.lines]) {
                *value = data[start + i * self.stride];
            }
            *vector = s.load(&values);
        }
    }

    #[inline(always)]
    fn scatter<S: Simd>(&self, lanes: Lanes<S>, data: &mut [f64], group: &Group, tile: &[S::V]) {
        let (s, mut done) = (lanes.simd, 0);
        if group.lines == S::LANES && self.stride >= S::LANES {
            for (i, &vector) in tile.iter().enumerate() {
                s.store(
                    &mut data[group.starts[0] + i * self.stride..],
                    lanes.reduce(vector),
                );
            }
            return;
        } else if self.stride == 1 {
            for block in tile.chunks_exact(S::LANES) {
                let mut square = [s.splat(0.0); WIDTH];
                for (row, &vector) in square.iter_mut().zip(block) {
                    *row = lanes.reduce(vector);
                }
                let square = transpose(s, square);
                for (line, &row) in square.iter().enumerate().take(S::LANES) {
                    if line < group.lines {
                        s.store(&mut data[group.starts[line] + done..], row);
                    }
                }
                done += S::LANES;
            }
        }
        for (i, &vector) in tile.iter().enumerate().skip(done) {
            let mut values = [0.0; WIDTH];
            s.store(&mut values, lanes.reduce(vector));
            for (&value, start) in values.iter().zip(&group.starts[..group.lines]) {
                data[start + i * self.stride] = value;
            }
        }
    }
}

/// The lines that share a tile.
struct Group {
    starts: [usize; WIDTH],
    lines: usize,
}

impl Pass {
    #[inline(always)]
    fn run<S: Simd>(&self, lanes: Lanes<S>, reduce: bool, tile: &mut [S::V]) {
        match self {
            Self::Scale(factors) => {
                for (vector, &factor) in tile.iter_mut().zip(factors) {
                    *vector = lanes.mul(*vector, lanes.simd.splat(factor));
                }
            }
            Self::Butterflies(level) => match level.radix {
                2 => level.run::<S, 2>(lanes, reduce, tile),
                3 => level.run::<S, 3>(lanes, reduce, tile),
                4 => level.run::<S, 4>(lanes, reduce, tile),
                5 => level.run::<S, 5>(lanes, reduce, tile),
                7 => level.run::<S, 7>(lanes, reduce, tile),
                11 => level.run::<S, 11>(lanes, reduce, tile),
                _ => wide_butterflies(lanes, level, tile),
            },
        }
    }
}

/// The definition, for a radix that only the square of a large prime in the index calls for.
#[inline(always)]
fn wide_butterflies<S: Simd>(lanes: Lanes<S>, level: &Butterflies, tile: &mut [S::V]) {
    let (s, radix) = (lanes.simd, level.radix);
    let stride = level.twiddles.len() / radix * level.run;
    let mut inputs = vec![s.splat(0.0); radix];
    for block in tile.chunks_exact_mut(radix * stride) {
        for at in 0..stride {
            let twiddles = &level.twiddles[at / level.run * radix..];
            for (k, input) in inputs.iter_mut().enumerate() {
                let twiddle = if level.twiddle_first {
                    twiddles[k]
                } else {
                    1.0
                };
                *input = lanes.mul(block[at + k * stride], s.splat(twiddle));
            }
            for k in 0..radix {
                let mut sum = s.splat(0.0);
                for (j, &input) in inputs.iter().enumerate() {
                    let [even, odd] = level.halves[j * k % radix];
                    sum = lanes.reduce(s.add(sum, lanes.mul(input, s.splat(even + odd))));
                }
                let twiddle = if level.twiddle_first {
                    1.0
                } else {
                    twiddles[k]
                };
                block[at + k * stride] = lanes.mul(sum, s.splat(twiddle));
            }
        }
    }
}

impl Butterflies {
    #[inline(always)]
    fn run<S: Simd, const R: usize>(&self, lanes: Lanes<S>, reduce: bool, tile: &mut [S::V]) {
        let s = lanes.simd;
        let (twiddles, _) = self.twiddles.as_chunks::<R>();
        let stride = twiddles.len() * self.run;
        let mut halves = [[s.splat(0.0); 2]; R];
        for (vectors, &[even, odd]) in halves.iter_mut().zip(&self.halves[..R]) {
            *vectors = [s.splat(even), s.splat(odd)];
        }
        for block in tile.chunks_exact_mut(R * stride) {
            for (index, twiddles) in twiddles.iter().enumerate() {
                for at in index * self.run..(index + 1) * self.run {
                    let mut x = [s.splat(0.0); R];
                    for (k, x) in x.iter_mut().enumerate() {
                        *x = block[at + k * stride];
                    }
                    let twiddle_now = index > 0 && self.twiddle_first;
                    if reduce {
                        for x in &mut x {
                            *x = lanes.reduce(*x);
                        }
                    }
                    if twiddle_now {
                        twiddle(lanes, &mut x, twiddles);
                    }
                    butterfly(lanes, &mut x, &halves);
                    if index > 0 && !twiddle_now {
                        twiddle(lanes, &mut x, twiddles);
                    }
                    for (k, &x) in x.iter().enumerate() {
                        block[at + k * stride] = x;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn twiddle<S: Simd, const R: usize>(lanes: Lanes<S>, x: &mut [S::V; R], twiddles: &[f64; R]) {
    for k in 1..R {
        x[k] = lanes.mul(x[k], lanes.simd.splat(twiddles[k]));
    }
}

#[inline(always)]
fn butterfly<S: Simd, const R: usize>(lanes: Lanes<S>, x: &mut [S::V; R], halves: &[[S::V; 2]; R]) {
    let s = lanes.simd;
    // Values k and R − k meet the same constants, in a sum and in a difference.
    let (mut sums, mut differences) = (*x, *x);
    for k in 1..R.div_ceil(2) {
        (sums[k], differences[k]) = (s.add(x[k], x[R - k]), s.sub(x[k], x[R - k]));
    }
    let first = x[0];
    match R {
        2 => (x[0], x[1]) = (s.add(first, x[1]), s.sub(first, x[1])),
        3 => {
            // With ω² = −1 − ω, one product serves both outputs.
            let turned = lanes.mul(
                differences[1],
                lanes.reduce(s.add(halves[1][0], halves[1][1])),
            );
            (x[1], x[2]) = (
                s.add(s.sub(first, x[2]), turned),
                s.sub(s.sub(first, x[1]), turned),
            );
            x[0] = s.add(first, sums[1]);
        }
        4 => {
            let (even, odd) = (s.add(first, x[2]), s.sub(first, x[2]));
            let turned = lanes.mul(differences[1], halves[1][1]);
            (x[0], x[2]) = (s.add(even, sums[1]), s.sub(even, sums[1]));
            (x[1], x[3]) = (s.add(odd, turned), s.sub(odd, turned));
        }
        _ => {
            for k in 1..R.div_ceil(2) {
                let mut even = s.add(first, lanes.mul(sums[1], halves[k][0]));
                let mut odd = lanes.mul(differences[1], halves[k][1]);
                for j in 2..R.div_ceil(2) {
                    even = s.add(even, lanes.mul(sums[j], halves[j * k % R][0]));
                    odd = s.add(odd, lanes.mul(differences[j], halves[j * k % R][1]));
                }
                (x[0], x[k], x[R - k]) = (s.add(x[0], sums[k]), s.add(even, odd), s.sub(even, odd));
            }
        }
    }
}
