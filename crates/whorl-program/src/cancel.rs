//! How a caller stops a compilation.

/// The caller asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// Asks the caller whether to stop. Long loops check it every millisecond or so.
#[derive(Clone, Copy)]
pub struct Cancel<'a>(&'a dyn Fn() -> bool);

impl<'a> Cancel<'a> {
    pub const NEVER: Cancel<'static> = Cancel(&|| false);

    /// Once `should_stop` has given `true`, it must go on doing so.
    pub fn new(should_stop: &'a dyn Fn() -> bool) -> Self {
        Self(should_stop)
    }

    pub fn check(self) -> Result<(), Cancelled> {
        if (self.0)() { Err(Cancelled) } else { Ok(()) }
    }
}
