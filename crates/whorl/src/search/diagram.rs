//! Functions of a few encrypted values, evaluated without a bootstrap.

use std::fmt;
use std::sync::Arc;

use whorl_compile::branching::{Automaton, Branching};
use whorl_program::port as inner;

use super::evaluate::run_stored;
use super::inputs::{check_width, index_port};
use super::preset::SET;
use super::{Answer, EncryptedInputs, Limits, refusal};
use crate::circuit::Circuit;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::types::Type;
use crate::value::Value;

/// A table, a truth table, a small circuit or an automaton, as layers of CMux gates. Clones are cheap.
#[derive(Clone)]
pub struct Diagram {
    program: Arc<Branching>,
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
}

impl Diagram {
    /// `value = values[index]`, for a power of two of values of 1 to 64 bits. Many values share a
    /// ciphertext, so it takes about one gate for each 1,024 bits of the table.
    pub fn from_table(values: &[u64], value_bits: u32, limits: &Limits) -> Result<Self> {
        let program =
            Branching::from_table(values, value_bits as usize, SET.polynomial_size, &limits.0);
        Ok(Self::indexed(program.map_err(refusal)?, value_bits))
    }

    /// The same function as [`Self::from_table`], as a reduced decision diagram of each output bit.
    /// That takes fewer gates only if the function is very regular.
    pub fn from_truth_table(values: &[u64], value_bits: u32, limits: &Limits) -> Result<Self> {
        let program = Branching::from_truth_table(values, value_bits as usize, &limits.0);
        Ok(Self::indexed(program.map_err(refusal)?, value_bits))
    }

    fn indexed(program: Branching, value_bits: u32) -> Self {
        let inputs = [index_port(program.inputs() as u32)].into();
        Self {
            program: program.into(),
            inputs,
            outputs: [Port::lone("value", Type::unsigned(value_bits), 0)].into(),
        }
    }

    /// The reduced decision diagram of a circuit without latches, with the circuit's ports. Adders and
    /// comparisons have small diagrams; wide multipliers and ciphers do not, and are refused.
    pub fn from_circuit(circuit: &Circuit, limits: &Limits) -> Result<Self> {
        let source = circuit.inner();
        let whorl_compile::circuit::Body::Logic {
            logic,
            outputs,
            latches,
        } = source.body()
        else {
            bail!(
                Circuit,
                "a circuit of signed digits has no decision diagram; build it with binary digits"
            );
        };
        if !latches.is_empty() {
            bail!(
                Circuit,
                "a circuit with latches has no decision diagram; run it with a server key"
            );
        }
        let program =
            Branching::from_logic(logic, outputs, source.inputs(), &limits.0).map_err(refusal)?;
        Ok(Self {
            program: program.into(),
            inputs: circuit.inputs().into(),
            outputs: circuit.outputs().into(),
        })
    }

    /// Whether an automaton accepts the word `letter0`, `letter1`, ... of that many letters. It starts
    /// in state 0 and goes to `transitions[state][letter]`; each row has 2, 4, ... or 256 entries.
    pub fn from_automaton(
        transitions: &[Vec<usize>],
        accepting: &[usize],
        letters: usize,
        limits: &Limits,
    ) -> Result<Self> {
        let automaton = Automaton::new(transitions, accepting, &limits.0).map_err(refusal)?;
        check_width(letters.saturating_mul(automaton.letter_bits()))?;
        let width = automaton.letter_bits() as u32;
        let inputs = (0..letters as u32).map(|letter| {
            let positions = (letter * width..(letter + 1) * width).rev().collect();
            Port::of_circuit(
                &inner::Port {
                    name: format!("letter{letter}"),
                    ty: Type::unsigned(width).0,
                    positions,
                },
                false,
            )
        });
        let program =
            Branching::from_automata(&[automaton], letters, &limits.0).map_err(refusal)?;
        let outputs = [Port::lone("accepted", Type::unsigned(1), 0)].into();
        Ok(Self {
            program: program.into(),
            inputs: inputs.collect(),
            outputs,
        })
    }

    /// Bit `p` of `a`·`b`, counting from 0, for factors of `p` + 1 bits: Algorithm 4 of Chillotti et al.
    pub fn product_bit(p: u32, limits: &Limits) -> Result<Self> {
        let program = Branching::product_bit(p as usize, &limits.0).map_err(refusal)?;
        let inputs = [("a", 0), ("b", p + 1)]
            .map(|(name, first)| Port::lone(name, Type::unsigned(p + 1), first));
        let outputs = [Port::lone("bit", Type::unsigned(1), 0)].into();
        Ok(Self {
            program: program.into(),
            inputs: inputs.into(),
            outputs,
        })
    }

    /// The values that it takes, in order.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The values that it gives, in order.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The CMux gates in one run.
    pub fn cmux(&self) -> u64 {
        self.program.cost().gates
    }

    /// Runs the very gates that encryption would, in the clear.
    pub fn simulate(&self, values: &[Value]) -> Result<Vec<Value>> {
        Ok(Port::values_of(
            &self.outputs,
            &self.program.evaluate(&Port::bits_of(&self.inputs, values)?),
        ))
    }

    /// The server's step.
    pub fn run(&self, inputs: &EncryptedInputs, options: &Options) -> Result<Answer> {
        let given = inputs.ports();
        let wanted = self.inputs();
        if !given
            .iter()
            .map(|port| (port.name(), port.ty()))
            .eq(wanted.iter().map(|port| (port.name(), port.ty())))
        {
            let given = Port::list(given);
            let wanted = Port::list(wanted);
            return Err(Error::new(
                ErrorKind::Value,
                format_args!(
                    "the encrypted input holds {given}, but this table or diagram takes {wanted}"
                ),
            ));
        }
        let mut numbers = 0..;
        let by_port = wanted
            .iter()
            .map(|port| numbers.by_ref().take(port.ty().width() as usize).collect());
        let order = Port::to_declared_order(wanted, by_port.collect());
        let mut outcome = run_stored(
            &self.program,
            &inputs.seed,
            &inputs.controls,
            &order,
            options,
        )?;
        outcome.samples = Port::from_declared_order(&self.outputs, outcome.samples)
            .into_iter()
            .flatten()
            .collect();
        Ok(Answer::new(inputs.key_id(), self.outputs.to_vec(), outcome))
    }
}

impl fmt::Debug for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Diagram({} -> {})",
            Port::list(self.inputs()),
            Port::list(self.outputs())
        )
    }
}
