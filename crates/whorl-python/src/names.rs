//! The rule by which labels name ports, for Python's containers.

use pyo3::prelude::*;
use whorl_program::names::{self, Found};

/// For each wanted name, the places of the labels that spell it: none, one, or two if it is in doubt.
#[pyfunction]
pub fn match_names(wanted: Vec<String>, labels: Vec<String>) -> Vec<Vec<usize>> {
    let places = |found| match found {
        Found::At(place) => vec![place],
        Found::Nowhere => Vec::new(),
        Found::Twice(first, second) => vec![first, second],
    };
    let found = names::match_names(&wanted, &labels);
    found.into_iter().map(places).collect()
}
