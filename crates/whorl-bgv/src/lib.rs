//! The BGV scheme for whorl: cyclotomic rings, packed slots and recryption.
//!
//! The layers run one way: `params` fixes every size, `algebra` has rings and slots without secrets,
//! `scheme` encrypts and evaluates, `recrypt` refreshes, `server` decides when to, and `engine` runs whole programs
//! with a row in each slot.

mod algebra;
mod engine;
mod params;
mod recrypt;
mod scheme;
mod server;

pub use engine::{Chunk, Goal, Ladder, Packer};
pub use params::{Dimension, Exponents, Literal, Params, Range, Recryption, Sizes, presets};
pub use recrypt::{Recryptor, Slots};
pub use scheme::{
    Ciphertext, Context, Evaluator, Input, PublicKey, Rekey, SecretKey, ServerKey, Wear,
};
pub use server::{Computation, Recryptable, Server};

/// Why a request was refused.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum Error {
    #[error("{0}")]
    Params(String),
    #[error("the noise leaves {left:.0} bits of capacity, and {task} needs {needed:.0}")]
    Noise {
        task: &'static str,
        left: f64,
        needed: f64,
    },
    #[error("the noise is exhausted: this operation lacks {lacking} bits of capacity")]
    Exhausted { lacking: f64 },
    #[error("the parameters have no recryption")]
    NoRecryption,
    #[error("recryption would need {bytes} bytes of memory")]
    Memory { bytes: u64 },
    #[error("cancelled")]
    Cancelled,
}

/// Hears how much of how much is done, on the caller's thread, and answers whether to go on.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> bool;

#[cfg(test)]
mod tests;
