//! The saved form of a circuit: a format number, then unsigned LEB128 numbers throughout.

mod program;

use std::sync::Arc;

use super::{Body, Circuit, Error, Latch, MAX_NODES, Target};
use crate::logic::{Logic, Node, Operation, Signal};
use crate::operations;
use whorl_program::port::{Encoding, Port, Scales, Type};

/// Format 2 adds wide operations, text ports, encodings, and programs with controls.
const FORMAT: u64 = 2;

// How a port's bits are read.
const UNSIGNED: u8 = 0;
const SIGNED: u8 = 1;
const TEXT: u8 = 2;
// One of these comes before that, with its figures, unless the wires are plain bits.
const WIDE: u8 = 3;
const CONTROLS: u8 = 4;

impl Circuit {
    /// The ports, the body, and the program that [`Self::precompile`] kept.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(Vec::new());
        out.number(FORMAT);
        out.list(&self.inputs, Writer::port);
        out.list(&self.outputs, Writer::port);
        out.size(self.gates);
        match &self.body {
            Body::Logic {
                logic,
                outputs,
                latches,
            } => {
                out.number(0u8);
                out.logic(logic);
                out.list(outputs, |out, &signal| out.signal(signal));
                out.list(latches, |out, latch| {
                    out.signal(latch.next);
                    out.number(latch.initial);
                });
            }
            Body::Program(program) => {
                out.number(1u8);
                out.program(program);
            }
        }
        out.list(self.clock.as_slice(), |out, &port| {
            out.number(self.inputs[port].positions[0])
        });
        out.list(self.compiled.as_slice(), |out, (target, program)| {
            out.budget(&target.budget);
            out.size(target.threads);
            out.size(target.cycles);
            out.program(program);
        });
        out.0
    }

    /// Reads what [`Self::to_bytes`] wrote. Memory is linear in the length of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut from = Reader(bytes);
        let format = from.number()?;
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::NewerFormat(format));
        }
        let inputs = from.list(Reader::port)?;
        let outputs = from.list(Reader::port)?;
        let gates = from.number()?;
        let input_bits = Port::total_width(&inputs);
        let output_bits = Port::total_width(&outputs);
        let body = if from.flag()? {
            Body::Program(from.program(format, input_bits, output_bits)?)
        } else {
            let (logic, nodes) = from.logic()?;
            let outputs = from.list(|from| from.signal(&nodes))?;
            let latches = from.list(|from| {
                Ok(Latch {
                    next: from.signal(&nodes)?,
                    initial: from.flag()?,
                })
            })?;
            Body::Logic {
                logic,
                outputs,
                latches,
            }
        };
        let clock = from.flag()?.then(|| from.number()).transpose()?;
        let mut circuit = Self::new(inputs, outputs, gates, body)
            .ok_or(MISFIT)?
            .clocked_by(clock);
        if from.flag()? {
            let target = Target {
                budget: from.budget(format)?,
                threads: from.number()?,
                cycles: from.number()?,
            };
            circuit.compiled = Some((target, from.program(format, input_bits, output_bits)?));
        }
        if from.0.is_empty() {
            Ok(circuit)
        } else {
            Err(Error::Damaged("bytes follow its end"))
        }
    }
}

