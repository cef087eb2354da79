//! The folded FFT beside the redundant method of Klemsa's thesis, chapter 2: `cargo bench --bench fft`.
//!
//! The redundant method takes a cyclic transform of (f, −f) on 2N points. To compare methods and not
//! the tuning of code, both also run on one plain radix-2 transform. Each row gives the median time of a
//! product and its largest error, on coefficients of 17 bits as in the thesis.

use std::f64::consts::PI;
use std::time::Instant;

use whorl_math::fft::Fft;
use whorl_math::polynomial::schoolbook_product;
use whorl_math::random::{MaskRng, Source};
use whorl_math::simd::{Backend, Buffer};

type Complex = [f64; 2];

fn times(a: Complex, b: Complex) -> Complex {
    [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
}

fn conjugate(a: Complex) -> Complex {
    [a[0], -a[1]]
}

/// exp(iπ·j/size) for j below `size`.
fn roots(size: usize) -> Vec<Complex> {
    (0..size)
        .map(|index| (PI * index as f64 / size as f64).sin_cos())
        .map(|(sin, cos)| [cos, sin])
        .collect()
}

/// One radix-2 stage on blocks of `2·half` points.
fn stage(points: &mut [Complex], roots: &[Complex], half: usize, forward: bool) {
    for block in points.chunks_exact_mut(2 * half) {
        let (low, high) = block.split_at_mut(half);
        for ((a, b), &root) in low
            .iter_mut()
            .zip(high)
            .zip(roots.iter().step_by(roots.len() / half))
        {
            let other = if forward {
                *b
            } else {
                times(*b, conjugate(root))
            };
            let difference = [a[0] - other[0], a[1] - other[1]];
            *a = [a[0] + other[0], a[1] + other[1]];
            *b = if forward {
                times(difference, root)
            } else {
                difference
            };
        }
    }
}

/// The cyclic convolution, times the length.
fn convolve(mut operands: [Vec<Complex>; 2], roots: &[Complex]) -> Vec<Complex> {
    let halves = (0..operands[0].len().ilog2()).map(|log| 1 << log);
    for points in &mut operands {
        halves
            .clone()
            .rev()
            .for_each(|half| stage(points, roots, half, true));
    }
    let mut product: Vec<_> = operands[0]
        .iter()
        .zip(&operands[1])
        .map(|(&a, &b)| times(a, b))
        .collect();
    halves.for_each(|half| stage(&mut product, roots, half, false));
    product
}

fn redundant(operands: &[Buffer; 2], roots: &[Complex]) -> Vec<f64> {
    let size = roots.len();
    let doubled = |f: &Buffer| {
        [1.0, -1.0]
            .iter()
            .flat_map(|sign| f.iter().map(move |x| [sign * x, 0.0]))
            .collect()
    };
    convolve(operands.each_ref().map(doubled), roots)[..size]
        .iter()
        .map(|z| z[0] / (4 * size) as f64)
        .collect()
}

fn folded(operands: &[Buffer; 2], roots: &[Complex]) -> Vec<f64> {
    let half = roots.len() / 2;
    let twisted = |f: &Buffer| {
        (0..half)
            .map(|j| times([f[j], f[j + half]], roots[j]))
            .collect()
    };
    let product = convolve(operands.each_ref().map(twisted), roots);
    let untwisted: Vec<_> = product
        .iter()
        .zip(roots)
        .map(|(&z, &root)| times(z, conjugate(root)))
        .collect();
    (0..2)
        .flat_map(|part| untwisted.iter().map(move |z| z[part] / half as f64))
        .collect()
}

fn main() {
    println!("| N | Redundant, µs | Error | Folded, µs | Error | Folded and tuned, µs | Error |");
    println!("|---|---|---|---|---|---|---|");
    let mut rng = MaskRng::new(&[0; 32], 0);
    for size in (10..=14).map(|log| 1usize << log) {
        let integers: [Vec<i64>; 2] = [(); 2].map(|()| {
            (0..size)
                .map(|_| rng.below(1 << 18) as i64 - (1 << 17))
                .collect()
        });
        let exact = schoolbook_product(
            &integers[0].iter().map(|&x| x as u64).collect::<Vec<_>>(),
            &integers[1],
        );
        let operands =
            integers.map(|f| Buffer::from_slice(&f.iter().map(|&x| x as f64).collect::<Vec<_>>()));
        let (roots, fft) = (roots(size), Fft::new(size, Backend::detect()));
        let [mut left, mut right, mut spectrum, mut product] =
            [(); 4].map(|()| Buffer::zeroed(size));
        let mut tuned = || {
            fft.forward(&operands[0], 1.0, &mut left);
            fft.forward(&operands[1], fft.normalisation(), &mut right);
            spectrum.fill(0.0);
            fft.multiply_add(&left, &right, &mut spectrum);
            fft.inverse(&mut spectrum, &mut product);
            product.to_vec()
        };
        let mut methods: [&mut dyn FnMut() -> Vec<f64>; 3] = [
            &mut || redundant(&operands, &roots),
            &mut || folded(&operands, &roots),
            &mut tuned,
        ];
        let mut runs = [const { (Vec::new(), 0f64) }; 3];
        for _ in 0..51 {
            for (method, (times, error)) in methods.iter_mut().zip(&mut runs) {
                method();
                let start = Instant::now();
                let found = method();
                times.push(start.elapsed().as_secs_f64() * 1e6);
                *error = found
                    .iter()
                    .zip(&exact)
                    .map(|(x, &exact)| (x - exact as i64 as f64).abs())
                    .fold(0.0, f64::max);
            }
        }
        let cells = runs.map(|(mut times, error)| {
            times.sort_by(f64::total_cmp);
            format!("{:.1} | {error:.1e}", times[times.len() / 2])
        });
        println!("| {size} | {} |", cells.join(" | "));
    }
}
