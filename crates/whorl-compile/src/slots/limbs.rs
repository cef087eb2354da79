//! Splitting an integer into limbs, each so small that its sum over all rows stays below the modulus.
//!
//! The *room* is the modulus over the number of rows. With room for 12 bits, a 24-bit price is two limbs, of weights 1
//! and 4,096. The factors of a product share the room: that price times a 4-bit discount is three limbs of 8 bits,
//! each times the discount. Whatever fits the room stays one limb, so that its result tells nothing but the total.

use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};
use rustc_hash::FxHashMap;

use super::aggregation::{Atom, Linear, MAX_LIMBS, Number};
use crate::logic::Signal;

/// A factor's room is rounded down to this many leading bits, so that the search meets few different ones.
const ROOM_PRECISION: u32 = 3;

pub enum Recipe {
    One,
    Digit(Signal),
    Product(Rc<Recipe>, Rc<Recipe>),
    Sum(Vec<(i64, Rc<Recipe>)>),
}

/// `weight` times a value from `low` to `high`.
#[derive(Clone)]
pub struct Limb {
    pub weight: BigInt,
    pub low: i64,
    pub high: i64,
    pub recipe: Rc<Recipe>,
}

/// The room that values in this range take. It includes the 0 of a row that is not chosen.
fn extent(low: i128, high: i128) -> i128 {
    high.max(0) - low.min(0)
}

impl Limb {
    fn new(low: i64, high: i64, recipe: Recipe) -> Self {
        Self {
            weight: 1.into(),
            low,
            high,
            recipe: Rc::new(recipe),
        }
    }

    fn extent(&self) -> i64 {
        extent(self.low.into(), self.high.into()) as i64
    }

    fn times(&self, other: &Self) -> Self {
        let corners = [self.low, self.high].map(|x| [x * other.low, x * other.high]);
        let corners = corners.as_flattened().iter().copied();
        Self {
            weight: &self.weight * &other.weight,
            low: corners.clone().fold(i64::MAX, i64::min),
            high: corners.fold(i64::MIN, i64::max),
            recipe: Rc::new(Recipe::Product(self.recipe.clone(), other.recipe.clone())),
        }
    }
}

pub struct Splitter<'a> {
    numbers: &'a [Linear],
    known: FxHashMap<(Number, i64), Option<Rc<[Limb]>>>,
    met_limit: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(numbers: &'a [Linear]) -> Self {
        Self {
            numbers,
            known: FxHashMap::default(),
            met_limit: false,
        }
    }

    /// Whether some split was given up for having too many limbs.
    pub fn met_limit(&self) -> bool {
        self.met_limit
    }

    /// `None` if a stored limb does not fit the room, or if there would be too many.
    pub fn split(&mut self, number: Number, room: i64) -> Option<Rc<[Limb]>> {
        if let Some(known) = self.known.get(&(number, room)) {
            return known.clone();
        }
        let limbs = self.terms(number, room).map(|terms| gathered(terms, room));
        let limbs: Option<Rc<[Limb]>> = limbs.map(Rc::from);
        self.known.insert((number, room), limbs.clone());
        limbs
    }

    /// Limbs that each fit, before any are put together.
    fn terms(&mut self, number: Number, room: i64) -> Option<Vec<Limb>> {
        let mut terms = Vec::new();
        for (&atom, weight) in &self.numbers[number.0] {
            let limbs = match atom {
                Atom::One => vec![Limb::new(1, 1, Recipe::One)],
                Atom::Digit(bit, most) => vec![Limb::new(0, most.into(), Recipe::Digit(bit))],
                Atom::Product(x, y) => self.product(x, y, room)?,
            };
            for mut limb in limbs {
                if limb.extent() > room {
                    return None;
                }
                limb.weight *= weight;
                terms.push(limb);
            }
            if terms.len() > MAX_LIMBS {
                self.met_limit = true;
                return None;
            }
        }
        Some(terms)
    }

    /// Tries each way to share the room, and keeps the one with the fewest limbs.
    fn product(&mut self, x: Number, y: Number, room: i64) -> Option<Vec<Limb>> {
        let mut ways = Vec::new();
        for bits in 1..=room.checked_ilog2()? + 1 {
            let Some(left) = self.split(x, room.min((1 << bits) - 1)) else {
                continue;
            };
            let taken = left.iter().map(Limb::extent).max().unwrap_or(1);
            let rest = room / taken.max(1);
            let dropped = (rest.ilog2() + 1).saturating_sub(ROOM_PRECISION);
            let is_whole = left.len() <= 1;
            if let Some(right) = self.split(y, rest >> dropped << dropped) {
                ways.push((left, right));
            }
            if is_whole {
                break;
            }
        }
        let ways = ways.into_iter();
        let (left, right) = ways.min_by_key(|(left, right)| left.len() * right.len())?;
        if left.len() * right.len() > MAX_LIMBS {
            self.met_limit = true;
            return None;
        }
        let row = |x: &Limb| right.iter().map(|y| x.times(y)).collect::<Vec<_>>();
        Some(left.iter().flat_map(row).collect())
    }
}

