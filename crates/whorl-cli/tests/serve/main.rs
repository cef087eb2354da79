//! `whorl serve` as a process of its own on 127.0.0.1, with `whorl call` and the Rust client.

#[cfg(target_os = "linux")]
mod benchmark;
mod calls;
mod harness;
mod life;
mod limits;
#[rustfmt::skip] // It pins a release, and is never edited.
mod release_0_2;
mod safety;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;
