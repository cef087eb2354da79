//! `whorl._native.bgv`.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::bgv::{self, Operand, Vector};

use crate::call::{Options, released, stored_class};
use crate::convert::{OrRaise, error};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(keygen, module)?)?;
    module.add_class::<Params>()?;
    module.add_class::<SecretKey>()?;
    module.add_class::<PublicKey>()?;
    module.add_class::<ServerKey>()?;
    module.add_class::<Ciphertext>()
}

#[pyclass(frozen, module = "whorl._native.bgv")]
struct Params(bgv::Params);

#[pymethods]
impl Params {
    #[new]
    fn new(name_or_path: PathBuf) -> PyResult<Self> {
        bgv::Params::find(name_or_path).map(Self).or_raise()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn modulus(&self) -> u64 {
        self.0.modulus()
    }

    fn shape(&self) -> Vec<usize> {
        self.0.shape()
    }
}

#[pyfunction]
fn keygen(py: Python<'_>, params: &Params, options: &Options) -> PyResult<(SecretKey, ServerKey)> {
    let (secret, server) = options.run(py, |options| bgv::keygen(&params.0, options))?;
    Ok((SecretKey(secret), ServerKey(server)))
}

macro_rules! key_class {
    ($class:ident { $($methods:tt)* }) => {
        stored_class!($class(bgv::$class) {
            fn key_id(&self) -> String {
                self.0.key_id().to_string()
            }

            fn params(&self) -> Params {
                Params(self.0.params().clone())
            }

            $($methods)*
        });
    };
    (encrypting $class:ident { $($methods:tt)* }) => {
        key_class!($class {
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

key_class!(encrypting SecretKey {
    fn replace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.replace(path))
    }

    fn public_key(&self, py: Python<'_>) -> PyResult<PublicKey> {
        released(py, || self.0.public_key().map(PublicKey))
    }

    fn decrypt(&self, py: Python<'_>, ciphertext: &Ciphertext) -> PyResult<Vec<Vec<u64>>> {
        released(py, || self.0.decrypt_elements(&ciphertext.0))
    }
});

key_class!(encrypting PublicKey {});

#[derive(FromPyObject)]
enum Right<'py> {
    Encrypted(PyRef<'py, Ciphertext>),
    Scalar(i64),
    Plain(Vec<Vec<u64>>),
}

key_class!(ServerKey {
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

    fn unary(&self, py: Python<'_>, x: &Ciphertext, name: &str, amount: i64, dimension: Option<usize>, options: &Options) -> PyResult<Ciphertext> {
        match (name, dimension, u32::try_from(amount)) {
            ("pow", _, Ok(exponent)) => self.compute(py, x, options, |x| x.pow(exponent)),
            ("rotate", Some(dimension), _) => self.compute(py, x, options, |x| x.rotate_along(dimension, amount)),
            ("rotate", None, _) => self.compute(py, x, options, |x| x.rotate(amount)),
            ("frobenius", ..) => self.compute(py, x, options, |x| x.frobenius(amount)),
            ("sum", ..) => self.compute(py, x, options, |x| x.sum()),
            ("recrypt", ..) => self.compute(py, x, options, |x| x.recrypt()),
            _ => Err(error("Value", format_args!("no operation {name}({amount})"))),
        }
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

key_class!(Ciphertext {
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
