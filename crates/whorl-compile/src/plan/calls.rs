//! Gates or CMux, for each call of a wide operation.
//!
//! Each operation is tried both ways by itself, once for each pattern of constant and repeated operands.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::logic::{Call, Logic, Node, Operation, Signal, Subcircuit, operand_pattern};
use crate::map::{Error, Mapper};
use crate::operations::TruthTable;
use whorl_program::budget::Budget;
use whorl_program::cancel::Cancelled;
use whorl_program::program::{Bit, Builder, Node as ProgramNode, Program};
use whorl_program::sum::{Sum, Wire, torus};

/// A full adder has two ANDs and takes one bootstrap, and little logic does better.
const BOOTSTRAPS_PER_AND: f64 = 0.5;

/// Gates whose estimate is this many times the cost by CMux are not worth mapping to find out.
const HOPELESS_RATIO: f64 = 2.0;

/// What each call is chosen for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preference {
    /// The least work, which is best when there is enough else to keep the threads busy.
    Work,
    /// The least time with all threads to itself, which is best when calls wait for one another.
    Latency,
    /// Gates throughout.
    Gates,
}

/// One way to do an operation by itself, in g.
#[derive(Clone, Copy)]
struct CallCost {
    work: f64,
    /// On the given threads.
    time: f64,
    /// The part of the work that makes controls, which other calls may share.
    controls: f64,
}

impl CallCost {
    const IMPOSSIBLE: Self = Self {
        work: f64::INFINITY,
        time: f64::INFINITY,
        controls: 0.0,
    };

    fn of_program(program: &Program, mapper: &Mapper) -> Self {
        let is_promote = |node: &&ProgramNode| matches!(node, ProgramNode::Promote(_));
        let promotes = program.nodes().iter().filter(is_promote);
        Self {
            work: program.work(mapper.budget),
            time: mapper.time(program),
            controls: promotes
                .map(|node| program.cost(node, &mapper.budget.costs))
                .sum(),
        }
    }
}

/// An operation on one pattern of operands. Its costs and gates are found when they are first needed.
struct PatternedCall {
    operation: Arc<dyn Operation>,
    pattern: Vec<Signal>,
    inputs: usize,
    costs: Option<(CallCost, CallCost)>,
    /// Its gates may call smaller operations.
    gates: Option<Rc<(Logic, Vec<Signal>)>>,
}

/// Logic in which every call that is left is to be done by CMux.
pub struct Chosen {
    pub logic: Logic,
    pub outputs: Vec<Signal>,
}

/// The choices of one preference, before any gates are built for them.
#[derive(Default, PartialEq)]
pub struct Tally {
    /// Whether each call is to be done by CMux.
    pub by_cmux: Vec<bool>,
    /// The work of the calls in all, each by itself.
    pub work: f64,
}

pub struct Chooser<'a> {
    mapper: Mapper<'a>,
    /// By the operation's address, which stays taken since the entry holds the operation.
    numbers: FxHashMap<(usize, Vec<Signal>), usize>,
    known: Vec<PatternedCall>,
}

impl<'a> Chooser<'a> {
    pub fn new(mapper: Mapper<'a>) -> Self {
        Self {
            mapper,
            numbers: FxHashMap::default(),
            known: Vec::new(),
        }
    }

    /// What `preference` makes of the calls that `outputs` depend on.
    pub fn tally(
        &mut self,
        logic: &Logic,
        outputs: &[Signal],
        preference: Preference,
    ) -> Result<Tally, Cancelled> {
        let calls = calls_in_use(logic, outputs);
        let readers = control_readers(&calls);
        let mut tally = Tally::default();
        for call in calls {
            let (number, _) = self.number(call, &call.operands);
            let by_cmux = self.prefers_cmux(number, own_share(call, &readers), preference)?;
            let (gates, cmux) = self.costs(number)?;
            tally.work += if by_cmux { cmux.work } else { gates.work };
            tally.by_cmux.push(by_cmux);
        }
        Ok(tally)
    }

