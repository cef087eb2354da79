//! What makes a literal a usable parameter set.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::{Literal, Noise, RingSecret, Rotation, noise};

/// The widest negacyclic table.
pub(crate) const MAX_TABLE_BITS: u32 = 8;
pub(crate) const MAX_PARTIES: usize = 1024;
pub(crate) const MAX_SQUARED_WEIGHT: u64 = 1 << 40;
/// Rotation digits are taken from an `f64`.
pub(crate) const MAX_ROTATION_BITS: u32 = 52;
pub(crate) const MAX_SWITCH_BASE_LOG: u32 = 15;
/// No server key is this large on purpose. Key generation has a lower, adjustable limit of its own.
pub(crate) const MAX_PREPARED_BYTES: u64 = 1 << 38;

/// Why a parameter set or a search was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{field}` {problem}")]
    Field { field: String, problem: String },
    #[error("not a parameter file: {0}")]
    Syntax(String),
    #[error("no parameter set meets the request: {0}")]
    Impossible(String),
}

impl Error {
    pub(crate) fn field(field: &str, problem: impl Display) -> Self {
        Self::Field {
            field: field.into(),
            problem: problem.to_string(),
        }
    }
}

pub(crate) fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::field(
        field,
        format!(
            "is {value}, but must be from {} to {}",
            range.start(),
            range.end()
        ),
    ))
}

pub(crate) fn check(set: &Literal) -> Result<(), Error> {
    name(&set.name)?;
    ranges(set)?;
    consistency(set)?;
    usefulness(set)
}

pub(crate) fn name(name: &str) -> Result<(), Error> {
    let plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && (1..=64).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::field(
        "name",
        "must be 1 to 64 ASCII letters, digits, dots, hyphens or underscores",
    ))
}

pub(crate) fn rotation(rotation: Rotation) -> Result<(), Error> {
    match rotation {
        Rotation::Classic => Ok(()),
        Rotation::Addends(group) => within("rotation.addends", group, 2..=3),
        Rotation::Block(length) => within("rotation.block", length, 2..=6),
        Rotation::QuietBlock(length) => within("rotation.quiet_block", length, 2..=6),
    }
}

fn ranges(set: &Literal) -> Result<(), Error> {
    within("lwe_dimension", set.lwe_dimension, 1..=16384)?;
    within("lwe_log2_sigma", set.lwe_log2_sigma, -32.0..=-2.0)?;
    within("glwe_rank", set.glwe_rank, 1..=16)?;
    within("polynomial_size", set.polynomial_size, 256..=65536)?;
    if !set.polynomial_size.is_power_of_two() {
        let problem = format!("is {}, but must be a power of two", set.polynomial_size);
        return Err(Error::field("polynomial_size", problem));
    }
    within("glwe_log2_sigma", set.glwe_log2_sigma, -64.0..=-2.0)?;
    if let RingSecret::Ternary(probability) = set.ring_secret {
        within("ring_secret.ternary", probability, 0.01..=0.5)?;
    }
    rotation(set.rotation)?;
    within(
        "rotation_gadget.base_log",
        set.rotation_gadget.base_log,
        1..=MAX_ROTATION_BITS,
    )?;
    within(
        "rotation_gadget.levels",
        set.rotation_gadget.levels,
        1..=MAX_ROTATION_BITS as usize,
    )?;
    within(
        "key_switch.gadget.base_log",
        set.key_switch.gadget.base_log,
        1..=MAX_SWITCH_BASE_LOG,
    )?;
    within(
        "key_switch.gadget.levels",
        set.key_switch.gadget.levels,
        1..=32,
    )?;
    if ![16, 32].contains(&set.key_switch.word_bits) {
        let problem = format!("is {}, but must be 16 or 32", set.key_switch.word_bits);
        return Err(Error::field("key_switch.word_bits", problem));
    }
    within("table_bits", set.table_bits, 1..=MAX_TABLE_BITS)?;
    within(
        "max_squared_weight",
        set.max_squared_weight,
        1..=MAX_SQUARED_WEIGHT,
    )?;
    within("parties", set.parties, 1..=MAX_PARTIES)
}

fn consistency(set: &Literal) -> Result<(), Error> {
    for (field, gadget, most) in [
        ("rotation_gadget", set.rotation_gadget, MAX_ROTATION_BITS),
        (
            "key_switch.gadget",
            set.key_switch.gadget,
            set.key_switch.word_bits,
        ),
    ] {
        let bits = gadget.base_log * gadget.levels as u32;
        if bits > most {
            return Err(Error::field(
                field,
                format!("has base_log × levels = {bits}, but the word holds {most} bits"),
            ));
        }
    }
    if set.key_switch.shared && set.parties > 1 {
        return Err(Error::field(
            "key_switch.shared",
            "must be false when `parties` is more than 1",
        ));
    }
    if set.ring_secret == RingSecret::Binary && set.parties > 1 {
        return Err(Error::field(
            "ring_secret",
            "must be ternary when `parties` is more than 1",
        ));
    }
    if set.key_switch.shared && set.lwe_dimension > set.glwe_dimension() {
        let (lwe, ring) = (set.lwe_dimension, set.glwe_dimension());
        let problem =
            format!("is {lwe}, but a shared key must fit in glwe_rank × polynomial_size = {ring}");
        return Err(Error::field("lwe_dimension", problem));
    }
    let bytes = set.sizes().prepared_key;
    if bytes > MAX_PREPARED_BYTES {
        let problem = format!(
            "with `lwe_dimension`, `glwe_rank`, `parties` and the gadgets' levels gives a server key of {} GiB; \
             the limit is {} GiB",
            bytes >> 30,
            MAX_PREPARED_BYTES >> 30
        );
        return Err(Error::field("polynomial_size", problem));
    }
    Ok(())
}

/// A noisy set may serve an experiment, but not one that fails one bootstrap in three.
fn usefulness(set: &Literal) -> Result<(), Error> {
    let noise = Noise::of(set);
    let (sigma, margin) = (
        noise.at_rotation(set.max_squared_weight).sqrt(),
        noise::margin(set.table_bits),
    );
    if sigma < margin {
        return Ok(());
    }
    let (field, others) = if noise.at_rotation(1).sqrt() < margin {
        ("max_squared_weight", "is too large")
    } else if noise.rotation >= noise.key_switch.max(noise.modulus_switch) {
        (
            "rotation_gadget",
            "and `glwe_log2_sigma` make the rotation too noisy",
        )
    } else if noise.key_switch >= noise.modulus_switch {
        (
            "key_switch.gadget",
            "and `lwe_log2_sigma` make the key switch too noisy",
        )
    } else {
        ("polynomial_size", "is too small for `lwe_dimension`")
    };
    let bits = set.table_bits;
    Err(Error::field(
        field,
        format!("{others}: σ would be {sigma:.2e}, and `table_bits` {bits} forgives {margin:.2e}"),
    ))
}
