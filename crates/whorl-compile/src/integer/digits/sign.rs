//! Signum and what is built on it (Klemsa, Algorithms 9 to 12).

use super::add::{digit_at, shifted};
use super::machine::{Digit, Machine};
use crate::logic::Signal;

/// The number that a few digits spell, as a selector.
fn spelled(digits: &[Digit]) -> Vec<(Digit, i32)> {
    digits.iter().copied().zip([1, 2, 4, 8]).collect()
}

impl Machine {
    /// `function` of a number with the sign of `x`. It sees −15 to 15, and may depend only on the sign.
    pub fn of_sign(&mut self, x: &[Digit], function: fn(i32) -> i32) -> Digit {
        let mut level: Vec<Digit> = x
            .iter()
            .copied()
            .filter(|&digit| digit != Digit::ZERO)
            .collect();
        loop {
            // A digit below a copy of itself never decides.
            level.dedup();
            let (mut rest, mut signs) = (&level[..], Vec::new());
            while !rest.is_empty() {
                let group;
                (group, rest) = rest.split_at(self.group_length(rest));
                if group.len() == level.len() {
                    return self.lookup(&spelled(group), function);
                }
                signs.push(self.lookup(&spelled(group), i32::signum));
            }
            if signs.is_empty() {
                return Digit::constant(function(0));
            }
            level = signs;
        }
    }

    /// Four digits make a group, or three if that saves refreshing them. Copies of one wire can be too
    /// noisy even when fresh.
    fn group_length(&mut self, digits: &[Digit]) -> usize {
        let lengths = || [4, 3, 2].into_iter().map(|length| digits.len().min(length));
        let as_they_are = lengths()
            .take(2)
            .find(|&length| self.fits(&spelled(&digits[..length])));
        as_they_are
            .or_else(|| lengths().find(|&length| self.make_room(&spelled(&digits[..length]))))
            .unwrap_or(1)
    }

    pub fn is_negative(&mut self, x: &[Digit]) -> Digit {
        self.of_sign(x, |value| (value < 0).into())
    }

    pub fn less(&mut self, x: &[Digit], y: &[Digit]) -> Digit {
        let difference = self.subtract(x, y, usize::MAX);
        self.is_negative(&difference)
    }

    /// One lookup a digit, with Algorithm 10's selector.
    pub fn select(
        &mut self,
        condition: Digit,
        if_true: &[Digit],
        if_false: &[Digit],
    ) -> Vec<Digit> {
        let digit = |position| {
            let (x, y) = (digit_at(if_true, position), digit_at(if_false, position));
            let chosen = |selector: i32| match selector + 8 {
                code if code % 2 == 1 => code / 2 % 3 - 1,
                code => code / 6 - 1,
            };
            if x == y {
                x
            } else {
                self.lookup(&[(condition, 1), (x, 2), (y, 6)], chosen)
            }
        };
        (0..if_true.len().max(if_false.len())).map(digit).collect()
    }

    /// The nearest multiple of 2^position. The thesis's shortcut for position 1 would send some ties
    /// downward, so the table is used there too.
    pub fn round(&mut self, x: &[Digit], position: usize, limit: usize) -> Vec<Digit> {
        let rest = self.of_sign(&x[..x.len().min(position - 1)], i32::signum);
        let selector = [(digit_at(x, position - 1), 2), (rest, 1)];
        let step = self.lookup(&selector, |value| {
            i32::from(value >= 2) - i32::from(value <= -3)
        });
        let upper = self.add(
            &x[x.len().min(position)..],
            &[step],
            limit.saturating_sub(position),
        );
        shifted(&upper, position, limit)
    }

    /// A number whose magnitude is below 2^bits, in `bits + 1` digits. Its digits from `bits` up spell
    /// −1, 0 or 1, which the lowest two of them tell apart.
    pub fn shortened(&mut self, x: &[Digit], bits: usize) -> Vec<Digit> {
        let top = self.lookup(&spelled(&x[bits..bits + 2]), |value| {
            [0, 1, 0, -1][(value & 3) as usize]
        });
        [&x[..bits], &[top]].concat()
    }

    /// The low bits in two's complement. Algorithm 12's borrow into a position is whether the digits below
    /// spell a negative number, so a prefix tree of signums replaces its chain.
    pub fn twos_complement(&mut self, x: &[Digit], width: usize) -> Vec<Signal> {
        let digits: Vec<Digit> = (0..width).map(|position| digit_at(x, position)).collect();
        let already_bits = digits
            .iter()
            .take_while(|&&digit| self.bounds(&[(digit, 1)]).0 >= 0)
            .count();
        let (mut bits, digits) = (digits[..already_bits].to_vec(), &digits[already_bits..]);
        for (group, borrow) in digits.chunks(3).zip(self.borrows_into_groups(digits)) {
            for length in 1..=group.len() {
                let selector = [spelled(&group[..length]), vec![(borrow, -1)]].concat();
                bits.push(self.lookup(&selector, |value| value >> (length - 1) & 1));
            }
        }
        bits.into_iter().map(|bit| self.signal(bit)).collect()
    }

    /// For each group of three digits, whether those below it spell a negative number.
    fn borrows_into_groups(&mut self, digits: &[Digit]) -> Vec<Digit> {
        let mut borrows = vec![Digit::ZERO];
        if digits.len() > 3 {
            let below_the_last = digits.chunks(3).take(digits.len().div_ceil(3) - 1);
            let signs: Vec<_> = below_the_last
                .map(|group| self.lookup(&spelled(group), i32::signum))
                .collect();
            for (group, borrow) in signs.chunks(3).zip(self.borrows_into_groups(&signs)) {
                for length in 1..=group.len() {
                    let selector = [spelled(&group[..length]), vec![(borrow, -1)]].concat();
                    borrows.push(self.lookup(&selector, |value| (value < 0).into()));
                }
            }
        }
        borrows
    }
}
