//! Records typed operations and lowers them to a circuit.

mod arithmetic;
mod lookup;

use std::sync::Arc;

use num_bigint::BigInt;
use rustc_hash::FxHashSet;

use super::custom::{Custom, CustomCall};
use super::graph::{Graph, Id, Op};
use super::range::Range;
use super::typing::{Common, MAX_EXACT_WIDTH, Operand, Term, describe, name, too_wide, whole_bits};
use super::wraps::{
    Doubt, Occurrence, PossibleWrap, SourceLine, Unwrapped, Warning, WrapId, Wraps,
};
use super::{Error, binary, digits};
use crate::circuit::Circuit;
use whorl_program::budget::Budget;
use whorl_program::cost::Costs;
use whorl_program::port::{Port, Type};

pub use self::arithmetic::{Binary, Unary};

/// The most operations on bits in one circuit: hours of bootstraps on a few cores.
const MAX_WORK: u64 = 1 << 23;

/// How to lower a trace.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Form {
    /// Logic on two's-complement bits, with the carry networks that are quickest on this many threads
    /// at these costs.
    TwosComplement { threads: usize, costs: Costs },
    /// PARMESAN's signed binary digits, as a program of 5-bit tables.
    SignedDigits(Budget),
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    graph: Graph,
    inputs: Vec<(String, Type)>,
    wraps: Wraps,
    source: SourceLine,
}

impl Trace {
    /// Says which line of the traced program the next operations come from.
    pub fn at(&mut self, file: &str, line: u32) {
        if *self.source.file != *file {
            self.source.file = file.into();
        }
        self.source.line = line;
    }

    /// Declares the next input.
    pub fn input(&mut self, name: &str, ty: Type) -> Result<Term, Error> {
        Common::declared(ty)?;
        self.input_within(name, ty, Range::of_bits(ty.width, ty.signed), false)
    }

    /// Declares an input that an earlier circuit computed, and of which this much is known. The range
    /// lies within the type.
    pub fn input_within(
        &mut self,
        name: &str,
        ty: Type,
        range: Range,
        is_exact: bool,
    ) -> Result<Term, Error> {
        let common = if is_exact {
            Common::exact_with(ty.fraction)
        } else {
            Common::declared(ty)?
        };
        let node = self.graph.input(ty.width, range);
        self.inputs.push((name.into(), ty));
        self.result(common, node)
    }

    /// The inputs so far.
    pub fn inputs(&self) -> &[(String, Type)] {
        &self.inputs
    }

    /// The least and greatest value of a term, in units of its last bit.
    pub fn range(&self, term: Term) -> &Range {
        self.graph.range(term.node)
    }

    /// An operand as a value of this trace; a clear integer becomes an exact one.
    pub fn term(&mut self, value: &Operand) -> Result<Term, Error> {
        if let Some(term) = value.term() {
            return Ok(term);
        }
        let (common, [node]) = self.unify([value])?;
        self.result(common, node)
    }

    /// The same value under `ty`; refused if that could change it.
    pub fn convert(&mut self, value: &Operand, ty: Type) -> Result<Term, Error> {
        let common = Common::declared(ty)?;
        let node = self.admit(common, value)?;
        Ok(self.result(common, node)?.inheriting(&[value]))
    }

    /// Rounds down to `ty`'s fraction bits and wraps to its width. A clear number must fit.
    pub fn cast(&mut self, value: &Operand, ty: Type) -> Result<Term, Error> {
        let Some(term) = value.term() else {
            return self.convert(value, ty);
        };
        let common = Common::declared(ty)?;
        self.doubt_if_widened(value, ty);
        let places = i64::from(ty.fraction) - i64::from(term.ty.fraction);
        let node = self.graph.scaled(term.node, places);
        self.foreseen_wrap("cast", common, node)
    }

    /// The same value without its declared type, so that arithmetic on it grows instead of wrapping.
    pub fn exact(&mut self, value: &Operand) -> Result<Term, Error> {
        refuse_text(&[value])?;
        self.doubt(value, Doubt::MadeExact);
        let term = self.term(value)?;
        self.result(Common::exact_with(term.ty.fraction), term.node)
    }

