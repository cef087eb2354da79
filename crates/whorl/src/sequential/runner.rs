//! The loop of a sequential run: unroll a stretch of cycles, plan it, evaluate it, keep the registers.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use whorl_compile::circuit::{self as inner, Bit, Stretch, Unrolling};
use whorl_compile::logic::Signal;

use super::feed::{Feed, Input, Secret};
use super::machines::Machine;
use super::{OutputCycles, Stimulus};
use crate::circuit::{Circuit, refusal};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::{Program, Speed, Stats};

/// A long run soon repeats its stretches, or goes round a few of them with its control logic.
const PLANS_KEPT: usize = 4;

pub(super) struct Runner<M: Machine> {
    pub circuit: Circuit,
    pub machine: M,
    params: Params,
    options: Options,
    feed: Feed,
    outputs: OutputCycles,
    pub keeps_state: bool,
    pub cycles: u64,
    /// Those of the runs that this one goes on from.
    pub earlier_cycles: u64,
    cycles_done: u64,
    has_failed: bool,

    pub registers: Vec<Bit>,
    /// What the registers and the waiting outputs refer to.
    pub wires: Vec<M::Wire>,
    /// The bits of the last stretch's outputs that have not been taken.
    waiting: VecDeque<Bit>,
    /// Each with the hash of its stretch's circuit, the latest last.
    plans: VecDeque<(blake3::Hash, Program)>,

    pub stats: Stats,
    pub seconds: f64,
    /// Set to have the seconds estimated too.
    pub speed: Option<Speed>,
    pub estimated_seconds: f64,
}

impl<M: Machine> Runner<M> {
    pub fn new(
        stimulus: Stimulus,
        feed: Feed,
        machine: M,
        params: &Params,
        options: &Options,
    ) -> Result<Self> {
        let circuit = stimulus.circuit;
        circuit.inner().step().map_err(refusal)?;
        let cycles = match (stimulus.cycles, feed.length) {
            (Some(0), _) => return Err(refusal(inner::Error::NoCycles)),
            (Some(cycles), Some(rows)) if cycles != rows => bail!(
                Value,
                "{cycles} cycles are asked for, but the stimulus has {rows} rows, one for each cycle"
            ),
            (Some(cycles), _) | (None, Some(cycles)) => cycles,
            (None, None) => circuit.cycles() as u64,
        };
        let outputs = stimulus.outputs.unwrap_or_else(|| match feed.length {
            Some(_) => OutputCycles::all(),
            None => OutputCycles::last(),
        });
        Ok(Self {
            registers: circuit.inner().initial_registers(),
            circuit,
            machine,
            params: params.clone(),
            options: options.clone(),
            feed,
            outputs: outputs.within(cycles)?,
            keeps_state: stimulus.keeps_state,
            cycles,
            earlier_cycles: 0,
            cycles_done: 0,
            has_failed: false,
            wires: Vec::new(),
            waiting: VecDeque::new(),
            plans: VecDeque::new(),
            stats: NO_COST,
            seconds: 0.0,
            speed: None,
            estimated_seconds: 0.0,
        })
    }

    pub fn resume(&mut self, registers: &[Bit], wires: &[M::Wire], earlier_cycles: u64) {
        self.registers = registers.to_vec();
        self.wires = wires.to_vec();
        self.earlier_cycles = earlier_cycles;
    }

    /// The last cycle that has any effect.
    fn last_cycle(&self) -> u64 {
        match self.keeps_state {
            true => self.cycles,
            false => self.outputs.latest(),
        }
    }

    /// The outputs of the next chosen cycle. `None` comes only once all cycles have run, or after an error.
    pub fn next_row(&mut self) -> Result<Option<M::Row>> {
        while self.waiting.is_empty() {
            if self.has_failed || self.cycles_done == self.last_cycle() {
                return Ok(None);
            }
            self.run_stretch().inspect_err(|_| self.has_failed = true)?;
        }
        let ports = self.circuit.outputs();
        let mut wires = Vec::new();
        for bit in self.waiting.drain(..Port::total_width(ports)) {
            wires.push(match bit {
                Bit::Public(value) => self.machine.constant(value),
                Bit::Secret { wire, inverted } => match inverted {
                    true => self.machine.inverted(&self.wires[wire as usize]),
                    false => self.wires[wire as usize].clone(),
                },
            });
        }
        Ok(Some(self.machine.row(ports, wires)))
    }

    /// Runs to the end, and leaves only the registers' wires.
    pub fn drain(&mut self) -> Result<()> {
        if self.has_failed {
            bail!(Value, "the run ended in an error, so it cannot go on");
        }
        while self.cycles_done < self.last_cycle() {
            self.run_stretch().inspect_err(|_| self.has_failed = true)?;
        }
        self.drop_outputs();
        Ok(())
    }

