//! The C library. `include/whorl.h` is generated from these sources, and opens with the rules for callers.
//!
//! Those rules are the safety contract of every function here. Handles cross as `Option<&T>` and `Option<Box<T>>`,
//! which have the layout of C's pointers, so only strings and arrays need `unsafe`. Every function that does
//! more than read a field runs under [`error::guarded`], which lets no panic out.

#![allow(unsafe_code, clippy::missing_safety_doc)]

mod arguments;
mod buffers;
mod ciphertexts;
mod circuits;
mod error;
mod keys;
mod options;
mod ports;

use std::ffi::c_char;

/// The library's release, such as "0.1.0". The string is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
