//! What a scheme's secret key and public key have in common.

/// Declares an `EncryptionKey` that holds either the `SecretKey` or the `PublicKey` in scope, and gives all three
/// the methods in the block. `$wanted` is what an error says was needed.
macro_rules! encrypting {
    ($params:ty, $wanted:literal, { $($methods:tt)* }) => {
        /// A secret or a public key, for code that encrypts with either.
        #[derive(Clone, Debug)]
        pub struct EncryptionKey(Either);

        #[derive(Clone, Debug)]
        enum Either {
            Secret(SecretKey),
            Public(PublicKey),
        }

        impl EncryptionKey {
            /// Reads the file of a secret key or of a public key.
            pub fn load(path: impl AsRef<std::path::Path>) -> $crate::Result<Self> {
                Self::read($crate::file::Reader::open(path.as_ref())?)
            }

            /// Like [`Self::load`], for a file's bytes.
            pub fn from_bytes(bytes: &[u8]) -> $crate::Result<Self> {
                Self::read($crate::file::Reader::in_memory(bytes)?)
            }

            /// Like [`Self::load`], from any source. It stops at the key's end.
            pub fn read_from(source: impl std::io::Read) -> $crate::Result<Self> {
                Self::read($crate::file::Reader::buffered(source)?)
            }

            #[doc(hidden)]
            pub fn from_input(input: $crate::file::InputFile) -> $crate::Result<Self> {
                Self::read(input.into_reader()?)
            }

            fn read(reader: $crate::file::Reader<'_>) -> $crate::Result<Self> {
                use $crate::file::{Stored, read};
                let kind = &reader.header().kind;
                if kind == SecretKey::KIND.name {
                    Ok(Self(Either::Secret(read(reader)?)))
                } else if kind == PublicKey::KIND.name {
                    Ok(Self(Either::Public(read(reader)?)))
                } else {
                    Err(reader.wrong_kind($wanted))
                }
            }

            pub(crate) fn identity(&self) -> &$crate::identity::KeyIdentity<$params> {
                match &self.0 {
                    Either::Secret(key) => key.identity(),
                    Either::Public(key) => key.identity(),
                }
            }

            $($methods)*
        }

        impl SecretKey {
            $($methods)*
        }

        impl PublicKey {
            $($methods)*
        }

        impl From<&SecretKey> for EncryptionKey {
            fn from(key: &SecretKey) -> Self {
                Self(Either::Secret(key.clone()))
            }
        }

        impl From<&PublicKey> for EncryptionKey {
            fn from(key: &PublicKey) -> Self {
                Self(Either::Public(key.clone()))
            }
        }

        $crate::identity::identified!($params => EncryptionKey);
    };
}
pub(crate) use encrypting;
