//! The roots of unity that the FFT and the monomials' spectra use.
//!
//! With ζ = exp(iπ/N), the moduli form a binary tree. Node 1 is X^(N/2) − i; node t splits, by its
//! twiddle w, into nodes 2t (X^m − w) and 2t + 1 (X^m + w). Node N/2 + p is the point ζ^(1 + 4·reverse(p)).

use crate::simd::Buffer;

/// Within a vector the exponents differ by multiples of N/16, so a monomial's pattern has this period.
pub const LANE_PERIOD: usize = 32;

pub struct Twiddles {
    /// For node t, the powers u, u², u³ of its first child's twiddle.
    pub nodes: Vec<[[f64; 2]; 3]>,
    /// For each leaf of four vectors, the twiddle vectors of the stages that pair lanes.
    pub leaves: Buffer,
    /// ζ^0 .. ζ^(2N − 1).
    pub powers: Vec<[f64; 2]>,
    /// For each vector of a spectrum, the exponent of its first point.
    pub vector_exponents: Vec<u32>,
    /// For a = 0 .. `LANE_PERIOD`, the spectrum of X^a in any vector, divided by its first point.
    pub lane_patterns: Buffer,
}

impl Twiddles {
    pub fn new(size: usize, lanes: usize) -> Self {
        let powers: Vec<_> = (0..2 * size)
            .map(|exponent| power(exponent, size))
            .collect();
        let points = size / 2;
        // The exponent of c in node t's modulus X^m − c; a node's twiddle is its first child's c.
        let mut exponents = vec![size / 2; 2 * points];
        for node in 2..2 * points {
            exponents[node] = exponents[node / 2] / 2 + node % 2 * size;
        }
        let radix4 = |node: usize, power: usize| powers[power * exponents[4 * node] % (2 * size)];
        let first_leaf = points / (4 * lanes);
        let nodes = (0..2 * first_leaf)
            .map(|node| [1, 2, 3].map(|power| radix4(node, power)))
            .collect();

        let push = |table: &mut Vec<f64>, lane_value: &dyn Fn(usize) -> [f64; 2]| {
            table
                .extend((0..2).flat_map(|part| (0..lanes).map(move |lane| lane_value(lane)[part])));
        };
        let mut leaves = Vec::new();
        for leaf in first_leaf..2 * first_leaf {
            if lanes >= 4 {
                for power in 1..=3 {
                    push(&mut leaves, &|lane| {
                        radix4(4 * leaf + lane / (lanes / 4), power)
                    });
                }
            }
            if lanes != 4 {
                for vector in [0, 2] {
                    push(&mut leaves, &|lane| {
                        powers[exponents[4 * lanes * leaf + position(lanes, vector, lane)]]
                    });
                }
            }
        }

        let exponent = |vector: usize, lane: usize| {
            exponents[points + vector / 4 * 4 * lanes + position(lanes, vector % 4, lane)]
        };
        let mut lane_patterns = Vec::new();
        for a in 0..LANE_PERIOD {
            push(&mut lane_patterns, &|lane| {
                powers[a * (exponent(0, lane) - exponent(0, 0)) % (2 * size)]
            });
        }
        Self {
            nodes,
            leaves: Buffer::from_slice(&leaves),
            vector_exponents: (0..points / lanes)
                .map(|vector| exponent(vector, 0) as u32)
                .collect(),
            lane_patterns: Buffer::from_slice(&lane_patterns),
            powers,
        }
    }
}

/// Which point of a leaf ends in this vector and lane, after the leaf's exchanges.
fn position(lanes: usize, vector: usize, lane: usize) -> usize {
    match lanes {
        2 => vector / 2 * 4 + lane * 2 + vector % 2,
        4 => lane * 4 + vector,
        _ => lane / 2 * 8 + vector / 2 * 4 + lane % 2 * 2 + vector % 2,
    }
}

/// ζ^exponent, from an angle within ±π/4, where its own rounding matters least.
fn power(exponent: usize, size: usize) -> [f64; 2] {
    let quadrant = (exponent + size / 4) / (size / 2);
    let rest = exponent as f64 - (quadrant * size / 2) as f64;
    let (sin, cos) = libm::sincos(std::f64::consts::PI * (rest / size as f64));
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][quadrant % 4]
}
