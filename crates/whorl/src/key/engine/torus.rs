//! The scheduler's engine for a server key: each operation of a program on the processor's kernels.

use whorl_params::control::GADGETS;
use whorl_program::cost::Costs;
use whorl_program::program::{Branch, Node, Operand, RowArithmetic, RowData};
use whorl_program::schedule::{self, Batch, Operation, Task, Terms};
use whorl_tfhe::control::{Control, ControlKey, Digit, Promotion, Row};
use whorl_tfhe::{Lwe, ServerKey, Workspace};

use crate::once::Once;

/// A branch holds about this many rows at once. A thread keeps them for its next.
const MAX_SPARE_ROWS: usize = 256;

const WRONG_KIND: &str = "a wire or a node is of the wrong kind";

pub(crate) struct TorusEngine {
    pub key: ServerKey,
    /// Prepared before the first program that needs it.
    pub control_key: Once<ControlKey>,
}

/// A public wire is a sample whose mask is zero.
pub(crate) enum TorusWire {
    Sample(Lwe),
    Control(Control),
    Row(Row),
}

impl TorusWire {
    pub fn sample(&self) -> Option<&Lwe> {
        match self {
            Self::Sample(sample) => Some(sample),
            _ => None,
        }
    }
}

pub(crate) struct Scratch {
    workspace: Workspace,
    spare_rows: Vec<Row>,
}

type Outputs = Result<Vec<TorusWire>, String>;

impl schedule::Engine for TorusEngine {
    type Wire = TorusWire;
    type Scratch = Scratch;

    fn scratch(&self) -> Scratch {
        Scratch {
            workspace: self.key.workspace(),
            spare_rows: Vec::new(),
        }
    }

    fn costs(&self) -> Costs {
        let mut costs = Costs::CPU;
        costs.lookup.batch_size = self.key.batch_size();
        if let Some(control_key) = self.control_key.get() {
            costs.promote.batch_size = control_key.batch_size();
        }
        costs
    }

    fn max_helpers(&self) -> usize {
        1
    }

    fn run(&self, scratch: &mut Scratch, batch: &Batch<'_, TorusWire>) -> Outputs {
        let dithers = batch.tasks.iter().map(|task| task.dither);
        scratch.workspace.set_dithers(dithers);
        match batch.operation {
            Operation::Lookup => self.look_up(&mut scratch.workspace, batch),
            Operation::Promote => self.promote(&mut scratch.workspace, batch),
            Operation::PublicLookup | Operation::Expand | Operation::Pack | Operation::Branch => {
                let mut outputs = Vec::new();
                for task in &batch.tasks {
                    outputs.extend(self.run_alone(scratch, task)?);
                }
                Ok(outputs)
            }
        }
    }

    fn sums(&self, sums: &[Terms<'_, TorusWire>]) -> Outputs {
        let sample = |terms| self.sum(terms).map(TorusWire::Sample);
        sums.iter().map(sample).collect()
    }
}

impl TorusEngine {
    fn control_key(&self) -> Result<&ControlKey, String> {
        let key = self.control_key.get();
        key.ok_or_else(|| "the server key cannot make controls".into())
    }

    fn sum(&self, terms: &Terms<'_, TorusWire>) -> Result<Lwe, String> {
        let mut sum = Lwe::trivial(self.key.wire_dimension(), terms.sum.constant());
        for (wire, weight) in terms.iter() {
            sum.add_scaled(wire.sample().ok_or(WRONG_KIND)?, weight);
        }
        Ok(sum)
    }

