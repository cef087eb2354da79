//! The library, used through its public interface.

mod compiler;
mod files;
