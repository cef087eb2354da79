//! How long a run will take, from playing the scheduler's policy against a clock.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::board::Board;
use super::plan::Plan;
use super::policy::{Assignment, Policy, Run};
use super::{Operation, Options, RowInputs, Snapshot};
use crate::budget::Budget;
use crate::cost::Costs;
use crate::program::Program;

/// Rows past this many nodes in all are not played, but taken to run in full batches.
const MAX_PLAYED_NODES: u64 = 200_000;

impl Program {
    /// What one run takes on that many threads, in g.
    pub fn time(&self, budget: &Budget, threads: usize) -> f64 {
        estimate(self, 1, threads, budget.costs)
    }
}

/// What `rows` rows of the program take on `threads` threads, in the unit of the costs.
pub fn estimate(program: &Program, rows: u64, threads: usize, costs: Costs) -> f64 {
    let program = program.in_pieces();
    let options = Options::new(NonZeroUsize::new(threads.max(1)));
    let threads = options.threads.get();
    let node_costs: Vec<f64> = program
        .nodes()
        .iter()
        .map(|node| program.cost(node, &costs))
        .collect();
    let plan = Plan::new(&program, costs);
    let mut board = Board::new(plan, options, Snapshot::default()).expect("a fresh start fits");

    // A few rows show how well the batches fill.
    let played = rows
        .min(board.slots(Operation::Lookup) as u64)
        .min(1 + MAX_PLAYED_NODES / node_costs.len().max(1) as u64);
    for _ in 0..played {
        let wires = (0..program.inputs()).map(|_| Arc::new(())).collect();
        let added = board.add_row(RowInputs { wires, seed: 0 });
        added.expect("one wire for each input");
    }
    board.end_input();
    let mut policy = Policy::new(threads);
    policy.add(Run {
        id: 0,
        engine_id: 0,
        max_helpers: 0,
        stopped: false,
        board,
        context: (),
    });

    let duration = |assignment: &Assignment| {
        let nodes = assignment.places.iter().map(|(_, place)| place.node);
        let in_full_batches: f64 = nodes.map(|node| node_costs[node]).sum();
        // A batch that is not full spreads its overhead over fewer members.
        let unshared = assignment.operation.batch_cost(&costs).map_or(0.0, |cost| {
            cost.overhead() - assignment.places.len() as f64 * (cost.batched - cost.further())
        });
        in_full_batches + unshared
    };
    let mut now = 0.0;
    let mut running: Vec<(f64, Assignment)> = Vec::new();
    loop {
        while let Some(assignment) = policy.take() {
            running.push((now + duration(&assignment), assignment));
        }
        let soonest = (0..running.len()).min_by(|&a, &b| running[a].0.total_cmp(&running[b].0));
        let Some(soonest) = soonest else {
            let work: f64 = node_costs.iter().sum();
            return now + (rows - played) as f64 * work / threads as f64;
        };
        let (end, assignment) = running.swap_remove(soonest);
        let nodes = assignment
            .places
            .iter()
            .map(|(_, place)| &program.nodes()[place.node]);
        let outputs = nodes.map(|node| node.outputs()).sum();
        policy.finish(&assignment, Some(vec![(); outputs]));
        now = end;
    }
}