    /// The sums of each task in turn.
    fn points(&self, tasks: &[Task<'_, TorusWire>]) -> Result<Vec<Lwe>, String> {
        let sums = tasks.iter().flat_map(Task::sums);
        sums.map(|terms| self.sum(&terms)).collect()
    }

    fn look_up(&self, workspace: &mut Workspace, batch: &Batch<'_, TorusWire>) -> Outputs {
        let points = self.points(&batch.tasks)?;
        let mut lookups = Vec::with_capacity(points.len());
        for (task, point) in batch.tasks.iter().zip(&points) {
            let Node::Lookup(lookup) = task.node else {
                return Err(WRONG_KIND.into());
            };
            lookups.push((
                point,
                task.program.tables()[lookup.table as usize].entries(),
            ));
        }
        let results = self.key.bootstrap(workspace, &lookups, batch.helpers);
        Ok(results.into_iter().map(TorusWire::Sample).collect())
    }

    fn promote(&self, workspace: &mut Workspace, batch: &Batch<'_, TorusWire>) -> Outputs {
        let points = self.points(&batch.tasks)?;
        let mut promotions = Vec::with_capacity(points.len());
        for (task, point) in batch.tasks.iter().zip(&points) {
            let Node::Promote(promote) = task.node else {
                return Err(WRONG_KIND.into());
            };
            promotions.push(Promotion {
                point,
                digit: if promote.pair { Digit::Two } else { Digit::One },
                gadget: GADGETS[usize::from(promote.gadget)],
            });
        }
        let key = self.control_key()?;
        let controls = key.promote(&self.key, workspace, &promotions, batch.helpers);
        Ok(controls
            .into_iter()
            .flatten()
            .map(TorusWire::Control)
            .collect())
    }

    /// A node that gains nothing from a batch.
    fn run_alone(&self, scratch: &mut Scratch, task: &Task<'_, TorusWire>) -> Outputs {
        let points = self.points(std::slice::from_ref(task))?;
        match task.node {
            Node::Lookup(lookup) if points[0].is_trivial() => {
                let value = task.program.tables()[lookup.table as usize].evaluate(points[0].body);
                let wire = Lwe::trivial(self.key.wire_dimension(), value);
                Ok(vec![TorusWire::Sample(wire)])
            }
            Node::Lookup(_) => Err("a public input was given encrypted".into()),
            Node::Expand(expand) => {
                let bits: Vec<&[Lwe]> = points.chunks(expand.levels()).collect();
                let gadget = GADGETS[usize::from(expand.gadget)];
                let controls = self
                    .control_key()?
                    .expand(&mut scratch.workspace, &bits, gadget);
                Ok(controls.into_iter().map(TorusWire::Control).collect())
            }
            Node::Pack(pack) => {
                let places: Vec<_> = (0..).step_by(pack.stride).zip(&points).collect();
                let row = self.control_key()?.lift(&mut scratch.workspace, &places);
                Ok(vec![TorusWire::Row(row)])
            }
            Node::Branch(branch) => self.branch(scratch, branch, task),
            Node::Promote(_) => Err(WRONG_KIND.into()),
        }
    }

    fn branch(
        &self,
        scratch: &mut Scratch,
        branch: &Branch,
        task: &Task<'_, TorusWire>,
    ) -> Outputs {
        let (mut controls, mut rows) = (Vec::new(), Vec::new());
        for wire in task.operands {
            match &**wire {
                TorusWire::Control(control) => controls.push(control),
                TorusWire::Row(row) => rows.push(row),
                TorusWire::Sample(_) => return Err(WRONG_KIND.into()),
            }
        }
        let mut arithmetic = EncryptedRows {
            key: self.control_key()?,
            scratch,
            words: vec![0; task.program.row_len()],
        };
        let (samples, rows) = branch.run(&mut arithmetic, &controls, &rows);
        let samples = samples.into_iter().map(TorusWire::Sample);
        Ok(samples
            .chain(rows.into_iter().map(TorusWire::Row))
            .collect())
    }
}

struct EncryptedRows<'a> {
    key: &'a ControlKey,
    scratch: &'a mut Scratch,
    /// Room for the values of one clear row.
    words: Vec<u32>,
}

impl EncryptedRows<'_> {
    /// The operand's row: as it stands if that will do, or else made in `room`.
    fn load<'r>(&mut self, operand: &Operand<'r, Row>, room: &'r mut Row) -> &'r Row {
        match operand.data {
            RowData::Encrypted(row) if operand.rotation == 0 && operand.offset == 0 => return row,
            RowData::Encrypted(row) => {
                room.set_rotated(row, operand.rotation as i64);
                room.add_clear(&[operand.offset]);
            }
            RowData::Clear(row) => {
                row.write_moved(operand.rotation, operand.offset, &mut self.words);
                room.set_clear(&self.words);
            }
        }
        room
    }
}

impl RowArithmetic for EncryptedRows<'_> {
    type Row = Row;
    type Control = Control;
    type Sample = Lwe;

    fn blank(&mut self) -> Row {
        let spare = self.scratch.spare_rows.pop();
        spare.unwrap_or_else(|| self.key.clear_row(&[]))
    }

    fn recycle(&mut self, row: Row) {
        if self.scratch.spare_rows.len() < MAX_SPARE_ROWS {
            self.scratch.spare_rows.push(row);
        }
    }

    fn step(&mut self, control: Option<&Control>, rows: [Operand<'_, Row>; 2], output: &mut Row) {
        let (mut low_room, mut high_room) = (self.blank(), self.blank());
        let low = self.load(&rows[0], &mut low_room);
        let high = self.load(&rows[1], &mut high_room);
        match control {
            Some(control) => self
                .key
                .cmux(&mut self.scratch.workspace, control, high, low, output),
            None => {
                output.copy_from(low);
                output.add_scaled(high, 1);
            }
        }
        self.recycle(high_room);
        self.recycle(low_room);
    }

    fn extract(&mut self, row: &Row, coefficients: &[usize]) -> Vec<Lwe> {
        self.key
            .lower(&mut self.scratch.workspace, row, coefficients)
    }
}
