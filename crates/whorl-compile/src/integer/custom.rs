//! Operations that another module lowers to logic itself, such as matching a text.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::graph::Id;
use crate::logic::{Logic, Signal};
use whorl_program::port::Type;

pub trait Custom: Debug + Send + Sync + RefUnwindSafe {
    /// The result's bits, given each operand's, least significant first and as many as its type has.
    fn lower(&self, logic: &mut Logic, inputs: &[Vec<Signal>]) -> Vec<Signal>;
}

/// Two calls are the same only if they share one function.
#[derive(Clone, Debug)]
pub struct CustomCall {
    pub function: Arc<dyn Custom>,
    /// Each with its type's width.
    pub operands: Vec<(Id, u32)>,
    pub result: Type,
}

impl PartialEq for CustomCall {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function)
            && self.operands == other.operands
            && self.result == other.result
    }
}

impl Eq for CustomCall {}

impl Hash for CustomCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.operands.hash(state);
    }
}
