//! The keys for running circuits.

mod admission;
mod engine;
mod fresh;
mod inputs;
pub(crate) mod joint;
mod public;
mod secret;
mod server;
#[cfg(test)]
mod tests;

use whorl_math::random::SecretRng;

pub(crate) use admission::as_member;
pub use engine::Pool;
pub(crate) use engine::{Run, TorusWire, schedule_error};
pub(crate) use inputs::input_wires;
pub use public::PublicKey;
pub use secret::SecretKey;
pub(crate) use server::Material;
pub use server::ServerKey;

use crate::ciphertext::{Bits, Ciphertext, Ciphertexts};
use crate::error::Result;
pub(crate) use crate::identity::system_rng;
use crate::identity::{KeyIdentity, encrypting, identified};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::unit;
use crate::types::Type;
use crate::value::Value;

/// Makes a new secret key, and the server key that computes on its ciphertexts.
///
/// It refuses an insecure set unless the options allow one, and keys that would pass their memory limit.
pub fn keygen(params: &Params, options: &Options) -> Result<(SecretKey, ServerKey)> {
    let secret = SecretKey::generate(params, options)?;
    let server = secret.server_key(options)?;
    Ok((secret, server))
}

pub(crate) type Owner = KeyIdentity;

identified!(Params => SecretKey, PublicKey, ServerKey);

encrypting!(Params, "secret key or a public key", {
    /// Encrypts one value, which must fit its type.
    pub fn encrypt(&self, value: impl Into<Value>, ty: Type) -> Result<Ciphertext> {
        let points = ty.points(value.into().to_bits(ty)?, unit(self.params()));
        let bits = self.encrypt_points(&points, &mut system_rng()?);
        Ok(Ciphertext::new(self.identity(), ty, bits))
    }

    /// Encrypts one value for each of `ports`, which may be all of a circuit's inputs or only some.
    pub fn encrypt_inputs(&self, ports: &[Port], values: &[Value]) -> Result<Ciphertexts> {
        Port::check_count(ports, values.len())?;
        let mut rng = system_rng()?;
        let mut encrypted = Vec::with_capacity(ports.len());
        for (port, value) in ports.iter().zip(values) {
            let bits = self.encrypt_points(&port.points(value, unit(self.params()))?, &mut rng);
            encrypted.push(Ciphertext::new(self.identity(), port.ty(), bits));
        }
        // The ports may be another circuit's outputs, whose bounds say nothing about these values.
        let ports: Vec<Port> = ports
            .iter()
            .map(|port| port.clone().with_bounds(Default::default()))
            .collect();
        Ok(Ciphertexts::inputs(self.identity(), &ports, encrypted))
    }

    #[allow(dead_code)]
    pub(crate) fn owner(&self) -> &Owner {
        self.identity()
    }
});

impl ServerKey {
    pub(crate) fn identity(&self) -> &KeyIdentity {
        self.owner()
    }
}

impl EncryptionKey {
    pub(crate) fn is_public(&self) -> bool {
        matches!(self.0, Either::Public(_))
    }

    pub(crate) fn encrypt_points(&self, points: &[u32], rng: &mut SecretRng) -> Bits {
        match &self.0 {
            Either::Secret(key) => key.encrypt_points(points, rng),
            Either::Public(key) => key.encrypt_points(points, rng),
        }
    }
}

macro_rules! debug_without_contents {
    ($($key:ident),+) => {$(
        impl std::fmt::Debug for $key {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({}, {})", stringify!($key), self.key_id(), self.params().name())
            }
        }
    )+};
}

debug_without_contents!(SecretKey, PublicKey, ServerKey);