    /// The logic with gates in place of the calls that are better so.
    pub fn choose(
        &mut self,
        logic: &Logic,
        outputs: &[Signal],
        preference: Preference,
    ) -> Result<Chosen, Cancelled> {
        let (mut target, inputs) = Logic::with_inputs(logic.inputs());
        let outputs = self.copy(logic, outputs, &mut target, &inputs, preference)?;
        Ok(Chosen {
            logic: target,
            outputs,
        })
    }

    fn copy(
        &mut self,
        logic: &Logic,
        outputs: &[Signal],
        target: &mut Logic,
        inputs: &[Signal],
        preference: Preference,
    ) -> Result<Vec<Signal>, Cancelled> {
        let readers = control_readers(&calls_in_use(logic, outputs));
        let copy_call = |target: &mut Logic, call: &Call, operands: &[Signal]| {
            self.mapper.cancel.check()?;
            let (number, distinct) = self.number(call, operands);
            if self.prefers_cmux(number, own_share(call, &readers), preference)? {
                return Ok(target.apply(&call.operation, operands));
            }
            let (body, results) = &*self.gates(number);
            self.copy(body, results, target, &distinct, preference)
        };
        Subcircuit::new(logic, outputs).try_instantiate(target, inputs, copy_call)
    }

    /// The place in `known` of this operation on such operands, and the inputs of its pattern.
    fn number(&mut self, call: &Call, operands: &[Signal]) -> (usize, Vec<Signal>) {
        let (pattern, distinct) = operand_pattern(operands);
        let address = Arc::as_ptr(&call.operation).cast::<()>().addr();
        let entry = self.numbers.entry((address, pattern));
        let number = *entry.or_insert_with_key(|(_, pattern)| {
            self.known.push(PatternedCall {
                operation: call.operation.clone(),
                pattern: pattern.clone(),
                inputs: distinct.len(),
                costs: None,
                gates: None,
            });
            self.known.len() - 1
        });
        (number, distinct)
    }

    fn prefers_cmux(
        &mut self,
        number: usize,
        share_of_controls: f64,
        preference: Preference,
    ) -> Result<bool, Cancelled> {
        if preference == Preference::Gates {
            return Ok(false);
        }
        let (gates, cmux) = self.costs(number)?;
        Ok(match preference {
            Preference::Latency => cmux.time < gates.time,
            _ => cmux.work - cmux.controls * (1.0 - share_of_controls) < gates.work,
        })
    }

    fn gates(&mut self, number: usize) -> Rc<(Logic, Vec<Signal>)> {
        let call = &mut self.known[number];
        let gates = call.gates.get_or_insert_with(|| {
            let (mut body, _) = Logic::with_inputs(call.inputs);
            let results = (call.operation).gates(&mut body, &call.pattern, self.mapper.threads);
            Rc::new((body, results))
        });
        gates.clone()
    }

    /// By gates, and by CMux.
    fn costs(&mut self, number: usize) -> Result<(CallCost, CallCost), Cancelled> {
        if let Some(costs) = self.known[number].costs {
            return Ok(costs);
        }
        self.mapper.cancel.check()?;
        let cmux = cmux_cost(&self.known[number], &self.mapper).unwrap_or(CallCost::IMPOSSIBLE);
        let gates = self.gates_cost(number, cmux)?;
        self.known[number].costs = Some((gates, cmux));
        Ok((gates, cmux))
    }

    fn gates_cost(&mut self, number: usize, cmux: CallCost) -> Result<CallCost, Cancelled> {
        let threads = self.mapper.threads as f64;
        let estimated = |work: f64| CallCost {
            work,
            time: work / threads,
            controls: 0.0,
        };
        // An estimate is enough where there is no rival, or where the rival wins by far.
        let settles_it = |estimate: CallCost| {
            cmux.work.is_infinite()
                || (estimate.work > HOPELESS_RATIO * cmux.work
                    && estimate.time > HOPELESS_RATIO * cmux.time)
        };
        if let Some(bootstraps) = self.known[number].operation.estimated_bootstraps()
            && settles_it(estimated(bootstraps))
        {
            return Ok(estimated(bootstraps));
        }
        let (body, results) = &*self.gates(number);
        let nodes = body.nodes().iter().zip(body.nodes_in_use(results));
        let ands = nodes.filter(|&(node, used)| used && matches!(node, Node::And(..)));
        let estimate = estimated(ands.count() as f64 * BOOTSTRAPS_PER_AND);
        if settles_it(estimate) {
            return Ok(estimate);
        }
        let chosen = self.choose(body, results, Preference::Work)?;
        match self.mapper.map(&chosen.logic, &chosen.outputs) {
            Ok(mapping) => Ok(CallCost::of_program(&mapping.program, &self.mapper)),
            Err(Error::OverBudget(_)) => Ok(CallCost::IMPOSSIBLE),
            Err(Error::Cancelled(cancelled)) => Err(cancelled),
        }
    }
}

