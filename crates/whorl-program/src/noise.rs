//! Noise, and how likely it is to pass a margin.
//!
//! A bootstrap leaves Gaussian noise. A CMux adds more of that, and also *products* of two Gaussians:
//! each level of a control has one error, which multiplies the phase of the data's digits. Given the
//! controls the noise is Gaussian again, but its variance is then a χ² variable with one degree of
//! freedom for each level of each distinct control. The tail is heavier than a Gaussian's, the more so
//! the fewer those degrees are.

use std::f64::consts::PI;

/// A bound on a wire's noise, in variances on a torus of length 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Noise {
    pub gaussian: f64,
    /// All the products together.
    pub product: f64,
    /// The most of `product` that one level of one control causes. So the χ² variable has at least
    /// `product / peak` degrees of freedom.
    pub peak: f64,
}

impl Noise {
    pub fn gaussian(variance: f64) -> Self {
        Self {
            gaussian: variance,
            ..Self::default()
        }
    }

    pub fn variance(self) -> f64 {
        self.gaussian + self.product
    }

    /// With every variance multiplied, as a weight's square does.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            gaussian: self.gaussian * factor,
            product: self.product * factor,
            peak: self.peak * factor,
        }
    }

    /// The sum of two noises that have no source in common.
    pub fn plus_independent(self, other: Self) -> Self {
        Self {
            gaussian: self.gaussian + other.gaussian,
            product: self.product + other.product,
            peak: self.peak.max(other.peak),
        }
    }

    /// The sum of two noises that may be one and the same: they add before they are squared, and the
    /// sum has the fewer degrees of freedom (Hölder's inequality).
    pub fn plus_correlated(self, other: Self) -> Self {
        let add = |a: f64, b: f64| (a.sqrt() + b.sqrt()).powi(2);
        let product = add(self.product, other.product);
        Self {
            gaussian: add(self.gaussian, other.gaussian),
            product,
            peak: product * self.peak_share().max(other.peak_share()),
        }
    }

    /// A bound on either of two noises.
    pub fn max(self, other: Self) -> Self {
        Self {
            gaussian: self.gaussian.max(other.gaussian),
            product: self.product.max(other.product),
            peak: self.peak.max(other.peak),
        }
    }

    fn peak_share(self) -> f64 {
        if self.product > 0.0 {
            (self.peak / self.product).min(1.0)
        } else {
            0.0
        }
    }

    /// A bound on the probability that the noise is more than `margin` from zero.
    ///
    /// For any θ it is at most 2·M(θ)·exp(−θ·margin), where M is the moment generating function
    /// exp(gaussian·θ²/2)·(1 − peak·θ²)^(−degrees/2). The Gaussian part bounds the density, which
    /// divides that by θ·√(2π·gaussian), as in Mills' ratio.
    pub fn tail(self, margin: f64) -> f64 {
        if self.product == 0.0 {
            return libm::erfc(margin / (2.0 * self.gaussian).sqrt());
        }
        let degrees = 1.0 / self.peak_share();
        let peak = self.product / degrees;
        let theta = self.best_theta(peak, margin);
        let log_moments =
            self.gaussian * theta * theta / 2.0 - degrees / 2.0 * (-peak * theta * theta).ln_1p();
        let spread = (theta * (2.0 * PI * self.gaussian).sqrt()).max(1.0);
        (2.0 * (log_moments - theta * margin).exp() / spread).min(1.0)
    }

    /// Where the slope of log M is the margin, by bisection.
    fn best_theta(self, peak: f64, margin: f64) -> f64 {
        let mut low = 0.0;
        let mut high = (margin / self.variance()).min(peak.sqrt().recip());
        for _ in 0..24 {
            let theta = (low + high) / 2.0;
            let slope = theta * (self.gaussian + self.product / (1.0 - peak * theta * theta));
            if slope < margin {
                low = theta;
            } else {
                high = theta;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tail itself, by integrating the Gaussian's over the χ² density.
    fn integrated(gaussian: f64, product: f64, degrees: f64, margin: f64) -> f64 {
        let (half, step) = (degrees / 2.0, 0.02);
        let mut total = 0.0;
        for index in 1..100_000 {
            let chi = f64::from(index) * step;
            let log_density =
                (half - 1.0) * chi.ln() - chi / 2.0 - half * 2f64.ln() - libm::lgamma(half);
            let variance = gaussian + product * chi / degrees;
            total += log_density.exp() * libm::erfc(margin / (2.0 * variance).sqrt()) * step;
        }
        total
    }

    #[test]
    fn the_bound_is_just_above_the_integral_over_chi_squared() {
        // The σ that 2^-128 takes when the products dominate.
        for (degrees, sigmas) in [(2.0, 63.0), (16.0, 27.0), (64.0, 18.4), (1024.0, 13.6)] {
            let pure = integrated(0.0, 1.0, degrees, sigmas).log2();
            assert!((pure + 128.0).abs() < 4.0, "{degrees}: {pure}");
            for gaussian in [0.0, 0.5, 0.95] {
                let product = 1.0 - gaussian;
                let noise = Noise {
                    gaussian,
                    product,
                    peak: product / degrees,
                };
                let exact = integrated(gaussian, product, degrees, sigmas);
                let slack = (noise.tail(sigmas) / exact).log2();
                assert!((0.0..9.0).contains(&slack), "{degrees} {gaussian}: {slack}");
            }
        }
    }

    #[test]
    fn correlated_noises_add_before_they_are_squared() {
        let one = Noise {
            gaussian: 4.0,
            product: 1.0,
            peak: 0.25,
        };
        assert_eq!(one.plus_correlated(one), one.scaled(4.0));
        let apart = one.plus_independent(one);
        assert_eq!((apart.variance(), apart.peak), (10.0, 0.25));
    }
}
