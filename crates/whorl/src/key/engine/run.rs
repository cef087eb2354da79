//! The run path: from encrypted values to a row's wires, through the scheduler, and back.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use whorl_math::random::Source;
use whorl_program::program::{self as inner, Builder};
use whorl_program::schedule::{self, RowInputs, Snapshot};
use whorl_program::sum::{Sum, Wire};
use whorl_tfhe::Lwe;

use super::{Engine, Pool, TorusEngine, TorusWire, schedule_error};
use crate::ciphertext::Bits;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::identity::system_rng;
use crate::key::fresh::check_encodings;
use crate::key::input_wires;
use crate::options::Options;
use crate::port::Port;
use crate::program::{Program, first_word};

/// Two masks that agree in this many words are taken for the same. A chance match only costs a bootstrap.
const FINGERPRINT_WORDS: usize = 8;

/// A program under a key that is ready for it, on any number of rows.
pub(crate) struct Run<'a> {
    engine: Engine<'a>,
    program: &'a Program,
    pool: Pool,
    options: &'a Options,
    /// The inputs that are outputs too, if the outputs will be packed.
    passing_inputs: Vec<usize>,
}

impl<'a> Run<'a> {
    pub(in crate::key) fn new(
        engine: Engine<'a>,
        program: &'a Program,
        will_pack: bool,
        options: &'a Options,
    ) -> Self {
        let inner = program.inner();
        let output_wires = inner.outputs().iter().flat_map(Sum::wires).map(Wire::index);
        Self {
            engine,
            program,
            pool: engine.threads(options),
            options,
            passing_inputs: output_wires
                .filter(|&wire| will_pack && wire < inner.inputs())
                .collect(),
        }
    }

    /// Runs one row that stands alone. An absent value, a clock's, is zero. Gives the bits of each output.
    pub fn one_row(&self, values: &[Option<&Bits>]) -> Result<Vec<Vec<Lwe>>> {
        let inputs = self.inputs(values, &[], self.options)?;
        let program = self.program.shared();
        let outputs = self
            .engine
            .execute(&self.pool, program, inputs, self.options)?;
        Ok(self.outputs(outputs))
    }

    /// Runs every row that `rows` gives, which makes them with [`Self::inputs`].
    pub fn all_rows<R: schedule::Rows<TorusWire>>(
        &self,
        resume: Snapshot<TorusWire>,
        rows: &mut R,
    ) -> Result<(), R::Error> {
        let (program, engine) = (self.program.shared(), self.engine.torus);
        self.pool.0.run_rows(program, engine, resume, rows)
    }

    /// A row's wires, from a value for each port. `place` tells the row from equal ones of a table, which
    /// in a repeatable run would otherwise get equal noise. Any bootstraps report to `reporting`.
    pub fn inputs(
        &self,
        values: &[Option<&Bits>],
        place: &[u8],
        reporting: &Options,
    ) -> Result<RowInputs<TorusWire>> {
        check_encodings(self.program, values)?;
        let Engine { key, params, .. } = self.engine;
        let mut by_port = Vec::with_capacity(values.len());
        for (value, port) in values.iter().zip(self.program.inputs()) {
            let wires = match value {
                Some(bits) => input_wires(key, params, bits, self.options.thread_count()),
                None => vec![Lwe::trivial(key.wire_dimension(), 0); port.ty().width() as usize],
            };
            let is_fresh = value.is_some_and(Bits::is_fresh);
            by_port.push(wires.into_iter().map(|wire| (wire, is_fresh)).collect());
        }
        let in_order = Port::to_declared_order(self.program.inputs(), by_port);
        let (mut wires, is_fresh): (Vec<Lwe>, Vec<bool>) = in_order.into_iter().unzip();
        let [refresh_seed, seed] = self.seeds(&wires, place)?;

        // The account takes inputs to be independent, but the noise of copies adds before it is squared.
        let mut stale = find_copies(&wires);
        if !stale.is_empty() && !self.program.inner().is_on_bits() {
            bail!(
                Value,
                "one ciphertext is given for two of a model's ports; encrypt each value by itself"
            );
        }
        // Packing adds noise and hides copies, so no wire may be packed twice without a bootstrap between.
        let passing = self.passing_inputs.iter().copied();
        stale.extend(passing.filter(|&input| !is_fresh[input] && !wires[input].is_trivial()));
        stale.sort_unstable();
        stale.dedup();
        self.engine
            .refresh(&self.pool, &mut wires, &stale, refresh_seed, reporting)?;
        Ok(row_inputs(wires, seed))
    }

