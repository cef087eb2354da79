//! Small digits times a matrix of words: the key switch's one loop.

use crate::simd::{Backend, Buffer, Kernel, Plain, Simd, prefetch};
use crate::torus::Word;

/// The bytes of each row that stay in registers while a strip's rows go by.
const STRIP_BYTES: usize = 128;
/// The rows that stay in the nearest cache while a whole batch reads them.
const ROWS_AT_ONCE: usize = 64;

/// A matrix in the order that it is read: group of rows, strip of columns, row, column.
pub struct Matrix(Words);

enum Words {
    Short(Strips<u16, { STRIP_BYTES / 2 }>),
    Long(Strips<u32, { STRIP_BYTES / 4 }>),
}

struct Strips<W, const WIDTH: usize> {
    words: Buffer<W>,
    rows: usize,
    strips: usize,
}

impl Matrix {
    /// Keeps the top `word_bits`, 16 or 32, of each word that `fill_row` writes.
    pub fn new(
        rows: usize,
        columns: usize,
        word_bits: u32,
        fill_row: impl FnMut(usize, &mut [u32]),
    ) -> Self {
        Self(match word_bits {
            16 => Words::Short(Strips::new(rows, columns, fill_row)),
            _ => Words::Long(Strips::new(rows, columns, fill_row)),
        })
    }

    /// The length of a vector of digits: the rows, padded.
    pub fn digits_len(&self) -> usize {
        match &self.0 {
            Words::Short(strips) => strips.rows,
            Words::Long(strips) => strips.rows,
        }
    }

    /// The length of a product: the columns, padded.
    pub fn product_len(&self) -> usize {
        match &self.0 {
            Words::Short(strips) => strips.product_len(),
            Words::Long(strips) => strips.product_len(),
        }
    }

    /// Adds digits × matrix to each product. Both lie one after another for the whole batch.
    pub fn multiply_add(&self, backend: Backend, digits: &[i32], products: &mut [u32]) {
        match &self.0 {
            Words::Short(matrix) => backend.run(MultiplyAdd {
                matrix,
                digits,
                products,
            }),
            Words::Long(matrix) => backend.run(MultiplyAdd {
                matrix,
                digits,
                products,
            }),
        }
    }
}

impl<W: Word + Plain, const WIDTH: usize> Strips<W, WIDTH> {
    fn new(rows: usize, columns: usize, mut fill_row: impl FnMut(usize, &mut [u32])) -> Self {
        let (padded_rows, strips) = (
            rows.max(1).next_multiple_of(ROWS_AT_ONCE),
            columns.div_ceil(WIDTH),
        );
        let (mut words, mut row) = (
            Buffer::zeroed(padded_rows * strips * WIDTH),
            vec![0; columns],
        );
        for index in 0..rows {
            fill_row(index, &mut row);
            for (strip, part) in row.chunks(WIDTH).enumerate() {
                let start = ((index / ROWS_AT_ONCE * strips + strip) * ROWS_AT_ONCE
                    + index % ROWS_AT_ONCE)
                    * WIDTH;
                for (to, &from) in words[start..].iter_mut().zip(part) {
                    *to = W::from_signed((from >> (32 - W::BITS)).into());
                }
            }
        }
        Self {
            words,
            rows: padded_rows,
            strips,
        }
    }

    fn product_len(&self) -> usize {
        self.strips * WIDTH
    }
}

struct MultiplyAdd<'a, W, const WIDTH: usize> {
    matrix: &'a Strips<W, WIDTH>,
    digits: &'a [i32],
    products: &'a mut [u32],
}

impl<W: Word + Plain, const WIDTH: usize> Kernel for MultiplyAdd<'_, W, WIDTH> {
    type Output = ();

    /// Plain loops, which the compiler vectorises with the backend's instructions.
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self {
            matrix,
            digits,
            products,
        } = self;
        let tiles = matrix
            .words
            .as_chunks::<WIDTH>()
            .0
            .as_chunks::<ROWS_AT_ONCE>()
            .0;
        for (index, tile) in tiles.iter().enumerate() {
            let (group, strip) = (index / matrix.strips, index % matrix.strips);
            for (digits, product) in digits
                .chunks_exact(matrix.rows)
                .zip(products.chunks_exact_mut(matrix.product_len()))
            {
                let mut sums = [W::default(); WIDTH];
                for (row, &digit) in tile
                    .iter()
                    .zip(&digits.as_chunks::<ROWS_AT_ONCE>().0[group])
                {
                    // Keeps the compiler from vectorising across rows.
                    prefetch::<false>(row.as_ptr().wrapping_add(ROWS_AT_ONCE * WIDTH).cast());
                    for (sum, &word) in sums.iter_mut().zip(row) {
                        *sum = sum.plus(word.times(W::from_signed(digit.into())));
                    }
                }
                for (total, sum) in product.as_chunks_mut::<WIDTH>().0[strip]
                    .iter_mut()
                    .zip(sums)
                {
                    *total = total.plus((sum.to_signed() as u32) << (32 - W::BITS));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{MaskRng, Source};

    #[test]
    fn every_backend_and_word_matches_plain_sums() {
        let (rows, columns, mut rng) = (150, 75, MaskRng::new(&[6; 32], 0));
        for word_bits in [16, 32] {
            let words: Vec<u32> = (0..rows * columns)
                .map(|_| (rng.next_u64() as u32) << (32 - word_bits))
                .collect();
            let matrix = Matrix::new(rows, columns, word_bits, |row, to| {
                to.copy_from_slice(&words[row * columns..][..columns])
            });
            let digits: Vec<i32> = (0..3 * matrix.digits_len())
                .map(|_| rng.below(65) as i32 - 32)
                .collect();
            for backend in Backend::available() {
                let mut products = vec![7; 3 * matrix.product_len()];
                matrix.multiply_add(backend, &digits, &mut products);
                for (digits, product) in digits
                    .chunks(matrix.digits_len())
                    .zip(products.chunks(matrix.product_len()))
                {
                    for column in 0..columns {
                        let terms = (0..rows)
                            .map(|row| words[row * columns + column].times(digits[row] as u32));
                        assert_eq!(product[column], terms.fold(7, u32::plus));
                    }
                }
            }
        }
    }
}
