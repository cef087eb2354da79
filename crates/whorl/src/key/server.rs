//! The key that computes.

mod stored;

use std::sync::Arc;

use whorl_params::Literal;
use whorl_params::control::ControlSet;
use whorl_program::budget::Budget;
use whorl_tfhe::control::{ControlKey, StoredControlKey};
use whorl_tfhe::packing::{PackingKey, StoredPackingKey};
use whorl_tfhe::{self as tfhe, Lwe, StoredServerKey};

use super::engine::{Engine, Pool, Run, TorusEngine};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts};
use crate::error::{Result, bail};
use crate::file::Writer;
use crate::identity::{KeyIdentity, system_rng};
use crate::once::Once;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::{Program, Speed, full_budget};

/// The main part of a server key: one user's seeded samples, or those that several parties made together.
pub(crate) trait Material: Send + Sync {
    fn write(&self, body: &mut Writer<'_>) -> Result<()>;

    fn prepare(&self, set: &Literal, threads: usize) -> tfhe::ServerKey;
}

/// The key that runs programs on ciphertexts. It cannot decrypt, so it is safe to give to a server.
///
/// Clones are cheap, and many threads may use one key at once.
#[derive(Clone)]
pub struct ServerKey {
    identity: KeyIdentity,
    parts: Arc<Parts>,
    pool: Option<Pool>,
}

/// Each part as it is stored, and as it is prepared at its first use. A key in the small form, which is
/// also that of release 0.1 and of joint keys, has only the main one.
struct Parts {
    main: Box<dyn Material>,
    packing: Option<StoredPackingKey>,
    controls: Option<StoredControlKey>,
    engine: Once<Arc<TorusEngine>>,
    packing_key: Once<PackingKey>,
}

impl ServerKey {
    /// A key in the small form.
    pub(crate) fn new(identity: &KeyIdentity, main: impl Material + 'static) -> Self {
        Self::of_parts(identity, Box::new(main), None, None)
    }

    fn of_parts(
        identity: &KeyIdentity,
        main: Box<dyn Material>,
        packing: Option<StoredPackingKey>,
        controls: Option<StoredControlKey>,
    ) -> Self {
        let parts = Parts {
            main,
            packing,
            controls,
            engine: Once::default(),
            packing_key: Once::default(),
        };
        Self {
            identity: identity.clone(),
            parts: Arc::new(parts),
            pool: None,
        }
    }

    /// A key with every part that its set has, unless the options ask for the small form.
    pub(super) fn generate(
        identity: &KeyIdentity,
        secret: &tfhe::SecretKey,
        options: &Options,
    ) -> Result<Self> {
        let is_full = !options.wants_small_key();
        let control_set = ControlSet::of(identity.literal()).filter(|_| is_full);
        let further_bytes = control_set.map_or(0, |set| set.stored_bytes());
        check_memory(&identity.params, further_bytes, options)?;

        let (rng, threads) = (&mut system_rng()?, options.thread_count());
        options.report("making keys", 0, 1)?;
        let main = StoredServerKey::generate(secret, rng, threads);
        let (mut packing, mut controls) = (None, None);
        if is_full {
            packing = StoredPackingKey::generate(secret, rng);
            controls = StoredControlKey::generate(secret, rng, threads);
        }
        options.report("making keys", 1, 1)?;
        Ok(Self::of_parts(identity, Box::new(main), packing, controls))
    }

    pub(crate) fn owner(&self) -> &KeyIdentity {
        &self.identity
    }

    /// Whether it can do circuit bootstraps, which make tables, shifts and products far quicker. A key that
    /// cannot, such as a small or a joint one, runs every circuit by gates.
    pub fn has_circuit_bootstrap(&self) -> bool {
        self.parts.controls.is_some()
    }

    /// The same key, whose runs use the pool's threads in place of those that their options ask for.
    #[must_use]
    pub fn with_pool(&self, pool: &Pool) -> Self {
        Self {
            pool: Some(pool.clone()),
            ..self.clone()
        }
    }

    /// Runs `program`, and gives one ciphertext for each of its outputs.
    ///
    /// `inputs` together supply its ports. Values from `encrypt_inputs` go to the ports of their names. So do an
    /// earlier run's outputs if any of them has an input's name; otherwise they, and lone [`Ciphertext`]s, fill the
    /// ports that are left, in order. A joint key also takes values under any of its members' own keys.
    pub fn run(
        &self,
        program: &Program,
        inputs: &[Ciphertexts],
        options: &Options,
    ) -> Result<Ciphertexts> {
        self.check_params(program)?;
        let values = self.bind(program.inputs(), inputs)?;
        let bits: Vec<_> = values
            .iter()
            .map(|value| value.as_ref().map(Ciphertext::bits))
            .collect();
        let outputs = self.start(program, options)?.one_row(&bits)?;
        self.results(program.outputs(), outputs, options)
    }

    /// Makes the checks of [`Self::run`] on its inputs, without waiting for a circuit to compile.
    pub fn check_inputs(&self, ports: &[Port], inputs: &[Ciphertexts]) -> Result<()> {
        self.bind(ports, inputs).map(drop)
    }

    /// Expands the key into the form that ordinary bootstraps read. The first run does this if it has not been done.
    pub fn prepare(&self, options: &Options) -> Result<()> {
        self.engine(options).map(drop)
    }

