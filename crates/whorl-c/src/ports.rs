//! Lists of ports, in a form that C can read in place.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use whorl::Port;

use crate::buffers::c_string;

/// A named input or output. Its strings last as long as the circuit or the ciphertexts that it came from.
#[repr(C)]
pub struct WhorlPort {
    pub name: *const c_char,
    /// Such as "u8", "i32", "i16.4" with 4 fraction bits, or "text16".
    pub type_name: *const c_char,
    /// False for a clock, which takes no value.
    pub needs_value: bool,
}

pub(crate) struct PortList {
    ports: Vec<WhorlPort>,
    /// What `ports` point into.
    _strings: Vec<[CString; 2]>,
}

impl PortList {
    pub fn new(ports: &[Port]) -> Self {
        let strings: Vec<_> = ports
            .iter()
            .map(|port| [c_string(port.name()), c_string(port.ty())])
            .collect();
        let view = |(port, [name, ty]): (&Port, &[CString; 2])| WhorlPort {
            name: name.as_ptr(),
            type_name: ty.as_ptr(),
            needs_value: port.needs_value(),
        };
        Self {
            ports: ports.iter().zip(&strings).map(view).collect(),
            _strings: strings,
        }
    }
}

/// The list as an array and its length; NULL and 0 if there is none.
pub(crate) fn lend(
    list: Option<&PortList>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WhorlPort {
    if let Some(count) = count {
        count.write(list.map_or(0, |list| list.ports.len()));
    }
    list.map_or(ptr::null(), |list| list.ports.as_ptr())
}
