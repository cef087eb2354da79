//! Products and squares (Klemsa, Algorithms 6, 7, 8 and 13).

use super::add::{shifted, without_leading_zeros};
use super::machine::{Digit, Machine};

/// The rows of a schoolbook product that are added one after another, which keeps their sum short. A tree
/// joins these blocks.
const ROWS_IN_A_BLOCK: usize = 4;
/// From this many digits on, the low half of a product is split to give Karatsuba a full one.
const SPLIT_SHORT_PRODUCT: usize = 64;

impl Machine {
    pub fn multiply(&mut self, x: &[Digit], y: &[Digit], limit: usize) -> Vec<Digit> {
        let (x, y) = (&x[..x.len().min(limit)], &y[..y.len().min(limit)]);
        let (x, y) = if x.len() >= y.len() { (x, y) } else { (y, x) };
        let (half, is_cut_short) = (
            x.len().div_ceil(2),
            x.len() + y.len() > limit.saturating_add(y.len() / 2),
        );
        if y.len() <= half {
            self.schoolbook(x, y, limit)
        } else if is_cut_short && y.len() >= SPLIT_SHORT_PRODUCT {
            let ((x0, x1), (y0, y1)) = (x.split_at(half), y.split_at(half));
            let low = self.multiply(x0, y0, limit);
            let crossed = [
                self.multiply(x1, y0, limit - half),
                self.multiply(x, y1, limit - half),
            ];
            let crossed = self.sum_all(&crossed, limit - half);
            self.add(&low, &shifted(&crossed, half, limit), limit)
        } else if !is_cut_short && (y.len() == 16 || y.len() >= 18) {
            // Appendix C: the schoolbook method wins below 16 digits, and at 17.
            self.karatsuba(x, y, half, limit)
        } else {
            self.schoolbook(x, y, limit)
        }
    }

    fn schoolbook(&mut self, x: &[Digit], y: &[Digit], limit: usize) -> Vec<Digit> {
        let mut blocks = vec![Vec::new(); y.len().div_ceil(ROWS_IN_A_BLOCK)];
        for (shift, &factor) in y.iter().enumerate() {
            let row: Vec<_> = x
                .iter()
                .take(limit - shift)
                .map(|&digit| self.digit_product(digit, factor))
                .collect();
            let block = &mut blocks[shift / ROWS_IN_A_BLOCK];
            *block = self.add(block, &shifted(&row, shift, limit), limit);
        }
        self.sum_all(&blocks, limit)
    }

    fn digit_product(&mut self, x: Digit, y: Digit) -> Digit {
        self.lookup(&[(x, 3), (y, 1)], |selector| match selector.abs() {
            4 => 1,
            2 => -1,
            _ => 0,
        })
    }

    fn karatsuba(&mut self, x: &[Digit], y: &[Digit], half: usize, limit: usize) -> Vec<Digit> {
        let ((x0, x1), (y0, y1)) = (x.split_at(half), y.split_at(half));
        let (high, low) = (self.multiply(x1, y1, limit), self.multiply(x0, y0, limit));
        let (x_sum, y_sum) = (self.add(x0, x1, limit), self.add(y0, y1, limit));
        let of_sums = self.multiply(&x_sum, &y_sum, limit);
        let outer = self.add(&high, &low, limit);
        let middle = self.subtract(&of_sums, &outer, limit);
        self.assemble(
            &low,
            &shifted(&middle, half, limit),
            &shifted(&high, 2 * half, limit),
            limit,
        )
    }

    pub fn square(&mut self, x: &[Digit], limit: usize) -> Vec<Digit> {
        let x = &x[..x.len().min(limit)];
        if x.len() < 4 {
            let value: Vec<_> = x.iter().copied().zip([1, 2, 4]).collect();
            let bit = |position| self.lookup(&value, |value| (value * value) >> position & 1);
            return without_leading_zeros((0..(2 * x.len()).min(limit)).map(bit).collect());
        }
        let half = x.len().div_ceil(2);
        let (x0, x1) = x.split_at(half);
        let (high, low) = (
            self.square(x1, limit.saturating_sub(2 * half)),
            self.square(x0, limit),
        );
        let middle = self.multiply(x1, x0, limit - half - 1);
        self.assemble(
            &low,
            &shifted(&middle, half + 1, limit),
            &shifted(&high, 2 * half, limit),
            limit,
        )
    }

    /// The outer parts overlap in a few digits at most, and are ready before the middle one.
    fn assemble(
        &mut self,
        low: &[Digit],
        middle: &[Digit],
        high: &[Digit],
        limit: usize,
    ) -> Vec<Digit> {
        let high_starts = high
            .iter()
            .position(|&digit| digit != Digit::ZERO)
            .unwrap_or(usize::MAX);
        let (first, last) = if low.len() <= high_starts {
            (high, middle)
        } else {
            (middle, high)
        };
        let partial = self.add(low, first, limit);
        self.add(&partial, last, limit)
    }
}
