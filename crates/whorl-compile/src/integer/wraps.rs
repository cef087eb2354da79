//! The places where a result can wrap, and which of those wraps look unintended.
//!
//! Every operation whose range passes its type is noted, and its result remembers it. The wrap is
//! *doubted* when what follows shows that the programmer expected the whole value: the result is
//! widened, or a comparison with it has only one outcome. A bitwise operation, a cast that does not
//! widen, and a selection that tests the operands all show that the wrap was foreseen.

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::Zero;
use rustc_hash::FxHashSet;

use super::evaluate::{distance, evaluate};
use super::graph::{ALL_BITS, Graph, Id, Op};
use super::typing::{MAX_EXACT_WIDTH, describe, name};
use whorl_program::port::Type;

/// The nodes that one search through the graph may visit, which keeps tracing linear.
const SEARCH_STEPS: u32 = 256;

/// A line of the program that is being traced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An operation whose result may not fit its type.
#[derive(Clone, Debug)]
pub struct PossibleWrap {
    pub source: SourceLine,
    /// Such as "product".
    pub operation: &'static str,
    pub ty: Type,
    pub(super) operands: Vec<Id>,
    pub(super) unwrapped: Unwrapped,
    pub(super) result: Id,
}

/// The result before it wraps.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unwrapped {
    Node(Id),
    /// A left shift has no node for this, since it could be of any size.
    Shifted {
        value: Id,
        amount: Id,
    },
}

/// Why a wrap looks unintended.
#[derive(Clone, Copy, Debug)]
pub(super) enum Doubt {
    WidenedTo(Type),
    MadeExact,
    ConstantComparison,
    SumOfBits,
    UnsignedMagnitude,
}

/// A wrap that looks unintended. The message names the cure.
#[derive(Clone, Debug)]
pub struct Warning {
    pub source: SourceLine,
    pub message: String,
}

/// A wrap that happened. Values are in units of the type's last bit.
#[derive(Clone, Debug)]
pub struct Occurrence<'a> {
    pub place: &'a PossibleWrap,
    pub unwrapped: BigInt,
    pub result: BigInt,
}

/// A place in [`Wraps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WrapId(u32);

#[derive(Clone, Debug, Default)]
pub(super) struct Wraps {
    places: Vec<PossibleWrap>,
    doubts: Vec<(WrapId, Doubt)>,
    /// The nodes that a value marked as wrapping was computed from.
    deliberate: FxHashSet<Id>,
}

impl Wraps {
    pub fn note(&mut self, place: PossibleWrap) -> WrapId {
        self.places.push(place);
        WrapId(self.places.len() as u32 - 1)
    }

    pub fn doubt(&mut self, wrap: WrapId, doubt: Doubt) {
        self.doubts.push((wrap, doubt));
    }

    pub fn place(&self, wrap: WrapId) -> &PossibleWrap {
        &self.places[wrap.0 as usize]
    }

    /// Marks every wrap on the way to `value` as deliberate.
    pub fn allow(&mut self, graph: &Graph, value: Id) {
        let mut pending = vec![value];
        while let Some(id) = pending.pop() {
            if self.deliberate.insert(id) {
                pending.extend(operands(graph, id));
            }
        }
    }

    /// Whether `condition` compares the wrap's operands or its result, as in `select(a > b, a - b, 0)`.
    pub fn is_guarded_by(&self, graph: &Graph, wrap: WrapId, condition: Id) -> bool {
        let place = self.place(wrap);
        let is_involved = |id: Id| {
            graph.constant_value(id).is_none()
                && (id == place.result || place.operands.contains(&id))
        };
        let mut pending = vec![condition];
        for _ in 0..SEARCH_STEPS {
            match pending.pop().map(|id| graph.op(id)) {
                Some(&(Op::Less(a, b) | Op::Equal(a, b))) if is_involved(a) || is_involved(b) => {
                    return true;
                }
                Some(&(Op::And(a, b) | Op::Or(a, b) | Op::Xor(a, b))) => pending.extend([a, b]),
                Some(_) => {}
                None => break,
            }
        }
        false
    }

    /// One warning for each line that has a doubted wrap.
    pub fn warnings(&self, graph: &Graph) -> Vec<Warning> {
        let mut lines = FxHashSet::default();
        let mut warnings = Vec::new();
        for &(wrap, doubt) in &self.doubts {
            let place = self.place(wrap);
            if !self.deliberate.contains(&place.result) && lines.insert(&place.source) {
                warnings.push(Warning {
                    source: place.source.clone(),
                    message: message(graph, place, doubt),
                });
            }
        }
        warnings
    }

