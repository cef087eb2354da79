//! Between a plaintext's coefficients and its slots, in the clear.
//!
//! A slot is the plaintext's value at a root of unity in the Galois ring. The inner factor's ring is
//! evaluated from tables, and the outer factors by a Fourier transform over the Galois ring.

use whorl_math::modular::Cyclotomic;

use super::dft::{dft, multiples};
use super::galois::{Element, GaloisRing};
use crate::Params;

/// Works modulo the widest plaintext modulus; its results hold modulo every divisor of that.
pub struct Encoder {
    pub galois: GaloisRing,
    /// The powers of a root of unity whose order is the outer factors' product.
    pub outer_roots: Vec<Element>,
    /// The powers of a root ζ whose order is the inner factor n.
    pub inner_roots: Vec<Element>,
    /// Row i holds Tr(Y^i·ζ^−e)/n for each e.
    traces: Vec<Vec<u32>>,
    pub outer_units: Vec<usize>,
    pub inner_units: Vec<usize>,
}

impl Encoder {
    pub fn new(params: &Params) -> Self {
        let hypercube = &params.hypercube;
        let galois = GaloisRing::new(
            params.literal().p,
            params.widest_plaintext_modulus(),
            hypercube.slot_degree,
        );
        let m = hypercube.index.get();
        let t = galois.modulus;
        let inner = hypercube.inner;
        let root = galois.root_of_unity(m);
        let outer = m / inner;
        let outer_roots = galois.powers(&galois.pow(&root, inner), outer as usize);
        let inner_roots = galois.powers(&galois.pow(&root, outer), inner as usize);

        let degree = galois.degree();
        let reciprocal = t.invert(inner);
        let monomial = |power: usize| {
            galois.mul(
                &galois.monomial(power / 2),
                &galois.monomial(power.div_ceil(2)),
            )
        };
        let of_powers: Vec<_> = (0..2 * degree - 1)
            .map(|power| t.mul(galois.trace(&monomial(power)), reciprocal) as u32)
            .collect();
        let mut traces = vec![Vec::new(); degree];
        for root in inner_roots[..1].iter().chain(inner_roots[1..].iter().rev()) {
            let mut sums = vec![0; degree];
            for (j, &c) in root.iter().enumerate() {
                galois.accumulate(&mut sums, c, &of_powers[j..]);
            }
            for (row, trace) in traces.iter_mut().zip(galois.finish(&sums)) {
                row.push(trace);
            }
        }
        let units = |dimensions, factor: u64| {
            hypercube
                .units(dimensions)
                .iter()
                .map(|unit| (unit % factor) as usize)
                .collect()
        };
        let outer_units = units(hypercube.outer_dimensions(), outer);
        let inner_units = units(hypercube.inner_dimensions(), inner);
        Self {
            galois,
            outer_roots,
            inner_roots,
            traces,
            outer_units,
            inner_units,
        }
    }

