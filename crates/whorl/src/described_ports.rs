//! Ports as a server describes them to its clients, which have no circuit to take them from.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::port::{Port, StoredPort};

/// A port as a file's header has it, with its type spelled out for clients in other languages.
#[derive(Serialize, Deserialize)]
struct Described {
    #[serde(flatten)]
    stored: StoredPort,
    width: u32,
    signed: bool,
    fraction_bits: u32,
    text: bool,
    either_sign: bool,
    clock: bool,
}

/// Half of `#[serde(with = "described_ports")]`.
pub fn serialize<S: Serializer>(ports: &[Port], serializer: S) -> Result<S::Ok, S::Error> {
    let described = |(stored, port): (StoredPort, &Port)| Described {
        stored,
        width: port.ty.width(),
        signed: port.ty.is_signed(),
        fraction_bits: port.ty.fraction_bits(),
        text: port.ty.text_bytes().is_some(),
        either_sign: port.either_sign,
        clock: port.clock,
    };
    let stored = StoredPort::list(ports);
    serializer.collect_seq(stored.into_iter().zip(ports).map(described))
}

/// The inverse of [`serialize`].
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Port>, D::Error> {
    let mut ports = Vec::new();
    for described in Vec::<Described>::deserialize(deserializer)? {
        let Some(mut port) = described.stored.checked() else {
            return Err(D::Error::custom("a port has an impossible type"));
        };
        port.either_sign = described.either_sign;
        port.clock = described.clock;
        ports.push(port);
    }
    Ok(ports)
}