/// `None` if the operation has no form by CMux, or one that is too noisy.
fn cmux_cost(call: &PatternedCall, mapper: &Mapper) -> Option<CallCost> {
    let budget = mapper.budget;
    budget.controls?;
    if let Some(table) = (&*call.operation as &dyn std::any::Any).downcast_ref::<TruthTable>() {
        return table_cost(table, budget, mapper.threads);
    }
    let mut builder = Builder::new(*budget, call.inputs);
    let operand = |signal: &Signal| {
        let plain = match signal.node() {
            0 => Sum::default(),
            node => Wire(node as u32 - 1).into(),
        };
        let complement = (-&plain).shifted(torus(1, 2));
        Bit::new(
            if signal.is_inverted() {
                complement
            } else {
                plain
            },
            2,
        )
    };
    let operands: Vec<Bit> = call.pattern.iter().map(operand).collect();
    let mut results = Vec::new();
    for Bit { sum, bits } in call.operation.cmux(&mut builder, &operands)?.ok()? {
        // Results are refreshed as those of the gates are, to be outputs.
        let is_quiet = bits == 2 && builder.admits(&sum, 2);
        let at_half = &sum * (1 << (bits - 1));
        results.push(if is_quiet {
            sum
        } else {
            builder.refresh(&at_half, 1, 2).ok()?
        });
    }
    Some(CallCost::of_program(&builder.finish(results).ok()?, mapper))
}

/// A table needs no trial, which for a large one would take as long as building it for good.
fn table_cost(table: &TruthTable, budget: &Budget, threads: usize) -> Option<CallCost> {
    let work = budget.table_cost(table.inputs(), 0, table.outputs())?;
    let promote = budget.costs.promote;
    let pairs = table.inputs().div_ceil(2);
    let controls = pairs as f64 * promote.batched;
    let promoting = promote.overhead() + pairs.div_ceil(threads) as f64 * promote.further();
    Some(CallCost {
        work,
        time: promoting + (work - controls) / threads as f64,
        controls,
    })
}

pub fn calls_in_use<'a>(logic: &'a Logic, outputs: &[Signal]) -> Vec<&'a Call> {
    if logic.calls().is_empty() {
        return Vec::new();
    }
    let used = logic.nodes_in_use(outputs);
    let is_used = |call: &&Call| used[call.nodes()].contains(&true);
    logic.calls().iter().filter(is_used).collect()
}

/// The nodes that a call would turn into controls.
fn control_nodes(call: &Call) -> impl Iterator<Item = usize> {
    let data = call.operation.data_operands();
    let positions = (0..call.operands.len()).filter(move |position| !data.contains(position));
    let nodes = positions.map(|position| call.operands[position].node());
    nodes.filter(|&node| node != 0)
}

/// For each node, the calls that would turn it into a control.
fn control_readers(calls: &[&Call]) -> FxHashMap<usize, u32> {
    let mut readers = FxHashMap::default();
    for node in calls.iter().flat_map(|call| control_nodes(call)) {
        *readers.entry(node).or_default() += 1;
    }
    readers
}

/// The part of its controls' cost that falls to a call, if all that read a bit share its control.
fn own_share(call: &Call, readers: &FxHashMap<usize, u32>) -> f64 {
    let shares = control_nodes(call).map(|node| 1.0 / f64::from(readers[&node]));
    shares.sum::<f64>() / control_nodes(call).count().max(1) as f64
}
