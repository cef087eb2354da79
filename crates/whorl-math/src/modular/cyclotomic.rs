//! The shape of Z[X]/Φ_m: a product of one axis for each prime power in m.

use std::ops::SubAssign;

use super::tile::{LARGEST_RADIX, frequencies};
use super::{Modulus, WIDTH, gcd, prime_powers};

/// The order in which a ring's coefficients and values are held, whatever the modulus.
///
/// Coefficients are in the powerful basis, shifted along each odd prime ℓ to ζ, ..., ζ^(ℓ−1). The shift
/// is a unit, so sizes are unchanged; in return evaluation is a cyclic convolution (Rader, 1968).
#[derive(Clone, Debug)]
pub struct Cyclotomic {
    index: u64,
    pub(super) axes: Vec<Axis>,
    exponents: Vec<u32>,
    points: Vec<u32>,
    /// Where each unit stands in `points`.
    positions: Vec<u32>,
}

/// The axis of ℓ^k: a convolution of length ℓ − 1, then a cyclic transform of length ℓ^(k−1).
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub prime: u64,
    pub power: u64,
    /// The units modulo ℓ in the convolution's order.
    pub units: Vec<u64>,
    /// The convolution's own axes: coprime prime powers, or one padded power of two.
    pub cycles: Vec<usize>,
    /// The cyclic transform as rows × columns, so that it fills the lanes even on its own.
    pub split: [usize; 2],
}

impl Axis {
    fn new(prime: u64, power: u64) -> Self {
        let (field, factors) = (Modulus::new(prime), prime_powers(prime - 1));
        let mut orders: Vec<_> = factors.iter().map(|&(_, order)| order as usize).collect();
        let mut cycles = orders.clone();
        if factors.iter().any(|&(radix, _)| radix > LARGEST_RADIX) {
            (orders, cycles) = (
                vec![prime as usize - 1],
                vec![(2 * prime as usize - 3).next_power_of_two()],
            );
        }
        let units = orders.iter().fold(vec![1], |units: Vec<u64>, &order| {
            let powers: Vec<_> = field
                .powers(field.root_of_unity(order as u64))
                .take(order)
                .collect();
            units
                .iter()
                .flat_map(|&unit| powers.iter().map(move |&power| field.mul(unit, power)))
                .collect()
        });
        let tail = power / prime;
        let rows = if tail > 64 {
            prime.pow(tail.ilog(prime) / 2)
        } else {
            1
        };
        Self {
            prime,
            power,
            units,
            cycles,
            split: [rows as usize, (tail / rows) as usize],
        }
    }

    pub fn tail(&self) -> usize {
        (self.power / self.prime) as usize
    }

    pub fn len(&self) -> usize {
        self.units.len() * self.tail()
    }

    fn exponents(&self) -> Vec<u64> {
        let tail = self.tail() as u64;
        let leading = |unit: u64| if self.prime == 2 { 0 } else { unit * tail };
        self.units
            .iter()
            .flat_map(|&unit| leading(unit)..leading(unit) + tail)
            .collect()
    }

    fn points(&self) -> Vec<u64> {
        let ([rows, columns], field) = (self.split.map(frequencies), Modulus::new(self.prime));
        let mut points = Vec::new();
        for first in self.units.iter().map(|&unit| field.invert(unit)) {
            for row in &rows {
                points.extend(
                    columns
                        .iter()
                        .map(|column| first + self.prime * (row + rows.len() * column) as u64),
                );
            }
        }
        points
    }
}

impl Cyclotomic {
    /// The ring whose index is the product of these coprime numbers. The values of the subring of the
    /// last of them repeat, in their own order, all along this ring's values.
    pub fn new(factors: &[u64]) -> Self {
        let index = factors.iter().product();
        let powers = factors.iter().flat_map(|&factor| prime_powers(factor));
        let axes: Vec<_> = powers
            .map(|(prime, power)| Axis::new(prime, power))
            .collect();
        let m = Modulus::new(index);
        let combine = |along: fn(&Axis) -> Vec<u64>| {
            axes.iter().fold(vec![0u32], |sums, axis| {
                let rest = index / axis.power;
                let one_here = rest * Modulus::new(axis.power).invert(rest);
                let parts: Vec<_> = along(axis)
                    .into_iter()
                    .map(|part| m.mul(part, one_here))
                    .collect();
                let with = |sum: u32| {
                    parts
                        .iter()
                        .map(move |part| ((u64::from(sum) + part) % index) as u32)
                };
                sums.into_iter().flat_map(with).collect()
            })
        };
        let (exponents, points) = (combine(Axis::exponents), combine(Axis::points));
        let mut positions = vec![u32::MAX; index as usize];
        for (position, &point) in (0..).zip(&points) {
            positions[point as usize] = position;
        }
        Self {
            index,
            axes,
            exponents,
            points,
            positions,
        }
    }

    /// m.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// φ(m).
    pub fn degree(&self) -> usize {
        self.points.len()
    }

    /// The length of a slice that holds one element, with zeros after it.
    pub fn padded_len(&self) -> usize {
        self.degree().next_multiple_of(WIDTH)
    }

    /// Coefficient i is that of X to the power `exponents()[i]`.
    pub fn exponents(&self) -> &[u32] {
        &self.exponents
    }

    /// Value i is taken at the root of unity to the power `points()[i]`.
    pub fn points(&self) -> &[u32] {
        &self.points
    }

    /// The values' positions, by rising power of the root: an order that no algorithm shapes.
    pub fn natural_order(&self) -> impl Iterator<Item = usize> {
        self.positions
            .iter()
            .filter(|&&position| position != u32::MAX)
            .map(|&position| position as usize)
    }

    /// The position that each value of a(X^unit) has among the values of a(X).
    pub fn automorphism(&self, unit: u64) -> Vec<u32> {
        self.points
            .iter()
            .map(|&point| self.positions[(u64::from(point) * unit % self.index) as usize])
            .collect()
    }

    /// A prime has this ring's transform if it is 1 modulo this.
    pub fn root_order(&self) -> u64 {
        let cycles = self
            .axes
            .iter()
            .flat_map(|axis| &axis.cycles)
            .map(|&cycle| cycle as u64);
        cycles
            .chain([2])
            .fold(self.index, |order, cycle| order / gcd(order, cycle) * cycle)
    }

    /// The coefficients of a polynomial given modulo X^m − 1, which is used as scratch.
    pub fn reduce<T: Copy + SubAssign>(&self, cyclic: &mut [T]) -> Vec<T> {
        let m = cyclic.len();
        for axis in &self.axes {
            let (prime, absent) = (axis.prime as usize, usize::from(axis.prime == 2));
            // The ℓ powers that lie m/ℓ apart sum to zero, and one of them is not in the basis.
            for exponent in (0..m).filter(|e| e % axis.power as usize / axis.tail() == absent) {
                let excess = cyclic[exponent];
                (1..prime).for_each(|step| cyclic[(exponent + step * (m / prime)) % m] -= excess);
            }
        }
        self.exponents
            .iter()
            .map(|&exponent| cyclic[exponent as usize])
            .collect()
    }

    /// The inverse of [`reduce`](Self::reduce), with zeros at the powers outside the basis.
    pub fn spread<T: Copy + Default>(&self, coefficients: &[T]) -> Vec<T> {
        let mut cyclic = vec![T::default(); self.index as usize];
        for (&exponent, &coefficient) in self.exponents.iter().zip(coefficients) {
            cyclic[exponent as usize] = coefficient;
        }
        cyclic
    }
}
