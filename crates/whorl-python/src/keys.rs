//! Parameters, keys and ciphertexts.

use std::path::PathBuf;
use std::rc::Rc;

use pyo3::prelude::*;
use whorl::frontend::{OutputGuard, with_passphrases};

use crate::call::{Options, key_class, released};
use crate::circuit::{Circuit, Program};
use crate::convert::{
    OrRaise, TypeTuple, port_tuples, type_from, type_tuple, value_text, values_from,
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(keygen, module)?)?;
    module.add_function(wrap_pyfunction!(bind_values, module)?)?;
    module.add_function(wrap_pyfunction!(check_output, module)?)?;
    module.add_function(wrap_pyfunction!(with_passphrase, module)?)?;
    module.add_class::<crate::rekey::SwitchKey>()?;
    module.add_class::<Params>()?;
    module.add_class::<SecretKey>()?;
    module.add_class::<PublicKey>()?;
    module.add_class::<ServerKey>()?;
    module.add_class::<Ciphertext>()?;
    module.add_class::<Ciphertexts>()
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Params(pub whorl::Params);

#[pymethods]
impl Params {
    #[new]
    fn new(name_or_path: PathBuf) -> PyResult<Self> {
        whorl::Params::find(name_or_path).map(Self).or_raise()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn is_secure(&self) -> bool {
        self.0.is_secure()
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }
}

#[pyfunction]
fn keygen(py: Python<'_>, params: &Params, options: &Options) -> PyResult<(SecretKey, ServerKey)> {
    let params = params.0.clone();
    let (secret, server) =
        options.run_abandonable(py, move |options| whorl::keygen(&params, options))?;
    Ok((SecretKey(secret), ServerKey(server)))
}

/// For each input of the circuit, the index of its value among values with these names.
#[pyfunction]
fn bind_values(circuit: &Circuit, names: Vec<Option<String>>) -> PyResult<Vec<Option<usize>>> {
    let names: Vec<Option<&str>> = names.iter().map(Option::as_deref).collect();
    whorl::frontend::bind_values(circuit.0.inputs(), &names).or_raise()
}

/// Refuses an output that cannot be written, or that would replace a key or one of the inputs.
#[pyfunction]
fn check_output(output: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
    let guard = inputs
        .into_iter()
        .fold(OutputGuard::new(), OutputGuard::reading);
    guard.check(output).or_raise()
}

/// Calls `work`, which then loads and saves secret keys under this passphrase.
#[pyfunction]
fn with_passphrase<'py>(
    passphrase: &[u8],
    work: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let passphrase = whorl::Passphrase::new(passphrase).or_raise()?;
    with_passphrases(Rc::new(passphrase), || work.call0())
}

macro_rules! encrypting_class {
    ($class:ident { $($methods:tt)* }) => {
        key_class!($class(whorl::$class) {
            fn encrypt(&self, py: Python<'_>, value: &str, ty: TypeTuple) -> PyResult<Ciphertext> {
                released(py, || self.0.encrypt(value.parse::<whorl::Value>()?, type_from(ty)).map(Ciphertext))
            }

            fn encrypt_inputs(&self, py: Python<'_>, circuit: &Circuit, values: Vec<String>) -> PyResult<Ciphertexts> {
                released(py, || self.0.encrypt_inputs(circuit.0.inputs(), &values_from(&values)?).map(Ciphertexts))
            }

            $($methods)*
        });
    };
}

encrypting_class!(SecretKey {
    #[staticmethod]
    fn from_seed(py: Python<'_>, params: &Params, seed: [u8; 32], options: &Options) -> PyResult<Self> {
        options.run(py, |options| whorl::SecretKey::from_seed(&params.0, &seed, options).map(Self))
    }

    fn replace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.replace(path))
    }

    fn public_key(&self, py: Python<'_>) -> PyResult<PublicKey> {
        released(py, || self.0.public_key().map(PublicKey))
    }

    fn server_key(&self, py: Python<'_>, options: &Options) -> PyResult<ServerKey> {
        let key = self.0.clone();
        options.run_abandonable(py, move |options| key.server_key(options).map(ServerKey))
    }

    fn decrypt(&self, py: Python<'_>, ciphertext: &Ciphertext) -> PyResult<String> {
        released(py, || Ok(value_text(&self.0.decrypt(&ciphertext.0)?)))
    }
});

encrypting_class!(PublicKey {});

/// Either key that encrypts.
#[derive(FromPyObject)]
pub enum AnyKey<'py> {
    Secret(PyRef<'py, SecretKey>),
    Public(PyRef<'py, PublicKey>),
}

impl From<AnyKey<'_>> for whorl::EncryptionKey {
    fn from(key: AnyKey<'_>) -> Self {
        match key {
            AnyKey::Secret(key) => (&key.0).into(),
            AnyKey::Public(key) => (&key.0).into(),
        }
    }
}

key_class!(ServerKey(whorl::ServerKey) {
    fn admit(&self, value: &Ciphertext) -> PyResult<Ciphertext> {
        let admitted = self.0.admit(&(&value.0).into()).or_raise()?;
        Ok(Ciphertext(admitted.values()[0].clone()))
    }

    fn check_inputs(&self, circuit: &Circuit, inputs: Vec<PyRef<'_, Ciphertexts>>) -> PyResult<()> {
        self.0.check_inputs(circuit.0.inputs(), &unwrapped(&inputs)).or_raise()
    }

    fn run(
        &self,
        py: Python<'_>,
        program: &Program,
        inputs: Vec<PyRef<'_, Ciphertexts>>,
        options: &Options,
    ) -> PyResult<Ciphertexts> {
        let (inputs, key) = (unwrapped(&inputs), self.0.clone());
        options.run_abandonable(py, move |options| key.prepare(options))?;
        options.run(py, |options| self.0.run(&program.0, &inputs, options).map(Ciphertexts))
    }
});

key_class!(Ciphertext(whorl::Ciphertext) {
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }

    fn r#type(&self) -> TypeTuple {
        type_tuple(self.0.ty())
    }

    fn public_bits(&self) -> usize {
        self.0.public_bits()
    }
});

key_class!(Ciphertexts(whorl::Ciphertexts) {
    #[new]
    fn new(values: Vec<(String, PyRef<'_, Ciphertext>)>) -> PyResult<Self> {
        whorl::Ciphertexts::named(values.iter().map(|(name, value)| (name.as_str(), &value.0))).map(Self).or_raise()
    }

    fn ports(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.ports())
    }

    fn values(&self) -> Vec<Ciphertext> {
        self.0.values().iter().cloned().map(Ciphertext).collect()
    }
});

fn unwrapped(inputs: &[PyRef<'_, Ciphertexts>]) -> Vec<whorl::Ciphertexts> {
    inputs.iter().map(|input| input.0.clone()).collect()
}
