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

/// The library's release, such as "0.2.0". The string is never freed.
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

    /// Each line of the list is a declaration. An enum's line stops before its brace, since values may be added.
    #[test]
    fn release_0_2_declarations_stand() {
        let lines = include_str!("../include/whorl.h").lines().map(str::trim);
        let code = lines.filter(|line| !line.starts_with(['/', '*']));
        let header = Vec::from_iter(code.flat_map(str::split_whitespace)).join(" ");
        for declaration in include_str!("../tests/release_0_2.txt").lines() {
            assert!(
                header.contains(declaration),
                "gone or changed: {declaration}"
            );
        }
    }
}
