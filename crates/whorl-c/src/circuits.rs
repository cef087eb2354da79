//! Circuits, and the programs that are planned from them.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use whorl::{Circuit, Program};

use crate::arguments::{array, file_path, required};
use crate::error::{WhorlError, creating};
use crate::keys::WhorlServerKey;
use crate::options::{WhorlOptions, or_default};
use crate::ports::{PortList, WhorlPort, lend};

/// What to compute.
pub struct WhorlCircuit {
    pub(crate) inner: Circuit,
    inputs: PortList,
    outputs: PortList,
}

/// A circuit that is planned for one parameter set.
pub struct WhorlProgram(pub(crate) Program);

impl WhorlCircuit {
    fn new(inner: Circuit) -> Self {
        Self {
            inputs: PortList::new(inner.inputs()),
            outputs: PortList::new(inner.outputs()),
            inner,
        }
    }
}

/// Reads a saved circuit or a netlist, whose format is told from its content. Verilog starts Yosys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_circuit_load(
    path: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCircuit>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(WhorlCircuit::new(Circuit::load(path)?))
    })
}

/// Like `whorl_circuit_load`, for a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_circuit_from_bytes(
    bytes: *const u8,
    size: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCircuit>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let bytes = unsafe { array(bytes, size, "bytes") }?;
        Ok(WhorlCircuit::new(Circuit::from_bytes(bytes)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_circuit_free(circuit: Option<Box<WhorlCircuit>>) {
    drop(circuit);
}

/// The values that it takes, in order: an array of `count` that lasts as long as the circuit.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_circuit_inputs(
    circuit: Option<&WhorlCircuit>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WhorlPort {
    lend(circuit.map(|circuit| &circuit.inputs), count)
}

/// The values that it gives, in order: an array of `count` that lasts as long as the circuit.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_circuit_outputs(
    circuit: Option<&WhorlCircuit>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WhorlPort {
    lend(circuit.map(|circuit| &circuit.outputs), count)
}

/// Plans a circuit for `key`. The program runs under any server key of the same parameters.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_compile(
    circuit: Option<&WhorlCircuit>,
    key: Option<&WhorlServerKey>,
    options: Option<&WhorlOptions>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlProgram>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let (circuit, key) = (required(circuit, "circuit")?, required(key, "key")?);
        Ok(WhorlProgram(
            circuit.inner.compile_for(&key.0, &or_default(options))?,
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_program_free(program: Option<Box<WhorlProgram>>) {
    drop(program);
}
