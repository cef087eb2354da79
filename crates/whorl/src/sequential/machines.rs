//! The two ways to evaluate a stretch of cycles: on ciphertexts, and on clear bits.

use whorl_tfhe::Lwe;

use super::feed::{Feed, Secret};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts};
use crate::error::{Result, bail};
use crate::identity::KeyIdentity;
use crate::key::{EncryptionKey, ServerKey};
use crate::options::Options;
use crate::port::Port;
use crate::program::{Program, unit};
use crate::types::Type;
use crate::value::Value;

pub(super) trait Machine {
    type Wire: Clone;
    /// A program's input.
    type Operand;
    /// One cycle's outputs.
    type Row;

    fn constant(&self, value: bool) -> Self::Wire;

    fn inverted(&self, wire: &Self::Wire) -> Self::Wire;

    fn operand(&self, value: &Secret) -> Result<Self::Operand>;

    fn operand_of_wires(&self, wires: Vec<Self::Wire>) -> Self::Operand;

    /// The form of `program` that will run, with all made ready for it.
    fn prepare(&self, program: Program, options: &Options) -> Result<Program>;

    /// The wires of the program's one output.
    fn execute(
        &self,
        program: &Program,
        inputs: &[Self::Operand],
        options: &Options,
    ) -> Result<Vec<Self::Wire>>;

    /// `wires` are in the order that the ports' bits were declared.
    fn row(&self, ports: &[Port], wires: Vec<Self::Wire>) -> Self::Row;
}

pub(super) struct Clear;

impl Machine for Clear {
    type Wire = bool;
    type Operand = Value;
    type Row = Vec<Value>;

    fn constant(&self, value: bool) -> bool {
        value
    }

    fn inverted(&self, wire: &bool) -> bool {
        !wire
    }

    fn operand(&self, value: &Secret) -> Result<Value> {
        match value {
            Secret::Clear(port, value) => Ok(self.operand_of_wires(port.bits(value)?)),
            Secret::Encrypted(_) => bail!(Value, "a simulation takes no ciphertexts"),
        }
    }

    fn operand_of_wires(&self, wires: Vec<bool>) -> Value {
        Value::from_bits(&wires, Type::unsigned(wires.len() as u32))
    }

    fn prepare(&self, program: Program, _: &Options) -> Result<Program> {
        Ok(program)
    }

    fn execute(&self, program: &Program, inputs: &[Value], _: &Options) -> Result<Vec<bool>> {
        Port::bits_of(program.outputs(), &program.simulate(inputs)?)
    }

    fn row(&self, ports: &[Port], wires: Vec<bool>) -> Vec<Value> {
        Port::values_of(ports, &wires)
    }
}

pub(super) struct Encrypted {
    server: ServerKey,
    encrypting: Option<EncryptionKey>,
}

impl Encrypted {
    pub fn new(server: &ServerKey, encrypting: Option<EncryptionKey>) -> Self {
        let server = server.clone();
        Self { server, encrypting }
    }

    pub fn identity(&self) -> &KeyIdentity {
        self.server.owner()
    }

    /// Refuses inputs under another key, and clear ones that were not declared public.
    pub fn check(&self, feed: &Feed) -> Result<()> {
        let check = |identity: &KeyIdentity, name: &str| {
            identity.check(name, self.identity(), "the server key")
        };
        for values in &feed.upcoming {
            check(values.identity(), values.name())?;
        }
        match (&self.encrypting, feed.clear_secret()) {
            (Some(key), _) => check(key.identity(), "the encrypting key"),
            (None, Some(port)) => Err(not_encrypted(port)),
            (None, None) => Ok(()),
        }
    }
}

fn not_encrypted(port: &Port) -> crate::Error {
    let name = port.name();
    let message = format!("{name} is given in the clear; encrypt it, or declare it public");
    crate::Error::new(crate::ErrorKind::Value, message)
}

impl Machine for Encrypted {
    type Wire = Lwe;
    type Operand = Bits;
    type Row = Ciphertexts;

    fn constant(&self, value: bool) -> Lwe {
        let dimension = self.identity().literal().wire_dimension();
        Lwe::trivial(dimension, u32::from(value) * unit(self.server.params()))
    }

    fn inverted(&self, wire: &Lwe) -> Lwe {
        Lwe {
            mask: wire.mask.iter().map(|word| word.wrapping_neg()).collect(),
            body: unit(self.server.params()).wrapping_sub(wire.body),
        }
    }

    fn operand(&self, value: &Secret) -> Result<Bits> {
        match value {
            Secret::Encrypted(value) => Ok(value.bits().clone()),
            Secret::Clear(port, value) => {
                let key = self.encrypting.as_ref();
                let key = key.ok_or_else(|| not_encrypted(port))?;
                let one =
                    key.encrypt_inputs(std::slice::from_ref(port), std::slice::from_ref(value))?;
                Ok(one.values()[0].bits().clone())
            }
        }
    }

    fn operand_of_wires(&self, wires: Vec<Lwe>) -> Bits {
        Bits::Wires(wires)
    }

    fn prepare(&self, program: Program, options: &Options) -> Result<Program> {
        self.server.prepare_for(&program, options)
    }

    fn execute(&self, program: &Program, inputs: &[Bits], options: &Options) -> Result<Vec<Lwe>> {
        let inputs: Vec<Option<&Bits>> = inputs.iter().map(Some).collect();
        let outputs = self.server.start(program, options)?.one_row(&inputs)?;
        Ok(outputs.into_iter().flatten().collect())
    }

    // One wire often shows on many cycles. Left unpacked, a later run can see that they are copies.
    fn row(&self, ports: &[Port], wires: Vec<Lwe>) -> Ciphertexts {
        let mut values = Vec::with_capacity(ports.len());
        for (port, wires) in ports.iter().zip(Port::from_declared_order(ports, wires)) {
            let bits = Bits::Wires(wires);
            values.push(Ciphertext::new(self.identity(), port.ty(), bits));
        }
        Ciphertexts::outputs(self.identity(), ports, values)
    }
}
