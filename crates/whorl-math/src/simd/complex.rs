//! Vectors of complex numbers, with the real and the imaginary parts apart.

use super::Simd;

/// `[real parts, imaginary parts]`.
pub type Complex<S> = [<S as Simd>::V; 2];

pub trait ComplexOps: Simd {
    #[inline(always)]
    fn c_splat(self, [re, im]: [f64; 2]) -> Complex<Self> {
        [self.splat(re), self.splat(im)]
    }

    #[inline(always)]
    fn c_add(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [self.add(a[0], b[0]), self.add(a[1], b[1])]
    }

    /// (a + b, a − b).
    #[inline(always)]
    fn c_add_sub(self, a: Complex<Self>, b: Complex<Self>) -> (Complex<Self>, Complex<Self>) {
        (
            self.c_add(a, b),
            [self.sub(a[0], b[0]), self.sub(a[1], b[1])],
        )
    }

    /// (a + ib, a − ib).
    #[inline(always)]
    fn c_add_sub_i(self, a: Complex<Self>, b: Complex<Self>) -> (Complex<Self>, Complex<Self>) {
        (
            [self.sub(a[0], b[1]), self.add(a[1], b[0])],
            [self.add(a[0], b[1]), self.sub(a[1], b[0])],
        )
    }

    #[inline(always)]
    fn c_mul(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [
            self.neg_mul_add(a[1], b[1], self.mul(a[0], b[0])),
            self.mul_add(a[0], b[1], self.mul(a[1], b[0])),
        ]
    }

    /// a times the conjugate of b.
    #[inline(always)]
    fn c_mul_conj(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [
            self.mul_add(a[1], b[1], self.mul(a[0], b[0])),
            self.neg_mul_add(a[0], b[1], self.mul(a[1], b[0])),
        ]
    }

    /// a·b + c.
    #[inline(always)]
    fn c_mul_add(self, a: Complex<Self>, b: Complex<Self>, c: Complex<Self>) -> Complex<Self> {
        [
            self.neg_mul_add(a[1], b[1], self.mul_add(a[0], b[0], c[0])),
            self.mul_add(a[0], b[1], self.mul_add(a[1], b[0], c[1])),
        ]
    }

    #[inline(always)]
    fn c_exchange(
        self,
        bit: u32,
        a: Complex<Self>,
        b: Complex<Self>,
    ) -> (Complex<Self>, Complex<Self>) {
        let (re, im) = (
            self.exchange(bit, a[0], b[0]),
            self.exchange(bit, a[1], b[1]),
        );
        ([re.0, im.0], [re.1, im.1])
    }
}

impl<S: Simd> ComplexOps for S {}
