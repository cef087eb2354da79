//! Lists of columns.

use std::collections::HashSet;

use crate::error::{Result, bail};
use crate::port::Port;
use crate::types::Type;

/// Columns whose bits follow one another.
pub(super) fn consecutive<'a>(columns: impl IntoIterator<Item = (&'a str, Type)>) -> Vec<Port> {
    let mut ports = Vec::new();
    let mut first = 0u32;
    for (name, ty) in columns {
        ports.push(Port::lone(name, ty, first));
        first = first.saturating_add(ty.width());
    }
    ports
}

/// The same names and types, without what tied them to a circuit: their wires' positions and their bounds.
pub(super) fn detached<'a>(columns: impl IntoIterator<Item = &'a Port>) -> Vec<Port> {
    consecutive(columns.into_iter().map(|port| (port.name(), port.ty())))
}

pub(crate) fn check_names(columns: &[Port]) -> Result<()> {
    if columns.is_empty() {
        bail!(Value, "a table needs at least one column");
    }
    let mut seen = HashSet::new();
    for port in columns {
        if !seen.insert(port.name()) {
            let name = port.name();
            bail!(
                Value,
                "two columns would be named {name:?}; rename or drop one"
            );
        }
        port.ty().check()?;
    }
    Ok(())
}
