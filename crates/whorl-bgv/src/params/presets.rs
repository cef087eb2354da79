//! The named parameter sets.

use super::{Literal, Range, Recryption};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// For real data.
    Use,
    /// A ring of the paper's Table 2.
    Paper,
    /// Small and quick, with no security.
    Test,
}

#[derive(Clone, Copy, Debug)]
pub struct Preset {
    pub name: &'static str,
    pub about: &'static str,
    pub purpose: Purpose,
    pub literal: Literal,
}

const fn leveled(m: u64, p: u64, r: u32, modulus_bits: u32, switching_primes: usize) -> Literal {
    Literal {
        m,
        p,
        r,
        modulus_bits,
        switching_primes,
        recryption: None,
    }
}

const fn recrypting(m: u64, p: u64, r: u32, modulus_bits: u32, switching_primes: usize) -> Literal {
    Literal {
        recryption: Some(Recryption::USUAL),
        ..leveled(m, p, r, modulus_bits, switching_primes)
    }
}

const fn toy(m: u64, p: u64, r: u32, modulus_bits: u32) -> Literal {
    let recryption = Some(Recryption {
        weight: 16,
        u: 1,
        v: 1,
        range: Range::LoadCapacity,
    });
    Literal {
        recryption,
        ..leveled(m, p, r, modulus_bits, 3)
    }
}

macro_rules! presets {
    ($($purpose:ident $name:literal $literal:expr, $about:literal;)+) => {
        pub const ALL: &[Preset] = &[$(Preset { name: $name, about: $about, purpose: Purpose::$purpose, literal: $literal }),+];
    };
}

presets! {
    Use "bgv" leveled(32768, 65537, 1, 428, 2), "16384 integers modulo 65537, without recryption";
    Use "bgv-wide" leveled(65536, 4_293_918_721, 1, 860, 4), "32768 integers modulo a 32-bit prime, without recryption";
    Use "bgv-bits" recrypting(42799, 2, 1, 1010, 6), "2016 bits, with recryption";
    Use "bgv-bytes" recrypting(42799, 2, 8, 1106, 5), "2016 integers modulo 256, with recryption";
    Use "bgv-79" recrypting(42799, 79, 1, 1106, 5), "672 integers modulo 79, with recryption";
    Use "slots" leveled(65536, 4_293_918_721, 1, 865, 4), "tables with 32768 rows to a ciphertext, for shallow circuits and SQL";
    Paper "bgv-21845" recrypting(21845, 2, 1, 818, 4), "the paper's ring of 1024 slots of GF(2^16)";
    Paper "bgv-18631" recrypting(18631, 2, 1, 818, 4), "the paper's ring of 720 slots of GF(2^25)";
    Paper "bgv-45551" recrypting(45551, 17, 1, 1010, 5), "the paper's ring of 1000 slots of GF(17^40)";
    Paper "bgv-51319" recrypting(51319, 127, 1, 1202, 4), "the paper's ring of 1296 slots of GF(127^36)";
    Test "bgv-toy" leveled(256, 65537, 1, 428, 2), "128 integers modulo 65537, for tests";
    Test "slots-toy" leveled(256, 4_293_918_721, 1, 770, 4), "tables with 128 rows to a ciphertext, for tests";
    Test "bgv-toy-bits" toy(1023, 2, 1, 578), "60 bits with recryption, for tests";
    Test "bgv-toy-bytes" toy(255, 2, 8, 770), "16 integers modulo 256 with recryption, for tests";
}

pub fn get(name: &str) -> Option<&'static Preset> {
    ALL.iter().find(|preset| preset.name == name)
}

/// The preset that has these very numbers.
pub fn of(literal: &Literal) -> Option<&'static Preset> {
    ALL.iter().find(|preset| preset.literal == *literal)
}
