//! Computing with recryption as the noise calls for it.
//!
//! An operation is tried first, since that costs little beside a recryption and gives the exact noise of its
//! result. While the result would be too noisy to be recrypted in its turn, the noisiest operand that is not yet
//! fresh is recrypted, and the operation runs again.

use std::sync::OnceLock;

use crate::Error;
use crate::recrypt::{Recryptor, Slots};
use crate::scheme::{Ciphertext, Context, Evaluator, ServerKey};

/// A ciphertext that keeps its recryption, so that a value which is used many times is recrypted once.
pub struct Recryptable {
    original: Ciphertext,
    slots: Slots,
    recrypted: OnceLock<Ciphertext>,
}

impl Recryptable {
    pub fn new(original: Ciphertext, slots: Slots) -> Self {
        Self {
            original,
            slots,
            recrypted: OnceLock::new(),
        }
    }

    /// The form with the most capacity.
    pub fn best(&self, context: &Context) -> &Ciphertext {
        match self.recrypted.get() {
            Some(fresh) if context.capacity(fresh) > context.capacity(&self.original) => fresh,
            _ => &self.original,
        }
    }
}

/// A server key, with the constants that its recryptions need.
pub struct Server {
    pub key: ServerKey,
    /// For integers and for elements, each made when it is first needed.
    recryptors: [OnceLock<Recryptor>; 2],
}

impl Server {
    pub fn new(key: ServerKey) -> Self {
        Self {
            key,
            recryptors: Default::default(),
        }
    }
}

/// A server at work, with what one call may use.
pub struct Computation<'a> {
    pub context: &'a Context,
    pub server: &'a Server,
    pub threads: usize,
    pub memory_limit: u64,
    /// Hears a stage's name and how much of how much is done, and answers whether to go on.
    pub progress: &'a dyn Fn(&'static str, usize, usize) -> bool,
}

impl Computation<'_> {
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.context, &self.server.key, self.threads)
    }

    /// Runs `operation`, after recrypting as few of its operands as will do. The result always decrypts.
    pub fn run<const N: usize>(
        &self,
        operands: [&Recryptable; N],
        operation: impl Fn(Evaluator, [&Ciphertext; N]) -> Ciphertext,
    ) -> Result<Ciphertext, Error> {
        self.run_on_all(&operands, |evaluator, best| {
            operation(evaluator, std::array::from_fn(|index| best[index]))
        })
    }

    /// The same for any number of operands.
    pub fn run_on_all(
        &self,
        operands: &[&Recryptable],
        operation: impl Fn(Evaluator, &[&Ciphertext]) -> Ciphertext,
    ) -> Result<Ciphertext, Error> {
        let context = self.context;
        let reserve = context.params().recryption_reserve();
        loop {
            if !(self.progress)("operations", 0, 0) {
                return Err(Error::Cancelled);
            }
            let best: Vec<_> = operands.iter().map(|x| x.best(context)).collect();
            let result = operation(self.evaluator(), &best);
            let capacity = context.capacity(&result);
            if reserve.is_some_and(|reserve| capacity < reserve)
                && let Some(operand) = self.noisiest_stale(operands)
            {
                self.refresh(operand)?;
            } else if capacity >= Context::LEAST_CAPACITY {
                return Ok(result);
            } else {
                let lacking = (Context::LEAST_CAPACITY - capacity).ceil();
                return Err(Error::Exhausted { lacking });
            }
        }
    }

    fn noisiest_stale<'o>(&self, operands: &[&'o Recryptable]) -> Option<&'o Recryptable> {
        let capacity = |operand: &Recryptable| self.context.capacity(&operand.original);
        let stale = operands
            .iter()
            .filter(|operand| operand.recrypted.get().is_none());
        stale
            .copied()
            .min_by(|a, b| capacity(a).total_cmp(&capacity(b)))
    }

    fn refresh(&self, operand: &Recryptable) -> Result<(), Error> {
        let fresh = match self.recrypt(operand) {
            // An operand past recrypting may still give a result that decrypts.
            Err(Error::Noise { .. }) => operand.original.clone(),
            other => other?,
        };
        // If another thread was first, its result is as good.
        operand.recrypted.get_or_init(|| fresh);
        Ok(())
    }

    /// The same slots with fresh capacity.
    pub fn recrypt(&self, x: &Recryptable) -> Result<Ciphertext, Error> {
        let recryptor = self.recryptor(x.slots)?;
        let mut threads = self.threads;
        if x.slots == Slots::Elements {
            // Each thread then works on a coordinate of its own.
            let spare = self.memory_limit - self.recryption_memory();
            let affordable = 1 + spare / self.context.params().sizes().memory_per_thread;
            threads = affordable.min(threads as u64) as usize;
        }
        let evaluator = Evaluator::new(self.context, &self.server.key, threads);
        let progress = |done, total| (self.progress)("recryption steps", done, total);
        let fresh = recryptor.recrypt(evaluator, x.best(self.context), &progress)?;
        let lacking = (Context::LEAST_CAPACITY - self.context.capacity(&fresh)).ceil();
        if lacking > 0.0 {
            return Err(Error::Params(format!(
                "recryption uses up the whole modulus: raise modulus_bits by more than {lacking}"
            )));
        }
        Ok(fresh)
    }

    /// The constants of one kind of recryption, which are made now unless they are at hand.
    pub fn recryptor(&self, slots: Slots) -> Result<&Recryptor, Error> {
        let bytes = self.recryption_memory();
        if bytes > self.memory_limit {
            return Err(Error::Memory { bytes });
        }
        let cell = &self.server.recryptors[slots as usize];
        if let Some(recryptor) = cell.get() {
            return Ok(recryptor);
        }
        // Made outside the cell, so that no thread, and no forked child, ever waits for another.
        let recryptor =
            Recryptor::new(self.context, slots, self.threads).ok_or(Error::NoRecryption)?;
        Ok(cell.get_or_init(|| recryptor))
    }

    fn recryption_memory(&self) -> u64 {
        let sizes = self.context.params().sizes();
        sizes.server_key_memory + sizes.recryption_memory
    }
}
