//! Which of the given values goes to which of a circuit's ports.
//!
//! Values with names go to the ports of those names. The others fill the ports that are left, in order. A clock's
//! value is ignored, so a clock takes one only if there is one for every port that is left.

mod offers;
mod values;

pub(crate) use offers::{Naming, Offer, bind_offers, place_offers};
pub use values::{bind_some_values, bind_values};

use crate::port::Port;

/// The indices of the ports that `count` unnamed values would fill. The caller checks that they are as many.
fn open_ports<T>(ports: &[Port], bound: &[Option<T>], count: usize) -> Vec<usize> {
    let mut open: Vec<usize> = (0..ports.len())
        .filter(|&index| bound[index].is_none())
        .collect();
    if count < open.len() {
        open.retain(|&index| ports[index].needs_value());
    }
    open
}

fn list_ports(ports: &[Port], indices: &[usize]) -> String {
    Port::list(indices.iter().map(|&index| &ports[index]))
}
