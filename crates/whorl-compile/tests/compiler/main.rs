//! Netlists through the readers, the mapper and the saved form, in the clear.

mod mapper;
mod planner;
mod readers;
mod saved;
mod support;
mod verilog;