/// Puts terms together into few limbs. Each limb takes the widest window of their weights' bits that fits.
fn gathered(mut terms: Vec<Limb>, room: i64) -> Vec<Limb> {
    let mut unit = BigInt::ZERO;
    for term in &terms {
        let mut other = term.weight.abs();
        while !other.is_zero() {
            let remainder = &unit % &other;
            unit = std::mem::replace(&mut other, remainder);
        }
    }
    for term in &mut terms {
        term.weight /= &unit;
    }
    let whole: Option<Vec<i64>> = terms.iter().map(|term| term.weight.to_i64()).collect();
    if let Some(limb) = whole.and_then(|weights| combined(&terms, &weights, room)) {
        return vec![scaled(limb, &unit)];
    }

    // A term that fills half the room has no company, so its weight need not be cut up.
    let (mut limbs, mut rest): (Vec<_>, Vec<_>) =
        terms.into_iter().partition(|term| 2 * term.extent() > room);
    while let Some(start) = rest.iter().filter_map(|x| x.weight.trailing_zeros()).min() {
        let (digits, limb) = window(&rest, start, room);
        for (term, digit) in rest.iter_mut().zip(digits) {
            term.weight -= BigInt::from(digit) << start;
        }
        rest.retain(|term| !term.weight.is_zero());
        limbs.push(scaled(limb, &(BigInt::from(1) << start)));
    }
    limbs.into_iter().map(|limb| scaled(limb, &unit)).collect()
}

/// The next limb, with each term's multiple in it. Some weight has the bit `start`, and none a lower one.
fn window(terms: &[Limb], start: u64, room: i64) -> (Vec<i64>, Limb) {
    let mut digits = vec![0; terms.len()];
    let mut best = None;
    for bit in 0..=u64::from(room.ilog2()) {
        let mut wider = digits.clone();
        for (digit, term) in wider.iter_mut().zip(terms) {
            let sign = if term.weight.is_negative() { -1 } else { 1 };
            *digit += sign * (i64::from(term.weight.magnitude().bit(start + bit)) << bit);
        }
        if bit == 0 {
            // Even one column of bits may be too tall. What is left of it goes to later limbs.
            let mut taken = 0;
            for (digit, term) in wider.iter_mut().zip(terms) {
                taken += digit.abs() * term.extent();
                *digit *= i64::from(taken <= room);
            }
        }
        let Some(limb) = combined(terms, &wider, room) else {
            break;
        };
        digits = wider;
        best = Some(limb);
    }
    (digits, best.expect("each term fits by itself"))
}

/// The terms' values with these multiples as one limb, if there are any and they fit.
fn combined(terms: &[Limb], multiples: &[i64], room: i64) -> Option<Limb> {
    let used = terms.iter().zip(multiples.iter().copied());
    let used: Vec<_> = used.filter(|&(_, multiple)| multiple != 0).collect();
    match used[..] {
        [] => return None,
        [(term, multiple)] => {
            return Some(Limb {
                weight: multiple.into(),
                ..term.clone()
            });
        }
        _ => {}
    }
    let (mut low, mut high) = (0, 0);
    for &(term, multiple) in &used {
        let ends = [term.low, term.high].map(|end| i128::from(end) * i128::from(multiple));
        low += ends[0].min(ends[1]);
        high += ends[0].max(ends[1]);
    }
    let parts = used.iter().map(|(term, by)| (*by, term.recipe.clone()));
    let fits = extent(low, high) <= room.into();
    fits.then(|| Limb::new(low as i64, high as i64, Recipe::Sum(parts.collect())))
}

fn scaled(mut limb: Limb, factor: &BigInt) -> Limb {
    limb.weight *= factor;
    limb
}