    /// The seeds of a row's dithers: for its inputs' refreshes, and for the program.
    fn seeds(&self, wires: &[Lwe], place: &[u8]) -> Result<[u64; 2]> {
        if !self.options.is_repeatable() {
            let mut rng = system_rng()?;
            return Ok([rng.next_u64(), rng.next_u64()]);
        }
        let mut hasher = blake3::Hasher::new_derive_key("whorl run dithers 1");
        hasher.update(self.program.digest().as_bytes());
        for wire in wires {
            hasher.update(&wire.to_bytes());
        }
        hasher.update(place);
        Ok([0, 1].map(|purpose| first_word(hasher.clone().update(&[purpose]).finalize())))
    }

    /// A row's output wires, by port.
    pub fn outputs(&self, wires: Vec<Arc<TorusWire>>) -> Vec<Vec<Lwe>> {
        Port::from_declared_order(self.program.outputs(), samples(wires))
    }
}

impl Engine<'_> {
    /// The key's pool, or else threads for this call.
    fn threads(&self, options: &Options) -> Pool {
        self.pool.cloned().unwrap_or_else(|| Pool::new(options))
    }

    /// Runs one row, reporting its bootstraps as they finish.
    fn execute(
        &self,
        pool: &Pool,
        program: &Arc<inner::Program>,
        inputs: RowInputs<TorusWire>,
        options: &Options,
    ) -> Result<Vec<Arc<TorusWire>>> {
        let total = program.mix().bootstraps() as u64;
        let report = |done| match options.report("bootstraps", done, total) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
        let engine: &Arc<TorusEngine> = self.torus;
        pool.0
            .run(program, engine, inputs, report)
            .map_err(schedule_error)
    }

    /// Gives some of these bits noise of their own, by a bootstrap each.
    fn refresh(
        &self,
        pool: &Pool,
        wires: &mut [Lwe],
        stale: &[usize],
        seed: u64,
        options: &Options,
    ) -> Result<()> {
        if stale.is_empty() {
            return Ok(());
        }
        let refusal = |error| Error::new(ErrorKind::Params, error);
        let bits = self.params.table_bits();
        let mut builder = Builder::new(self.params.budget(), stale.len());
        let mut fresh = Vec::with_capacity(stale.len());
        for input in 0..stale.len() as u32 {
            fresh.push(
                builder
                    .refresh(&Wire(input).into(), bits, bits)
                    .map_err(refusal)?,
            );
        }
        let program = Arc::new(builder.finish(fresh).map_err(refusal)?);
        let inputs = row_inputs(stale.iter().map(|&index| wires[index].clone()), seed);
        let fresh = samples(self.execute(pool, &program, inputs, options)?);
        for (&index, wire) in stale.iter().zip(fresh) {
            wires[index] = wire;
        }
        Ok(())
    }

    /// The wires that a program would be given for these bits.
    #[cfg(test)]
    pub fn wires(&self, bits: &Bits) -> Vec<Lwe> {
        input_wires(self.key, self.params, bits, 1)
    }

    /// Bootstraps each wire that repeats an earlier one or its complement, as a run does for its inputs.
    #[cfg(test)]
    pub fn separate_copies(&self, wires: &mut [Lwe], options: &Options) -> Result<()> {
        let copies = find_copies(wires);
        self.refresh(&self.threads(options), wires, &copies, 0, options)
    }
}

fn row_inputs(wires: impl IntoIterator<Item = Lwe>, seed: u64) -> RowInputs<TorusWire> {
    let wires = wires.into_iter().map(TorusWire::Sample).map(Arc::new);
    RowInputs {
        wires: wires.collect(),
        seed,
    }
}

fn samples(wires: Vec<Arc<TorusWire>>) -> Vec<Lwe> {
    let sample = |wire: Arc<TorusWire>| {
        wire.sample()
            .expect("a circuit's outputs are samples")
            .clone()
    };
    wires.into_iter().map(sample).collect()
}

/// The wires whose masks equal an earlier one's, up to sign.
pub(in crate::key) fn find_copies(wires: &[Lwe]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut copies = Vec::new();
    for (index, wire) in wires.iter().enumerate() {
        let words = wire.mask.iter().take(FINGERPRINT_WORDS);
        let fingerprint: Vec<u32> = words.map(|&word| word.min(word.wrapping_neg())).collect();
        if !wire.is_trivial() && !seen.insert(fingerprint) {
            copies.push(index);
        }
    }
    copies
}
