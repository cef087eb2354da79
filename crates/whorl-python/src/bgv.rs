//! `whorl._native.bgv`.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::bgv::{self, Operand, Vector};

use crate::call::{Options, key_class, released};
use crate::convert::OrRaise;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(keygen, module)?)?;
    module.add_function(wrap_pyfunction!(is_preset, module)?)?;
    module.add_class::<Params>()?;
    module.add_class::<SecretKey>()?;
    module.add_class::<PublicKey>()?;
    module.add_class::<ServerKey>()?;
    module.add_class::<SwitchKey>()?;
    module.add_class::<Ciphertext>()
}

#[pyclass(frozen, module = "whorl._native.bgv")]
pub struct Params(pub bgv::Params);

#[pymethods]
impl Params {
    #[new]
    fn new(name_or_path: PathBuf) -> PyResult<Self> {
        bgv::Params::find(name_or_path).map(Self).or_raise()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn is_secure(&self) -> bool {
        self.0.is_secure()
    }

    fn slot_degree(&self) -> usize {
        self.0.slot_degree()
    }

    fn signed(&self, values: Vec<u64>) -> Vec<i64> {
        values
            .into_iter()
            .map(|value| self.0.signed(value))
            .collect()
    }

    fn modulus(&self) -> u64 {
        self.0.modulus()
    }

    fn shape(&self) -> Vec<usize> {
        self.0.shape()
    }
}

#[pyfunction]
fn is_preset(name: &str) -> bool {
    bgv::Params::preset(name).is_ok()
}

#[pyfunction]
fn keygen(py: Python<'_>, params: &Params, options: &Options) -> PyResult<(SecretKey, ServerKey)> {
    let (secret, server) = options.run(py, |options| bgv::keygen(&params.0, options))?;
    Ok((SecretKey(secret), ServerKey(server)))
}

macro_rules! encrypting_class {
    ($class:ident { $($methods:tt)* }) => {
        key_class!($class(bgv::$class) {
            fn encrypt(&self, py: Python<'_>, elements: Vec<Vec<u64>>) -> PyResult<Ciphertext> {
                released(py, || self.0.encrypt_elements(&elements).map(Ciphertext))
            }

            fn slot_polynomial(&self) -> Vec<u64> {
                self.0.slot_polynomial()
            }

            $($methods)*
        });
    };
}

encrypting_class!(SecretKey {
    #[staticmethod]
    fn from_seed(py: Python<'_>, params: &Params, seed: [u8; 32], options: &Options) -> PyResult<Self> {
        options.run(py, |options| bgv::SecretKey::from_seed(&params.0, &seed, options).map(Self))
    }

    fn replace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.replace(path))
    }

    fn public_key(&self, py: Python<'_>) -> PyResult<PublicKey> {
        released(py, || self.0.public_key().map(PublicKey))
    }

    fn server_key(&self, py: Python<'_>, options: &Options) -> PyResult<ServerKey> {
        options.run(py, |options| self.0.server_key(options).map(ServerKey))
    }

    fn decrypt(&self, py: Python<'_>, ciphertext: &Ciphertext) -> PyResult<Vec<Vec<u64>>> {
        released(py, || self.0.decrypt_elements(&ciphertext.0))
    }
});

encrypting_class!(PublicKey {});

key_class!(SwitchKey(bgv::SwitchKey) {
    #[new]
    fn new(py: Python<'_>, old: &SecretKey, new: &PublicKey, options: &Options) -> PyResult<Self> {
        options.run(py, |options| bgv::SwitchKey::generate(&old.0, &new.0, options).map(Self))
    }

    fn old_key_id(&self) -> String {
        self.0.old_key_id().to_string()
    }

    fn apply(&self, py: Python<'_>, x: &Ciphertext, options: &Options) -> PyResult<Ciphertext> {
        options.run(py, |options| self.0.apply(&x.0, options).map(Ciphertext))
    }
});

#[derive(FromPyObject)]
pub enum AnyKey<'py> {
    Secret(PyRef<'py, SecretKey>),
    Public(PyRef<'py, PublicKey>),
}

impl From<AnyKey<'_>> for bgv::EncryptionKey {
    fn from(key: AnyKey<'_>) -> Self {
        match key {
            AnyKey::Secret(key) => (&key.0).into(),
            AnyKey::Public(key) => (&key.0).into(),
        }
    }
}

#[derive(FromPyObject)]
enum Right<'py> {
    Encrypted(PyRef<'py, Ciphertext>),
    Scalar(i64),
    Plain(Vec<Vec<u64>>),
}

key_class!(ServerKey(bgv::ServerKey) {
    fn check(&self, x: &Ciphertext) -> PyResult<()> {
        self.0.attach(&x.0, &whorl::Options::new()).finish().map(drop).or_raise()
    }

    fn binary(&self, py: Python<'_>, x: &Ciphertext, operator: char, right: Right<'_>, options: &Options) -> PyResult<Ciphertext> {
        let right: Operand = match &right {
            Right::Encrypted(y) => (&y.0).into(),
            Right::Scalar(scalar) => (*scalar).into(),
            Right::Plain(elements) => elements[..].into(),
        };
        self.compute(py, x, options, |x| match operator {
            '+' => x + right,
            '-' => x - right,
            _ => x * right,
        })
    }

    fn pow(&self, py: Python<'_>, x: &Ciphertext, exponent: u32, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| x.pow(exponent))
    }

    fn rotate(&self, py: Python<'_>, x: &Ciphertext, steps: i64, dimension: Option<usize>, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| match dimension {
            Some(dimension) => x.rotate_along(dimension, steps),
            None => x.rotate(steps),
        })
    }

    fn frobenius(&self, py: Python<'_>, x: &Ciphertext, times: i64, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| x.frobenius(times))
    }

    fn transform(&self, py: Python<'_>, x: &Ciphertext, rows: Vec<Vec<u64>>, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| x.transform(&rows))
    }

    fn sum(&self, py: Python<'_>, x: &Ciphertext, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| x.sum())
    }

    fn recrypt(&self, py: Python<'_>, x: &Ciphertext, options: &Options) -> PyResult<Ciphertext> {
        self.compute(py, x, options, |x| x.recrypt())
    }
});

impl ServerKey {
    fn compute(
        &self,
        py: Python<'_>,
        x: &Ciphertext,
        options: &Options,
        work: impl FnOnce(Vector) -> Vector + Send,
    ) -> PyResult<Ciphertext> {
        options.run(py, |options| {
            work(self.0.attach(&x.0, options)).finish().map(Ciphertext)
        })
    }
}

key_class!(Ciphertext(bgv::Ciphertext) {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn holds_integers(&self) -> bool {
        self.0.holds_integers()
    }

    fn capacity(&self) -> f64 {
        self.0.capacity()
    }
});
