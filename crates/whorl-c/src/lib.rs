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

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn the_header_is_what_these_sources_give() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_root_or_default(root);
        let builder = cbindgen::Builder::new().with_config(config);
        let mut header = Vec::new();
        let bindings = builder
            .with_src(root.join("src/lib.rs"))
            .generate()
            .unwrap();
        bindings.write(&mut header);
        let path = root.join("include/whorl.h");
        if std::env::var_os("WHORL_WRITE_HEADER").is_some() {
            std::fs::write(&path, &header).unwrap();
        }
        let is_current = std::fs::read(path).unwrap() == header;
        assert!(is_current, "run WHORL_WRITE_HEADER=1 cargo test -p whorl-c");
    }
}
