//! The types of values.

use std::fmt::{self, Display};

use num_bigint::BigInt;
use whorl_program::port::{self as inner, Encoding, Scales};
use whorl_program::sum::Torus;
use zeroize::Zeroizing;

use crate::bounds::Bounds;
use crate::error::{Result, bail};

/// The most bits in one value.
const MAX_WIDTH: u32 = 1 << 25;
const MAX_FRACTION_BITS: u32 = 4096;

/// How a value's bits are read as a number. It prints as `u8`, `i32` or, with 4 fraction bits, `i16.4`.
///
/// A model's ports have encodings of their own, which print after a slash: `u14/wide4x8`, `u12/controls6x3`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) inner::Type);

impl Type {
    /// An integer from 0 to 2^width − 1.
    pub const fn unsigned(width: u32) -> Self {
        Self(inner::Type::unsigned(width))
    }

    /// An integer in two's complement.
    pub const fn signed(width: u32) -> Self {
        Self(inner::Type {
            signed: true,
            ..inner::Type::unsigned(width)
        })
    }

    /// Up to this many bytes of UTF-8. It prints as `text16`.
    pub const fn text(bytes: u32) -> Self {
        Self(inner::Type {
            text: true,
            ..inner::Type::unsigned(bytes.saturating_mul(8))
        })
    }

    /// The most bytes that a text holds; `None` for a number.
    pub const fn text_bytes(self) -> Option<u32> {
        if self.0.text {
            Some(self.0.width / 8)
        } else {
            None
        }
    }

    /// The fixed-point type of the same width and sign, with this many of its bits after the point.
    #[must_use]
    pub const fn with_fraction_bits(self, bits: u32) -> Self {
        Self(inner::Type {
            fraction: bits,
            ..self.0
        })
    }

    /// All the bits, those after the point included. For a model's port, it is the encrypted samples.
    pub const fn width(self) -> u32 {
        self.0.width
    }

    /// Whether it is in two's complement.
    pub const fn is_signed(self) -> bool {
        self.0.signed
    }

    /// The bits after the binary point; 0 for an integer.
    pub const fn fraction_bits(self) -> u32 {
        self.0.fraction
    }

    pub(crate) const fn encoding(self) -> Encoding {
        self.0.encoding
    }

    /// The type with the same values, as plain bits.
    #[doc(hidden)]
    pub fn plain(self) -> Self {
        Self(inner::Type {
            width: self.encoding().value_bits(self.width()),
            encoding: Encoding::Bits,
            ..self.0
        })
    }

    /// The point of each wire, for a value with these bits. A plain bit lies at `unit`.
    pub(crate) fn points(self, bits: Vec<bool>, unit: Torus) -> Zeroizing<Vec<Torus>> {
        Zeroizing::new(self.encoding().encode(&Zeroizing::new(bits), unit))
    }

    pub(crate) fn check(self) -> Result<()> {
        if !self.encoding().fits(self.width()) {
            bail!(Value, "a type's encoding does not fit its width");
        }
        if !(1..=MAX_WIDTH).contains(&self.width()) || self.fraction_bits() > MAX_FRACTION_BITS {
            bail!(
                Value,
                "{self} is no type: it needs 1 to {MAX_WIDTH} bits, at most {MAX_FRACTION_BITS} of them fraction"
            );
        }
        if self
            .text_bytes()
            .is_some_and(|bytes| self != Self::text(bytes))
        {
            bail!(
                Value,
                "{self} is no type: a text is whole bytes, with no sign or fraction"
            );
        }
        Ok(())
    }

    /// The least and the greatest value, in units of the last bit.
    fn range(self) -> (BigInt, BigInt) {
        let span = BigInt::from(1) << (self.width() - u32::from(self.is_signed()));
        let least = if self.is_signed() {
            -&span
        } else {
            BigInt::ZERO
        };
        (least, span - 1)
    }

    /// Whether this type holds every value of type `other` that is within `bounds`.
    pub(crate) fn holds(self, other: Self, bounds: &Bounds) -> bool {
        if [self, other]
            .iter()
            .any(|ty| ty.encoding() != Encoding::Bits)
        {
            return false;
        }
        let Some(shift) = self.fraction_bits().checked_sub(other.fraction_bits()) else {
            return false;
        };
        let (least, greatest) = bounds.range.clone().unwrap_or_else(|| other.range());
        let (floor, ceiling) = self.range();
        floor <= least << shift && greatest << shift <= ceiling
    }

    /// The inverse of `to_string`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some((plain, encoding)) = text.split_once('/') {
            return Self::parse(plain)?.encoded_as(encoding);
        }
        if let Some(bytes) = text.strip_prefix("text") {
            return Some(Self::text(bytes.parse().ok()?)).filter(|ty| ty.check().is_ok());
        }
        let sizes = text.strip_prefix(['u', 'i'])?;
        let (width, fraction) = sizes.split_once('.').unwrap_or((sizes, "0"));
        let (width, fraction) = (width.parse().ok()?, fraction.parse().ok()?);
        Some(Self(inner::Type {
            signed: text.starts_with('i'),
            fraction,
            ..inner::Type::unsigned(width)
        }))
        .filter(|ty| ty.check().is_ok())
    }

    /// This plain type in the encoding that prints as `text`.
    fn encoded_as(self, text: &str) -> Option<Self> {
        let (name, sizes) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
        let (base_log, levels) = sizes.split_once('x')?;
        let (base_log, levels) = (base_log.parse().ok()?, levels.parse().ok()?);
        let (bits, scales) = (self.width(), Scales { base_log, levels });
        let (encoding, width) = match name {
            "wide" => (Encoding::Wide { bits, scales }, levels),
            "controls" => (Encoding::Controls(scales), bits.checked_mul(levels)?),
            _ => return None,
        };
        let ty = Self(inner::Type {
            width,
            encoding,
            ..self.0
        });
        ty.check().is_ok().then_some(ty)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = match self.encoding() {
            Encoding::Bits => None,
            Encoding::Wide { scales, .. } => Some(("wide", scales)),
            Encoding::Controls(scales) => Some(("controls", scales)),
        };
        if let Some((name, Scales { base_log, levels })) = encoded {
            return write!(f, "{}/{name}{base_log}x{levels}", self.plain());
        }
        if let Some(bytes) = self.text_bytes() {
            return write!(f, "text{bytes}");
        }
        write!(
            f,
            "{}{}",
            if self.is_signed() { 'i' } else { 'u' },
            self.width()
        )?;
        if self.fraction_bits() > 0 {
            write!(f, ".{}", self.fraction_bits())
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
