//! `whorl._native.SwitchKey`, for key rotation.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::rekey;
use whorl::table::Destination;

use crate::call::{Options, key_class};
use crate::keys::{Ciphertexts, Params, PublicKey, SecretKey};
use crate::table::Table;

key_class!(SwitchKey(rekey::SwitchKey) {
    #[new]
    fn new(py: Python<'_>, old: &SecretKey, new: &PublicKey, options: &Options) -> PyResult<Self> {
        options.run(py, |options| rekey::SwitchKey::generate(&old.0, &new.0, options).map(Self))
    }

    fn old_key_id(&self) -> String {
        self.0.old_key_id().to_string()
    }

    fn apply(&self, py: Python<'_>, values: &Ciphertexts, options: &Options) -> PyResult<Ciphertexts> {
        options.run(py, |options| self.0.apply(&values.0, options).map(Ciphertexts))
    }

    fn apply_table(&self, py: Python<'_>, table: &Table, out: Option<PathBuf>, options: &Options) -> PyResult<Table> {
        let to = out.map_or_else(Destination::temporary, Destination::file);
        options.run(py, |options| self.0.apply_table(&table.0, &to, options).map(Table))
    }
});
