//! Netlists through the readers, the mapper and the saved form, in the clear.

mod mapper;
mod readers;
mod saved;
mod support;
mod verilog;