    /// The exact value times 2^places. Only its point moves, as far as it has fraction bits.
    pub fn move_point(&mut self, value: &Operand, places: i32) -> Result<Term, Error> {
        if places.unsigned_abs() > MAX_EXACT_WIDTH {
            return Err(too_wide());
        }
        let term = self.exact(value)?;
        let fraction = i64::from(term.ty.fraction) - i64::from(places);
        let node = self.graph.scaled(term.node, (-fraction).max(0));
        self.result(Common::exact_with(fraction.max(0) as u32), node)
    }

    /// The same value, with every wrap on the way to it marked as deliberate.
    pub fn wrapping(&mut self, value: &Operand) -> Result<Term, Error> {
        let term = self.term(value)?;
        self.wraps.allow(&self.graph, term.node);
        Ok(Term { wrap: None, ..term })
    }

    pub fn select(
        &mut self,
        condition: &Operand,
        if_true: &Operand,
        if_false: &Operand,
    ) -> Result<Term, Error> {
        let (kind, [condition]) = self.unify([condition])?;
        if !self.is_truth(condition, kind.fraction) {
            let range = describe(self.graph.range(condition), kind.fraction);
            return Err(Error::Type(format!(
                "a condition must be 0 or 1, and this one has the range {range}: compare it, as in x != 0"
            )));
        }
        let mut sides = [if_true.clone(), if_false.clone()];
        for side in &mut sides {
            if let Operand::Encrypted(term) = side {
                let is_guarded = |wrap| self.wraps.is_guarded_by(&self.graph, wrap, condition);
                term.wrap = term.wrap.filter(|&wrap| !is_guarded(wrap));
            }
        }
        let (common, [if_true, if_false]) = self.unify(sides.each_ref())?;
        let op = Op::Select {
            condition,
            if_true,
            if_false,
        };
        Ok(self.apply(common, op)?.inheriting(&sides.each_ref()))
    }

    /// An operation that lowers itself to logic. Signed digits refuse it.
    pub fn custom(
        &mut self,
        inputs: &[Operand],
        result: Type,
        function: Arc<dyn Custom>,
    ) -> Result<Term, Error> {
        let mut operands = Vec::new();
        for input in inputs {
            let term = self.term(input)?;
            operands.push((term.node, term.ty.width));
        }
        let call = CustomCall {
            function,
            operands,
            result,
        };
        self.apply(Common::declared(result)?, Op::Custom(call))
    }

    /// The wraps that look unintended.
    pub fn warnings(&self) -> Vec<Warning> {
        self.wraps.warnings(&self.graph)
    }

