//! Bytes and strings that are handed to C.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::ptr;

use zeroize::Zeroizing;

/// A file's bytes or a decrypted value. One more byte, a zero, follows them, so a value is also a C string.
pub struct WhorlBuffer(Zeroizing<Vec<u8>>);

impl WhorlBuffer {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = Zeroizing::new(bytes.into());
        Self(Zeroizing::new([bytes.as_slice(), &[0]].concat()))
    }
}

/// A zero byte in a name would cut the string short.
pub(crate) fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string().replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// The first byte, which lasts as long as the buffer; NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_buffer_data(buffer: Option<&WhorlBuffer>) -> *const u8 {
    buffer.map_or(ptr::null(), |buffer| buffer.0.as_ptr())
}

/// The same bytes as a string.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_buffer_text(buffer: Option<&WhorlBuffer>) -> *const c_char {
    whorl_buffer_data(buffer).cast()
}

/// The number of bytes, without the zero that follows them; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_buffer_size(buffer: Option<&WhorlBuffer>) -> usize {
    buffer.map_or(0, |buffer| buffer.0.len() - 1)
}

/// Wipes the bytes, and frees them.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_buffer_free(buffer: Option<Box<WhorlBuffer>>) {
    drop(buffer);
}
