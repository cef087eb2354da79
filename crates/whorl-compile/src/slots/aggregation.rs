//! Totals over the rows of a table: logic that chooses rows, and exact integer arithmetic under a sum.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_traits::Zero;
use rustc_hash::FxHashMap;
use whorl_program::arithmetic::Arithmetic;

use super::chains;
use super::forms::{Builder, Form};
use super::limbs::{Limb, Recipe, Splitter};
use super::readout::Readout;
use crate::logic::{Logic, Signal};

/// The most limbs of all totals together. Each takes a product and a key switch for every chunk of rows.
pub const MAX_LIMBS: usize = 1 << 14;

/// The clear side of a table: the digit of a column, a part of it and a row.
pub type Digits<'a> = &'a (dyn Fn(usize, usize, usize) -> u32 + Sync);

/// Why totals cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "a total over {rows} rows could wrap modulo {modulus}; use fewer rows, fewer factors, or narrower limbs for the columns that are only summed"
    )]
    TooManyRows { rows: u64, modulus: u64 },
    #[error(
        "the totals take more than {MAX_LIMBS} limbs; ask for fewer groups or totals, or for narrower ones"
    )]
    TooManyLimbs,
}

/// An integer that each row has. It belongs to the [`Aggregation`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Atom {
    One,
    /// A bit, or a limb of a column with its largest value.
    Digit(Signal, u32),
    Product(Number, Number),
}

/// A sum of multiples of atoms.
pub(super) type Linear = BTreeMap<Atom, BigInt>;

#[derive(Clone, Copy, Debug)]
struct Total {
    mask: Signal,
    number: Number,
    /// Whether only its being zero or not is to be told.
    is_blinded: bool,
}

/// Totals to take over a table, and all that they depend on.
#[derive(Clone, Debug, Default)]
pub struct Aggregation {
    logic: Logic,
    /// The column and part of each input of the logic.
    parts: Vec<(usize, usize)>,
    part_signals: FxHashMap<(usize, usize), Signal>,
    /// The bits in a part of each column that was asked for.
    part_bits: BTreeMap<usize, u32>,
    numbers: Vec<Linear>,
    known: FxHashMap<Linear, Number>,
    totals: Vec<Total>,
}

impl Aggregation {
    /// Where conditions are built. Its inputs come from [`Self::bits`] alone.
    pub fn logic(&mut self) -> &mut Logic {
        &mut self.logic
    }

    /// The bits of a column, lowest first.
    pub fn bits(&mut self, column: usize, width: u32) -> Vec<Signal> {
        self.part_bits.insert(column, 1);
        (0..width).map(|part| self.part(column, part)).collect()
    }

    /// An unsigned column that is stored in limbs of `limb_bits` bits, from 1 to 31.
    pub fn limbs(&mut self, column: usize, width: u32, limb_bits: u32) -> Number {
        self.part_bits.insert(column, limb_bits);
        let mut linear = Linear::new();
        for part in 0..width.div_ceil(limb_bits) {
            let shift = part * limb_bits;
            let largest = (1 << limb_bits.min(width - shift)) - 1;
            let digit = Atom::Digit(self.part(column, part), largest);
            linear.insert(digit, BigInt::from(1) << shift);
        }
        self.intern(linear)
    }

    /// The integer with these bits, lowest first, in two's complement if it is `signed`.
    pub fn word(&mut self, bits: &[Signal], signed: bool) -> Number {
        let mut linear = Linear::new();
        for (position, &bit) in bits.iter().enumerate() {
            let is_sign = signed && position + 1 == bits.len();
            let atom = match bit.as_constant() {
                Some(false) => continue,
                Some(true) => Atom::One,
                None => Atom::Digit(bit, 1),
            };
            *linear.entry(atom).or_default() += BigInt::from(1 - 2 * i8::from(is_sign)) << position;
        }
        self.intern(linear)
    }

    pub fn constant(&mut self, value: impl Into<BigInt>) -> Number {
        self.intern([(Atom::One, value.into())].into())
    }

    pub fn add(&mut self, x: Number, y: Number) -> Number {
        let mut sum = self.numbers[x.0].clone();
        for (&atom, weight) in &self.numbers[y.0] {
            *sum.entry(atom).or_default() += weight;
        }
        self.intern(sum)
    }