    /// Keeps only the registers' wires, in the order of their first use so that equal stretches look alike.
    fn drop_outputs(&mut self) {
        self.waiting.clear();
        let mut kept = Vec::new();
        let mut new_numbers = HashMap::new();
        for bit in &mut self.registers {
            if let Bit::Secret { wire, .. } = bit {
                *wire = *new_numbers.entry(*wire).or_insert_with(|| {
                    kept.push(self.wires[*wire as usize].clone());
                    kept.len() as u32 - 1
                });
            }
        }
        self.wires = kept;
    }

    fn run_stretch(&mut self) -> Result<()> {
        self.drop_outputs();
        let (stretch, secrets) = self.unroll()?;
        if let Some(circuit) = stretch.circuit {
            let program = self.plan(circuit)?;
            let mut inputs = Vec::new();
            for &value in &stretch.values {
                inputs.push(self.machine.operand(&secrets[value])?);
            }
            if !stretch.wires.is_empty() {
                let wires = stretch.wires.iter();
                let wires = wires.map(|&wire| self.wires[wire as usize].clone());
                inputs.push(self.machine.operand_of_wires(wires.collect()));
            }
            let start = Instant::now();
            let results = self.machine.execute(&program, &inputs, &self.options)?;
            self.seconds += start.elapsed().as_secs_f64();
            self.wires.extend(results);
            self.stats = followed_by(self.stats, program.stats());
            if let Some(speed) = self.speed {
                self.estimated_seconds += program.estimate_seconds(speed, &self.options);
            }
        }
        self.registers = stretch.registers;
        self.waiting = stretch.outputs.into();
        Ok(())
    }

    /// The next stretch, and the secret values that it was offered.
    fn unroll(&mut self) -> Result<(Stretch, Vec<Secret>)> {
        let last_cycle = self.last_cycle();
        let ports = self.circuit.inputs();
        let step = self.circuit.inner().step().map_err(refusal)?;
        let mut unrolling = Unrolling::new(&step, &self.registers, self.wires.len());
        let mut secrets = Vec::new();
        let mut bits: Vec<Vec<Signal>> = vec![Vec::new(); ports.len()];
        self.options
            .report("cycles", self.cycles_done, last_cycle)?;
        loop {
            self.cycles_done += 1;
            let cycle = self.cycles_done;
            let in_cycle = |error: crate::Error| error.at(format_args!("cycle {cycle}"));
            let inputs = self.feed.next_cycle().map_err(in_cycle)?;
            for (index, input) in inputs.into_iter().enumerate() {
                // A held value keeps its signals, so what depends on it alone is computed once.
                if self.feed.is_held[index] && !bits[index].is_empty() {
                    continue;
                }
                bits[index] = match input {
                    Input::Public(value) => {
                        let known = ports[index].bits(&value).map_err(in_cycle)?;
                        known.into_iter().map(Signal::constant).collect()
                    }
                    Input::Secret(value) => {
                        secrets.push(value);
                        unrolling.secret_value(ports[index].ty().width() as usize)
                    }
                };
            }
            unrolling.cycle(&bits, self.outputs.contains(cycle));
            if cycle == last_cycle || unrolling.is_full() {
                let keeps_registers = self.keeps_state || cycle < last_cycle;
                return Ok((unrolling.finish(keeps_registers), secrets));
            }
        }
    }

    fn plan(&mut self, circuit: inner::Circuit) -> Result<Program> {
        let hash = blake3::hash(&circuit.to_bytes());
        if let Some((_, program)) = self.plans.iter().find(|(known, _)| *known == hash) {
            return Ok(program.clone());
        }
        let program = Circuit::new(circuit).compile(&self.params, &self.options)?;
        let program = self.machine.prepare(program, &self.options)?;
        if self.plans.len() == PLANS_KEPT {
            self.plans.pop_front();
        }
        self.plans.push_back((hash, program.clone()));
        Ok(program)
    }
}

const NO_COST: Stats = Stats {
    bootstraps: 0,
    depth: 0,
    log2_failure: f64::NEG_INFINITY,
    circuit_bootstraps: 0,
    cmux: 0,
    packed_bits: 0,
};

/// The cost of two programs, one run after the other.
fn followed_by(first: Stats, second: Stats) -> Stats {
    let larger = first.log2_failure.max(second.log2_failure);
    let smaller = first.log2_failure.min(second.log2_failure);
    Stats {
        bootstraps: first.bootstraps + second.bootstraps,
        depth: first.depth + second.depth,
        log2_failure: match smaller.is_finite() {
            true => larger + (1.0 + (smaller - larger).exp2()).log2(),
            false => larger,
        },
        circuit_bootstraps: first.circuit_bootstraps + second.circuit_bootstraps,
        cmux: first.cmux + second.cmux,
        packed_bits: first.packed_bits + second.packed_bits,
    }
}
