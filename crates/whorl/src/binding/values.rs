//! Clear values, whose names are matched as a table's header is.

use whorl_program::message::{quoted, shortened};
use whorl_program::names::{Found, match_names};

use super::{list_ports, open_ports};
use crate::error::{Result, bail};
use crate::port::Port;

/// For each port, the index of its value among values with these `names`. Only a clock may have none.
pub fn bind_values(ports: &[Port], names: &[Option<&str>]) -> Result<Vec<Option<usize>>> {
    let mut bound = bind_some_values(ports, names)?;
    let unnamed: Vec<usize> = (0..names.len())
        .filter(|&index| names[index].is_none())
        .collect();
    let open = open_ports(ports, &bound, unnamed.len());
    if unnamed.len() > open.len() {
        bail!(
            Value,
            "{} values are too many for the inputs ({})",
            names.len(),
            Port::list(ports)
        );
    } else if unnamed.len() < open.len() {
        let missing = list_ports(ports, &open[unnamed.len()..]);
        bail!(Value, "no value was given for {missing}");
    }
    for (port, value) in open.into_iter().zip(unnamed) {
        bound[port] = Some(value);
    }
    Ok(bound)
}

/// Like [`bind_values`], for the named values alone. Any port may be left without one.
pub fn bind_some_values(ports: &[Port], names: &[Option<&str>]) -> Result<Vec<Option<usize>>> {
    let mut given = Vec::new();
    let mut indices = Vec::new();
    for (index, name) in names.iter().enumerate() {
        if let Some(name) = name {
            given.push(*name);
            indices.push(index);
        }
    }
    let wanted: Vec<&str> = ports.iter().map(Port::name).collect();
    let mut bound = vec![None; ports.len()];
    let mut used = vec![false; given.len()];
    for (port, found) in match_names(&wanted, &given).into_iter().enumerate() {
        match found {
            Found::At(place) => {
                bound[port] = Some(indices[place]);
                used[place] = true;
            }
            Found::Twice(..) => bail!(Value, "{} is given twice", shortened(wanted[port])),
            Found::Nowhere => {}
        }
    }
    if let Some(place) = used.iter().position(|used| !used) {
        bail!(
            Value,
            "no input is called {}; there are {}",
            quoted(given[place]),
            Port::list(ports)
        );
    }
    Ok(bound)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Type;

    fn bound(names: &[Option<&str>]) -> Result<Vec<Option<usize>>> {
        let mut ports =
            ["clk", "credit_score", "b"].map(|name| Port::new(name, Type::unsigned(1)).unwrap());
        ports[0].mark_as_clock();
        bind_values(&ports, names)
    }

    #[test]
    fn a_clock_takes_a_value_only_if_one_is_spare() {
        assert_eq!(bound(&[None; 3]).unwrap(), [Some(0), Some(1), Some(2)]);
        assert_eq!(bound(&[None; 2]).unwrap(), [None, Some(0), Some(1)]);
        assert_eq!(
            bound(&[None, Some("Credit Score")]).unwrap(),
            [None, Some(1), Some(0)]
        );
    }

    #[test]
    fn what_does_not_fit_is_named() {
        for (names, cause) in [
            (&[None][..], "no value was given for b: u1"),
            (&[None; 4], "4 values are too many"),
            (&[Some("b"), Some("b"), None], "b is given twice"),
            (&[Some("c"), None], "no input is called \"c\""),
        ] {
            let message = bound(names).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
