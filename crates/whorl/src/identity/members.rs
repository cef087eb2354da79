//! The parties behind a joint key.

use std::sync::Arc;

use crate::error::Result;
use crate::file::{Header, KeyId, Reader};

/// Their names, in the order of their LWE keys. There are none for an ordinary key, nor in a file of release 0.1.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Members {
    pub names: Arc<[String]>,
    /// The identity of each member's own key. Only a server key, and what it makes, knows them.
    pub keys: Arc<[KeyId]>,
}

impl Members {
    pub fn describe(&self, mut header: Header) -> Header {
        if !self.names.is_empty() {
            header = header.with("members", &&*self.names);
        }
        if !self.keys.is_empty() {
            let keys: Vec<String> = self.keys.iter().map(KeyId::to_string).collect();
            header = header.with("member_keys", &keys);
        }
        header
    }

    pub fn read(file: &Reader<'_>) -> Result<Self> {
        let names: Vec<String> = file.detail::<Option<_>>("members")?.unwrap_or_default();
        let keys: Vec<String> = file.detail::<Option<_>>("member_keys")?.unwrap_or_default();
        let keys: Option<Arc<[KeyId]>> = keys.iter().map(|key| KeyId::parse(key)).collect();
        match keys {
            Some(keys) if keys.is_empty() || keys.len() == names.len() => Ok(Self {
                names: names.into(),
                keys,
            }),
            _ => Err(file.damaged("its members do not match their keys")),
        }
    }
}
