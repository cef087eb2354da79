//! Encryption, runs and decryption.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use whorl::frontend::{bind_some_values, bind_values, listed, quoted};
use whorl::{Ciphertexts, EncryptionKey, Port};

use crate::arguments::{array, file_path, optional_text, required, text};
use crate::buffers::WhorlBuffer;
use crate::circuits::{WhorlCircuit, WhorlProgram};
use crate::error::{Result, WhorlError, WhorlErrorKind, creating, guarded};
use crate::keys::{WhorlPublicKey, WhorlSecretKey, WhorlServerKey};
use crate::options::{WhorlOptions, or_default};
use crate::ports::{PortList, WhorlPort, lend};

/// Named encrypted values: some or all inputs of a circuit, or a run's outputs.
pub struct WhorlCiphertexts {
    inner: Ciphertexts,
    ports: PortList,
}

/// A clear value for one of a circuit's inputs.
#[repr(C)]
pub struct WhorlInput {
    /// The input's name, or NULL for the first input that no name has claimed.
    pub name: *const c_char,
    /// A number of any size, such as "123", "-5", "0x7b" or "2.75". For a text input, the text itself.
    pub value: *const c_char,
}

impl WhorlCiphertexts {
    fn new(inner: Ciphertexts) -> Self {
        Self {
            ports: PortList::new(inner.ports()),
            inner,
        }
    }
}

/// Encrypts `count` values for a circuit. If all are named, they may leave inputs for someone else to supply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_encrypt(
    key: Option<&WhorlSecretKey>,
    circuit: Option<&WhorlCircuit>,
    inputs: *const WhorlInput,
    count: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCiphertexts>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let key = EncryptionKey::from(&required(key, "key")?.0);
        // SAFETY: the header asks for valid pointers.
        unsafe { encrypt(&key, circuit, array(inputs, count, "inputs")?) }
    })
}

/// Like `whorl_encrypt`, with a public key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_encrypt_public(
    key: Option<&WhorlPublicKey>,
    circuit: Option<&WhorlCircuit>,
    inputs: *const WhorlInput,
    count: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCiphertexts>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let key = EncryptionKey::from(&required(key, "key")?.0);
        // SAFETY: the header asks for valid pointers.
        unsafe { encrypt(&key, circuit, array(inputs, count, "inputs")?) }
    })
}

unsafe fn encrypt(
    key: &EncryptionKey,
    circuit: Option<&WhorlCircuit>,
    inputs: &[WhorlInput],
) -> Result<WhorlCiphertexts> {
    let (mut names, mut texts) = (Vec::new(), Vec::new());
    for input in inputs {
        // SAFETY: the caller passes on pointers from C, which the header asks to be valid.
        unsafe {
            names.push(optional_text(input.name, "name")?);
            texts.push(text(input.value, "value")?);
        }
    }
    let all_ports = required(circuit, "circuit")?.inner.inputs();
    let places = if names.is_empty() || names.contains(&None) {
        bind_values(all_ports, &names)?
    } else {
        bind_some_values(all_ports, &names)?
    };
    let (mut ports, mut values) = (Vec::new(), Vec::new());
    for (port, place) in all_ports.iter().zip(places) {
        let Some(place) = place else { continue };
        values.push(port.ty().parse_value(texts[place]).map_err(|error| {
            WhorlError::new(
                WhorlErrorKind::Value,
                format_args!("port {}: {error}", port.name()),
            )
        })?);
        ports.push(port.clone());
    }
    Ok(WhorlCiphertexts::new(key.encrypt_inputs(&ports, &values)?))
}

/// Runs a program on `count` sets of ciphertexts, which together supply its inputs. An earlier run's outputs
/// go by name if any has an input's name, and otherwise in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_run(
    key: Option<&WhorlServerKey>,
    program: Option<&WhorlProgram>,
    inputs: *const Option<&WhorlCiphertexts>,
    count: usize,
    options: Option<&WhorlOptions>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCiphertexts>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let (key, program) = (required(key, "key")?, required(program, "program")?);
        let mut sets = Vec::new();
        // SAFETY: the header asks for valid pointers.
        for &set in unsafe { array(inputs, count, "inputs") }? {
            sets.push(required(set, "inputs[i]")?.inner.clone());
        }
        let outputs = key.0.run(&program.0, &sets, &or_default(options))?;
        Ok(WhorlCiphertexts::new(outputs))
    })
}

/// Decrypts the value called `name`, as a decimal number or a text. `name` may be NULL if there is only one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_decrypt(
    key: Option<&WhorlSecretKey>,
    ciphertexts: Option<&WhorlCiphertexts>,
    name: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlBuffer>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let set = &required(ciphertexts, "ciphertexts")?.inner;
        // SAFETY: the header asks for valid pointers.
        let name = unsafe { optional_text(name, "name") }?;
        let ciphertext = match (name, set.values()) {
            (Some(name), _) => set.get(name),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        let Some(ciphertext) = ciphertext else {
            let wanted = name.map_or("a name is needed".into(), |name| {
                format!("no value is called {}", quoted(name))
            });
            let names = listed(set.ports().iter().map(Port::to_string));
            return Err(WhorlError::new(
                WhorlErrorKind::Value,
                format_args!("{wanted}; there are {names}"),
            ));
        };
        let value = required(key, "key")?.0.decrypt(ciphertext)?;
        Ok(WhorlBuffer::new(ciphertext.ty().format_value(&value)))
    })
}

/// The name and type of each value: an array of `count` that lasts as long as the ciphertexts.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_ciphertexts_ports(
    ciphertexts: Option<&WhorlCiphertexts>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WhorlPort {
    lend(ciphertexts.map(|set| &set.ports), count)
}

/// Reads and checks a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_ciphertexts_load(
    path: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCiphertexts>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(WhorlCiphertexts::new(Ciphertexts::load(path)?))
    })
}

/// Like `whorl_ciphertexts_load`, for a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_ciphertexts_from_bytes(
    bytes: *const u8,
    size: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlCiphertexts>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let bytes = unsafe { array(bytes, size, "bytes") }?;
        Ok(WhorlCiphertexts::new(Ciphertexts::from_bytes(bytes)?))
    })
}

/// Writes a file atomically. It replaces no key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_ciphertexts_save(
    ciphertexts: Option<&WhorlCiphertexts>,
    path: *const c_char,
) -> Option<Box<WhorlError>> {
    guarded(|| {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(required(ciphertexts, "ciphertexts")?.inner.save(path)?)
    })
}

/// The bytes that `whorl_ciphertexts_save` would write.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_ciphertexts_to_bytes(
    ciphertexts: Option<&WhorlCiphertexts>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlBuffer>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        Ok(WhorlBuffer::new(
            required(ciphertexts, "ciphertexts")?.inner.to_bytes(),
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_ciphertexts_free(ciphertexts: Option<Box<WhorlCiphertexts>>) {
    drop(ciphertexts);
}