    /// Does all that the program's first run would do before it computes: [`Self::prepare`], and then the same
    /// for circuit bootstraps if the program has any. If this key cannot do those, it plans the circuit by gates.
    /// Gives the program that will run.
    pub fn prepare_for(&self, program: &Program, options: &Options) -> Result<Program> {
        self.start(program, options)?;
        self.runnable(program, options).cloned()
    }

    /// Times bootstraps on the calling thread, for about two seconds with the `gate` preset.
    pub fn measure_speed(&self, options: &Options) -> Result<Speed> {
        self.engine(options)?.measure_speed(options)
    }

    /// What a plan for this key may use.
    pub(crate) fn budget(&self) -> Budget {
        if self.has_circuit_bootstrap() {
            full_budget(self.params())
        } else {
            self.params().budget()
        }
    }

    fn check_params(&self, program: &Program) -> Result<()> {
        if program.params() != self.params() {
            let (planned, ours) = (program.params().name(), self.params().name());
            bail!(
                Params,
                "the program was compiled for other parameters ({planned:?}) than the server key's ({ours:?}); \
                 compile the circuit for the key's"
            );
        }
        Ok(())
    }

    /// The form of the program that this key can run: by gates if it has no circuit bootstrap, or if the memory
    /// limit leaves no room to prepare that. Refuses one for other parameters, or too large for memory.
    pub(crate) fn runnable<'a>(
        &self,
        program: &'a Program,
        options: &Options,
    ) -> Result<&'a Program> {
        self.check_params(program)?;
        let has_room = self.memory_to_run(program) <= options.memory_bytes();
        let program = if self.has_circuit_bootstrap() && has_room {
            program
        } else {
            program.by_gates(options)?
        };
        options.check_memory("the server key with the ports", self.memory_to_run(program))?;
        Ok(program)
    }

    fn memory_to_run(&self, program: &Program) -> u64 {
        let (set, program) = (self.identity.literal(), program.inner());
        let sizes = set.sizes();
        let port_bits = (program.inputs() + program.outputs().len()) as u64;
        let control_set = ControlSet::of(set).filter(|_| program.needs_controls());
        let controls = control_set.map_or(0, |set| set.stored_bytes() + set.prepared_bytes());
        sizes.server_key + sizes.prepared_key + controls + sizes.wire * port_bits
    }

    /// Prepares whatever parts of the key the program needs.
    pub(crate) fn start<'a>(
        &'a self,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Run<'a>> {
        let program = self.runnable(program, options)?;
        let engine = self.engine(options)?;
        if let Some(stored) = &self.parts.controls
            && program.inner().needs_controls()
        {
            engine.torus.control_key.get_or_make(|| {
                options.report("preparing the key", 0, 1)?;
                let (set, threads) = (self.identity.literal(), options.thread_count());
                Ok(ControlKey::prepare(set, stored, threads))
            })?;
        }
        Ok(Run::new(
            engine,
            program,
            self.packing_key().is_some(),
            options,
        ))
    }

    pub(crate) fn engine(&self, options: &Options) -> Result<Engine<'_>> {
        let torus = self.parts.engine.get_or_make(|| {
            check_memory(self.params(), 0, options)?;
            options.report("preparing the key", 0, 1)?;
            let (set, threads) = (self.identity.literal(), options.thread_count());
            Ok(Arc::new(TorusEngine {
                key: self.parts.main.prepare(set, threads),
                control_key: Once::default(),
            }))
        })?;
        Ok(Engine {
            key: &torus.key,
            params: self.params(),
            torus,
            pool: self.pool.as_ref(),
        })
    }

    /// `None` if the key leaves results unpacked. A run's outputs are fit to be packed, once.
    pub(crate) fn packing_key(&self) -> Option<&PackingKey> {
        let stored = self.parts.packing.as_ref()?;
        let prepare = || Ok(PackingKey::prepare(self.identity.literal(), stored));
        self.parts.packing_key.get_or_make(prepare).ok()
    }

    /// A run's outputs as its results: packed, if the key can.
    fn results(
        &self,
        ports: &[Port],
        outputs: Vec<Vec<Lwe>>,
        options: &Options,
    ) -> Result<Ciphertexts> {
        if let Some(key) = self.packing_key() {
            let wires: Vec<Lwe> = outputs.into_iter().flatten().collect();
            let packed = key.pack(&wires, options.thread_count());
            return Ok(Ciphertexts::packed_outputs(&self.identity, ports, &packed));
        }
        let mut values = Vec::with_capacity(ports.len());
        for (port, wires) in ports.iter().zip(outputs) {
            values.push(Ciphertext::new(
                &self.identity,
                port.ty(),
                Bits::Wires(wires),
            ));
        }
        Ok(Ciphertexts::outputs(&self.identity, ports, values))
    }

    /// The value for each port. Only a clock may have none.
    fn bind(&self, ports: &[Port], inputs: &[Ciphertexts]) -> Result<Vec<Option<Ciphertext>>> {
        let admitted = inputs.iter().map(|input| self.admit(input));
        Ciphertexts::bind(ports, &admitted.collect::<Result<Vec<_>>>()?)
    }
}

/// Refuses a key whose main part, stored and prepared, would with `further_bytes` pass the memory limit.
fn check_memory(params: &Params, further_bytes: u64, options: &Options) -> Result<()> {
    let sizes = params.inner().sizes();
    options.check_memory(
        format_args!("a server key for {:?}", params.name()),
        sizes.server_key + sizes.prepared_key + further_bytes,
    )
}