    pub fn sub(&mut self, x: Number, y: Number) -> Number {
        let negated = self.scaled(y, &BigInt::from(-1));
        self.add(x, negated)
    }

    pub fn mul(&mut self, x: Number, y: Number) -> Number {
        match (self.as_constant(x), self.as_constant(y)) {
            (Some(factor), _) => self.scaled(y, &factor),
            (_, Some(factor)) => self.scaled(x, &factor),
            _ => self.intern([(Atom::Product(x.min(y), x.max(y)), 1.into())].into()),
        }
    }

    /// `x` where `condition` holds, and 0 elsewhere.
    pub fn when(&mut self, condition: Signal, x: Number) -> Number {
        let bit = self.word(&[condition], false);
        self.mul(bit, x)
    }

    /// Asks for the sum of `x` over the rows where `mask` holds, and gives its place in the answer.
    pub fn sum(&mut self, mask: Signal, x: Number) -> usize {
        self.total(mask, x, false)
    }

    /// The same for the number of those rows.
    pub fn count(&mut self, mask: Signal) -> usize {
        let one = self.constant(1);
        self.total(mask, one, false)
    }

    /// The same for 1 if there is such a row, and 0 if not. The result does not tell how many there are.
    pub fn any(&mut self, mask: Signal) -> usize {
        let one = self.constant(1);
        self.total(mask, one, true)
    }

    /// The program for totals over at most `rows` rows, modulo a prime.
    pub fn lower(&self, modulus: u64, rows: u64) -> Result<Lowered, Error> {
        let limbs = self.split(modulus, rows)?;
        let mut builder = Builder::new(modulus);
        let roots = self.roots();
        let forms = chains::lower(&self.logic, &roots, &mut builder);
        let forms: FxHashMap<Signal, Form> = roots.iter().map(|root| root.0).zip(forms).collect();
        let present = builder.present();

        let mut readout = Readout::default();
        let mut outputs = Vec::new();
        let mut places = FxHashMap::default();
        for (total, limbs) in self.totals.iter().zip(limbs) {
            let mask = &forms[&total.mask];
            let mut weights = Vec::new();
            for limb in limbs {
                let value = built(&limb.recipe, &forms, &mut builder);
                // Spare slots are cleared in the factor that has a level to spare.
                let (early, late) = match builder.depth(mask) > builder.depth(&value) {
                    true => (&value, mask),
                    false => (mask, &value),
                };
                let early = builder.product(&present, early);
                let chosen = builder.product(&early, late);
                let step = builder.step(&chosen);
                let least = limb.low.min(0) * rows as i64;
                let place = places.entry((step, least, total.is_blinded));
                let place = *place.or_insert_with(|| {
                    outputs.push(step);
                    readout.add_limb(least, total.is_blinded)
                });
                weights.push((place, limb.weight));
            }
            if outputs.len() > MAX_LIMBS {
                return Err(Error::TooManyLimbs);
            }
            readout.add_total(weights);
        }
        Ok(Lowered {
            program: builder.finish(&outputs),
            parts: self.parts.clone(),
            part_bits: self.part_bits.clone(),
            readout,
        })
    }

    /// The limbs of each total.
    fn split(&self, modulus: u64, rows: u64) -> Result<Vec<Vec<Limb>>, Error> {
        let room = ((modulus - 1) / rows.max(1)) as i64;
        let mut splitter = Splitter::new(&self.numbers);
        let mut all = Vec::new();
        for total in &self.totals {
            let limbs = splitter.split(total.number, room);
            let limbs = limbs.ok_or(match splitter.met_limit() {
                true => Error::TooManyLimbs,
                false => Error::TooManyRows { rows, modulus },
            })?;
            let is_empty = total.mask == Signal::FALSE;
            all.push(if is_empty { Vec::new() } else { limbs.to_vec() });
        }
        Ok(all)
    }

