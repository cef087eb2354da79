//! Clear texts as values.
//!
//! A text is the unsigned integer whose little-endian bytes are its UTF-8. Zero bytes pad it to its type's
//! length, so one value serves every type that is long enough, and texts of any two types compare as integers.

use crate::error::{Result, bail};
use crate::types::Type;
use crate::value::Value;

impl Value {
    /// The value of a text, for a port of a [`Type::text`] that is long enough. It may not hold a zero byte.
    pub fn from_text(text: &str) -> Result<Self> {
        if text.contains('\0') {
            bail!(Value, "the text holds a zero byte, which would end it");
        }
        Ok(Self::from_signed_bytes(&[text.as_bytes(), &[0]].concat()))
    }

    /// The inverse of [`Self::from_text`]; `None` for a fraction. Bytes that are not UTF-8, as when a cast has cut
    /// a character in two, become U+FFFD.
    pub fn to_text(&self) -> Option<String> {
        let bytes = self.to_signed_bytes()?;
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_end_matches('\0')
                .into(),
        )
    }
}

impl Type {
    /// What a user typed for a value of this type: a number, or for a text type the text itself.
    pub fn parse_value(self, text: &str) -> Result<Value> {
        match self.text_bytes() {
            None => text.parse(),
            Some(bytes) if text.len() > bytes as usize => {
                bail!(
                    Value,
                    "the text has {} bytes of UTF-8, and {self} holds {bytes}",
                    text.len()
                )
            }
            Some(_) => Value::from_text(text),
        }
    }

    /// The inverse of [`Self::parse_value`].
    pub fn format_value(self, value: &Value) -> String {
        let text = self.text_bytes().and_then(|_| value.to_text());
        text.unwrap_or_else(|| value.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_its_bytes_from_the_lowest_up() {
        let ty = Type::text(4);
        assert_eq!(ty.parse_value("ab").unwrap(), 0x6261.into());
        for text in ["", " 12 ", "aé", "🦀"] {
            assert_eq!(ty.format_value(&ty.parse_value(text).unwrap()), text);
        }
        assert!(
            ty.parse_value("ééa")
                .unwrap_err()
                .to_string()
                .contains("5 bytes")
        );
        assert!(ty.parse_value("a\0").is_err());
        assert_eq!(Type::unsigned(8).parse_value("0x10").unwrap(), 16.into());
    }
}
