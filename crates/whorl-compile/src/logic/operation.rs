//! Wide operations: nodes with many operands and several outputs.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Logic, Signal};
use whorl_program::program::{Bit, Builder, OverBudget};

/// A function from bits to bits that is worth keeping whole until planning.
///
/// Its meaning is total: every lowering agrees with [`Self::evaluate`] on every input.
pub trait Operation: Any + Debug + Send + Sync {
    /// The name under which it is saved. A released name keeps its meaning.
    fn kind(&self) -> &'static str;

    fn inputs(&self) -> usize;

    fn outputs(&self) -> usize;

    /// The outputs, in the clear.
    fn evaluate(&self, operands: &[bool]) -> Vec<bool>;

    /// Simpler logic for these operands, as when some are constant. `None` keeps the operation.
    fn fold(&self, _logic: &mut Logic, _operands: &[Signal]) -> Option<Vec<Signal>> {
        None
    }

    /// Builds it from gates that suit `threads` threads, and perhaps from smaller operations.
    fn gates(&self, logic: &mut Logic, operands: &[Signal], threads: usize) -> Vec<Signal>;

    /// Roughly the bootstraps that [`Self::gates`] takes. Without it, the planner builds them and counts.
    fn estimated_bootstraps(&self) -> Option<f64> {
        None
    }

    /// Builds it from controls and CMux, or gives `None` if it has no such form. The budget has controls.
    ///
    /// An operand lies at 1/4 or 1/2, and is fit for [`Builder::digits`]. A constant is a sum with no
    /// terms. A result may lie at either, and be as noisy as a refresh allows.
    fn cmux(
        &self,
        _builder: &mut Builder,
        _operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        None
    }

    /// The operands that [`Self::cmux`] moves as data, rather than turns into controls. They arrive at
    /// 1/4, with the noise of a few gate outputs at most.
    fn data_operands(&self) -> Range<usize> {
        0..0
    }

    /// All that tells it from others of its kind.
    fn save(&self) -> Vec<u64>;

    /// This operation as [`Logic::apply`] takes it.
    fn shared(self) -> Arc<dyn Operation>
    where
        Self: Sized,
    {
        Arc::new(self)
    }
}

/// One use of an operation.
#[derive(Clone, Debug)]
pub struct Call {
    pub operation: Arc<dyn Operation>,
    /// Equal operations of one graph have one number. They count from 0 in order of first use.
    pub operation_number: u32,
    pub operands: Vec<Signal>,
    /// The node of its first output.
    pub first_node: usize,
}

impl Call {
    /// The nodes of its outputs.
    pub fn nodes(&self) -> Range<usize> {
        self.first_node..self.first_node + self.operation.outputs()
    }

    /// The operation, if it is a `T`.
    pub fn operation_as<T: Operation>(&self) -> Option<&T> {
        (&*self.operation as &dyn Any).downcast_ref()
    }

    /// Its outputs on 64 patterns, given the words of the earlier nodes.
    pub(super) fn simulate(&self, nodes: &[u64]) -> Vec<u64> {
        let mut words = vec![0; self.operation.outputs()];
        let mut previous_operands = Vec::new();
        let mut outputs = Vec::new();
        for lane in 0..64 {
            let in_lane = |operand: &Signal| operand.read(nodes) >> lane & 1 == 1;
            let operands: Vec<bool> = self.operands.iter().map(in_lane).collect();
            // A caller with one pattern leaves the other lanes equal.
            if operands != previous_operands {
                outputs = self.operation.evaluate(&operands);
                previous_operands = operands;
            }
            for (word, &bit) in words.iter_mut().zip(&outputs) {
                *word |= u64::from(bit) << lane;
            }
        }
        words
    }
}

/// A graph's calls, each made once.
#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    by_operands: FxHashMap<(u32, Vec<Signal>), u32>,
    operations: Vec<Arc<dyn Operation>>,
    by_content: FxHashMap<(&'static str, Vec<u64>), u32>,
    /// Spares comparing a large table at each use. Holding the operation keeps its address taken.
    by_address: FxHashMap<usize, (Arc<dyn Operation>, u32)>,
}

impl Calls {
    pub fn all(&self) -> &[Call] {
        &self.calls
    }

    /// The index of this call. If it is new, its outputs start at `next_node`.
    pub fn intern(
        &mut self,
        operation: &Arc<dyn Operation>,
        operands: &[Signal],
        next_node: usize,
    ) -> u32 {
        let operation_number = self.number(operation);
        let key = (operation_number, operands.to_vec());
        *self.by_operands.entry(key).or_insert_with(|| {
            self.calls.push(Call {
                operation: self.operations[operation_number as usize].clone(),
                operation_number,
                operands: operands.to_vec(),
                first_node: next_node,
            });
            self.calls.len() as u32 - 1
        })
    }

    fn number(&mut self, operation: &Arc<dyn Operation>) -> u32 {
        let address = Arc::as_ptr(operation).cast::<()>().addr();
        if let Some(&(_, number)) = self.by_address.get(&address) {
            return number;
        }
        let content = (operation.kind(), operation.save());
        let number = *self.by_content.entry(content).or_insert_with(|| {
            self.operations.push(operation.clone());
            self.operations.len() as u32 - 1
        });
        // An operation that nothing else holds cannot come again.
        if Arc::strong_count(operation) > 1 {
            self.by_address.insert(address, (operation.clone(), number));
        }
        number
    }
}
