//! Work shared among threads.

pub use whorl_math::parallel::for_each;
