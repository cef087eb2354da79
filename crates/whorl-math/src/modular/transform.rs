//! Between a ring element's coefficients and its values modulo one prime: a prime-factor transform.

use zeroize::Zeroize;

use super::cyclotomic::Axis;
use super::lanes::Lanes;
use super::tile::{Lines, Pass, cyclic_passes, frequencies};
use super::{Cyclotomic, Modulus, WIDTH};
use crate::simd::{Backend, Buffer, Kernel, Simd, cast, cast_mut};

/// The tables of one ring and one prime.
pub struct Transform {
    backend: Backend,
    modulus: Modulus,
    degree: usize,
    forward: Vec<Step>,
    inverse: Vec<Step>,
}

enum Step {
    Lines(Lines),
    Twist(Buffer),
}

impl Transform {
    /// `prime` must be 1 modulo the ring's [`root_order`](Cyclotomic::root_order).
    pub fn new(ring: &Cyclotomic, prime: Modulus, backend: Backend) -> Self {
        let degree = ring.degree();
        let mut transform = Self {
            backend,
            modulus: prime,
            degree,
            forward: Vec::new(),
            inverse: Vec::new(),
        };
        let mut stride = degree;
        for axis in &ring.axes {
            stride /= axis.len();
            transform
                .forward
                .extend(transform.axis_steps(axis, stride, false));
            transform
                .inverse
                .extend(transform.axis_steps(axis, stride, true).into_iter().rev());
        }
        transform
    }

    pub fn modulus(&self) -> Modulus {
        self.modulus
    }

    /// Coefficients to values, in place.
    pub fn forward(&self, data: &mut [f64]) {
        self.run(&self.forward, data, self.degree);
    }

    /// Values to coefficients, in place.
    pub fn inverse(&self, data: &mut [f64]) {
        self.run(&self.inverse, data, self.degree);
    }

    fn run(&self, steps: &[Step], data: &mut [f64], len: usize) {
        self.backend.run(Run {
            modulus: self.modulus,
            steps,
            data,
            len,
        });
    }

    /// The steps along one axis in their forward order, or each step's inverse.
    fn axis_steps(&self, axis: &Axis, stride: usize, inverse: bool) -> Vec<Step> {
        let (q, tail, [rows, columns]) = (self.modulus, axis.tail(), axis.split);
        let root = q.root_of_unity(axis.power);
        let mut steps = Vec::new();
        if axis.prime > 2 {
            steps.push(self.convolution(axis, q.pow(root, tail as u64), stride * tail, inverse));
        }
        if tail == 1 {
            return steps;
        }
        let powers: Vec<_> = q
            .powers(if inverse { q.invert(root) } else { root })
            .take(axis.power as usize)
            .collect();
        let twist = |scale: u64, exponent: &dyn Fn(usize) -> usize| {
            let mut factors = Buffer::zeroed(self.degree.next_multiple_of(WIDTH));
            for (at, factor) in factors[..self.degree].iter_mut().enumerate() {
                *factor = q.float(q.mul(
                    powers[exponent(at / stride % axis.len()) % powers.len()],
                    scale,
                ));
            }
            Step::Twist(factors)
        };
        let cyclic = |len: usize, stride: usize| {
            let root = q.pow(root, axis.power / len as u64);
            Step::Lines(Lines::new(
                len,
                stride,
                len,
                cyclic_passes(q, len, root, 1, inverse),
            ))
        };
        let points: Vec<_> = axis
            .units
            .iter()
            .map(|&unit| Modulus::new(axis.prime).invert(unit) as usize)
            .collect();
        let scale = if inverse { q.invert(tail as u64) } else { 1 };
        steps.push(twist(scale, &|at| points[at / tail] * (at % tail)));
        if rows > 1 {
            let row_frequencies = frequencies(rows);
            steps.push(cyclic(rows, stride * columns));
            steps.push(twist(1, &|at| {
                axis.prime as usize * row_frequencies[at / columns % rows] * (at % columns)
            }));
        }
        steps.push(cyclic(columns, stride));
        steps
    }

    /// Evaluation at the primitive ℓ-th roots of unity, or interpolation from them.
    fn convolution(&self, axis: &Axis, root: u64, stride: usize, inverse: bool) -> Step {
        let (q, len, tile_len) = (
            self.modulus,
            axis.units.len(),
            axis.cycles.iter().product::<usize>(),
        );
        let passes = |undo: bool| {
            let mut run = tile_len;
            let along = |&cycle: &usize| {
                run /= cycle;
                cyclic_passes(q, cycle, q.root_of_unity(cycle as u64), run, undo)
            };
            axis.cycles.iter().flat_map(along).collect::<Vec<_>>()
        };
        let powers: Vec<_> = q.powers(root).take(len + 1).collect();
        let scale = q.invert(tile_len as u64 * if inverse { axis.prime } else { 1 });
        let mut kernel = Buffer::zeroed(tile_len);
        for (at, &unit) in axis.units.iter().enumerate() {
            let entry = match inverse {
                false => powers[Modulus::new(axis.prime).invert(unit) as usize],
                true => q.sub(powers[(axis.prime - unit) as usize], 1),
            };
            kernel[at] = q.float(q.mul(entry, scale));
            if at > 0 {
                // A padded convolution finds its negative offsets at the far end.
                kernel[tile_len - len + at] = kernel[at];
            }
        }
        self.run(
            &[Step::Lines(Lines::new(
                tile_len,
                1,
                tile_len,
                passes(false),
            ))],
            &mut kernel,
            tile_len,
        );
        let all = passes(false)
            .into_iter()
            .chain([Pass::Scale(kernel.to_vec())])
            .chain(passes(true));
        Step::Lines(Lines::new(len, stride, tile_len, all.collect()))
    }
}

struct Run<'a> {
    modulus: Modulus,
    steps: &'a [Step],
    data: &'a mut [f64],
    len: usize,
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let lanes = Lanes::new(simd, self.modulus);
        for step in self.steps {
            match step {
                Step::Lines(lines) => {
                    let mut tile = Buffer::zeroed(lines.tile_len * S::LANES);
                    lines.run(lanes, &mut self.data[..self.len], cast_mut(&mut tile));
                    // The data may be a secret key.
                    tile.zeroize();
                }
                Step::Twist(factors) => {
                    for (value, &factor) in
                        cast_mut::<S::V>(self.data).iter_mut().zip(cast(factors))
                    {
                        *value = lanes.reduce(lanes.mul(*value, factor));
                    }
                }
            }
        }
    }
}
