//! Errors, and the guard that turns a panic into one.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use whorl::ErrorKind;

use crate::buffers::c_string;

/// The class of an error. Later releases may add more.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhorlErrorKind {
    /// There was no error.
    None = 0,
    /// A pointer is NULL, or a string is not UTF-8.
    Argument,
    /// The system refused a read, a write or a request for randomness.
    Io,
    /// A file is damaged, of another kind than was wanted, or from a newer release.
    File,
    /// A circuit is malformed or cannot be compiled.
    Circuit,
    /// A value is malformed, missing or out of range.
    Value,
    /// A parameter set is unknown, or unfit for the job.
    Params,
    /// A parameter set is not secure, and the options do not allow that.
    Insecure,
    /// Two things that must belong to one key do not.
    KeyMismatch,
    /// Noise would pass, or has passed, the bound within which results are right.
    Noise,
    /// A limit of memory, size or nesting would be passed.
    Limit,
    /// The progress hook asked to stop.
    Cancelled,
    /// A fault in whorl itself.
    Internal,
}

/// What went wrong.
#[derive(Debug)]
pub struct WhorlError {
    kind: WhorlErrorKind,
    message: CString,
}

pub(crate) type Result<T> = std::result::Result<T, WhorlError>;

impl WhorlError {
    pub(crate) fn new(kind: WhorlErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: c_string(message),
        }
    }

    pub(crate) fn null(argument: &str) -> Self {
        Self::new(
            WhorlErrorKind::Argument,
            format_args!("the argument `{argument}` is NULL"),
        )
    }
}

impl From<whorl::Error> for WhorlError {
    fn from(error: whorl::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Io => WhorlErrorKind::Io,
            ErrorKind::File => WhorlErrorKind::File,
            ErrorKind::Circuit => WhorlErrorKind::Circuit,
            ErrorKind::Value => WhorlErrorKind::Value,
            ErrorKind::Params => WhorlErrorKind::Params,
            ErrorKind::Insecure => WhorlErrorKind::Insecure,
            ErrorKind::KeyMismatch => WhorlErrorKind::KeyMismatch,
            ErrorKind::Noise => WhorlErrorKind::Noise,
            ErrorKind::Limit => WhorlErrorKind::Limit,
            ErrorKind::Cancelled => WhorlErrorKind::Cancelled,
            _ => WhorlErrorKind::Internal,
        };
        Self::new(kind, error)
    }
}

/// Runs `work`, and gives its error or its panic as C sees it. Handles never change, so a panic spoils none.
pub(crate) fn guarded(work: impl FnOnce() -> Result<()>) -> Option<Box<WhorlError>> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or(panic.downcast_ref::<&str>().copied());
        Err(WhorlError::new(
            WhorlErrorKind::Internal,
            format_args!("a fault in whorl: {}", cause.unwrap_or("no cause is known")),
        ))
    });
    outcome.err().map(Box::new)
}

/// Like [`guarded`], for work that makes a handle. The result stays NULL if the work fails.
pub(crate) fn creating<T>(
    result: Option<&mut MaybeUninit<Option<Box<T>>>>,
    work: impl FnOnce() -> Result<T>,
) -> Option<Box<WhorlError>> {
    guarded(|| {
        let result = result.ok_or_else(|| WhorlError::null("result"))?;
        let result = result.write(None);
        *result = Some(Box::new(work()?));
        Ok(())
    })
}

/// The error's class; `WHORL_ERROR_KIND_NONE` for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_error_kind(error: Option<&WhorlError>) -> WhorlErrorKind {
    error.map_or(WhorlErrorKind::None, |error| error.kind)
}

/// The cause and, where there is one, the cure; "" for NULL. It lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_error_message(error: Option<&WhorlError>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_error_free(error: Option<Box<WhorlError>>) {
    drop(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_leaves_the_result_null() {
        let mut result = MaybeUninit::<Option<Box<u8>>>::uninit();
        let error = creating(Some(&mut result), || panic!("step {}", 7)).unwrap();
        assert_eq!(error.kind, WhorlErrorKind::Internal);
        assert_eq!(error.message.as_c_str(), c"a fault in whorl: step 7");
        // SAFETY: `creating` writes the result before it starts the work.
        assert_eq!(unsafe { result.assume_init() }, None);
    }
}
