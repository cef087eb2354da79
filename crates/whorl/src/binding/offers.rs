//! Encrypted values, which come in files. Their names were a circuit's own, so they must match exactly.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{list_ports, open_ports};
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

/// The index of an offer, and of a value in it.
type Place = (usize, usize);

/// The place of each port's value, which has the port's type. Only a clock may have none.
pub(crate) fn bind_offers(ports: &[Port], offers: &[Offer<'_>]) -> Result<Vec<Option<Place>>> {
    let bound = place_offers(ports, offers)?;
    for (port, place) in ports.iter().zip(&bound) {
        if let Some((source, value)) = *place {
            let offer = &offers[source];
            port.check_type(offer.ports[value].ty())
                .map_err(|error| error.at(offer.name))?;
        }
    }
    Ok(bound)
}

/// Like [`bind_offers`], but the caller checks the types.
pub(crate) fn place_offers(ports: &[Port], offers: &[Offer<'_>]) -> Result<Vec<Option<Place>>> {
    let index_of: HashMap<&str, usize> = ports.iter().map(Port::name).zip(0..).collect();
    let names_a_port = |value: &Port| index_of.contains_key(value.name());
    let mut bound: Vec<Option<Place>> = vec![None; ports.len()];
    let mut in_order = Vec::new();
    for (source, offer) in offers.iter().enumerate() {
        if offer.naming == Naming::Inputs && !offer.ports.iter().all(names_a_port) {
            bail!(
                Value,
                "{} was made for a circuit with other ports: it holds {}, and this one takes {}",
                offer.name,
                Port::list(offer.ports),
                Port::list(ports)
            );
        }
        let by_name = offer.naming != Naming::Unnamed && offer.ports.iter().any(names_a_port);
        for (index, value) in offer.ports.iter().enumerate() {
            if !by_name {
                in_order.push((source, index));
            } else if let Some(&port) = index_of.get(value.name())
                && let Some((earlier, _)) = bound[port].replace((source, index))
            {
                bail!(
                    Value,
                    "port {} is given twice: by {} and by {}",
                    value.name(),
                    offers[earlier].name,
                    offer.name
                );
            }
        }
    }

    let open = open_ports(ports, &bound, in_order.len());
    if in_order.is_empty() && !open.is_empty() {
        bail!(
            Value,
            "no ciphertext was given for {}",
            list_ports(ports, &open)
        );
    } else if in_order.len() != open.len() {
        let given = in_order
            .iter()
            .map(|&(source, index)| &offers[source].ports[index]);
        bail!(
            Value,
            "the values to be taken in order ({}) do not match the ports that are left ({})",
            Port::list(given),
            list_ports(ports, &open)
        );
    }
    for (port, place) in open.into_iter().zip(in_order) {
        bound[port] = Some(place);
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
        let places = bind_offers(&ports(wanted), &offers.collect::<Vec<_>>())?;
        Ok(places.into_iter().flatten().collect())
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
