//! All that running a program on one chunk needs, here or on another machine.

use serde::{Deserialize, Serialize};
use whorl_bgv::{Ciphertext, Computation, Goal, Ladder, Packer, Wear, presets};
use whorl_math::random::{SecretRng, Source};
use whorl_program::arithmetic::{Arithmetic, Step};

use super::store::{Packed, damaged};
use crate::bgv::{Params, ServerKey, refusal};
use crate::error::{Error, ErrorKind, Result};

/// What becomes of a program's outputs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Aim {
    Reuse,
    Decrypt,
    /// Each is added up over all rows of so many chunks. Of a blinded one, only whether that is zero is told.
    Totals {
        chunks: usize,
        blinded: Vec<bool>,
    },
}

impl Aim {
    fn goal(&self) -> Goal<'_> {
        match self {
            Self::Reuse => Goal::Reuse,
            Self::Decrypt => Goal::Decrypt,
            Self::Totals { chunks, blinded } => Goal::Totals {
                chunks: *chunks,
                blinded,
            },
        }
    }
}

/// A plan as it travels.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub steps: Vec<Step>,
    pub outputs: Vec<usize>,
    /// For each input, every wear that it has in some chunk.
    pub wears: Vec<Vec<[u64; 3]>>,
    pub aim: Aim,
}

pub(super) struct Plan {
    program: Arithmetic,
    /// `None` under parameters that recrypt.
    ladder: Option<Ladder>,
    aim: Aim,
}

impl Plan {
    /// Refuses a program that is too deep. `what` is "the circuit" or "the query".
    pub fn new(recipe: &Recipe, params: &Params, what: &str) -> Result<Self> {
        let program = Arithmetic::new(params.modulus(), &recipe.steps, &recipe.outputs);
        let wear = |&words| Wear::from_words(&params.0, words).ok_or_else(|| damaged("the plan"));
        let wears = recipe
            .wears
            .iter()
            .map(|words| words.iter().map(wear).collect());
        let wears: Vec<Vec<Wear>> = wears.collect::<Result<_>>()?;
        let (aim, mut ladder) = (recipe.aim.clone(), None);
        if !params.definition().recryption {
            let planned = Ladder::new(&params.0, &program, &wears, aim.goal());
            ladder =
                Some(planned.map_err(|_| too_deep(what, &program, &wears.concat(), &aim, params))?);
        }
        Ok(Self {
            program,
            ladder,
            aim,
        })
    }

    pub fn program(&self) -> &Arithmetic {
        &self.program
    }

    /// The primes that a step's ciphertext is on, at most.
    pub fn primes_of(&self, step: usize, params: &Params) -> usize {
        match &self.ladder {
            Some(ladder) => ladder.primes_at(&params.0, self.program.depths()[step]),
            None => params.0.primes(),
        }
    }

    /// About the most memory that one chunk takes.
    pub fn chunk_bytes(&self, params: &Params) -> u64 {
        let bytes =
            |step| (2 * self.primes_of(step, params) * params.0.degree() * size_of::<f64>()) as u64;
        let outputs = match self.aim {
            Aim::Totals { .. } => 0,
            _ => self.program.outputs().iter().map(|&step| bytes(step)).sum(),
        };
        // A value may be held as it was made, and again on the rung where it is used.
        2 * self.program.peak(bytes) + outputs
    }

    /// What multiplies each output before it is added up: a random unit if it is blinded. It must be the same in
    /// all chunks, or their shares could cancel.
    pub fn weights(&self, params: &Params, rng: &mut SecretRng) -> Vec<i64> {
        let Aim::Totals { blinded, .. } = &self.aim else {
            return Vec::new();
        };
        let modulus = params.modulus();
        let mut unit = || params.signed(1 + rng.next_u64() % (modulus - 1));
        blinded
            .iter()
            .map(|&is_blinded| if is_blinded { unit() } else { 1 })
            .collect()
    }

    /// The outputs for one chunk, or for totals the packs of their sums.
    pub fn run(
        &self,
        work: &Computation,
        weights: &[i64],
        inputs: Inputs<'_>,
    ) -> Result<Vec<Packed>> {
        let is_for_totals = matches!(self.aim, Aim::Totals { .. });
        let mut chunk = Running {
            work,
            inputs,
            packer: is_for_totals
                .then(|| Packer::new(work.evaluator(), self.program.outputs().len())),
            outputs: Vec::new(),
        };
        match &self.ladder {
            Some(ladder) => ladder.run(work, &self.program, weights, &mut chunk)?,
            None => {
                work.run_program(&self.program, matches!(self.aim, Aim::Decrypt), &mut chunk)?
            }
        }
        let packs = chunk.packer.map_or(Vec::new(), Packer::finish);
        chunk.outputs.extend(
            packs
                .iter()
                .map(|pack| Packed::of(work.context, pack, None)),
        );
        Ok(chunk.outputs)
    }
}

/// A server key at work on `threads` threads. `go_on` is asked before each step.
pub(super) fn computation<'a>(
    server: &'a ServerKey,
    (threads, memory_limit): (usize, u64),
    go_on: &'a dyn Fn(&'static str, usize, usize) -> bool,
) -> Computation<'a> {
    Computation {
        context: &server.context.tables,
        server: &server.server,
        threads,
        memory_limit,
        progress: go_on,
    }
}

/// One chunk's rows.
pub(super) struct Inputs<'a> {
    pub rows: usize,
    pub read: &'a mut dyn FnMut(usize) -> Result<Packed>,
}

struct Running<'a, 'b> {
    work: &'a Computation<'a>,
    inputs: Inputs<'b>,
    packer: Option<Packer<'a>>,
    outputs: Vec<Packed>,
}

impl whorl_bgv::Chunk for Running<'_, '_> {
    type Error = Error;

    fn rows(&self) -> usize {
        self.inputs.rows
    }

    fn read(&mut self, input: usize) -> Result<(Wear, Vec<u8>)> {
        (self.inputs.read)(input).map(|packed| (packed.wear, packed.bytes))
    }

    fn damaged(&self, _: usize) -> Error {
        damaged("the table")
    }

    fn write(&mut self, _: usize, value: Ciphertext) -> Result<()> {
        match &mut self.packer {
            Some(packer) => packer.push(value),
            None => self
                .outputs
                .push(Packed::of(self.work.context, &value, None)),
        }
        Ok(())
    }

    fn refused(&self, error: whorl_bgv::Error) -> Error {
        refusal(error)
    }
}

fn too_deep(what: &str, program: &Arithmetic, wears: &[Wear], aim: &Aim, params: &Params) -> Error {
    let available = Ladder::depth_available(&params.0, wears, aim.goal());
    let cure = if let Aim::Totals { .. } = aim {
        "use fewer conditions, narrower columns or fewer factors".into()
    } else {
        let recrypts = |preset: &&presets::Preset| {
            preset.purpose == presets::Purpose::Use && preset.literal.recryption.is_some()
        };
        let names: Vec<_> = presets::ALL
            .iter()
            .filter(recrypts)
            .map(|preset| preset.name)
            .collect();
        format!("these presets run any depth: gate, {}", names.join(", "))
    };
    let (depth, name) = (program.depth(), params.name());
    let message = format_args!(
        "{what} is too deep: it takes {depth} products in a row, and under {name} these inputs allow about {available}, \
         or fewer after large sums; {cure}"
    );
    Error::new(ErrorKind::Noise, message)
}
