//! The command, run as a user would run it.

mod bad_input;
mod bgv;
mod key_life;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod netlists;
mod outputs;
mod params;
mod party;
#[rustfmt::skip] // It pins a release, and is never edited.
mod release_0_1;
#[rustfmt::skip]
mod release_0_2;
mod sandbox;
mod search;
mod sequential;
mod slots;
mod tables;
mod vectors;
mod workflow;
