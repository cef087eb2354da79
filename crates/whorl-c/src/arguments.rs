//! C's strings and arrays as Rust's. Each function needs its pointer to be NULL, or valid for `'a`.

use std::ffi::{CStr, c_char};
use std::path::Path;

use crate::error::{Result, WhorlError, WhorlErrorKind};

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| WhorlError::null(name))
}

unsafe fn c_str<'a>(string: *const c_char) -> Option<&'a CStr> {
    // SAFETY: it is not NULL, and the caller vouches for the rest.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) })
}

pub(crate) unsafe fn optional_text<'a>(
    string: *const c_char,
    name: &str,
) -> Result<Option<&'a str>> {
    // SAFETY: as this function requires.
    let text = unsafe { c_str(string) }.map(CStr::to_str).transpose();
    text.map_err(|_| {
        WhorlError::new(
            WhorlErrorKind::Argument,
            format_args!("the argument `{name}` is not UTF-8"),
        )
    })
}

pub(crate) unsafe fn text<'a>(string: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: as this function requires.
    required(unsafe { optional_text(string, name) }?, name)
}

/// On Unix a path may hold any bytes.
#[cfg(unix)]
pub(crate) unsafe fn file_path<'a>(string: *const c_char) -> Result<&'a Path> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: as this function requires.
    let bytes = required(unsafe { c_str(string) }, "path")?.to_bytes();
    Ok(Path::new(std::ffi::OsStr::from_bytes(bytes)))
}

#[cfg(not(unix))]
pub(crate) unsafe fn file_path<'a>(string: *const c_char) -> Result<&'a Path> {
    // SAFETY: as this function requires.
    unsafe { text(string, "path") }.map(Path::new)
}

/// An empty array may be NULL.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if first.is_null() {
        return Err(WhorlError::null(name));
    }
    // A length of -1, as from a failed read, must not become a slice.
    if count > isize::MAX as usize / size_of::<T>() {
        let message = format_args!("the argument `{name}` cannot have {count} elements");
        return Err(WhorlError::new(WhorlErrorKind::Argument, message));
    }
    // SAFETY: it is not NULL, its size is possible, and the caller vouches for `count` elements.
    Ok(unsafe { std::slice::from_raw_parts(first, count) })
}