const MISFIT: Error = Error::Damaged("its ports do not fit its body");
const TRUNCATED: Error = Error::Damaged("it ends early");
const OUT_OF_RANGE: Error = Error::Damaged("a number is out of range");

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    fn size(&mut self, size: usize) {
        self.number(size as u64);
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.size(items.len());
        for item in items {
            write(self, item);
        }
    }

    fn port(&mut self, port: &Port) {
        self.list(port.name.as_bytes(), |out, &byte| out.number(byte));
        match port.ty.encoding {
            Encoding::Bits => {}
            Encoding::Wide { bits, scales } => {
                self.number(WIDE);
                self.number(bits);
                self.scales(scales);
            }
            Encoding::Controls(scales) => {
                self.number(CONTROLS);
                self.scales(scales);
            }
        }
        self.number(if port.ty.text {
            TEXT
        } else if port.ty.signed {
            SIGNED
        } else {
            UNSIGNED
        });
        self.number(port.ty.fraction);
        self.list(&port.positions, |out, &position| out.number(position));
    }

    fn scales(&mut self, scales: Scales) {
        self.number(scales.base_log);
        self.number(scales.levels);
    }

    fn signal(&mut self, signal: Signal) {
        self.size(signal.node() << 1 | usize::from(signal.is_inverted()));
    }

    fn logic(&mut self, logic: &Logic) {
        let mut operations_written = 0;
        self.list(&logic.nodes()[1..], |out, node| match *node {
            Node::Wide { call, output: 0 } => {
                let call = logic.call(call);
                out.number(3u8);
                out.number(call.operation_number);
                // An operation is written out at its first use.
                if call.operation_number == operations_written {
                    operations_written += 1;
                    let kind = call.operation.kind().as_bytes();
                    out.list(kind, |out, &byte| out.number(byte));
                    out.list(&call.operation.save(), |out, &word| out.number(word));
                }
                out.list(&call.operands, |out, &operand| out.signal(operand));
            }
            // Each further output takes a byte, so that memory stays linear in the file's length.
            Node::Wide { .. } => out.number(4u8),
            Node::False | Node::Input(_) => out.number(0u8),
            Node::And(a, b) | Node::Xor(a, b) => {
                out.number(1 + u8::from(matches!(node, Node::Xor(..))));
                out.signal(a);
                out.signal(b);
            }
        });
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Error> {
        let mut number = 0u128;
        for shift in (0..70).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(TRUNCATED)?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return u64::try_from(number)
                    .ok()
                    .and_then(|number| number.try_into().ok())
                    .ok_or(OUT_OF_RANGE);
            }
        }
        Err(OUT_OF_RANGE)
    }

    fn flag(&mut self) -> Result<bool, Error> {
        match self.number::<u8>()? {
            flag @ (0 | 1) => Ok(flag == 1),
            _ => Err(OUT_OF_RANGE),
        }
    }

    /// Every item takes a byte at least, so a false length runs out of bytes, not of memory.
    fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    fn port(&mut self) -> Result<Port, Error> {
        let name = String::from_utf8(self.list(Self::number)?)
            .map_err(|_| Error::Damaged("a name is not text"))?;
        let mut reading: u8 = self.number()?;
        let encoding = match reading {
            WIDE => Encoding::Wide {
                bits: self.number()?,
                scales: self.scales()?,
            },
            CONTROLS => Encoding::Controls(self.scales()?),
            _ => Encoding::Bits,
        };
        if encoding != Encoding::Bits {
            reading = self.number()?;
        }
        if reading > TEXT {
            return Err(OUT_OF_RANGE);
        }
        let fraction: u16 = self.number()?;
        let positions = self.list(Self::number)?;
        Ok(Port {
            name,
            ty: Type {
                width: positions.len() as u32,
                signed: reading == SIGNED,
                text: reading == TEXT,
                fraction: fraction.into(),
                encoding,
            },
            positions,
        })
    }

    fn scales(&mut self) -> Result<Scales, Error> {
        Ok(Scales {
            base_log: self.number()?,
            levels: self.number()?,
        })
    }

    fn signal(&mut self, nodes: &[Signal]) -> Result<Signal, Error> {
        let code: usize = self.number()?;
        Ok(nodes
            .get(code >> 1)
            .ok_or(OUT_OF_RANGE)?
            .inverted_if(code & 1 == 1))
    }

    fn logic(&mut self) -> Result<(Logic, Vec<Signal>), Error> {
        let (mut logic, mut nodes) = (Logic::default(), vec![Signal::FALSE]);
        let count: usize = self.number()?;
        if count > 2 * MAX_NODES {
            return Err(OUT_OF_RANGE);
        }
        let mut operations = Vec::new();
        let mut further_outputs = Vec::new().into_iter();
        for _ in 0..count {
            nodes.push(match self.number::<u8>()? {
                0 => logic.input(),
                1 => logic.and(self.signal(&nodes)?, self.signal(&nodes)?),
                2 => logic.xor(self.signal(&nodes)?, self.signal(&nodes)?),
                3 if further_outputs.len() == 0 => {
                    let operation = self.operation(&mut operations)?;
                    let operands = self.list(|from| from.signal(&nodes))?;
                    if operands.len() != operation.inputs() || operation.outputs() > self.0.len() {
                        return Err(OUT_OF_RANGE);
                    }
                    further_outputs = logic.apply(&operation, &operands).into_iter();
                    further_outputs.next().ok_or(OUT_OF_RANGE)?
                }
                4 => further_outputs.next().ok_or(OUT_OF_RANGE)?,
                _ => return Err(OUT_OF_RANGE),
            });
        }
        Ok((logic, nodes))
    }

    /// One of the `known` operations, or the next one, which joins them.
    fn operation(
        &mut self,
        known: &mut Vec<Arc<dyn Operation>>,
    ) -> Result<Arc<dyn Operation>, Error> {
        let number: usize = self.number()?;
        if number == known.len() {
            let kind = String::from_utf8(self.list(Self::number)?).map_err(|_| OUT_OF_RANGE)?;
            let operation = operations::load(&kind, &self.list(Self::number)?);
            known.push(operation.ok_or(Error::Damaged("an operation is unknown or unsound"))?);
        }
        known.get(number).cloned().ok_or(OUT_OF_RANGE)
    }
}
