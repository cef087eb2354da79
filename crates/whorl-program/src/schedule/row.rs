//! One row in flight: its wires, and how far each node has come.

use std::sync::Arc;

use super::plan::Plan;
use super::{Error, RowSnapshot};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// For this many operands; ready at 0.
    Waiting(u32),
    Running,
    /// It has run, but its controls or rows are still needed. A snapshot has none of those, so a
    /// resumed run would repeat the node, and the samples that it read are kept.
    Finished,
    Retired,
}

pub(super) struct RowState<W> {
    pub seed: u64,
    pub stages: Vec<Stage>,
    pub first_unfinished: usize,
    /// The memory of its wires, in samples.
    pub live: usize,
    wires: Vec<Option<Arc<W>>>,
    /// For each wire, the outputs and nodes that still need it.
    uses: Vec<u32>,
    /// For each node, the readings of its controls and rows by nodes that have not retired.
    holds: Vec<u32>,
}

impl<W> RowState<W> {
    pub fn restore(plan: &Plan, snapshot: RowSnapshot<W>) -> Result<Self, Error> {
        let done = &snapshot.done;
        if done.len() != plan.nodes() {
            return Err(Error::Snapshot);
        }
        let mut row = Self {
            seed: snapshot.seed,
            stages: vec![Stage::Retired; plan.nodes()],
            first_unfinished: 0,
            live: 0,
            wires: vec![None; plan.wires()],
            uses: vec![0; plan.wires()],
            holds: vec![0; plan.nodes()],
        };
        for &wire in &plan.output_wires {
            row.uses[wire] += 1;
        }
        let unfinished_driver = |wire: usize| plan.driver(wire).filter(|&driver| !done[driver]);
        let may_repeat = |node: usize| plan.outputs(node).any(|wire| plan.is_transient(wire));
        for (node, &is_done) in done.iter().enumerate() {
            let mut awaited = plan.operands(node).filter_map(unfinished_driver);
            if is_done {
                if !awaited.all(may_repeat) {
                    return Err(Error::Snapshot);
                }
                continue;
            }
            row.stages[node] = Stage::Waiting(awaited.count() as u32);
            for wire in plan.operands(node) {
                row.uses[wire] += 1;
                if let Some(driver) = plan.driver(wire).filter(|_| plan.is_transient(wire)) {
                    row.holds[driver] += 1;
                }
            }
        }
        for (wire, value) in snapshot.wires {
            if wire as usize >= plan.wires() {
                return Err(Error::Snapshot);
            }
            row.store(plan, wire as usize, value);
        }
        for wire in 0..plan.wires() {
            let should_be_there = row.uses[wire] > 0 && unfinished_driver(wire).is_none();
            if row.wires[wire].is_some() != should_be_there {
                return Err(Error::Snapshot);
            }
        }
        row.skip_finished();
        Ok(row)
    }

    pub fn snapshot(&self, plan: &Plan) -> RowSnapshot<W> {
        let done: Vec<bool> = self
            .stages
            .iter()
            .map(|&stage| stage == Stage::Retired)
            .collect();
        let mut wires = Vec::new();
        for (wire, value) in self.wires.iter().enumerate() {
            if let Some(value) = value
                && plan.driver(wire).is_none_or(|driver| done[driver])
            {
                wires.push((wire as u32, value.clone()));
            }
        }
        RowSnapshot {
            seed: self.seed,
            done,
            wires,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.first_unfinished == self.stages.len()
    }

    pub fn values(&self, wires: impl Iterator<Item = usize>) -> Vec<Arc<W>> {
        let value = |wire: usize| {
            self.wires[wire]
                .clone()
                .expect("a wire lives until its last use")
        };
        wires.map(value).collect()
    }

    /// Records a node's outputs, and adds the nodes that are now ready to `woken`. Operands are freed
    /// only now, so a snapshot is whole at any moment.
    pub fn finish(
        &mut self,
        plan: &Plan,
        node: usize,
        outputs: &mut impl Iterator<Item = W>,
        woken: &mut Vec<usize>,
    ) {
        for wire in plan.operands(node).filter(|&wire| plan.is_transient(wire)) {
            self.release(plan, wire);
        }
        for (wire, value) in plan.outputs(node).zip(outputs) {
            self.store(plan, wire, Arc::new(value));
            for reader in plan.readers(wire) {
                if let Stage::Waiting(missing) = &mut self.stages[reader] {
                    *missing -= 1;
                    if *missing == 0 {
                        woken.push(reader);
                    }
                }
            }
        }
        self.stages[node] = Stage::Finished;
        self.retire_from(plan, node);
        self.skip_finished();
    }

    /// Retires a node if nothing holds it, and then those that only it held.
    fn retire_from(&mut self, plan: &Plan, node: usize) {
        let mut others = Vec::new();
        let mut next = Some(node);
        while let Some(node) = next {
            if self.holds[node] == 0 && self.stages[node] == Stage::Finished {
                self.stages[node] = Stage::Retired;
                for wire in plan.operands(node) {
                    if !plan.is_transient(wire) {
                        self.release(plan, wire);
                    } else if let Some(driver) = plan.driver(wire) {
                        self.holds[driver] -= 1;
                        others.push(driver);
                    }
                }
            }
            next = others.pop();
        }
    }

    fn store(&mut self, plan: &Plan, wire: usize, value: Arc<W>) {
        if self.uses[wire] > 0 && self.wires[wire].replace(value).is_none() {
            self.live += plan.size(wire);
        }
    }

    fn release(&mut self, plan: &Plan, wire: usize) {
        self.uses[wire] -= 1;
        if self.uses[wire] == 0 {
            self.wires[wire] = None;
            self.live -= plan.size(wire);
        }
    }

    fn skip_finished(&mut self) {
        while let Some(Stage::Finished | Stage::Retired) = self.stages.get(self.first_unfinished) {
            self.first_unfinished += 1;
        }
    }
}
