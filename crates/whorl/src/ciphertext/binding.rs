//! Which of the given values goes to which of a circuit's ports.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::error::{Result, bail};
use crate::port::Port;

/// What the names of some values mean to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Naming {
    /// They were made for ports of these names, and each must find its own.
    Inputs,
    /// Those that name a port go there; if none does, all go in order.
    Outputs,
    /// They go in order.
    Unnamed,
}

/// The values of one file.
pub(crate) struct Offer<'a> {
    pub name: &'a str,
    pub naming: Naming,
    pub ports: &'a [Port],
}

/// For each of `ports`, the index of an offer and of a value in it. Anything doubtful is refused.
pub(crate) fn bind(ports: &[Port], offers: &[Offer<'_>]) -> Result<Vec<(usize, usize)>> {
    let index_of: HashMap<&str, usize> = ports.iter().map(Port::name).zip(0..).collect();
    let mut bound: Vec<Option<(usize, usize)>> = vec![None; ports.len()];
    let mut in_order = Vec::new();
    for (source, offer) in offers.iter().enumerate() {
        let target = |value: &Port| index_of.get(value.name()).copied();
        match offer.naming {
            Naming::Inputs if !offer.ports.iter().all(|value| target(value).is_some()) => {
                let (name, given, wanted) =
                    (offer.name, Port::list(offer.ports), Port::list(ports));
                bail!(
                    Value,
                    "{name} was made for a circuit with other ports: it holds {given}, and this one takes {wanted}"
                );
            }
            Naming::Inputs => {}
            Naming::Outputs if offer.ports.iter().any(|value| target(value).is_some()) => {}
            Naming::Outputs | Naming::Unnamed => {
                in_order.extend((0..offer.ports.len()).map(|value| (source, value)));
                continue;
            }
        }
        for (value, port) in offer
            .ports
            .iter()
            .enumerate()
            .filter_map(|(index, value)| Some((index, target(value)?)))
        {
            if let Some((earlier, _)) = bound[port].replace((source, value)) {
                bail!(
                    Value,
                    "port {} is given twice: by {} and by {}",
                    ports[port].name(),
                    offers[earlier].name,
                    offer.name
                );
            }
        }
    }
    let open: Vec<&Port> = ports
        .iter()
        .zip(&bound)
        .filter(|(_, value)| value.is_none())
        .map(|(port, _)| port)
        .collect();
    if in_order.is_empty() && !open.is_empty() {
        bail!(Value, "no ciphertext was given for {}", Port::list(open));
    } else if in_order.len() != open.len() {
        let given = Port::list(
            in_order
                .iter()
                .map(|&(source, value)| &offers[source].ports[value]),
        );
        bail!(
            Value,
            "the values to be taken in order ({given}) do not match the ports that are left ({})",
            Port::list(open)
        );
    }
    let mut in_order = in_order.into_iter();
    let bound: Vec<_> = bound
        .into_iter()
        .filter_map(|named| named.or_else(|| in_order.next()))
        .collect();
    for (port, &(source, value)) in ports.iter().zip(&bound) {
        port.check_type(offers[source].ports[value].ty())
            .map_err(|error| error.at(offers[source].name))?;
    }
    Ok(bound)
}

#[cfg(test)]
mod tests {
    use super::Naming::{Inputs, Outputs, Unnamed};
    use super::*;
    use crate::Type;

    /// Each port is a letter and a width.
    fn bound(wanted: &str, files: &[(Naming, &str)]) -> Result<Vec<(usize, usize)>> {
        let ports = |list: &str| -> Vec<Port> {
            list.split(' ')
                .map(|port| Port::lone(&port[..1], Type::unsigned(port[1..].parse().unwrap()), 0))
                .collect()
        };
        let held: Vec<_> = files.iter().map(|(_, list)| ports(list)).collect();
        let offers = files
            .iter()
            .zip(&held)
            .map(|(&(naming, name), ports)| Offer {
                name,
                naming,
                ports,
            });
        bind(&ports(wanted), &offers.collect::<Vec<_>>())
    }

    #[test]
    fn names_come_first_and_the_rest_goes_in_order() {
        assert_eq!(
            bound("a8 b4", &[(Inputs, "b4"), (Inputs, "a8")]).unwrap(),
            [(1, 0), (0, 0)]
        );
        assert_eq!(
            bound("a8 b4", &[(Outputs, "y4"), (Inputs, "a8")]).unwrap(),
            [(1, 0), (0, 0)]
        );
        assert_eq!(
            bound("a8 b8", &[(Outputs, "y8"), (Outputs, "y8")]).unwrap(),
            [(0, 0), (1, 0)]
        );
        assert_eq!(
            bound("a8 b8", &[(Outputs, "c1 b8"), (Unnamed, "b8")]).unwrap(),
            [(1, 0), (0, 1)]
        );
    }

    #[test]
    fn anything_doubtful_is_refused() {
        for (files, cause) in [
            (&[(Inputs, "x8 y8")][..], "other ports"),
            (&[(Inputs, "a8 b8 c8")], "other ports"),
            (&[(Inputs, "a8")], "no ciphertext was given for b: u8"),
            (
                &[(Inputs, "a8 b4")],
                "port b takes u8, but its ciphertext holds u4",
            ),
            (&[(Inputs, "a8 b8"), (Outputs, "a8")], "given twice"),
            (&[(Inputs, "a8"), (Outputs, "x8 y1")], "do not match"),
            (&[(Inputs, "a8 b8"), (Unnamed, "v8")], "do not match"),
            (&[(Outputs, "x8 y1")], "port b takes u8"),
        ] {
            let message = bound("a8 b8", files).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
