//! Serde for all that is stored: the bytes of its file, in Base64 where the format is text.
//!
//! There is no second layout to keep, and what is read passes every check that a file does.

use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserializer, Serializer};
use zeroize::Zeroizing;

/// Gives a type with `to_bytes` and `from_bytes` its `Serialize` and `Deserialize`.
macro_rules! serde_as_file {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                $crate::file::serialized::write(self.to_bytes(), serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                $crate::file::serialized::read(deserializer, Self::from_bytes)
            }
        }
    };
}
pub(crate) use serde_as_file;

pub(crate) fn write<S: Serializer>(file: Vec<u8>, serializer: S) -> Result<S::Ok, S::Error> {
    let file = Zeroizing::new(file);
    if serializer.is_human_readable() {
        serializer.serialize_str(&Zeroizing::new(STANDARD.encode(&file)))
    } else {
        serializer.serialize_bytes(&file)
    }
}

pub(crate) fn read<'de, T, D: Deserializer<'de>>(
    deserializer: D,
    parse: fn(&[u8]) -> crate::Result<T>,
) -> Result<T, D::Error> {
    // The owned forms, since some formats lend only short strings, and a key has megabytes.
    if deserializer.is_human_readable() {
        deserializer.deserialize_string(FileVisitor(parse))
    } else {
        deserializer.deserialize_byte_buf(FileVisitor(parse))
    }
}

struct FileVisitor<T>(fn(&[u8]) -> crate::Result<T>);

impl<'de, T> Visitor<'de> for FileVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whorl file, as bytes or in Base64")
    }

    fn visit_bytes<E: Error>(self, file: &[u8]) -> Result<T, E> {
        self.0(file).map_err(E::custom)
    }

    fn visit_byte_buf<E: Error>(self, file: Vec<u8>) -> Result<T, E> {
        self.visit_bytes(&Zeroizing::new(file))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        let not_base64 = |_| E::custom("the text is not a whorl file in Base64");
        self.visit_byte_buf(STANDARD.decode(text).map_err(not_base64)?)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut bytes: A) -> Result<T, A::Error> {
        let mut file = Vec::new();
        while let Some(byte) = bytes.next_element()? {
            file.push(byte);
        }
        self.visit_byte_buf(file)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde::de::value::{BytesDeserializer, Error};

    use crate::{Ciphertext, Options, Params, PublicKey, SecretKey, ServerKey, Type};

    #[test]
    fn keys_and_ciphertexts_pass_through_text_and_bytes_with_their_checks() {
        let options = Options::new().insecure(true);
        let (secret, server) = crate::keygen(&Params::preset("toy").unwrap(), &options).unwrap();
        let ciphertext = secret.encrypt(5, Type::unsigned(8)).unwrap();

        let json = serde_json::to_string(&(&secret, &server, &ciphertext)).unwrap();
        let back: (SecretKey, ServerKey, Ciphertext) = serde_json::from_str(&json).unwrap();
        assert_eq!(back.0.decrypt(&back.2), Ok(5.into()));
        assert_eq!(back.1.to_bytes(), server.to_bytes());

        let bytes = ciphertext.to_bytes();
        let back = Ciphertext::deserialize(BytesDeserializer::<Error>::new(&bytes)).unwrap();
        assert_eq!(secret.decrypt(&back), Ok(5.into()));

        let refusal = PublicKey::deserialize(BytesDeserializer::<Error>::new(&bytes)).unwrap_err();
        assert!(refusal.to_string().contains("ciphertext"), "{refusal}");
        assert!(serde_json::from_str::<Ciphertext>("\"not Base64\"").is_err());
    }
}