    /// The signals that the totals read, each with the number of products that follow it.
    fn roots(&self) -> Vec<(Signal, usize)> {
        let mut roots = Vec::new();
        let mut tails = vec![0; self.numbers.len()];
        for total in &self.totals {
            roots.push((total.mask, 1));
            tails[total.number.0] = 1;
        }
        for (index, linear) in self.numbers.iter().enumerate().rev() {
            let tail = tails[index];
            for &atom in linear.keys().filter(|_| tail > 0) {
                match atom {
                    Atom::One => {}
                    Atom::Digit(signal, _) => roots.push((signal, tail)),
                    Atom::Product(x, y) => {
                        tails[x.0] = tails[x.0].max(tail + 1);
                        tails[y.0] = tails[y.0].max(tail + 1);
                    }
                }
            }
        }
        roots
    }

    fn total(&mut self, mask: Signal, number: Number, is_blinded: bool) -> usize {
        self.totals.push(Total {
            mask,
            number,
            is_blinded,
        });
        self.totals.len() - 1
    }

    fn part(&mut self, column: usize, part: u32) -> Signal {
        let place = (column, part as usize);
        *self.part_signals.entry(place).or_insert_with(|| {
            self.parts.push(place);
            self.logic.input()
        })
    }

    fn as_constant(&self, x: Number) -> Option<BigInt> {
        let linear = &self.numbers[x.0];
        let is_constant = linear.keys().all(|&atom| atom == Atom::One);
        is_constant.then(|| linear.values().sum())
    }

    fn scaled(&mut self, x: Number, factor: &BigInt) -> Number {
        let terms = self.numbers[x.0].iter();
        self.intern(terms.map(|(&atom, by)| (atom, by * factor)).collect())
    }

    fn intern(&mut self, mut linear: Linear) -> Number {
        linear.retain(|_, weight| !weight.is_zero());
        *self.known.entry(linear).or_insert_with_key(|linear| {
            self.numbers.push(linear.clone());
            Number(self.numbers.len() - 1)
        })
    }
}

fn built(recipe: &Recipe, forms: &FxHashMap<Signal, Form>, builder: &mut Builder) -> Form {
    match recipe {
        Recipe::One => builder.sum(1, &[]),
        Recipe::Digit(signal) => forms[signal].clone(),
        Recipe::Product(x, y) => {
            let [x, y] = [x, y].map(|factor| built(factor, forms, builder));
            builder.product(&x, &y)
        }
        Recipe::Sum(terms) => {
            let mut sum = Form::default();
            for (weight, term) in terms {
                let term = built(term, forms, builder);
                sum = builder.sum(0, &[(1, &sum), (*weight, &term)]);
            }
            builder.shortened(sum)
        }
    }
}

/// Totals as a program, each of whose outputs is a limb to be added up over the rows.
#[derive(Clone, Debug)]
pub struct Lowered {
    program: Arithmetic,
    parts: Vec<(usize, usize)>,
    part_bits: BTreeMap<usize, u32>,
    readout: Readout,
}

impl Lowered {
    pub fn program(&self) -> &Arithmetic {
        &self.program
    }

    /// The column and part of each of the program's inputs.
    pub fn parts(&self) -> &[(usize, usize)] {
        &self.parts
    }

    /// The bits that a part of this column was taken to have.
    pub fn part_bits(&self, column: usize) -> Option<u32> {
        self.part_bits.get(&column).copied()
    }

    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    pub fn depth(&self) -> usize {
        self.program.depth()
    }

    pub fn products(&self) -> usize {
        self.program.products()
    }

    pub fn limbs(&self) -> usize {
        self.program.outputs().len()
    }

    /// The totals over clear rows, by the same program and the same limbs as under encryption.
    pub fn simulate(&self, rows: usize, digit: Digits) -> Vec<BigInt> {
        /// Bounds the memory: every limb of so many rows is held.
        const ROWS_AT_ONCE: usize = 1024;
        let modulus = self.program.modulus();
        let mut sums = vec![0; self.limbs()];
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            let input = |index: usize, row: usize| {
                let (column, part) = self.parts[index];
                digit(column, part, first + row)
            };
            let limbs = self.program.simulate(ROWS_AT_ONCE.min(rows - first), input);
            for (sum, values) in sums.iter_mut().zip(limbs) {
                *sum = (*sum + values.into_iter().map(u64::from).sum::<u64>()) % modulus;
            }
        }
        let totals = self.readout.totals(&sums, modulus);
        totals.expect("a readout suits its own program")
    }
}
