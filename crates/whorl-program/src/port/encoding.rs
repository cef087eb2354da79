//! How a value lies on a port's wires.

use crate::sum::Torus;

/// The scales 1/B, 1/B², ... of a base B = 2^`base_log`. A digit has one wire at each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scales {
    pub base_log: u32,
    pub levels: u32,
}

impl Scales {
    /// The digit at the scale of this level, modulo 1.
    pub fn point(self, digit: u32, level: u32) -> Torus {
        digit << (Torus::BITS - self.base_log * (level + 1))
    }

    /// The bits that the finest scale holds.
    pub fn bits(self) -> u32 {
        self.base_log.saturating_mul(self.levels)
    }
}

/// What a port's wires hold. Any but [`Self::Bits`] is an input only as it comes from an encryption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// A bit each, at the program's unit.
    #[default]
    Bits,
    /// The whole value, of `bits` bits, at every scale. Weighted sums of such values need no bootstrap.
    Wide { bits: u32, scales: Scales },
    /// Each bit in turn at every scale. That makes it a control without a rotation.
    Controls(Scales),
}

impl Encoding {
    /// The bits in each digit of the value, and their scales.
    fn digits(self) -> Option<(u32, Scales)> {
        match self {
            Self::Bits => None,
            Self::Wide { bits, scales } => Some((bits, scales)),
            Self::Controls(scales) => Some((1, scales)),
        }
    }

    /// Whether a port of this many wires can have it.
    pub fn fits(self, wires: u32) -> bool {
        self.digits().is_none_or(|(bits, scales)| {
            let has_whole_digits = match self {
                Self::Wide { .. } => wires == scales.levels,
                _ => wires.is_multiple_of(scales.levels),
            };
            (1..=scales.bits()).contains(&bits) && scales.bits() <= Torus::BITS && has_whole_digits
        })
    }

    /// The bits of the value on this many wires.
    pub fn value_bits(self, wires: u32) -> u32 {
        self.digits()
            .map_or(wires, |(bits, scales)| wires / scales.levels * bits)
    }

    /// Each wire's point, for a value with these bits, lowest first. A plain bit lies at `unit`.
    pub fn encode(self, bits: &[bool], unit: Torus) -> Vec<Torus> {
        let Some((digit_bits, scales)) = self.digits() else {
            return bits.iter().map(|&bit| u32::from(bit) * unit).collect();
        };
        let digits = bits.chunks(digit_bits as usize);
        let mut points = Vec::with_capacity(digits.len() * scales.levels as usize);
        for bits in digits {
            let highest_first = bits.iter().rev();
            let digit = highest_first.fold(0, |digit, &bit| digit << 1 | u32::from(bit));
            points.extend((0..scales.levels).map(|level| scales.point(digit, level)));
        }
        points
    }

    /// The inverse of [`Self::encode`] for noisy points; `None` for plain bits, or for points that stand
    /// for no value.
    ///
    /// Less what the coarser scales have told, a level holds `base_log` new bits at the top of the torus.
    /// So its noise need only be below those, however fine its scale. No point steers a branch.
    pub fn decode(self, points: &[Torus]) -> Option<Vec<bool>> {
        let (digit_bits, scales) = self.digits()?;
        let shift = Torus::BITS - scales.base_log;
        let half_slot: u32 = 1 << shift >> 1;
        let mut is_valid = true;
        let mut bits = Vec::with_capacity(points.len() * digit_bits as usize);
        for points in points.chunks(scales.levels as usize) {
            let mut digit = 0;
            for (level, &point) in (0..).zip(points) {
                let rest = point.wrapping_sub(scales.point(digit, level));
                let slot = rest.wrapping_add(half_slot) >> shift;
                // A program keeps its noise within half of this margin. The rest is for a change of key.
                let error = rest.wrapping_sub(slot << shift) as i32;
                is_valid &= error.unsigned_abs() <= half_slot / 4 * 3;
                digit |= slot << (scales.base_log * level);
            }
            is_valid &= u64::from(digit) >> digit_bits == 0;
            bits.extend((0..digit_bits).map(|bit| digit >> bit & 1 == 1));
        }
        is_valid.then_some(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_far_above_the_finest_scale_leaves_every_bit() {
        let scales = |base_log, levels| Scales { base_log, levels };
        let wide = |bits, scales| Encoding::Wide { bits, scales };
        for (encoding, width, noise) in [
            (wide(32, scales(1, 32)), 32, 1 << 29),
            (wide(10, scales(4, 7)), 10, 1 << 26),
            (Encoding::Controls(scales(6, 3)), 13, 1 << 24),
        ] {
            for value in [0u32, 1, 0x5555_5555, 0x8000_0200, u32::MAX] {
                let bits: Vec<bool> = (0..width).map(|bit| value >> bit & 1 == 1).collect();
                let points = encoding.encode(&bits, 0);
                assert!(encoding.fits(points.len() as u32));
                assert_eq!(encoding.value_bits(points.len() as u32), width);
                let shifted = |by: i32| -> Vec<Torus> {
                    let each = points.iter();
                    each.map(|point| point.wrapping_add_signed(by)).collect()
                };
                assert_eq!(encoding.decode(&shifted(noise)).as_ref(), Some(&bits));
                assert_eq!(encoding.decode(&shifted(-noise)).as_ref(), Some(&bits));
                assert_eq!(encoding.decode(&shifted(noise + noise / 8 * 7)), None);
            }
        }
        assert!(!wide(9, scales(4, 2)).fits(2) && !wide(8, scales(4, 9)).fits(9));
        assert!(!Encoding::Controls(scales(6, 0)).fits(3));
    }
}