    /// The wraps that happen on the way from these input bits to `outputs`.
    pub fn wraps_on(&self, inputs: &[bool], outputs: &[(String, Term)]) -> Vec<Occurrence<'_>> {
        let outputs: Vec<Id> = outputs.iter().map(|(_, term)| term.node).collect();
        self.wraps.occurrences(&self.graph, inputs, &outputs)
    }

    /// The circuit from all inputs declared so far to `outputs`.
    pub fn lower(&self, outputs: &[(String, Term)], form: Form) -> Result<Circuit, Error> {
        if outputs.is_empty() {
            return Err(Error::Type(
                "the circuit has no output: give it at least one".into(),
            ));
        }
        let mut output_types = Vec::new();
        let mut wanted = Vec::new();
        for (name, term) in outputs {
            output_types.push((name.clone(), term.ty));
            wanted.push((term.node, term.ty.width));
        }
        check_names("inputs", &self.inputs)?;
        check_names("outputs", &output_types)?;
        let inputs = Port::consecutive(self.inputs.clone());
        let outputs = Port::consecutive(output_types);
        match form {
            Form::TwosComplement { threads, costs } => {
                let (logic, bits) = binary::lower(&self.graph, &wanted, threads, costs.lookup);
                Ok(Circuit::from_logic(inputs, outputs, logic, bits))
            }
            Form::SignedDigits(_) if self.graph.has_custom_calls() => Err(Error::Type(
                "signed digits have no operations on text: use the default form".into(),
            )),
            Form::SignedDigits(budget) => {
                let program = digits::lower(&self.graph, &wanted, budget)?;
                Ok(Circuit::from_program(inputs, outputs, program))
            }
        }
    }

    fn is_truth(&self, node: Id, fraction: u32) -> bool {
        fraction == 0 && Range::new(0, 1).holds(self.graph.range(node))
    }

    /// The kind of result that the operands give, and each operand in its units.
    fn unify<const N: usize>(
        &mut self,
        operands: [&Operand; N],
    ) -> Result<(Common, [Id; N]), Error> {
        let common = Common::of(operands)?;
        let mut nodes = [0; N];
        for (node, operand) in nodes.iter_mut().zip(operands) {
            *node = self.admit(common, operand)?;
        }
        Ok((common, nodes))
    }

    fn admit(&mut self, common: Common, operand: &Operand) -> Result<Id, Error> {
        if let Some(ty) = common.declared {
            self.doubt_if_widened(operand, ty);
        }
        common.admit(&mut self.graph, operand)
    }

    fn doubt_if_widened(&mut self, value: &Operand, ty: Type) {
        if value
            .term()
            .is_some_and(|term| whole_bits(ty) > whole_bits(term.ty))
        {
            self.doubt(value, Doubt::WidenedTo(ty));
        }
    }

    /// Doubts the wrap that `value` may have been through.
    fn doubt(&mut self, value: &Operand, doubt: Doubt) {
        if let Some(wrap) = value.term().and_then(|term| term.wrap) {
            self.wraps.doubt(wrap, doubt);
        }
    }

    /// The result of an operation that only a checked run reports: it wraps on purpose, or for a rare
    /// value such as the least.
    fn foreseen_wrap(
        &mut self,
        operation: &'static str,
        common: Common,
        node: Id,
    ) -> Result<Term, Error> {
        let term = self.result(common, node)?;
        if term.node != node {
            self.note_wrap(operation, &[], Unwrapped::Node(node), term);
        }
        Ok(term)
    }

    /// The result of an operation that may wrap by mistake.
    fn possible_wrap(
        &mut self,
        operation: &'static str,
        common: Common,
        node: Id,
        operands: &[&Operand],
    ) -> Result<Term, Error> {
        let mut term = self.result(common, node)?;
        if term.node != node {
            term.wrap = Some(self.note_wrap(operation, operands, Unwrapped::Node(node), term));
        }
        Ok(term.inheriting(operands))
    }

    fn note_wrap(
        &mut self,
        operation: &'static str,
        operands: &[&Operand],
        unwrapped: Unwrapped,
        result: Term,
    ) -> WrapId {
        let terms = operands.iter().filter_map(|operand| operand.term());
        self.wraps.note(PossibleWrap {
            source: self.source.clone(),
            operation,
            ty: result.ty,
            operands: terms.map(|term| term.node).collect(),
            unwrapped,
            result: result.node,
        })
    }

    fn apply(&mut self, common: Common, op: Op) -> Result<Term, Error> {
        let node = self.graph.push(op);
        self.result(common, node)
    }

    fn result(&mut self, common: Common, node: Id) -> Result<Term, Error> {
        if self.graph.work() > MAX_WORK {
            return Err(Error::Limit(format!(
                "the circuit passes {MAX_WORK} operations on bits: split it, use narrower types, or run it over \
                 the rows of a table"
            )));
        }
        common.result(&mut self.graph, node)
    }

    fn constant(&mut self, value: impl Into<BigInt>) -> Id {
        self.graph.constant(value)
    }
}

fn refuse_text(operands: &[&Operand]) -> Result<(), Error> {
    match operands.iter().find_map(|operand| operand.text_type()) {
        Some(ty) => Err(Error::Type(format!(
            "{} is text, which has no arithmetic or order: compare it with ==, or cast it to an integer",
            name(ty)
        ))),
        None => Ok(()),
    }
}

fn check_names(side: &str, values: &[(String, Type)]) -> Result<(), Error> {
    let mut seen = FxHashSet::default();
    for (name, _) in values {
        if name.is_empty() || !seen.insert(name) {
            return Err(Error::Type(format!(
                "the {side} need names of their own, and {name:?} is not one"
            )));
        }
    }
    Ok(())
}
