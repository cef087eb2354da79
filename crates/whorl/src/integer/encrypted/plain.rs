//! The Rust types that can be encrypted.

use crate::error::Result;
use crate::types::Type;
use crate::value::Value;

/// `bool`, and the integers of 8 to 128 bits: what an [`Encrypted`](super::Encrypted) can hold.
pub trait Plain: Copy + Into<Value> + sealed::FromValue {
    /// The type of its ciphertexts and ports.
    const TYPE: Type;
}

/// A [`Plain`] type with arithmetic: any but `bool`.
pub trait PlainInteger: Plain {
    /// The unsigned type of the same width.
    type Unsigned: PlainInteger;
    /// Its 0.
    const ZERO: Self;
    /// Its 1.
    const ONE: Self;
}

mod sealed {
    pub trait FromValue: Sized {
        fn from_value(value: &crate::Value) -> crate::Result<Self>;
    }
}

impl Plain for bool {
    const TYPE: Type = Type::unsigned(1);
}

impl sealed::FromValue for bool {
    fn from_value(value: &Value) -> Result<Self> {
        Ok(u8::try_from(value)? != 0)
    }
}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)+) => {$(
        integers!($unsigned, Type::unsigned, $unsigned);
        integers!($signed, Type::signed, $unsigned);
    )+};
    ($integer:ty, $ty:path, $unsigned:ty) => {
        impl Plain for $integer {
            const TYPE: Type = $ty(<$integer>::BITS);
        }

        impl PlainInteger for $integer {
            type Unsigned = $unsigned;
            const ZERO: Self = 0;
            const ONE: Self = 1;
        }

        impl sealed::FromValue for $integer {
            fn from_value(value: &Value) -> Result<Self> {
                value.try_into()
            }
        }
    };
}

integers! {
    u8, i8;
    u16, i16;
    u32, i32;
    u64, i64;
    u128, i128;
}
