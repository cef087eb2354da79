//! The key that computes.

use std::sync::{Arc, OnceLock};

use whorl_params::Literal;
use whorl_tfhe::{self as tfhe, Lwe, StoredServerKey};

use super::{Engine, Owner};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts, bind, wire_dimension};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::options::Options;
use crate::params::Params;
use crate::port::Port;
use crate::program::{Program, Speed, execute};

/// What a server key is made of: one user's seeded samples, or those that several parties made together.
pub(crate) trait Material: Send + Sync {
    fn write(&self, body: &mut Writer<'_>) -> Result<()>;

    fn prepare(&self, set: &Literal, threads: usize) -> tfhe::ServerKey;
}

impl Material for StoredServerKey {
    fn write(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.seed)?;
        body.u64s(&self.rotation_bodies)?;
        body.u32s(&self.switch_bodies)
    }

    fn prepare(&self, set: &Literal, threads: usize) -> tfhe::ServerKey {
        tfhe::ServerKey::prepare(set, self, threads)
    }
}

/// The key that runs programs on ciphertexts. It cannot decrypt, so it is safe to give to a server.
///
/// Clones are cheap, and many threads may use one key at once.
#[derive(Clone)]
pub struct ServerKey {
    owner: Owner,
    material: Arc<dyn Material>,
    prepared: Arc<OnceLock<tfhe::ServerKey>>,
}

impl ServerKey {
    pub(crate) fn new(owner: &Owner, material: impl Material + 'static) -> Self {
        Self {
            owner: owner.clone(),
            material: Arc::new(material),
            prepared: Arc::default(),
        }
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Runs `program`, and gives one ciphertext for each of its outputs.
    ///
    /// `inputs` together supply its ports. Values from `encrypt_inputs` go to the ports of their names. So do an
    /// earlier run's outputs if any of them has an input's name; otherwise they, and lone [`Ciphertext`]s, fill the
    /// ports that are left, in order.
    pub fn run(
        &self,
        program: &Program,
        inputs: &[Ciphertexts],
        options: &Options,
    ) -> Result<Ciphertexts> {
        self.check_program(program)?;
        let values = self.assign(program.inputs(), inputs)?;
        let (sizes, ports) = (
            self.owner.literal().sizes(),
            [program.inputs(), program.outputs()],
        );
        let port_bytes = sizes.wire * ports.map(Port::total_width).iter().sum::<usize>() as u64;
        options.check_memory(
            "the server key with the ports",
            sizes.server_key + sizes.prepared_key + port_bytes,
        )?;

        let engine = self.engine(options)?;
        let idle_clock = || vec![Lwe::trivial(wire_dimension(self.owner.literal()), 0)];
        let wires = values
            .iter()
            .map(|value| value.map_or_else(idle_clock, |value| engine.wires(value.bits())));
        let mut wires = Port::to_declared_order(program.inputs(), wires.collect());
        engine.separate_copies(&mut wires, options)?;
        let results = execute(program.inner(), &engine, wires, options)?;

        let ports = program.outputs();
        let values = ports.iter().zip(Port::from_declared_order(ports, results));
        let values =
            values.map(|(port, wires)| Ciphertext::new(&self.owner, port.ty(), Bits::Wires(wires)));
        Ok(Ciphertexts::outputs(&self.owner, ports, values.collect()))
    }

    /// Makes the checks of [`Self::run`] on its inputs, without waiting for a circuit to compile.
    pub fn check_inputs(&self, ports: &[Port], inputs: &[Ciphertexts]) -> Result<()> {
        self.assign(ports, inputs).map(drop)
    }

    /// Expands the key into the form that bootstraps read. The first run does this if it has not been done.
    pub fn prepare(&self, options: &Options) -> Result<()> {
        self.engine(options).map(drop)
    }

    /// Times bootstraps on the calling thread, for about two seconds with the `gate` preset.
    pub fn measure_speed(&self, options: &Options) -> Result<Speed> {
        self.engine(options)?.measure_speed(options)
    }

    pub(crate) fn check_memory(params: &Params, options: &Options) -> Result<()> {
        let sizes = params.inner().sizes();
        options.check_memory(
            format_args!("a server key for {:?}", params.name()),
            sizes.server_key + sizes.prepared_key,
        )
    }

    pub(crate) fn check_program(&self, program: &Program) -> Result<()> {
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

    pub(crate) fn engine(&self, options: &Options) -> Result<Engine<'_>> {
        let key = match self.prepared.get() {
            Some(key) => key,
            // Threads that race here each do the work. A lock held for that long could stay locked after a fork.
            None => {
                Self::check_memory(self.params(), options)?;
                options.report("preparing the key", 0, 1)?;
                let key = self
                    .material
                    .prepare(self.owner.literal(), options.thread_count());
                self.prepared.get_or_init(|| key)
            }
        };
        Ok(Engine {
            key,
            params: self.params(),
        })
    }

    /// The value for each port. Only a clock may have none.
    fn assign<'a>(
        &self,
        ports: &[Port],
        inputs: &'a [Ciphertexts],
    ) -> Result<Vec<Option<&'a Ciphertext>>> {
        for input in inputs {
            input
                .owner()
                .check(input.name(), &self.owner, "the server key")?;
        }
        let offers: Vec<_> = inputs.iter().map(Ciphertexts::offer).collect();
        let value = |(input, index): (usize, usize)| Some(&inputs[input].values()[index]);
        bind(ports, &offers)
            .map(|bound| bound.into_iter().map(value).collect())
            .or_else(|error| {
                let Some(clock) = ports.iter().position(Port::is_clock) else {
                    return Err(error);
                };
                let others = [&ports[..clock], &ports[clock + 1..]].concat();
                let mut values: Vec<_> = bind(&others, &offers)
                    .or(Err(error))?
                    .into_iter()
                    .map(value)
                    .collect();
                values.insert(clock, None);
                Ok(values)
            })
    }
}

impl Stored for ServerKey {
    const KIND: Kind = Kind::public("server key", 1);

    fn header(&self) -> Header {
        self.owner.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.material.write(body)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let owner = Owner::read(body)?;
        if owner.params.parties() > 1 {
            return Ok(Self::new(
                &owner,
                crate::party::read_joint(body, owner.literal())?,
            ));
        }
        let (rotation, switch) = StoredServerKey::lengths(owner.literal());
        let (seed, rotation_bodies) = (body.array()?, body.u64s(rotation)?);
        Ok(Self::new(
            &owner,
            StoredServerKey {
                seed,
                rotation_bodies,
                switch_bodies: body.u32s(switch)?,
            },
        ))
    }
}

stored!(ServerKey);
