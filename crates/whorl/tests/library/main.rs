//! The library, used through its public interface.

mod compiler;
mod files;
#[rustfmt::skip] // It pins a release, and is never edited.
mod release_0_2;