    /// The wraps that happen on these input bits, but for deliberate ones and those on a side of a
    /// selection that is not taken.
    pub fn occurrences(
        &self,
        graph: &Graph,
        inputs: &[bool],
        outputs: &[Id],
    ) -> Vec<Occurrence<'_>> {
        let values = evaluate(graph, inputs);
        let can_matter = reached(graph, outputs, |id| operands(graph, id));
        let matters = reached(graph, outputs, |id| operands_taken(graph, id, &values));
        let mut found = Vec::new();
        for place in &self.places {
            let is_discarded = can_matter[place.result] && !matters[place.result];
            if is_discarded || self.deliberate.contains(&place.result) {
                continue;
            }
            let unwrapped = match place.unwrapped {
                Unwrapped::Node(id) => values[id].clone(),
                Unwrapped::Shifted { value, amount } => {
                    &values[value] << distance(&values[amount], MAX_EXACT_WIDTH)
                }
            };
            if unwrapped != values[place.result] {
                found.push(Occurrence {
                    place,
                    unwrapped,
                    result: values[place.result].clone(),
                });
            }
        }
        found
    }
}

fn operands(graph: &Graph, id: Id) -> Vec<Id> {
    let wanted = graph.op(id).operands(ALL_BITS);
    wanted.into_iter().map(|(operand, _)| operand).collect()
}

/// The operands that decide a node's value on this run.
fn operands_taken(graph: &Graph, id: Id, values: &[BigInt]) -> Vec<Id> {
    match *graph.op(id) {
        Op::Select {
            condition,
            if_false,
            ..
        } if values[condition].is_zero() => vec![condition, if_false],
        Op::Select {
            condition, if_true, ..
        } => vec![condition, if_true],
        Op::Read { index, ref entries } => {
            let position = usize::try_from(&values[index]).expect("an index is in its list");
            vec![index, entries[position]]
        }
        _ => operands(graph, id),
    }
}

/// For each node, whether `outputs` lead to it.
fn reached(graph: &Graph, outputs: &[Id], operands: impl Fn(Id) -> Vec<Id>) -> Vec<bool> {
    let mut is_reached = vec![false; graph.len()];
    for &output in outputs {
        is_reached[output] = true;
    }
    for id in (0..graph.len()).rev() {
        if is_reached[id] {
            for operand in operands(id) {
                is_reached[operand] = true;
            }
        }
    }
    is_reached
}

/// Whether `a ≥ b` follows from how they were computed, as for `maximum(x, y)` and `minimum(x, y)`.
pub(super) fn is_at_least(graph: &Graph, a: Id, b: Id) -> bool {
    let mut pending = vec![(a, b)];
    for _ in 0..SEARCH_STEPS {
        let Some((a, b)) = pending.pop() else { break };
        if a == b || graph.range(a).low >= graph.range(b).high {
            return true;
        }
        let is_unsigned = |id: Id| !graph.range(id).is_signed();
        match (graph.op(a), graph.op(b)) {
            (&Op::Maximum(x, y), _) => pending.extend([(y, b), (x, b)]),
            (_, &Op::Minimum(x, y)) => pending.extend([(a, y), (a, x)]),
            (_, &(Op::ShiftRight(value, _) | Op::Wrap { value, .. })) if is_unsigned(value) => {
                pending.push((a, value));
            }
            (_, &(Op::Remainder(x, y) | Op::Quotient(x, y) | Op::And(x, y)))
                if is_unsigned(x) && is_unsigned(y) =>
            {
                pending.push((a, x));
            }
            _ => {}
        }
    }
    false
}

/// Front ends know the words in backquotes by those names.
fn message(graph: &Graph, place: &PossibleWrap, doubt: Doubt) -> String {
    let reach = match place.unwrapped {
        Unwrapped::Node(id) => format!(
            " (its range is {})",
            describe(graph.range(id), place.ty.fraction)
        ),
        Unwrapped::Shifted { .. } => String::new(),
    };
    let widen = "cast an operand to a wider type first, or make every operand `exact`";
    let (reason, cure) = match doubt {
        Doubt::WidenedTo(ty) => (
            format!("only then is it widened to {}", name(ty)),
            format!(
                "cast an operand to {} first, or make every operand `exact`",
                name(ty)
            ),
        ),
        Doubt::MadeExact => ("only then is it made exact".into(), widen.into()),
        Doubt::ConstantComparison => (
            "so a comparison with it always gives the same answer".into(),
            widen.into(),
        ),
        Doubt::SumOfBits => (
            "so it counts modulo 2".into(),
            "count with `sum`, or write ^ for parity".into(),
        ),
        Doubt::UnsignedMagnitude => (
            "so its magnitude is not the distance".into(),
            "make both operands `exact`, or cast one to a wider signed type".into(),
        ),
    };
    format!(
        "this {} can wrap at {}{reach}, and {reason}: {cure}. If the wrap is meant, mark the result \
         with `wrapping`",
        place.operation,
        name(place.ty)
    )
}
