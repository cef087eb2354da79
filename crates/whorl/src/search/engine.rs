//! The scheduler's engine for leveled gates. It needs no key: the client has encrypted each bit as a control,
//! so to promote a bit is only to expand its stored form.

use std::sync::Arc;

use whorl_math::random::Seed;
use whorl_math::simd::Backend;
use whorl_program::cost::{BatchCost, Costs};
use whorl_program::program::{Branch, Node, Operand, RowArithmetic, RowData};
use whorl_program::schedule::{Batch, Engine, Terms};
use whorl_tfhe::Lwe;
use whorl_tfhe::leveled::{Control, Data, Gates, Workspace};

use super::preset::SET;
use super::recycling::{Recycled, Spares};

/// One CMux, in g.
const CMUX_COST: f64 = 1.0 / 150.0;
/// Drawing a control's masks and transforming its nine polynomials.
const EXPANSION_COST: f64 = 3.0 * CMUX_COST;
/// Controls gain nothing from a batch, but a few at a time save visits to the scheduler.
const EXPANSIONS_AT_ONCE: usize = 4;

const WRONG_KIND: &str = "leveled gates have no such wire or node";

pub(super) enum LeveledWire {
    /// A bit as the client stored it.
    Stored {
        /// Those of many bits, one after another.
        controls: Arc<Vec<u8>>,
        /// Which of those it is.
        place: usize,
        /// The stream of the seed that gives its masks.
        stream: u64,
    },
    Control(Recycled<Control>),
    Row(Recycled<Data>),
    Result(Lwe),
}

/// Runs gates on the bits that were encrypted under one seed.
pub(super) struct LeveledEngine {
    gates: Gates,
    seed: Seed,
    spare_controls: Spares<Control>,
    spare_rows: Spares<Data>,
}

pub(super) struct Scratch {
    workspace: Workspace,
    /// Room for the two operands of a gate, where they are not rows as they stand.
    operands: [Data; 2],
    /// The row that this thread finished with last, which is still in its cache.
    warm_row: Option<Recycled<Data>>,
}

type Outputs = Result<Vec<LeveledWire>, String>;

impl LeveledEngine {
    pub fn new(seed: &Seed) -> Self {
        Self {
            gates: Gates::new(&SET, Backend::detect()),
            seed: *seed,
            spare_controls: Spares::new(),
            spare_rows: Spares::new(),
        }
    }

    fn expand(&self, scratch: &mut Scratch, operands: &[Arc<LeveledWire>]) -> Outputs {
        let Some(LeveledWire::Stored {
            controls,
            place,
            stream,
        }) = operands.first().map(Arc::as_ref)
        else {
            return Err(WRONG_KIND.into());
        };
        let bytes = &controls[place * SET.control_bytes()..][..SET.control_bytes()];
        let mut control = self.spare_controls.take(|| self.gates.blank_control());
        let workspace = &mut scratch.workspace;
        self.gates
            .expand(bytes, &self.seed, *stream, &mut control, workspace);
        Ok(vec![LeveledWire::Control(control)])
    }

    fn branch(
        &self,
        scratch: &mut Scratch,
        branch: &Branch,
        operands: &[Arc<LeveledWire>],
    ) -> Outputs {
        let mut controls = Vec::new();
        let mut rows = Vec::new();
        for wire in operands {
            match &**wire {
                LeveledWire::Control(control) => controls.push(&**control),
                LeveledWire::Row(row) => rows.push(row),
                _ => return Err(WRONG_KIND.into()),
            }
        }
        let mut arithmetic = LeveledRows {
            engine: self,
            scratch,
        };
        let (results, rows) = branch.run(&mut arithmetic, &controls, &rows);
        let mut outputs: Vec<_> = results.into_iter().map(LeveledWire::Result).collect();
        outputs.extend(rows.into_iter().map(LeveledWire::Row));
        Ok(outputs)
    }
}

impl Engine for LeveledEngine {
    type Wire = LeveledWire;
    type Scratch = Scratch;

    fn scratch(&self) -> Scratch {
        Scratch {
            workspace: Workspace::default(),
            operands: [Data::zero(&SET), Data::zero(&SET)],
            warm_row: None,
        }
    }

    fn costs(&self) -> Costs {
        Costs {
            promote: BatchCost {
                alone: EXPANSION_COST,
                batched: EXPANSION_COST,
                batch_size: EXPANSIONS_AT_ONCE,
            },
            cmux: CMUX_COST,
            ..Costs::CPU
        }
    }

    fn run(&self, scratch: &mut Scratch, batch: &Batch<'_, LeveledWire>) -> Outputs {
        let mut outputs = Vec::new();
        for task in &batch.tasks {
            outputs.extend(match task.node {
                Node::Promote(_) => self.expand(scratch, task.operands)?,
                Node::Branch(branch) => self.branch(scratch, branch, task.operands)?,
                _ => return Err(WRONG_KIND.into()),
            });
        }
        Ok(outputs)
    }

    fn sums(&self, sums: &[Terms<'_, LeveledWire>]) -> Outputs {
        match sums {
            [] => Ok(Vec::new()),
            _ => Err(WRONG_KIND.into()),
        }
    }
}

struct LeveledRows<'a> {
    engine: &'a LeveledEngine,
    scratch: &'a mut Scratch,
}

/// The operand's row: as it stands if that will do, or else made in `room`.
fn load<'r>(operand: &Operand<'r, Recycled<Data>>, room: &'r mut Data) -> &'r Data {
    let Operand {
        rotation, offset, ..
    } = *operand;
    match operand.data {
        RowData::Encrypted(row) if rotation == 0 && offset == 0 => return row,
        RowData::Encrypted(row) => room.set_moved(row, rotation, offset),
        RowData::Clear(row) => room.set_public(|body| row.write_moved(rotation, offset, body)),
    }
    room
}

impl RowArithmetic for LeveledRows<'_> {
    type Row = Recycled<Data>;
    type Control = Control;
    type Sample = Lwe;

    fn blank(&mut self) -> Self::Row {
        let warm = self.scratch.warm_row.take();
        warm.unwrap_or_else(|| self.engine.spare_rows.take(|| Data::zero(&SET)))
    }

    fn recycle(&mut self, row: Self::Row) {
        self.scratch.warm_row = Some(row);
    }

    fn step(
        &mut self,
        control: Option<&Control>,
        rows: [Operand<'_, Self::Row>; 2],
        output: &mut Self::Row,
    ) {
        let [low_room, high_room] = &mut self.scratch.operands;
        let low = load(&rows[0], low_room);
        let high = load(&rows[1], high_room);
        match control {
            Some(control) => {
                let workspace = &mut self.scratch.workspace;
                self.engine
                    .gates
                    .cmux(control, high, low, output, workspace);
            }
            None => {
                output.copy_from(low);
                output.add(high);
            }
        }
    }

    fn extract(&mut self, row: &Self::Row, coefficients: &[usize]) -> Vec<Lwe> {
        coefficients.iter().map(|&at| row.extract(at)).collect()
    }
}
