//! `whorl._native`: handles and conversions. The classes that users see, and their checks, are in Python.

mod bgv;
mod call;
mod circuit;
mod client;
mod convert;
mod keys;
mod ml;
mod names;
mod party;
mod query;
mod rekey;
mod search;
mod sequential;
mod slots;
mod table;
mod trace;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `whorl` command and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| whorl_cli::run(args))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(names::match_names, module)?)?;
    module.add_class::<call::Options>()?;
    module.add_class::<circuit::Circuit>()?;
    module.add_class::<circuit::Program>()?;
    keys::register(module)?;

    type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;
    let features: [(&str, Register); _] = [
        ("bgv", bgv::register),
        ("client", client::register),
        ("integer", trace::register),
        ("ml", ml::register),
        ("party", party::register),
        ("query", query::register),
        ("search", search::register),
        ("sequential", sequential::register),
        ("slots", slots::register),
        ("table", table::register),
    ];
    for (name, register) in features {
        let feature = PyModule::new(module.py(), name)?;
        register(&feature)?;
        module.add(name, feature)?;
    }
    Ok(())
}