    /// The element of the inner ring with these slots, modulo X^n − 1.
    pub fn encode_inner<'a>(&self, slots: impl IntoIterator<Item = &'a Element>) -> Vec<u32> {
        let n = self.inner_roots.len();
        let mut sums = vec![0; n];
        let mut traces = vec![0; n];
        for (value, &unit) in slots.into_iter().zip(&self.inner_units) {
            traces.fill(0);
            for (&c, row) in value.iter().zip(&self.traces) {
                self.galois.accumulate(&mut traces, c, row);
            }
            for (sum, at) in sums.iter_mut().zip(multiples(unit, n)) {
                *sum += traces[at];
            }
        }
        self.galois.finish(&sums)
    }

    /// The slots of an element of the inner ring, given modulo X^n − 1.
    pub fn decode_inner(&self, cyclic: &[u32]) -> Vec<Element> {
        let slot = |&unit: &usize| {
            let mut sums = vec![0; self.galois.degree()];
            for (&coefficient, power) in cyclic.iter().zip(multiples(unit, cyclic.len())) {
                self.galois
                    .accumulate(&mut sums, coefficient, &self.inner_roots[power]);
            }
            self.galois.finish(&sums)
        };
        self.inner_units.iter().map(slot).collect()
    }

    pub fn trace(&self, x: &Element) -> u32 {
        let t = self.galois.modulus;
        let over_n = x
            .iter()
            .zip(&self.traces)
            .map(|(&c, row)| t.mul(c.into(), row[0].into()))
            .sum();
        t.mul(over_n, self.inner_roots.len() as u64) as u32
    }

    fn outer_dft(&self, values: &[Element], inverse: bool) -> Vec<Element> {
        let order = self.outer_roots.len();
        let evaluate = |column: &[Element], k: usize| {
            let powers = multiples(if inverse { order - k % order } else { k }, order);
            let roots = powers.map(|power| &self.outer_roots[power]);
            self.galois.sum_of_products(column.iter().zip(roots))
        };
        let mut transformed = vec![Element::new(); order];
        dft(
            values,
            &mut transformed,
            &mut vec![Element::new(); order],
            &evaluate,
        );
        transformed
    }

    /// The coefficients, centred modulo `modulus`, of the plaintext that starts with these slots.
    /// A slot may be given with fewer coordinates than it has.
    pub fn encode(&self, shape: &Cyclotomic, slots: &[Element], modulus: u64) -> Vec<f64> {
        let galois = &self.galois;
        let outer = self.outer_roots.len();
        let inner = self.inner_roots.len();
        let reciprocal = galois.scalar(galois.modulus.invert(outer as u64));
        let column = |first: usize| {
            let mut values = vec![galois.scalar(0); outer];
            for (slot, &unit) in slots
                .iter()
                .skip(first)
                .step_by(self.inner_units.len())
                .zip(&self.outer_units)
            {
                values[unit] = galois.mul(slot, &reciprocal);
            }
            self.outer_dft(&values, true)
        };
        let columns: Vec<_> = (0..self.inner_units.len()).map(column).collect();
        let rows: Vec<_> = (0..outer)
            .map(|row| self.encode_inner(columns.iter().map(|column| &column[row])))
            .collect();
        centred(
            shape,
            (0..outer * inner).map(|e| rows[e % outer][e % inner]),
            modulus,
        )
    }

    /// The slots, modulo `modulus`, of the plaintext with these coefficients.
    pub fn decode(&self, shape: &Cyclotomic, coefficients: &[u32], modulus: u64) -> Vec<Element> {
        let outer = self.outer_roots.len();
        let inner = self.inner_roots.len();
        let mut rows = vec![0; outer * inner];
        for (&e, &coefficient) in shape.exponents().iter().zip(coefficients) {
            rows[e as usize % outer * inner + e as usize % inner] = coefficient;
        }
        let rows: Vec<_> = rows
            .chunks(inner)
            .map(|row| self.decode_inner(row))
            .collect();
        let column = |j: usize| {
            self.outer_dft(
                &rows.iter().map(|row| row[j].clone()).collect::<Vec<_>>(),
                false,
            )
        };
        let columns: Vec<_> = (0..self.inner_units.len()).map(column).collect();
        let reduced = |slot: &Element| {
            slot.iter()
                .map(|&c| (u64::from(c) % modulus) as u32)
                .collect()
        };
        self.outer_units
            .iter()
            .flat_map(|&unit| columns.iter().map(move |column| reduced(&column[unit])))
            .collect()
    }
}

/// The coefficients, centred modulo `modulus`, of a polynomial given modulo X^m − 1.
pub fn centred(
    shape: &Cyclotomic,
    cyclic: impl IntoIterator<Item = u32>,
    modulus: u64,
) -> Vec<f64> {
    let t = whorl_math::modular::Modulus::new(modulus);
    shape
        .reduce(&mut cyclic.into_iter().map(i64::from).collect::<Vec<_>>())
        .into_iter()
        .map(|c| t.float(t.reduce(c)))
        .collect()
}
